//! Gives recorded bytes the meaning that the schema has for them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::layout::{LARGEST_CALL, Record, Tag, integer, until_nul};
use crate::schema::{Extent, Field, Schema, Shape, TypeId};

/// An argument, a result, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// A handle, or a pointer whose memory was not read.
    Address(u64),
    /// An integer without a sign.
    Unsigned(u64),
    /// An integer with one.
    Signed(i64),
    /// A `float` or a `double`.
    Float(f64),
    /// An enumerator.
    Name(&'a str),
    /// An enumerator, or bits of a flags word, that the schema has no name for.
    Unnamed(u64),
    /// The bits that are set, as [`Self::Name`] and [`Self::Unnamed`].
    Flags(Vec<Self>),
    /// A string, which need not be UTF-8.
    Text(&'a [u8]),
    /// An array of bytes.
    Bytes(&'a [u8]),
    /// Any other array.
    List(Vec<Self>),
    /// The members of a struct or a union.
    Struct(Vec<(&'a str, Self)>),
    /// The start of something that was too long or too deep to keep.
    Cut(Box<Self>),
}

/// Memory that was read behind a pointer.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    at: usize,
    pub bytes: &'a [u8],
    cut: bool,
}

/// Decodes within one call, following pointers into either its inputs or its outputs.
pub(crate) struct Decoder<'a> {
    schema: &'a Schema,
    bytes: &'a [u8],
    blocks: Range<usize>,
    /// These two bound the work, whatever a file claims.
    depth: usize,
    values: usize,
}

const DEEPEST: usize = 48;

impl<'a> Decoder<'a> {
    pub fn new(schema: &'a Schema, bytes: &'a [u8], blocks: Range<usize>) -> Self {
        Self { schema, bytes, blocks, depth: 0, values: 0 }
    }

    /// The block behind the pointer that is stored at `at`.
    pub fn block(&self, at: usize) -> Option<Block<'a>> {
        Record::all(self.bytes.get(self.blocks.clone())?).find_map(|record| match record.tag {
            Tag::Block { pointer, cut } if usize::from(pointer) == at => {
                let at = self.blocks.start + record.offset + Tag::SIZE;
                Some(Block { at, bytes: &record.bytes[Tag::SIZE..], cut })
            }
            _ => None,
        })
    }

    pub fn field(&mut self, field: &Field, base: usize) -> Value<'a> {
        self.value(field.ty, base + field.offset as usize, field.read.map(|(_, extent)| extent))
    }

    pub fn value(&mut self, id: TypeId, at: usize, extent: Option<Extent>) -> Value<'a> {
        let ty = &self.schema[id];
        let affordable = self.depth < DEEPEST && self.values < LARGEST_CALL;
        let Some(bytes) = self.bytes.get(at..at + ty.size as usize).filter(|_| affordable) else {
            return Value::Cut(Box::new(Value::Bytes(&[])));
        };
        let number = integer(bytes);
        self.values += 1;
        self.depth += 1;
        let value = match &ty.is {
            Shape::Opaque => Value::Bytes(bytes),
            Shape::Address => Value::Address(number),
            Shape::Unsigned => Value::Unsigned(number),
            Shape::Signed | Shape::Char => {
                let unused = 64 - 8 * ty.size.clamp(1, 8);
                Value::Signed((number << unused).cast_signed() >> unused)
            }
            Shape::Float if ty.size == 4 => Value::Float(widen(f32::from_bits(number as u32))),
            Shape::Float => Value::Float(f64::from_bits(number)),
            Shape::Enum(names) | Shape::Status(names) => {
                names.get(&number).map_or(Value::Unnamed(number), |name| Value::Name(name))
            }
            Shape::Flags(names) => flags(names, number),
            Shape::Struct(members) | Shape::Union(members) => {
                Value::Struct(members.iter().map(|member| (&*member.name, self.field(member, at))).collect())
            }
            Shape::Array(element) => self.array(*element, at, bytes),
            Shape::Pointer(target) => match self.block(at) {
                Some(block) => self.pointee(*target, number, block, extent),
                None => Value::Address(number),
            },
        };
        self.depth -= 1;
        value
    }

    fn pointee(
        &mut self,
        target: TypeId,
        address: u64,
        block: Block<'a>,
        extent: Option<Extent>,
    ) -> Value<'a> {
        let value = match extent {
            _ if block.cut && block.bytes.is_empty() => Value::Address(address),
            Some(Extent::One) => self.value(target, block.at, None),
            Some(Extent::Chain(chain)) => self.value(self.schema[chain].link(block.bytes), block.at, None),
            _ => self.array(target, block.at, block.bytes),
        };
        let ended = matches!(value, Value::Text(text) if text.len() < block.bytes.len());
        if block.cut && !ended { Value::Cut(Box::new(value)) } else { value }
    }

    fn array(&mut self, element: TypeId, at: usize, bytes: &'a [u8]) -> Value<'a> {
        match (&self.schema[element].is, self.schema[element].size as usize) {
            (Shape::Char, _) => Value::Text(until_nul(bytes)),
            (Shape::Unsigned, 1) | (_, 0) => Value::Bytes(bytes),
            (_, size) => Value::List(
                (0..bytes.len() / size).map(|index| self.value(element, at + index * size, None)).collect(),
            ),
        }
    }
}

fn flags(names: &BTreeMap<u64, String>, mut word: u64) -> Value<'_> {
    let mut set = Vec::new();
    for (&mask, name) in names {
        if mask != 0 && word & mask == mask {
            word &= !mask;
            set.push(Value::Name(name));
        }
    }
    if word != 0 {
        set.push(Value::Unnamed(word));
    }
    Value::Flags(set)
}

/// By way of its shortest decimal, so that `0.1f` prints as 0.1.
fn widen(single: f32) -> f64 {
    single.to_string().parse().unwrap_or(single.into())
}
