//! What zetrace knows of the API, as JSON: layouts, names, and which memory is valid when.
//!
//! The spec's notes are loose, so a pointer is marked to be read only where they leave no doubt.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::model::{Enum, Field, Record, Type};
use crate::names;
use crate::plan::{FunctionPlan, Plan};
use crate::syntax::{Base, CType, Count, Direction, Ident, Primitive};

const POINTER_SIZE: u64 = 8;

pub(super) fn schema(plan: &Plan) -> String {
    let mut schema = Schema { plan, ids: HashMap::new(), types: Vec::new(), chains: Vec::new() };
    let functions: Vec<_> = plan.traced().map(|planned| schema.function(planned)).collect();
    // One item on each line, so that a spec update makes a readable diff.
    let list = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n");
    let chains: Vec<_> = schema.chains.into_iter().map(|(_, chain)| chain).collect();
    format!(
        "{{\"api\":\"{}\",\n\"functions\":[\n{}\n],\n\"chains\":[\n{}\n],\n\"types\":[\n{}\n]}}\n",
        plan.api.version,
        list(&functions),
        list(&chains),
        list(&schema.types),
    )
}

/// Types and chains are numbered as they are first met.
struct Schema<'a> {
    plan: &'a Plan<'a>,
    ids: HashMap<String, usize>,
    types: Vec<Value>,
    /// With the type of their `stype`.
    chains: Vec<(CType, Value)>,
}

impl<'a> Schema<'a> {
    fn function(&mut self, planned: &FunctionPlan) -> Value {
        let (name, signature) = (&planned.function.name, &planned.function.def);
        let unread = self.plan.tools.map_or(&[][..], |tools| &tools.unread);
        let mut extents = Vec::new();
        for (place, param) in signature.params.iter().enumerate() {
            extents.push(match self.chain_parameter(planned, param) {
                Some(stype) => Some(json!({ "chain": self.chain(&stype) })),
                None => self.argument_extent(&signature.params, place),
            });
        }
        let (mut params, mut offset) = (Vec::new(), 0);
        for (place, param) in signature.params.iter().enumerate() {
            let is_count = extents.contains(&Some(json!({ "count-behind": place })));
            let when = match param.notes.direction {
                Direction::In => "before",
                // Any other `[in,out]` memory is often uninitialised, or names only a capacity.
                Direction::InOut if is_count => "both",
                Direction::InOut | Direction::Out => "after",
            };
            let extent =
                extents[place].clone().filter(|_| !unread.contains(&format!("{name}.{}", param.name)));
            let ty = self.parameter_type(param);
            let mut field = self.field(&param.name, &ty, offset, extent.map(|extent| (when, extent)));
            if planned.releases == Some(&param.name) {
                field["life"] = "releases".into();
            } else if planned.creates && when == "after" && self.leads_to_object(&ty) {
                field["life"] = "creates".into();
            }
            params.push(field);
            offset += self.size(&ty);
        }
        json!({ "name": name, "returns": self.id(&signature.returns), "params": params })
    }

    /// The type of `stype` in the chain that a `pNext` parameter starts: its namespace's, or else the first one's.
    fn chain_parameter(&self, planned: &FunctionPlan, param: &Field) -> Option<CType> {
        if &*param.name != "pNext" || !param.ty.is(Primitive::Void, 1) {
            return None;
        }
        let first = &self.plan.api.namespaces.first()?.name;
        let names = [&planned.function.namespace, first].map(|namespace| names::structure_type(namespace));
        names.iter().find(|name| self.plan.index.types.contains_key(&***name)).map(CType::named)
    }

    /// An array parameter is a pointer.
    fn parameter_type(&self, param: &Field) -> CType {
        let ty = self.plan.index.resolve(&param.ty);
        CType { pointers: ty.pointers + usize::from(ty.array.is_some()), array: None, ..ty }
    }

    fn leads_to_object(&self, ty: &CType) -> bool {
        ty.is(Primitive::Void, 2)
            || ty.pointers == 1 && matches!(self.plan.index.definition(ty), Some(Type::Handle))
    }

    fn argument_extent(&self, params: &[Field], place: usize) -> Option<Value> {
        let (param, ty) = (&params[place], self.parameter_type(&params[place]));
        let size = self.size(&pointee(&ty)?);
        if size == 0 {
            None
        } else if param.notes.range.is_some() {
            self.range(param, params, true)
        } else if ty.is(Primitive::Char, 1) && ty.is_const {
            Some("text".into())
        } else if ty.is(Primitive::Char, 1) {
            // A buffer for text comes straight after the pointer to its size.
            let before = place.checked_sub(1)?;
            self.is_integer(&params[before], 1).then(|| json!({ "count-behind": before }))
        } else {
            // A pointer to bytes is a buffer of unknown length, unless they are C's booleans under some name.
            let is_buffer = size == 1 && param.ty.name().is_none();
            (!is_buffer).then(|| "one".into())
        }
    }

