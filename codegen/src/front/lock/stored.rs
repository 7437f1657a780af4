//! The lock's formats. Users have stored these structs, so no name or spelling here may change.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::syntax::{
    AnswerType, CType, Ident, Notes, OnlyNotes, Placing, Spelling, Value, Version, integer, serde_as_text,
};

/// Format 2 adds to format 1 what only C headers have. A lock that needs none of that is written in format 1.
pub(super) const NEWEST_FORMAT: u32 = 2;

macro_rules! stored {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        $item
    )*};
}

stored! {
    pub(super) struct Lock {
        pub format: u32,
        pub version: Version,
        pub namespaces: Vec<Namespace>,
        pub constants: Vec<Item<Constant>>,
        pub types: Vec<Item<Type>>,
        pub functions: Vec<Item<Signature>>,
        pub tables: Vec<Item<Table>>,
        pub callback_table: Option<Item<Vec<CallbackGroup>>>,
    }

    pub(super) struct Namespace {
        pub name: Ident,
        pub tag: Option<char>,
    }

    pub(super) struct Item<T> {
        pub name: Ident,
        pub namespace: Ident,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub class: Option<Ident>,
        pub since: Version,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub spelled: Option<Spelling>,
        pub is: T,
    }

    pub(super) enum Constant {
        Integer(i128),
        Text(String),
    }

    pub(super) enum Type {
        Alias(CType),
        Handle,
        Opaque,
        Enum(Enum),
        Struct(Record),
        Union(Record),
        Callback(Signature),
    }

    pub(super) struct Enum {
        pub integer: CType,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bits: Option<Ident>,
        /// Said only of flags that have no `bits`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub flags: bool,
        pub entries: Vec<Enumerator>,
        pub implied: Vec<Enumerator>,
    }

    /// Sizes and offsets are for the person who reads a diff. The generator works them out again, unless they are `stated`.
    pub(super) struct Record {
        pub size: u64,
        pub align: u64,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub stated: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub stypes: Vec<Enumerator>,
        pub members: Vec<Field>,
    }

    pub(super) struct Signature {
        pub returns: CType,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub failure: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub result: Option<OnlyNotes>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub symbol: Option<Ident>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub variadic: bool,
        pub params: Vec<Field>,
    }

    pub(super) struct Table {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub member: Option<Ident>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub getter: Option<Ident>,
        pub slots: Vec<Slot>,
    }

    pub(super) struct CallbackGroup {
        pub name: Ident,
        pub slots: Vec<Slot>,
    }
}

serde_as_text!(Enumerator, Field, Slot);

/// `NAME = 7`, or `NAME = 7 -> char[]` for a query.
pub(super) struct Enumerator {
    pub name: Ident,
    pub value: i128,
    pub answer: Option<AnswerType>,
}

impl fmt::Display for Enumerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value {
            ..0x1000 => write!(f, "{} = {}", self.name, self.value)?,
            _ => write!(f, "{} = {:#x}", self.name, self.value)?,
        }
        self.answer.as_ref().map_or(Ok(()), |answer| write!(f, " -> {answer}"))
    }
}

impl FromStr for Enumerator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected `NAME = value`";
        let (name, value) = text.split_once(" = ").ok_or(EXPECTED)?;
        let (value, answer) = match value.split_once(" -> ") {
            Some((value, answer)) => (value, Some(answer.parse()?)),
            None => (value, None),
        };
        Ok(Self { name: name.parse()?, value: integer(value).ok_or(EXPECTED)?, answer })
    }
}

/// `const void* pNext [in][optional] @8`, or `int mode [in] @8:3..5` for a bit-field.
pub(super) struct Field {
    pub name: Ident,
    pub ty: CType,
    pub notes: Notes,
    pub placing: Option<Placing>,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.ty, self.name, self.notes)?;
        if let Some(Placing { offset, bits }) = self.placing {
            write!(f, " @{offset}")?;
            bits.map_or(Ok(()), |bits| write!(f, ":{bits}"))?;
        }
        Ok(())
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (declaration, notes) = text.split_at(text.find(" [").unwrap_or(text.len()));
        let (ty, name) = declaration.rsplit_once(' ').ok_or("expected `type name [notes]`")?;
        let mut placing = None;
        if let Some((_, place)) = notes.rsplit_once(" @") {
            let (offset, bits) =
                place.split_once(':').map_or((place, None), |(offset, bits)| (offset, Some(bits)));
            let offset = offset.parse().map_err(|_| "expected an offset after `@`")?;
            placing = Some(Placing { offset, bits: bits.map(str::parse).transpose()? });
        }
        Ok(Self { name: name.parse()?, ty: ty.parse()?, notes: Notes::parse(notes), placing })
    }
}

/// `pfnReset = zeFenceReset`
pub(super) struct Slot {
    pub name: Ident,
    pub function: Option<Ident>,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "{} = {function}", self.name),
            None => self.name.fmt(f),
        }
    }
}

impl FromStr for Slot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once(" = ") {
            Some((name, function)) => Self { name: name.parse()?, function: Some(function.parse()?) },
            None => Self { name: text.parse()?, function: None },
        })
    }
}
