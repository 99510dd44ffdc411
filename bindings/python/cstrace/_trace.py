"""Traces, captured or loaded."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator
from ctypes import byref, sizeof
from typing import Any

from ._library import (
    Handle,
    LoadOptions,
    Memory,
    Name,
    check,
    encode,
    library,
    unsigned,
    writable_bytes,
)
from ._records import RawLine, RawSymbol, Record, Show, SourceLine, Symbol

BATCH_SIZE = 32768


class Trace:
    """An iterable of records. Each pass starts from the first, and ends any pass before it."""

    def __init__(self, handle: Handle, function: int | None = None) -> None:
        self._handle: Handle | None = handle
        self._function = function
        self._lock = threading.RLock()
        self._pass = 0

    def close(self) -> None:
        """Frees the trace now, rather than when it is no longer referred to."""
        self._handle = None

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Handle]:
        """Calls release the GIL, and only one thread at a time may use a trace."""
        with self._lock:
            handle = self._handle
            if handle is None:
                raise ValueError("the trace is closed")
            yield handle

    def _start_pass(self) -> int:
        with self._locked() as handle:
            check(library().cstrace_rewind(handle))
            self._pass += 1
            return self._pass

    def _read(self, started: int, size: int) -> "ctypes.Array[Record]":
        # From malloc, since Python's clearing of new memory would add a fifth to the time.
        memory = Memory(size * sizeof(Record))
        with self._locked() as handle:
            if started != self._pass:
                raise RuntimeError("another pass over the trace began during this one")
            count = check(library().cstrace_read(handle, memory, size))
        records: ctypes.Array[Record] = memory.as_array(Record * count)
        return records if count > size // 2 else (Record * count).from_buffer_copy(records)

    def batches(self, size: int = BATCH_SIZE) -> Iterator["ctypes.Array[Record]"]:
        """Yields new arrays of up to `size` records, which NumPy views with no copy."""
        started = self._start_pass()
        while batch := self._read(started, size):
            yield batch

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from batch

    def records(self) -> "ctypes.Array[Record]":
        """All records in one array, of 24 bytes each."""
        whole = bytearray()
        for batch in self.batches():
            whole += memoryview(batch)
        return (Record * (len(whole) // sizeof(Record))).from_buffer(whole)

    def save(self, path: Name) -> None:
        """Writes the trace as perf.data."""
        with self._locked() as handle:
            self._start_pass()
            check(library().cstrace_save(handle, encode(path)))

    def show(self, flags: Show) -> None:
        with self._locked() as handle:
            library().cstrace_show(handle, flags)

    def symbol(self, address: int) -> Symbol:
        """Describes an address in the process that the last batch of records came from."""
        raw = RawSymbol()
        with self._locked() as handle:
            library().cstrace_symbolise(handle, unsigned(address), byref(raw))
            function, linkage_name, module = map(
                os.fsdecode, (raw.function, raw.linkage_name, raw.module)
            )
        return Symbol(function, linkage_name, module, raw.offset, raw.size, raw.link_address)

    def source_line(self, address: int) -> SourceLine | None:
        raw = RawLine()
        with self._locked() as handle:
            if not library().cstrace_source_line(handle, unsigned(address), byref(raw)):
                return None
            return SourceLine(os.fsdecode(raw.file), raw.line, raw.column)

    def explain_gap(self, gap: Record) -> str:
        """A sentence with the gap's cause and remedy."""
        if not isinstance(gap, Record):
            raise TypeError("a gap is a Record")
        with self._locked() as handle:
            return os.fsdecode(library().cstrace_explain_gap(handle, byref(gap)))

    def add_coverage(self, counters: Any) -> None:
        """Adds the trace's edges to a writable buffer of bytes. A gap raises Error afterwards."""
        if memoryview(counters).itemsize != 1:
            raise TypeError("counters are one byte each")
        memory = writable_bytes(counters)
        with self._locked() as handle:
            self._start_pass()
            check(library().cstrace_coverage(handle, memory, len(memory)))


def load(
    path: Name,
    *,
    symfs: Name | None = None,
    build_id_cache: Name | None = None,
    kernel: Name | None = None,
    sysfs: Name | None = None,
    unformatted: bool = False,
) -> Trace:
    """Opens a perf.data file, a snapshot folder or, with `sysfs`, a raw dump."""
    options = LoadOptions(
        size=sizeof(LoadOptions),
        symfs=encode(symfs),
        build_id_cache=encode(build_id_cache),
        kernel=encode(kernel),
        sysfs=encode(sysfs),
        unformatted=unformatted,
    )
    handle = Handle(library().cstrace_trace_free)
    check(library().cstrace_load(byref(handle), encode(path), byref(options)))
    return Trace(handle)
