"""Tracing the native code that this process runs."""

import ctypes
import enum
import functools
from ctypes import byref, c_void_p, sizeof
from typing import Any

from ._library import Handle, Name, Options, check, encode, library, unsigned
from ._trace import Trace


class Flag(enum.IntFlag):
    """Options of a tracer."""

    TIMESTAMPS = 1 << 0
    CYCLE_COUNTS = 1 << 1
    RETURN_STACK = 1 << 2
    BRANCH_BROADCAST = 1 << 3
    RAW_SINK = 1 << 4
    ALL_THREADS = 1 << 5
    ALLOW_ONE_CPU = 1 << 6
    FLIGHT_RECORDER = 1 << 7
    NO_WAIT = 1 << 8


class Region:
    """A context manager that traces the calling thread, and then has the `trace`."""

    def __init__(self, tracer: "Tracer") -> None:
        self._tracer = tracer
        self._trace: Trace | None = None

    def __enter__(self) -> "Region":
        # With no filter the interpreter is traced, so what can be done early is.
        tracer = self._tracer._open_handle()
        trace = Handle(library().cstrace_trace_free)
        ending = functools.partial(library().cstrace_end, tracer, byref(trace)), trace
        self._trace = None
        try:
            result = library().cstrace_begin(tracer)
        except BaseException:  # Ctrl-C is raised once the call has returned
            library().cstrace_cancel(tracer)
            raise
        if result < 0:
            check(result)
        self._end, self._handle = ending
        return self

    def __exit__(self, failure: object, _value: object, _traceback: object) -> None:
        result = self._end()
        if result >= 0:
            self._trace = Trace(self._handle)
        del self._end, self._handle
        if failure is None:
            check(result)

    @property
    def trace(self) -> Trace:
        """What the region ran, even if it was left by an exception."""
        if self._trace is None:
            raise ValueError("a region has a trace only after its `with` block")
        return self._trace


class Tracer:
    """Filters and options. Threads may share a tracer. Zero or None gives an option's default."""

    def __init__(
        self,
        flags: Flag | int = 0,
        *,
        wait_ms: int = 0,
        sink: str | None = None,
        buffer_size: int = 0,
        trace_limit: int = 0,
    ) -> None:
        options = Options(
            size=sizeof(Options),
            flags=unsigned(flags, 32),
            wait_ms=unsigned(wait_ms, 32),
            sink=encode(sink),
            buffer_size=unsigned(buffer_size),
            trace_limit=unsigned(trace_limit),
        )
        handle = Handle(library().cstrace_close)
        check(library().cstrace_open(byref(handle), byref(options)))
        self._handle: Handle | None = handle

    def close(self) -> None:
        """Closes the tracer once its open regions have ended. Its traces stay valid."""
        self._handle = None

    def __enter__(self) -> "Tracer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_handle(self) -> Handle:
        handle = self._handle
        if handle is None:
            raise ValueError("the tracer is closed")
        return handle

    def filter_function(self, name: str) -> None:
        check(library().cstrace_filter_function(self._open_handle(), encode(name)))

    def filter_module(self, name: Name) -> None:
        """Traces a library or an extension module that is already loaded."""
        check(library().cstrace_filter_module(self._open_handle(), encode(name)))

    def filter_range(self, start: int, size: int) -> None:
        check(library().cstrace_filter_range(self._open_handle(), unsigned(start), unsigned(size)))

    def clear_filters(self) -> None:
        library().cstrace_clear_filters(self._open_handle())

    def prepare(self) -> None:
        """Does the set-up that the calling thread's first region would otherwise do."""
        check(library().cstrace_prepare(self._open_handle()))

    def region(self) -> Region:
        return Region(self)

    def call(self, function: Any, argument: Any = None) -> Trace:
        """Traces a ctypes function, with one pointer or integer, and none of the interpreter."""
        if not hasattr(function, "restype"):
            raise TypeError("call() takes a ctypes function; trace any other in a region()")
        address = ctypes.cast(function, c_void_p).value
        if not address:
            raise ValueError("the function is a null pointer")
        handle = Handle(library().cstrace_trace_free)
        check(library().cstrace_call(self._open_handle(), address, argument, byref(handle)))
        return Trace(handle, address)
