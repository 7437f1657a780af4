//! Turns declarations into the model, under names that the generated Rust can have.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::declared::{self, Declared, Kind, Prototype, Ty};
use crate::diagnostic::Origin;
use crate::model::{Api, Enum, Enumerator, Field, Item, Provenance, Record, Signature, Type};
use crate::names;
use crate::syntax::{Base, CType, Ident, Notes, Primitive, Version};

pub(super) struct Describer<'a> {
    declared: &'a Declared,
    /// Where the library's own headers are. What a pointer leads to elsewhere is left opaque.
    own_folders: HashSet<&'a Path>,
    namespace: Ident,
    taken: HashSet<String>,
    described: HashMap<Key<'a>, Ident>,
    pub api: Api,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Typedef(&'a str),
    Record(usize),
    /// A record that is not looked into.
    Opaque(usize),
    Enum(usize),
}

impl<'a> Describer<'a> {
    pub fn new(declared: &'a Declared, namespace: Ident, own_folders: HashSet<&'a Path>) -> Self {
        let primitives = Primitive::ALL.iter().map(|primitive| primitive.rust_name());
        let mut taken: HashSet<_> =
            names::RESERVED.iter().copied().chain(primitives).map(String::from).collect();
        taken.extend(
            [names::container(&namespace), names::driver_container(&namespace)].map(|it| it.to_string()),
        );
        taken.insert(namespace.to_string());
        let api = Api::empty(Version::FIRST);
        Self { declared, own_folders, namespace, taken, described: HashMap::new(), api }
    }

    fn item<T>(&self, name: Ident, def: T) -> Item<T> {
        let (namespace, since) = (self.namespace.clone(), Version::FIRST);
        Item {
            name,
            namespace,
            class: None,
            since,
            def,
            provenance: Provenance::Spec,
            origin: Origin::Unknown,
        }
    }

    pub fn add_type(&mut self, name: &Ident, def: Type) -> CType {
        self.api.types.push(self.item(name.clone(), def));
        CType::named(name)
    }

    /// A function cannot be renamed, so all are admitted before any type gets its name.
    pub fn admit(&mut self, function: &declared::Function) -> Result<Ident, String> {
        if let Some(obstacle) = self.declared.obstacle_to_calls(&function.prototype) {
            return Err(obstacle);
        }
        let item = self.item(function.name.parse()?, Signature::new(primitive(Primitive::Void), Vec::new()));
        let needed = [
            item.name.clone(),
            item.pointer_type(),
            item.callback_type(),
            item.params_struct(),
            item.wrapper(),
        ];
        if let Some(name) = needed.iter().find(|name| self.taken.contains(&***name)) {
            return Err(format!("needs the name `{name}` in the generated Rust, which is taken"));
        }
        self.taken.extend(needed.map(|name| name.to_string()));
        Ok(item.name)
    }

    pub fn function(&mut self, name: Ident, prototype: &'a Prototype) {
        let signature = self.signature(&name, prototype);
        self.api.functions.push(self.item(name, signature));
    }

    /// `wanted`, or that with underscores after it.
    pub fn claim(&mut self, wanted: &str) -> Ident {
        let mut name = identifier(wanted);
        // The dialect would take such an enum for flags, and derive a second name.
        while name.ends_with("_flags_t") || !self.taken.insert(name.clone()) {
            name.push('_');
        }
        Ident::derived(name)
    }

    /// Rust lets no parameter have the name of a type or a constant. Those names are known only at the end.
    pub fn finish(mut self) -> Api {
        let functions: HashSet<_> = self.api.functions.iter().map(|it| it.name.to_string()).collect();
        let callbacks = self.api.types.iter_mut().filter_map(|item| match &mut item.def {
            Type::Callback(signature) => Some(signature),
            _ => None,
        });
        for signature in self.api.functions.iter_mut().map(|function| &mut function.def).chain(callbacks) {
            let mut own: HashSet<_> = signature.params.iter().map(|it| it.name.to_string()).collect();
            for param in &mut signature.params {
                let mut name = param.name.to_string();
                if self.taken.contains(&name) && !functions.contains(&name) {
                    while self.taken.contains(&name) || !own.insert(name.clone()) {
                        name.push('_');
                    }
                    param.name = Ident::derived(name);
                }
            }
        }
        self.api
    }

    fn signature(&mut self, owner: &str, prototype: &'a Prototype) -> Signature {
        let mut params = Vec::new();
        for (place, (name, ty)) in prototype.params.iter().enumerate() {
            let mut name = name.clone().unwrap_or(format!("{UNNAMED}{}", place + 1));
            while prototype.params[..]
                .iter()
                .enumerate()
                .any(|(at, it)| at != place && it.0.as_ref() == Some(&name))
            {
                name.push('_');
            }
            params.push(self.field(owner, &name, ty));
        }
        Signature::new(self.value(&prototype.returns, &format!("{owner}_result")), params)
    }

    fn field(&mut self, owner: &str, name: &str, ty: &'a Ty) -> Field {
        let ty = self.value(ty, &format!("{owner}_{name}"));
        Field { name: Ident::derived(identifier(name)), ty, notes: Notes::default(), origin: Origin::Unknown }
    }

    /// A type that has no obstacle. One without a name of its own gets `hint`.
    fn value(&mut self, ty: &'a Ty, hint: &str) -> CType {
        match &ty.kind {
            Kind::Primitive(it) => primitive(*it),
            Kind::Typedef(name) => self.typedef(name),
            Kind::Record(place) => self.record(*place, hint),
            Kind::Enum(place) => self.enumeration(*place, hint),
            Kind::Pointer(target) => self.pointer(target, hint),
            Kind::Array(element, length) => {
                let length = length.and_then(|it| self.declared.answer(it)).unwrap_or(0) as u32;
                // Rows lie one after another, so an array of arrays is one long array.
                let element = self.value(element, hint);
                CType { array: Some(length * element.array.unwrap_or(1)), ..element }
            }
            Kind::Function(_) | Kind::Unsupported(_) => primitive(Primitive::Void),
        }
    }

