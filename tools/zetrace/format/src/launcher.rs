//! What launchers tell their tasks in the environment.

use std::env;

/// The variables of one launcher, as its own manual names them.
struct Launcher {
    rank: &'static str,
    /// Must be set too, where the rank's name is a common word.
    marker: Option<&'static str>,
    /// The number of tasks. The first that is set counts.
    size: &'static [&'static str],
    /// The same for all tasks of a job. Some launchers set none.
    job: &'static [&'static str],
}

const PMIX_JOB: &[&str] = &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"];
const SLURM_SIZE: &[&str] = &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];
const SLURM_RANK: &str = "SLURM_PROCID";

/// A launcher may start another, whose tasks inherit the first one's variables. So the inner ones come first.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: "RANK",
        marker: Some("TORCHELASTIC_RUN_ID"),
        size: &["WORLD_SIZE"],
        job: &["TORCHELASTIC_RUN_ID"],
    },
    Launcher { rank: "OMPI_COMM_WORLD_RANK", marker: None, size: &["OMPI_COMM_WORLD_SIZE"], job: PMIX_JOB },
    Launcher { rank: "PMIX_RANK", marker: None, size: &["SLURM_STEP_NUM_TASKS"], job: PMIX_JOB },
    // Also Hydra, the launcher of MPICH and Intel MPI.
    Launcher {
        rank: "PMI_RANK",
        marker: None,
        size: &["PMI_SIZE"],
        job: &["PMI_JOBID", "PALS_APID", "FLUX_JOB_ID"],
    },
    Launcher { rank: "PALS_RANKID", marker: None, size: &[], job: &["PALS_APID"] },
    Launcher { rank: "MV2_COMM_WORLD_RANK", marker: None, size: &["MV2_COMM_WORLD_SIZE"], job: &[] },
    Launcher { rank: "FLUX_TASK_RANK", marker: None, size: &["FLUX_JOB_SIZE"], job: &["FLUX_JOB_ID"] },
    Launcher { rank: SLURM_RANK, marker: None, size: SLURM_SIZE, job: &["SLURM_STEP_ID"] },
];

/// The allocation that a launcher runs in.
const ALLOCATIONS: [&str; 2] = ["SLURM_JOB_ID", "PBS_JOBID"];
/// Slurm gives these numbers to steps that are no parallel job, such as the shell of `salloc`.
const FIRST_SPECIAL_SLURM_STEP: u32 = 0xffff_fff0;

/// A process that a launcher started.
#[derive(Debug)]
#[non_exhaustive]
pub struct Task {
    /// Its rank.
    pub rank: u32,
    /// The job, if other tasks run the same command line.
    pub job: Option<Job>,
}

/// Tasks that were started together.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job {
    /// How many, if the launcher says.
    pub size: Option<u32>,
    /// The same for all its tasks, and perhaps for another job.
    pub name: String,
    /// How often the launcher has started the tasks again.
    pub restarts: u32,
}

fn number(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.parse().ok()
}

impl Task {
    /// This process, if it has a rank.
    pub fn current() -> Option<Self> {
        for launcher in &LAUNCHERS {
            if let Some(rank) = number(launcher.rank)
                && launcher.marker.is_none_or(|marker| env::var_os(marker).is_some())
            {
                return Some(Self { rank, job: launcher.job() });
            }
        }
        None
    }
}

impl Launcher {
    fn job(&self) -> Option<Job> {
        let size = self.size.iter().find_map(|variable| number(variable));
        if size == Some(1) || (self.rank == SLURM_RANK && is_slurm_shell()) {
            return None;
        }
        let values: Vec<_> = self.job.iter().chain(&ALLOCATIONS).flat_map(env::var).collect();
        let name = format!("{} {size:?} {values:?}", self.rank);
        Some(Job { size, name, restarts: number("TORCHELASTIC_RESTART_COUNT").unwrap_or(0) })
    }
}

/// A batch script and an interactive shell have rank 0, and no other task runs what they run.
fn is_slurm_shell() -> bool {
    number("SLURM_STEP_ID").is_none_or(|step| step >= FIRST_SPECIAL_SLURM_STEP)
        || env::var_os("SLURM_PTY_PORT").is_some()
}
