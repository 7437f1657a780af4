//! The ways into a process. A vendored layer has only its own.

pub mod level_zero;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod library;
pub mod opencl;
pub mod xpti;
