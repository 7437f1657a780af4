//! What launchers tell their tasks in the environment.

use std::os::unix::process::parent_id;
use std::{env, fs, iter};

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
const PMI_RANK: &str = "PMI_RANK";
const PMIX_RANK: &str = "PMIX_RANK";
const SLURM_RANK: &str = "SLURM_PROCID";

/// Several of these may be set by one launcher. The first has the most to say.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: "RANK",
        marker: Some("TORCHELASTIC_RUN_ID"),
        size: &["WORLD_SIZE"],
        // The run's id is "none" unless the user gives one.
        job: &["TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"],
    },
    Launcher { rank: "OMPI_COMM_WORLD_RANK", marker: None, size: &["OMPI_COMM_WORLD_SIZE"], job: PMIX_JOB },
    // Also Hydra, the launcher of MPICH and Intel MPI.
    Launcher {
        rank: PMI_RANK,
        marker: None,
        size: &["PMI_SIZE"],
        job: &["PMI_JOBID", "PALS_APID", "FLUX_JOB_ID", "I_MPI_HYDRA_UUID"],
    },
    Launcher { rank: PMIX_RANK, marker: None, size: &[], job: PMIX_JOB },
    Launcher { rank: "PALS_RANKID", marker: None, size: &[], job: &["PALS_APID"] },
    Launcher {
        rank: "MV2_COMM_WORLD_RANK",
        marker: None,
        size: &["MV2_COMM_WORLD_SIZE"],
        job: &["MPIRUN_ID", "MPIRUN_HOST"],
    },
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

/// Those whose variables are set, each with its rank.
fn candidates() -> Vec<(&'static Launcher, u32)> {
    let is_marked = |launcher: &&Launcher| launcher.marker.is_none_or(|marker| env::var_os(marker).is_some());
    LAUNCHERS
        .iter()
        .filter(is_marked)
        .filter_map(|launcher| Some((launcher, number(launcher.rank)?)))
        .collect()
}

/// The parent's id first.
fn ancestors() -> impl Iterator<Item = u32> {
    iter::successors(Some(parent_id()), |pid| {
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        String::from_utf8_lossy(&status)
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    })
    .take_while(|&pid| pid != 0)
}

/// The words of a file such as `environ`. There are none for another user's process.
fn words_of(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').map(String::from).collect()
}

/// A launcher may start another, whose tasks inherit the first one's variables. The innermost is the nearest ancestor
/// that did not have its variables itself.
fn innermost(candidates: &[(&'static Launcher, u32)]) -> Option<(&'static Launcher, u32)> {
    for inherited in ancestors().take_while(|_| candidates.len() > 1).map(|pid| words_of(pid, "environ")) {
        let is_new =
            |name: &&str| env::var(name).is_ok_and(|value| !inherited.contains(&format!("{name}={value}")));
        let has_set =
            |(launcher, _): &&(&Launcher, u32)| [launcher.rank].iter().chain(launcher.size).any(is_new);
        if let Some(&found) = candidates.iter().find(has_set) {
            return Some(found);
        }
    }
    candidates.first().copied()
}

/// This process's rank, as its launcher tells it.
pub fn rank() -> Option<u32> {
    let mut candidates = candidates();
    if candidates.iter().all(|&(_, rank)| rank == candidates[0].1) {
        candidates.truncate(1);
    }
    innermost(&candidates).map(|(_, rank)| rank)
}

/// MPICH's launcher sets no variable that names its job. But each of its proxies is told where to reach it.
fn hydra_address() -> Option<String> {
    ancestors().find_map(|pid| {
        words_of(pid, "cmdline").into_iter().skip_while(|word| word != "--control-port").nth(1)
    })
}

impl Task {
    /// This process, if it has a rank.
    pub fn current() -> Option<Self> {
        innermost(&candidates()).map(|(launcher, rank)| Self { rank, job: launcher.job() })
    }
}

impl Launcher {
    fn job(&self) -> Option<Job> {
        // PMIx gives no size, and Slurm's is the job's only if Slurm is PMIx's server.
        let is_slurms =
            self.rank == PMIX_RANK && env::var("PMIX_NAMESPACE").is_ok_and(|name| name.starts_with("slurm."));
        let size =
            if is_slurms { SLURM_SIZE } else { self.size }.iter().find_map(|variable| number(variable));
        if size == Some(1) || (self.rank == SLURM_RANK && is_slurm_shell()) {
            return None;
        }
        let mut values: Vec<_> = self.job.iter().chain(&ALLOCATIONS).flat_map(env::var).collect();
        if self.rank == PMI_RANK {
            values.extend(hydra_address());
        }
        let name = format!("{} {size:?} {values:?}", self.rank);
        Some(Job { size, name, restarts: number("TORCHELASTIC_RESTART_COUNT").unwrap_or(0) })
    }
}

/// A batch script and an interactive shell have rank 0, and no other task runs what they run.
fn is_slurm_shell() -> bool {
    number("SLURM_STEP_ID").is_none_or(|step| step >= FIRST_SPECIAL_SLURM_STEP)
        || env::var_os("SLURM_PTY_PORT").is_some()
}
