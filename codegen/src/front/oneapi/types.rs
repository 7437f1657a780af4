//! Lowers typedefs, handles, enums, structs, unions and callbacks.

use std::collections::HashMap;

use super::document::{Document, Kind};
use super::{Lowering, version};
use crate::diagnostic::Diagnostic;
use crate::front::yaml::Map;
use crate::index::{DEEPEST_TYPE, Index};
use crate::model::{Constant, Enum, Enumerator, Field, Item, Record, Signature, Type};
use crate::names;
use crate::syntax::{Base, CType, Ident, Notes, Primitive, integer};

/// The integer constants, which array lengths may name.
pub(super) type Lengths = HashMap<Ident, i128>;

/// What can only be settled once every type is known.
#[derive(Default)]
struct Pending<'a> {
    bases: Vec<(usize, Ident, &'a Document<'a>)>,
    /// Each structure-type enumerator, and the struct that it announces.
    stypes: Vec<(Ident, Enumerator)>,
    /// Enums that only add entries to the enum of their name.
    extensions: Vec<Item<Type>>,
}

impl Lowering<'_> {
    pub(super) fn types<'a>(&mut self, documents: &[&'a Document<'a>]) {
        let integers = self.api.constants.iter().filter_map(|item| match item.def {
            Constant::Integer(value) => Some((item.name.clone(), value)),
            Constant::Text(_) => None,
        });
        let lengths: Lengths = integers.collect();
        let mut pending = Pending::default();
        for &document in documents {
            let ty = self.definition(document, &lengths, &mut pending).transpose();
            let Some(item) = ty.and_then(|ty| self.take(document, ty.and_then(|ty| document.item(ty))))
            else {
                continue;
            };
            if document.kind == Kind::Enum && self.take(document, document.flag("extend")) == Some(true) {
                pending.extensions.push(item);
                continue;
            }
            if document.kind == Kind::Struct
                && let Some(Some(base)) = self.take(document, document.optional("base"))
            {
                pending.bases.push((self.api.types.len(), base, document));
            }
            self.api.types.push(item);
        }
        for extension in pending.extensions {
            self.extend(extension);
        }
        self.inherit(&pending.bases);
        self.attach_stypes(pending.stypes);
    }

    fn definition(
        &mut self,
        document: &Document,
        lengths: &Lengths,
        pending: &mut Pending,
    ) -> Result<Option<Type>, Diagnostic> {
        let mut record = || {
            self.fields(document, "members", lengths).map(|members| Record { members, stypes: Vec::new() })
        };
        Ok(Some(match document.kind {
            Kind::Typedef => Type::Alias(document.required("value")?),
            Kind::Handle => document.optional("alias")?.map_or(Type::Handle, Type::Alias),
            Kind::Opaque => Type::Opaque,
            Kind::Struct => Type::Struct(record()?),
            Kind::Union => Type::Union(record()?),
            Kind::Enum => Type::Enum(self.enumeration(document, pending)?),
            Kind::Callback => {
                let params = self.fields(document, "params", lengths)?;
                Type::Callback(Signature { returns: document.required("returntype")?, failure: None, params })
            }
            _ => return Ok(None),
        }))
    }

    /// The members or parameters that are no newer than the API.
    pub(super) fn fields(
        &mut self,
        document: &Document,
        key: &str,
        lengths: &Lengths,
    ) -> Result<Vec<Field>, Diagnostic> {
        let lowered = document.list(key)?.into_iter().map(|map| field(document, map, lengths));
        Ok(lowered.filter_map(|field| self.take(document, field).flatten()).collect())
    }

    fn enumeration(&mut self, document: &Document, pending: &mut Pending) -> Result<Enum, Diagnostic> {
        let name: Ident = document.required("name")?;
        let bits = names::flag_bits(&name);
        let own_prefix = document.map.get("prefix").map(|entry| document.text(entry)).transpose()?;
        let prefix =
            own_prefix.clone().unwrap_or_else(|| names::enumerator_prefix(bits.as_ref().unwrap_or(&name)));

        let mut entries = Vec::new();
        let mut previous: Option<i128> = None;
        for map in document.list("etors")? {
            // Entries are numbered before they are filtered.
            let next = match (previous, &bits) {
                (None, None) => 0,
                (Some(previous), None) => previous + 1,
                (None | Some(..=0), Some(_)) => 1,
                (Some(previous), Some(_)) => 2 << previous.ilog2().min(64),
            };
            let lowered =
                enumerator(document, map, &prefix, next).and_then(|entry| Ok((entry, version::of(map)?)));
            let Some((entry, since)) = self.take(document, lowered) else { continue };
            previous = Some(entry.value);
            if since <= document.target {
                if name.ends_with("_structure_type_t") {
                    pending.stypes.extend(announced_struct(document, map).map(|name| (name, entry.clone())));
                }
                entries.push(entry);
            }
        }

        let signed = entries.iter().any(|entry| entry.value < 0);
        let usual = CType::plain(Base::Primitive(if signed { Primitive::I32 } else { Primitive::U32 }));
        let integer = document.optional("base")?;
        let mut implied = Vec::new();
        if own_prefix.is_none() && integer.is_none() {
            let mut imply = |suffix, value| {
                implied.push(Enumerator {
                    name: Ident::derived(format!("{prefix}{suffix}")),
                    value,
                    origin: document.map.origin.clone(),
                });
            };
            if let Some(last) = entries.last().filter(|_| name.ends_with("version_t")) {
                imply("CURRENT", last.value);
            }
            imply("FORCE_UINT32", i32::MAX.into());
        }
        Ok(Enum { integer: integer.unwrap_or(usual), bits, entries, implied })
    }

    fn extend(&mut self, extension: Item<Type>) {
        let base = self.api.types.iter_mut().find(|item| item.name == extension.name);
        if let Some(Item { def: Type::Enum(base), .. }) = base
            && let Type::Enum(added) = extension.def
        {
            base.entries.extend(added.entries);
        } else if !self.broken.contains(&*extension.name) {
            let message = format_args!("there is no enum `{}` to extend", extension.name);
            let known = self.api.types.iter().map(|item| &*item.name);
            self.diagnostics
                .push(Diagnostic::error(&extension.origin, message).suggest(&extension.name, known));
        }
    }

    /// Puts each base's members first.
    fn inherit(&mut self, derived: &[(usize, Ident, &Document)]) {
        let places: HashMap<&str, usize> =
            self.api.types.iter().enumerate().map(|(at, item)| (&*item.name, at)).collect();
        let bases: HashMap<usize, &Ident> = derived.iter().map(|(at, base, _)| (*at, base)).collect();
        let mut inherited = Vec::new();
        for (at, base, document) in derived {
            let origin = document.map.get("base").map_or(&document.map.origin, |entry| &entry.origin);
            let place = |name: &Ident| {
                places.get(&**name).copied().filter(|&at| matches!(self.api.types[at].def, Type::Struct(_)))
            };
            let chain: Vec<_> =
                std::iter::successors(place(base), |at| place(bases.get(at)?)).take(DEEPEST_TYPE).collect();
            let error = match chain.len() {
                0 if self.broken.contains(&**base) => continue,
                0 if self.diagnostics.is_full() => Diagnostic::error(origin, "unknown base struct"),
                0 => Diagnostic::error(origin, format_args!("unknown base struct `{base}`"))
                    .suggest(base, places.keys().copied()),
                DEEPEST_TYPE => Diagnostic::error(origin, "the struct contains itself, through its base"),
                _ => {
                    let members = chain.iter().rev().flat_map(|&at| self.api.types[at].def.fields());
                    inherited.push((*at, members.cloned().collect::<Vec<_>>()));
                    continue;
                }
            };
            self.diagnostics.push(error.within(document));
        }
        for (at, members) in inherited {
            if let Type::Struct(record) = &mut self.api.types[at].def {
                record.members.splice(..0, members);
            }
        }
    }

    fn attach_stypes(&mut self, stypes: Vec<(Ident, Enumerator)>) {
        let index = Index::new(&self.api);
        let mut by_struct: HashMap<Ident, Vec<Enumerator>> = HashMap::new();
        for (name, stype) in stypes {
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

fn field(document: &Document, map: &Map, lengths: &Lengths) -> Result<Option<Field>, Diagnostic> {
    if version::of(map)? > document.target {
        return Ok(None);
    }
    let (name_entry, type_entry) = (map.require("name")?, map.require("type")?);
    let mut ty: CType = document.parse(type_entry)?;
    let declarator = document.text(name_entry)?;
    let mut name = &*declarator;
    if let Some((bare, length)) = declarator.strip_suffix(']').and_then(|text| text.split_once('[')) {
        name = bare.trim_end();
        if let Kind::Function | Kind::Callback = document.kind {
            // As in C, a parameter that is written as an array is a pointer.
            ty = format!("{}*", document.text(type_entry)?)
                .parse()
                .map_err(|cause| type_entry.error(cause))?;
        } else if let Some(value) = integer(length).or_else(|| lengths.get(length.trim()).copied()) {
            ty.array =
                Some(value.try_into().map_err(|_| name_entry.error("the array length is out of range"))?);
        } else {
            let error = name_entry.error(format_args!("unknown array length `{length}`"));
            return Err(error.suggest(length, lengths.keys().map(|name| &**name)));
        }
    }
    let name = name.parse().map_err(|cause| name_entry.error(cause))?;
    Ok(Some(Field {
        name,
        ty,
        notes: Notes::parse(document.description(map)?),
        origin: type_entry.origin.clone(),
    }))
}

fn enumerator(document: &Document, map: &Map, prefix: &str, next: i128) -> Result<Enumerator, Diagnostic> {
    let entry = map.require("name")?;
    let suffix = document.text(entry)?;
    let name = format!("{prefix}{suffix}").parse().map_err(|cause| entry.error(cause))?;
    let value = match map.get("value") {
        None => next,
        Some(value) => integer(value.text()?).ok_or_else(|| {
            value
                .error("the value is not an integer")
                .help("write decimal, hex, `$X_BIT(n)` or `$X_MAKE_VERSION(a, b)`")
        })?,
    };
    Ok(Enumerator { name, value, origin: entry.origin.clone() })
}

/// A structure type's description starts with the name of its struct.
fn announced_struct(document: &Document, entry: &Map) -> Option<Ident> {
    let description = document.tags.substitute(document.description(entry).ok()?);
    description.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?.parse().ok()
}