    fn member_extent(&self, member: &Field, siblings: &[Field]) -> Option<Value> {
        let ty = self.plan.index.resolve(&member.ty);
        if self.size(&pointee(&ty)?) == 0 {
            None
        } else if member.notes.range.is_some() {
            self.range(member, siblings, false)
        } else if ty.is(Primitive::Char, 1) && ty.is_const {
            Some("text".into())
        } else {
            // A pointer to a bare number is a buffer, or an address on the device.
            (ty.pointers == 1 && self.record(&ty).is_some()).then(|| "one".into())
        }
    }

    /// A count behind a pointer is of use only among arguments, where it is seen before the driver changes it.
    fn range(&self, field: &Field, siblings: &[Field], is_argument: bool) -> Option<Value> {
        let range = field.notes.range.as_ref().filter(|range| range.start == 0)?;
        let place = |name: &Ident, pointers| {
            siblings.iter().position(|sibling| sibling.name == *name && self.is_integer(sibling, pointers))
        };
        match &range.end {
            Count::Fixed(count) => Some(json!({ "fixed": count })),
            Count::Field(name) | Count::Pointee(name) => match (place(name, 0), place(name, 1)) {
                (Some(place), _) => Some(json!({ "count": place })),
                (_, Some(place)) if is_argument => Some(json!({ "count-behind": place })),
                _ => None,
            },
        }
    }

    fn is_integer(&self, field: &Field, pointers: usize) -> bool {
        let ty = self.plan.index.resolve(&field.ty);
        matches!(ty.base, Base::Primitive(Primitive::Integer { .. }))
            && ty.pointers == pointers
            && ty.array.is_none()
    }

