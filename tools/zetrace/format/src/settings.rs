//! The environment variables through which `zetrace run` instructs the recorder.

/// The absolute path of the trace's folder. Without it the recorder does nothing.
pub const OUTPUT: &str = "ZETRACE_OUTPUT";
/// The names of the only functions to record, between commas. Without it, all are.
pub const FUNCTIONS: &str = "ZETRACE_FUNCTIONS";
/// If set, work on the device is timed.
pub const DEVICE: &str = "ZETRACE_DEVICE";
/// The metric group to read around each kernel.
pub const METRICS: &str = "ZETRACE_METRICS";

/// This process's MPI rank, as its launcher tells it.
pub fn rank() -> Option<u32> {
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"]
        .iter()
        .find_map(|name| std::env::var(name).ok()?.parse().ok())
}
