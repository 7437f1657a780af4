//! Releases of the specs, from the repositories that the manifests pin.

use std::fs;
use std::path::PathBuf;

use crate::fetch::cached;
use crate::{PATIENCE, Run, root, tool};

/// The tags that the generator is held to, oldest first.
pub const RELEASES: &str = "v1.0 v1.0.4 v1.0.4.46 v1.1 v1.2 v1.3 v1.4 v1.4.7 v1.4.8 v1.5 v1.5.8 v1.5.16 \
    v1.5.17 v1.6 v1.6.3 v1.6.10 v1.7 v1.7.8 v1.8 v1.9 v1.9.1 v1.9.2 v1.9.3 v1.10 \
    v1.11 v1.11.1 v1.11.4 v1.11.5 v1.11.8 v1.12.0 v1.12.15 v1.13.0 v1.13.1 v1.14.0 v1.14.33 v1.15.0 \
    v1.15.26 v1.15.31 v1.16.0 v1.16.24 v1.17.0 v1.17.23 v1.17.24";

/// The folder of a release, named after its tag.
///
/// A machine without a network may have `../shared/spec/every-release.tar.xz`, with such a folder for each tag.
pub fn spec_release(tag: &str) -> PathBuf {
    let archive = root().join("../shared/spec/every-release.tar.xz");
    if archive.exists() {
        let unpacked = cached("releases", &["every-release"], |folder| {
            fs::create_dir_all(folder).expect("target/ is writable");
            tool(&["tar"], "install tar and xz").arg("-xf").arg(archive).arg("-C").arg(folder).run();
        });
        if unpacked.join(tag).is_dir() {
            return unpacked.join(tag);
        }
    }
    let repository = pinned("repository").expect("the manifest names a repository");
    let fetched = cached(&format!("spec-{tag}"), &[&repository], |folder| {
        let mut git = tool(&["git"], "install git");
        git.env("GIT_TERMINAL_PROMPT", "0").args([
            "clone",
            "--quiet",
            "--depth=1",
            "--branch",
            tag,
            &repository,
        ]);
        git.arg(folder.join(tag)).finish_within(PATIENCE).success();
        fs::remove_dir_all(folder.join(tag).join(".git")).expect("target/ is writable");
    });
    fetched.join(tag)
}

/// The pinned upstream of `opencl` or `unified-runtime`. A machine without a network may have it in `../shared/spec`.
pub fn pinned_source(api: &str) -> PathBuf {
    let copy =
        root().join("../shared/spec").join(if api == "opencl" { api } else { "unified-runtime/2026.2.1" });
    if copy.is_dir() {
        return copy;
    }
    let [repository, commit] =
        ["repository", "commit"].map(|key| upstream(api, key).expect("the manifest has a pin"));
    cached(&format!("spec-{api}"), &[&repository, &commit], |folder| {
        fs::create_dir_all(folder).expect("target/ is writable");
        for arguments in
            [&["init"][..], &["fetch", "--depth=1", &repository, &commit], &["checkout", "FETCH_HEAD"]]
        {
            let mut git = tool(&["git"], "install git");
            git.current_dir(folder)
                .env("GIT_TERMINAL_PROMPT", "0")
                .args(arguments)
                .finish_within(PATIENCE)
                .success();
        }
        fs::remove_dir_all(folder.join(".git")).expect("target/ is writable");
    })
}

/// A value in `[upstream]` of Level Zero's manifest.
pub fn pinned(key: &str) -> Option<String> {
    upstream("level-zero", key)
}

fn upstream(api: &str, key: &str) -> Option<String> {
    let manifest = fs::read_to_string(root().join("spec").join(api).join("manifest.toml"))
        .expect("the manifest is there");
    let manifest: toml_edit::DocumentMut = manifest.parse().expect("the manifest is TOML");
    Some(manifest["upstream"].get(key)?.as_str()?.to_owned())
}
