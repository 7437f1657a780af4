//! What `$x` and its like stand for.

use crate::model::Namespace;
use crate::syntax::Ident;

pub(super) struct Tags(Vec<(char, Ident)>);

impl Tags {
    pub fn new<'a>(namespaces: impl IntoIterator<Item = &'a Namespace>) -> Self {
        Self(namespaces.into_iter().filter_map(|it| Some((it.tag?, it.name.clone()))).collect())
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
