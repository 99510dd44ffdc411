//! Tracing the running program.

use crate::error::{c_string, check, pointer_or_null};
use crate::{ffi, Result, Trace};
use std::ffi::OsStr;
use std::marker::PhantomData;
use std::mem::{size_of, ManuallyDrop};
use std::ops::{BitOr, Range};
use std::os::raw::c_void;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::{ptr, thread};

/// The `flags` of [`Options`]. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

#[allow(missing_docs)]
impl Flags {
    pub const TIMESTAMPS: Self = Self(1 << 0);
    pub const CYCLE_COUNTS: Self = Self(1 << 1);
    pub const RETURN_STACK: Self = Self(1 << 2);
    pub const BRANCH_BROADCAST: Self = Self(1 << 3);
    pub const RAW_SINK: Self = Self(1 << 4);
    pub const ALL_THREADS: Self = Self(1 << 5);
    pub const ALLOW_ONE_CPU: Self = Self(1 << 6);
    pub const FLIGHT_RECORDER: Self = Self(1 << 7);
    pub const NO_WAIT: Self = Self(1 << 8);
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Options of a tracer. Zero or `None` gives the library's default.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the hardware traces, and for which threads.
    pub flags: Flags,
    /// How many milliseconds a region waits for its turn on a shared sink.
    pub wait_ms: u32,
    /// Such as `tmc_etr0`.
    pub sink: Option<String>,
    /// Bytes in each ring.
    pub buffer_size: usize,
    /// Bytes that a trace may hold, past which is a gap.
    pub trace_limit: usize,
}

/// Filters, options and the cache of decoded code. With no filter, all user code is traced.
#[derive(Debug)]
pub struct Tracer(*mut ffi::Tracer);

// SAFETY: threads may share a tracer.
unsafe impl Send for Tracer {}
// SAFETY: likewise.
unsafe impl Sync for Tracer {}

impl Tracer {
    /// Opens a tracer with the default options.
    pub fn new() -> Result<Self> {
        Self::with_options(&Options::default())
    }

    /// Opens a tracer. It fails, with the remedy, where there is no usable CoreSight.
    pub fn with_options(options: &Options) -> Result<Self> {
        let sink = options.sink.as_ref().map(c_string).transpose()?;
        let options = ffi::Options {
            size: size_of::<ffi::Options>(),
            flags: options.flags.0,
            wait_ms: options.wait_ms,
            sink: pointer_or_null(&sink),
            buffer_size: options.buffer_size,
            trace_limit: options.trace_limit,
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the options outlive the call, which copies them.
        check(unsafe { ffi::cstrace_open(&mut raw, &options) })?;
        Ok(Self(raw))
    }

    /// Traces a function, without its callees. Mark it `#[inline(never)]`.
    pub fn filter_function(&self, name: &str) -> Result<()> {
        let name = c_string(name)?;
        // SAFETY: here and below, the tracer is open and the name outlives the call.
        check(unsafe { ffi::cstrace_filter_function(self.0, name.as_ptr()) })
    }

    /// Traces the program or a loaded library.
    pub fn filter_module(&self, name: impl AsRef<OsStr>) -> Result<()> {
        let name = c_string(name)?;
        // SAFETY: as above.
        check(unsafe { ffi::cstrace_filter_module(self.0, name.as_ptr()) })
    }

    /// Traces the code at these addresses.
    pub fn filter_range(&self, addresses: Range<usize>) -> Result<()> {
        let start = addresses.start as *const c_void;
        // SAFETY: the library does not read through the pointer.
        check(unsafe { ffi::cstrace_filter_range(self.0, start, addresses.len()) })
    }

    /// Goes back to tracing all user code.
    pub fn clear_filters(&self) {
        // SAFETY: as above.
        unsafe { ffi::cstrace_clear_filters(self.0) }
    }

    /// Does the set-up that the calling thread's first region would otherwise do.
    pub fn prepare(&self) -> Result<()> {
        // SAFETY: as above.
        check(unsafe { ffi::cstrace_prepare(self.0) })
    }

    /// Starts tracing the calling thread. Regions do not nest.
    #[inline(always)]
    pub fn begin(&self) -> Result<Region<'_>> {
        // SAFETY: as above.
        check(unsafe { ffi::cstrace_begin(self.0) })?;
        Ok(Region { tracer: self, on_its_thread: PhantomData })
    }

    /// Traces a closure, whose work the compiler cannot move out of the region, and gives its
    /// result too. A panic passes on once the region has ended.
    pub fn call<F: FnOnce() -> T, T>(&self, function: F) -> Result<(T, Trace)> {
        let mut call = Call { function: Some(function), outcome: None };
        let argument = ptr::addr_of_mut!(call).cast();
        let mut raw = ptr::null_mut();
        // SAFETY: `run` gets the Call that it expects, and does not unwind.
        let result = unsafe { ffi::cstrace_call(self.0, Call::<F, T>::run, argument, &mut raw) };
        let trace = Trace::made(result, raw);
        match call.outcome {
            Some(Ok(value)) => Ok((value, trace?)),
            Some(Err(panic)) => resume_unwind(panic),
            None => Err(trace.expect_err("a region that began has made its call")),
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        // SAFETY: no call or region borrows the tracer any more.
        unsafe { ffi::cstrace_close(self.0) }
    }
}

struct Call<F, T> {
    function: Option<F>,
    outcome: Option<thread::Result<T>>,
}

impl<F: FnOnce() -> T, T> Call<F, T> {
    unsafe extern "C" fn run(call: *mut c_void) {
        let call = &mut *call.cast::<Self>();
        if let Some(function) = call.function.take() {
            call.outcome = Some(catch_unwind(AssertUnwindSafe(function)));
        }
    }
}

/// Traces its thread until [`Region::end`]. Dropping it cancels the region.
#[derive(Debug)]
#[must_use = "dropping a region cancels it"]
pub struct Region<'tracer> {
    tracer: &'tracer Tracer,
    on_its_thread: PhantomData<*const ()>,
}

// Calling it by name would trace the PLT.
static END: ffi::End = ffi::cstrace_end;

impl Region<'_> {
    /// Ends the region.
    #[inline(always)]
    pub fn end(self) -> Result<Trace> {
        let tracer = ManuallyDrop::new(self).tracer;
        let mut raw = ptr::null_mut();
        // SAFETY: the tracer is open, and END is a live static.
        let result = unsafe { ptr::read_volatile(&END)(tracer.0, &mut raw) };
        Trace::made(result, raw)
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        // SAFETY: the tracer is open.
        unsafe { ffi::cstrace_cancel(self.tracer.0) }
    }
}
