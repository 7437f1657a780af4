//! Names the library, and keeps it loaded for its fork handlers and for threads that outlive the loader.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libze_sim.so.1,-z,nodelete");
    // Without this, the symbols of the embedded layer would be exported too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
}
