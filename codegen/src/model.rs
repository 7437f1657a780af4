//! An API as plain data. A front end makes the model, and no later stage changes it.

use std::collections::HashSet;

use crate::diagnostic::Origin;
use crate::syntax::{AnswerType, Bits, CType, Ident, Notes, Placing, Primitive, Spelling, Value, Version};

#[derive(Clone, Debug)]
pub(crate) struct Api {
    pub version: Version,
    pub namespaces: Vec<Namespace>,
    pub constants: Vec<Item<Constant>>,
    pub types: Vec<Item<Type>>,
    pub functions: Vec<Item<Signature>>,
    /// In the order of their container.
    pub tables: Vec<Item<Table>>,
    pub callback_table: Option<Item<Vec<CallbackGroup>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Namespace {
    pub name: Ident,
    /// The letter that stands for it after a `$`.
    pub tag: Option<char>,
    /// Of the first folder that has this namespace.
    pub provenance: Provenance,
}

/// Which input something comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provenance {
    Spec,
    /// The folder of functions that the layer itself implements.
    Provided,
    /// One of the manifest's extra folders.
    Extra,
    /// For running libraries of other releases than the spec's.
    OtherRelease,
}

/// Anything that has a name in C.
#[derive(Clone, Debug)]
pub(crate) struct Item<T> {
    pub name: Ident,
    pub namespace: Ident,
    /// Without its namespace: `CommandList`.
    pub class: Option<Ident>,
    pub since: Version,
    pub def: T,
    /// How C writes a type that its name does not find.
    pub spelled: Option<Spelling>,
    pub provenance: Provenance,
    pub origin: Origin,
}

pub(crate) type Function = Item<Signature>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Constant {
    Integer(i128),
    Text(String),
}

#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
pub(crate) struct Enum {
    pub integer: CType,
    /// For a flags word, the name of the C enum of its bits.
    pub bits: Option<Ident>,
    /// Whether values are combined. So they are whenever there are `bits`.
    pub is_flags: bool,
    pub entries: Vec<Enumerator>,
    /// `_CURRENT` and `_FORCE_UINT32`, which the dialect adds.
    pub implied: Vec<Enumerator>,
}

#[derive(Clone, Debug)]
pub(crate) struct Enumerator {
    pub name: Ident,
    pub value: i128,
    /// If it names a query.
    pub answer: Option<AnswerType>,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// The values of `stype` that announce this struct.
    pub stypes: Vec<Enumerator>,
    pub members: Vec<Field>,
    /// If C's usual rules do not give it. Each member then has its placing.
    pub stated: Option<Layout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
}

/// A parameter or a member.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Ident,
    pub ty: CType,
    pub notes: Notes,
    pub placing: Option<Placing>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub returns: CType,
    /// What to return when there is no next function, if not the API's usual code.
    pub failure: Option<Value>,
    pub params: Vec<Field>,
    /// The notes on the result.
    pub result: Notes,
    /// The function's name in its library, if that is another.
    pub symbol: Option<Ident>,
    /// Whether further arguments follow those of `params`.
    pub is_variadic: bool,
}

/// A struct of function pointers. The item's name is the struct's.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// Its member in the namespace's container, such as `CommandListExp`. A `table` document has none.
    pub member: Option<Ident>,
    /// The function through which a loader has it filled.
    pub getter: Option<Ident>,
    pub slots: Vec<Slot>,
    pub later: Vec<LaterSlot>,
}

/// A slot past the end of a table's struct, which only callers of a newer version have.
#[derive(Clone, Debug)]
pub(crate) struct LaterSlot {
    pub position: usize,
    pub since: Version,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub name: Ident,
    pub function: Ident,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: Ident,
    /// `None` for a slot that is not described, and never touched.
    pub function: Option<Ident>,
    pub origin: Origin,
}

/// One member of the frozen table of callbacks.
#[derive(Clone, Debug)]
pub(crate) struct CallbackGroup {
    pub name: Ident,
    pub slots: Vec<Slot>,
}

impl Api {
    pub fn empty(version: Version) -> Self {
        Self {
            version,
            namespaces: Vec::new(),
            constants: Vec::new(),
            types: Vec::new(),
            functions: Vec::new(),
            tables: Vec::new(),
            callback_table: None,
        }
    }

    /// Of every constant, type, enumerator and function.
    pub fn names(&self) -> impl Iterator<Item = &Ident> {
        let mut names: Vec<_> = self.constants.iter().map(|item| &item.name).collect();
        names.extend(self.functions.iter().map(|item| &item.name));
        for item in &self.types {
            names.push(&item.name);
            if let Type::Enum(enumeration) = &item.def {
                names.extend(enumeration.all().map(|entry| &entry.name).chain(&enumeration.bits));
            }
        }
        names.into_iter()
    }
}

impl Function {
    /// Its name in C.
    pub fn symbol(&self) -> &Ident {
        self.def.symbol.as_ref().unwrap_or(&self.name)
    }
}

impl Field {
    pub fn new(name: Ident, ty: CType, origin: Origin) -> Self {
        Self { name, ty, notes: Notes::default(), placing: None, origin }
    }

    pub fn bits(&self) -> Option<Bits> {
        self.placing?.bits
    }
}

impl Record {
    pub fn of(members: Vec<Field>) -> Self {
        Self { members, ..Self::default() }
    }
}

impl Enumerator {
    pub fn new(name: Ident, value: i128, origin: &Origin) -> Self {
        Self { name, value, answer: None, origin: origin.clone() }
    }
}

impl Signature {
    pub fn new(returns: CType, params: Vec<Field>) -> Self {
        Self { returns, failure: None, params, result: Notes::default(), symbol: None, is_variadic: false }
    }

    pub fn is_void(&self) -> bool {
        self.returns.is(Primitive::Void, 0)
    }

    /// The parameters' types, and the result's.
    pub fn uses(&self) -> Vec<&CType> {
        self.params.iter().map(|param| &param.ty).chain([&self.returns]).collect()
    }

    /// What stands between the parentheses of a C prototype.
    pub fn c_parameters(&self) -> String {
        let more = self.is_variadic.then(|| "...".into());
        let params: Vec<_> = self.params.iter().map(Field::c_declaration).chain(more).collect();
        if params.is_empty() { "void".into() } else { params.join(", ") }
    }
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

    pub fn enumeration(&self) -> Option<&Enum> {
        match self {
            Self::Enum(enumeration) => Some(enumeration),
            _ => None,
        }
    }

    /// The types that the definition names.
    pub fn uses(&self) -> Vec<&CType> {
        match self {
            Self::Alias(target) => vec![target],
            Self::Callback(signature) => signature.uses(),
            _ => self.fields().iter().map(|field| &field.ty).collect(),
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

/// A model as a front end gives it.
#[derive(Clone)]
pub(crate) struct Unchecked {
    pub api: Api,
    /// The names of items that were left out for errors. Their absence is no second error.
    pub broken: HashSet<String>,
}
