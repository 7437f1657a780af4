//! A copy of what `cargo xtask` reads and writes, for tests to change.

use std::path::PathBuf;
use std::process::Command;

use layergen_harness::{Finished, Run, root, scratch};

pub struct Checkout(pub PathBuf);

impl Checkout {
    pub fn copy(name: &str) -> Self {
        let copy = scratch(name);
        Command::new("cp").arg("-R").args([root().join("spec"), root().join("generated")]).arg(&copy).run();
        _ = std::fs::remove_dir_all(copy.join("spec/level-zero/upstream"));
        Self(copy)
    }

    pub fn xtask(&self, arguments: &[&str]) -> Finished {
        Command::new(env!("CARGO_BIN_EXE_xtask"))
            .current_dir(&self.0)
            .args(["--root", "."])
            .args(arguments)
            .finish()
    }

    pub fn is_untouched(&self) -> bool {
        let same = |folder| {
            Command::new("diff")
                .args(["-rq", "-x", "upstream"])
                .args([root().join(folder), self.0.join(folder)])
                .finish()
        };
        !self.0.join("spec/level-zero/upstream").exists()
            && ["spec", "generated"].into_iter().all(|folder| same(folder).status.success())
    }
}
