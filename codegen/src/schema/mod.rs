//! What a recorder and a reader know of an API: layouts, names, which memory is valid when, and what each function does.
//!
//! This folder is the schema's one definition. The generator compiles it, and also writes it out for the tools.
//! A checked-in schema refers to types by name, so that its diffs are small. A trace's refers to them by place.

mod bind;
mod evaluate;
pub mod meaning;
mod numbering;
mod parse;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use serde::de::Error as _;
use serde::{Deserialize, Serialize};

pub use self::bind::Mistake;
pub use self::evaluate::{Memory, Operand, Span};
use self::meaning::{BoxedMeaning, Rules};
pub use self::verdict::{Outcome, Verdict};

/// All that is needed to record calls and to decode them. `T` refers to a type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema<T = TypeId> {
    /// The API's first namespace, such as `ze`.
    #[serde(default = "first_api")]
    pub name: String,
    /// The version of the API.
    pub api: String,
    /// The result code for success.
    #[serde(default, skip_serializing_if = "is_default")]
    pub success: u64,
    /// The other codes with which a call has done its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notices: Option<Vec<u64>>,
    /// `None` in a schema from before there were meanings.
    #[serde(default)]
    pub rules: Option<Rules>,
    pub(crate) types: Vec<Type<T>>,
    pub(crate) chains: Vec<Chain<T>>,
    /// A call's record names its function by its place here.
    pub functions: Vec<Function<T>>,
}

impl<T> Default for Schema<T> {
    fn default() -> Self {
        let (types, chains, functions) = Default::default();
        Self {
            name: first_api(),
            api: String::new(),
            success: 0,
            notices: None,
            rules: None,
            types,
            chains,
            functions,
        }
    }
}

/// Version 1 of the trace had only Level Zero, and no name for it.
fn first_api() -> String {
    "ze".into()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A type's place in its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(u32);

/// A chain's place in its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainId(pub(crate) u32);

/// A C type, with no typedef in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type<T = TypeId> {
    /// As C spells it.
    pub name: String,
    /// In bytes.
    pub size: u32,
    /// What the bytes mean.
    pub is: Shape<T>,
    /// Whether an enum's values have a sign.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signed: bool,
    /// For an enum of queries, what each is answered with.
    #[serde(default = "BTreeMap::new", skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<u64, Answer<T>>,
}

/// The type of a query's answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Answer<T = TypeId> {
    /// One value.
    One(T),
    /// As many as there are.
    Many(T),
}

impl Type {
    /// Whether this is a pointer to memory that a call does not write.
    pub fn is_const(&self) -> bool {
        self.name.starts_with("const ")
    }
}

/// The kinds of type.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape<T = TypeId> {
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
    /// The API's result code.
    Status(BTreeMap<u64, String>),
    /// Members at their offsets.
    Struct(Vec<Field<T>>),
    /// Members of which an unknown one is in use.
    Union(Vec<Field<T>>),
    /// A pointer to that type.
    Pointer(T),
    /// As many of that type as fill the size.
    Array(T),
}

/// The structs that may stand in a `pNext` chain. Each namespace numbers its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain<T = TypeId> {
    /// What all of them start with: `stype` and `pNext`.
    pub header: T,
    /// By `stype`.
    pub links: BTreeMap<u32, T>,
    /// Of those, the structs that only ever start a chain. Further on, the number belongs to someone else.
    #[serde(skip)]
    pub foreign: BTreeSet<u32>,
}

impl Chain {
    /// The type of the struct that starts with these bytes: only the header, if its `stype` is unknown.
    pub fn link(&self, bytes: &[u8]) -> TypeId {
        let stype = bytes.first_chunk().map(|&stype| u32::from_le_bytes(stype));
        let known =
            stype.filter(|stype| !self.foreign.contains(stype)).and_then(|stype| self.links.get(&stype));
        *known.unwrap_or(&self.header)
    }
}

/// A function of the API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function<T = TypeId> {
    /// Its C name.
    pub name: String,
    /// The type of its result.
    pub returns: T,
    /// Their offsets are those in a call's record, where they are packed.
    pub params: Vec<Field<T>>,
    /// What else there is to know of a call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub traits: Traits,
    /// What a call does to queues, events and memory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub meaning: BoxedMeaning,
    /// How to tell whether a call has failed.
    #[serde(skip)]
    pub verdict: Verdict,
}

