//! `zetrace run --device` and `--metrics` on the simulated driver, against what that driver says it did.

mod harmless;
mod metrics;
mod timing;
