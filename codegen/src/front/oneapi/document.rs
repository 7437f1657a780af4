//! One YAML document, and the typed reading of its fields.

use std::fmt;
use std::str::FromStr;

use super::section::{Author, Section};
use super::tags::Tags;
use super::version;
use crate::diagnostic::Diagnostic;
use crate::front::yaml::{Entry, Map, Node, QUOTE_NOTES};
use crate::manifest::OnClash;
use crate::model::{Item, Provenance};
use crate::names;
use crate::syntax::{Ident, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Header,
    Macro,
    Typedef,
    Handle,
    Opaque,
    Enum,
    Struct,
    Union,
    Callback,
    Function,
    Table,
    Class,
    /// Adds nothing to the ABI.
    Inert,
}

impl Kind {
    /// Whether other documents can refer to it as a type or a length.
    pub fn declares_a_name(self) -> bool {
        !matches!(self, Self::Header | Self::Function | Self::Table | Self::Class | Self::Inert)
    }
}

const KINDS: &[(&str, Kind)] = &[
    ("header", Kind::Header),
    ("macro", Kind::Macro),
    ("typedef", Kind::Typedef),
    ("handle", Kind::Handle),
    ("opaque", Kind::Opaque),
    ("enum", Kind::Enum),
    ("struct", Kind::Struct),
    ("union", Kind::Union),
    ("callback", Kind::Callback),
    ("fptr_typedef", Kind::Callback),
    ("function", Kind::Function),
    ("table", Kind::Table),
    ("class", Kind::Class),
    ("env", Kind::Inert),
    ("default_struct", Kind::Inert),
    ("manifest", Kind::Inert),
];

pub(super) struct Document<'a> {
    pub map: &'a Map,
    pub kind: Kind,
    pub since: Version,
    pub namespace: &'a Ident,
    pub provenance: Provenance,
    pub author: Author,
    pub on_clash: OnClash,
    pub tags: &'a Tags,
    /// The API version that is being generated.
    pub target: Version,
}

impl<'a> Document<'a> {
    pub fn new(
        map: &'a Map,
        section: &'a Section,
        tags: &'a Tags,
        target: Version,
    ) -> Result<Self, Diagnostic> {
        let mut document = Self {
            map,
            kind: Kind::Inert,
            since: Version::FIRST,
            namespace: &section.namespace.name,
            provenance: section.namespace.provenance,
            author: section.author,
            on_clash: section.on_clash,
            tags,
            target,
        };
        document.kind = kind(map).map_err(|error| error.within(&document))?;
        document.since = version::of(map, target).map_err(|error| error.within(&document))?;
        Ok(document)
    }

    /// The entry's text, with tags substituted.
    pub fn text(&self, entry: &Entry) -> Result<String, Diagnostic> {
        Ok(self.tags.substitute(entry.text()?))
    }

    pub fn parse<T: FromStr<Err = String>>(&self, entry: &Entry) -> Result<T, Diagnostic> {
        self.text(entry)?.parse().map_err(|cause| entry.error(cause))
    }

    pub fn required<T: FromStr<Err = String>>(&self, key: &str) -> Result<T, Diagnostic> {
        self.parse(self.map.require(key)?)
    }

    pub fn optional<T: FromStr<Err = String>>(&self, key: &str) -> Result<Option<T>, Diagnostic> {
        self.map.get(key).map(|entry| self.parse(entry)).transpose()
    }

    /// A key that is false unless it is given.
    pub fn flag(&self, key: &str) -> Result<bool, Diagnostic> {
        let Some(entry) = self.map.get(key) else { return Ok(false) };
        let text = entry.text()?.to_ascii_lowercase();
        text.parse().map_err(|_| entry.error(format_args!("`{key}` must be true or false")))
    }

    /// Whether this only adds entries to the enum of its name.
    pub fn is_extension(&self) -> bool {
        self.kind == Kind::Enum && self.flag("extend").unwrap_or(false)
    }

