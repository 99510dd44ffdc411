"""Assertions on the path that native code took."""

import errno
from ctypes import byref, c_char_p
from typing import Any

from ._library import Error, Handle, check, encode, library, unsigned
from ._trace import Trace


def _name_list(names: tuple[str, ...]) -> Any:
    return (c_char_p * (len(names) + 1))(*map(encode, names))


class Path:
    """A trace with no gap. An assertion that does not hold raises AssertionError, and one that
    the trace cannot settle raises Error. cstrace/expect.h defines each."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        with trace._locked() as handle:
            trace._start_pass()
            self._handle = Handle(library().cstrace_path_close, parent=handle)
            check(library().cstrace_path_open(byref(self._handle), handle, trace._function))

    def _call(self, function: str, *arguments: object) -> None:
        __tracebackhide__ = True
        with self._trace._locked():
            self._trace._start_pass()
            try:
                check(getattr(library(), function)(self._handle, *arguments))
            except Error as error:
                if error.errno != errno.EDOM:
                    raise
                raise AssertionError(error.strerror) from None

    def waive(self, function: str) -> None:
        self._call("cstrace_waive", encode(function))

    def assert_called(self, function: str, times: int | None = None) -> None:
        if times is None:
            self._call("cstrace_expect_called", encode(function))
        else:
            self._call("cstrace_expect_called_times", encode(function), unsigned(times))

    def assert_never_called(self, function: str) -> None:
        self._call("cstrace_expect_never_called", encode(function))

    def assert_order(self, *functions: str) -> None:
        self._call("cstrace_expect_order", _name_list(functions))

    def assert_always_taken(self, branch: str) -> None:
        self._call("cstrace_expect_always_taken", encode(branch))

    def assert_never_taken(self, branch: str) -> None:
        self._call("cstrace_expect_never_taken", encode(branch))

    def assert_instructions_at_most(self, limit: int) -> None:
        self._call("cstrace_expect_instructions_at_most", unsigned(limit))

    def assert_within(self, *functions: str) -> None:
        self._call("cstrace_expect_within", _name_list(functions))

    def assert_same_path(self, other: "Path") -> None:
        # In one order, or two threads that compare the same pair could deadlock.
        first, second = sorted((self._trace, other._trace), key=id)
        with first._locked(), second._locked():
            other._trace._start_pass()
            self._call("cstrace_expect_same_path", other._handle)
