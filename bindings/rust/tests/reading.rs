//! Reads the trace of tests/package/write_loop_trace.c, which LOOP_TRACE names.

use cstrace::{CoverageMap, Kind, LoadOptions, Record, Trace};
use std::{env, io, thread};

const ITERATIONS: usize = 40000;
const BRANCH: Record = Record {
    from: 0x1004,
    to: 0x1000,
    instructions: 2,
    kind: Kind::CONDITIONAL,
    taken: true,
    detail: 4,
};

fn load_loop() -> Trace {
    Trace::load(env::var("LOOP_TRACE").unwrap(), &LoadOptions::default()).unwrap()
}

fn count_branches(trace: &Trace) -> usize {
    trace.records().map(Result::unwrap).filter(|record| *record == BRANCH).count()
}

#[test]
fn each_pass_gives_every_record_on_any_thread() {
    let trace = load_loop();
    assert_eq!(trace.records().next().unwrap().unwrap().kind.to_string(), "enter");
    assert_eq!(count_branches(&trace), ITERATIONS);
    assert_eq!(thread::spawn(move || count_branches(&trace)).join().unwrap(), ITERATIONS);
}

#[test]
fn a_second_pass_fails_the_first() {
    let trace = load_loop();
    let mut first = trace.records();
    first.next();
    trace.records().next();
    assert!(first.find_map(Result::err).unwrap().to_string().contains("another pass"));
    assert!(first.next().is_none());
}

#[test]
fn gaps_are_explained_and_fail_coverage() {
    let trace = load_loop();
    let gap = trace.records().flatten().find(|record| record.kind == Kind::GAP).unwrap();
    assert!(trace.explain_gap(&gap).contains("FIFO"));

    let mut map = CoverageMap::new(64);
    assert!(map.add(&trace).unwrap_err().to_string().contains("FIFO"));
    assert_eq!(map.edges(), 1);
    map.clear();
    assert_eq!(map.edges(), 0);
}

#[test]
fn errors_have_their_cause() {
    let error = Trace::load("missing.data", &LoadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("missing.data"));
    assert_eq!(io::Error::from(error).kind(), io::ErrorKind::NotFound);
    assert!(Trace::load("a\0b", &LoadOptions::default()).is_err());
}
