//! A kernel's name and arguments.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::rc::Rc;

use zetrace_format::layout::integer;
use zetrace_format::{Call, Value};

use super::objects::{Object, Objects};
use crate::values::Shown;

const MOST_SHOWN: u64 = 1024;

#[derive(Clone, Default)]
pub(crate) struct Kernel {
    /// Mangled. Empty if the trace does not tell.
    pub symbol: Rc<[u8]>,
    /// By index. A launch shares them until one is set again.
    pub arguments: Rc<BTreeMap<u64, Argument>>,
}

#[derive(Clone)]
pub(crate) enum Argument {
    /// An allocation and an offset in it, or a handle.
    Object(Rc<Object>, u64),
    Address(u64),
    Bytes(Box<[u8]>),
    /// This much local memory.
    Local(u64),
    /// The trace has no value.
    Unknown,
}

impl Kernel {
    /// In order, with `?` for one that the trace lacks.
    pub fn argument_texts(&self) -> Vec<String> {
        let count =
            self.arguments.last_key_value().map_or(0, |(last, _)| last.saturating_add(1).min(MOST_SHOWN));
        (0..count).map(|index| self.arguments.get(&index).unwrap_or(&Argument::Unknown).to_string()).collect()
    }

    /// In parentheses, or empty if none is known.
    pub fn argument_list(&self) -> String {
        if self.arguments.is_empty() {
            String::new()
        } else {
            format!("({})", self.argument_texts().join(", "))
        }
    }
}

impl Argument {
    fn of_address(address: u64, objects: &Objects) -> Self {
        match objects.pointee(address) {
            Some(object) => Self::Object(object.clone(), address - object.address),
            None => objects
                .handle(address)
                .filter(|it| !it.is_released())
                .map_or(Self::Address(address), |it| Self::Object(it.clone(), 0)),
        }
    }

    fn of_bytes(bytes: &[u8], objects: &Objects) -> Self {
        match Self::of_address(integer(bytes), objects) {
            object @ Self::Object(..) if bytes.len() == size_of::<u64>() => object,
            _ => Self::Bytes(bytes.into()),
        }
    }

    /// Every function that sets an argument has the index second, and the value or a local size last.
    pub fn set_by(call: &Call<'_>, objects: &Objects) -> (u64, Self) {
        let params = &call.function.params;
        let size =
            params.iter().position(|param| param.name.ends_with("ize")).map(|place| call.number(place));
        let last = params.len() - 1;
        let argument = match (size, call.input(last)) {
            (Some(size), _) if call.number(last) == 0 || call.name().ends_with("Local") => Self::Local(size),
            (Some(_), Some(bytes)) => Self::of_bytes(bytes, objects),
            (Some(_), None) => Self::Unknown,
            (None, _) => Self::of_address(call.number(last), objects),
        };
        (call.number(1), argument)
    }

    /// Those that a launch of Unified Runtime carries itself.
    pub fn passed_to(call: &Call<'_>, objects: &Objects) -> BTreeMap<u64, Self> {
        let (mut passed, arguments) = (BTreeMap::new(), call.arguments());
        let items = match member(&arguments, "pArgs") {
            Some(Value::List(items)) => items,
            Some(Value::Cut(start)) if let Value::List(items) = &**start => items,
            _ => return passed,
        };
        for item in items {
            let Value::Struct(item) = item else { continue };
            let [Some(&Value::Unsigned(index)), Some(&Value::Unsigned(size)), Some(Value::Struct(value))] =
                ["index", "size", "value"].map(|name| member(item, name))
            else {
                continue;
            };
            let argument = match value.first().map(|(_, value)| value) {
                None => Self::Local(size),
                Some(Value::Bytes(bytes)) => Self::of_bytes(bytes, objects),
                Some(&Value::Address(address)) => Self::of_address(address, objects),
                Some(Value::Struct(tuple)) if let Some(&Value::Address(address)) = member(tuple, "hMem") => {
                    Self::of_address(address, objects)
                }
                Some(_) => Self::Unknown,
            };
            passed.insert(index, argument);
        }
        passed
    }
}

fn member<'a, 'b>(members: &'b [(&str, Value<'a>)], name: &str) -> Option<&'b Value<'a>> {
    members.iter().find(|member| member.0 == name).map(|member| &member.1)
}

/// The only text among the arguments that make a kernel is its name.
pub(super) fn symbol_in<'a>(members: &[(&str, Value<'a>)]) -> Option<&'a [u8]> {
    members.iter().find_map(|(_, value)| match value {
        Value::Text(text) => Some(*text),
        Value::Cut(start) if let Value::Text(text) = **start => Some(text),
        Value::Struct(members) => symbol_in(members),
        _ => None,
    })
}

/// A trace has no types of arguments. Bits that make a float of everyday size are hardly an integer.
impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = match self {
            Self::Object(object, 0) => return object.fmt(f),
            Self::Object(object, offset) => return write!(f, "{object}+{offset}"),
            Self::Address(address) => return Shown(&Value::Address(*address)).fmt(f),
            Self::Local(size) => return write!(f, "local[{size}]"),
            Self::Unknown => return f.write_str("?"),
            Self::Bytes(bytes) => bytes,
        };
        let (bits, everyday) = (integer(bytes), 1e-12..1e12);
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match bytes.len() {
            1 | 2 => bits.fmt(f),
            4 if everyday.contains(&f64::from(single.abs())) => write!(f, "{single:?}f"),
            4 => (bits as i32).fmt(f),
            8 if everyday.contains(&double.abs()) => write!(f, "{double:?}"),
            8 if bits.cast_signed().unsigned_abs() < 1 << 40 => bits.cast_signed().fmt(f),
            8 => write!(f, "{bits:#x}"),
            _ => Shown(&Value::Bytes(bytes)).fmt(f),
        }
    }
}
