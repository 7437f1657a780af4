//! What zetrace exports, in the real programs that people open it with.

use std::process::Command;

use layergen_harness::timing::own_folder;
use layergen_harness::{Run, conda_packages, root, venv};
use serde_json::{Value, json};

use crate::job;
use crate::traced::read;

#[test]
fn spark_agrees_with_the_summary() {
    let (trace, tables) = (job::trace(3, &[]), own_folder().join("job.parquet"));
    read(&trace, &["export", "-o", tables.to_str().unwrap()]);
    let mut python = Command::new(venv("spark", &["pyspark==4.0.1"]).join("bin/python"));
    python
        .env("JAVA_HOME", conda_packages("java", &["openjdk=21"]).join("lib/jvm"))
        .env("SPARK_LOCAL_IP", "127.0.0.1");
    job::check_cookbook(python.current_dir(own_folder()), "spark", &trace, &tables);
}

#[test]
fn perfetto_imports_both_timelines_without_an_error() {
    const RANKS: usize = 12;
    let (trace, folder) = (job::trace(RANKS as u32, &[]), own_folder());
    let python = venv("perfetto-ui", &["viztracer==1.1.1", "playwright"]).join("bin/python");
    for file in ["timeline.pftrace", "timeline.json"].map(|name| folder.join(name)) {
        read(&trace, &["export", "-o", file.to_str().unwrap()]);
        let mut open = Command::new(&python);
        open.arg(root().join("tools/zetrace/cli/tests/clients/perfetto.py"))
            .args([&file, &file.with_added_extension("png")]);
        let seen: Value = serde_json::from_str(&open.run()).unwrap();
        assert_eq!(seen["errors"], json!([]));
        assert_eq!(seen["queues"], json!(["Simulated GPU, compute 0.0: list1"]), "{}", file.display());
        assert_eq!(seen["arrows"], json!(vec!["zeCommandListAppendLaunchKernel scale"; 16 * RANKS]));
        assert_eq!(seen["marks"].as_array().unwrap().len(), 5 * RANKS);
        assert!(seen["counters"][0].as_str().unwrap().starts_with("memory (ze)"));
        assert!(seen["threads"].as_array().unwrap().contains(&json!("python")));
        let rows = seen["rows"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|row| row.as_str()?.strip_prefix("rank ")?[..2].parse().ok());
        assert_eq!(rows.collect::<Vec<usize>>(), Vec::from_iter(0..RANKS), "{}", file.display());
    }
}
