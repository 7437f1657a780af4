//! How values, names and tables are written. Nothing here knows what a call does.

pub(crate) mod append;
pub(crate) mod json;
pub(crate) mod progress;
pub(crate) mod symbols;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod values;
