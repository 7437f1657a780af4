//! Lowers enums, and those that extend another.

use super::constants::as_c;
use super::document::Document;
use super::{Lowering, version};
use crate::diagnostic::Diagnostic;
use crate::front::yaml::Map;
use crate::model::{Enum, Enumerator, Item, Type};
use crate::names;
use crate::syntax::{AnswerType, Base, CType, Ident, Primitive, evaluate, is_name_character};

/// An enumerator of a structure type, and the name of the struct that it announces.
pub(super) type Announcement = (Ident, Enumerator);

impl Lowering<'_> {
    pub(super) fn enumeration(
        &mut self,
        document: &Document,
        announcements: &mut Vec<Announcement>,
    ) -> Result<Enum, Diagnostic> {
        let name: Ident = document.required("name")?;
        let bits = names::flag_bits(&name);
        let base: Option<CType> = document.optional("base")?;
        let is_extension = document.flag("extend")?;
        let prefix = match document.map.get("prefix") {
            Some(entry) => document.text(entry)?,
            None => names::enumerator_prefix(bits.as_ref().unwrap_or(&name)),
        };
        let is_flags = bits.is_some() || document.flag("flags")?;
        let has_queries = document.flag("typed_etors")?;
        let word = base.clone().or(is_flags.then(|| plain(Primitive::U32)));

        let (mut entries, mut defined, mut previous) = (Vec::new(), Vec::new(), None);
        for map in document.list("etors")? {
            // Entries are numbered before they are filtered.
            let next = match (previous, is_flags) {
                (None, _) if is_extension => None,
                (None, false) => Some(0),
                (Some(previous), false) => Some(previous + 1),
                (None | Some(..=0), true) => Some(1),
                (Some(previous), true) => Some(2 << i128::ilog2(previous).min(64)),
            };
            let lowered = self.enumerator(document, map, &prefix, next, word.as_ref());
            let Some(mut entry) = self.take(document, lowered) else {
                previous = previous.or(Some(0));
                continue;
            };
            previous = Some(entry.value);
            if has_queries {
                entry.answer = answer_type(document, map);
            }
            if self.macros.insert(entry.name.to_string(), as_c(entry.value)).is_none() {
                defined.push(entry.name.clone());
            }
            let is_in_force = self
                .take(document, version::of(map, document.target))
                .is_some_and(|since| since <= document.target);
            if is_in_force && !self.yields(document, &entry.name, &entry.origin) {
                if let Some(announced) = announced_struct(document, &name, map) {
                    announcements.push((announced, entry.clone()));
                }
                entries.push(entry);
            }
        }
        // Another enum cannot use these, or the order of documents would matter.
        for name in defined {
            self.macros.remove(&*name);
        }

        let mut implied = Vec::new();
        if document.map.get("prefix").is_none() && base.is_none() {
            let mut imply = |suffix, value| {
                let name = Ident::derived(format!("{prefix}{suffix}"));
                implied.push(Enumerator::new(name, value, &document.map.origin));
            };
            if let Some(last) = entries.last()
                && name.ends_with("version_t")
            {
                imply("CURRENT", last.value);
            }
            imply("FORCE_UINT32", i32::MAX.into());
        }
        let is_signed = entries.iter().any(|entry| entry.value < 0);
        let integer = base.unwrap_or(plain(if is_signed { Primitive::I32 } else { Primitive::U32 }));
        Ok(Enum { integer, bits, is_flags, entries, implied })
    }

    /// `next` is the value of an entry that states none. `word` is the enum's integer type, if that is known.
    fn enumerator(
        &self,
        document: &Document,
        map: &Map,
        prefix: &str,
        next: Option<i128>,
        word: Option<&CType>,
    ) -> Result<Enumerator, Diagnostic> {
        let entry = map.require("name")?;
        let name =
            format!("{prefix}{}", document.text(entry)?).parse().map_err(|cause| entry.error(cause))?;
        let Some(stated) = map.get("value") else {
            let error = || {
                entry
                    .error("the first entry of an extension needs a `value`")
                    .help("it would count from 0 again")
            };
            return Ok(Enumerator::new(name, next.ok_or_else(error)?, &entry.origin));
        };
        let text = document.text(stated)?;
        let Some(mut value) = evaluate(&text, &self.macros) else {
            let help = "write a C expression of numbers, macros, earlier entries, `$X_BIT(n)` and `$X_MAKE_VERSION(a, b)`";
            return Err(stated.error("the value is not an integer").help(help));
        };
        // A complement is a pattern of bits, and no negative number.
        if let (true, Some(word)) = (text.contains('~'), word) {
            value = word.convert(value).unwrap_or(value);
        }
        Ok(Enumerator::new(name, value, &entry.origin))
    }

    pub(super) fn extend(&mut self, extension: Item<Type>) {
        let base = self.api.types.iter_mut().find(|item| item.name == extension.name);
        if let Some(Item { def: Type::Enum(base), .. }) = base
            && let Type::Enum(added) = extension.def
        {
            base.entries.extend(added.entries);
        } else if !self.broken.contains(&*extension.name) {
            let error = Diagnostic::error(
                &extension.origin,
                format_args!("there is no enum `{}` to extend", extension.name),
            );
            self.diagnostics.push_with_suggestion(
                error,
                &extension.name,
                self.api.types.iter().map(|item| &*item.name),
            );
        }
    }
}

fn plain(primitive: Primitive) -> CType {
    CType::plain(Base::Primitive(primitive))
}

/// The description of a structure type starts with the name of its struct.
fn announced_struct(document: &Document, enum_name: &str, entry: &Map) -> Option<Ident> {
    if !enum_name.ends_with("_structure_type_t") {
        return None;
    }
    let description = document.tags.substitute(document.description(entry).ok()?);
    description.split(|c| !is_name_character(c)).next()?.parse().ok()
}

/// The description of a query starts with the type of its answer: `[uint32_t]` or `[char[]]`.
fn answer_type(document: &Document, entry: &Map) -> Option<AnswerType> {
    let text = document.description(entry).ok()?.trim_start().strip_prefix('[')?;
    let end = text.find(']')?;
    let end = if text[..end].contains('[') { end + 1 } else { end };
    document.tags.substitute(&text[..end]).parse().ok()
}
