//! The spec's upkeep: fetch, update, diff and measure.

mod git;
mod pin;
mod release;
mod update;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use layergen::Generator;
use layergen::cli::{self, BuiltIn, Tag};

use self::git::Checkout;
pub use self::pin::Pin;
use self::release::Release;
use crate::workspace::Workspace;

#[derive(Subcommand)]
pub enum Task {
    /// Bring the pinned release with git, for gen to read
    Fetch(Mirror),
    /// Move the pin, regenerate and print what changed
    Update(update::Update),
    /// List what changed between two tags, commits, spec folders or locks, and fail on an ABI break
    Diff {
        #[command(flatten)]
        compare: cli::Compare,
        #[command(flatten)]
        mirror: Mirror,
    },
    /// Verify Level Zero's pinned release against its C headers, and write the fixture of the ABI tests
    Measure {
        /// The folder that holds level_zero/ze_api.h
        #[arg(value_name = "DIR")]
        include: PathBuf,
    },
}

#[derive(Args)]
pub struct Mirror {
    /// A mirror to use in place of the manifest's repository
    #[arg(long, value_name = "URL")]
    repository: Option<String>,
}

impl Mirror {
    fn repository(&self, pin: &Pin) -> Result<String> {
        self.repository.clone().map_or_else(|| pin.repository(), Ok)
    }
}

impl Task {
    pub fn run(self, workspace: &Workspace, api: Option<BuiltIn>) -> Result<ExitCode> {
        let folder = match &self {
            Self::Update(update) => Some(&update.release),
            Self::Diff { compare, .. } => [&compare.old, &compare.new].into_iter().find(|path| path.exists()),
            _ => None,
        };
        let api = api.or(folder.map(|folder| Generator::new(folder).built_in()));
        let workspace = &workspace.of(api.unwrap_or_default());
        match self {
            Self::Fetch(mirror) => fetch(workspace, &mirror)?,
            Self::Update(update) => return update.run(workspace),
            Self::Diff { compare, mirror } => return diff(workspace, compare, &mirror),
            Self::Measure { include } => measure(workspace, include)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn fetch(workspace: &Workspace, mirror: &Mirror) -> Result<()> {
    let pin = Pin::read(workspace)?;
    let (tag, place) = pin
        .tag()
        .or(pin.commit())
        .zip(pin.checkout(workspace))
        .context("the manifest pins no tag or commit: the spec last came from a folder")?;
    if !place.is_dir() {
        let checkout = Checkout::fetch(workspace, &mirror.repository(&pin)?, tag)?;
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

fn diff(workspace: &Workspace, mut compare: cli::Compare, mirror: &Mirror) -> Result<ExitCode> {
    let repository = mirror.repository(&Pin::read(workspace)?)?;
    // A fetched release is deleted when it is dropped.
    let mut fetched = Vec::new();
    for (path, version) in
        [(&mut compare.old, &mut compare.old_api_version), (&mut compare.new, &mut compare.new_api_version)]
    {
        let name = path.to_string_lossy();
        if !path.exists() && (Tag::parse(&name).is_some() || git::is_commit(&name)) {
            let release = Release::find(workspace, path, &repository)?;
            (*path, *version) = (release.path.clone(), version.or(release.tagged_version()));
            fetched.push(release);
        }
    }
    Ok(compare.run()?)
}

fn measure(workspace: &Workspace, include: PathBuf) -> Result<()> {
    ensure!(workspace.is_level_zero(), "only Level Zero has a fixture; `layergen verify` serves any API");
    let pin = Pin::read(workspace)?;
    let mut headers = pin.headers();
    headers.extend(["level_zero/layers/zel_tracing_ddi.h".into(), "level_zero/loader/ze_loader.h".into()]);
    let headers = cli::Headers {
        include: vec![include.join("level_zero"), include],
        define: Vec::new(),
        flag: Vec::new(),
        headers,
    };
    cli::replace(
        &workspace.fixture(),
        &headers.measure(&workspace.generator(None)?, pin.lock_fingerprint())?,
    )?;
    cli::say(format_args!("the headers agree with the spec; wrote {}\n", workspace.fixture().display()));
    Ok(())
}
