//! Shows the rules of the spec that a program broke on the simulated driver.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::process::{self, Command};

use serde::Deserialize;

use crate::show::text::tell;

/// A line of the simulator's.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Violation {
    r#in: String,
    rule: String,
}

/// The file has no name, so no end of zetrace leaves it behind.
pub(super) struct Violations(File);

impl Violations {
    /// Has the simulator write them where `tell` finds them.
    pub fn collect(command: &mut Command) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        command.env("ZE_SIM_VIOLATIONS", format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()));
        Ok(Self(file))
    }

    pub fn tell(self) {
        let lines = io::read_to_string(self.0).unwrap_or_default();
        let violations: BTreeSet<Violation> = lines.lines().flat_map(serde_json::from_str).collect();
        for Violation { r#in: place, rule } in violations {
            tell(format_args!("the simulated driver found a violation in {place}: {rule}"));
        }
    }
}
