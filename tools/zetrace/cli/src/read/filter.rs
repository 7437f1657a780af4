//! `--include` and `--exclude`.

use anyhow::{Result, ensure};
use globset::{GlobBuilder, GlobMatcher};
use zetrace_format::origin::Options;
use zetrace_format::schema::Schema;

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
    Ok(GlobBuilder::new(pattern).empty_alternates(true).build()?.compile_matcher())
}

impl Filter {
    /// The places of the functions that a trace's own filter has left out. Patterns that this release cannot read may have left out any.
    pub fn left_out(options: Option<&Options>, schema: &Schema) -> Vec<usize> {
        let Some(options) = options else { return Vec::new() };
        let matchers =
            |patterns: &[String]| patterns.iter().map(|pattern| matcher(pattern).ok()).collect::<Option<_>>();
        let filter = matchers(&options.include)
            .zip(matchers(&options.exclude))
            .map(|(include, exclude)| Self { include, exclude });
        let is_left_out = |&place: &usize| {
            filter.as_ref().is_none_or(|filter| !filter.admits(&schema.functions[place].name))
        };
        (0..schema.functions.len()).filter(is_left_out).collect()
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
