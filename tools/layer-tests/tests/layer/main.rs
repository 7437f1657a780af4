//! The built layer, held to the oracle and driven as a loader would drive it.

mod abi;
mod calls;
mod survival;
mod versions;
