"""Counts the instructions that each function of zlib takes to compress some text."""

import collections
import zlib

import cstrace

text = b"the quick brown fox jumps over the lazy dog " * 20

with cstrace.Tracer() as tracer:
    tracer.filter_module("libz.so.1")
    with tracer.region() as region:
        zlib.compress(text)

instructions: collections.Counter[str] = collections.Counter()
for record in region.trace:
    if record.kind == cstrace.Kind.GAP:
        raise SystemExit(region.trace.explain_gap(record))
    if record.is_branch:
        instructions[region.trace.symbol(record.from_).function] += record.instructions

for function, count in instructions.most_common(5):
    print(f"{count:8} {function}")
