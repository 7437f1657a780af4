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
    /// The APIs of `--api`. Without any, Level Zero is recorded.
    pub apis: Vec<Api>,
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
    /// The ranks that were recorded. Empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The most bytes that the trace may take.
    pub max_size: Option<u64>,
}

/// An API that zetrace has a layer for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Api {
    /// Level Zero.
    #[serde(rename = "ze")]
    LevelZero,
    /// Unified Runtime.
    #[serde(rename = "ur")]
    UnifiedRuntime,
    /// OpenCL.
    #[serde(rename = "cl")]
    Opencl,
}

impl Api {
    /// In the order of their bits.
    pub const ALL: &[Self] = &[Self::LevelZero, Self::UnifiedRuntime, Self::Opencl];

    /// As `--api` and a schema have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LevelZero => "ze",
            Self::UnifiedRuntime => "ur",
            Self::Opencl => "cl",
        }
    }

    /// For people.
    pub fn title(self) -> &'static str {
        match self {
            Self::LevelZero => "Level Zero",
            Self::UnifiedRuntime => "Unified Runtime",
            Self::Opencl => "OpenCL",
        }
    }

    /// In [`RunHeader::unrecorded_apis`](crate::layout::RunHeader::unrecorded_apis).
    pub fn bit(self) -> u64 {
        1 << self as u32
    }
}

impl Options {
    /// Whether this API is recorded.
    pub fn has(&self, api: Api) -> bool {
        if self.apis.is_empty() { api == Api::LevelZero } else { self.apis.contains(&api) }
    }

    /// Whether a process of this rank is recorded.
    pub fn records(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|range| range.contains(&rank)))
    }
}
