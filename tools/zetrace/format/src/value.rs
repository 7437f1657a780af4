//! Gives recorded bytes the meaning that the schema has for them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::layout::{LARGEST_CALL, integer, until_nul};
use crate::record::{Record, Tag};
use crate::schema::{Answer, ChainId, Extent, Field, Qualifier, Schema, Shape, TypeId};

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
    pub at: usize,
    pub bytes: &'a [u8],
    pub cut: bool,
}

/// How to take the memory behind a pointer, or a union.
#[derive(Clone, Copy)]
pub(crate) enum Layout {
    One,
    Array,
    Chain(ChainId),
    Pairs,
    Answer(Answer),
    /// Of a union, the member with this tag.
    Member(u64),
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
    #[inline]
    pub fn new(schema: &'a Schema, bytes: &'a [u8], blocks: Range<usize>) -> Self {
        Self { schema, bytes, blocks, depth: 0, values: 0 }
    }

    /// The block behind the pointer that is stored at `at`.
    #[inline]
    pub fn block(&self, at: usize) -> Option<Block<'a>> {
        let (bytes, mut place) = (self.bytes.get(..self.blocks.end)?, self.blocks.start);
        loop {
            let word = u32::from_le_bytes(*bytes.get(place..)?.first_chunk()?);
            if Tag::as_block(word).is_some_and(|(pointer, _)| pointer == at) {
                let Record { tag: Tag::Block { cut, .. }, bytes, .. } = Record::at(bytes, place)? else {
                    return None;
                };
                return Some(Block { at: place + Tag::SIZE, bytes: &bytes[Tag::SIZE..], cut });
            }
            place += (word as usize % LARGEST_CALL).max(1).next_multiple_of(Tag::SIZE);
        }
    }

    /// As [`Self::field`], with a short way for the commonest kinds.
    #[inline(always)]
    pub fn argument(&mut self, param: &Field, params: &[Field]) -> Value<'a> {
        let (ty, at) = (&self.schema[param.ty], Tag::PAYLOAD + param.offset as usize);
        match (&ty.is, self.bytes.get(at..at + ty.size as usize).map(integer)) {
            (Shape::Address, Some(address)) | (Shape::Pointer(_), Some(address @ 0)) => {
                Value::Address(address)
            }
            (Shape::Unsigned, Some(number)) => Value::Unsigned(number),
            (Shape::Enum(names), Some(number)) if let Some(name) = names.get(&number) => Value::Name(name),
            _ => self.field(param, params, Tag::PAYLOAD),
        }
    }

    /// `base` is where the field's struct, or the arguments, start.
    pub fn field(&mut self, field: &Field, siblings: &[Field], base: usize) -> Value<'a> {
        let mut layout = match field.read {
            Some((_, Extent::One)) => Layout::One,
            Some((_, Extent::Chain(chain))) => Layout::Chain(chain),
            _ => Layout::Array,
        };
        for qualifier in &field.qualifiers {
            match *qualifier {
                Qualifier::Bits { first, count } => return self.bits(field, base, first, count),
                Qualifier::Pairs => layout = Layout::Pairs,
                Qualifier::Selector(place) => layout = Layout::Member(self.number(&siblings[place], base)),
                Qualifier::Answers(place) => {
                    let answer =
                        self.schema[siblings[place].ty].answers.get(&self.number(&siblings[place], base));
                    layout = answer.map_or(layout, |&answer| Layout::Answer(answer));
                }
                _ => {}
            }
        }
        self.value(field.ty, base + field.offset as usize, layout)
    }

    fn bits(&self, field: &Field, base: usize, first: u8, count: u8) -> Value<'a> {
        let (ty, count) = (&self.schema[field.ty], u32::from(count).clamp(1, 64));
        let bytes = self.bytes.iter().skip(base + field.offset as usize).take(9);
        let word = bytes.rev().fold(0u128, |word, &byte| word << 8 | u128::from(byte));
        let top = ((word >> (first % 8)) as u64) << (64 - count);
        let is_signed = ty.signed || matches!(ty.is, Shape::Signed | Shape::Char);
        let (number, signed) = (top >> (64 - count), top.cast_signed() >> (64 - count));
        match &ty.is {
            Shape::Enum(names) if signed >= 0 || !is_signed => {
                names.get(&number).map_or(Value::Unnamed(number), |name| Value::Name(name))
            }
            _ if is_signed => Value::Signed(signed),
            _ => Value::Unsigned(number),
        }
    }

    fn number(&self, field: &Field, base: usize) -> u64 {
        let at = base + field.offset as usize;
        self.bytes.get(at..at + self.schema[field.ty].size as usize).map_or(0, integer)
    }

    pub fn value(&mut self, id: TypeId, at: usize, layout: Layout) -> Value<'a> {
        let ty = &self.schema[id];
        let affordable = self.depth < DEEPEST && self.values < LARGEST_CALL;
        let Some(bytes) = self.bytes.get(at..at + ty.size as usize).filter(|_| affordable) else {
            return Value::Cut(Box::new(Value::Bytes(&[])));
        };
        let number = integer(bytes);
        let unused = 64 - 8 * ty.size.clamp(1, 8);
        let signed = (number << unused).cast_signed() >> unused;
        self.values += 1;
        self.depth += 1;
        let value = match &ty.is {
            Shape::Opaque => Value::Bytes(bytes),
            Shape::Address => Value::Address(number),
            Shape::Unsigned => Value::Unsigned(number),
            Shape::Signed | Shape::Char => Value::Signed(signed),
            Shape::Float if ty.size == 4 => Value::Float(widen(f32::from_bits(number as u32))),
            Shape::Float => Value::Float(f64::from_bits(number)),
            Shape::Enum(names) | Shape::Status(names) => match names.get(&number) {
                Some(name) => Value::Name(name),
                None if ty.signed => Value::Signed(signed),
                None => Value::Unnamed(number),
            },
            Shape::Flags(names) => flags(names, number),
            Shape::Struct(members) | Shape::Union(members) => self.members(members, at, layout),
            Shape::Array(element) => self.array(*element, at, bytes),
            Shape::Pointer(target) => match self.block(at) {
                Some(block) => self.pointee(*target, number, block, layout),
                None => Value::Address(number),
            },
        };
        self.depth -= 1;
        value
    }

    fn members(&mut self, members: &'a [Field], at: usize, layout: Layout) -> Value<'a> {
        let is_tag = |qualifier: &Qualifier| matches!(qualifier, Qualifier::Tag(_));
        let has_tags = members.iter().any(|member| member.qualifiers.iter().any(is_tag));
        let is_in_use = |member: &&Field| match layout {
            Layout::Member(tag) if has_tags => member.qualifiers.contains(&Qualifier::Tag(tag)),
            _ => true,
        };
        let in_use = members.iter().filter(is_in_use);
        Value::Struct(in_use.map(|member| (&*member.name, self.field(member, members, at))).collect())
    }

    fn pointee(&mut self, target: TypeId, address: u64, block: Block<'a>, layout: Layout) -> Value<'a> {
        let value = match layout {
            _ if block.cut && block.bytes.is_empty() => Value::Address(address),
            Layout::One => self.value(target, block.at, Layout::Array),
            Layout::Chain(chain) => self.link(chain, block),
            Layout::Pairs => self.pairs(target, block),
            // A driver that answers with less than the type has is shown as it answered.
            Layout::Answer(Answer::One(ty)) if self.schema[ty].size as usize <= block.bytes.len() => {
                return self.value(ty, block.at, Layout::Array);
            }
            Layout::Answer(Answer::Many(element)) => self.array(element, block.at, block.bytes),
            _ => self.array(target, block.at, block.bytes),
        };
        let ended = matches!(value, Value::Text(text) if text.len() < block.bytes.len());
        if block.cut && !ended { Value::Cut(Box::new(value)) } else { value }
    }

    /// An `stype` that cannot stand here is someone else's number, and so gets no name of ours.
    fn link(&mut self, chain: ChainId, block: Block<'a>) -> Value<'a> {
        let chain = &self.schema[chain];
        let mut value = self.value(chain.link(block.bytes), block.at, Layout::Array);
        if let Some(stype) = block.bytes.first_chunk().map(|&stype| u32::from_le_bytes(stype))
            && chain.foreign.contains(&stype)
            && let Value::Struct(members) = &mut value
            && let Some((_, shown)) = members.first_mut()
        {
            *shown = Value::Unnamed(stype.into());
        }
        value
    }

    /// Only the keys have the list's type.
    fn pairs(&mut self, key: TypeId, block: Block<'a>) -> Value<'a> {
        let (size, mut items) = (self.schema[key].size.max(1) as usize, Vec::new());
        for (index, item) in block.bytes.chunks_exact(size).enumerate() {
            items.push(match integer(item) {
                0 => Value::Unsigned(0),
                _ if index % 2 == 0 => self.value(key, block.at + index * size, Layout::Array),
                number => Value::Unnamed(number),
            });
        }
        Value::List(items)
    }

    fn array(&mut self, element: TypeId, at: usize, bytes: &'a [u8]) -> Value<'a> {
        match (&self.schema[element].is, self.schema[element].size as usize) {
            (Shape::Char, _) => Value::Text(until_nul(bytes)),
            (Shape::Unsigned, 1) | (_, 0) => Value::Bytes(bytes),
            (_, size) => Value::List(
                (0..bytes.len() / size)
                    .map(|index| self.value(element, at + index * size, Layout::Array))
                    .collect(),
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
