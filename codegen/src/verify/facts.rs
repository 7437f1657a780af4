//! What a model claims about C, as expressions that a compiler can evaluate.

use std::ops::Range;

use super::spelling::Spellings;
use crate::check::Checked;
use crate::diagnostic::Origin;
use crate::index::Index;
use crate::model::{Constant, Enum, Item, LaterSlot, Provenance, Record, Signature, Slot, Table, Type};
use crate::names;
use crate::syntax::{CType, Ident, Version, c_string};

/// What `__builtin_classify_type` gives for a pointer.
const POINTER_CLASS: u8 = 5;

/// The item that a fact is about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub kind: &'static str,
    pub name: &'a Ident,
    pub namespace: &'a Ident,
    pub provenance: Provenance,
    pub since: Version,
}

pub(super) struct Fact<'a> {
    pub subject: Subject<'a>,
    /// Whether this is the subject's first fact, which tells whether the headers have the subject.
    pub is_first: bool,
    pub origin: &'a Origin,
    /// Such as "the size".
    pub what: String,
    /// `None` if the expression would need a type that the headers lack.
    pub expression: Option<String>,
    pub claim: Claim,
    pub if_absent: IfAbsent,
    pub enumerator: Option<&'a Ident>,
    /// A function that has a slot in the headers needs no prototype there.
    pub slot_of: Option<&'a Ident>,
}

pub(super) enum Claim {
    Number(i128),
    AtLeast(i128),
    /// The expression is a struct in which these bits are set, and no others.
    Bits(Range<usize>),
    /// The expression is not zero. The text says what that means.
    True(String),
    /// The expression is not zero if `theirs`, a C expression, has our type.
    Type {
        ours: String,
        theirs: String,
    },
}

/// What to do if the expression does not compile.
pub(super) enum IfAbsent {
    Pass,
    /// Say that the headers lack this name.
    Name(String),
    /// Say that a type of the headers lacks this member or slot.
    Part(String),
}

pub(super) fn list<'a>(checked: &'a Checked, spellings: &'a Spellings) -> Vec<Fact<'a>> {
    let api = &checked.api;
    let mut list = List { checked, index: Index::new(api), spellings, facts: Vec::new() };
    for item in &api.constants {
        list.constant(item);
    }
    for item in &api.types {
        list.definition(item);
    }
    for function in &api.functions {
        let subject = Subject::of("function", function);
        let name = &function.name;
        // The first fact needs no type of ours, so a missing type does not pass for a missing function.
        list.number(subject, &function.origin, "the address's size", Some(format!("sizeof(&*{name})")), 8)
            .required(format!("function `{name}`"));
        list.signature(subject, &function.origin, "the signature", &function.def, format!("&*{name}"));
    }
    for table in &api.tables {
        list.table(table);
    }
    list.containers();
    list.callback_table();
    list.facts
}

impl<'a> Subject<'a> {
    fn of<T>(kind: &'static str, item: &'a Item<T>) -> Self {
        Self {
            kind,
            name: &item.name,
            namespace: &item.namespace,
            provenance: item.provenance,
            since: item.since,
        }
    }
}

impl Fact<'_> {
    fn required(&mut self, lacking: String) -> &mut Self {
        self.if_absent = IfAbsent::Name(lacking);
        self
    }

    fn required_part(&mut self, lacking: String) -> &mut Self {
        self.if_absent = IfAbsent::Part(lacking);
        self
    }
}

struct List<'a> {
    checked: &'a Checked,
    index: Index<'a>,
    spellings: &'a Spellings<'a>,
    facts: Vec<Fact<'a>>,
}

