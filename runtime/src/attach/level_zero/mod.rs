//! What only a layer under Level Zero's loader needs.

pub mod extension;
mod hook;
mod loaded;
#[cfg(target_os = "linux")]
pub mod preload;
pub mod side_slot;

pub use loaded::{Loaded, TracerTable};
