//! Reads `meaning.toml`, and what a manifest of an earlier release said in `[tools]`. Names are checked in the plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::keys::Tools;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::schema::Operand;
use crate::schema::meaning::{Creates, Fails, Frees, Meaning, Standing, Types};

pub(crate) const FILE: &str = "meaning.toml";
const FORMAT: i64 = 1;

/// Whose a file is, which decides whether it may name what the spec lacks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Owner {
    /// The generator's own serves all releases.
    BuiltIn,
    /// That of a manifest with a pin, which may be tried on another release.
    Pinned,
    #[default]
    User,
}

/// Where each key is, by its dotted path.
#[derive(Default)]
pub(crate) struct Places(BTreeMap<String, Origin>);

impl Places {
    fn add(&mut self, path: &str, value: &Spanned<DeValue<'_>>, source: &Arc<Source>) {
        self.0.insert(path.into(), Origin::at(source, value.span().start));
        for (key, inner) in value.get_ref().as_table().into_iter().flatten() {
            self.add(format!("{path}.{}", key.get_ref()).trim_start_matches('.'), inner, source);
        }
    }

    pub fn of(&self, path: &str) -> Option<&Origin> {
        self.0.get(path)
    }
}

/// What some functions do.
pub(crate) struct Entry {
    pub pattern: String,
    pub origin: Origin,
    pub meaning: Meaning,
    pub places: Places,
}

#[derive(Default)]
pub(crate) struct MeaningFile {
    pub owner: Owner,
    /// In the order of the text.
    pub entries: Vec<Entry>,
    pub types: Types,
    pub tables: BTreeMap<String, BTreeMap<String, u64>>,
    pub results: BTreeMap<String, Fails>,
    pub also_chained: Vec<String>,
    pub ignores_stype: bool,
    pub standing: Option<Standing>,
    /// What stands under `[guess]`. It has only entries and results.
    pub guesses: Option<Box<Self>>,
    /// Of all keys but the entries'.
    pub places: Places,
}

impl MeaningFile {
    pub fn parse(
        source: &Arc<Source>,
        owner: Owner,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let table = DeTable::parse(&source.text).map_err(|error| invalid(source, &error))?.into_inner();
        // The format comes first: a newer one has keys that would be reported as unknown.
        let Some(format) = table.get("format") else {
            return Err(Diagnostic::error(&Origin::at(source, 0), "missing field `format`")
                .help(format_args!("start the file with `format = {FORMAT}`")));
        };
        if read::<i64>(format, source)? != FORMAT {
            let message = format_args!("this layergen reads {FILE} of format {FORMAT}");
            return Err(Diagnostic::error(&Origin::at(source, format.span().start), message));
        }
        let (mut file, mut keys) = (Self { owner, ..Self::default() }, Vec::from_iter(&table));
        keys.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in keys {
            diagnostics.take(file.add(key.get_ref(), Origin::at(source, key.span().start), value, source));
        }
        Ok(file)
    }

    fn add(
        &mut self,
        key: &str,
        origin: Origin,
        value: &Spanned<DeValue<'_>>,
        source: &Arc<Source>,
    ) -> Result<(), Diagnostic> {
        match key {
            "format" => {}
            "guess" if let Some(table) = value.get_ref().as_table() => {
                let guesses = self.guesses.insert(Box::new(Self { owner: self.owner, ..Self::default() }));
                for (key, value) in table {
                    guesses.add_guess(key.get_ref(), Origin::at(source, key.span().start), value, source)?;
                }
            }
            "types" => self.types = read(value, source)?,
            "standing" => self.standing = Some(read(value, source)?),
            "tables" => self.tables = read(value, source)?,
            "results" => self.results = read(value, source)?,
            "also-chained" => self.also_chained = read(value, source)?,
            "ignores-stype" => self.ignores_stype = read(value, source)?,
            "nothing-of-note" => {
                for name in read::<Vec<Spanned<String>>>(value, source)? {
                    self.add_entry(name.get_ref(), Origin::at(source, name.span().start), Meaning::default());
                }
            }
            _ if !value.get_ref().is_table() => {
                return Err(Diagnostic::error(&origin, format_args!("unknown key `{key}`"))
                    .help("what a function does stands in a table of its name"));
            }
            _ => {
                self.add_entry(key, origin, read(value, source)?).places.add("", value, source);
                return Ok(());
            }
        }
        self.places.add(key, value, source);
        Ok(())
    }

    fn add_guess(
        &mut self,
        key: &str,
        origin: Origin,
        value: &Spanned<DeValue<'_>>,
        source: &Arc<Source>,
    ) -> Result<(), Diagnostic> {
        let is_guessable =
            |(key, _): (&Spanned<DeString<'_>>, _)| ["fails", "creates", "frees"].contains(&&**key.get_ref());
        if key != "results" && !value.get_ref().as_table().is_some_and(|table| table.iter().all(is_guessable))
        {
            return Err(Diagnostic::error(&origin, "a guess has only `fails`, `creates` and `frees`")
                .help("take `guess.` out of the heading, to state what the function does"));
        }
        self.add(key, origin, value, source)
    }

    fn add_entry(&mut self, pattern: &str, origin: Origin, meaning: Meaning) -> &mut Entry {
        self.entries.push_mut(Entry { pattern: pattern.into(), origin, meaning, places: Places::default() })
    }

    /// The same facts as `[tools]` has.
    pub(super) fn migrate(tools: &Tools, source: &Arc<Source>, owner: Owner) -> Result<Self, Diagnostic> {
        let mut file = Self { owner, ..Self::default() };
        let at = |span: std::ops::Range<usize>| Origin::at(source, span.start);
        for pattern in &tools.creates {
            let meaning = Meaning { creates: Some(Creates::default()), ..Meaning::default() };
            file.add_entry(pattern.get_ref(), at(pattern.span()), meaning);
        }
        for (function, parameter) in &tools.releases {
            let frees = Some(Frees { object: Operand::new(parameter), ..Frees::default() });
            file.add_entry(function.get_ref(), at(function.span()), Meaning { frees, ..Meaning::default() });
        }
        for entry in &tools.unread {
            let Some((function, parameter)) = entry.get_ref().split_once('.') else {
                return Err(Diagnostic::error(&at(entry.span()), "expected `function.parameter`"));
            };
            let earlier =
                file.entries.iter().rfind(|it| it.pattern == function && !it.meaning.unread.is_empty());
            let mut unread = earlier.map(|it| it.meaning.unread.clone()).unwrap_or_default();
            unread.push(parameter.into());
            file.add_entry(function, at(entry.span()), Meaning { unread, ..Meaning::default() });
        }
        Ok(file)
    }
}

fn read<T: DeserializeOwned>(value: &Spanned<DeValue<'_>>, source: &Arc<Source>) -> Result<T, Diagnostic> {
    T::deserialize(ValueDeserializer::from(value.clone())).map_err(|error| invalid(source, &error))
}

pub(super) fn invalid(source: &Arc<Source>, error: &toml::de::Error) -> Diagnostic {
    Diagnostic::error(&Origin::at(source, error.span().map_or(0, |span| span.start)), error.message())
}
