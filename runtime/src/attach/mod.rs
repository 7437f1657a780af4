//! The ways into a process other than Level Zero's loader. Nothing in the rest of the runtime depends on these.

#[cfg(target_arch = "x86_64")]
mod elf;
mod layer;
pub mod opencl;
mod printers;
#[cfg(target_arch = "x86_64")]
pub mod symbols;
pub mod xpti;

pub use layer::Layer;
