//! Links libcstrace from CSTRACE_LIB_DIR, or else from where pkg-config finds it.

use std::env;
use std::process::Command;

fn ask_pkg_config() -> Option<String> {
    let output = Command::new("pkg-config").args(["--variable=libdir", "cstrace"]).output().ok()?;
    let folder = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| folder.trim().to_owned())
}

fn main() {
    println!("cargo:rerun-if-env-changed=CSTRACE_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    match env::var("CSTRACE_LIB_DIR").ok().or_else(ask_pkg_config) {
        Some(folder) => println!("cargo:rustc-link-search=native={folder}"),
        None => println!("cargo:warning=libcstrace not found; install it, or set CSTRACE_LIB_DIR"),
    }
    println!("cargo:rustc-link-lib=cstrace");
}
