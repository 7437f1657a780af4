//! Names the library, and keeps it loaded for its fork handlers and for threads that outlive the loader.

fn main() {
    if !std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        return;
    }
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libze_sim.so.1,-z,nodelete");
    // Without this, the symbols of the embedded layer would be exported too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
}
