//! Failures, and the strings that cross into and out of C.

use crate::ffi;
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr};
use std::os::raw::{c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::{fmt, io, ptr};

pub(crate) const EBUSY: c_int = 16;
const EINVAL: c_int = 22;

/// A failure. It displays as its cause and remedy.
#[derive(Clone, Debug)]
pub struct Error {
    errno: c_int,
    message: Box<str>,
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(errno: c_int, message: impl Into<Box<str>>) -> Self {
        Self { errno, message: message.into() }
    }

    /// The failure that a C function has just returned on this thread.
    #[cold]
    pub(crate) fn last(result: c_int) -> Self {
        // SAFETY: the sentence lasts until the thread's next failure.
        Self::new(-result, unsafe { text(ffi::cstrace_error()) })
    }

    /// The positive errno that the C header gives for this failure.
    pub fn errno(&self) -> i32 {
        self.errno
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(Self::from_raw_os_error(error.errno()).kind(), error)
    }
}

#[inline(always)]
pub(crate) fn check(result: c_int) -> Result<()> {
    if result < 0 {
        return Err(Error::last(result));
    }
    Ok(())
}

pub(crate) fn c_string(name: impl AsRef<OsStr>) -> Result<CString> {
    let name = name.as_ref();
    CString::new(name.as_bytes())
        .map_err(|_| Error::new(EINVAL, format!("{name:?} has a null character")))
}

pub(crate) fn pointer_or_null(string: &Option<CString>) -> *const c_char {
    string.as_deref().map_or(ptr::null(), CStr::as_ptr)
}

/// # Safety
/// `string` must be a C string that lasts for `'a`.
pub(crate) unsafe fn text<'a>(string: *const c_char) -> Cow<'a, str> {
    CStr::from_ptr(string).to_string_lossy()
}
