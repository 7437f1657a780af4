//! What the command needs of the machine that it runs on.

pub(crate) mod clock;
pub(crate) mod cores;
pub(crate) mod draft;
pub(crate) mod install;
