//! The schema of the traced functions, and of every type that their arguments lead to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reads::{Read, Reads};
use super::{Attachment, FunctionPlan, Handling, Plan, StatusPlace};
use crate::model::{self, Enum, Record};
use crate::schema::meaning::{Meaning, Rules, Types};
use crate::schema::{
    Answer, Chain, Extent, Field, Function, Life, Qualifier, Schema, Shape, Traits, Type, When,
};
use crate::syntax::{Base, CType, Contents, Direction, Ident, Primitive};

const POINTER_SIZE: u32 = 8;

impl Plan<'_> {
    /// Its functions and types are in the order of their names. A stand-in that has no wrapper comes last.
    pub(super) fn describe(&self, mut rules: Rules) -> Schema<String> {
        let mut left_out = self.functions.iter().filter(|planned| planned.handling == Handling::Excluded);
        rules.is_partial = left_out.any(|FunctionPlan { function, described, .. }| {
            let mut notes =
                function.def.params.iter().map(|param| &param.notes).chain([&function.def.result]);
            described.meaning.has_effect() || notes.any(|it| it.alloc || it.retain || it.release)
        });
        let reads = Reads::new(self);
        let listed = &rules.types.clone();
        let mut builder =
            Builder { plan: self, reads: &reads, listed, pending: Vec::new(), types: BTreeMap::new() };
        let mut functions: Vec<_> = self.traced().map(|planned| builder.function(planned)).collect();
        let has_provisional =
            self.config.opencl_layer.as_ref().is_some_and(|layer| !layer.provisional.is_empty());
        if has_provisional || self.config.symbols.is_some() {
            functions.push(builder.stand_in());
        }
        let chains = reads.chains.iter().map(|stype| builder.chain(stype)).collect();
        while let Some(ty) = builder.pending.pop() {
            if !builder.types.contains_key(&ty.to_string()) {
                builder.add(&ty);
            }
        }
        let code = |value: &i128| builder.stored(*value, &self.status.ty);
        Schema {
            name: self.name().into(),
            api: self.api.version.to_string(),
            success: code(&self.status.success_number),
            notices: self.status.notices.as_ref().map(|codes| codes.iter().map(code).collect()),
            rules: Some(rules),
            types: builder.types.into_values().collect(),
            chains,
            functions,
        }
    }
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    reads: &'a Reads<'a>,
    listed: &'a Types,
    /// Types that have been referred to, and may not be in `types` yet.
    pending: Vec<CType>,
    types: BTreeMap<String, Type<String>>,
}

impl<'a> Builder<'a> {
    /// Sees through typedefs, but for that of an integer which the meanings list as an address or a handle.
    fn resolve(&self, ty: &CType) -> CType {
        let Types { contexts, queues, events, memory, addresses } = self.listed;
        let mut step = ty.clone();
        while let Some(model::Item { name, def: model::Type::Alias(target), .. }) =
            self.plan.index.item(&step)
        {
            let is_in = |names: &Vec<String>| names.iter().any(|it| **it == **name);
            if is_in(addresses) {
                return CType {
                    base: Base::Primitive(Primitive::Void),
                    is_const: false,
                    pointers: step.pointers + 1,
                    ..step
                };
            }
            if [contexts, queues, events, memory].into_iter().any(is_in) {
                return step;
            }
            (step.base, step.pointers) = (target.base.clone(), step.pointers + target.pointers);
        }
        self.plan.index.resolve(ty)
    }

    fn refer(&mut self, ty: &CType) -> String {
        let mut ty = self.resolve(ty);
        ty.is_const &= ty.pointers > 0;
        let name = ty.to_string();
        self.pending.push(ty);
        name
    }

    fn define(&mut self, name: String, size: u32, is: Shape<String>) -> String {
        self.insert(Type { name, size, is, signed: false, answers: BTreeMap::new() })
    }

    fn insert(&mut self, ty: Type<String>) -> String {
        let name = ty.name.clone();
        self.types.insert(name.clone(), ty);
        name
    }

    fn add(&mut self, ty: &CType) {
        let (is, mut answers) = (self.shape(ty), BTreeMap::new());
        let enumeration = self.enum_of(ty);
        for entry in enumeration.iter().flat_map(|it| &it.entries) {
            if let Some(answer) = &entry.answer {
                let element = self.refer(&answer.element);
                let answer = if answer.is_array { Answer::Many(element) } else { Answer::One(element) };
                answers.entry(self.stored(entry.value, ty)).or_insert(answer);
            }
        }
        let signed = enumeration.is_some_and(|it| is_signed(&it.integer));
        self.insert(Type { name: ty.to_string(), size: self.size(ty), is, signed, answers });
    }

