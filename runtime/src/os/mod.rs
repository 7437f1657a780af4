//! All that the runtime asks of the operating system. `linux/` and `windows/` have the same items.

#![allow(
    dead_code,
    unused_imports,
    reason = "a vendored layer has one attachment, which uses a part of this"
)]

mod common;
#[cfg(target_os = "linux")]
mod linux;
mod raw;
#[cfg(windows)]
mod windows;

#[cfg(not(any(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    all(windows, target_arch = "x86_64")
)))]
compile_error!("layergen's layers are for Linux on x86-64 or ARM64, and for Windows on x86-64");

pub use self::common::switched_on;
#[cfg(target_os = "linux")]
pub use self::linux::*;
pub use self::raw::{Class, RawFn, erase, restore};
#[cfg(windows)]
pub use self::windows::*;
