//! An answer does not depend on how many cores the reader has.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use layergen_harness::timing::{self, own_folder};
use layergen_harness::{Loader, Run};

/// Confines the command to the core that it starts on.
fn on_one_core(command: &mut Command) -> &mut Command {
    // SAFETY: zeroes are an empty set, and the closure makes only system calls.
    unsafe {
        command.pre_exec(|| {
            let mut cores: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            match libc::sched_setaffinity(0, size_of_val(&cores), &raw const cores) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        })
    }
}

#[test]
fn one_core_and_all_cores_give_the_same_bytes() {
    let (trace, loader) = (own_folder(), Loader::stand_in());
    // Enough for several batches, and for chunks that are read ahead.
    let ranks = r#"for rank in 0 1 2; do PMI_RANK=$rank "$0" 1 2000 plain & done; wait"#;
    timing::trace(&loader, &trace, &["--quiet", "--device"])
        .args(["sh", "-c", ranks])
        .arg(timing::compile("launches"))
        .run();
    let reader = |arguments: &str| {
        let mut zetrace = timing::zetrace(&loader);
        zetrace.args(arguments.split(' ')).arg(&trace);
        zetrace
    };
    for arguments in [
        "log",
        "log --format json",
        "log --handle event7",
        "summary --format json",
        "summary --by rank",
        "check --all-leaks",
    ] {
        let [one, all] = [on_one_core(&mut reader(arguments)).finish(), reader(arguments).finish()];
        // The program leaks, which is a finding.
        let status = Some(i32::from(arguments.starts_with("check")));
        assert_eq!([one.status.code(), all.status.code()], [status; 2], "{arguments}: {}", all.stderr);
        assert!(!one.stdout.is_empty() && one.stdout == all.stdout, "{arguments}");
    }
    for name in ["timeline.pftrace", "timeline.json"] {
        let [one, all] = [own_folder().join(name), own_folder().join(name)];
        on_one_core(reader("export").arg("-o").arg(&one)).run();
        reader("export").arg("-o").arg(&all).run();
        assert!(fs::read(one).unwrap() == fs::read(all).unwrap(), "{name}");
    }
}
