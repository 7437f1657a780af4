//! Metric groups, whose values follow from the commands that a query encloses.

use ze_tracing::*;

/// A query's raw data.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Counters {
    pub busy: u64,
    pub groups: u64,
    pub items: u64,
}

impl Counters {
    /// The share of one tile, when all work at once and the first takes what does not divide.
    pub fn on_tile(self, tile: usize, tiles: usize) -> Self {
        let groups = self.groups / tiles as u64 + if tile == 0 { self.groups % tiles as u64 } else { 0 };
        Self { busy: self.busy, groups, items: groups * (self.items / self.groups.max(1)) }
    }
}

pub enum Formula {
    Count(fn(Counters) -> u64),
    Ratio(fn(Counters) -> f32),
}

pub struct Metric {
    pub name: &'static str,
    pub description: &'static str,
    pub unit: &'static str,
    pub kind: zet_metric_type_t,
    pub formula: Formula,
}

pub const LARGEST_GROUP: u32 = 1024;

pub static METRICS: [Metric; 5] = [
    Metric {
        name: "GpuTime",
        description: "Time spent on kernels, copies and fills",
        unit: "ns",
        kind: ZET_METRIC_TYPE_DURATION,
        formula: Formula::Count(|counters| counters.busy),
    },
    Metric {
        name: "Groups",
        description: "Work groups launched",
        unit: "groups",
        kind: ZET_METRIC_TYPE_EVENT,
        formula: Formula::Count(|counters| counters.groups),
    },
    Metric {
        name: "Occupancy",
        description: "The group size, out of the largest possible",
        unit: "percent",
        kind: ZET_METRIC_TYPE_RATIO,
        formula: Formula::Ratio(|counters| {
            100.0 * (counters.items / counters.groups.max(1)) as f32 / LARGEST_GROUP as f32
        }),
    },
    Metric {
        name: "BytesRead",
        description: "Eight for each work item",
        unit: "bytes",
        kind: ZET_METRIC_TYPE_THROUGHPUT,
        formula: Formula::Count(|counters| counters.items.saturating_mul(8)),
    },
    Metric {
        name: "BytesWritten",
        description: "Four for each work item",
        unit: "bytes",
        kind: ZET_METRIC_TYPE_THROUGHPUT,
        formula: Formula::Count(|counters| counters.items.saturating_mul(4)),
    },
];

pub struct GroupDefinition {
    pub name: &'static str,
    pub description: &'static str,
    pub sampling: zet_metric_group_sampling_type_flags_t,
    /// Places in [`METRICS`].
    pub metrics: &'static [usize],
}

pub type Group = &'static GroupDefinition;

/// As on hardware, one name may stand for a time-based group and for an event-based one.
pub static GROUPS: [GroupDefinition; 3] = [
    GroupDefinition {
        name: "ComputeBasic",
        description: "Work done, sampled over time",
        sampling: ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED,
        metrics: &[0, 1, 2],
    },
    GroupDefinition {
        name: "ComputeBasic",
        description: "Work done",
        sampling: ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED,
        metrics: &[0, 1, 2],
    },
    GroupDefinition {
        name: "MemoryBasic",
        description: "Memory traffic",
        sampling: ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED,
        metrics: &[0, 3, 4],
    },
];

#[derive(Clone, Copy)]
pub struct Pool {
    pub context: ze_context_handle_t,
    pub group: Group,
    pub capacity: u32,
}

pub struct Query {
    pub pool: zet_metric_query_pool_handle_t,
    pub state: QueryState,
}

#[derive(Clone, Copy)]
pub enum QueryState {
    Fresh,
    Counting(Counters),
    Ended(Counters),
}