impl<'a> List<'a> {
    fn add(
        &mut self,
        subject: Subject<'a>,
        origin: &'a Origin,
        what: &str,
        expression: Option<String>,
        claim: Claim,
    ) -> &mut Fact<'a> {
        let is_first = self.facts.last().is_none_or(|last| last.subject.name != subject.name);
        let (what, if_absent) = (what.into(), IfAbsent::Pass);
        self.facts.push_mut(Fact {
            subject,
            is_first,
            origin,
            what,
            expression,
            claim,
            if_absent,
            enumerator: None,
            slot_of: None,
        })
    }

    fn number(
        &mut self,
        subject: Subject<'a>,
        origin: &'a Origin,
        what: &str,
        expression: Option<String>,
        ours: impl Into<i128>,
    ) -> &mut Fact<'a> {
        self.add(subject, origin, what, expression, Claim::Number(ours.into()))
    }

    fn has_type(
        &mut self,
        subject: Subject<'a>,
        origin: &'a Origin,
        what: &str,
        ours: Option<Vec<String>>,
        theirs: String,
    ) {
        let Some(ours) = ours else { return };
        let same = |ty: &String| {
            // gcc counts attributes such as `const` to the type of a pointer to a function, and not to the function's.
            if ty.ends_with(')') && !ty.starts_with("__typeof__") {
                return format!(
                    "__builtin_types_compatible_p(__typeof__(*({theirs})), __typeof__(*({ty})0))"
                );
            }
            format!("__builtin_types_compatible_p(__typeof__({theirs}), {ty})")
        };
        let tests: Vec<_> = ours.iter().map(same).collect();
        self.add(
            subject,
            origin,
            what,
            Some(tests.join(" || ")),
            Claim::Type { ours: ours[0].clone(), theirs },
        );
    }

    fn signature(
        &mut self,
        subject: Subject<'a>,
        origin: &'a Origin,
        what: &str,
        ours: &Signature,
        theirs: String,
    ) {
        self.has_type(subject, origin, what, self.spellings.pointer_variants(ours), theirs);
    }

    fn constant(&mut self, item: &'a Item<Constant>) {
        let (subject, name) = (Subject::of("macro", item), &item.name);
        let (expression, claim) = match &item.def {
            Constant::Integer(value) => (name.to_string(), Claim::Number(*value)),
            Constant::Text(text) => {
                (format!("!__builtin_strcmp({name}, {})", c_string(text)), Claim::True(format!("{text:?}")))
            }
        };
        self.add(subject, &item.origin, "the value", Some(expression), claim)
            .required(format!("such constant as `{name}`"));
    }

    fn definition(&mut self, item: &'a Item<Type>) {
        let (subject, origin) = (Subject::of(item.def.kind(), item), &item.origin);
        let spelled = self.spellings.of(&item.name);
        let layout = self.checked.layouts.of(&CType::named(&item.name));
        if let Some(layout) = layout {
            let size = spelled.map(|ty| format!("sizeof({ty})"));
            self.number(subject, origin, "the size", size, layout.size)
                .required(format!("complete type `{}`", item.name));
            self.number(
                subject,
                origin,
                "the alignment",
                spelled.map(|ty| format!("_Alignof({ty})")),
                layout.align,
            );
        }
        if let Type::Enum(enumeration) = &item.def {
            self.enumerators(subject, enumeration);
        }
        let Some(spelled) = spelled else { return };
        let value = format!("*({spelled}*)0");
        match &item.def {
            Type::Alias(target) => {
                self.has_type(subject, origin, "the type", self.spellings.variants(target), value)
            }
            Type::Callback(signature) => self.signature(subject, origin, "the signature", signature, value),
            Type::Handle => {
                let is_pointer = format!("__builtin_classify_type({value}) == {POINTER_CLASS}");
                self.add(subject, origin, "the type", Some(is_pointer), Claim::True("a pointer".into()));
            }
            Type::Struct(record) | Type::Union(record) => self.members(subject, spelled, record),
            Type::Enum(_) | Type::Opaque => {}
        }
    }

    fn enumerators(&mut self, subject: Subject<'a>, enumeration: &'a Enum) {
        for (place, entry) in enumeration.all().enumerate() {
            let name = &entry.name;
            // In C `1 << 31` is negative, and has the bits that the spec means.
            let expression = match enumeration.integer.range() {
                Some(range) if range == (0..=u32::MAX.into()) => {
                    format!("({name}) < 0 ? (uint32_t)({name}) : ({name})")
                }
                _ => name.to_string(),
            };
            let fact =
                self.number(subject, &entry.origin, &format!("`{name}`"), Some(expression), entry.value);
            fact.enumerator = Some(name);
            // Only upstream's headers have the enumerators that the dialect implies.
            if place < enumeration.entries.len() {
                fact.required(format!("enumerator `{name}`"));
            }
        }
    }

    fn members(&mut self, subject: Subject<'a>, spelled: &str, record: &'a Record) {
        for (member, &offset) in record.members.iter().zip(&self.checked.layouts.record(subject.name).offsets)
        {
            let name = &member.name;
            if let Some(bits) = member.bits() {
                let (first, value) =
                    (8 * offset as usize + usize::from(bits.first), format!("({spelled}){{ .{name} = -1 }}"));
                let claim = Claim::Bits(first..first + usize::from(bits.count));
                self.add(subject, &member.origin, &format!("the bit-field `{name}`"), Some(value), claim)
                    .required_part(format!("member `{name}`"));
                continue;
            }
            self.offset(subject, &member.origin, spelled, name, offset)
                .required_part(format!("member `{name}`"));
            let theirs = format!("(({spelled}*)0)->{name}");
            self.has_type(
                subject,
                &member.origin,
                &format!("the type of `{name}`"),
                self.spellings.member_variants(&member.ty),
                theirs,
            );
        }
    }

    fn offset(
        &mut self,
        subject: Subject<'a>,
        origin: &'a Origin,
        record: &str,
        member: &str,
        ours: u64,
    ) -> &mut Fact<'a> {
        let expression = format!("__builtin_offsetof({record}, {member})");
        self.number(subject, origin, &format!("the offset of `{member}`"), Some(expression), ours)
    }

    fn table(&mut self, table: &'a Item<Table>) {
        let Some(spelled) = self.spellings.of(&table.name) else { return };
        let (subject, size) = (Subject::of("table", table), 8 * table.def.slots.len() as i128);
        // A `table` document may stop at the last slot that it needs.
        let claim = if table.def.member.is_some() { Claim::Number(size) } else { Claim::AtLeast(size) };
        self.add(
            subject,
            &table.origin,
            "the size",
            Some(format!("sizeof({spelled}){}", self.growth(table))),
            claim,
        );
        for LaterSlot { position, since, name, function } in &table.def.later {
            let function = self.index.functions[&**function];
            let subject = Subject { since: *since, ..Subject::of("function", function) };
            self.offset(subject, &function.origin, spelled, name, 8 * *position as u64)
                .required_part(format!("slot `{name}`"));
        }
        for (at, Slot { name, function, origin }) in table.def.slots.iter().enumerate() {
            let Some(function) = function else { continue };
            self.offset(subject, origin, spelled, name, 8 * at as u64)
                .required_part(format!("slot `{name}`"))
                .slot_of = Some(function);
            let function = self.index.functions[&**function];
            let what = format!("the signature of slot `{name}`");
            // Headers keep a `void*` in the slot of a function that only another system has.
            let mut ours = self.spellings.pointer_variants(&function.def);
            ours.iter_mut().for_each(|ours| ours.push("void*".into()));
            self.has_type(subject, &function.origin, &what, ours, format!("(({spelled}*)0)->{name}"));
        }
    }

    /// Takes the later slots off a size, if the headers have exactly those.
    fn growth(&self, table: &Item<Table>) -> String {
        let last = table.def.later.iter().map(|slot| slot.position).max();
        let Some((last, spelled)) = last.zip(self.spellings.of(&table.name)) else { return String::new() };
        let (whole, own) = (8 * (last + 1), 8 * table.def.slots.len());
        format!(" - (sizeof({spelled}) == {whole} ? {} : 0)", whole - own)
    }

    /// The struct that holds all tables of a namespace.
    fn containers(&mut self) {
        for namespace in &self.checked.api.namespaces {
            let (container, mut offset, mut growth) = (names::container(&namespace.name), 0, String::new());
            for table in self.checked.api.tables.iter().filter(|table| table.namespace == namespace.name) {
                let Some(member) = &table.def.member else { continue };
                let fact =
                    self.offset(Subject::of("table", table), &table.origin, &container, member, offset);
                fact.what += &format!(" in `{container}`");
                fact.expression.iter_mut().for_each(|expression| *expression += &growth);
                growth += &self.growth(table);
                offset += 8 * table.def.slots.len() as u64;
            }
        }
    }

    fn callback_table(&mut self) {
        let Some(table) = &self.checked.api.callback_table else { return };
        let Some(spelled) = self.spellings.of(&table.name) else { return };
        let (subject, mut offset) = (Subject::of("table", table), 0);
        for group in &table.def {
            for slot in &group.slots {
                let member = format!("{}.{}", group.name, slot.name);
                self.offset(subject, &slot.origin, spelled, &member, offset)
                    .required_part(format!("slot `{member}`"));
                offset += 8;
            }
        }
        self.number(subject, &table.origin, "the size", Some(format!("sizeof({spelled})")), offset);
    }
}
