//! Gives each function its entries of `meaning.toml`, and checks every name and type in those.

use std::collections::{BTreeSet, HashMap};

use globset::Glob;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::index::Index;
use crate::manifest::meaning::{Entry, MeaningFile, Owner};
use crate::model::{Api, Constant, Function};
use crate::schema::meaning::{Fails, Meaning, Rules};
use crate::schema::{Mistake, Schema};
use crate::syntax::CType;

/// A pattern stands for no more names than this.
const MOST_NAMES: usize = 4096;

/// What the files say of one function.
#[derive(Default)]
pub(crate) struct Described<'a> {
    pub meaning: Meaning,
    entries: Vec<(&'a Entry, Owner)>,
    /// Where `[results]` has said how it fails.
    result: Option<(&'a Origin, Owner)>,
}

impl Described<'_> {
    pub fn has_entry(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Where the last entry that has this key has it.
    fn origin(&self, key: &str) -> Option<(&Origin, Owner)> {
        let table = key.split('.').next().unwrap_or(key);
        let mut entries = self.entries.iter().rev();
        let stated = entries
            .find_map(|(entry, owner)| Some((entry.places.of(key).or(entry.places.of(table))?, *owner)));
        let migrated = self.entries.first().map(|(entry, owner)| (&entry.origin, *owner));
        stated.or(self.result.filter(|_| table == "fails")).or(migrated)
    }
}

pub(super) struct Meanings<'a> {
    api: &'a Api,
    index: &'a Index<'a>,
    /// The value of each enumerator and constant.
    values: HashMap<&'a str, i128>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Meanings<'a> {
    pub fn new(api: &'a Api, index: &'a Index<'a>, diagnostics: &'a mut Diagnostics) -> Self {
        let enumerators = api.types.iter().filter_map(|item| item.def.enumeration()).flat_map(|it| it.all());
        let mut values = HashMap::from_iter(enumerators.map(|entry| (&*entry.name, entry.value)));
        for item in &api.constants {
            if let Constant::Integer(value) = item.def {
                values.insert(&item.name, value);
            }
        }
        Self { api, index, values, diagnostics }
    }

    /// In the order of the API's functions. `result` is the API's own type of results.
    pub fn describe<'f>(mut self, files: &'f [MeaningFile], result: &CType) -> (Vec<Described<'f>>, Rules) {
        let mut described = Vec::from_iter(self.api.functions.iter().map(|_| Described::default()));
        let mut places = HashMap::<&str, Vec<usize>>::new();
        for (place, function) in self.api.functions.iter().enumerate() {
            places.entry(function.symbol()).or_default().push(place);
        }
        let mut rules = Rules::default();
        for file in files {
            self.add_rules(file, &mut rules);
            for entry in &file.entries {
                for place in self.functions_of(entry, file.owner, &places) {
                    described[place].meaning.overlay(&entry.meaning);
                    described[place].entries.push((entry, file.owner));
                }
            }
        }
        for file in files.iter().rev() {
            self.add_results(file, result, &mut rules, &mut described);
        }
        for guesses in files.iter().filter_map(|file| file.guesses.as_deref()) {
            self.add_guesses(guesses, files, result, &places, &mut rules, &mut described);
        }
        let meanings = Vec::from_iter(described.iter().map(|it| &it.meaning));
        let text = serde_json::to_string(&(&rules, meanings)).expect("plain data");
        for word in text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_') {
            if let Some(Ok(value)) = self.values.get(word).map(|&value| value.try_into()) {
                rules.constants.insert(word.into(), value);
            }
        }
        (described, rules)
    }

    /// A guess counts only where nothing is stated.
    fn add_guesses<'f>(
        &mut self,
        guesses: &'f MeaningFile,
        files: &[MeaningFile],
        result: &CType,
        places: &HashMap<&str, Vec<usize>>,
        rules: &mut Rules,
        described: &mut [Described<'f>],
    ) {
        let is_stated = Vec::from_iter(described.iter().map(|it| it.meaning.fails.is_some()));
        for entry in &guesses.entries {
            // The user may have taken the function out of the spec.
            for place in self.functions_of(entry, Owner::BuiltIn, places) {
                let (signature, Described { meaning, entries, .. }) =
                    (&self.api.functions[place].def, &mut described[place]);
                if !is_stated[place] && entry.meaning.fails.is_some() {
                    meaning.fails.clone_from(&entry.meaning.fails);
                }
                let mut notes = signature.params.iter().map(|param| &param.notes).chain([&signature.result]);
                let has_life = meaning.has_effect() || notes.any(|it| it.alloc || it.retain || it.release);
                if !has_life && entry.meaning.has_effect() {
                    (meaning.creates, meaning.frees) =
                        (entry.meaning.creates.clone(), entry.meaning.frees.clone());
                    meaning.guesses_life = true;
                }
                entries.insert(0, (entry, guesses.owner));
            }
        }
        let own = result.to_string();
        let guesses_own =
            guesses.results.contains_key(&own) && !files.iter().any(|it| it.results.contains_key(&own));
        let mut unused = Rules::default();
        self.add_results(guesses, result, if guesses_own { rules } else { &mut unused }, described);
        for ((function, described), is_stated) in self.api.functions.iter().zip(described).zip(is_stated) {
            let is_judged = described.meaning.fails.is_some()
                || guesses_own && judged_type(function).as_ref() == Some(result);
            described.meaning.guesses_failure |= is_judged && !is_stated;
        }
    }

    /// Reports a name that the spec lacks.
    fn lack<'n>(
        &mut self,
        what: &str,
        name: &str,
        origin: Option<&Origin>,
        owner: Owner,
        known: impl IntoIterator<Item = &'n str>,
    ) {
        let error =
            Diagnostic::error(origin.unwrap_or(&Origin::Unknown), format_args!("unknown {what} `{name}`"));
        match owner {
            Owner::BuiltIn => {}
            Owner::Pinned => self.diagnostics.push_with_suggestion(error.into_warning(), name, known),
            Owner::User => self.diagnostics.push_with_suggestion(error, name, known),
        }
    }

    fn functions_of(
        &mut self,
        entry: &Entry,
        owner: Owner,
        places: &HashMap<&str, Vec<usize>>,
    ) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let invalid = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(&entry.origin, format_args!("bad pattern: {cause}"))
        };
        for name in self
            .diagnostics
            .take(alternatives(&entry.pattern).map_err(|cause| invalid(&cause)))
            .unwrap_or_default()
        {
            let mut matches = places.get(&*name).cloned().unwrap_or_default();
            if name.contains(['*', '?', '[']) {
                let Some(glob) = self.diagnostics.take(Glob::new(&name).map_err(|cause| invalid(&cause)))
                else {
                    continue;
                };
                let glob = glob.compile_matcher();
                matches
                    .extend(places.iter().filter(|(name, _)| glob.is_match(name)).flat_map(|(_, all)| all));
            }
            if matches.is_empty() {
                self.lack(
                    "function",
                    &name,
                    Some(&entry.origin),
                    owner,
                    self.api.functions.iter().map(|it| &*it.name),
                );
            }
            found.extend(matches);
        }
        found
    }

    /// `None` if the spec lacks it.
    fn ty(&mut self, name: &str, file: &MeaningFile, key: &str) -> Option<CType> {
        let ty = name.parse::<CType>().ok().filter(|ty| ty.name().is_none() || self.index.item(ty).is_some());
        if ty.is_none() {
            self.lack(
                "type",
                name,
                file.places.of(key),
                file.owner,
                self.api.types.iter().map(|item| &*item.name),
            );
        }
        ty
    }

    fn add_rules(&mut self, file: &MeaningFile, rules: &mut Rules) {
        for (key, names, all) in [
            ("types.contexts", &file.types.contexts, &mut rules.types.contexts),
            ("types.queues", &file.types.queues, &mut rules.types.queues),
            ("types.events", &file.types.events, &mut rules.types.events),
            ("types.memory", &file.types.memory, &mut rules.types.memory),
            ("types.addresses", &file.types.addresses, &mut rules.types.addresses),
            ("also-chained", &file.also_chained, &mut rules.also_chained),
        ] {
            for name in names {
                let Some(ty) = self.ty(name, file, key) else { continue };
                let resolved = self.index.resolve(&ty);
                // An integer that stands for an object is known only by its typedef.
                let is_wide_integer =
                    ty.name().is_some() && resolved.range().is_some_and(|it| *it.end() > u32::MAX.into());
                if key == "types.addresses" && !is_wide_integer {
                    let origin = file.places.of(key).unwrap_or(&Origin::Unknown);
                    self.diagnostics.push(Diagnostic::error(
                        origin,
                        format_args!("`{name}` is no typedef of a 64-bit integer"),
                    ));
                }
                all.push(if is_wide_integer { ty } else { resolved }.to_string());
            }
        }
        for (table, entries) in &file.tables {
            for name in entries.keys() {
                self.constant(name, file, &format!("tables.{table}.{name}"));
            }
            rules.tables.entry(table.clone()).or_default().extend(entries.clone());
        }
        rules.standing = file.standing.clone().or(rules.standing.take());
        rules.ignores_stype |= file.ignores_stype;
    }

    /// A name, or the start of some and a `*`.
    fn constant(&mut self, name: &str, file: &MeaningFile, key: &str) {
        let is_start =
            name.strip_suffix('*').is_some_and(|start| self.values.keys().any(|it| it.starts_with(start)));
        if !is_start && !self.values.contains_key(name) {
            let known = BTreeSet::from_iter(self.values.keys().copied());
            self.lack("constant", name, file.places.of(key), file.owner, known);
        }
    }

    fn add_results<'f>(
        &mut self,
        file: &'f MeaningFile,
        own: &CType,
        rules: &mut Rules,
        described: &mut [Described<'f>],
    ) {
        for (name, fails) in &file.results {
            let key = format!("results.{name}");
            let Some(ty) = self.ty(name, file, &key) else { continue };
            if let Fails::Unless(codes) = fails
                && ty == *own
            {
                for (list, names, all) in [
                    ("success", &codes.success, &mut rules.codes.success),
                    ("notices", &codes.notices, &mut rules.codes.notices),
                    ("not-yet", &codes.not_yet, &mut rules.codes.not_yet),
                ] {
                    for name in names.iter().filter(|name| name.parse::<i64>().is_err()) {
                        self.constant(name, file, &format!("{key}.{list}"));
                    }
                    all.extend_from_slice(names);
                }
                continue;
            }
            for (function, described) in self.api.functions.iter().zip(&mut *described) {
                if judged_type(function) == Some(ty.clone()) && described.meaning.fails.is_none() {
                    described.meaning.fails = Some(fails.clone());
                    described.result = file.places.of(&key).map(|origin| (origin, file.owner));
                }
            }
        }
    }
}

