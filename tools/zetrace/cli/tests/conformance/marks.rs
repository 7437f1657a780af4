//! ITT's ranges, from the `ittapi` package, and Parquet tables in DuckDB.

use std::process::Command;

use layergen_harness::Run;
use layergen_harness::timing::{Lines, own_folder};

use crate::traced::{read, zetrace};
use crate::{job, mpirun};

#[test]
fn ranges_are_marks_that_choose_a_window() {
    let trace = job::trace(1, &[]);
    let log =
        |options: &[&str]| Lines::parse(&read(&trace, &[&["log", "--format", "json"], options].concat()));
    let whole = log(&[]);
    let count = |name| whole.texts("mark", "name").into_iter().filter(|mark| *mark == name).count();
    assert_eq!(["whole", "step", "launch"].map(count), [1, 5, 15]);
    assert!(whole.of(&["mark"]).iter().any(|mark| mark["domain"] == "solver" && mark["serial"] == 5));
    assert_eq!(whole.work().len(), 16);
    assert_eq!(log(&["--from", "step#2", "--to", "step#4"]).work().len(), 2 + 3 + 4);
    assert_eq!(log(&["--from", "step", "--to", "step"]).work().len(), 15);
}

#[test]
fn itt_resumes_and_pauses_the_recording() {
    let log = Lines::log(&job::trace(1, &["--paused"]));
    let launches = log.texts("call", "function").into_iter().filter(|name| name.ends_with("LaunchKernel"));
    assert_eq!((launches.count(), log.work().len()), (3 + 4, 3 + 4));
}

#[test]
fn each_rank_converts_its_own_tables_and_duckdb_agrees_with_the_summary() {
    let (trace, tables) = (job::trace(4, &[]), own_folder().join("job.parquet"));
    mpirun().arg(zetrace().get_program()).args(["export", "-o"]).args([&tables, &trace]).run();
    assert_eq!(tables.join("calls").read_dir().unwrap().count(), 4);
    job::check_cookbook(&mut Command::new(job::python()), "duckdb", &trace, &tables);
}

#[test]
fn marks_that_go_to_another_collector_are_a_loss() {
    let (trace, script) = (own_folder(), "import ittapi\nwith ittapi.task('step'): pass");
    let mut run = zetrace();
    run.env("INTEL_LIBITTNOTIFY64", "libother_collector.so").args(["run", "-o"]).arg(&trace);
    run.arg(job::python()).args(["-c", script]).run();
    let log = Lines::log(&trace);
    assert_eq!((log.texts("loss", "what"), log.texts("loss", "cause")), (vec!["marks"], vec!["other-tool"]));
}
