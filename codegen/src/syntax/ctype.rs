//! C types, as the spec spells them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::Ident;

const QUALIFIERS: [&str; 5] = ["const", "volatile", "restrict", "__restrict", "__restrict__"];

/// The 64-bit systems differ in the size of `long`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DataModel {
    /// Linux's, with eight bytes. A lock and a schema have its layouts.
    #[default]
    Lp64,
    /// Windows's, with four.
    Llp64,
}

/// A type that C itself provides. Sizes are those of [`DataModel::Lp64`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Primitive {
    Void,
    Bool,
    Char,
    Integer { c: &'static str, rust: &'static str, size: u8, signed: bool },
    Float,
    Double,
}

impl Primitive {
    pub const U32: Self = Self::integer("uint32_t", "u32", 4, false);
    pub const I32: Self = Self::integer("int32_t", "i32", 4, true);
    pub const SIZE: Self = Self::integer("size_t", "usize", 8, false);

    pub const ALL: &[Self] = &[
        Self::Void,
        Self::Bool,
        Self::Char,
        Self::Float,
        Self::Double,
        Self::U32,
        Self::I32,
        Self::integer("uint8_t", "u8", 1, false),
        Self::integer("int8_t", "i8", 1, true),
        Self::integer("uint16_t", "u16", 2, false),
        Self::integer("int16_t", "i16", 2, true),
        Self::integer("uint64_t", "u64", 8, false),
        Self::integer("int64_t", "i64", 8, true),
        Self::SIZE,
        Self::integer("ssize_t", "isize", 8, true),
        Self::integer("ptrdiff_t", "isize", 8, true),
        Self::integer("uintptr_t", "usize", 8, false),
        Self::integer("intptr_t", "isize", 8, true),
        Self::integer("unsigned char", "u8", 1, false),
        Self::integer("signed char", "i8", 1, true),
        Self::integer("short", "i16", 2, true),
        Self::integer("unsigned short", "u16", 2, false),
        Self::integer("int", "i32", 4, true),
        Self::integer("unsigned", "u32", 4, false),
        Self::integer("unsigned int", "u32", 4, false),
        Self::integer("long", "c_long", 8, true),
        Self::integer("unsigned long", "c_ulong", 8, false),
        Self::integer("long long", "i64", 8, true),
        Self::integer("unsigned long long", "u64", 8, false),
    ];

    const fn integer(c: &'static str, rust: &'static str, size: u8, signed: bool) -> Self {
        Self::Integer { c, rust, size, signed }
    }

    /// Takes C's words in any order, as in `long unsigned int`.
    pub fn spelled(words: &[&str]) -> Option<Self> {
        const ORDER: [&str; 6] = ["signed", "unsigned", "short", "long", "char", "int"];
        let mut words = words.to_vec();
        words.sort_by_key(|word| ORDER.iter().position(|known| known == word));
        let name = match &words[..] {
            ["_Bool"] => &["bool"],
            ["signed"] => &["int"],
            ["signed", size @ .., "int"] | [size @ .., "int"]
                if matches!(size.last(), Some(&("short" | "long"))) =>
            {
                size
            }
            ["signed", rest @ ..] if matches!(rest.first(), Some(&("short" | "long" | "int"))) => rest,
            words => words,
        };
        let name = name.join(" ");
        Self::ALL.iter().copied().find(|primitive| primitive.c_name() == name)
    }

    pub fn c_name(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Bool => "bool",
            Self::Char => "char",
            Self::Integer { c, .. } => c,
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    pub fn rust_name(self) -> &'static str {
        match self {
            Self::Void => "c_void",
            Self::Bool => "bool",
            Self::Char => "c_char",
            Self::Integer { rust, .. } => rust,
            Self::Float => "f32",
            Self::Double => "f64",
        }
    }

    /// Also the alignment. `None` for `void`.
    pub fn size(self, model: DataModel) -> Option<u8> {
        match self {
            Self::Integer { c: "long" | "unsigned long", .. } if model == DataModel::Llp64 => Some(4),
            Self::Void => None,
            Self::Bool | Self::Char => Some(1),
            Self::Integer { size, .. } => Some(size),
            Self::Float => Some(4),
            Self::Double => Some(8),
        }
    }

    fn range(self) -> Option<RangeInclusive<i128>> {
        let Self::Integer { size, signed, .. } = self else { return None };
        let count = 1i128 << (size * 8);
        Some(if signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Primitive(Primitive),
    Named(Ident),
}

/// `[const] base [*...] [[length]...]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CType {
    pub base: Base,
    /// Of the base. A `const` on a pointer or on a value is no part of the ABI, and is dropped.
    pub is_const: bool,
    pub pointers: usize,
    /// The lengths of an array, outermost first.
    pub array: Vec<u32>,
}

impl CType {
    /// The most stars, and the most lengths.
    pub const DEEPEST: usize = 8;

