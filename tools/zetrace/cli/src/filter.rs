//! `--include` and `--exclude`.

use anyhow::{Result, ensure};
use globset::{Glob, GlobMatcher};
use zetrace_format::schema::Schema;

#[derive(clap::Args)]
pub(crate) struct Filter {
    /// Only these functions, such as 'zeMem*,zeInit'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = matcher)]
    include: Vec<GlobMatcher>,
    /// Not these functions, even if they are included
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = matcher)]
    exclude: Vec<GlobMatcher>,
}

fn matcher(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(pattern)?.compile_matcher())
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub fn admits(&self, function: &str) -> bool {
        let any = |patterns: &[GlobMatcher]| patterns.iter().any(|pattern| pattern.is_match(function));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// A pattern that matches nothing is a typing mistake.
    pub fn check(&self, schemas: &[&Schema]) -> Result<()> {
        for pattern in self.include.iter().chain(&self.exclude) {
            let mut functions = schemas.iter().flat_map(|schema| &schema.functions);
            ensure!(
                functions.any(|function| pattern.is_match(&function.name)),
                "no function matches `{}`",
                pattern.glob()
            );
        }
        Ok(())
    }
}
