//! Which calls Rust passes on exactly as C has made them.
//!
//! A struct whose layout is stated is bytes to Rust, which travel in integer registers or in memory. That is right
//! only if the real members do too.

use super::Layouts;
use crate::index::Index;
use crate::model::Signature;
use crate::syntax::{Base, CType, Primitive};

/// What the runtime has room for.
const MOST_FIXED: usize = 15;

/// What decides how a value of up to 64 bytes is passed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contents {
    /// A bit for each byte that an integer or a pointer covers.
    integers: u64,
    /// The greatest alignment that its numbers would have by themselves.
    natural_align: u64,
    is_misaligned: bool,
    pub has_stated_layout: bool,
}

impl Contents {
    fn of_number(size: u64, is_integer: bool) -> Self {
        let integers = if is_integer { (1 << size) - 1 } else { 0 };
        Self { integers, natural_align: size, ..Self::default() }
    }

    pub fn add_bits(&mut self, offset: u64, bytes: u8) {
        self.add_at(offset, Self { natural_align: 1, ..Self::of_number(bytes.into(), true) });
    }

    pub fn add(&mut self, offset: u64, ty: &CType, index: &Index, layouts: &Layouts) {
        let element = index.resolve(&ty.element());
        let (Some(one), Some(all)) = (layouts.of(&element), layouts.of(ty)) else { return };
        let contents = match &element.base {
            _ if element.pointers > 0 => Self::of_number(one.size, true),
            Base::Primitive(it) => {
                Self::of_number(one.size, !matches!(it, Primitive::Float | Primitive::Double))
            }
            Base::Named(name) => layouts.contents(name).unwrap_or(Self::of_number(one.size.min(8), true)),
        };
        for start in (0..all.size.min(64)).step_by(one.size.max(1) as usize) {
            self.add_at(offset + start, contents);
        }
    }

    fn add_at(&mut self, offset: u64, part: Self) {
        self.integers |= if offset < 64 { part.integers << offset } else { 0 };
        self.natural_align = self.natural_align.max(part.natural_align);
        self.is_misaligned |= part.is_misaligned || !offset.is_multiple_of(part.natural_align.max(1));
        self.has_stated_layout |= part.has_stated_layout;
    }
}

/// Completes a sentence that starts with the function's name.
pub(crate) fn obstacle(signature: &Signature, index: &Index, layouts: &Layouts) -> Option<String> {
    for ty in signature.uses() {
        let value = index.resolve(ty);
        let (Some(name), 0, Some(layout)) = (value.name(), value.pointers, layouts.of(&value)) else {
            continue;
        };
        let Some(contents) = layouts.contents(name) else { continue };
        let is_exact = match layout.size {
            _ if !contents.has_stated_layout => true,
            ..=16 => {
                let has_integer = |word: u64| contents.integers >> (8 * word) & 0xff != 0;
                !contents.is_misaligned && (0..layout.size.div_ceil(8)).all(has_integer)
            }
            // It may be one vector, which travels in a register.
            32 | 64 => layout.align < layout.size || contents.integers != 0,
            _ => true,
        };
        if !is_exact {
            return Some(format!(
                "passes `{ty}` by value, whose layout Rust cannot pass in the same registers"
            ));
        }
        if signature.is_variadic {
            return Some(format!("is variadic, and passes `{ty}` by value"));
        }
    }
    if signature.is_variadic && signature.params.len() > MOST_FIXED {
        return Some(format!("is variadic, and has more than {MOST_FIXED} fixed parameters"));
    }
    if signature.is_variadic && signature.params.iter().any(|param| param.notes.status) {
        return Some("is variadic, and so cannot have a `[status]`".into());
    }
    None
}
