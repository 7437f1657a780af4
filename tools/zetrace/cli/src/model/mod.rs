//! Follows a trace's events, and knows what each call has done. It goes by meanings, and knows no function's name.

pub(crate) mod leaks;
pub(crate) mod names;
pub(crate) mod parts;
pub(crate) mod share;
mod signature;
mod state;
pub(crate) mod turns;
pub(crate) mod walk;

pub(crate) use self::state::{
    Activity, CallSite, Command, Depth, Doubt, Edition, Effect, Fault, Hang, Model, Object, Rule, Submission,
};
