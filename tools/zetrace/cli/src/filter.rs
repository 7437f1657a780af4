//! `--include` and `--exclude`.

use anyhow::{Result, ensure};
use globset::{Glob, GlobMatcher};
use zetrace_format::origin::Options;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct Filter {
    /// Only these functions, such as 'zeMem*,zeInit'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = matcher)]
    include: Vec<GlobMatcher>,
    /// Not these functions, even if they are included
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = matcher)]
    exclude: Vec<GlobMatcher>,
}

pub(crate) fn matcher(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(pattern)?.compile_matcher())
}

impl Filter {
    /// The filter that a trace was recorded with.
    pub fn of(options: &Options) -> Result<Self, globset::Error> {
        let matchers =
            |patterns: &[String]| patterns.iter().map(|pattern| matcher(pattern)).collect::<Result<_, _>>();
        Ok(Self { include: matchers(&options.include)?, exclude: matchers(&options.exclude)? })
    }

    pub fn store_in(&self, options: &mut Options) {
        let patterns =
            |matchers: &[GlobMatcher]| matchers.iter().map(|each| each.glob().to_string()).collect();
        (options.include, options.exclude) = (patterns(&self.include), patterns(&self.exclude));
    }

    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub fn admits(&self, function: &str) -> bool {
        let any = |patterns: &[GlobMatcher]| patterns.iter().any(|pattern| pattern.is_match(function));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// A pattern that matches nothing is a typing mistake.
    pub fn check<'a>(&self, functions: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        for pattern in self.include.iter().chain(&self.exclude) {
            ensure!(
                functions.clone().any(|function| pattern.is_match(function)),
                "no function matches `{}`",
                pattern.glob()
            );
        }
        Ok(())
    }
}
