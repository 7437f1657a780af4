//! Threads, signals and the dynamic linker work as they do without zetrace, with and without `--device`.

use layergen_harness::timing::own_folder;
use layergen_harness::{Cc, Run};

use crate::{PROGRAMS, Recording};

const BOTH_WAYS: [&[&str]; 2] = [&["--quiet"], &["--quiet", "--device"]];

#[test]
fn no_call_becomes_a_cancellation_point() {
    for options in BOTH_WAYS {
        assert_eq!(Recording::new().habit(options, "cancellation").run(), "returned\n");
    }
}

#[test]
fn a_signal_handler_may_exit() {
    for options in BOTH_WAYS {
        Recording::new()
            .script(options, r#"for i in $(seq 20); do "$0" exit_in_handler || exit; done"#)
            .run();
    }
}

#[test]
fn a_signal_handler_may_fork() {
    for options in BOTH_WAYS {
        let recording = Recording::new();
        let made: u64 = recording.habit(options, "fork_in_handler").run().trim().parse().unwrap();
        assert_eq!((recording.calls("zeContextGetStatus"), recording.losses()), (100, vec![]));
        // A child may make the call that its parent was about to make.
        assert!((made..=made + 100).contains(&recording.calls("zeDeviceGetStatus")));
    }
}

#[test]
fn a_child_forked_among_busy_threads_is_recorded() {
    let recording = Recording::new();
    recording.habit(&["--quiet"], "fork_among_threads").run();
    assert_eq!(recording.calls("zeContextGetStatus"), 20);
}

#[test]
fn no_call_waits_for_another_threads_dlopen() {
    let plugin = Cc::c(format!("{PROGRAMS}/plugin.c")).shared(own_folder().join("plugin.so"));
    for options in BOTH_WAYS {
        let printed = Recording::new().habit(options, "calls_during_dlopen").env("PLUGIN", &plugin).run();
        assert_eq!(printed, "dlerror is clear\n");
    }
}
