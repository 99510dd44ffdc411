"""The Python binding traces native.c on the board."""

import ctypes
import errno

import pytest

import cstrace

native = ctypes.CDLL("./libnative.so")


@pytest.fixture
def tracer(cstrace_tracer):
    cstrace_tracer.filter_function("tick")
    return cstrace_tracer


def returns(trace):
    return [trace.symbol(each.from_).function for each in trace if each.kind == cstrace.Kind.RETURN]


def test_a_region_traces_native_calls_and_outlives_its_tracer(tracer, tmp_path):
    with tracer.region() as region:
        native.repeat(3)
    tracer.close()
    assert returns(region.trace) == ["tick"] * 3
    assert region.trace.source_line(next(iter(region.trace)).to).file.endswith("native.c")
    region.trace.save(tmp_path / "saved.data")
    assert list(cstrace.load(tmp_path / "saved.data")) == list(region.trace)
    with pytest.raises(ValueError, match="closed"):
        tracer.prepare()


def test_an_exception_ends_the_region_and_keeps_its_trace(tracer):
    with pytest.raises(cstrace.Error) as raised, tracer.region() as outer:
        native.repeat(2)
        with tracer.region():
            pass
    assert raised.value.errno == errno.EALREADY
    assert returns(outer.trace) == ["tick"] * 2
    assert returns(tracer.call(native.repeat, 1)) == ["tick"]


def test_a_call_traces_none_of_the_interpreter(cstrace_tracer):
    trace = cstrace_tracer.call(native.repeat, 2)
    modules = {trace.symbol(record.from_).module for record in trace if record.is_branch}
    assert {module.rpartition("/")[2] for module in modules} == {"libnative.so"}
    with pytest.raises(TypeError, match="ctypes function"):
        cstrace_tracer.call("repeat", 2)


def test_assertions_hold_or_raise(cstrace_tracer):
    twice, again, thrice = (cstrace.Path(cstrace_tracer.call(native.repeat, n)) for n in (2, 2, 3))
    twice.assert_called("tick", times=2)
    twice.assert_never_called("unused")
    twice.assert_order("repeat", "tick")
    twice.assert_within("repeat", "tick")
    twice.assert_instructions_at_most(100)
    twice.assert_same_path(again)
    with pytest.raises(AssertionError, match="tick"):
        twice.assert_never_called("tick")
    with pytest.raises(AssertionError):
        twice.assert_same_path(thrice)
    with pytest.raises(AssertionError, match=r"native\.c"):
        twice.assert_always_taken("native.c:17")
    with pytest.raises(cstrace.Error, match="no_such_function"):
        twice.assert_never_called("no_such_function")


def test_options_reach_the_library():
    with pytest.raises(cstrace.Error, match="no_such_sink"):
        cstrace.Tracer(sink="no_such_sink")
    with cstrace.Tracer(cstrace.Flag.TIMESTAMPS) as tracer:
        trace = tracer.call(native.repeat, 2)
    trace.show(cstrace.Show.TIME)
    assert cstrace.Kind.TIME in {record.kind for record in trace}
