//! `gen` and `update`: a vendored folder keeps its options, and no change to them or to its API goes unsaid.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::{BuiltIn, DIFFERS, REFUSAL, Tag, check, report, say};
use crate::diagnostic::{Diagnostic, Origin};
use crate::front::SpecPlace;
use crate::manifest::Manifest;
use crate::output::{self, Destination, record};
use crate::{Diagnostics, Diff, Generator, Output, Version, kept};

const LOCK: &str = "api.lock.yml";

#[derive(Args)]
#[group(id = "source", multiple = false)]
pub struct SpecChoice {
    /// A checkout of the spec, its scripts/ folder, cl.xml, a lock, or a folder of your own YAML
    #[arg(long, value_name = "DIR")]
    spec: Option<PathBuf>,
    /// The spec that this command carries
    #[arg(long, value_enum)]
    api: Option<BuiltIn>,
}

impl SpecChoice {
    /// `None` if neither option was given.
    pub fn generator(&self) -> Option<Generator> {
        match self.api {
            Some(api) => Some(Generator::at(SpecPlace::BuiltIn(api))),
            None => {
                let spec = self.spec.as_ref()?;
                let tag = Tag::name_of_folder(spec).and_then(|name| Tag::parse(&name));
                Some(Generator { release_version: tag.map(|tag| tag.api_version()), ..Generator::new(spec) })
            }
        }
    }
}

#[derive(Args)]
#[group(skip)]
struct Options {
    /// A TOML file of options, or the description of an API that is not built in [default: the folder's own]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Leave out what is newer than this version
    #[arg(long, value_name = "X.Y")]
    api_version: Option<Version>,
    /// Write nothing, and fail if the folder is stale or was edited
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
#[group(skip)]
pub struct Vendor {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Vendor {
    /// `release_version` is the API version of the spec's tag, if more than the spec's folder tells that.
    pub fn run(
        &self,
        generator: Generator,
        release_version: Option<Version>,
    ) -> Result<ExitCode, Diagnostics> {
        let release_version = release_version.or(generator.release_version);
        run(&self.out, Generator { release_version, ..generator }, &self.options, OnApiChange::Mention)
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Update {
    /// A folder that `gen` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    newer: SpecChoice,
    /// Go ahead although the ABI breaks
    #[arg(long)]
    allow_breaking: bool,
    #[command(flatten)]
    options: Options,
}

impl Update {
    pub fn run(&self) -> Result<ExitCode, Diagnostics> {
        if !output::is_ours(&self.folder) {
            let error =
                Diagnostic::error(&Origin::path(&self.folder), "this is no folder that layergen wrote");
            return Err(error.help("make one with `layergen gen`").into());
        }
        let generator = self.newer.generator().unwrap_or_else(|| Generator::new(self.folder.join(LOCK)));
        let on_change = if self.allow_breaking { OnApiChange::List } else { OnApiChange::ListAndRefuseBreak };
        run(&self.folder, generator, &self.options, on_change)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OnApiChange {
    Mention,
    List,
    ListAndRefuseBreak,
}

fn run(
    folder: &Path,
    generator: Generator,
    options: &Options,
    on_change: OnApiChange,
) -> Result<ExitCode, Diagnostics> {
    // The folder is input too, so it is locked before it is read. A failed run must not create it.
    let destination = if folder.is_dir() && !options.check { Some(Destination::open(folder)?) } else { None };
    let generator = with_kept_options(generator, folder, options)?;
    let output = generator.generate()?;
    if options.check {
        return check(&output, folder);
    }
    let destination = destination.map_or_else(|| Destination::open(folder), Ok)?;

    let diff = match api_change(folder, &generator, &output) {
        Err(_) if on_change == OnApiChange::Mention => None,
        diff => diff?,
    };
    match &diff {
        Some(diff) if on_change == OnApiChange::Mention => {
            say(format_args!("the spec changed. {}\n", diff.verdict()))
        }
        Some(diff) => say(diff),
        None => {}
    }
    if on_change == OnApiChange::ListAndRefuseBreak && diff.is_some_and(|diff| diff.is_breaking()) {
        eprintln!("{REFUSAL}");
        return Ok(DIFFERS.into());
    }
    let had_manifest = folder.join(kept::MANIFEST).exists();
    let changes = destination.write(&output.files)?;
    if had_manifest && changes.touches(kept::MANIFEST) {
        say(format_args!("the options changed: see {}\n", folder.join(kept::MANIFEST).display()));
    }
    report(&output, &changes);
    Ok(ExitCode::SUCCESS)
}

fn with_kept_options(
    mut generator: Generator,
    folder: &Path,
    options: &Options,
) -> Result<Generator, Diagnostic> {
    let kept = folder.join(kept::MANIFEST);
    generator.api_version = options.api_version;
    generator.kept_version =
        Manifest::load(Some(&kept), BuiltIn::default()).ok().and_then(|manifest| manifest.layer.api_version);
    if options.manifest.is_some() {
        generator.manifest = options.manifest.clone();
    } else if let Some(text) = output::read(&kept)? {
        if text != kept::NO_OPTIONS {
            eprintln!("note: using the options in {}", kept.display());
        }
        if let (Some(version), None) = (generator.kept_version, options.api_version) {
            eprintln!("note: they hold the API at {version}, until --api-version moves it");
        }
        generator.manifest = Some(kept);
    } else if folder.join(record::NAME).exists() && !says_no_option_was_set(folder)? {
        let error = Diagnostic::error(
            &Origin::path(folder),
            "this folder may have options, and has not kept its manifest",
        );
        return Err(
            error.help("give the manifest once with `--manifest`; `format = 1` alone is one without options")
        );
    }
    Ok(generator)
}

/// The first release kept no manifest, and only its README tells whether there was one.
fn says_no_option_was_set(folder: &Path) -> Result<bool, Diagnostic> {
    Ok(output::read(&folder.join("README.md"))?.is_some_and(|text| text.contains("No option was set.")))
}

/// `None` if the folder has no lock yet, or one that differs in nothing that a diff lists.
fn api_change(folder: &Path, generator: &Generator, output: &Output) -> Result<Option<Diff>, Diagnostics> {
    let lock = folder.join(LOCK);
    if output::read(&lock)?.is_none_or(|text| text == output.lock()) {
        return Ok(None);
    }
    let mut diff = Generator::new(&lock).load()?.diff(&generator.load()?);
    if diff.is_empty() {
        return Ok(None);
    }
    if !output.subset.is_whole() {
        // What the subset loses touches it too. Options that are new may not fit the old spec.
        let kept = Some(folder.join(kept::MANIFEST)).filter(|path| path.exists());
        let old = Generator { manifest: kept, ..Generator::new(lock) }.generate().ok();
        diff.narrow(|name| output.subset.has(name) || old.as_ref().is_some_and(|old| old.subset.has(name)));
    }
    Ok(Some(diff))
}
