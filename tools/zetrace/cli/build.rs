//! Says so where zetrace is not ported, and lets the rest of the workspace build.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(is_ported)");
    let is = |key, value| env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ARCH", "x86_64") {
        println!("cargo::rustc-cfg=is_ported");
    } else {
        println!("cargo::warning=zetrace runs only on x86-64 Linux, so here its command only says that");
    }
}
