//! Finds a model's items by name, and sees through typedefs.

use std::collections::HashMap;

use crate::model::{Api, Enum, Function, Item, Type};
use crate::syntax::{Base, CType};

/// The longest chain of typedefs, bases or members within members.
pub(crate) const DEEPEST_TYPE: usize = 64;

pub(crate) struct Index<'api> {
    pub types: HashMap<&'api str, &'api Item<Type>>,
    pub functions: HashMap<&'api str, &'api Function>,
}

impl<'api> Index<'api> {
    pub fn new(api: &'api Api) -> Self {
        let mut types: HashMap<_, _> = api.types.iter().map(|item| (&*item.name, item)).collect();
        for item in &api.types {
            if let Type::Enum(Enum { bits: Some(bits), .. }) = &item.def {
                types.entry(bits).or_insert(item);
            }
        }
        Self { types, functions: api.functions.iter().map(|item| (&*item.name, item)).collect() }
    }

    /// The item that is the type's base, pointers aside.
    pub fn item(&self, ty: &CType) -> Option<&'api Item<Type>> {
        self.types.get(&**ty.name()?).copied()
    }

    pub fn definition(&self, ty: &CType) -> Option<&'api Type> {
        Some(&self.item(ty)?.def)
    }

    /// The same type, with no typedef in it.
    pub fn resolve(&self, ty: &CType) -> CType {
        let mut ty = ty.clone();
        for _ in 0..DEEPEST_TYPE {
            let Some(item) = self.item(&ty) else { break };
            let Type::Alias(target) = &item.def else {
                ty.base = Base::Named(item.name.clone());
                break;
            };
            if target.pointers > 0 {
                ty.is_const = target.is_const;
            }
            ty.pointers += target.pointers;
            ty.base = target.base.clone();
        }
        ty
    }
}
