//! The model while it is drafted, and the names that it has taken.

use std::collections::HashSet;

use crate::diagnostic::Origin;
use crate::model::{Api, Enum, Enumerator, Item, Provenance, Signature, Type};
use crate::names;
use crate::syntax::{Base, CType, Ident, Primitive, Spelling, Version, is_name_character};

pub(super) struct Draft {
    pub api: Api,
    pub namespace: Ident,
    taken: HashSet<String>,
}

impl Draft {
    pub fn new(namespace: Ident) -> Self {
        let primitives = Primitive::ALL.iter().flat_map(|it| [it.rust_name(), it.c_name()]);
        let mut taken =
            HashSet::from_iter(names::RESERVED.iter().copied().chain(primitives).map(String::from));
        taken.extend(
            [&names::container(&namespace), &names::driver_container(&namespace), &namespace]
                .map(Ident::to_string),
        );
        Self { api: Api::empty(Version::FIRST), namespace, taken }
    }

    fn item<T>(&self, name: Ident, def: T) -> Item<T> {
        let (namespace, since) = (self.namespace.clone(), Version::FIRST);
        Item {
            name,
            namespace,
            class: None,
            since,
            def,
            spelled: None,
            provenance: Provenance::Spec,
            origin: Origin::Unknown,
        }
    }

    /// A function cannot be renamed, so all are admitted before any type gets its name.
    pub fn admit(&mut self, function: &str) -> Result<Ident, String> {
        let name = function.parse().map_err(|_| "has a name that Rust cannot have")?;
        let item =
            self.item(name, Signature::new(CType::plain(Base::Primitive(Primitive::Void)), Vec::new()));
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

    pub fn add_function(&mut self, name: Ident, signature: Signature) {
        self.api.functions.push(self.item(name, signature));
    }

    pub fn add_type(&mut self, name: Ident, spelled: Option<Spelling>, def: Type) -> CType {
        let named = CType::named(&name);
        self.api.types.push(Item { spelled, ..self.item(name, def) });
        named
    }

    /// The dialect would take an enum whose name ends so for flags, and derive a second name.
    pub fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name) && !name.ends_with("_flags_t")
    }

    /// `wanted`, or that with underscores after it. gcc allows more in a name than Rust does, and made-up names grow long.
    pub fn claim(&mut self, wanted: &str) -> Ident {
        let mut name =
            String::from_iter(wanted.chars().take(150).map(|c| if is_name_character(c) { c } else { '_' }));
        while !self.is_free(&name) {
            name.push('_');
        }
        self.taken.insert(name.clone());
        Ident::derived(name)
    }

    /// A value whose name is taken shows as a number.
    pub fn named_values(&mut self, integer: CType, values: impl IntoIterator<Item = (String, i128)>) -> Type {
        let mut entries = Vec::new();
        for (name, value) in values {
            if let Ok(ident) = name.parse()
                && self.taken.insert(name)
            {
                entries.push(Enumerator::new(ident, value, &Origin::Unknown));
            }
        }
        Type::Enum(Enum { integer, bits: None, is_flags: false, entries, implied: Vec::new() })
    }

    /// Rust lets no parameter have the name of a type or a constant. Those names are known only at the end.
    pub fn rename_parameters(&mut self) {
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
    }
}
