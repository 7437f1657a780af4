//! An expression over a call's arguments, and its value in a call that is live or recorded.

use serde::{Deserialize, Deserializer, Serialize};

use super::TypeId;

const ADDRESS: usize = size_of::<u64>();
/// No chain or list of pairs is followed further, since it may loop.
const LONGEST_SEARCH: usize = 64;

/// The bytes from a value on, as a [`Memory`] numbers them.
pub type Span = std::ops::Range<usize>;

/// Where a call's arguments are, and what their pointers lead to.
pub trait Memory {
    /// The argument in this place.
    fn argument(&self, place: usize) -> Span;
    /// The first eight bytes of the result, if the call has returned.
    fn result(&self) -> Option<u64>;
    /// The number of `size` bytes that starts at `at`.
    fn number(&self, at: usize, size: usize) -> Option<u64>;
    /// What the pointer at `at` leads to.
    fn follow(&self, at: usize) -> Option<Span>;
}

/// An expression. It is stored as its text, and has a value once its schema is bound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Operand {
    /// As it was written, but on one line.
    #[serde(deserialize_with = "on_one_line")]
    pub text: String,
    #[serde(skip)]
    pub(super) code: Code,
    /// For a pointer to handles or addresses, which stands for all of those.
    #[serde(skip)]
    pub(super) is_list: bool,
    #[serde(skip)]
    pub(super) ty: Option<TypeId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Code {
    #[default]
    Unknown,
    Constant(i128),
    /// Counts the items of a `count`.
    Item,
    Result,
    Read {
        place: Place,
        size: usize,
        is_signed: bool,
    },
    Binary(Operator, Box<[Code; 2]>),
    Choice(Box<[Code; 3]>),
    Table(Vec<(i128, i128)>, Box<Code>),
    /// Whether the chain behind a pointer has a struct of this `stype`.
    Has(Place, Box<Code>),
    /// The value of a key in the pairs behind a pointer, whose items have this size. Zero if they lack it.
    Value(Place, usize, Box<Code>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub argument: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Follow,
    Member(usize),
    /// An element of this size.
    Index(Code, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Or,
    And,
    BitOr,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
}

/// A file's line ends must not change its schema.
fn on_one_line<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Vec::from_iter(String::deserialize(deserializer)?.split_whitespace()).join(" "))
}

impl Operand {
    /// One that is not bound yet.
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `None` if it needs memory that was not read, or is negative.
    #[inline(always)]
    pub fn number(&self, memory: &impl Memory) -> Option<u64> {
        self.number_of_item(memory, 0)
    }

    /// With this value for `i`.
    #[inline(always)]
    pub fn number_of_item(&self, memory: &impl Memory, item: u64) -> Option<u64> {
        Evaluation { memory, item }.value(&self.code)?.try_into().ok()
    }

    /// Whether it is other than zero, if that is known.
    #[inline]
    pub fn truth(&self, memory: &impl Memory) -> Option<bool> {
        Some(Evaluation { memory, item: 0 }.value(&self.code)? != 0)
    }

    /// What it points to, with this value for `i`.
    pub fn pointee(&self, memory: &impl Memory, item: u64) -> Option<Span> {
        let Code::Read { place, .. } = &self.code else { return None };
        memory.follow(Evaluation { memory, item }.locate(place, ADDRESS)?)
    }

    /// The place of the parameter that it is, if it is no more than that.
    pub fn parameter(&self) -> Option<usize> {
        match &self.code {
            Code::Read { place, .. } if place.steps.is_empty() => Some(place.argument),
            _ => None,
        }
    }

    /// Whether it points to the objects that it stands for.
    pub fn is_list(&self) -> bool {
        self.is_list
    }

    /// The type of those objects, unless it is calculated.
    pub fn object_type(&self) -> Option<TypeId> {
        self.ty
    }
}

struct Evaluation<'a, M> {
    memory: &'a M,
    item: u64,
}

