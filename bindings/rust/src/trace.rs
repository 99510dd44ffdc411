//! Traces, captured or loaded, and the iterator over their records.

use crate::error::{c_string, check, pointer_or_null, text, EBUSY};
use crate::{ffi, Error, Record, Result, Show};
use std::borrow::Cow;
use std::cell::Cell;
use std::iter::FusedIterator;
use std::mem::{size_of, MaybeUninit};
use std::os::raw::c_int;
use std::path::{Path, PathBuf};
use std::ptr;

const BATCH_SIZE: usize = 256;

/// What a region ran, or what a file holds. It outlives its tracer.
#[derive(Debug)]
pub struct Trace {
    raw: *mut ffi::Trace,
    passes: Cell<u64>,
}

// SAFETY: any one thread at a time may use a trace. It is not Sync.
unsafe impl Send for Trace {}

/// Where the binaries that a perf.data file names are found.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// A copy of the traced machine's root.
    pub symfs: Option<PathBuf>,
    /// Perf's cache of binaries, if it is not in the usual place.
    pub build_id_cache: Option<PathBuf>,
    /// A vmlinux, or a copy of kcore.
    pub kernel: Option<PathBuf>,
}

/// Where an address is. A name that is not known is `[unknown]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol<'trace> {
    /// The function's name, demangled.
    pub function: Cow<'trace, str>,
    /// The same, as the linker spells it.
    pub linkage_name: Cow<'trace, str>,
    /// The path of the program or library.
    pub module: Cow<'trace, str>,
    /// From the function's start.
    pub offset: u64,
    /// Of the function, or 0 if there is none.
    pub size: u64,
    /// The address as objdump and addr2line know it.
    pub link_address: u64,
}

/// A place in source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine<'trace> {
    /// The source file's path.
    pub file: Cow<'trace, str>,
    /// Counted from 1.
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
}

impl Trace {
    /// Takes the trace that a C function made, if `result` says that it succeeded.
    pub(crate) fn made(result: c_int, raw: *mut ffi::Trace) -> Result<Self> {
        check(result)?;
        Ok(Self { raw, passes: Cell::new(0) })
    }

    /// Opens a perf.data file or a snapshot folder, which must not change while the trace lives.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let path = c_string(path.as_ref())?;
        let symfs = options.symfs.as_ref().map(c_string).transpose()?;
        let cache = options.build_id_cache.as_ref().map(c_string).transpose()?;
        let kernel = options.kernel.as_ref().map(c_string).transpose()?;
        let options = ffi::LoadOptions {
            size: size_of::<ffi::LoadOptions>(),
            symfs: pointer_or_null(&symfs),
            build_id_cache: pointer_or_null(&cache),
            kernel: pointer_or_null(&kernel),
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the strings outlive the call, which copies them.
        let result = unsafe { ffi::cstrace_load(&mut raw, path.as_ptr(), &options) };
        Self::made(result, raw)
    }

    /// Writes the trace as perf.data.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = c_string(path.as_ref())?;
        let raw = self.start_pass()?;
        // SAFETY: the path outlives the call.
        check(unsafe { ffi::cstrace_save(raw, path.as_ptr()) })
    }

    /// Rewinds the trace, and gives the handle to read it through.
    pub(crate) fn start_pass(&self) -> Result<*mut ffi::Trace> {
        self.passes.set(self.passes.get() + 1);
        // SAFETY: here and below, `raw` is a live trace that no other thread is using.
        check(unsafe { ffi::cstrace_rewind(self.raw) })?;
        Ok(self.raw)
    }

    /// Iterates from the first record, and stops after an error. Starting another pass over the
    /// trace makes this one fail.
    #[inline]
    pub fn records(&self) -> Records<'_> {
        Records {
            trace: self,
            batch: Box::new([Record::default(); BATCH_SIZE]),
            next: 0,
            count: 0,
            progress: Progress::Unstarted,
        }
    }

    fn read(&self, progress: Progress, batch: &mut [Record]) -> Result<usize> {
        let raw = match progress {
            Progress::Unstarted => self.start_pass()?,
            Progress::InPass(pass) if pass == self.passes.get() => self.raw,
            Progress::InPass(_) => {
                return Err(Error::new(EBUSY, "another pass over the trace began during this one"))
            }
            Progress::Finished => return Ok(0),
        };
        // SAFETY: it writes no more records than there is room for, and `taken` as 0 or 1.
        let count = unsafe { ffi::cstrace_read(raw, batch.as_mut_ptr(), batch.len()) };
        usize::try_from(count).map_err(|_| Error::last(count as c_int))
    }

    /// Chooses what later passes show beside the path.
    pub fn show(&mut self, show: Show) {
        // SAFETY: as above.
        unsafe { ffi::cstrace_show(self.raw, show.0) };
    }

    /// Describes an address in the process that the last record came from.
    pub fn symbol(&self, address: u64) -> Symbol<'_> {
        let mut symbol = MaybeUninit::uninit();
        // SAFETY: the call always fills the symbol, with strings that last as long as the trace.
        unsafe {
            ffi::cstrace_symbolise(self.raw, address, symbol.as_mut_ptr());
            let symbol = symbol.assume_init();
            Symbol {
                function: text(symbol.function),
                linkage_name: text(symbol.linkage_name),
                module: text(symbol.module),
                offset: symbol.offset,
                size: symbol.size,
                link_address: symbol.link_address,
            }
        }
    }

    /// The source line of such an address, if there is debug information for it.
    pub fn source_line(&self, address: u64) -> Option<SourceLine<'_>> {
        let mut line = MaybeUninit::uninit();
        // SAFETY: as for a symbol.
        unsafe {
            ffi::cstrace_source_line(self.raw, address, line.as_mut_ptr()).then(|| {
                let line = line.assume_init();
                SourceLine { file: text(line.file), line: line.line, column: line.column }
            })
        }
    }

    /// A sentence with a gap's cause and remedy.
    pub fn explain_gap(&self, gap: &Record) -> String {
        // SAFETY: the sentence is copied before the next call can replace it.
        unsafe { text(ffi::cstrace_explain_gap(self.raw, gap)).into_owned() }
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the trace any more.
        unsafe { ffi::cstrace_trace_free(self.raw) }
    }
}

impl<'trace> IntoIterator for &'trace Trace {
    type Item = Result<Record>;
    type IntoIter = Records<'trace>;

    fn into_iter(self) -> Records<'trace> {
        self.records()
    }
}

#[derive(Clone, Copy, Debug)]
enum Progress {
    Unstarted,
    InPass(u64),
    Finished,
}

/// The iterator of [`Trace::records`].
#[derive(Debug)]
pub struct Records<'trace> {
    trace: &'trace Trace,
    batch: Box<[Record; BATCH_SIZE]>,
    next: usize,
    count: usize,
    progress: Progress,
}

impl Iterator for Records<'_> {
    type Item = Result<Record>;

    #[inline(always)]
    fn next(&mut self) -> Option<Result<Record>> {
        if self.next == self.count {
            let before = std::mem::replace(&mut self.progress, Progress::Finished);
            match self.trace.read(before, &mut self.batch[..]) {
                Ok(0) => return None,
                Ok(count) => (self.next, self.count) = (0, count),
                Err(error) => return Some(Err(error)),
            }
            self.progress = Progress::InPass(self.trace.passes.get());
        }
        // The remainder changes nothing, and spares the bounds check.
        let record = self.batch[self.next % BATCH_SIZE];
        self.next += 1;
        Some(Ok(record))
    }
}

impl FusedIterator for Records<'_> {}
