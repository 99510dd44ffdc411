//! Edge coverage for fuzzers.

use crate::error::check;
use crate::{ffi, Result, Trace};
use std::ops::{Deref, DerefMut};

impl Trace {
    /// Adds the trace's edges to a fuzzer's own counters. A gap is an error, after the rest of the
    /// trace has been counted.
    pub fn add_coverage(&self, counters: &mut [u8]) -> Result<()> {
        let raw = self.start_pass()?;
        // SAFETY: it writes only within the counters.
        check(unsafe { ffi::cstrace_coverage(raw, counters.as_mut_ptr(), counters.len()) })
    }
}

/// Counters of edges, which stop at 255. An edge has the same counter in every process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageMap(Box<[u8]>);

impl CoverageMap {
    /// Makes `size` counters, which must be at least 2. Keep to one size for a tracer.
    pub fn new(size: usize) -> Self {
        Self(vec![0; size].into())
    }

    /// Counts a trace, as [`Trace::add_coverage`] does.
    pub fn add(&mut self, trace: &Trace) -> Result<()> {
        trace.add_coverage(self)
    }

    /// How many counters are not zero.
    pub fn edges(&self) -> usize {
        self.iter().filter(|&&count| count != 0).count()
    }

    /// Sets every counter to zero.
    pub fn clear(&mut self) {
        self.fill(0);
    }
}

impl Default for CoverageMap {
    /// AFL's usual size.
    fn default() -> Self {
        Self::new(1 << 16)
    }
}

impl Deref for CoverageMap {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for CoverageMap {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
