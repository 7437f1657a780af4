//! What a recorder and a reader know of an API: layouts, names, and which memory is valid when.
//!
//! This file is the schema's one definition. The generator compiles it, and also writes it out for the tools.
//! A checked-in schema refers to types by name, so that its diffs are small. A trace's refers to them by place.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::de::Error as _;
use serde::{Deserialize, Serialize};

/// All that is needed to record calls and to decode them. `T` refers to a type.
#[derive(Debug, Serialize, Deserialize)]
pub struct Schema<T = TypeId> {
    /// The API's first namespace, such as `ze`.
    #[serde(default = "first_api")]
    pub name: String,
    /// The version of the API.
    pub api: String,
    /// The result code for success.
    #[serde(default, skip_serializing_if = "is_default")]
    pub success: u64,
    /// The other codes that are no errors. Without a list, Level Zero's are those whose names lack `_ERROR_`, and other APIs have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notices: Option<Vec<u64>>,
    pub(crate) types: Vec<Type<T>>,
    pub(crate) chains: Vec<Chain<T>>,
    /// A call's record names its function by its place here.
    pub functions: Vec<Function<T>>,
}

impl Default for Schema {
    fn default() -> Self {
        let (types, chains, functions) = Default::default();
        Self { name: first_api(), api: String::new(), success: 0, notices: None, types, chains, functions }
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
#[derive(Debug, Serialize, Deserialize)]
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
#[derive(Debug, Serialize, Deserialize)]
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
#[derive(Debug, Serialize, Deserialize)]
pub struct Chain<T = TypeId> {
    /// What all of them start with: `stype` and `pNext`.
    pub header: T,
    /// By `stype`.
    pub links: BTreeMap<u32, T>,
}

impl Chain {
    /// The type of the struct that starts with these bytes: only the header, if its `stype` is unknown.
    pub fn link(&self, bytes: &[u8]) -> TypeId {
        let known = bytes.first_chunk().and_then(|&stype| self.links.get(&u32::from_le_bytes(stype)));
        *known.unwrap_or(&self.header)
    }
}

/// A function of the API.
#[derive(Debug, Serialize, Deserialize)]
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
}

/// A parameter or a member.
#[derive(Debug, Serialize, Deserialize)]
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

    /// Whether a call with this result code has done its work.
    pub fn has_outputs(&self, code: u64) -> bool {
        code == self.success || self.notices.as_ref().is_some_and(|notices| notices.contains(&code))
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

impl Schema<String> {
    /// The same schema with places for names. `None` if a name is unknown.
    pub fn numbered(self) -> Option<Schema> {
        let places =
            Places(self.types.iter().zip(0..).map(|(ty, at)| (ty.name.clone(), TypeId(at))).collect());
        let Self { name, api, success, notices, .. } = self;
        let mut schema = Schema { name, api, success, notices, ..Schema::default() };
        for Type { name, size, is, signed, answers } in self.types {
            let answers = answers.into_iter().map(|(query, answer)| Some((query, places.answer(answer)?)));
            let answers = answers.collect::<Option<_>>()?;
            schema.types.push(Type { name, size, is: places.shape(is)?, signed, answers });
        }
        for Chain { header, links } in self.chains {
            let links = links.into_iter().map(|(stype, name)| Some((stype, places.of(&name)?)));
            schema.chains.push(Chain { header: places.of(&header)?, links: links.collect::<Option<_>>()? });
        }
        for Function { name, returns, params, traits } in self.functions {
            schema.functions.push(Function {
                name,
                returns: places.of(&returns)?,
                params: places.fields(params)?,
                traits,
            });
        }
        Some(schema)
    }

    /// For a recorder that holds the schema to the running library.
    pub fn parts_mut(&mut self) -> (&mut [Type<String>], &mut [Chain<String>]) {
        (&mut self.types, &mut self.chains)
    }
}

struct Places(BTreeMap<String, TypeId>);

impl Places {
    fn of(&self, name: &str) -> Option<TypeId> {
        self.0.get(name).copied()
    }

    fn fields(&self, named: Vec<Field<String>>) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for Field { name, ty, offset, read, life, qualifiers } in named {
            fields.push(Field { name, ty: self.of(&ty)?, offset, read, life, qualifiers });
        }
        Some(fields)
    }

    fn answer(&self, answer: Answer<String>) -> Option<Answer> {
        Some(match answer {
            Answer::One(name) => Answer::One(self.of(&name)?),
            Answer::Many(name) => Answer::Many(self.of(&name)?),
        })
    }

    fn shape(&self, shape: Shape<String>) -> Option<Shape> {
        Some(match shape {
            Shape::Opaque => Shape::Opaque,
            Shape::Address => Shape::Address,
            Shape::Unsigned => Shape::Unsigned,
            Shape::Signed => Shape::Signed,
            Shape::Float => Shape::Float,
            Shape::Char => Shape::Char,
            Shape::Enum(names) => Shape::Enum(names),
            Shape::Flags(names) => Shape::Flags(names),
            Shape::Status(names) => Shape::Status(names),
            Shape::Struct(members) => Shape::Struct(self.fields(members)?),
            Shape::Union(members) => Shape::Union(self.fields(members)?),
            Shape::Pointer(target) => Shape::Pointer(self.of(&target)?),
            Shape::Array(element) => Shape::Array(self.of(&element)?),
        })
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
