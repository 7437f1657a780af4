//! Child processes that cannot hang a test.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Runs a command to its end. At the time limit its process group is killed and the test fails.
pub trait Run {
    /// Gives the outcome, whatever the exit status.
    fn finish_within(&mut self, limit: Duration) -> Finished;

    /// As [`Self::finish_within`], with two minutes.
    #[track_caller]
    fn finish(&mut self) -> Finished {
        self.finish_within(Duration::from_secs(120))
    }

    /// Requires success within two minutes, and gives the standard output.
    #[track_caller]
    fn run(&mut self) -> String {
        self.finish().success()
    }
}

/// What a child left behind.
pub struct Finished {
    command: String,
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Finished {
    /// Requires success, and gives the standard output.
    #[track_caller]
    pub fn success(self) -> String {
        if !self.status.success() {
            self.fail(&self.status.to_string());
        }
        self.stdout
    }

    #[track_caller]
    fn fail(&self, why: &str) -> ! {
        panic!("{}\n{why}\n--- stdout\n{}\n--- stderr\n{}", self.command, self.stdout, self.stderr)
    }
}

impl Run for Command {
    #[track_caller]
    fn finish_within(&mut self, limit: Duration) -> Finished {
        let command = format!("{self:?}");
        // Unlike a pipe, a file never fills up, and no grandchild can keep us waiting on it.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
        let share = |file: &File| file.try_clone().expect("a free descriptor");
        self.stdin(Stdio::null()).stdout(share(&stdout)).stderr(share(&stderr)).process_group(0);
        let mut child = self.spawn().unwrap_or_else(|error| panic!("cannot start {command}: {error}"));

        let group = child.id().cast_signed();
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait().expect("the child is ours")));
        let in_time = ended.recv_timeout(limit).ok();
        let status = in_time.unwrap_or_else(|| {
            // SAFETY: takes no pointer, and the group is the child's own.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            ended.recv().expect("the waiting thread reports")
        });

        let finished = Finished { command, status, stdout: text(stdout), stderr: text(stderr) };
        if in_time.is_none() {
            finished.fail(&format!("still running after {limit:?}"));
        }
        finished
    }
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("the child's output is readable");
    String::from_utf8_lossy(&bytes).into_owned()
}