impl<M: Memory> Evaluation<'_, M> {
    /// Most expressions, and most of their parts, are a constant or an argument.
    #[inline(always)]
    fn value(&self, code: &Code) -> Option<i128> {
        match code {
            Code::Constant(value) => Some(*value),
            Code::Read { place, size, is_signed: false } if place.steps.is_empty() => {
                self.memory.number(self.memory.argument(place.argument).start, *size).map(i128::from)
            }
            _ => self.value_of_any(code),
        }
    }

    fn value_of_any(&self, code: &Code) -> Option<i128> {
        match code {
            Code::Unknown => None,
            Code::Constant(value) => Some(*value),
            Code::Item => Some(self.item.into()),
            Code::Result => self.memory.result().map(i128::from),
            Code::Read { place, size, is_signed } => {
                let (number, unused) =
                    (self.memory.number(self.locate(place, *size)?, *size)?, 64 - 8 * size);
                Some(if *is_signed {
                    ((number << unused).cast_signed() >> unused).into()
                } else {
                    number.into()
                })
            }
            Code::Binary(operator, sides) => self.binary(*operator, self.value(&sides[0])?, &sides[1]),
            Code::Choice(parts) => self.value(&parts[if self.value(&parts[0])? != 0 { 1 } else { 2 }]),
            Code::Table(entries, key) => {
                let key = self.value(key)?;
                Some(entries.iter().find(|entry| entry.0 == key)?.1)
            }
            Code::Has(chain, stype) => self.has(self.locate(chain, ADDRESS)?, self.value(stype)?),
            Code::Value(pairs, size, key) => {
                self.value_of_key(self.locate(pairs, ADDRESS)?, *size, self.value(key)?)
            }
        }
    }

    fn binary(&self, operator: Operator, left: i128, right: &Code) -> Option<i128> {
        let right = || self.value(right);
        Some(match operator {
            Operator::Or => (left != 0 || right()? != 0).into(),
            Operator::And => (left != 0 && right()? != 0).into(),
            Operator::BitOr => left | right()?,
            Operator::BitAnd => left & right()?,
            Operator::Equal => (left == right()?).into(),
            Operator::NotEqual => (left != right()?).into(),
            Operator::Less => (left < right()?).into(),
            Operator::LessOrEqual => (left <= right()?).into(),
            Operator::Add => left.checked_add(right()?)?,
            Operator::Subtract => left.checked_sub(right()?)?,
            Operator::Multiply => left.checked_mul(right()?)?,
            Operator::Divide => left.checked_div(right()?)?,
            Operator::Max => left.max(right()?),
        })
    }

    /// Where a value of this size starts.
    #[inline]
    fn locate(&self, place: &Place, size: usize) -> Option<usize> {
        let mut span = self.memory.argument(place.argument);
        for step in &place.steps {
            match step {
                Step::Follow => span = self.memory.follow(start_of(&span, ADDRESS)?)?,
                Step::Member(offset) => span.start = span.start.checked_add(*offset)?,
                Step::Index(index, size) => {
                    let index = usize::try_from(self.value(index)?).ok()?;
                    span.start = span.start.checked_add(index.checked_mul(*size)?)?;
                }
            }
        }
        start_of(&span, size)
    }

    fn has(&self, mut pointer: usize, stype: i128) -> Option<i128> {
        for _ in 0..LONGEST_SEARCH {
            if self.memory.number(pointer, ADDRESS)? == 0 {
                return Some(0);
            }
            let link = start_of(&self.memory.follow(pointer)?, 2 * ADDRESS)?;
            if i128::from(self.memory.number(link, size_of::<u32>())?) == stype {
                return Some(1);
            }
            pointer = link + ADDRESS;
        }
        None
    }

    fn value_of_key(&self, pointer: usize, size: usize, key: i128) -> Option<i128> {
        if self.memory.number(pointer, ADDRESS)? == 0 {
            return Some(0);
        }
        let mut rest = self.memory.follow(pointer)?;
        for _ in 0..LONGEST_SEARCH {
            match self.memory.number(start_of(&rest, size)?, size)? {
                0 => return Some(0),
                found if i128::from(found) == key => {
                    return self.memory.number(start_of(&rest, 2 * size)? + size, size).map(i128::from);
                }
                _ => rest.start += 2 * size,
            }
        }
        None
    }
}

fn start_of(span: &Span, size: usize) -> Option<usize> {
    if span.len() >= size { Some(span.start) } else { None }
}
