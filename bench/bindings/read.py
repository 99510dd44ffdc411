"""Times batches from Python, with NumPy doing what C's loop does."""

import ctypes
import os
import sys

import numpy

import cstrace

path, symfs = sys.argv[1:]
trace = cstrace.load(path, symfs=symfs)
record_type = numpy.dtype(cstrace.Record)


@ctypes.CFUNCTYPE(ctypes.c_uint64)
def count_instructions():
    return sum(
        int(numpy.frombuffer(batch, record_type)["instructions"].sum()) for batch in trace.batches()
    )


ctypes.CDLL("libcompare_with_c.so").compare_with_c(
    b"Python, in batches", os.fsencode(path), os.fsencode(symfs), count_instructions
)
