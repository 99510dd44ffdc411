"""See exactly what native code did on Arm, through CoreSight.

This is libcstrace for Python. Its C headers say what each call does.
"""

from ._library import Error
from ._path import Path
from ._records import Gap, Kind, Record, Show, SourceLine, Symbol
from ._trace import Trace, load
from ._tracer import Flag, Region, Tracer

__all__ = [
    "Error",
    "Flag",
    "Gap",
    "Kind",
    "Path",
    "Record",
    "Region",
    "Show",
    "SourceLine",
    "Symbol",
    "Trace",
    "Tracer",
    "load",
]
