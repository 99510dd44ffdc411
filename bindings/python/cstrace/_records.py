"""Records, and what describes them."""

import ctypes
import enum
from ctypes import c_bool, c_char_p, c_uint8, c_uint16, c_uint32, c_uint64
from typing import NamedTuple


class Kind(enum.IntEnum):
    """What a record is. cstrace/trace.h gives the meaning of each kind's fields."""

    CONDITIONAL = 0
    JUMP = 1
    CALL = 2
    INDIRECT_JUMP = 3
    INDIRECT_CALL = 4
    RETURN = 5
    EXCEPTION_RETURN = 6
    ENTER = 16
    LEAVE = 17
    EXCEPTION = 18
    GAP = 19
    TIME = 32
    CYCLES = 33
    CPU = 34
    THREAD = 35
    TRANSACTION = 36


class Gap(enum.IntEnum):
    """Why trace is missing: the `detail` of a gap."""

    BUFFER_FULL = 1
    FIFO_OVERFLOW = 2
    SINK_BUSY = 3
    UNTRACED_CPU = 4
    RECORDS_LOST = 5
    CUT_SHORT = 6
    NO_CODE = 7
    WRONG_CODE = 8
    NO_SYNC = 9
    BAD_PACKET = 10
    UNKNOWN_ID = 11
    PATH_UNKNOWN = 12
    DAMAGED_FILE = 13


class Show(enum.IntFlag):
    """What a trace shows beside the path."""

    EXCEPTIONS = 1 << 0
    TIME = 1 << 1
    CYCLES = 1 << 2
    CPU = 1 << 3
    THREAD = 1 << 4
    TRANSACTIONS = 1 << 5


class Record(ctypes.Structure):
    """A branch, a break in the flow or a note. NumPy takes the class as a dtype."""

    from_: int
    to: int
    instructions: int
    kind: int
    taken: bool
    detail: int

    _fields_ = (
        ("from_", c_uint64),
        ("to", c_uint64),
        ("instructions", c_uint32),
        ("kind", c_uint8),
        ("taken", c_bool),
        ("detail", c_uint16),
    )

    @property
    def is_branch(self) -> bool:
        return self.kind < Kind.ENTER

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and bytes(self) == bytes(other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __repr__(self) -> str:
        kind = next((f"Kind.{known.name}" for known in Kind if known == self.kind), self.kind)
        return (
            f"Record(from_={self.from_:#x}, to={self.to:#x}, instructions={self.instructions}, "
            f"kind={kind}, taken={self.taken}, detail={self.detail})"
        )


class Symbol(NamedTuple):
    """Where an address is. A name that is not known is "[unknown]"."""

    function: str
    linkage_name: str
    module: str
    offset: int
    size: int
    link_address: int


class SourceLine(NamedTuple):
    file: str
    line: int
    column: int


class RawSymbol(ctypes.Structure):
    _fields_ = (
        ("function", c_char_p),
        ("linkage_name", c_char_p),
        ("module", c_char_p),
        ("offset", c_uint64),
        ("size", c_uint64),
        ("link_address", c_uint64),
    )


class RawLine(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("line", c_uint32), ("column", c_uint32))
