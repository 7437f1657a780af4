//! `verify`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{DIFFERS, say};
use crate::generator::Description;
use crate::verify::{self, Compiler};
use crate::{Diagnostics, Generator, Version, check};

#[derive(Args)]
#[group(skip)]
pub struct Headers {
    /// A folder in which the compiler looks for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// A macro to define
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<OsString>,
    /// Any other flag of the compiler. What pkg-config prints needs no `--flag=` before it
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub flag: Vec<OsString>,
    /// The C headers, as paths or as `#include` would name them
    #[arg(value_name = "HEADER", required = true)]
    pub headers: Vec<PathBuf>,
}

/// The command line, with each of the compiler's own flags behind `--flag`, since they follow other rules than ours.
pub fn arguments() -> Vec<OsString> {
    const TAKING_VALUE: [&str; 6] = ["-isystem", "-idirafter", "-include", "-L", "-l", "-U"];
    const STARTS: [&str; 9] = ["-L", "-l", "-U", "-W", "-f", "-m", "-i", "-pthread", "-std="];
    let (mut given, mut all) = (std::env::args_os(), Vec::new());
    all.extend(given.by_ref().take(2));
    let takes_flags = all.get(1).is_some_and(|command| command == "import" || command == "verify");
    while let Some(mut word) = given.next() {
        if takes_flags && STARTS.iter().any(|start| word.as_encoded_bytes().starts_with(start.as_bytes())) {
            if TAKING_VALUE.iter().any(|flag| word == *flag) {
                word.push(given.next().unwrap_or_default());
            }
            all.push("--flag".into());
        }
        all.push(word);
    }
    all
}

fn is_for_linking(flag: &OsString) -> bool {
    ["-L", "-l", "-Wl,"].iter().any(|start| flag.as_encoded_bytes().starts_with(start.as_bytes()))
}

impl Headers {
    pub(super) fn link_flags(&self) -> Vec<OsString> {
        self.flag.iter().filter(|flag| is_for_linking(flag)).cloned().collect()
    }

    pub(super) fn compiler(&self) -> Result<Compiler, Diagnostics> {
        let mut flags = Vec::from_iter(self.flag.iter().filter(|flag| !is_for_linking(flag)).cloned());
        for folder in &self.include {
            flags.extend(["-I".into(), folder.into()]);
        }
        for definition in &self.define {
            flags.extend(["-D".into(), definition.clone()]);
        }
        Ok(Compiler::new(&self.headers, flags)?)
    }

    /// The fixture of the workspace's tests, if these headers bear out the whole spec.
    pub fn measure(&self, generator: &Generator, pin: &str) -> Result<String, Diagnostics> {
        verify::measure(&describe(generator)?, &self.compiler()?, pin)
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Verify {
    /// The description of an API that is not built in, or extra folders
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Leave out what is newer than this version
    #[arg(long, value_name = "X.Y")]
    api_version: Option<Version>,
    #[command(flatten)]
    headers: Headers,
}

impl Verify {
    pub fn run(&self, generator: Generator) -> Result<ExitCode, Diagnostics> {
        let mut description = describe(&Generator {
            manifest: self.manifest.clone(),
            api_version: self.api_version,
            ..generator
        })?;
        let (compiler, mut diagnostics) = (self.headers.compiler()?, Diagnostics::default());
        description.whole.layouts =
            check::layouts(&description.whole.api, compiler.data_model()?, &mut diagnostics);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let verdict = verify::verify(&description, &compiler)?;
        eprint!("{}", verdict.findings);
        let (outcome, status) =
            if verdict.findings.has_errors() { ("others differ", DIFFERS) } else { ("none differs", 0) };
        let version = description.whole.api.version;
        say(format_args!(
            "API {version}: {} facts agree with the headers, and {outcome}\n",
            verdict.confirmed
        ));
        Ok(status.into())
    }
}

fn describe(generator: &Generator) -> Result<Description, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    generator.describe(&mut diagnostics)?.ok_or(diagnostics)
}
