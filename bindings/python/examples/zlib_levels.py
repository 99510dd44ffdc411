"""Counts the instructions that zlib takes to compress some text at each of three levels."""

import zlib

import cstrace

text = b"the quick brown fox jumps over the lazy dog " * 20

with cstrace.Tracer() as tracer:
    tracer.filter_module("libz.so.1")
    for level in (0, 1, 9):
        with tracer.region() as region:
            zlib.compress(text, level)

        instructions = 0
        for record in region.trace:
            if record.kind == cstrace.Kind.GAP:
                raise SystemExit(region.trace.explain_gap(record))
            instructions += record.instructions
        print(f"level {level}: {instructions} instructions")
