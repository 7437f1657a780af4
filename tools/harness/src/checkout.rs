//! Copies of the checkout, for tests to change.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Finished, Run, dev_build, root, scratch, tool};

/// The folder of a copy.
pub struct Checkout(pub PathBuf);

impl Checkout {
    /// Of what `cargo xtask` reads and writes.
    pub fn of_generated_parts(name: &str) -> Self {
        let copy = scratch(name);
        Command::new("cp").arg("-R").args([root().join("spec"), root().join("generated")]).arg(&copy).run();
        _ = fs::remove_dir_all(copy.join("spec/level-zero/upstream"));
        Self(copy)
    }

    /// A clone of the working tree as it stands, committed or not. `settings` are git's, such as `core.symlinks=false`.
    pub fn clone_into(folder: &Path, settings: &[&str]) -> Self {
        let repository = Repository::create(folder.join("snapshot.git"));
        repository.commit(root(), "snapshot");
        let mut git = tool(&["git"], "install git");
        git.args(["clone", "--quiet"]).args(settings.iter().flat_map(|setting| ["--config", setting]));
        git.arg(&repository.0).arg(folder.join("clone")).run();
        Self(folder.join("clone"))
    }

    /// Runs this workspace's xtask on the copy.
    pub fn xtask(&self, arguments: &[&str]) -> Finished {
        Command::new(dev_build().join("xtask"))
            .current_dir(&self.0)
            .args(["--root", "."])
            .args(arguments)
            .finish()
    }

    /// Whether `spec/` and `generated/` are as in the checkout.
    pub fn is_untouched(&self) -> bool {
        let is_same = |folder| {
            let mut diff = Command::new("diff");
            diff.args(["-rq", "-x", "upstream"])
                .args([root().join(folder), self.0.join(folder)])
                .finish()
                .status
                .success()
        };
        !self.0.join("spec/level-zero/upstream").exists() && is_same("spec") && is_same("generated")
    }
}

/// A bare git repository.
pub struct Repository(pub PathBuf);

impl Repository {
    /// An empty one.
    pub fn create(folder: PathBuf) -> Self {
        tool(&["git"], "install git").args(["init", "--bare"]).arg(&folder).run();
        Self(folder)
    }

    /// Commits and tags what `tree` holds, and gives the commit.
    pub fn commit(&self, tree: &Path, tag: &str) -> String {
        let git = |arguments: &[&str]| {
            let mut git = tool(&["git"], "install git");
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid", "--git-dir"])
                .arg(&self.0);
            git.arg("--work-tree").arg(tree).args(arguments).run()
        };
        git(&["add", "--all"]);
        git(&["commit", "--message", tag]);
        git(&["tag", tag]);
        git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("file://{}", self.0.display())
    }
}