    fn enum_of(&self, ty: &CType) -> Option<&'a Enum> {
        let ty = self.plan.index.resolve(ty);
        if ty.pointers > 0 || ty.is_array() { None } else { self.plan.index.definition(&ty)?.enumeration() }
    }

    /// The value's bytes as this integer type holds them, read without a sign.
    fn stored(&self, value: i128, ty: &CType) -> u64 {
        value as u64 & u64::MAX >> (64 - 8 * self.size(ty))
    }

    /// A result type that is a plain integer is a result code only where it is used as one.
    fn status(&mut self) -> String {
        let ty = &self.plan.status.ty;
        if self.enum_of(ty).is_some() {
            return self.refer(ty);
        }
        let (is, signed) = (Shape::Status(BTreeMap::new()), is_signed(&self.plan.index.resolve(ty)));
        self.insert(Type {
            name: format!("{ty} status"),
            size: self.size(ty),
            is,
            signed,
            answers: BTreeMap::new(),
        })
    }

    fn pointer_to(&mut self, target: String) -> String {
        self.define(format!("{target}*"), POINTER_SIZE, Shape::Pointer(target))
    }

    /// The type that a field is shown as, which its notes may decide.
    fn shown_type(&mut self, field: &model::Field, read: Read) -> String {
        let ty = self.plan.index.resolve(&field.ty);
        match (&field.notes.contents, ty.pointee()) {
            _ if field.notes.status => {
                let status = self.status();
                self.pointer_to(status)
            }
            (Some(Contents::Text(_)), Some(_)) if read.is_some() => self.refer(&text(ty.pointers)),
            (Some(Contents::Bytes(_) | Contents::Typed { .. }), Some(_))
                if read.is_some() && !ty.is(Primitive::Void, 1) =>
            {
                self.refer(&CType { base: Base::Primitive(Primitive::Void), pointers: 1, ..ty })
            }
            (Some(Contents::Pairs(Some(keys))), Some(element)) => {
                let mut names = BTreeMap::new();
                for enumeration in
                    [&CType::named(keys), &element].into_iter().filter_map(|ty| self.enum_of(ty))
                {
                    names.extend(self.names(enumeration));
                }
                let key =
                    self.define(format!("{element} or {keys}"), self.size(&element), Shape::Enum(names));
                self.pointer_to(key)
            }
            _ => self.refer(&field.ty),
        }
    }

    fn size(&self, ty: &CType) -> u32 {
        // The check limits a struct to 1 GiB.
        self.reads.size(&self.plan.index.resolve(ty)).unwrap_or(0) as u32
    }

    fn field(
        &mut self,
        field: &model::Field,
        siblings: &[model::Field],
        offset: u32,
        read: Read,
    ) -> Field<String> {
        let qualifiers = self.reads.qualifiers(field, siblings);
        Field { qualifiers, ..plain_field(&field.name, self.shown_type(field, read), offset, read) }
    }

    fn function(&mut self, planned: &FunctionPlan) -> Function<String> {
        let (signature, meaning) = (&planned.function.def, &planned.described.meaning);
        let (mut params, mut offset) = (Vec::new(), 0u32);
        for (param, read) in signature.params.iter().zip(self.reads.of_parameters(planned)) {
            params.push(Field {
                life: self.life(planned, param),
                ..self.field(param, &signature.params, offset, read)
            });
            offset = offset.saturating_add(self.size(&param.ty));
        }
        let result = self.plan.index.resolve(&signature.returns);
        let traits = Traits {
            status: if let StatusPlace::Parameter(place) = planned.status { Some(place) } else { None },
            returns_text: match signature.result.contents {
                Some(Contents::Text(_)) => result.pointers == 1,
                Some(_) => false,
                None => result.is(Primitive::Char, 1) && result.is_const,
            },
            returns_new: (signature.result.alloc || makes(meaning, "return"))
                && self.size(&result) == POINTER_SIZE,
            stands_in: matches!(self.plan.attachment,
                Some(Attachment::Xpti(xpti)) if *xpti.stand_in.get_ref() == planned.function.name),
            lacks_meaning: false,
            is_variadic: signature.is_variadic,
        };
        let returns = match planned.status {
            StatusPlace::Returned => self.status(),
            _ if traits.returns_text => self.refer(&text(1)),
            _ => self.refer(&signature.returns),
        };
        let (name, meaning) = (planned.function.symbol().to_string(), meaning.clone().into());
        Function { name, returns, params, traits, meaning, verdict: Default::default() }
    }

    /// Stands for the calls that a recorder passes on without knowing their parameters or their result.
    fn stand_in(&mut self) -> Function<String> {
        let name = Ident::derived("name".into());
        Function {
            name: format!("{}Undecoded", self.plan.name()),
            returns: self.refer(&"void".parse().expect("a C type")),
            params: vec![plain_field(&name, self.refer(&text(1)), 0, Some((When::Before, Extent::Text)))],
            traits: Traits { stands_in: true, ..Traits::default() },
            meaning: Default::default(),
            verdict: Default::default(),
        }
    }

    fn life(&self, planned: &FunctionPlan, param: &model::Field) -> Option<Life> {
        let ty = self.plan.index.resolve(&param.ty);
        let is_handle =
            ty.pointers == 1 && matches!(self.plan.index.definition(&ty), Some(model::Type::Handle));
        let receives_object =
            param.notes.direction != Direction::In && (is_handle || ty.is(Primitive::Void, 2));
        let meaning = &planned.described.meaning;
        let makes_all = meaning.creates.as_ref().is_some_and(|creates| creates.object.is_none());
        if param.notes.release || meaning.frees.as_ref().is_some_and(|frees| frees.object.text == *param.name)
        {
            Some(Life::Releases)
        } else if makes_all && receives_object
            || (param.notes.alloc || makes(meaning, &param.name)) && ty.pointers > 0
        {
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
        Chain { header: self.chain_header(stype, named), links, foreign: BTreeSet::new() }
    }

    /// What all structs of a chain start with. `shown` is the type that their `stype` is shown as.
    fn chain_header(&mut self, stype: &Ident, shown: String) -> String {
        let name = format!("{shown} header");
        let next = CType { pointers: 1, ..CType::plain(Base::Primitive(Primitive::Void)) };
        let read = self.reads.chain(stype).map(|extent| (When::Both, extent));
        let members = vec![
            plain_field("stype", shown, 0, None),
            plain_field("pNext", self.refer(&next), POINTER_SIZE, read),
        ];
        self.define(name, 2 * POINTER_SIZE, Shape::Struct(members))
    }

    fn shape(&mut self, ty: &CType) -> Shape<String> {
        if let Some((_, row)) = ty.rows() {
            return Shape::Array(self.refer(&row));
        }
        if let Some(target) = ty.pointee() {
            return Shape::Pointer(self.refer(&target));
        }
        match (&ty.base, self.plan.index.definition(ty)) {
            (Base::Primitive(Primitive::Char), _) => Shape::Char,
            (Base::Primitive(Primitive::Float | Primitive::Double), _) => Shape::Float,
            (Base::Primitive(Primitive::Integer { signed: true, .. }), _) => Shape::Signed,
            (Base::Primitive(Primitive::Integer { .. } | Primitive::Bool), _) => Shape::Unsigned,
            (_, Some(model::Type::Handle | model::Type::Callback(_) | model::Type::Alias(_))) => {
                Shape::Address
            }
            (Base::Named(name), Some(model::Type::Struct(record))) => {
                let reads = self.reads;
                Shape::Struct(self.members(name, record, |place| reads.of_member(record, place)))
            }
            (Base::Named(name), Some(model::Type::Union(record))) => {
                let mut members = self.members(name, record, |_| None);
                for (member, described) in members.iter_mut().zip(&record.members) {
                    member.qualifiers.extend(described.notes.tag.as_ref().and_then(|tag| self.tag(tag)));
                    member.qualifiers.extend(self.reads.size_outside(name, described));
                }
                Shape::Union(members)
            }
            (Base::Named(name), Some(model::Type::Enum(enumeration))) => self.enumeration(name, enumeration),
            _ => Shape::Opaque,
        }
    }

    fn members(&mut self, name: &Ident, record: &Record, read: impl Fn(usize) -> Read) -> Vec<Field<String>> {
        let offsets = &self.plan.layouts.record(name).offsets;
        let mut members = Vec::new();
        for (place, member) in record.members.iter().enumerate() {
            members.push(self.field(member, &record.members, offsets[place] as u32, read(place)));
        }
        members
    }

    fn tag(&self, enumerator: &Ident) -> Option<Qualifier> {
        let mut enums = self.plan.api.types.iter().filter_map(|item| item.def.enumeration());
        enums.find_map(|enumeration| {
            let entry = enumeration.entries.iter().find(|entry| entry.name == *enumerator)?;
            Some(Qualifier::Tag(self.stored(entry.value, &enumeration.integer)))
        })
    }

    /// Of several names for one value, the first.
    fn names(&self, enumeration: &Enum) -> BTreeMap<u64, String> {
        let mut names = BTreeMap::new();
        for entry in &enumeration.entries {
            names
                .entry(self.stored(entry.value, &enumeration.integer))
                .or_insert_with(|| entry.name.to_string());
        }
        names
    }

    fn enumeration(&self, name: &Ident, enumeration: &Enum) -> Shape<String> {
        let names = self.names(enumeration);
        if enumeration.is_flags {
            Shape::Flags(names)
        } else if Some(name) == self.plan.index.resolve(&self.plan.status.ty).name() {
            Shape::Status(names)
        } else {
            Shape::Enum(names)
        }
    }
}

/// Whether a call makes an object in this parameter, or in `return`.
fn makes(meaning: &Meaning, place: &str) -> bool {
    meaning.made().is_some_and(|object| object.text == place)
}

fn plain_field(name: &str, ty: String, offset: u32, read: Option<(When, Extent)>) -> Field<String> {
    Field { name: name.into(), ty, offset, read, life: None, qualifiers: Vec::new() }
}

fn text(pointers: usize) -> CType {
    CType { is_const: true, pointers, ..CType::plain(Base::Primitive(Primitive::Char)) }
}

fn is_signed(integer: &CType) -> bool {
    integer.range().is_some_and(|range| *range.start() < 0)
}
