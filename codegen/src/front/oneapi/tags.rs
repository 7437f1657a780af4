//! What `$x` and its like stand for.

use std::collections::HashSet;

use crate::model::Namespace;
use crate::syntax::{Ident, is_name_character};

/// The tag of the namespace that a folder is about.
pub(super) const OWN: char = 'x';

pub(super) struct Tags {
    namespaces: Vec<(char, Ident)>,
    extra: Option<Extra>,
}

/// In an extra folder `$x` is that folder's namespace, except in a name that only the spec has.
struct Extra {
    namespace: Ident,
    of_spec_alone: HashSet<String>,
}

impl Tags {
    pub fn new<'a>(namespaces: impl IntoIterator<Item = &'a Namespace>) -> Self {
        let namespaces = namespaces.into_iter().filter_map(|it| Some((it.tag?, it.name.clone())));
        Self { namespaces: namespaces.collect(), extra: None }
    }

    /// For an extra folder. `declared` are the folder's own names, as it spells them.
    pub fn within<'a>(
        self,
        namespace: &Ident,
        of_spec: &HashSet<String>,
        declared: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut of_spec_alone = of_spec.clone();
        for name in declared.filter(|name| name.starts_with('$')) {
            of_spec_alone.remove(&self.substitute(name));
        }
        Self { extra: Some(Extra { namespace: namespace.clone(), of_spec_alone }), ..self }
    }

    /// `$x` gives `ze`, and `$X` gives `ZE`. An unknown tag stays, and is then no identifier.
    pub fn substitute(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (word, rest) = piece.split_at(piece.find(|c| !is_name_character(c)).unwrap_or(piece.len()));
            result += &self.name(word).unwrap_or_else(|| format!("${word}"));
            result += rest;
        }
        result
    }

    /// `word` follows a `$`.
    fn name(&self, word: &str) -> Option<String> {
        let letter = word.chars().next()?;
        let spell = |namespace: &str| match letter.is_ascii_uppercase() {
            true => namespace.to_ascii_uppercase() + &word[1..],
            false => namespace.to_owned() + &word[1..],
        };
        let tagged = self.namespaces.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(&letter));
        let in_spec = tagged.map(|(_, namespace)| spell(namespace));
        if let Some(extra) = &self.extra
            && letter.eq_ignore_ascii_case(&OWN)
            && in_spec.as_ref().is_none_or(|name| !extra.of_spec_alone.contains(name))
        {
            return Some(spell(&extra.namespace));
        }
        in_spec
    }
}