    pub fn plain(base: Base) -> Self {
        Self { base, is_const: false, pointers: 0, array: Vec::new() }
    }

    pub fn named(name: &Ident) -> Self {
        Self::plain(Base::Named(name.clone()))
    }

    pub fn name(&self) -> Option<&Ident> {
        match &self.base {
            Base::Named(name) => Some(name),
            Base::Primitive(_) => None,
        }
    }

    pub fn is_array(&self) -> bool {
        !self.array.is_empty()
    }

    /// The type without any of its lengths.
    pub fn element(&self) -> Self {
        Self { array: Vec::new(), ..self.clone() }
    }

    /// An array's outermost length, and the type of its rows.
    pub fn rows(&self) -> Option<(u32, Self)> {
        let (&length, rest) = self.array.split_first()?;
        Some((length, Self { array: rest.into(), ..self.clone() }))
    }

    /// As C writes them after a name.
    pub fn lengths(&self) -> String {
        self.array.iter().map(|length| format!("[{length}]")).collect()
    }

    /// What a pointer points to.
    pub fn pointee(&self) -> Option<Self> {
        if self.is_array() {
            return None;
        }
        Some(Self { pointers: self.pointers.checked_sub(1)?, ..self.clone() })
    }

    /// The values of a plain integer type.
    pub fn range(&self) -> Option<RangeInclusive<i128>> {
        match self {
            Self { base: Base::Primitive(primitive), pointers: 0, .. } if !self.is_array() => {
                primitive.range()
            }
            _ => None,
        }
    }

    /// The value as this integer type holds it. As in C, an unsigned type takes -1 for all ones.
    pub fn convert(&self, value: i128) -> Option<i128> {
        let range = self.range()?;
        let count = range.end() - range.start() + 1;
        let value =
            if *range.start() == 0 && (-count / 2..0).contains(&value) { value + count } else { value };
        if range.contains(&value) { Some(value) } else { None }
    }

    /// Whether this is `primitive` behind that many pointers.
    pub fn is(&self, primitive: Primitive, pointers: usize) -> bool {
        self.base == Base::Primitive(primitive) && self.pointers == pointers
    }
}

impl FromStr for CType {
    type Err = String;

    fn from_str(whole: &str) -> Result<Self, String> {
        let bad = || format!("`{whole}` is not a C type of the form `const name*`");
        let (text, array) = match whole.trim().strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((text, lengths)) => {
                (text, lengths.split("][").map(str::parse).collect::<Result<Vec<_>, _>>().map_err(|_| bad())?)
            }
            None => (whole, Vec::new()),
        };
        let (head, tail) = text.split_at(text.find('*').unwrap_or(text.len()));
        let pointers = tail.matches('*').count();
        let mut after_stars = tail.split('*').flat_map(str::split_whitespace);
        if pointers.max(array.len()) > Self::DEEPEST || !after_stars.all(|word| QUALIFIERS.contains(&word)) {
            return Err(bad());
        }
        let (qualifiers, words): (Vec<_>, Vec<_>) =
            head.split_whitespace().partition(|word| QUALIFIERS.contains(word));
        let base = match (Primitive::spelled(&words), &words[..]) {
            (Some(primitive), _) => Base::Primitive(primitive),
            (None, [name] | ["struct" | "union" | "enum", name]) => {
                Base::Named(name.parse().map_err(|_| bad())?)
            }
            (None, ["long", "double"]) => return Err("Rust has no type for `long double`".into()),
            (None, _) => return Err(bad()),
        };
        Ok(Self { base, is_const: qualifiers.contains(&"const") && pointers > 0, pointers, array })
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match &self.base {
            Base::Primitive(primitive) => primitive.c_name(),
            Base::Named(name) => name,
        };
        write!(f, "{}{name}{}", if self.is_const { "const " } else { "" }, "*".repeat(self.pointers))?;
        f.write_str(&self.lengths())
    }
}

/// The type of what a query answers: `uint32_t`, or `char[]` for as many as there are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct AnswerType {
    pub element: CType,
    pub is_array: bool,
}

impl FromStr for AnswerType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let array = text.strip_suffix(']').and_then(|text| text.split_once('['));
        Ok(Self { element: array.map_or(text, |(element, _)| element).parse()?, is_array: array.is_some() })
    }
}

impl fmt::Display for AnswerType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.element, if self.is_array { "[]" } else { "" })
    }
}
