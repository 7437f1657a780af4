//! One module for each command.

pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod dispatch;
pub(crate) mod exec;
pub(crate) mod export;
pub(crate) mod info;
pub(crate) mod log;
mod memo;
pub(crate) mod metrics;
pub(crate) mod run;
pub(crate) mod summary;
