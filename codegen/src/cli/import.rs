//! `import`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Headers, say};
use crate::Diagnostics;
use crate::import::{self, Request, merge};

/// Of the exports that no header declares. The draft has all their names.
const NAMES_SHOWN: usize = 20;

#[derive(Args)]
#[group(skip)]
pub struct Import {
    #[command(flatten)]
    headers: Headers,
    /// A shared library: its SONAME, or a path. It may be repeated, and `-lNAME` does as well
    #[arg(long, value_name = "NAME")]
    library: Vec<PathBuf>,
    /// The folder for spec/, layer.toml and meaning.toml. Your edits there are kept
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Import {
    pub fn run(&self) -> Result<ExitCode, Diagnostics> {
        let mut compiler = self.headers.compiler()?;
        let (headers, link_flags) = (&self.headers.headers, &self.headers.link_flags());
        let draft =
            import::import(&mut compiler, &Request { headers, libraries: &self.library, link_flags })?;
        let changes = merge::write(&self.out, draft.files)?;

        if let Some(warning) = &draft.warning {
            eprintln!("warning: {}", warning.escape_debug());
        }
        let line = |text: &str| say(format_args!("{}\n", text.replace(char::is_control, " ")));
        for (name, reason) in &draft.untraced {
            line(&format!("not traced: {name} {reason}"));
        }
        if let count @ 1.. = draft.undeclared.len() {
            let names = draft.undeclared[..count.min(NAMES_SHOWN)].join(" ");
            let more = if count > NAMES_SHOWN { ", and those that spec/functions.yml lists" } else { "" };
            line(&format!(
                "exports that no header declares, and that are not traced: {count}: {names}{more}"
            ));
        }
        changes.iter().for_each(|change| line(change));
        let (described, untraced, out) = (draft.described, draft.untraced.len(), self.out.display());
        line(&format!("{described} functions described, and {untraced} not traced."));
        line(&format!(
            "meaning.toml has guesses at how they fail. The results of {} are not judged. Next:",
            draft.unjudged
        ));
        line(&format!("  layergen gen --spec {out}/spec --manifest {out}/layer.toml --out {out}/layer"));
        Ok(ExitCode::SUCCESS)
    }
}
