//! The order of files and classes, which decides ties between slots and so is ABI.

use std::collections::HashMap;

use super::document::{Document, Kind};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::manifest::ApiConfig;
use crate::syntax::{Ident, Version};

/// How a header's version scales its ordinal. Upstream changed this once,
/// and nothing in the YAML says so, so the manifest names a landmark.
#[derive(Clone, Copy)]
pub(super) enum Weights {
    /// The version as a decimal fraction, which puts 1.10 before 1.2.
    Float,
    Integer,
}

impl Weights {
    pub fn of<'a>(mut documents: impl Iterator<Item = &'a Document<'a>>, config: &ApiConfig) -> Self {
        let Some(landmark) = &config.integer_weights_with_class else { return Self::Integer };
        let is_landmark = |document: &Document| {
            document.kind == Kind::Class
                && document.required::<Ident>("name").is_ok_and(|name| name == *landmark)
        };
        if documents.any(is_landmark) { Self::Integer } else { Self::Float }
    }

    fn weigh(self, header: &Document) -> Result<i64, Diagnostic> {
        let description = header.description(header.map)?;
        let is_addition = description.starts_with("extension") || description.starts_with("experimental");
        let ordinal = header.ordinal(1000)? * if is_addition { 1000 } else { 1 };
        let Version { major, minor } = header.since;
        Ok(match self {
            Self::Integer => ordinal.saturating_mul(i64::from(major) * 10_000 + i64::from(minor)),
            Self::Float => {
                (ordinal as f64 * header.since.to_string().parse::<f64>().unwrap_or_default()) as i64
            }
        })
    }

    /// Of a file with no header, as if it had a plain one.
    fn default_weight(self) -> i64 {
        match self {
            Self::Integer => 1000 * 10_000,
            Self::Float => 1000,
        }
    }
}

pub(super) struct Sorted<'a> {
    pub documents: Vec<&'a Document<'a>>,
    /// Each class's place in the namespace's container.
    pub class_ranks: HashMap<Ident, (i64, usize)>,
}

/// `files` come in bytewise order.
pub(super) fn sort<'a>(
    files: &'a [Vec<Document<'a>>],
    weights: Weights,
    diagnostics: &mut Diagnostics,
) -> Sorted<'a> {
    let mut class_ranks = HashMap::new();
    let mut weighed = Vec::new();
    for file in files {
        let header = file.iter().rfind(|document| document.kind == Kind::Header);
        let stated = header.and_then(|header| diagnostics.take(weights.weigh(header)));
        let weight = stated.unwrap_or(weights.default_weight());
        for document in file {
            let declares = document.kind == Kind::Class;
            if let Ok(Some(class)) = document.class(if declares { "name" } else { "class" }) {
                let first_mention = class_ranks.len();
                let rank = class_ranks.entry(class).or_insert((0, first_mention));
                if declares {
                    rank.0 = weight;
                }
            }
        }
        weighed.push((weight, file));
    }
    weighed.sort_by_key(|(weight, _)| *weight);
    Sorted { documents: weighed.into_iter().flat_map(|(_, file)| file).collect(), class_ranks }
}
