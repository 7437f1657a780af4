//! The API's functions and types, as the generator describes them and each trace stores them.

pub use ze_tracing_schema::{
    Answer, Chain, ChainId, Extent, Field, Function, Life, Qualifier, Schema, Shape, Traits, Type, TypeId,
    When,
};

/// The schema of the Level Zero that this release was generated for.
pub const BUILT_IN: &str = include_str!(concat!(env!("OUT_DIR"), "/schema.json"));
