//! zetrace with outside parts: Intel's loaders, Open MPI, MPICH, and Perfetto's own parser.

#[path = "../cli/traced.rs"]
mod traced;

mod device;
mod getting_in;
mod import;
mod job;
mod marks;
mod opencl;
mod tools;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::{Cc, Loader, Run, conda_packages, root, scratch, tool, venv};
use serde_json::{Value, json};

use crate::traced::{Traced, lines, read, zetrace};

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(file)
}

fn build(source: PathBuf, name: &str) -> PathBuf {
    Cc::c(source).level_zero().program(scratch(&format!("zetrace-{name}-program")).join(name))
}

fn example(name: &str) -> PathBuf {
    build(root().join("examples/zetrace/saxpy.c"), name)
}

fn under(loader: &Loader) -> Command {
    let mut zetrace = zetrace();
    zetrace.env("LD_LIBRARY_PATH", &loader.lib);
    zetrace
}

fn functions(log: &[Value]) -> Vec<&str> {
    log.iter().filter_map(|call| call["function"].as_str()).collect()
}

/// The calls in a program's source, which has no loop.
fn calls_in(source: &str) -> Vec<&str> {
    let is_function = |word: &&str| word.starts_with("ze") && !word.contains('_');
    source
        .split('(')
        .filter_map(|text| text.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
        .filter(is_function)
        .collect()
}

const EXAMPLE: &str = include_str!("../../../../../examples/zetrace/saxpy.c");

#[test]
fn the_example_is_traced_under_every_loader() {
    let program = example("loaders");
    for loader in Loader::all() {
        let traced = Traced::new("loaders", under(&loader), &["--sim"], &[program.as_os_str()]);
        assert_eq!(functions(&traced.log()), calls_in(EXAMPLE), "{:?}", loader.version);
        let leaks = traced.read(&["summary", "--leaks", "--format", "csv"]);
        assert!(leaks.lines().count() == 2 && leaks.contains("size=16384"), "{leaks}");
        assert_eq!(traced.run.success(), "done\n");
    }
}

#[test]
fn tools_sysman_and_looked_up_functions_are_traced() {
    let program = build(here("conformance/namespaces.c"), "namespaces");
    for loader in Loader::all() {
        let traced = Traced::new("namespaces", under(&loader), &["--sim"], &[program.as_os_str()]);
        let expected = [
            "zeInit",
            "zeDriverGet",
            "zeDeviceGet",
            "zetMetricGroupGet",
            "zesDeviceGetState",
            "zeDriverGetExtensionFunctionAddress",
            "zeDeviceGetStatus",
        ];
        assert_eq!(functions(&traced.log()), expected, "{:?}", loader.version);
        traced.run.success();
    }
}

fn mpirun() -> Command {
    let mut mpirun = tool(&["mpirun"], "apt-get install openmpi-bin");
    mpirun
        .args(["--allow-run-as-root", "--oversubscribe", "-n", "4"])
        .env("LD_LIBRARY_PATH", Loader::newest().lib);
    mpirun
}

fn hydra() -> Command {
    let mut mpiexec = Command::new(conda_packages("mpich", &["mpich=5.0.2"]).join("bin/mpiexec"));
    mpiexec.args(["-launcher", "fork", "-n", "4"]).env("LD_LIBRARY_PATH", Loader::newest().lib);
    mpiexec
}

fn assert_four_ranks(folder: &Path) {
    let log = lines(&read(folder, &["log", "--format", "json"]));
    assert!(log.is_sorted_by_key(|call| call["elapsed_ns"].as_u64()));
    assert_eq!(log.len(), 4 * calls_in(EXAMPLE).len());
    for rank in ["0", "1", "2", "3"] {
        assert_eq!(
            functions(&lines(&read(folder, &["log", "--format", "json", "--rank", rank]))),
            calls_in(EXAMPLE)
        );
        let mut files =
            folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        assert!(files.any(|file| file.contains(&format!(".rank{rank}."))));
    }
}

#[test]
fn mpirun_under_zetrace() {
    let (mpirun, program) = (mpirun(), example("ranks"));
    let command: Vec<&OsStr> =
        [mpirun.get_program()].into_iter().chain(mpirun.get_args()).chain([program.as_os_str()]).collect();
    // `mpirun` itself asks OpenCL for its devices.
    let traced = Traced::new("ranks", under(&Loader::newest()), &["--sim", "--api", "ze"], &command);
    assert_eq!(traced.run.success(), "done\n".repeat(4));
    assert_four_ranks(&traced.folder);
}

#[test]
fn zetrace_under_each_launcher() {
    let program = example("job");
    for launcher in [mpirun, hydra] {
        let folder = scratch("zetrace-job");
        let job = || {
            launcher()
                .arg(zetrace().get_program())
                .args(["run", "--sim", "-o"])
                .args([&folder, &program])
                .finish()
        };
        job().success();
        assert!(job().stderr.contains("holds an earlier trace"));
        assert_four_ranks(&folder);
    }
}

/// Each job starts zetrace on two of its ranks, so that no rank's name is taken when the second job comes.
#[test]
fn two_jobs_of_mpich_inside_one_pmix_step_never_share_a_trace() {
    let (program, folder) = (example("two-jobs"), scratch("zetrace-two-jobs"));
    for chosen in ["[01]", "[23]"] {
        let script = format!(r#"case $PMI_RANK in {chosen}) exec "$0" run --sim "$1";; esac"#);
        let mut job = hydra();
        job.envs([("PMIX_RANK", "0"), ("PMIX_NAMESPACE", "slurm.pmix.7.0")]).current_dir(&folder);
        job.args(["sh", "-c", &script]).arg(zetrace().get_program()).arg(&program).run();
    }
    let ranks = ["zetrace-1", "zetrace-2"].map(|trace| {
        let info: Value =
            serde_json::from_str(&read(&folder.join(trace), &["info", "--format", "json"])).unwrap();
        Value::from_iter(info["runs"].as_array().unwrap().iter().map(|run| run["rank"].clone()))
    });
    assert_eq!(ranks, [json!([0, 1]), json!([2, 3])]);
}

#[test]
fn python_reads_both_timelines() {
    let (trace, folder) = (here("fixtures/version-1.zetrace"), scratch("zetrace-timelines"));
    let log = lines(&read(&trace, &["log", "--format", "json"]));
    let name = |line: &Value| line.get("function").unwrap_or(&line["name"]).clone();
    let mut slices: Vec<_> =
        log.iter().map(|line| json!([line["elapsed_ns"], line["duration_ns"], name(line)])).collect();
    slices.sort_by_key(|slice| slice[0].as_u64());
    let work = log.iter().filter(|line| line["type"] != "call");
    let arrows: Vec<_> = work.map(|line| json!([line["appended_by"]["function"], line["name"]])).collect();
    let counters = log.iter().find(|line| line["type"] == "kernel").unwrap()["counters"].as_array().unwrap();
    let mut counters: BTreeMap<_, _> =
        counters.iter().map(|each| (each["name"].as_str().unwrap(), each["value"].as_f64())).collect();
    assert!(arrows.len() == 3 && !counters.is_empty());
    counters.insert("memory (ze)", Some(16384.0));

    let python = venv("perfetto", &["perfetto", "protobuf"]).join("bin/python");
    for file in ["timeline.pftrace", "timeline.json"].map(|name| folder.join(name)) {
        read(&trace, &["export", "-o", file.to_str().unwrap()]);
        let seen = Command::new(&python).arg(here("conformance/timeline.py")).arg(&file).run();
        let seen: Value = serde_json::from_str(&seen).unwrap();
        assert_eq!(seen["slices"], json!(slices), "{}", file.display());
        assert_eq!((&seen["arrows"], &seen["counters"]), (&json!(arrows), &json!(counters)));
        assert_eq!(seen["arguments"]["zeKernelCreate"]["desc"]["pKernelName"], "_Z5saxpyPf");
        assert_eq!(seen["arguments"]["saxpy(float*)"]["groups"], json!([64, 1, 1]));
    }
}
