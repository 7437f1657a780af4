//! How a trace was made. Stored as JSON, to which later releases may add members.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// A command, and how it was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Origin {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The options of `zetrace run`.
    pub options: Options,
    /// The version of zetrace.
    pub zetrace: String,
    /// The loader's file, whose name has its version.
    pub loader: Option<String>,
}

impl Origin {
    /// With this release's version.
    pub fn new(command: Vec<String>, options: Options, loader: Option<String>) -> Self {
        Self { command, options, zetrace: env!("CARGO_PKG_VERSION").into(), loader }
    }
}

/// The options of `zetrace run` that decide what a trace holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// The patterns of `--include`.
    pub include: Vec<String>,
    /// The patterns of `--exclude`.
    pub exclude: Vec<String>,
    /// Whether work on the device was timed.
    pub device: bool,
    /// The metric group that was read.
    pub metrics: Option<String>,
    /// Whether the driver was the simulated one.
    pub sim: bool,
    /// The ranks that were recorded. Empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The most bytes that the trace may take.
    pub max_size: Option<u64>,
}

impl Options {
    /// Whether a process of this rank is recorded.
    pub fn records(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|range| range.contains(&rank)))
    }
}
