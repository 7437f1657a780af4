//! A trace and its exports are their owner's alone, and an export is whole or absent.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::{own_folder, zetrace};
use layergen_harness::{Loader, Run};
use parquet::file::reader::SerializedFileReader;

use crate::{Recording, wait_until};

fn export(recording: &Recording, output: &Path) -> Command {
    let mut command = zetrace(&Loader::stand_in());
    command.arg("export").arg(&recording.0).arg("-o").arg(output);
    command
}

/// All files and folders beneath it.
fn tree(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| [tree(&path), vec![path]].concat()).collect()
}

fn rows(table: &Path) -> Vec<serde_json::Value> {
    let read = |path| SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap().into_iter();
    let cells = |row: parquet::record::Row| {
        row.get_column_iter().map(|(name, cell)| (name.clone(), cell.to_string())).collect()
    };
    tree(table).iter().flat_map(read).map(|row| cells(row.unwrap())).collect()
}

fn job(ranks: u32) -> Recording {
    let recording = Recording::new();
    recording
        .script(&["--quiet"], &format!(r#"for r in $(seq 0 {}); do PMI_RANK=$r "$0" leak; done"#, ranks - 1))
        .run();
    recording
}

fn ranks_in(tables: &Path) -> usize {
    BTreeSet::from_iter(rows(&tables.join("calls")).iter().map(|row| row["rank"].to_string())).len()
}

#[test]
fn only_the_owner_can_read_a_trace_or_an_export() {
    let (recording, exports) = (Recording::new(), own_folder());
    let own_file = exports.with_extension("own");
    recording.script(&["--quiet"], r#"umask 022; "$0" leak; : >"$OWN""#).env("OWN", &own_file).run();
    for name in ["t.json", "t.pftrace", "t.parquet"] {
        export(&recording, &exports.join(name)).run();
    }
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for path in [vec![recording.0.clone()], tree(&recording.0), tree(&exports)].concat() {
        assert_eq!(mode(&path), if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
    }
    assert_eq!(mode(&own_file), 0o644);
}

#[test]
fn tables_hold_one_run_and_replace_nothing_but_tables() {
    let (folder, second) = (own_folder(), job(1));
    let tables = folder.join("t.parquet");
    export(&job(3), &tables).run();
    export(&second, &tables).run();
    assert_eq!((ranks_in(&tables), folder.read_dir().unwrap().count()), (1, 1));

    fs::write(tables.join("calls/notes.txt"), "").unwrap();
    let refused = export(&second, &tables).finish();
    assert!(
        !refused.status.success() && refused.stderr.contains("notes.txt is no part of an export"),
        "{}",
        refused.stderr
    );
    assert!(tables.join("calls/notes.txt").exists());
}

#[test]
fn a_job_of_any_size_exports_every_rank() {
    let recording = job(5);
    for (size, variables) in [(2, "PMI_RANK"), (5, "PMI_RANK"), (9, "PMI_RANK"), (3, "PALS_RANKID")] {
        let folder = own_folder();
        let tables = folder.join("t.parquet");
        let start = |rank: u32| {
            export(&recording, &tables)
                .env(variables, rank.to_string())
                .env("PMI_SIZE", size.to_string())
                .spawn()
                .unwrap()
        };
        for mut rank in Vec::from_iter((0..size).map(start)) {
            assert!(rank.wait().unwrap().success(), "{size}");
        }
        assert_eq!((ranks_in(&tables), folder.read_dir().unwrap().count()), (5, 1), "{size}");
        assert_eq!(
            rows(&tables.join("calls")).len() as u64,
            5 * rows(&tables.join("calls")).iter().filter(|row| row["rank"] == "0").count() as u64
        );
    }
}

#[test]
fn the_tables_have_the_losses() {
    let (recording, tables) = (Recording::new(), own_folder().join("t.parquet"));
    recording.habit(&["--quiet"], "no_descriptors").run();
    export(&recording, &tables).run();
    let [loss] = &rows(&tables.join("losses"))[..] else { panic!("one loss") };
    assert_eq!([&loss["what"], &loss["count"]], ["\"calls\"", &recording.losses()[0]["count"].to_string()]);
}

#[test]
fn an_interrupted_export_leaves_what_was_there_and_nothing_else() {
    let recording = Recording::new();
    recording.script(&["--quiet"], r#"for i in 1 2 3 4 5; do "$0" many_calls; done"#).run();
    for (name, signal) in
        [("t.json", libc::SIGTERM), ("t.pftrace", libc::SIGHUP), ("t.parquet", libc::SIGTERM)]
    {
        let folder = own_folder();
        export(&job(1), &folder.join(name)).run();
        let before = tree(&folder);
        let mut command = export(&recording, &folder.join(name));
        // The tests may have been started with the signal ignored, as under `nohup`.
        // SAFETY: `signal` may be called in a forked child.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut running = command.spawn().unwrap();
        wait_until(|| {
            tree(&folder).iter().filter(|path| path.is_file() && !before.contains(path)).count() > 0
        });
        // SAFETY: it takes no pointer, and the child has not been reaped.
        unsafe { libc::kill(running.id().cast_signed(), signal) };
        assert_eq!((running.wait().unwrap().signal(), tree(&folder)), (Some(signal), before), "{name}");
    }
}

#[test]
fn an_export_tells_an_injected_failure_from_the_drivers_results() {
    let (recording, folder) = (Recording::new(), own_folder());
    recording.habit(&["--fail", "zeMemAllocHost=ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY@2"], "leak").finish();
    for name in ["t.json", "t.parquet"] {
        export(&recording, &folder.join(name)).run();
    }
    let mut injected = rows(&folder.join("t.parquet/calls"));
    injected.retain(|row| row["injected"] != "0");
    assert_eq!(Vec::from_iter(injected.iter().map(|row| &row["outcome"])), [r#""error""#]);
    assert_eq!(fs::read_to_string(folder.join("t.json")).unwrap().matches(r#""injected":1"#).count(), 1);
}
