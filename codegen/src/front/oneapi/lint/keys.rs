//! Keys that are repeated, misspelt, misplaced or unknown.

use std::collections::HashSet;

use super::Lint;
use crate::diagnostic::Diagnostic;
use crate::front::oneapi::document::Kind;
use crate::front::yaml::{Entry, Map, Node};

#[derive(Clone, Copy)]
pub(super) struct Keys {
    /// Lowering misses these by itself.
    required: &'static [&'static str],
    /// Without one of these, the layer would silently be another.
    optional: &'static [&'static str],
    /// If one of these is repeated, two entries have run together.
    opening: &'static [&'static str],
}

const fn document(required: &'static [&'static str], optional: &'static [&'static str]) -> Keys {
    Keys { required, optional, opening: &["type"] }
}

pub(super) const FIELD: Keys = Keys {
    required: &["type", "name"],
    optional: &["version", "desc", "tag", "offset", "bits"],
    opening: &["type", "name"],
};
pub(super) const ENUMERATOR: Keys =
    Keys { required: &["name"], optional: &["value", "version"], opening: &["name"] };
pub(super) const RETURNS: Keys = Keys { required: &["type"], optional: &["failure", "desc"], opening: &[] };
pub(super) const SLOT: Keys = Keys {
    required: &["function"],
    optional: &["name", "reserved", "version"],
    opening: &["function", "reserved"],
};

/// `None` for a document that adds nothing to the ABI.
pub(super) fn of_document(kind: Kind) -> Option<Keys> {
    Some(match kind {
        Kind::Header => document(&["type"], &["version", "ordinal"]),
        Kind::Macro => document(&["type", "name", "value"], &["class", "version", "condition"]),
        Kind::Typedef => document(&["type", "name", "value"], &["class", "version", "spelled"]),
        Kind::Handle => document(&["type", "name"], &["class", "version", "alias", "spelled"]),
        Kind::Opaque => document(&["type", "name"], &["class", "version", "spelled"]),
        Kind::Enum => document(
            &["type", "name", "etors"],
            &["class", "version", "prefix", "base", "extend", "flags", "typed_etors", "spelled"],
        ),
        Kind::Struct => {
            document(&["type", "name", "members"], &["class", "version", "base", "size", "align", "spelled"])
        }
        Kind::Union => {
            document(&["type", "name", "members"], &["class", "version", "tag", "size", "align", "spelled"])
        }
        Kind::Callback => {
            document(&["type", "name", "params", "returntype", "return"], &["class", "version", "spelled"])
        }
        Kind::Function => document(
            &["type", "name", "params"],
            &["class", "version", "ordinal", "returns", "loader_only", "symbol", "variadic", "slot"],
        ),
        Kind::Table => document(&["type", "name", "slots"], &["class", "version", "getter"]),
        Kind::Class | Kind::Inert => return None,
    })
}

/// Upstream's keys that change nothing in a layer.
const PROSE: &[&str] = &["altvalue", "convention", "decl", "desc", "ordinal", "requires", "success"];

/// Keys that change the ABI where they belong, and where that is.
const ELSEWHERE: &[(&str, &str)] = &[
    ("alias", "only a handle has an `alias`"),
    ("base", "only a struct or an enum has a `base`"),
    ("etors", "only an enum has `etors`"),
    ("extend", "only an enum can extend another"),
    ("failure", "write `returns: { type: TYPE, failure: VALUE }`"),
    ("members", "only a struct or a union has `members`; declare an inner one by itself"),
    ("params", "only a function or a callback has `params`; declare a callback by itself"),
    ("slots", "only a table has `slots`"),
];

/// Other words for a key.
const SYNONYMS: &[(&str, &str)] = &[
    ("description", "desc"),
    ("ret", "returns"),
    ("returntype", "returns"),
    ("val", "value"),
    ("ver", "version"),
];

impl Lint<'_> {
    pub(super) fn keys(&mut self, map: &Map, known: Keys) {
        let mut seen = HashSet::new();
        for entry in &map.entries {
            let key = &*entry.key;
            if known.required.contains(&key) || known.optional.contains(&key) {
                if !seen.insert(key) {
                    self.report(repeated(entry, known));
                }
            } else if !PROSE.contains(&key) && !self.diagnostics.is_full() {
                self.report(unknown(entry, map, known));
            }
        }
    }
}

fn repeated(entry: &Entry, known: Keys) -> Diagnostic {
    let message = format!("`{}` is given twice, and the first would be dropped", entry.key);
    if known.opening.contains(&&*entry.key) {
        entry.error(message).help("put `---` between documents, and `- ` before each entry of a list")
    } else {
        Diagnostic::warning(
            &entry.origin,
            format_args!("`{}` is given twice, and the last counts", entry.key),
        )
    }
}

fn unknown(entry: &Entry, map: &Map, known: Keys) -> Diagnostic {
    let key = &*entry.key;
    let meant = known.optional.iter().find(|&&known| is_near(key, known) && !map.has_key(known));
    // Of a description only the notes count.
    let is_prose = meant == Some(&"desc") && matches!(&entry.value, Node::Text(text) if !text.contains('['));
    if let Some(meant) = meant
        && !is_prose
    {
        return entry
            .error(format_args!("unknown key `{key}`"))
            .help(format_args!("is it meant to be `{meant}`?"));
    }
    if let Some((_, help)) = ELSEWHERE.iter().find(|(name, _)| *name == key) {
        return entry.error(format_args!("`{key}` has no effect here")).help(help);
    }
    let keys = [known.required, known.optional].concat().join(", ");
    Diagnostic::warning(&entry.origin, format_args!("unknown key `{key}` is ignored"))
        .help(format_args!("the keys here are {keys}"))
}

/// Whether `word` looks like a slip for `known`.
pub(super) fn is_near(word: &str, known: &str) -> bool {
    let letters: String = word.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    let reach = if known.len() >= 6 { 2 } else { 1 };
    SYNONYMS.contains(&(&letters, known))
        || letters.len().abs_diff(known.len()) <= reach && strsim::osa_distance(&letters, known) <= reach
}
