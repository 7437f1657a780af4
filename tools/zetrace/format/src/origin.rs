//! How a trace was made. Stored as JSON, to which later releases may add members.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::api::Api;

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
    /// Whether the work of this file's API is timed. Version 2 of the format does not say.
    pub timed: Option<bool>,
}

impl Origin {
    /// With this release's version.
    pub fn new(command: Vec<String>, options: Options, loader: Option<String>) -> Self {
        Self { command, options, zetrace: env!("CARGO_PKG_VERSION").into(), loader, timed: None }
    }
}

/// The options of `zetrace run` that decide what a trace holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// The APIs of `--api`. A trace that lists none has only Level Zero.
    pub apis: Vec<String>,
    /// The folders of `--layer`.
    pub layers: Vec<String>,
    /// The patterns of `--include`.
    pub include: Vec<String>,
    /// The patterns of `--exclude`.
    pub exclude: Vec<String>,
    /// Whether work on the device was timed.
    pub device: bool,
    /// The metric group that was read.
    pub metrics: Option<String>,
    /// Whether call stacks were recorded.
    pub stacks: bool,
    /// Whether repeated polls were only counted.
    pub fold_polls: bool,
    /// Whether recording began paused, so that the trace has gaps.
    pub paused: bool,
    /// Whether the driver was the simulated one.
    pub sim: bool,
    /// What `--fail` was given.
    pub fail: Vec<String>,
    /// The ranks that were recorded. Empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The most bytes that the trace may take.
    pub max_size: Option<u64>,
}

impl Options {
    /// Whether this API is recorded.
    pub fn has(&self, api: &Api) -> bool {
        if self.apis.is_empty() {
            api.name == Api::level_zero().name
        } else {
            self.apis.iter().any(|name| name == api.name)
        }
    }

    /// Whether a process of this rank is recorded.
    pub fn records(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|range| range.contains(&rank)))
    }
}
