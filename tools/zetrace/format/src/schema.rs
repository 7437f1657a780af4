//! The API's functions and types, as the generator describes them and each trace stores them.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::Deserialize;
use serde::de::Error as _;

/// The schema of the API that this release was generated for.
pub const BUILT_IN: &str = include_str!("../../../../generated/trace/schema.json");

/// All that is needed to record calls and to decode them.
#[derive(Debug, Default, Deserialize)]
pub struct Schema {
    /// The version of the API.
    pub api: String,
    types: Vec<Type>,
    chains: Vec<Chain>,
    /// A call's record names its function by its place here.
    pub functions: Vec<Function>,
}

/// A type's place in its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct TypeId(u32);

/// A chain's place in its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ChainId(u32);

/// A C type, with no typedef in it.
#[derive(Debug, Deserialize)]
pub struct Type {
    /// As C spells it.
    pub name: String,
    /// In bytes.
    pub size: u32,
    /// What the bytes mean.
    pub is: Shape,
}

/// The kinds of type.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// `void`, or a struct that is only pointed to.
    Opaque,
    /// A handle, or a function pointer.
    Address,
    /// An integer without a sign.
    Unsigned,
    /// An integer with one.
    Signed,
    /// `float` or `double`.
    Float,
    /// An array of these is text.
    Char,
    /// Names by value.
    Enum(BTreeMap<u64, String>),
    /// Names by bit mask.
    Flags(BTreeMap<u64, String>),
    /// The API's result code, where zero is success.
    Status(BTreeMap<u64, String>),
    /// Members at their offsets.
    Struct(Vec<Field>),
    /// Members of which an unknown one is in use.
    Union(Vec<Field>),
    /// A pointer to that type.
    Pointer(TypeId),
    /// As many of that type as fill the size.
    Array(TypeId),
}

/// The structs that may stand in a `pNext` chain. Each namespace numbers its own.
#[derive(Debug, Deserialize)]
pub struct Chain {
    /// What all of them start with: `stype` and `pNext`.
    pub header: TypeId,
    /// By `stype`.
    pub links: BTreeMap<u32, TypeId>,
}

impl Chain {
    /// The type of the struct that starts with these bytes: only the header, if its `stype` is unknown.
    pub fn link(&self, bytes: &[u8]) -> TypeId {
        let known = bytes.first_chunk().and_then(|&stype| self.links.get(&u32::from_le_bytes(stype)));
        *known.unwrap_or(&self.header)
    }
}

/// A function of the API.
#[derive(Debug, Deserialize)]
pub struct Function {
    /// Its C name.
    pub name: String,
    /// The type of its result.
    pub returns: TypeId,
    /// Their offsets are those in a call's record, where they are packed.
    pub params: Vec<Field>,
}

/// A parameter or a member.
#[derive(Debug, Deserialize)]
pub struct Field {
    /// Its C name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: TypeId,
    /// From the start of the struct or of the arguments.
    pub offset: u32,
    /// When the memory behind a pointer is valid, and how much of it. `None` if it is never read.
    pub read: Option<(When, Extent)>,
    /// What a successful call does to the object that a parameter names.
    pub life: Option<Life>,
}

/// When the memory behind a pointer has a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// As the call begins.
    Before,
    /// Once it has succeeded.
    After,
    /// At either time.
    Both,
}

/// How much memory a pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    /// One value.
    One,
    /// Characters up to a zero.
    Text,
    /// A struct whose `stype` tells its type.
    Chain(ChainId),
    /// That many values.
    Fixed(u32),
    /// As many values as the sibling at that place says.
    Count(usize),
    /// As many values as the sibling at that place points to.
    CountBehind(usize),
}

/// The two ends of an object's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Life {
    /// The parameter receives new objects, which the program must release.
    Creates,
    /// The parameter's object is gone.
    Releases,
}

impl Schema {
    /// Parses a schema, and makes sure that each id in it names something.
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let schema: Self = serde_json::from_slice(json)?;
        if schema.is_closed() { Ok(schema) } else { Err(serde_json::Error::custom("an id is out of range")) }
    }

    fn is_closed(&self) -> bool {
        let known = |id: &TypeId| id.index() < self.types.len();
        let sound = |fields: &[Field]| {
            fields.iter().all(|field| {
                known(&field.ty)
                    && match field.read {
                        Some((_, Extent::Chain(id))) => (id.0 as usize) < self.chains.len(),
                        Some((_, Extent::Count(place) | Extent::CountBehind(place))) => place < fields.len(),
                        _ => true,
                    }
            })
        };
        self.functions.iter().all(|function| known(&function.returns) && sound(&function.params))
            && self.chains.iter().all(|chain| known(&chain.header) && chain.links.values().all(known))
            && self.types.iter().all(|ty| match &ty.is {
                Shape::Struct(members) | Shape::Union(members) => sound(members),
                Shape::Pointer(target) | Shape::Array(target) => known(target),
                _ => true,
            })
    }

    /// Every type, in the order of [`TypeId::index`].
    pub fn types(&self) -> impl Iterator<Item = TypeId> {
        (0..self.types.len() as u32).map(TypeId)
    }

    /// The name of one of the API's result codes.
    pub fn status_name(&self, code: u64) -> Option<&str> {
        self.types.iter().find_map(|ty| match &ty.is {
            Shape::Status(names) => names.get(&code).map(String::as_str),
            _ => None,
        })
    }

    /// What a pointer type points to.
    pub fn pointee(&self, pointer: TypeId) -> Option<TypeId> {
        match self[pointer].is {
            Shape::Pointer(target) => Some(target),
            _ => None,
        }
    }
}

impl TypeId {
    /// For a table with an entry for each type.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<TypeId> for Schema {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.index()]
    }
}

impl Index<ChainId> for Schema {
    type Output = Chain;

    fn index(&self, id: ChainId) -> &Chain {
        &self.chains[id.0 as usize]
    }
}
