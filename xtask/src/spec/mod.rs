//! The spec's upkeep: fetch, update and diff.

mod git;
mod pin;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use layergen::{Generator, Version, cli};

use crate::generate;
use crate::workspace::Workspace;
use git::Checkout;
pub use pin::Pin;

#[derive(Subcommand)]
pub enum Task {
    /// Bring the pinned release with git, for gen to read
    Fetch {
        /// A mirror to use in place of the manifest's repository
        #[arg(long, value_name = "URL")]
        repository: Option<String>,
    },
    /// Move the pin, regenerate and print what changed
    Update {
        /// A tag of the upstream repository, or a spec folder
        #[arg(value_name = "TAG_OR_DIR")]
        release: String,
        /// Go ahead although the ABI breaks
        #[arg(long)]
        allow_breaking: bool,
        /// [default: the release's own, or else the newest that the spec declares]
        #[arg(long, value_name = "X.Y")]
        api_version: Option<Version>,
        /// A mirror to use in place of the manifest's repository
        #[arg(long, value_name = "URL")]
        repository: Option<String>,
    },
    /// List what changed between two specs, and fail on an ABI break
    Diff(cli::Compare),
}

impl Task {
    pub fn run(self, workspace: &Workspace) -> Result<ExitCode> {
        match self {
            Self::Fetch { repository } => fetch(workspace, repository).map(|()| ExitCode::SUCCESS),
            Self::Update { release, allow_breaking, api_version, repository } => {
                let pin = Pin::read(workspace)?;
                let release =
                    Release::find(workspace, &release, &repository.map_or_else(|| pin.repository(), Ok)?)?;
                let version = release.version(api_version)?;
                let generator = workspace.generator(Some(release.folder.clone()))?.api_version(version);
                let diff = Generator::new(workspace.lock()).load()?.diff(&generator.load()?);
                cli::say(&diff);
                if diff.is_breaking() && !allow_breaking {
                    eprintln!(
                        "error: this breaks the ABI, so nothing was changed; --allow-breaking goes ahead"
                    );
                    return Ok(cli::DIFFERS.into());
                }
                generate::write(workspace, &generator.generate_in_workspace()?)?;
                let pin = pin.moved(workspace, release.tag.as_deref(), release.commit.as_deref(), version)?;
                release
                    .fetched
                    .zip(pin.checkout(workspace))
                    .map(|(checkout, place)| checkout.keep(&place))
                    .transpose()?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Diff(compare) => Ok(compare.run()?),
        }
    }
}

fn fetch(workspace: &Workspace, repository: Option<String>) -> Result<()> {
    let pin = Pin::read(workspace)?;
    let (tag, place) = pin
        .tag()
        .zip(pin.checkout(workspace))
        .context("the manifest pins no tag: the spec last came from a folder")?;
    if !place.is_dir() {
        let checkout = Checkout::fetch(workspace, &repository.map_or_else(|| pin.repository(), Ok)?, tag)?;
        let pinned = pin.commit().unwrap_or(&checkout.commit);
        ensure!(
            checkout.commit == pinned,
            "{tag} is commit {} there, but the manifest pins {pinned}; `cargo xtask spec update {tag}` moves the pin",
            checkout.commit
        );
        checkout.keep(&place)?;
    }
    cli::say(format_args!("{tag} is in {}\n", place.display()));
    Ok(())
}

/// A spec to update to.
struct Release {
    folder: PathBuf,
    tag: Option<String>,
    commit: Option<String>,
    fetched: Option<Checkout>,
}

impl Release {
    fn find(workspace: &Workspace, tag_or_folder: &str, repository: &str) -> Result<Self> {
        let Some(folder) = Path::new(tag_or_folder).canonicalize().ok().filter(|path| path.is_dir()) else {
            let checkout = Checkout::fetch(workspace, repository, tag_or_folder)?;
            let (folder, commit) = (checkout.folder.clone(), Some(checkout.commit.clone()));
            return Ok(Self { folder, tag: Some(tag_or_folder.into()), commit, fetched: Some(checkout) });
        };
        let top = folder.parent().filter(|_| folder.ends_with("scripts")).unwrap_or(&folder);
        let (tag, commit) = git::identify(top);
        // An unpacked release is named after its tag.
        let name =
            top.file_name().and_then(|name| name.to_str()).filter(|name| tagged_version(name).is_some());
        Ok(Self { tag: tag.or(name.map(str::to_owned)), commit, folder, fetched: None })
    }

    /// The tag is the better witness: many releases lack an enumerator for their own version.
    fn version(&self, asked: Option<Version>) -> Result<Version> {
        match asked.or(self.tag.as_deref().and_then(tagged_version)) {
            Some(version) => Ok(version),
            None => Ok(Generator::new(&self.folder).load()?.api_version()),
        }
    }
}

/// `v1.17.24` gives 1.17.
fn tagged_version(tag: &str) -> Option<Version> {
    let numbers: Vec<u32> =
        tag.strip_prefix('v')?.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    format!("{}.{}", numbers.first()?, numbers.get(1)?).parse().ok()
}
