//! One YAML document, and the typed reading of its fields.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::{Diagnostic, nearest};
use crate::load::Section;
use crate::load::yaml::{Entry, Map, Node, QUOTE_NOTES};
use crate::manifest::Description;
use crate::model::{Item, Namespace};
use crate::names;
use crate::syntax::{Ident, Version, integer};

/// What `$x` and its like stand for.
pub(super) struct Tags(Vec<(char, Ident)>);

impl Tags {
    pub fn new(namespaces: &[Namespace]) -> Self {
        Self(
            namespaces
                .iter()
                .filter_map(|namespace| Some((namespace.tag?, namespace.name.clone())))
                .collect(),
        )
    }

    /// `$x` gives `ze`, and `$X` gives `ZE`. An unknown tag stays, and is then no identifier.
    pub fn substitute(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let mut rest = piece.chars();
            let letter = rest.next().unwrap_or_default();
            match self.0.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(&letter)) {
                Some((_, name)) if letter.is_ascii_uppercase() => {
                    result.extend([&name.to_ascii_uppercase(), rest.as_str()])
                }
                Some((_, name)) => result.extend([name, rest.as_str()]),
                None => result.extend(["$", piece]),
            }
        }
        result
    }
}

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
    ("function", Kind::Function),
    ("table", Kind::Table),
    ("class", Kind::Class),
    ("env", Kind::Inert),
    ("default_struct", Kind::Inert),
];

pub(super) struct Document<'a> {
    pub map: &'a Map,
    pub kind: Kind,
    pub since: Version,
    pub namespace: &'a Ident,
    pub tags: &'a Tags,
    /// The API version that is being generated.
    pub target: Version,
}

impl<'a> Document<'a> {
    pub fn new(
        map: &'a Map,
        namespace: &'a Ident,
        tags: &'a Tags,
        target: Version,
    ) -> Result<Self, Diagnostic> {
        let mut document = Self { map, kind: Kind::Inert, since: Version::FIRST, namespace, tags, target };
        let read = || {
            let entry = map.require("type")?;
            let name = entry.text()?;
            let kind = KINDS.iter().find(|kind| kind.0 == name).ok_or_else(|| {
                let known: Vec<_> = KINDS.iter().map(|kind| kind.0).collect();
                let error = entry.error(format_args!("unknown kind of document `{name}`"));
                error.help(format_args!("the kinds are {}", known.join(", "))).suggest(name, known)
            })?;
            Ok((kind.1, version(map)?))
        };
        (document.kind, document.since) = read().map_err(|error: Diagnostic| error.within(&document))?;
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

    pub fn item<T>(&self, is: T) -> Result<Item<T>, Diagnostic> {
        self.item_named(self.required("name")?, is)
    }

    pub fn item_named<T>(&self, name: Ident, is: T) -> Result<Item<T>, Diagnostic> {
        let origin = self.map.require("name")?.origin.clone();
        Ok(Item {
            name,
            namespace: self.namespace.clone(),
            class: self.class("class")?,
            since: self.since,
            is,
            origin,
        })
    }

    /// A description may be keyed by version, and then the newest that applies counts.
    pub fn description<'m>(&self, map: &'m Map) -> Result<&'m str, Diagnostic> {
        let Some(entry) = map.get("desc") else { return Ok("") };
        match &entry.value {
            Node::Map(versions) => {
                let keyed = |text: &'m Entry| {
                    Ok((text.key.parse::<Version>().map_err(|cause| text.error(cause))?, text.text()?))
                };
                let texts = versions.entries.iter().map(keyed).collect::<Result<Vec<_>, Diagnostic>>()?;
                let applying = texts.iter().filter(|(version, _)| *version <= self.target).max();
                Ok(applying.or(texts.iter().min()).map_or("", |(_, text)| text))
            }
            _ => entry.text().map_err(|error| error.help(QUOTE_NOTES)),
        }
    }

    /// The name as the spec writes it; a function's includes its class.
    pub fn spelled_name(&self) -> Option<String> {
        let text = |key| self.map.get(key).and_then(|entry| entry.text().ok());
        let class = text("class").filter(|_| text("type") == Some("function"));
        Some(format!("{}{}", class.unwrap_or_default(), text("name")?))
    }

    /// The entries under `key`, which must be there, though a misspelt one is the likelier fault.
    pub fn list(&self, key: &str) -> Result<Vec<&'a Map>, Diagnostic> {
        let keys = || self.map.entries.iter().map(|entry| &*entry.key);
        match self.map.get(key) {
            Some(entry) => entry.maps(),
            None if nearest(key, keys()) == Some(key) => Ok(Vec::new()),
            None => self.map.require(key).map(|_| Vec::new()),
        }
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = KINDS
            .iter()
            .find(|kind| kind.1 == self.kind && kind.1 != Kind::Inert)
            .map_or("document", |kind| kind.0);
        f.write_str(kind)?;
        self.spelled_name().map_or(Ok(()), |name| write!(f, " `{name}`"))
    }
}

pub(super) fn version(map: &Map) -> Result<Version, Diagnostic> {
    map.get("version")
        .map_or(Ok(Version::FIRST), |entry| entry.text()?.parse().map_err(|cause| entry.error(cause)))
}

/// The newest enumerator of the API's version enum, or else the newest version that the YAML names.
/// Faults are passed over here, and reported when the documents are lowered.
pub(super) fn newest_version(sections: &[Section], tags: &Tags, description: &Description) -> Version {
    fn text<'m>(map: &'m Map, key: &str) -> Option<&'m str> {
        map.get(key)?.text().ok()
    }
    fn children(map: &Map) -> impl Iterator<Item = &Map> {
        map.entries.iter().filter_map(|entry| entry.maps().ok()).flatten()
    }
    let documents = || sections.iter().flat_map(|section| section.files.iter().flatten());
    let wanted = description.version_enum.as_deref();
    let version_enum =
        documents().find(|map| text(map, "name").is_some_and(|name| Some(&*tags.substitute(name)) == wanted));
    let enumerators = version_enum.into_iter().flat_map(children);
    let declared = enumerators
        .filter_map(|entry| u32::try_from(integer(text(entry, "value")?)?).ok())
        .map(Version::unpack);
    let named =
        || documents().flat_map(|map| children(map).chain([map])).filter_map(|map| version(map).ok()).max();
    declared.max().or_else(named).unwrap_or(Version::FIRST)
}
