//! `import`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Headers, say};
use crate::diagnostic::{Diagnostic, Origin};
use crate::{Diagnostics, import, output};

#[derive(Args)]
#[group(skip)]
pub struct Import {
    #[command(flatten)]
    headers: Headers,
    /// The shared library: its SONAME, or a path
    #[arg(long, value_name = "NAME")]
    library: PathBuf,
    /// The folder for spec/ and layer.toml
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Import {
    pub fn run(&self) -> Result<ExitCode, Diagnostics> {
        let draft = import::import(&self.headers.compiler()?, &self.headers.headers, &self.library)?;
        for (name, text) in &draft.files {
            let path = self.out.join(name);
            if output::read(&path)?.is_some_and(|present| present != *text) {
                let error = Diagnostic::error(&Origin::path(&path), "this file differs from the new draft");
                return Err(error
                    .help("it may hold your work: import into another folder, and compare")
                    .into());
            }
        }
        for (name, text) in &draft.files {
            output::replace(&self.out.join(name), text)?;
        }
        for function in &draft.untraced {
            say(format_args!("not traced: {function}\n"));
        }
        let (described, untraced, out) = (draft.described, draft.untraced.len(), self.out.display());
        say(format_args!("{described} functions described, and {untraced} not traced. Next:\n"));
        say(format_args!("  layergen gen --spec {out}/spec --manifest {out}/layer.toml --out {out}/layer\n"));
        Ok(ExitCode::SUCCESS)
    }
}