    fn record(&self, ty: &CType) -> Option<&'a Record> {
        self.plan.index.definition(ty)?.record()
    }

    fn field(&mut self, name: &str, ty: &CType, offset: u64, read: Option<(&str, Value)>) -> Value {
        let mut field = json!({ "name": name, "type": self.id(ty), "offset": offset });
        if let Some(read) = read {
            field["read"] = json!(read);
        }
        field
    }

    fn members(&mut self, ty: &CType, record: &Record, is_union: bool) -> Vec<Value> {
        let offsets = &self.plan.layouts.record(ty.name().unwrap()).offsets;
        let member = |(place, member): (usize, &Field)| {
            let read = match self.stype(record) {
                _ if is_union => None,
                Some(stype) if place == 1 => Some(("both", json!({ "chain": self.chain(&stype) }))),
                _ => {
                    let when = if member.notes.direction == Direction::In { "before" } else { "after" };
                    self.member_extent(member, &record.members).map(|extent| (when, extent))
                }
            };
            self.field(&member.name, &member.ty, offsets[place], read)
        };
        record.members.iter().enumerate().map(member).collect()
    }

    /// The type of a struct's `stype`, if it can stand in a chain.
    fn stype(&self, record: &Record) -> Option<CType> {
        let [stype, next, ..] = &record.members[..] else { return None };
        (&*stype.name == "stype" && next.ty.is(Primitive::Void, 1))
            .then(|| self.plan.index.resolve(&stype.ty))
    }

    fn chain(&mut self, stype: &CType) -> usize {
        if let Some(id) = self.chains.iter().position(|(known, _)| known == stype) {
            return id;
        }
        let id = self.chains.len();
        self.chains.push((stype.clone(), Value::Null));
        let stype_id = self.id(stype);
        let header = self.chain_header(&format!("{stype} header"), stype_id, id);

        let mut announced = HashMap::new();
        for item in &self.plan.api.types {
            if let Some(record) =
                item.def.record().filter(|record| self.stype(record).as_ref() == Some(stype))
            {
                announced.extend(record.stypes.iter().map(|announcer| (&announcer.name, &item.name)));
            }
        }
        // For each value, the struct that each of its names announces, if any.
        let mut claims = BTreeMap::<u32, BTreeSet<Option<&Ident>>>::new();
        if let Some(Type::Enum(definition)) = self.plan.index.definition(stype) {
            for entry in &definition.entries {
                claims.entry(entry.value as u32).or_default().insert(announced.get(&entry.name).copied());
            }
        }
        let (mut links, mut ambiguous) = (BTreeMap::new(), None);
        for (value, structs) in claims {
            if structs.len() > 1 {
                links.insert(value, *ambiguous.get_or_insert_with(|| self.ambiguous_header(stype, id)));
            } else if let Some(Some(name)) = structs.first() {
                links.insert(value, self.id(&CType::named(name)));
            }
        }
        self.chains[id].1 = json!({ "header": header, "links": links });
        id
    }

    /// What all structs of a chain start with.
    fn chain_header(&mut self, name: &str, stype: usize, chain: usize) -> usize {
        let next = CType { pointers: 1, ..CType::plain(Base::Primitive(Primitive::Void)) };
        let members = [
            json!({ "name": "stype", "type": stype, "offset": 0 }),
            self.field("pNext", &next, POINTER_SIZE, Some(("both", json!({ "chain": chain })))),
        ];
        self.types.push(json!({ "name": name, "size": 2 * POINTER_SIZE, "is": { "struct": members } }));
        self.types.len() - 1
    }

    /// For a value that two structs claim. Its `stype` shows as a number, since either name could be wrong.
    fn ambiguous_header(&mut self, stype: &CType, chain: usize) -> usize {
        let name = format!("ambiguous {stype}");
        self.types.push(json!({ "name": name, "size": self.size(stype), "is": { "enum": {} } }));
        self.chain_header(&format!("{name} header"), self.types.len() - 1, chain)
    }

    fn size(&self, ty: &CType) -> u64 {
        let ty = self.plan.index.resolve(ty);
        let element = match (&ty.base, self.plan.index.definition(&ty)) {
            _ if ty.pointers > 0 => POINTER_SIZE,
            (Base::Primitive(primitive), _) => primitive.size().map_or(0, u64::from),
            (_, Some(Type::Handle | Type::Callback(_))) => POINTER_SIZE,
            (_, Some(Type::Enum(definition))) => self.size(&definition.integer),
            (_, Some(Type::Struct(_) | Type::Union(_))) => {
                self.plan.layouts.record(ty.name().unwrap()).whole.size
            }
            _ => 0,
        };
        element * u64::from(ty.array.unwrap_or(1))
    }

    fn id(&mut self, ty: &CType) -> usize {
        let mut ty = self.plan.index.resolve(ty);
        ty.is_const &= ty.pointers > 0;
        let (name, id) = (ty.to_string(), self.types.len());
        if let Some(&known) = self.ids.get(&name) {
            return known;
        }
        // Numbered first, since a type may lead back to itself.
        self.ids.insert(name.clone(), id);
        self.types.push(Value::Null);
        self.types[id] = json!({ "name": name, "size": self.size(&ty), "is": self.shape(&ty) });
        id
    }

    fn shape(&mut self, ty: &CType) -> Value {
        if ty.array.is_some() {
            return json!({ "array": self.id(&CType { array: None, ..ty.clone() }) });
        }
        if let Some(target) = pointee(ty) {
            return json!({ "pointer": self.id(&target) });
        }
        match (&ty.base, self.plan.index.definition(ty)) {
            (Base::Primitive(Primitive::Char), _) => "char".into(),
            (Base::Primitive(Primitive::Float | Primitive::Double), _) => "float".into(),
            (Base::Primitive(Primitive::Integer { signed: true, .. }), _) => "signed".into(),
            (Base::Primitive(Primitive::Integer { .. } | Primitive::Bool), _) => "unsigned".into(),
            (_, Some(Type::Handle | Type::Callback(_))) => "address".into(),
            (_, Some(Type::Struct(record))) => json!({ "struct": self.members(ty, record, false) }),
            (_, Some(Type::Union(record))) => json!({ "union": self.members(ty, record, true) }),
            (Base::Named(name), Some(Type::Enum(definition))) => self.enumeration(name, definition),
            _ => "opaque".into(),
        }
    }

    fn enumeration(&self, name: &Ident, definition: &Enum) -> Value {
        let mask = u64::MAX >> (64 - 8 * self.size(&definition.integer).clamp(1, 8));
        // Reversed, so that the first name of a value is the one that stays.
        let mut names = BTreeMap::new();
        names.extend(definition.entries.iter().rev().map(|entry| (entry.value as u64 & mask, &entry.name)));
        match definition.bits {
            Some(_) => json!({ "flags": names }),
            None if Some(name) == self.plan.config.result.get_ref().name() => {
                json!({ "status": names })
            }
            None => json!({ "enum": names }),
        }
    }
}

fn pointee(ty: &CType) -> Option<CType> {
    let pointers = ty.pointers.checked_sub(1).filter(|_| ty.array.is_none())?;
    Some(CType { pointers, ..ty.clone() })
}
