"""The Python binding reads the trace of write_loop_trace.c, and agrees with the C headers."""

import concurrent.futures
import copy
import ctypes
import errno
import os
import pathlib
import re
import subprocess

import numpy
import pytest

import cstrace
from cstrace import _library, _records

pytest_plugins = ["pytester"]

ITERATIONS = 40000
BRANCH = cstrace.Record(0x1004, 0x1000, 2, cstrace.Kind.CONDITIONAL, True, 4)


@pytest.fixture
def trace():
    with cstrace.load(pathlib.Path(os.environ["LOOP_TRACE"])) as loaded:
        yield loaded


def test_each_pass_gives_every_record(trace):
    assert next(iter(trace)).kind == cstrace.Kind.ENTER
    records = list(trace)
    assert records.count(BRANCH) == ITERATIONS
    assert list(trace.records()) == records


@pytest.mark.parametrize("size", [7, 25000, 100000])
def test_numpy_views_batches_that_can_be_kept(trace, size):
    batches = list(trace.batches(size))
    first = numpy.asarray(batches[0])
    assert first.ctypes.data == ctypes.addressof(batches[0])
    assert first["kind"][0] == cstrace.Kind.ENTER
    assert b"".join(batches) == bytes(trace.records())
    assert numpy.asarray(trace.records())["instructions"].sum() == 2 * ITERATIONS


def test_a_second_pass_ends_the_first(trace):
    first = trace.batches(10)
    next(first)
    next(trace.batches(10))
    with pytest.raises(RuntimeError, match="another pass"):
        next(first)


def test_threads_take_turns(trace):
    def cover(_):
        counters = bytearray(64)
        with pytest.raises(cstrace.Error, match="FIFO"):
            trace.add_coverage(counters)
        return counters.count(255)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(cover, range(100))) == {1}


def test_a_gap_is_explained(trace):
    (gap,) = (record for record in trace if record.kind == cstrace.Kind.GAP)
    assert gap.detail == cstrace.Gap.FIFO_OVERFLOW
    assert "FIFO" in trace.explain_gap(gap)
    with pytest.raises(cstrace.Error, match="FIFO"):
        cstrace.Path(trace)


def test_misuse_raises(trace):
    with pytest.raises(cstrace.Error, match=r"missing\.data") as raised:
        cstrace.load("missing.data")
    assert raised.value.errno == errno.ENOENT
    with pytest.raises(ValueError, match="null"):
        cstrace.load("a\0b")
    with pytest.raises(OverflowError):
        trace.symbol(-1)
    with pytest.raises(TypeError):
        trace.add_coverage(bytes(64))
    with pytest.raises(TypeError):
        trace.explain_gap(ctypes.c_int())
    with pytest.raises(TypeError):
        copy.deepcopy(trace)
    trace.close()
    with pytest.raises(ValueError, match="closed"):
        trace.records()


@pytest.mark.skipif(os.path.exists("/sys/bus/event_source/devices/cs_etm"), reason="has CoreSight")
def test_the_fixture_fails_without_hardware_unless_told_to_skip(pytester, monkeypatch):
    pytester.makepyfile("def test_it(cstrace_tracer): pass")
    monkeypatch.delenv("CSTRACE_SKIP_WITHOUT_HARDWARE", raising=False)
    result = pytester.runpytest()
    result.assert_outcomes(errors=1)
    assert "CoreSight" in result.stdout.str()
    monkeypatch.setenv("CSTRACE_SKIP_WITHOUT_HARDWARE", "1")
    pytester.runpytest().assert_outcomes(skipped=1)


def python_claims():
    prefixes = {cstrace.Kind: "", cstrace.Flag: "", cstrace.Gap: "GAP_", cstrace.Show: "SHOW_"}
    for constants, prefix in prefixes.items():
        for constant in constants:
            yield f"CSTRACE_{prefix}{constant.name} == {constant.value}"
    structures = {
        cstrace.Record: "branch",
        _records.RawSymbol: "symbol",
        _records.RawLine: "line",
        _library.Options: "options",
        _library.LoadOptions: "load_options",
    }
    for structure, name in structures.items():
        yield f"sizeof(struct cstrace_{name}) >= {ctypes.sizeof(structure)}"
        for field, _ in structure._fields_:
            offset = getattr(structure, field).offset
            yield f"offsetof(struct cstrace_{name}, {field.rstrip('_')}) == {offset}"


def rust_claims():
    folder = pathlib.Path(os.environ["SOURCE"], "bindings/rust/src")
    source = "".join(path.read_text() for path in folder.glob("*.rs"))
    for owner, prefix in {"Kind": "", "Flags": "", "Show": "SHOW_"}.items():
        (block,) = re.findall(rf"^impl {owner} {{(.*?)^}}", source, re.MULTILINE | re.DOTALL)
        for name, value in re.findall(r"const (\w+): Self = Self(\(.*\));", block):
            yield f"CSTRACE_{prefix}{name} == {value}"


@pytest.mark.parametrize("claims", [python_claims, rust_claims])
def test_constants_and_layouts_are_those_of_the_headers(claims):
    assertions = [f'_Static_assert({claim}, "");' for claim in claims()]
    assert assertions
    command = [os.environ["CC"], "-fsyntax-only", "-Iprefix/include", "-include", "cstrace.h"]
    subprocess.run([*command, "-xc", "-"], input="\n".join(assertions), text=True, check=True)
