//! Turns a call into records, as its schema says.

mod blocks;
mod calls;
pub mod driver_time;
pub mod failures;
mod flat;
mod link;
pub mod live;
mod long_lists;
pub mod marks;
pub mod pause;
mod plan;
pub mod quick;
mod running;
mod stacks;
pub mod stream;
pub mod undecoded;
