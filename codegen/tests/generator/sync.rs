//! Writing into a folder that also holds the user's files.

use std::fs;

use layergen_harness::Run;

use crate::{MANIFEST, Project, SPEC, assert_has, edited};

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
    assert_has(&project.command().run(), &[" 6 written"]);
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
    assert!(!project.path("out/.layergen-drafts").exists());
}

#[test]
fn a_run_that_stops_among_its_renames_is_finished_by_the_next() {
    let project = Project::with_spec(format!("{SPEC}{GADGET}"));
    project.command().run();
    project.write("spec/widget.yml", format!("{SPEC}{}", GADGET.replace("Gadget", "Gizmo")));
    project.write("layer.toml", format!("{MANIFEST}[layer]\nexclude = ['*Weigh']"));
    // A link to nowhere passes for a missing folder until a file is moved into it.
    fs::remove_dir_all(project.path("out/input")).unwrap();
    std::os::unix::fs::symlink("nowhere", project.path("out/input")).unwrap();
    assert_has(&project.command().finish().stderr, &["cannot write this", "input/layer.toml"]);
    assert!(project.path("out/api/src/wi/gizmo.rs").exists());

    fs::remove_file(project.path("out/input")).unwrap();
    assert_has(&project.layergen("update out").run(), &["4 functions traced: 0 written"]);
    assert_eq!(check(&project).0, Some(0));
    assert!(!project.path("out/api/src/wi/gadget.rs").exists());
}

#[test]
fn an_edit_after_a_run_that_stopped_is_kept() {
    let project = Project::with_spec(SPEC);
    project.command().run();
    project.write("layer.toml", format!("{MANIFEST}[layer]\nexclude = ['wiWidgetCreate']"));
    // The run stops at a link to nowhere, before it has moved the manifest into place.
    fs::remove_dir_all(project.path("out/api")).unwrap();
    std::os::unix::fs::symlink("nowhere", project.path("out/api")).unwrap();
    assert!(!project.command().finish().status.success());
    assert!(project.path("out/.layergen-drafts/input/layer.toml").exists());

    fs::remove_file(project.path("out/api")).unwrap();
    project.write("out/input/layer.toml", format!("# Mine.\n{MANIFEST}"));
    project.layergen("update out").run();
    assert_eq!(project.read("out/input/layer.toml"), format!("# Mine.\n{MANIFEST}"));
}

#[test]
fn runs_at_once_take_turns() {
    let project = Project::with_spec(SPEC);
    project.write("other/widget.yml", format!("{SPEC}{GADGET}"));
    std::thread::scope(|scope| {
        for spec in ["spec", "other"].repeat(4) {
            let mut command = project.layergen(&format!("gen --spec {spec} --manifest layer.toml --out out"));
            scope.spawn(move || assert!(!command.run().contains("edited")));
        }
    });
    project.layergen("update out --check").run();
}

#[test]
fn a_checkout_with_crlf_is_up_to_date() {
    let project = Project::with_spec(SPEC);
    project.command().run();
    for path in project.generate().files().map(|file| file.0).chain([".layergen-files"]) {
        let path = format!("out/{path}");
        project.write(&path, project.read(&path).replace('\n', "\r\n"));
    }
    project.layergen("update out --check").run();
    project.write("spec/widget.yml", edited(SPEC, "name: hWidget", "name: widget"));
    assert!(!project.command().run().contains("edited"));
}
