//! Fetching a release with git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::Workspace;

fn git(command: &mut Command) -> Result<String> {
    let output = command.env("GIT_TERMINAL_PROMPT", "0").output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn git_in(folder: &Path, arguments: &[&str]) -> Result<String> {
    git(Command::new("git").arg("-C").arg(folder).args(arguments))
}

/// Whether this is a commit's whole name, which a server can be asked for.
pub fn is_commit(name: &str) -> bool {
    name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The tag and commit of a clean checkout whose top this is.
pub fn identify(top: &Path) -> (Option<String>, Option<String>) {
    let is_clean = top.join(".git").exists()
        && git_in(top, &["status", "--porcelain"]).is_ok_and(|changes| changes.is_empty());
    if !is_clean {
        return (None, None);
    }
    (git_in(top, &["describe", "--tags", "--exact-match"]).ok(), git_in(top, &["rev-parse", "HEAD"]).ok())
}

/// A fresh clone, which is deleted unless it is kept.
pub struct Checkout {
    pub folder: PathBuf,
    pub commit: String,
}

impl Checkout {
    /// `tag` may be a commit too.
    pub fn fetch(workspace: &Workspace, repository: &str, tag: &str) -> Result<Self> {
        let folder =
            workspace.upstream().join(format!("draft-{}-{}", std::process::id(), tag.replace('/', "-")));
        let mut checkout = Self { folder, commit: String::new() };
        // A diff may name one tag twice.
        _ = fs::remove_dir_all(&checkout.folder);
        let fetch = || {
            git(Command::new("git").args(["init", "--quiet", "--"]).arg(&checkout.folder))?;
            // Not with `-C`, since the repository may be a relative path.
            let git_folder = checkout.folder.join(".git");
            let fetch = ["fetch", "--quiet", "--depth=1", "--", repository, tag];
            git(Command::new("git").arg("--git-dir").arg(git_folder).args(fetch))?;
            git_in(&checkout.folder, &["checkout", "--quiet", "FETCH_HEAD"])
        };
        fetch().with_context(|| format!("cannot fetch {tag} from {repository}, so nothing was changed"))?;
        checkout.commit = git_in(&checkout.folder, &["rev-parse", "HEAD"])?;
        Ok(checkout)
    }

    pub fn keep(self, place: &Path) -> Result<()> {
        if !place.is_dir() {
            fs::rename(&self.folder, place).with_context(|| format!("cannot create {}", place.display()))?;
        }
        Ok(())
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
        // Only goes if it is empty.
        _ = self.folder.parent().map(fs::remove_dir);
    }
}
