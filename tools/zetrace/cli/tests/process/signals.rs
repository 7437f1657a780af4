//! Signals reach the program as they do without zetrace.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use layergen_harness::timing::own_folder;
use layergen_harness::{Cc, Run};
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGUSR1, SIGWINCH, SIGXCPU, SIGXFSZ};

use crate::{PROGRAMS, Recording, wait_until};

#[test]
fn a_signal_arrives_once_whoever_it_was_sent_to() {
    let program = Cc::c(format!("{PROGRAMS}/signals.c")).program(own_folder().join("signals"));
    // Real-time signals never merge, so a second one is sure to show.
    let group = [SIGTERM, libc::SIGRTMIN()].map(|signal| ("group", signal));
    let parent = [SIGUSR1, SIGWINCH, SIGXCPU].map(|signal| ("parent", signal));
    for (target, signal) in group.into_iter().chain(parent).chain([("each", libc::SIGRTMIN())]) {
        let mut command = Recording::new().command(&["--quiet"]);
        assert_eq!(
            command.arg(&program).args([target, &signal.to_string()]).run(),
            "1\n",
            "{target} {signal}"
        );
    }
}

#[test]
fn ignored_signals_and_closed_streams_are_inherited() {
    let show = ["sh", "-c", "grep SigIgn /proc/self/status; [ -e /proc/$$/fd/0 ] && echo open; true"];
    for ignored in [&[][..], &[SIGHUP, SIGINT, SIGPIPE, SIGXFSZ]] {
        let outcome = |command: &mut Command| {
            // SAFETY: these are plain system calls.
            let prepare = move || unsafe {
                ignored.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_IGN));
                libc::close(0);
                Ok(())
            };
            // SAFETY: as above.
            unsafe { command.pre_exec(prepare) }.run()
        };
        let alone = outcome(Command::new(show[0]).args(&show[1..]));
        assert_eq!(outcome(Recording::new().command(&["--quiet"]).args(show)), alone);
    }
}

#[test]
fn an_ignored_sigchld_stays_ignored_and_costs_no_status() {
    let mut command = Recording::new().command(&["--quiet"]);
    // SAFETY: it is a plain system call.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(SIGCHLD, libc::SIG_IGN))) };
    let line = command.args(["grep", "SigIgn", "/proc/self/status"]).run();
    let ignored = u64::from_str_radix(line.split_whitespace().nth(1).unwrap(), 16).unwrap();
    assert_ne!(ignored & 1 << (SIGCHLD - 1), 0);
}

#[test]
fn ctrl_c_stops_a_shell_loop() {
    let run = Recording::new().command(&["--quiet"]);
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"for i in 1 2; do "$@" sh -c 'kill -INT 0; sleep 5'; echo again; done"#, "bash"]);
    // SAFETY: it is a plain system call. Tests that run in the background start with the signal ignored.
    unsafe { shell.pre_exec(|| Ok(_ = libc::signal(SIGINT, libc::SIG_DFL))) };
    let ended = shell.arg(run.get_program()).args(run.get_args()).finish();
    assert_eq!((ended.status.signal(), &*ended.stdout), (Some(SIGINT), ""));
}

fn state(process: &str) -> Option<char> {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    status.rsplit(") ").next()?.chars().next()
}

#[test]
fn the_program_stops_goes_on_and_dies_with_zetrace() {
    let recording = Recording::new();
    let id_file = recording.0.with_file_name("id");
    let mut command = recording.script(&["--quiet"], r#"echo $$ >"$ID"; exec sleep 100"#);
    let mut zetrace = command.env("ID", &id_file).process_group(0).spawn().unwrap();
    wait_until(|| fs::read_to_string(&id_file).is_ok_and(|id| id.ends_with('\n')));
    let (program, own) = (fs::read_to_string(&id_file).unwrap(), zetrace.id().cast_signed());
    for target in [own, -own] {
        for (signal, expected) in [(libc::SIGTSTP, 'T'), (libc::SIGCONT, 'S')] {
            // SAFETY: it takes no pointer, and the target is this test's child or its group.
            unsafe { libc::kill(target, signal) };
            wait_until(|| [state(program.trim()), state(&own.to_string())] == [Some(expected); 2]);
        }
    }
    zetrace.kill().unwrap();
    zetrace.wait().unwrap();
    wait_until(|| matches!(state(program.trim()), None | Some('Z')));
    assert_eq!(recording.json(&["info"])["runs"][0]["ending"], "unknown");
}
