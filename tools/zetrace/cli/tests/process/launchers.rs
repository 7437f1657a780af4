//! Ranks and jobs, with the variables that each launcher's manual lists. Conformance runs real launchers.

use std::path::Path;
use std::process::{Command, Stdio};

use layergen_harness::timing::{own_folder, zetrace};
use layergen_harness::{Loader, Run};

use crate::{HABITS, Recording, size_of_folder};

/// `variables` are `NAME=VALUE` between spaces, where `#` stands for the rank.
fn task(folder: &Path, variables: &str, rank: u32, options: &[&str], habit: &str) -> Command {
    let mut command = zetrace(&Loader::stand_in());
    let variables = variables.replace('#', &rank.to_string());
    command.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
    command.current_dir(folder).args(["run", "--sim"]).args(options).arg(&*HABITS).arg(habit);
    command
}

fn ranks(trace: &Path) -> Vec<u64> {
    let info = Recording(trace.into()).json(&["info"]);
    info["processes"].as_array().unwrap().iter().map(|process| process["rank"].as_u64().unwrap()).collect()
}

const HYDRA: &str = "PMI_RANK=# PMI_SIZE=3";
const SLURM_SHELL: &str =
    "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_STEP_NUM_TASKS=1";

#[test]
fn the_ranks_of_a_job_share_a_folder_and_the_next_job_gets_another() {
    for variables in [
        HYDRA,
        &format!("{SLURM_SHELL} {HYDRA}"),
        &format!("{SLURM_SHELL} RANK=# WORLD_SIZE=3 TORCHELASTIC_RUN_ID=none"),
        "FLUX_TASK_RANK=# FLUX_JOB_SIZE=3 FLUX_JOB_ID=f2XyZ",
        "SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_PROCID=# SLURM_STEP_NUM_TASKS=3 RANK=9",
        "PALS_RANKID=# PALS_APID=5f3c",
    ] {
        let folder = own_folder();
        for trace in ["zetrace-1", "zetrace-2"] {
            for rank in 0..3 {
                assert_eq!(task(&folder, variables, rank, &[], "leak").finish().stderr, "", "{variables}");
            }
            assert_eq!(ranks(&folder.join(trace)), [0, 1, 2], "{variables}");
        }
        let again = task(&folder, variables, 1, &["-o", "zetrace-1"], "leak").finish();
        assert!(again.stderr.contains("holds an earlier trace"), "{variables}");
    }
}

#[test]
fn runs_in_a_slurm_shell_stay_apart_and_get_a_summary() {
    for variables in [
        SLURM_SHELL,
        "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=4000",
        "SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=4",
        "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4",
    ] {
        let folder = own_folder();
        for trace in ["zetrace-1", "zetrace-2"] {
            let told = task(&folder, variables, 0, &[], "leak").finish().stderr;
            assert!(told.contains(&format!("in 1 process, 0 failed; see `zetrace log {trace}`")), "{told}");
        }
    }
}

#[test]
fn a_restarted_worker_joins_its_job() {
    let folder = own_folder();
    let variables = "RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=a TORCHELASTIC_RESTART_COUNT=#";
    for restart in 0..2 {
        task(&folder, variables, restart, &["-o", "trace"], "leak").run();
    }
    assert_eq!(ranks(&folder.join("trace")), [1, 1]);
}

#[test]
fn only_the_chosen_ranks_are_recorded_and_they_share_max_size() {
    let folder = own_folder();
    for rank in 0..3 {
        task(&folder, HYDRA, rank, &["-o", "trace", "--ranks", "0,2-5", "--max-size", "4MB"], "many_calls")
            .run();
    }
    assert_eq!(ranks(&folder.join("trace")), [0, 2]);
    assert!((3_500_000..=4_000_000).contains(&size_of_folder(&folder.join("trace"))));

    let around = Recording::new();
    around.script(&["--ranks", "1"], r#"for rank in 0 1 2; do PMI_RANK=$rank "$0" leak || exit; done"#).run();
    assert_eq!(ranks(&around.0), [1]);
}

/// Each `env` stands for a launcher, and each shell for its proxy.
#[test]
fn the_innermost_launcher_gives_the_rank() {
    let (pmix, slurm) =
        ("PMIX_RANK=5 PMIX_NAMESPACE=slurm.pmix.7.0", "SLURM_STEP_ID=1 SLURM_PROCID=6 SLURM_NTASKS=8");
    let (hydra, torch) = ("PMI_RANK=2 PMI_SIZE=3", "RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none");
    for (outer, inner, rank) in
        [(pmix, hydra, 2), (hydra, pmix, 5), (hydra, slurm, 6), (slurm, torch, 1), (torch, hydra, 2)]
    {
        let recording = Recording::new();
        recording
            .script(&["--quiet"], &format!(r#"env {outer} sh -c 'env {inner} "$0" leak; true' "$0"; true"#))
            .run();
        assert_eq!(ranks(&recording.0), [rank], "{inner} inside {outer}");
    }
}

#[test]
fn ranks_that_are_not_told_their_number_share_max_size() {
    let folder = own_folder();
    let start = |rank| {
        let options = ["-o", "trace", "--max-size", "4MB"];
        task(&folder, "PALS_RANKID=# PALS_APID=5f3c", rank, &options, "many_calls")
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut rank in [0, 1, 2, 3].map(start) {
        assert!(rank.wait().unwrap().success());
    }
    // A rank that starts once the others have used it all up still writes its run's file.
    assert!((3_500_000..=4_020_000).contains(&size_of_folder(&folder.join("trace"))));
}
