"""Loads libcstrace, and declares its functions and option structs."""

import ctypes
import functools
import os
from ctypes import (
    c_bool,
    c_char_p,
    c_int,
    c_size_t,
    c_ssize_t,
    c_uint,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

SONAME = "libcstrace.so.0"

Name = str | bytes | os.PathLike[str]

# The result, then the arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "error": (c_char_p,),
    "open": (c_int, c_void_p, c_void_p),
    "close": (None, c_void_p),
    "filter_function": (c_int, c_void_p, c_char_p),
    "filter_module": (c_int, c_void_p, c_char_p),
    "filter_range": (c_int, c_void_p, c_void_p, c_size_t),
    "clear_filters": (None, c_void_p),
    "prepare": (c_int, c_void_p),
    "begin": (c_int, c_void_p),
    "end": (c_int, c_void_p, c_void_p),
    "cancel": (None, c_void_p),
    "call": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "load": (c_int, c_void_p, c_char_p, c_void_p),
    "save": (c_int, c_void_p, c_char_p),
    "trace_free": (None, c_void_p),
    "read": (c_ssize_t, c_void_p, c_void_p, c_size_t),
    "rewind": (c_int, c_void_p),
    "show": (c_uint, c_void_p, c_uint),
    "explain_gap": (c_char_p, c_void_p, c_void_p),
    "symbolise": (c_bool, c_void_p, c_uint64, c_void_p),
    "source_line": (c_bool, c_void_p, c_uint64, c_void_p),
    "coverage": (c_int, c_void_p, c_void_p, c_size_t),
    "path_open": (c_int, c_void_p, c_void_p, c_void_p),
    "path_close": (None, c_void_p),
    "waive": (c_int, c_void_p, c_char_p),
    "expect_called": (c_int, c_void_p, c_char_p),
    "expect_never_called": (c_int, c_void_p, c_char_p),
    "expect_called_times": (c_int, c_void_p, c_char_p, c_uint64),
    "expect_order": (c_int, c_void_p, c_void_p),
    "expect_always_taken": (c_int, c_void_p, c_char_p),
    "expect_never_taken": (c_int, c_void_p, c_char_p),
    "expect_instructions_at_most": (c_int, c_void_p, c_uint64),
    "expect_within": (c_int, c_void_p, c_void_p),
    "expect_same_path": (c_int, c_void_p, c_void_p),
}


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("flags", c_uint32),
        ("wait_ms", c_uint32),
        ("sink", c_char_p),
        ("buffer_size", c_size_t),
        ("trace_limit", c_size_t),
    )


class LoadOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("symfs", c_char_p),
        ("build_id_cache", c_char_p),
        ("kernel", c_char_p),
        ("code", c_void_p),
        ("code_count", c_size_t),
        ("units", c_void_p),
        ("unit_count", c_size_t),
        ("sysfs", c_char_p),
        ("unformatted", c_bool),
    )


class Error(OSError):
    """A failure of libcstrace. `errno` tells which, and `strerror` its cause and remedy."""


# Loaded on first use, since pytest imports the plugin into every project's tests.
@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(SONAME)
    except OSError as error:
        raise ImportError(
            f"{error}; install libcstrace and run ldconfig, or add its folder to LD_LIBRARY_PATH"
        ) from None
    for name, (result, *arguments) in PROTOTYPES.items():
        function = getattr(loaded, "cstrace_" + name)
        function.restype, function.argtypes = result, arguments
    return loaded


class Handle(c_void_p):
    """Frees a C object once nothing refers to it, so never during another thread's call."""

    def __init__(self, free: Any, parent: object = None) -> None:
        super().__init__()
        self._free = free
        self._parent = parent

    def __del__(self) -> None:
        self._free(self)

    def __reduce__(self) -> str:
        raise TypeError("libcstrace's objects cannot be copied or pickled")


_libc = ctypes.CDLL(None)
_libc.malloc.restype, _libc.malloc.argtypes = c_void_p, [c_size_t]


class Memory(Handle):
    """Memory that has not been cleared."""

    def __init__(self, size: int) -> None:
        super().__init__(_libc.free)
        self.value = _libc.malloc(unsigned(size))
        if not self.value:
            raise MemoryError

    def as_array(self, array_type: Any) -> Any:
        array = array_type.from_address(self.value)
        array.keep_alive = self
        return array


def check(result: int) -> int:
    if result < 0:
        raise Error(-result, os.fsdecode(library().cstrace_error()))
    return result


def encode(name: Name | None) -> bytes | None:
    if name is None:
        return None
    encoded = os.fsencode(name)
    if b"\0" in encoded:
        raise ValueError(f"{name!r} has a null character")
    return encoded


def unsigned(value: int, bits: int = 64) -> int:
    """Refuses what ctypes would silently truncate."""
    if not 0 <= value < 1 << bits:
        raise OverflowError(f"{value} is not an unsigned number of {bits} bits")
    return value


def writable_bytes(buffer: Any) -> "ctypes.Array[ctypes.c_char]":
    """The memory of a writable, contiguous buffer, which cannot be resized meanwhile."""
    return (ctypes.c_char * memoryview(buffer).nbytes).from_buffer(buffer)
