//! `spec update`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use layergen::cli::{self, BuiltIn};
use layergen::{Diff, Generator, Output, Version};
use serde::Deserialize;

use super::release::Release;
use super::{Mirror, Pin};
use crate::generate;
use crate::workspace::Workspace;

#[derive(Args)]
#[group(skip)]
pub struct Update {
    /// A tag or a whole commit of the upstream repository, or a spec folder
    #[arg(value_name = "TAG_OR_DIR")]
    pub release: PathBuf,
    /// Go ahead although the ABI breaks
    #[arg(long)]
    allow_breaking: bool,
    /// [default: the release's own, or else the newest that the spec declares]
    #[arg(long, value_name = "X.Y")]
    api_version: Option<Version>,
    #[command(flatten)]
    mirror: Mirror,
}

impl Update {
    pub fn run(&self, workspace: &Workspace) -> Result<ExitCode> {
        let pin = Pin::read(workspace)?;
        let release = Release::find(workspace, &self.release, &self.mirror.repository(&pin)?)?;
        let generator = workspace.generator(Some(release.path.clone()))?;
        let version = match self.api_version.or(release.tagged_version()) {
            Some(version) => version,
            // The manifest has the old version, but a plain folder of YAML cannot be read without it.
            None => Generator::new(&release.path).load().or_else(|_| generator.load())?.api_version(),
        };
        pin.refuse_if_too_old(release.tag.as_deref(), Some(version))?;

        let generator = generator.api_version(version);
        let diff = Generator::new(workspace.lock()).load()?.diff(&generator.load()?);
        cli::say(&diff);
        if diff.is_breaking() && !self.allow_breaking {
            eprintln!("{}", cli::REFUSAL);
            return Ok(cli::DIFFERS.into());
        }
        let output = generator.generate_in_workspace()?;
        generate::write(workspace, &output)?;
        let pin = pin.moved(workspace, release.tag.as_deref(), release.commit.as_deref(), &output)?;
        if let (Some(checkout), Some(place)) = (release.fetched, pin.checkout(workspace)) {
            checkout.keep(&place)?;
        }

        cli::say("\nLeft to do:\n");
        for task in tasks_left(workspace.api, &diff, &output, &pin)? {
            cli::say(format_args!("- {task}\n"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A diff's JSON.
#[derive(Deserialize)]
struct Changes {
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    kind: String,
    change: String,
    name: String,
    #[serde(default)]
    detail: String,
}

fn tasks_left(api: BuiltIn, diff: &Diff, output: &Output, pin: &Pin) -> Result<Vec<String>> {
    let Changes { changes } = serde_json::from_str(&diff.to_json())?;
    let mut tasks = vec![
        "Review `git diff spec`, run `cargo test --workspace`, and commit spec/ and generated/.".to_owned(),
    ];
    let is_level_zero = api == BuiltIn::default();
    if diff.is_breaking() && is_level_zero {
        tasks.push(
            "The ABI broke. Mend the tools that no longer compile; the ABI tests fail until you measure."
                .into(),
        );
    }
    if !diff.is_empty() && !is_level_zero {
        tasks.push("Once this release has C headers, hold the lock to them with `layergen verify`.".into());
    } else if !diff.is_empty() {
        tasks.push("Once this release has C headers, run `cargo xtask spec measure DIR`. Until then no test holds what is new to them.".into());
    }
    let added = changes.iter().filter(|it| it.kind == "function" && it.change == "added");
    let added: Vec<&str> = added.map(|it| &*it.name).collect();
    if !added.is_empty() && !is_level_zero {
        tasks.push(format!(
            "zetrace records the new functions. Give `[api.notes]` the lengths and lifetimes that the spec leaves out, \
             and give OpenCL's `slots` any new slot: {}.",
            added.join(", ")
        ));
    } else if !added.is_empty() {
        tasks.push(format!(
            "zetrace records the new functions. Add any that submits work to the simulator, \
             and any that creates or releases an object to meaning.toml: {}.",
            added.join(", ")
        ));
    }
    if !output.without_meaning().is_empty() {
        tasks.push(format!(
            "Say in meaning.toml what these do with their queues, events or memory. Until then `zetrace check` cannot \
             judge a program that calls one: {}.",
            output.without_meaning().join(", ")
        ));
    }
    if changes.iter().any(|it| it.detail.contains("whose callers may lack it")) && is_level_zero {
        tasks.push(
            "A new slot claims an old version. If released loaders lack it, add it to `[[api.doubtful]]`."
                .into(),
        );
    }
    if !output.warnings().is_empty() {
        tasks.push("Read the warnings above. Those in the manifest and in spec/ are yours to mend.".into());
    }
    if pin.commit().is_none() {
        tasks.push(
            "The pin has no commit. Once upstream has tagged the release, run `spec update` with that tag."
                .into(),
        );
    }
    Ok(tasks)
}