    fn pointer(&mut self, target: &'a Ty, hint: &str) -> CType {
        let declared = self.declared;
        let pointee = match declared.resolve(target) {
            Kind::Function(prototype) if declared.obstacle_to_calls(prototype).is_none() => {
                let Kind::Typedef(name) = &target.kind else {
                    let name = self.claim(&format!("{hint}_fn"));
                    return self.callback(&name, prototype);
                };
                return self.once(Key::Typedef(name), &format!("{name}_ptr"), |it, name| {
                    it.callback(name, prototype)
                });
            }
            &Kind::Record(place) if !self.is_looked_into(place) => {
                let name = declared.records[place].names.plain().unwrap_or(hint);
                self.once(Key::Opaque(place), name, |it, name| it.add_type(name, Type::Opaque))
            }
            Kind::Primitive(Primitive::Void) => self.value(target, hint),
            Kind::Array(..) => primitive(Primitive::Void),
            _ if declared.obstacle(target).is_some() => primitive(Primitive::Void),
            _ => self.value(target, hint),
        };
        let is_const = if pointee.pointers == 0 { declared.is_const(target) } else { pointee.is_const };
        CType { pointers: pointee.pointers + 1, is_const, ..pointee }
    }

    fn is_looked_into(&self, place: usize) -> bool {
        let folder = self.declared.records[place].file.parent();
        folder.is_some_and(|folder| self.own_folders.contains(folder))
            && self.declared.obstacle(&Kind::Record(place).into()).is_none()
    }

    /// The name is known before the type is described, since a struct may point to itself.
    fn once(
        &mut self,
        key: Key<'a>,
        wanted: &str,
        describe: impl FnOnce(&mut Self, &Ident) -> CType,
    ) -> CType {
        if let Some(name) = self.described.get(&key) {
            return CType::named(name);
        }
        let name = self.claim(wanted);
        self.described.insert(key, name.clone());
        describe(self, &name)
    }

    fn callback(&mut self, name: &Ident, prototype: &'a Prototype) -> CType {
        let signature = self.signature(name, prototype);
        self.add_type(name, Type::Callback(signature))
    }

    fn typedef(&mut self, name: &'a str) -> CType {
        let declared = self.declared;
        let target = &declared.typedefs[name];
        let is_own_name = match target.kind {
            Kind::Record(place) => declared.records[place].names.plain() == Some(name),
            Kind::Enum(place) => declared.enums[place].names.plain() == Some(name),
            _ => false,
        };
        if is_own_name || name.starts_with("__") || matches!(declared.resolve(target), Kind::Array(..)) {
            return self.value(target, name);
        }
        self.once(Key::Typedef(name), name, |it, name| {
            let pointee = match &target.kind {
                Kind::Pointer(pointee) => Some(declared.resolve(pointee)),
                _ => None,
            };
            let def = match (declared.resolve(target), pointee) {
                (Kind::Primitive(Primitive::Void), _) => Type::Opaque,
                (_, Some(Kind::Function(prototype))) if declared.obstacle_to_calls(prototype).is_none() => {
                    return it.callback(name, prototype);
                }
                (_, Some(&Kind::Record(place))) if declared.records[place].members.is_empty() => Type::Handle,
                _ => Type::Alias(it.value(target, &format!("{name}_target"))),
            };
            it.add_type(name, def)
        })
    }

    fn record(&mut self, place: usize, hint: &str) -> CType {
        let record = &self.declared.records[place];
        self.once(Key::Record(place), record.names.plain().unwrap_or(hint), |it, name| {
            let members = record.members.iter().map(|(member, ty)| it.field(name, member, ty)).collect();
            let def = Record { stypes: Vec::new(), members };
            it.add_type(name, if record.is_union { Type::Union(def) } else { Type::Struct(def) })
        })
    }

    fn enumeration(&mut self, place: usize, hint: &str) -> CType {
        let (declared, enumeration) = (self.declared, &self.declared.enums[place]);
        self.once(Key::Enum(place), enumeration.names.plain().unwrap_or(hint), |it, name| {
            let values =
                enumeration.entries.iter().filter_map(|(name, it)| Some((&**name, declared.answer(*it)?)));
            let size = enumeration.size.and_then(|size| declared.answer(size));
            let values = Vec::from_iter(values);
            let sign = if values.iter().any(|(_, value)| *value < 0) { "" } else { "u" };
            let is_wide =
                values.iter().any(|(_, value)| *value > u32::MAX.into() || *value < i32::MIN.into());
            let integer = format!("{sign}int{}_t", 8 * size.unwrap_or(if is_wide { 8 } else { 4 }));
            let def = it.named_values(integer.parse().expect("a C type"), values);
            it.add_type(name, def)
        })
    }

    pub fn named_values(&mut self, integer: CType, values: Vec<(&str, i128)>) -> Type {
        let entry = |(name, value)| Enumerator::new(self.claim(name), value, &Origin::Unknown);
        let entries = values.into_iter().map(entry).collect();
        Type::Enum(Enum { integer, bits: None, is_flags: false, entries, implied: Vec::new() })
    }
}

/// Followed by its place, this names a parameter that has no name in the header.
pub(super) const UNNAMED: &str = "arg";

fn primitive(primitive: Primitive) -> CType {
    CType::plain(Base::Primitive(primitive))
}

/// gcc allows more in a name than Rust does, and names that are made up can grow long.
fn identifier(name: &str) -> String {
    name.chars().take(150).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
