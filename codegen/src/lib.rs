//! Generates tracing layers from the oneAPI spec YAML, from OpenCL's `cl.xml`, or from your own YAML.
//!
//! ```text
//! YAML, cl.xml or a lock --front--> model --check--> checked model --plan--> plan --emit--> files --output--> folder
//! ```
//!
//! To write a self-contained folder:
//!
//! ```no_run
//! let output = layergen::Generator::new("level-zero-spec").generate()?;
//! println!("{}", output.write("vendor/ze_tracing")?.summary());
//! # Ok::<(), layergen::Diagnostics>(())
//! ```
//!
//! From a `build.rs`, see [`Generator::build`].

mod built_in;
mod check;
mod diagnostic;
mod diff;
mod embedded;
mod emit;
mod fingerprint;
mod front;
mod generator;
#[cfg(feature = "cli")]
mod import;
mod index;
mod interrupts;
mod kept;
mod manifest;
mod model;
mod names;
mod output;
mod plan;
mod render;
#[allow(dead_code, unused_imports, reason = "the tools use the methods for reading")]
mod schema;
mod source;
mod syntax;
#[cfg(feature = "cli")]
mod verify;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use diagnostic::Diagnostics;
pub use diff::Diff;
pub use generator::{Generator, Output, Spec};
pub use output::Changes;
pub use syntax::Version;
