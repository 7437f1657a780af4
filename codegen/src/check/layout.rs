//! Natural C layout on 64-bit Linux: sizes, alignments and offsets.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::{DEEPEST_TYPE, Index};
use crate::model::{Api, Item, Type};
use crate::syntax::{Base, CType, Ident};

const LARGEST: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
}

impl Layout {
    /// Also stands in for a type that has errors.
    const POINTER: Self = Self { size: 8, align: 8 };

    fn pointers(count: usize) -> Self {
        Self { size: Self::POINTER.size * count as u64, ..Self::POINTER }
    }
}

#[derive(Debug)]
pub(crate) struct RecordLayout {
    pub whole: Layout,
    /// Of each member.
    pub offsets: Vec<u64>,
}

/// The layout of every named type and table.
#[derive(Debug, Default)]
pub(crate) struct Layouts {
    named: HashMap<Ident, Layout>,
    records: HashMap<Ident, RecordLayout>,
}

impl Layouts {
    /// `None` for `void` and for an opaque type.
    pub fn of(&self, ty: &CType) -> Option<Layout> {
        let element = match &ty.base {
            _ if ty.pointers > 0 => Layout::POINTER,
            Base::Primitive(primitive) => {
                let size = primitive.size()?.into();
                Layout { size, align: size }
            }
            Base::Named(name) => *self.named.get(name)?,
        };
        Some(Layout { size: element.size * u64::from(ty.array.unwrap_or(1)), ..element })
    }

    /// Of a struct or union of the checked model.
    pub fn record(&self, name: &Ident) -> &RecordLayout {
        &self.records[name]
    }
}

/// Also reports types that contain themselves, or are past a limit.
pub(super) fn measure(api: &Api, index: &Index, diagnostics: &mut Diagnostics) -> Layouts {
    let mut walk = Walk { index, layouts: Layouts::default(), progress: HashMap::new(), diagnostics };
    for table in &api.tables {
        walk.layouts.named.insert(table.name.clone(), Layout::pointers(table.def.slots.len()));
    }
    if let Some(table) = &api.callback_table {
        let count = table.def.iter().map(|group| group.slots.len()).sum();
        walk.layouts.named.insert(table.name.clone(), Layout::pointers(count));
    }
    for item in &api.types {
        walk.visit(item, 0);
    }
    walk.layouts
}

enum Progress {
    Started,
    /// With the length of the longest chain of types within the type.
    Done(usize),
}

struct Walk<'a> {
    index: &'a Index<'a>,
    layouts: Layouts,
    progress: HashMap<&'a str, Progress>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Walk<'a> {
    fn report(&mut self, item: &Item<Type>, fault: &str) {
        let message = format_args!("{} `{}` {fault}", item.def.kind(), item.name);
        self.diagnostics.push(Diagnostic::error(&item.origin, message));
    }

    fn report_depth(&mut self, item: &Item<Type>) {
        self.report(item, &format!("is nested deeper than the limit of {DEEPEST_TYPE} types"));
    }

    /// Lays out the types within `item`, and then `item`. Gives the longest chain of types within `item`.
    /// Both that height and the `depth` of the walk count against the limit, so the order of the walk does not.
    fn visit(&mut self, item: &'a Item<Type>, depth: usize) -> usize {
        match self.progress.get(&*item.name) {
            Some(&Progress::Done(height)) => return height,
            Some(Progress::Started) => {
                self.report(item, "contains itself; only a pointer to a struct can lead back to it");
                return 0;
            }
            None if depth > DEEPEST_TYPE => {
                self.report_depth(item);
                return 0;
            }
            None => self.progress.insert(&item.name, Progress::Started),
        };
        let mut height = 0;
        for part in self.parts(&item.def) {
            height = height.max(1 + self.visit(part, depth + 1));
        }
        if height > DEEPEST_TYPE {
            self.report_depth(item);
            height = 0;
        }
        self.lay_out(item);
        self.progress.insert(&item.name, Progress::Done(height));
        height
    }

    /// The types that must be complete before this one.
    fn parts(&self, def: &'a Type) -> Vec<&'a Item<Type>> {
        let mut parts = Vec::new();
        for ty in def.uses() {
            let Some(item) = self.index.item(ty) else { continue };
            let is_contained = ty.pointers == 0 && !matches!(def, Type::Callback(_));
            // Rust expands a typedef, so a typedef may not lead back to itself even through a pointer.
            let target = self.index.definition(&self.index.resolve(ty));
            let is_expanded =
                def.record().is_none() && matches!(target, Some(Type::Callback(_) | Type::Alias(_)));
            if is_contained || is_expanded {
                parts.push(item);
            }
        }
        parts
    }

    fn lay_out(&mut self, item: &Item<Type>) {
        let layout = match &item.def {
            Type::Opaque => None,
            Type::Handle | Type::Callback(_) => Some(Layout::POINTER),
            Type::Alias(target) if target.array.is_some() => None,
            Type::Alias(target) => self.layouts.of(target),
            Type::Enum(enumeration) if enumeration.integer.range().is_none() => None,
            Type::Enum(enumeration) => self.layouts.of(&enumeration.integer),
            Type::Struct(_) | Type::Union(_) => {
                let mut record = self.place_members(&item.def);
                if record.whole.size > LARGEST {
                    self.report(item, "is larger than the limit of 1 GiB");
                    record.whole = Layout::POINTER;
                }
                let whole = record.whole;
                self.layouts.records.insert(item.name.clone(), record);
                Some(whole)
            }
        };
        let Some(layout) = layout else { return };
        self.layouts.named.insert(item.name.clone(), layout);
        if let Some(bits) = item.def.enumeration().and_then(|enumeration| enumeration.bits.clone()) {
            self.layouts.named.insert(bits, layout);
        }
    }

    fn place_members(&self, record: &Type) -> RecordLayout {
        let (mut end, mut align, mut offsets) = (0u64, 1, Vec::new());
        for member in record.fields() {
            let layout = self.layouts.of(&member.ty).unwrap_or(Layout::POINTER);
            let offset =
                if matches!(record, Type::Union(_)) { 0 } else { end.next_multiple_of(layout.align) };
            // Capped, so that sums cannot overflow before the limit is reported.
            end = end.max(offset + layout.size).min(2 * LARGEST);
            align = align.max(layout.align);
            offsets.push(offset);
        }
        RecordLayout { whole: Layout { size: end.next_multiple_of(align), align }, offsets }
    }
}
