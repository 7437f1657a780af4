//! Other people's programs and packages.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Gives what the command printed.
pub fn run(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Creates an environment of conda-forge's packages, unless it is there.
pub fn conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    let receipt = prefix.join(".fetched");
    if !receipt.exists() {
        _ = fs::remove_dir_all(prefix);
        let mut create = Command::new("micromamba");
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ]);
        run(create.arg(prefix).args(packages)).context("this needs micromamba")?;
        fs::write(receipt, "")?;
    }
    Ok(())
}

/// Installs them on the system if any is missing, which needs root.
pub fn install_debian(packages: &[&str]) -> Result<()> {
    if run(Command::new("dpkg").arg("--status").args(packages)).is_ok() {
        return Ok(());
    }
    eprintln!("installing {}", packages.join(" "));
    let apt = |arguments: &[&str]| {
        run(Command::new("apt-get").env("DEBIAN_FRONTEND", "noninteractive").args(arguments))
    };
    let installed = apt(&["update"])
        .and_then(|_| apt(&[&["install", "--yes", "--no-install-recommends"], packages].concat()));
    installed.map(drop).with_context(|| format!("this needs Debian's packages {}", packages.join(" ")))
}