/// The type of what says how a call ended.
fn judged_type(function: &Function) -> Option<CType> {
    match function.def.params.iter().find(|param| param.notes.status) {
        Some(status) => status.ty.pointee(),
        None => Some(function.def.returns.clone()),
    }
}

/// `a{b,c}` gives `ab` and `ac`, so that a mistake in one of them is found.
fn alternatives(pattern: &str) -> Result<Vec<String>, String> {
    let (mut open, mut done, mut steps) = (vec![pattern.to_owned()], BTreeSet::new(), 0);
    while let Some(text) = open.pop() {
        let Some((before, after)) = text.split_once('}') else {
            if text.contains('{') {
                return Err("a `{` is not closed".into());
            }
            done.insert(text);
            continue;
        };
        let (start, choices) = before.rsplit_once('{').ok_or("a `}` closes nothing")?;
        steps += choices.split(',').count();
        if steps > MOST_NAMES || text.len() > MOST_NAMES {
            return Err(format!("it has more than {MOST_NAMES} alternatives or bytes"));
        }
        open.extend(choices.split(',').map(|choice| format!("{start}{choice}{after}")));
    }
    Ok(done.into_iter().collect())
}

/// Reports each meaning that does not fit its function, and takes it away. `described` is in the schema's order.
pub(super) fn check(
    schema: &mut Schema<String>,
    described: &[&Described<'_>],
    diagnostics: &mut Diagnostics,
) {
    let mut bound = schema.clone().numbered().expect("the schema has each type that it names");
    for Mistake { function, key, message, unknown } in bound.bind() {
        let (origin, owner) = described[function].origin(key).unwrap_or((&Origin::Unknown, Owner::User));
        let function = &mut schema.functions[function];
        let error =
            Diagnostic::error(origin, message).within(format_args!("function {}, key {key}", function.name));
        let (name, mut known) = unknown.unwrap_or_default();
        known.sort();
        let known = known.iter().map(String::as_str);
        match owner {
            Owner::BuiltIn => {}
            Owner::Pinned => diagnostics.push_with_suggestion(error.into_warning(), &name, known),
            Owner::User => diagnostics.push_with_suggestion(error, &name, known),
        }
        (function.meaning, function.traits.lacks_meaning) = (Default::default(), true);
    }
    for ((function, numbered), described) in schema.functions.iter_mut().zip(&bound.functions).zip(described)
    {
        function.traits.lacks_meaning |= !described.has_entry() && bound.needs_meaning(numbered);
    }
}
