//! Traces itself, which takes CoreSight or the board.

use cstrace::{Flags, Kind, LoadOptions, Options, Record, Show, Trace, Tracer};
use std::collections::BTreeSet;
use std::{env, fs, panic, process, thread};

#[inline(never)]
fn flip(value: u32) -> u32 {
    value ^ 1
}

fn tracer_of_flip() -> Tracer {
    let tracer = Tracer::new().unwrap();
    tracer.filter_function("flip").unwrap();
    tracer
}

fn count(trace: &Trace, kind: Kind) -> usize {
    trace.records().map(Result::unwrap).filter(|record| record.kind == kind).count()
}

#[test]
fn a_region_holds_none_of_the_binding() {
    let tracer = Tracer::new().unwrap();
    let region = tracer.begin().unwrap();
    flip(1);
    let trace = region.end().unwrap();

    let branches = trace.records().map(Result::unwrap).filter(Record::is_branch);
    let functions: BTreeSet<_> = branches.map(|each| trace.symbol(each.from).function).collect();
    assert!(functions.iter().any(|name| name.contains("flip")), "{functions:?}");
    assert!(!functions.iter().any(|name| name.contains("cstrace")), "{functions:?}");
}

#[test]
fn dropping_a_region_cancels_it() {
    let tracer = tracer_of_flip();
    let abandoned = tracer.begin().unwrap();
    assert!(tracer.begin().is_err());
    drop(abandoned);
    let (value, trace) = tracer.call(|| flip(flip(4))).unwrap();
    drop(tracer);
    assert_eq!((value, count(&trace, Kind::RETURN)), (4, 2));

    let entry = trace.records().next().unwrap().unwrap().to;
    assert!(trace.source_line(entry).unwrap().file.ends_with("tracing.rs"));
}

#[test]
fn a_panic_passes_through_a_call() {
    let tracer = tracer_of_flip();
    let panic = panic::catch_unwind(|| tracer.call(|| panic::resume_unwind(Box::new(7))).is_ok());
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&7));
    assert!(tracer.call(|| flip(0)).is_ok());
}

#[test]
fn threads_share_a_tracer_and_traces_are_saved() {
    let tracer = tracer_of_flip();
    let (_, trace) =
        thread::scope(|scope| scope.spawn(|| tracer.call(|| flip(0))).join().unwrap()).unwrap();
    let path = env::temp_dir().join(format!("cstrace-{}.data", process::id()));
    trace.save(&path).unwrap();
    assert_eq!(count(&Trace::load(&path, &LoadOptions::default()).unwrap(), Kind::RETURN), 1);
    fs::remove_file(path).unwrap();
}

#[test]
fn options_reach_the_library() {
    let sink = Some("no_such_sink".into());
    let error = Tracer::with_options(&Options { sink, ..Options::default() }).unwrap_err();
    assert!(error.to_string().contains("no_such_sink"));

    let flags = Flags::TIMESTAMPS | Flags::RETURN_STACK;
    let tracer = Tracer::with_options(&Options { flags, ..Options::default() }).unwrap();
    let (_, mut trace) = tracer.call(|| flip(0)).unwrap();
    trace.show(Show::TIME);
    assert_ne!(count(&trace, Kind::TIME), 0);
}
