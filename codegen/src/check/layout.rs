//! C layout on a 64-bit system: sizes, alignments and offsets.

use std::collections::HashMap;

use super::passing::Contents;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::{DEEPEST_TYPE, Index};
use crate::model::{Api, Item, Layout, Type};
use crate::syntax::{Base, CType, DataModel, Ident, Primitive};

const LARGEST: u64 = 1 << 30;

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
    contents: Contents,
}

/// The layout of every named type and table.
#[derive(Debug, Default)]
pub(crate) struct Layouts {
    model: DataModel,
    named: HashMap<Ident, Layout>,
    records: HashMap<Ident, RecordLayout>,
}

impl Layouts {
    /// `None` for `void` and for an opaque type.
    pub fn of(&self, ty: &CType) -> Option<Layout> {
        let element = match &ty.base {
            _ if ty.pointers > 0 => Layout::POINTER,
            Base::Primitive(primitive) => {
                let size = primitive.size(self.model)?.into();
                Layout { size, align: size }
            }
            Base::Named(name) => *self.named.get(name)?,
        };
        // Capped, so that sums cannot overflow before the limit is reported.
        let size =
            ty.array.iter().fold(element.size, |size, &length| (size * u64::from(length)).min(2 * LARGEST));
        Some(Layout { size, ..element })
    }

    /// `None` unless the name is that of a struct or a union.
    pub(super) fn contents(&self, name: &Ident) -> Option<Contents> {
        Some(self.records.get(name)?.contents)
    }

    /// Of a struct or union of the checked model.
    pub fn record(&self, name: &Ident) -> &RecordLayout {
        &self.records[name]
    }
}

/// Also reports types that contain themselves, or are past a limit.
pub(super) fn measure(api: &Api, index: &Index, model: DataModel, diagnostics: &mut Diagnostics) -> Layouts {
    let mut walk = Walk {
        index,
        layouts: Layouts { model, ..Layouts::default() },
        progress: HashMap::new(),
        diagnostics,
    };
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
            Type::Alias(target) if target.is_array() => None,
            Type::Alias(target) => self.layouts.of(target),
            Type::Enum(enumeration) if enumeration.integer.range().is_none() => None,
            Type::Enum(enumeration) => self.layouts.of(&enumeration.integer),
            Type::Struct(_) | Type::Union(_) => {
                let mut record = self.place_members(&item.def);
                if let Some(fault) = self.fault_in_placing(&item.def) {
                    self.report(item, &fault);
                }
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
        let stated = record.record().and_then(|it| it.stated);
        let (mut end, mut align, mut offsets, mut contents) = (0u64, 1, Vec::new(), Contents::default());
        for member in record.fields() {
            let layout = self.layouts.of(&member.ty).unwrap_or(Layout::POINTER);
            let natural =
                if matches!(record, Type::Union(_)) { 0 } else { end.next_multiple_of(layout.align) };
            let offset = member.placing.map_or(natural, |placing| placing.offset.into());
            end = end.max(offset + layout.size).min(2 * LARGEST);
            align = align.max(layout.align);
            offsets.push(offset);
            match member.bits() {
                Some(bits) => contents.add_bits(offset, bits.bytes()),
                None => contents.add(offset, &member.ty, self.index, &self.layouts),
            }
        }
        contents.has_stated_layout |= stated.is_some();
        let natural = Layout { size: end.next_multiple_of(align), align };
        RecordLayout {
            whole: stated.filter(|it| it.align.is_power_of_two()).unwrap_or(natural),
            offsets,
            contents,
        }
    }

    fn fault_in_placing(&self, record: &Type) -> Option<String> {
        let stated = record.record()?.stated;
        let is_sound = |it: Layout| {
            it.align.is_power_of_two()
                && it.align <= 1 << 29
                && it.size > 0
                && it.size.is_multiple_of(it.align)
        };
        if !stated.is_none_or(is_sound) {
            return Some(
                "needs an `align` that is a power of two, and a `size` that is a multiple of it".into(),
            );
        }
        for member in record.fields() {
            let (name, size) = (&member.name, self.layouts.of(&member.ty).map_or(0, |it| it.size));
            let (placing, whole) = match (member.placing, stated) {
                (None, None) => continue,
                (Some(placing), Some(whole)) => (placing, whole),
                (Some(_), None) => {
                    return Some(format!("needs a `size` and an `align`, since `{name}` has an `offset`"));
                }
                (None, Some(_)) => return Some(format!("has a `size`, so `{name}` needs an `offset`")),
            };
            if u64::from(placing.offset) + placing.bits.map_or(size, |bits| bits.bytes().into()) > whole.size
            {
                return Some(format!("ends before its member `{name}` does"));
            }
            let ty = self.index.resolve(&member.ty);
            let is_enum = ty.pointers == 0 && matches!(self.index.definition(&ty), Some(Type::Enum(_)));
            let is_integer =
                ty.range().is_some() || ty.is(Primitive::Bool, 0) || ty.is(Primitive::Char, 0) || is_enum;
            if placing
                .bits
                .is_some_and(|bits| !is_integer || ty.is_array() || u64::from(bits.count) > 8 * size)
            {
                return Some(format!(
                    "has the bit-field `{name}`, whose type is no integer of that many bits"
                ));
            }
        }
        None
    }
}
