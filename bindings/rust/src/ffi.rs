//! The declarations of cstrace.h that the crate uses.

use crate::Record;
use std::os::raw::{c_char, c_int, c_uint, c_void};

#[repr(C)]
pub struct Tracer([u8; 0]);

#[repr(C)]
pub struct Trace([u8; 0]);

#[repr(C)]
pub struct Options {
    pub size: usize,
    pub flags: u32,
    pub wait_ms: u32,
    pub sink: *const c_char,
    pub buffer_size: usize,
    pub trace_limit: usize,
}

#[repr(C)]
pub struct LoadOptions {
    pub size: usize,
    pub symfs: *const c_char,
    pub build_id_cache: *const c_char,
    pub kernel: *const c_char,
}

#[repr(C)]
pub struct Symbol {
    pub function: *const c_char,
    pub linkage_name: *const c_char,
    pub module: *const c_char,
    pub offset: u64,
    pub size: u64,
    pub link_address: u64,
}

#[repr(C)]
pub struct Line {
    pub file: *const c_char,
    pub line: u32,
    pub column: u32,
}

pub type End = unsafe extern "C" fn(*mut Tracer, *mut *mut Trace) -> c_int;

extern "C" {
    pub fn cstrace_error() -> *const c_char;

    pub fn cstrace_open(tracer: *mut *mut Tracer, options: *const Options) -> c_int;
    pub fn cstrace_close(tracer: *mut Tracer);
    pub fn cstrace_filter_function(tracer: *mut Tracer, name: *const c_char) -> c_int;
    pub fn cstrace_filter_module(tracer: *mut Tracer, name: *const c_char) -> c_int;
    pub fn cstrace_filter_range(tracer: *mut Tracer, start: *const c_void, size: usize) -> c_int;
    pub fn cstrace_clear_filters(tracer: *mut Tracer);
    pub fn cstrace_prepare(tracer: *mut Tracer) -> c_int;
    pub fn cstrace_begin(tracer: *mut Tracer) -> c_int;
    pub fn cstrace_end(tracer: *mut Tracer, trace: *mut *mut Trace) -> c_int;
    pub fn cstrace_cancel(tracer: *mut Tracer);
    pub fn cstrace_call(
        tracer: *mut Tracer,
        function: unsafe extern "C" fn(*mut c_void),
        argument: *mut c_void,
        trace: *mut *mut Trace,
    ) -> c_int;

    pub fn cstrace_load(
        trace: *mut *mut Trace,
        path: *const c_char,
        options: *const LoadOptions,
    ) -> c_int;
    pub fn cstrace_save(trace: *mut Trace, path: *const c_char) -> c_int;
    pub fn cstrace_trace_free(trace: *mut Trace);
    pub fn cstrace_read(trace: *mut Trace, records: *mut Record, capacity: usize) -> isize;
    pub fn cstrace_rewind(trace: *mut Trace) -> c_int;
    pub fn cstrace_show(trace: *mut Trace, flags: c_uint) -> c_uint;
    pub fn cstrace_kind_name(kind: c_uint) -> *const c_char;
    pub fn cstrace_explain_gap(trace: *mut Trace, gap: *const Record) -> *const c_char;
    pub fn cstrace_symbolise(trace: *mut Trace, address: u64, symbol: *mut Symbol) -> bool;
    pub fn cstrace_source_line(trace: *mut Trace, address: u64, line: *mut Line) -> bool;
    pub fn cstrace_coverage(trace: *mut Trace, counters: *mut u8, size: usize) -> c_int;
}
