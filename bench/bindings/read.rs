//! Times the Rust iterator.

use cstrace::{LoadOptions, Trace};
use std::env;
use std::ffi::CString;
use std::os::raw::c_char;

#[link(name = "compare_with_c")]
extern "C" {
    fn compare_with_c(
        name: *const c_char,
        path: *const c_char,
        symfs: *const c_char,
        count_instructions: extern "C" fn() -> u64,
    );
}

fn argument(index: usize) -> String {
    env::args().nth(index).expect("usage: read INPUT SYMFS")
}

thread_local! {
    static TRACE: Trace = {
        let options = LoadOptions { symfs: Some(argument(2).into()), ..LoadOptions::default() };
        Trace::load(argument(1), &options).unwrap()
    };
}

extern "C" fn count_instructions() -> u64 {
    TRACE.with(|trace| {
        let mut instructions = 0;
        for record in trace {
            instructions += u64::from(record.unwrap().instructions);
        }
        instructions
    })
}

fn main() {
    let [name, path, symfs] = ["Rust, by iterator".into(), argument(1), argument(2)]
        .map(|text: String| CString::new(text).unwrap());
    // SAFETY: the strings outlive the call.
    unsafe { compare_with_c(name.as_ptr(), path.as_ptr(), symfs.as_ptr(), count_instructions) }
}
