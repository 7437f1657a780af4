//! The schema of the traced functions, and of every type that their arguments lead to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reads::{Read, Reads};
use super::{FunctionPlan, Plan};
use crate::model::{self, Enum, Record};
use crate::schema::{Chain, Field, Function, Life, Schema, Shape, Type, When};
use crate::syntax::{Base, CType, Direction, Ident, Primitive};

const POINTER_SIZE: u32 = 8;

impl Plan<'_> {
    /// Its functions and types are in the order of their names.
    pub fn schema(&self) -> Schema<String> {
        let reads = Reads::new(self);
        let mut builder = Builder { plan: self, reads: &reads, pending: Vec::new(), types: BTreeMap::new() };
        let functions = self.traced().map(|planned| builder.function(planned)).collect();
        let chains = reads.chains.iter().map(|stype| builder.chain(stype)).collect();
        while let Some(ty) = builder.pending.pop() {
            if !builder.types.contains_key(&ty.to_string()) {
                let shape = builder.shape(&ty);
                builder.define(ty.to_string(), builder.size(&ty), shape);
            }
        }
        Schema {
            api: self.api.version.to_string(),
            types: builder.types.into_values().collect(),
            chains,
            functions,
        }
    }
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    reads: &'a Reads<'a>,
    /// Types that have been referred to, and may not be in `types` yet.
    pending: Vec<CType>,
    types: BTreeMap<String, Type<String>>,
}

impl Builder<'_> {
    fn refer(&mut self, ty: &CType) -> String {
        let mut ty = self.plan.index.resolve(ty);
        ty.is_const &= ty.pointers > 0;
        let name = ty.to_string();
        self.pending.push(ty);
        name
    }

    fn define(&mut self, name: String, size: u32, is: Shape<String>) -> String {
        self.types.insert(name.clone(), Type { name: name.clone(), size, is });
        name
    }

    fn size(&self, ty: &CType) -> u32 {
        // The check limits a struct to 1 GiB.
        self.reads.size(&self.plan.index.resolve(ty)).unwrap_or(0) as u32
    }

    fn field(&mut self, name: &str, ty: &CType, offset: u32, read: Read) -> Field<String> {
        Field { name: name.into(), ty: self.refer(ty), offset, read, life: None }
    }

    fn function(&mut self, planned: &FunctionPlan) -> Function<String> {
        let signature = &planned.function.def;
        let (mut params, mut offset) = (Vec::new(), 0u32);
        for (param, read) in signature.params.iter().zip(self.reads.of_parameters(planned)) {
            params.push(Field {
                life: self.life(planned, param),
                ..self.field(&param.name, &param.ty, offset, read)
            });
            offset = offset.saturating_add(self.size(&param.ty));
        }
        Function { name: planned.function.name.to_string(), returns: self.refer(&signature.returns), params }
    }

    fn life(&self, planned: &FunctionPlan, param: &model::Field) -> Option<Life> {
        let ty = self.plan.index.resolve(&param.ty);
        let is_handle =
            ty.pointers == 1 && matches!(self.plan.index.definition(&ty), Some(model::Type::Handle));
        let receives_object =
            param.notes.direction != Direction::In && (is_handle || ty.is(Primitive::Void, 2));
        if planned.releases == Some(&param.name) {
            Some(Life::Releases)
        } else if planned.creates && receives_object {
            Some(Life::Creates)
        } else {
            None
        }
    }

    fn chain(&mut self, stype: &Ident) -> Chain<String> {
        let mut announced = HashMap::new();
        for item in &self.plan.api.types {
            if let Some(record) = item.def.record()
                && self.reads.stype(record).as_ref() == Some(stype)
            {
                announced.extend(record.stypes.iter().map(|announcer| (&announcer.name, &item.name)));
            }
        }
        // For each value, the struct that each of its names announces, if any.
        let mut claims = BTreeMap::<u32, BTreeSet<Option<&Ident>>>::new();
        if let Some(model::Type::Enum(enumeration)) = self.plan.index.definition(&CType::named(stype)) {
            for entry in &enumeration.entries {
                claims.entry(entry.value as u32).or_default().insert(announced.get(&entry.name).copied());
            }
        }
        let mut links = BTreeMap::new();
        for (value, structs) in claims {
            if structs.len() > 1 {
                // This `stype` shows as a number, since either name could be wrong.
                let size = self.size(&CType::named(stype));
                let number = self.define(format!("ambiguous {stype}"), size, Shape::Enum(BTreeMap::new()));
                links.insert(value, self.chain_header(stype, number));
            } else if let Some(Some(name)) = structs.first() {
                links.insert(value, self.refer(&CType::named(name)));
            }
        }
        let named = self.refer(&CType::named(stype));
        Chain { header: self.chain_header(stype, named), links }
    }

    /// What all structs of a chain start with. `shown` is the type that their `stype` is shown as.
    fn chain_header(&mut self, stype: &Ident, shown: String) -> String {
        let name = format!("{shown} header");
        let next = CType { pointers: 1, ..CType::plain(Base::Primitive(Primitive::Void)) };
        let read = self.reads.chain(stype).map(|extent| (When::Both, extent));
        let members = vec![
            Field { name: "stype".into(), ty: shown, offset: 0, read: None, life: None },
            self.field("pNext", &next, POINTER_SIZE, read),
        ];
        self.define(name, 2 * POINTER_SIZE, Shape::Struct(members))
    }

    fn shape(&mut self, ty: &CType) -> Shape<String> {
        if ty.array.is_some() {
            return Shape::Array(self.refer(&CType { array: None, ..ty.clone() }));
        }
        if let Some(target) = ty.pointee() {
            return Shape::Pointer(self.refer(&target));
        }
        match (&ty.base, self.plan.index.definition(ty)) {
            (Base::Primitive(Primitive::Char), _) => Shape::Char,
            (Base::Primitive(Primitive::Float | Primitive::Double), _) => Shape::Float,
            (Base::Primitive(Primitive::Integer { signed: true, .. }), _) => Shape::Signed,
            (Base::Primitive(Primitive::Integer { .. } | Primitive::Bool), _) => Shape::Unsigned,
            (_, Some(model::Type::Handle | model::Type::Callback(_))) => Shape::Address,
            (Base::Named(name), Some(model::Type::Struct(record))) => {
                let reads = self.reads;
                Shape::Struct(self.members(name, record, |place| reads.of_member(record, place)))
            }
            (Base::Named(name), Some(model::Type::Union(record))) => {
                Shape::Union(self.members(name, record, |_| None))
            }
            (Base::Named(name), Some(model::Type::Enum(enumeration))) => self.enumeration(name, enumeration),
            _ => Shape::Opaque,
        }
    }

    fn members(&mut self, name: &Ident, record: &Record, read: impl Fn(usize) -> Read) -> Vec<Field<String>> {
        let offsets = &self.plan.layouts.record(name).offsets;
        let mut members = Vec::new();
        for (place, member) in record.members.iter().enumerate() {
            members.push(self.field(&member.name, &member.ty, offsets[place] as u32, read(place)));
        }
        members
    }

    fn enumeration(&self, name: &Ident, enumeration: &Enum) -> Shape<String> {
        let mask = u64::MAX >> (64 - 8 * self.size(&enumeration.integer));
        let mut names = BTreeMap::new();
        for entry in &enumeration.entries {
            names.entry(entry.value as u64 & mask).or_insert_with(|| entry.name.to_string());
        }
        if enumeration.bits.is_some() {
            Shape::Flags(names)
        } else if Some(name) == self.plan.status.ty.name() {
            Shape::Status(names)
        } else {
            Shape::Enum(names)
        }
    }
}
