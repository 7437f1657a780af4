//! Lowers typedefs, handles, structs, unions and callbacks.

use std::collections::HashMap;

use super::document::{Document, Kind};
use super::enums::Announcement;
use super::{Lowering, version};
use crate::diagnostic::Diagnostic;
use crate::front::yaml::{Entry, Map};
use crate::index::{DEEPEST_TYPE, Index};
use crate::model::{Enumerator, Field, Item, Layout, Record, Signature, Type};
use crate::syntax::{CType, Ident, Notes, Placing, evaluate};

/// A struct that starts with the members of another.
struct Derived<'a> {
    /// Among the API's types.
    place: usize,
    base: Ident,
    document: &'a Document<'a>,
}

impl Lowering<'_> {
    pub(super) fn types<'a>(&mut self, documents: &[&'a Document<'a>]) {
        // These can only be settled once every type is known.
        let (mut extensions, mut derived, mut announcements) = (Vec::new(), Vec::new(), Vec::new());
        for &document in documents {
            let lowered = self.definition(document, &mut announcements);
            let Some(Some(item)) = self.take(document, lowered) else { continue };
            if document.is_extension() {
                extensions.push(item);
                continue;
            }
            if document.kind == Kind::Struct
                && let Some(Some(base)) = self.take(document, document.optional("base"))
            {
                derived.push(Derived { place: self.api.types.len(), base, document });
            }
            self.api.types.push(item);
        }
        for extension in extensions {
            self.extend(extension);
        }
        self.inherit(&derived);
        self.attach_stypes(announcements);
    }

    /// `None` for a document that declares no type.
    fn definition(
        &mut self,
        document: &Document,
        announcements: &mut Vec<Announcement>,
    ) -> Result<Option<Item<Type>>, Diagnostic> {
        let def = match document.kind {
            Kind::Typedef => Type::Alias(document.required("value")?),
            Kind::Handle => {
                let stated = self.config.types.get(&document.required::<Ident>("name")?).cloned();
                stated.or(document.optional("alias")?).map_or(Type::Handle, Type::Alias)
            }
            Kind::Opaque => Type::Opaque,
            Kind::Struct => Type::Struct(self.record(document)?),
            Kind::Union => Type::Union(self.record(document)?),
            Kind::Enum => Type::Enum(self.enumeration(document, announcements)?),
            Kind::Callback => {
                let params = self.fields(document, "params")?;
                let key =
                    if document.map.text("type") == Some("fptr_typedef") { "return" } else { "returntype" };
                Type::Callback(Signature::new(document.required(key)?, params))
            }
            _ => return Ok(None),
        };
        Ok(Some(Item { spelled: document.optional("spelled")?, ..document.item(def)? }))
    }

    fn record(&mut self, document: &Document) -> Result<Record, Diagnostic> {
        let mut record = Record::of(self.fields(document, "members")?);
        if document.map.has_key("size") || document.map.has_key("align") {
            let [size, align] = ["size", "align"].map(|key| count(document.map.require(key)?));
            record.stated = Some(Layout { size: size?.into(), align: align?.into() });
        }
        Ok(record)
    }

    /// The members or parameters that are no newer than the API.
    pub(super) fn fields(&mut self, document: &Document, key: &str) -> Result<Vec<Field>, Diagnostic> {
        let mut fields = Vec::new();
        for map in document.list(key)? {
            if self
                .take(document, version::of(map, document.target))
                .is_some_and(|since| since <= document.target)
            {
                let field = self.field(document, map);
                fields.extend(self.take(document, field));
            }
        }
        Ok(fields)
    }

    fn field(&self, document: &Document, map: &Map) -> Result<Field, Diagnostic> {
        let (name_entry, type_entry) = (map.require("name")?, map.require("type")?);
        let mut ty: CType = document.parse(type_entry)?;
        let declarator = document.text(name_entry)?;
        let mut name = &*declarator;
        if let Some((bare, lengths)) = declarator.strip_suffix(']').and_then(|text| text.split_once('[')) {
            name = bare.trim_end();
            let lengths =
                Vec::from_iter(lengths.split('[').map(|length| length.trim_end().trim_end_matches(']')));
            if ty.array.len() + lengths.len() > CType::DEEPEST {
                return Err(name_entry.error(format_args!("an array has at most {} lengths", CType::DEEPEST)));
            }
            if let Kind::Function | Kind::Callback = document.kind {
                if ty.is_array() || lengths.len() > 1 {
                    return Err(name_entry
                        .error("a parameter cannot be an array of arrays")
                        .help("write a pointer to an opaque type"));
                }
                // As in C, a parameter that is written as an array is a pointer.
                ty = format!("{}*", document.text(type_entry)?)
                    .parse()
                    .map_err(|cause| type_entry.error(cause))?;
            } else {
                for length in lengths.into_iter().rev() {
                    ty.array.insert(0, self.length(length, name_entry)?);
                }
            }
        }
        let name = name.parse().map_err(|cause| name_entry.error(cause))?;
        let mut notes = Notes::parse(&document.tags.substitute(document.description(map)?));
        if let Some(entry) = map.get("tag") {
            notes.tag = Some(document.parse(entry)?);
        }
        let mut placing = None;
        if let Some(entry) = map.get("offset").or(map.get("bits")) {
            if !matches!(document.kind, Kind::Struct | Kind::Union) {
                return Err(entry.error(format_args!("only a member can have `{}`", entry.key)));
            }
            let bits = map.get("bits").map(|entry| document.parse(entry)).transpose()?;
            placing = Some(Placing { offset: count(map.require("offset")?)?, bits });
        }
        Ok(Field { name, ty, notes, placing, origin: type_entry.origin.clone() })
    }

    fn length(&self, text: &str, entry: &Entry) -> Result<u32, Diagnostic> {
        let Some(value) = evaluate(text, &self.macros) else {
            let error = entry.error(format_args!("unknown array length `{text}`"));
            return Err(error.suggest(text, self.macros.keys().map(String::as_str)));
        };
        value.try_into().map_err(|_| entry.error("the array length is out of range"))
    }

    /// Puts each base's members first.
    fn inherit(&mut self, derived: &[Derived]) {
        let mut structs = HashMap::new();
        for (place, item) in self.api.types.iter().enumerate() {
            if let Type::Struct(_) = item.def {
                structs.insert(&*item.name, place);
            }
        }
        let bases: HashMap<usize, &str> = derived.iter().map(|it| (it.place, &*it.base)).collect();
        let mut inherited = Vec::new();
        for Derived { place, base, document } in derived {
            let origin = document.map.get("base").map_or(&document.map.origin, |entry| &entry.origin);
            let error = |message: &str| Diagnostic::error(origin, message).within(document);
            let (mut ancestors, mut next) = (Vec::new(), structs.get(&**base));
            while let Some(&ancestor) = next
                && ancestors.len() <= DEEPEST_TYPE
            {
                ancestors.push(ancestor);
                next = bases.get(&ancestor).and_then(|name| structs.get(name));
            }
            if ancestors.contains(place) {
                self.diagnostics.push(error("the struct contains itself, through its base"));
            } else if ancestors.len() > DEEPEST_TYPE {
                self.diagnostics.push(error(&format!(
                    "the bases are nested deeper than the limit of {DEEPEST_TYPE} types"
                )));
            } else if !ancestors.is_empty() {
                let members = ancestors.iter().rev().flat_map(|&at| self.api.types[at].def.fields());
                inherited.push((*place, members.cloned().collect::<Vec<_>>()));
            } else if !self.broken.contains(&**base) {
                let error = error(&format!("unknown base struct `{base}`"));
                self.diagnostics.push_with_suggestion(error, base, structs.keys().copied());
            }
        }
        for (place, members) in inherited {
            if let Type::Struct(record) = &mut self.api.types[place].def {
                record.members.splice(..0, members);
            }
        }
    }

    fn attach_stypes(&mut self, announcements: Vec<Announcement>) {
        let index = Index::new(&self.api);
        let mut by_struct: HashMap<Ident, Vec<Enumerator>> = HashMap::new();
        for (name, stype) in announcements {
            let name = index.resolve(&CType::named(&name)).name().cloned().unwrap_or(name);
            by_struct.entry(name).or_default().push(stype);
        }
        for item in &mut self.api.types {
            if let Type::Struct(record) = &mut item.def {
                record.stypes.extend(by_struct.remove(&item.name).unwrap_or_default());
            }
        }
    }
}

fn count(entry: &Entry) -> Result<u32, Diagnostic> {
    entry.text()?.parse().map_err(|_| entry.error(format_args!("`{}` must be a number of bytes", entry.key)))
}