/// What only some functions do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Traits {
    /// The place of the parameter that receives the result code. A record has that code after the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<usize>,
    /// The result points to text.
    #[serde(skip_serializing_if = "is_default")]
    pub returns_text: bool,
    /// The result is a new object, which the program must release.
    #[serde(skip_serializing_if = "is_default")]
    pub returns_new: bool,
    /// It stands for the functions whose arguments are not recorded. Its one parameter is their name.
    #[serde(skip_serializing_if = "is_default")]
    pub stands_in: bool,
    /// It takes a queue, an event or memory, and nothing says what it does with that.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks_meaning: bool,
    /// Further arguments follow its parameters, and are not recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub is_variadic: bool,
}

/// A parameter or a member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field<T = TypeId> {
    /// Its C name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: T,
    /// From the start of the struct or of the arguments.
    pub offset: u32,
    /// When the memory behind a pointer is valid, and how much of it. `None` if it is never read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<(When, Extent)>,
    /// What a successful call does to the object that a parameter names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub life: Option<Life>,
    /// What else there is to know of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub qualifiers: Vec<Qualifier>,
}

/// What holds for only some fields. A sibling is named by its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Qualifier {
    /// The call has filled no more of this output than the sibling points to, unless that is null.
    Filled(usize),
    /// The text is no longer than the sibling says, unless that is negative.
    Length(usize),
    /// This is an array of texts, and the sibling is null or has their lengths. Zero means up to a zero.
    Lengths(usize),
    /// This is a union, and the sibling has the tag of the member in use.
    Selector(usize),
    /// This is the member of a union that this tag selects.
    Tag(u64),
    /// This is the member of a union, and the union's own sibling has its number of bytes.
    SizeOutside(usize),
    /// These bytes answer the query that the sibling names.
    Answers(usize),
    /// The value starts a list of keys and values, which a key of zero ends.
    Pairs,
    /// After a successful call, the parameter's object needs one more release.
    Retains,
    /// This is a bit-field.
    Bits {
        /// Counted from the lowest bit of the byte at its offset.
        first: u8,
        /// At most 64.
        count: u8,
    },
}

/// When the memory behind a pointer has a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Life {
    /// The parameter receives new objects, which the program must release.
    Creates,
    /// The parameter's object is gone, unless it was retained.
    Releases,
}

impl Schema {
    /// Each `stype` with the struct that it stands for.
    pub fn stypes(&self) -> impl Iterator<Item = (u32, TypeId)> {
        self.chains.iter().flat_map(|chain| chain.links.iter().map(|(&stype, &ty)| (stype, ty)))
    }

    /// Parses a schema, and makes sure that each id in it names something. One that has no meanings
    /// borrows those of the schema that `lender` gives for its name.
    pub fn parse(json: &[u8], lender: impl FnOnce(&str) -> Option<Self>) -> serde_json::Result<Self> {
        let mut schema: Self = serde_json::from_slice(json)?;
        if !schema.is_closed() {
            return Err(serde_json::Error::custom("an id is out of range"));
        }
        if schema.rules.is_none()
            && let Some(lender) = lender(&schema.name)
        {
            schema.borrow_from(&lender);
        }
        schema.bind();
        Ok(schema)
    }

    /// What holds for the whole API.
    pub fn rules(&self) -> &Rules {
        static NONE: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(Rules::default);
        self.rules.as_ref().unwrap_or_else(|| &NONE)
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
                    && field.qualifiers.iter().all(|qualifier| match *qualifier {
                        Qualifier::Filled(place)
                        | Qualifier::Length(place)
                        | Qualifier::Lengths(place)
                        | Qualifier::Selector(place)
                        | Qualifier::Answers(place) => place < fields.len(),
                        _ => true,
                    })
            })
        };
        let mut answers = self.types.iter().flat_map(|ty| ty.answers.values());
        self.functions.iter().all(|function| known(&function.returns) && sound(&function.params))
            && self.functions.iter().all(|it| it.traits.status.is_none_or(|place| place < it.params.len()))
            && answers.all(|(Answer::One(ty) | Answer::Many(ty))| known(ty))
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

    /// The type of the result code that the function writes through a parameter.
    pub fn written_status(&self, function: &Function) -> Option<TypeId> {
        self.pointee(function.params[function.traits.status?].ty)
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

impl<T> Function<T> {
    /// The place of the parameter with this name.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }
}
