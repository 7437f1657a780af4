//! Shows the rules of the spec that a program broke on the simulated driver.

use std::collections::BTreeSet;
use std::process::Command;
use std::{fs, io};

use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::show::text::tell;

/// A line of the simulator's.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Violation {
    r#in: String,
    rule: String,
}

pub(super) struct Violations(NamedTempFile);

impl Violations {
    /// Has the simulator write them where `tell` finds them.
    pub fn collect(command: &mut Command) -> io::Result<Self> {
        let file = NamedTempFile::new()?;
        command.env("ZE_SIM_VIOLATIONS", file.path());
        Ok(Self(file))
    }

    pub fn tell(self) {
        let lines = fs::read_to_string(self.0.path()).unwrap_or_default();
        let violations: BTreeSet<Violation> = lines.lines().flat_map(serde_json::from_str).collect();
        for Violation { r#in: place, rule } in violations {
            tell(format_args!("the simulated driver found a violation in {place}: {rule}"));
        }
    }
}
