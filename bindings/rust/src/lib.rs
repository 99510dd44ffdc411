//! See exactly what code did on Arm, through CoreSight.
//!
//! This is libcstrace for Rust. Its C headers say what each call does. Start from [`Tracer`] to
//! trace the running program, or from [`Trace::load`] to read a file.
#![warn(missing_docs, missing_debug_implementations)]

mod coverage;
mod error;
mod ffi;
mod record;
mod trace;
mod tracer;

pub use coverage::CoverageMap;
pub use error::{Error, Result};
pub use record::{Kind, Record, Show};
pub use trace::{LoadOptions, Records, SourceLine, Symbol, Trace};
pub use tracer::{Flags, Options, Region, Tracer};