    /// Whether this is a function with a `slot`, of at most the version after the one that is being generated.
    pub fn has_later_slot(&self) -> bool {
        let next = Version { minor: self.target.minor.saturating_add(1), ..self.target };
        self.kind == Kind::Function
            && self.author == Author::User
            && self.map.get("slot").is_some()
            && self.since <= next
    }

    pub fn ordinal(&self, default: i64) -> Result<i64, Diagnostic> {
        let Some(entry) = self.map.get("ordinal") else { return Ok(default) };
        entry.text()?.parse::<i32>().map(i64::from).map_err(|_| entry.error("`ordinal` must be an integer"))
    }

    /// The class without its namespace. A bare namespace is the global class.
    pub fn class(&self, key: &str) -> Result<Option<Ident>, Diagnostic> {
        Ok(self.optional::<Ident>(key)?.map(|class| match names::split_prefix(&class).1 {
            bare if bare == &**self.namespace => Ident::derived(names::GLOBAL.into()),
            class => Ident::derived(class.into()),
        }))
    }

    pub fn item<T>(&self, def: T) -> Result<Item<T>, Diagnostic> {
        self.item_named(self.required("name")?, def)
    }

    pub fn item_named<T>(&self, name: Ident, def: T) -> Result<Item<T>, Diagnostic> {
        Ok(Item {
            spelled: None,
            name,
            namespace: self.namespace.clone(),
            class: self.class("class")?,
            since: self.since,
            def,
            provenance: self.provenance,
            origin: self.map.require("name")?.origin.clone(),
        })
    }

    /// A description may be keyed by version, and then the newest that applies counts.
    pub fn description<'m>(&self, map: &'m Map) -> Result<&'m str, Diagnostic> {
        let Some(entry) = map.get("desc") else { return Ok("") };
        let Node::Map(by_version) = &entry.value else {
            return entry.text().map_err(|error| error.help(QUOTE_NOTES));
        };
        let mut texts = Vec::new();
        for text in &by_version.entries {
            texts.push((text.key.parse::<Version>().map_err(|cause| text.error(cause))?, text.text()?));
        }
        let applying = texts.iter().filter(|(version, _)| *version <= self.target).max();
        Ok(applying.or(texts.iter().min()).map_or("", |(_, text)| text))
    }

    /// The name as the spec writes it; a function's includes its class.
    fn spelled_name(&self) -> Option<String> {
        let name = self.map.text("name")?;
        match (self.kind, self.map.text("class")) {
            (Kind::Function, Some(class)) => Some(format!("{class}{name}")),
            _ => Some(name.to_owned()),
        }
    }

    /// The name that the item has in C, even if the rest of the document is faulty.
    pub fn full_name(&self) -> Option<String> {
        Some(self.tags.substitute(&self.spelled_name()?))
    }

    /// The entries under `key`. The key must be there, and may have no value.
    pub fn list(&self, key: &str) -> Result<Vec<&'a Map>, Diagnostic> {
        if self.map.get(key).is_none() && self.map.has_key(key) {
            return Ok(Vec::new());
        }
        self.map.require(key)?.maps()
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match KINDS.iter().find(|(_, kind)| *kind == self.kind) {
            Some((word, kind)) if *kind != Kind::Inert => f.write_str(word)?,
            _ => f.write_str("document")?,
        }
        if let Some(name) = self.spelled_name() {
            write!(f, " `{name}`")?;
        }
        Ok(())
    }
}

fn kind(map: &Map) -> Result<Kind, Diagnostic> {
    let entry = map.require("type")?;
    let name = entry.text()?;
    if let Some(&(_, kind)) = KINDS.iter().find(|(word, _)| *word == name) {
        return Ok(kind);
    }
    let known: Vec<_> = KINDS.iter().map(|(word, _)| *word).collect();
    let error = entry.error(format_args!("unknown kind of document `{name}`"));
    Err(error.help(format_args!("the kinds are {}", known.join(", "))).suggest(name, known))
}
