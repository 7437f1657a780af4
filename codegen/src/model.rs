//! The resolved API: plain data, and all that emitters see of the spec.
//! Serialised as it stands, it is the lock.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Origin;
use crate::syntax::{Base, CType, Ident, Notes, Value, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Api {
    pub format: u32,
    pub version: Version,
    pub namespaces: Vec<Namespace>,
    pub constants: Vec<Item<Constant>>,
    pub types: Vec<Item<Type>>,
    pub functions: Vec<Item<Signature>>,
    /// In the order of their container.
    pub tables: Vec<Item<Table>>,
    pub callback_table: Option<Item<Vec<CallbackGroup>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Namespace {
    pub name: Ident,
    /// The letter that stands for it after a `$`.
    pub tag: Option<char>,
}

/// Anything that has a name in C.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Item<T> {
    pub name: Ident,
    pub namespace: Ident,
    /// Without its namespace: `CommandList`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Ident>,
    pub since: Version,
    pub is: T,
    #[serde(skip)]
    pub origin: Origin,
}

pub(crate) type Function = Item<Signature>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Constant {
    Integer(i128),
    Text(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Type {
    Alias(CType),
    Handle,
    /// Only ever pointed to.
    Opaque,
    Enum(Enum),
    Struct(Record),
    Union(Record),
    Callback(Signature),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Enum {
    pub integer: CType,
    /// For a flags word, the name of the C enum of its bits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<Ident>,
    pub entries: Vec<Enumerator>,
    /// `_CURRENT` and `_FORCE_UINT32`, which the dialect adds.
    pub implied: Vec<Enumerator>,
}

#[derive(Clone, Debug)]
pub(crate) struct Enumerator {
    pub name: Ident,
    pub value: i128,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Record {
    pub size: u64,
    pub align: u64,
    /// The values of `stype` that announce this struct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stypes: Vec<Enumerator>,
    pub members: Vec<Field>,
}

/// A parameter or a member.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Ident,
    pub ty: CType,
    pub notes: Notes,
    /// Of a member, once it is laid out.
    pub offset: Option<u64>,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature {
    pub returns: CType,
    /// What to return when there is no next function, if not the API's usual code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Value>,
    pub params: Vec<Field>,
}

/// A struct of function pointers. The item's name is the struct's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    /// Its member in the namespace's container, such as `CommandListExp`. A `table` document has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<Ident>,
    /// The function through which a loader has it filled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub getter: Option<Ident>,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: Ident,
    /// `None` for a slot that is not described, and never touched.
    pub function: Option<Ident>,
    pub origin: Origin,
}

/// One member of the frozen table of callbacks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallbackGroup {
    pub name: Ident,
    pub slots: Vec<Slot>,
}

impl Enum {
    pub fn all(&self) -> impl Iterator<Item = &Enumerator> {
        self.entries.iter().chain(&self.implied)
    }
}

impl Type {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Alias(_) => "typedef",
            Self::Handle => "handle",
            Self::Opaque => "opaque type",
            Self::Enum(_) => "enum",
            Self::Struct(_) => "struct",
            Self::Union(_) => "union",
            Self::Callback(_) => "callback",
        }
    }

    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Struct(record) | Self::Union(record) => Some(record),
            _ => None,
        }
    }

    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Struct(record) | Self::Union(record) => &record.members,
            Self::Callback(signature) => &signature.params,
            _ => &[],
        }
    }
}

/// The longest chain of typedefs, bases or members within members.
pub(crate) const DEEPEST_TYPE: usize = 64;

/// Finds a model's items by name.
pub(crate) struct Index<'api> {
    pub types: HashMap<&'api str, &'api Item<Type>>,
    pub functions: HashMap<&'api str, &'api Function>,
}

impl<'api> Index<'api> {
    pub fn new(api: &'api Api) -> Self {
        let mut types: HashMap<_, _> = api.types.iter().map(|item| (&*item.name, item)).collect();
        for item in &api.types {
            if let Type::Enum(Enum { bits: Some(bits), .. }) = &item.is {
                types.entry(bits).or_insert(item);
            }
        }
        Self { types, functions: api.functions.iter().map(|item| (&*item.name, item)).collect() }
    }

    /// The definition of the type's base, pointers aside.
    pub fn definition(&self, ty: &CType) -> Option<&'api Type> {
        Some(&self.types.get(&**ty.name()?)?.is)
    }

    /// The same type, with no typedef in it.
    pub fn resolve(&self, ty: &CType) -> CType {
        let mut ty = ty.clone();
        for _ in 0..DEEPEST_TYPE {
            let Some(item) = ty.name().and_then(|name| self.types.get(&**name)) else { break };
            let Type::Alias(target) = &item.is else {
                ty.base = Base::Named(item.name.clone());
                break;
            };
            ty.is_const = if target.pointers > 0 { target.is_const } else { ty.is_const };
            ty.pointers += target.pointers;
            ty.base = target.base.clone();
        }
        ty
    }
}
