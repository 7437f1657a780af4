//! Writing into a folder that also holds the user's files.

use std::fs;

use layergen_harness::Run;

use crate::{Project, SPEC, assert_has, edited};

const GADGET: &str = "--- { type: function, class: $xGadget, name: Spin, params: [] }";

fn check(project: &Project) -> (Option<i32>, String) {
    let ran = project.command().arg("--check").finish();
    (ran.status.code(), ran.stdout)
}

#[test]
fn only_what_changed_is_written() {
    let project = Project::with_spec(SPEC);
    assert_has(&project.command().run(), &["API 1.10, 4 functions traced", "0 unchanged"]);
    let inode = || {
        std::os::unix::fs::MetadataExt::ino(&fs::metadata(project.path("out/api/src/wi/common.rs")).unwrap())
    };
    let before = inode();
    assert_has(&project.command().run(), &[" 0 written, 0 removed"]);
    project.write("spec/widget.yml", edited(SPEC, "name: hWidget", "name: widget"));
    assert_has(&project.command().run(), &[" 3 written"]);
    assert_eq!(inode(), before);
}

#[test]
fn check_tells_stale_from_edited_and_writes_nothing() {
    let project = Project::with_spec(SPEC);
    assert_eq!(check(&project).0, Some(1));
    assert!(!project.path("out").exists());
    project.command().run();
    assert_eq!(check(&project).0, Some(0));

    project.write("spec/widget.yml", edited(SPEC, "name: hWidget", "name: widget"));
    let tampered = project.read("out/runtime/src/lib.rs") + "// mine\n";
    project.write("out/runtime/src/lib.rs", &tampered);
    fs::remove_file(project.path("out/LICENSE")).unwrap();
    let (status, report) = check(&project);
    assert_eq!(status, Some(1));
    assert_has(&report, &["stale: api/src/wi/widget.rs", "edited: runtime/src/lib.rs", "missing: LICENSE"]);
    assert_eq!(project.read("out/runtime/src/lib.rs"), tampered);

    assert_has(&project.command().run(), &["runtime/src/lib.rs had been edited"]);
    assert_eq!(check(&project).0, Some(0));
}

#[test]
fn our_orphans_go_and_the_users_files_stay() {
    let project = Project::with_spec(format!("{SPEC}{GADGET}\n{}", GADGET.replace("Gadget", "Gizmo")));
    project.command().run();
    project.write("out/api/src/wi/copy.rs", project.read("out/api/src/wi/gadget.rs"));
    project.write("out/api/src/wi/gizmo.rs", "my work");
    project.write("precious", "");
    project
        .write("out/.layergen-files", project.read("out/.layergen-files") + "cbf29ce484222325 ../precious\n");

    project.write("spec/widget.yml", SPEC);
    assert_has(&project.command().run(), &["1 removed", "gizmo.rs is no longer generated"]);
    assert!(!project.path("out/api/src/wi/gadget.rs").exists());
    assert!(project.path("out/api/src/wi/copy.rs").exists() && project.path("precious").exists());
    assert_eq!(project.read("out/api/src/wi/gizmo.rs"), "my work");
    assert_eq!(check(&project).0, Some(0));
}

#[test]
fn a_file_that_is_not_ours_stops_the_whole_run() {
    let project = Project::with_spec(SPEC);
    project.write("out/Cargo.toml", "[package]");
    let ran = project.command().finish();
    assert_eq!(ran.status.code(), Some(2));
    assert_has(&ran.stderr, &["will not overwrite", "out/Cargo.toml"]);
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 1);
    assert_eq!(project.read("out/Cargo.toml"), "[package]");
}

#[test]
fn a_run_that_is_killed_while_writing_leaves_every_file_whole() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let project = Project::with_spec(SPEC);
    project.command().run();
    project.write("spec/widget.yml", edited(SPEC, "name: hWidget", "name: widget"));
    let mut command = project.command();
    let limit = libc::rlimit { rlim_cur: 4096, rlim_max: 4096 };
    let die_at_limit = move || {
        // SAFETY: a system call on a valid struct.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) };
        Ok(())
    };
    // SAFETY: the closure is async-signal-safe.
    assert_eq!(unsafe { command.pre_exec(die_at_limit) }.finish().status.signal(), Some(libc::SIGXFSZ));

    project.write("spec/widget.yml", SPEC);
    assert_eq!(check(&project).0, Some(0));
    project.write("spec/widget.yml", edited(SPEC, "name: hWidget", "name: widget"));
    project.command().run();
    assert!(!project.path("out/api/src/wi/widget.rs.layergen-draft").exists());
}
