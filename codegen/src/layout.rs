//! Natural C layout on 64-bit Linux: sizes, alignments and offsets.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::{Api, DEEPEST_TYPE, Field, Index, Item, Type};
use crate::syntax::{Base, CType};

const LARGEST: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
}

impl Layout {
    /// Also stands in for a type that has errors.
    const POINTER: Self = Self { size: 8, align: 8 };
}

enum State {
    InProgress,
    Done(Layout, Vec<u64>),
}

struct Layouts<'a> {
    index: Index<'a>,
    /// The number of pointers in each table.
    tables: HashMap<&'a str, usize>,
    states: HashMap<&'a str, State>,
    diagnostics: &'a mut Diagnostics,
}

/// Fills in every struct's and union's layout, and reports types that contain themselves.
pub(crate) fn lay_out(api: &mut Api, diagnostics: &mut Diagnostics) {
    let mut tables: HashMap<_, _> =
        api.tables.iter().map(|table| (&*table.name, table.is.slots.len())).collect();
    tables.extend(
        api.callback_table
            .iter()
            .map(|table| (&*table.name, table.is.iter().map(|group| group.slots.len()).sum())),
    );
    let mut layouts = Layouts { index: Index::new(api), tables, states: HashMap::new(), diagnostics };
    api.types.iter().for_each(|item| _ = layouts.item(item, 0));
    let results: Vec<_> = api.types.iter().map(|item| layouts.states.remove(&*item.name)).collect();

    for (item, state) in api.types.iter_mut().zip(results) {
        if let (Type::Struct(record) | Type::Union(record), Some(State::Done(layout, offsets))) =
            (&mut item.is, state)
        {
            (record.size, record.align) = (layout.size, layout.align);
            record.members.iter_mut().zip(offsets).for_each(|(member, offset)| member.offset = Some(offset));
        }
    }
}

impl<'a> Layouts<'a> {
    fn fault(&mut self, item: &Item<Type>, message: &str) -> Layout {
        let message = format_args!("{} `{}` {message}", item.is.kind(), item.name);
        self.diagnostics.push(Diagnostic::error(&item.origin, message));
        Layout::POINTER
    }

    fn item(&mut self, item: &'a Item<Type>, depth: usize) -> Layout {
        match self.states.get(&*item.name) {
            Some(State::Done(layout, _)) => return *layout,
            Some(State::InProgress) => {
                return self.fault(item, "contains itself; only a pointer to a struct can lead back to it");
            }
            None if depth > DEEPEST_TYPE => {
                return self.fault(item, &format!("is nested deeper than the limit of {DEEPEST_TYPE} types"));
            }
            None => self.states.insert(&item.name, State::InProgress),
        };
        let (mut layout, offsets) = match &item.is {
            Type::Struct(record) => {
                self.record(&record.members, depth, |end, align| end.next_multiple_of(align))
            }
            Type::Union(record) => self.record(&record.members, depth, |_, _| 0),
            Type::Enum(enumeration) => (self.value(&enumeration.integer, depth), Vec::new()),
            Type::Alias(target) if target.pointers == 0 => (self.value(target, depth), Vec::new()),
            Type::Alias(target) => (self.pointer_through([target], depth), Vec::new()),
            Type::Callback(signature) => {
                let mentioned = signature.params.iter().map(|param| &param.ty).chain([&signature.returns]);
                (self.pointer_through(mentioned, depth), Vec::new())
            }
            Type::Handle | Type::Opaque => (Layout::POINTER, Vec::new()),
        };
        if layout.size > LARGEST {
            layout = self.fault(item, "is larger than the limit of 1 GiB");
        }
        self.states.insert(&item.name, State::Done(layout, offsets));
        layout
    }

    /// A typedef may not lead back to itself even through a pointer.
    fn pointer_through(&mut self, mentioned: impl IntoIterator<Item = &'a CType>, depth: usize) -> Layout {
        for ty in mentioned {
            if let Some(&item) = ty.name().and_then(|name| self.index.types.get(&**name))
                && let Type::Callback(_) | Type::Alias(_) =
                    self.index.definition(&self.index.resolve(ty)).unwrap_or(&Type::Handle)
            {
                self.item(item, depth + 1);
            }
        }
        Layout::POINTER
    }

    fn record(
        &mut self,
        members: &'a [Field],
        depth: usize,
        place: fn(u64, u64) -> u64,
    ) -> (Layout, Vec<u64>) {
        let (mut end, mut align, mut offsets) = (0, 1, Vec::new());
        for member in members {
            let layout = self.value(&member.ty, depth);
            let offset = place(end, layout.align);
            // Capped, so that sums cannot overflow before the limit is reported.
            end = end.max(offset + layout.size).min(2 * LARGEST);
            align = align.max(layout.align);
            offsets.push(offset);
        }
        (Layout { size: end.next_multiple_of(align), align }, offsets)
    }

    fn value(&mut self, ty: &'a CType, depth: usize) -> Layout {
        let element = match &ty.base {
            _ if ty.pointers > 0 => Layout::POINTER,
            Base::Primitive(primitive) => primitive
                .size()
                .map_or(Layout::POINTER, |size| Layout { size: size.into(), align: size.into() }),
            Base::Named(name) => match self.index.types.get(&**name) {
                Some(item) => self.item(item, depth + 1),
                None => Layout {
                    size: 8 * self.tables.get(&**name).map_or(1, |&count| count as u64),
                    ..Layout::POINTER
                },
            },
        };
        Layout { size: element.size * u64::from(ty.array.unwrap_or(1)), ..element }
    }
}
