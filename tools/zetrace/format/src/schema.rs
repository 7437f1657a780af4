//! The API's functions and types, as the generator describes them and each trace stores them.

pub use ze_tracing_schema::{
    Chain, ChainId, Extent, Field, Function, Life, Schema, Shape, Type, TypeId, When,
};

/// The schema of the API that this release was generated for.
pub const BUILT_IN: &str = include_str!(concat!(env!("OUT_DIR"), "/schema.json"));
