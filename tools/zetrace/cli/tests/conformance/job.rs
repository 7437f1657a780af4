//! A small job with ITT's marks, and the cookbook's queries on its tables.

use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::{self, own_folder};
use layergen_harness::{Cc, Loader, PATIENCE, Run, installed, root, venv};

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(file)
}

pub fn python() -> PathBuf {
    venv("marks", &["ittapi==1.2.2", "duckdb==2.0.1"]).join("bin/python")
}

/// Traces `steps.py` on so many ranks. The higher the rank, the longer its kernels.
pub fn trace(ranks: u32, options: &[&str]) -> PathBuf {
    let (folder, library) = (own_folder(), Cc::c(here("programs/steps.c")).stand_in_level_zero());
    let script = format!(
        r#"for rank in $(seq 0 {}); do PMI_RANK=$rank "$@" $((100000 + 10000 * rank)) & done; wait"#,
        ranks - 1
    );
    let mut zetrace =
        timing::trace(&Loader::stand_in(), &folder, &[&["--quiet", "--device"], options].concat());
    zetrace.args(["sh", "-c", &script, "sh"]).args([python(), here("programs/steps.py")]);
    zetrace.arg(library.shared(own_folder().join("steps.so"))).run();
    folder
}

/// `engine` is `duckdb` or `spark`.
pub fn check_cookbook(python: &mut Command, engine: &str, trace: &Path, tables: &Path) {
    python.arg(here("conformance/cookbook.py")).arg(engine).arg(root().join("docs/sql.md"));
    python.arg(installed().join("bin/zetrace")).args([trace, tables]).finish_within(PATIENCE).success();
}
