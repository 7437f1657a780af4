//! Holds each function's meaning to its parameters and their types, which gives the expressions their values.

use std::collections::{BTreeSet, HashMap};

use super::meaning::{Meaning, Sets, Submits, Transfer};
use super::parse::{Problem, Scope, Term};
use super::{Function, Operand, Schema, Shape, TypeId, Verdict};

/// Why a function's meaning does not fit it.
#[derive(Debug)]
pub struct Mistake {
    /// The function's place.
    pub function: usize,
    /// Such as `copies.bytes`.
    pub key: &'static str,
    /// For people.
    pub message: String,
    /// A name that is unknown, and those that could stand there.
    pub unknown: Option<(String, Vec<String>)>,
}

/// What a key takes.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Integer,
    Condition,
    /// A pointer to recorded text or bytes.
    Bytes,
    Handles,
    Queues,
    Events,
    /// Handles or addresses.
    Memory,
    /// Recorded bytes that are such.
    PackedMemory,
    Objects,
}

impl Schema {
    /// Takes each function's meaning from a function of the same name, whose parameters are most alike.
    pub(super) fn borrow_from(&mut self, lender: &Self) {
        self.rules = lender.rules.clone();
        let mut namesakes = HashMap::<&str, Vec<&Function>>::new();
        for function in &lender.functions {
            namesakes.entry(&function.name).or_default().push(function);
        }
        for place in 0..self.functions.len() {
            let own = &self.functions[place];
            let strangers = |other: &&&Function| {
                other.params.iter().filter(|it| own.place_of(&it.name).is_none()).count()
            };
            let lent = namesakes.get(&*own.name).and_then(|all| all.iter().min_by_key(strangers));
            let lacks_meaning =
                lent.map_or_else(|| self.needs_meaning(own), |lent| lent.traits.lacks_meaning);
            let own = &mut self.functions[place];
            (own.meaning, own.traits.lacks_meaning) =
                (lent.map(|lent| lent.meaning.clone()).unwrap_or_default(), lacks_meaning);
        }
    }

    /// Whether the function takes a queue, an event or memory, in an API that has queues.
    pub fn needs_meaning(&self, function: &Function) -> bool {
        let types = &self.rules().types;
        let is_of_note = |ty: TypeId| {
            [&types.queues, &types.events, &types.memory].iter().any(|it| it.contains(&self[ty].name))
        };
        !types.queues.is_empty()
            && function.params.iter().any(|param| {
                let pointee = self.pointee(param.ty);
                let is_address = pointee.is_some_and(|ty| self[ty].size == 0) && param.read.is_none();
                is_address || is_of_note(param.ty) || pointee.is_some_and(is_of_note)
            })
    }

    /// Gives what does not fit. Such a function is left without a meaning.
    pub fn bind(&mut self) -> Vec<Mistake> {
        let (scope, mut bound, mut mistakes) = (Scope::new(self), Vec::new(), Vec::new());
        for (place, function) in self.functions.iter().enumerate() {
            let mut binder = Binder { scope: &scope, function, problems: Vec::new() };
            let mut meaning = function.meaning.clone();
            if let Some(meaning) = &mut meaning.0 {
                binder.commands(meaning);
                binder.objects(meaning);
            }
            let verdict = Verdict::new(&scope, function, &meaning)
                .map_err(|problem| binder.problems.push(problem))
                .ok();
            let verdict = verdict.or_else(|| Verdict::new(&scope, function, &Meaning::default()).ok());
            bound.push((Some(meaning).filter(|_| binder.problems.is_empty()), verdict.unwrap_or_default()));
            for (key, Problem { message, unknown }) in binder.problems {
                mistakes.push(Mistake { function: place, key, message, unknown });
            }
        }
        for (function, (meaning, verdict)) in self.functions.iter_mut().zip(bound) {
            function.traits.lacks_meaning |= meaning.is_none();
            (function.meaning, function.verdict) = (meaning.unwrap_or_default(), verdict);
        }
        self.find_foreign_links();
        mistakes
    }

    fn find_foreign_links(&mut self) {
        let params = self.functions.iter().flat_map(|function| &function.params);
        let mut starts = BTreeSet::from_iter(params.filter_map(|param| self.pointee(param.ty)));
        starts.retain(|&ty| !self.rules().also_chained.contains(&self[ty].name));
        for chain in &mut self.chains {
            chain.foreign =
                chain.links.iter().filter(|(_, ty)| starts.contains(ty)).map(|(&stype, _)| stype).collect();
        }
    }
}

struct Binder<'s, 'a> {
    scope: &'s Scope<'a>,
    function: &'a Function,
    problems: Vec<(&'static str, Problem)>,
}

impl Binder<'_, '_> {
    fn commands(&mut self, meaning: &mut Meaning) {
        use Wanted::*;
        let is_work = meaning.is_work();
        match &mut meaning.submits {
            Some(Submits { to, after, signals, lists, uses, blocks_if, follows_all_if, holds_later_if }) => {
                self.bind("submits.to", Queues, [to]);
                self.bind("submits.after", Events, after);
                self.bind("submits.signals", Events, signals);
                self.bind("submits.lists", Queues, lists);
                self.bind("submits.uses", Memory, uses);
                self.bind("submits.blocks-if", Condition, blocks_if);
                self.bind("submits.follows-all-if", Condition, follows_all_if);
                self.bind("submits.holds-later-if", Condition, holds_later_if);
            }
            None if is_work => {
                self.problems.push(("submits", "a kernel, a copy or a fill needs `submits`".into()))
            }
            None => {}
        }
        if let Some(launches) = &mut meaning.launches {
            self.bind("launches.kernel", Handles, &mut launches.kernel);
            self.bind("launches.groups", Integer, launches.groups.iter_mut().flatten());
            self.bind("launches.group-size", Integer, launches.group_size.iter_mut().flatten());
        }
        if let Some(Transfer { from, to, from_context, bytes, pixels, .. }) = &mut meaning.copies {
            self.problems.extend(from.is_none().then(|| ("copies", "missing field `from`".into())));
            self.bind("copies.from", Memory, from);
            self.bind("copies.to", Memory, [to]);
            self.bind("copies.from-context", Handles, from_context);
            self.bind("copies.bytes", Integer, bytes);
            self.bind("copies.pixels", Integer, pixels);
        }
        if let Some(Transfer { from, to, from_context, bytes, pixels, .. }) = &mut meaning.fills {
            self.problems.extend(
                from.as_ref().or(from_context.as_ref()).map(|_| ("fills", "a fill has no source".into())),
            );
            self.bind("fills.to", Memory, [to]);
            self.bind("fills.bytes", Integer, bytes);
            self.bind("fills.pixels", Integer, pixels);
        }
        if let Some(calls_back) = &mut meaning.calls_back {
            self.bind("calls-back.after", Events, &mut calls_back.after);
            self.bind("calls-back.if", Condition, &mut calls_back.r#if);
        }
        if let Some(waits) = &mut meaning.waits {
            self.bind("waits.for", Handles, [&mut waits.r#for]);
            self.bind("waits.timeout", Integer, &mut waits.timeout);
        }
        if let Some(polls) = &mut meaning.polls {
            self.bind("polls.for", Handles, [&mut polls.r#for]);
            self.bind("polls.done-if", Condition, &mut polls.done_if);
        }
        self.bind("selects", Handles, &mut meaning.selects);
        self.bind("pushes", Handles, &mut meaning.pushes);
        self.bind("flushes", Queues, &mut meaning.flushes);
        self.bind("signals", Events, &mut meaning.signals);
        self.bind("resets", Handles, &mut meaning.resets);
    }

    fn objects(&mut self, meaning: &mut Meaning) {
        use Wanted::*;
        if let Some(Sets { kernel, index, count, size, bytes, address, local_if }) = &mut meaning.sets {
            self.bind("sets.kernel", Handles, [kernel]);
            self.bind("sets.index", Integer, [index]);
            self.bind("sets.count", Integer, count);
            self.bind("sets.size", Integer, size);
            self.bind("sets.bytes", Bytes, bytes);
            self.bind("sets.address", Objects, address);
            self.bind("sets.local-if", Condition, local_if);
        }
        if let Some(reaches) = &mut meaning.reaches {
            self.bind("reaches.kernel", Handles, [&mut reaches.kernel]);
            self.bind("reaches.key", Integer, [&mut reaches.key]);
            self.bind("reaches.memory", PackedMemory, [&mut reaches.memory]);
            self.bind("reaches.if", Condition, &mut reaches.r#if);
        }
        if let Some(names) = &mut meaning.names {
            self.bind("names.object", Handles, [&mut names.object]);
            self.bind("names.as", Bytes, [&mut names.r#as]);
        }
        if let Some(creates) = &mut meaning.creates {
            self.bind("creates.object", Objects, &mut creates.object);
            self.bind("creates.like", Handles, &mut creates.like);
            self.bind("creates.in-order-if", Condition, &mut creates.in_order_if);
            self.bind("creates.blocks-if", Condition, &mut creates.blocks_if);
            self.bind("creates.plain-if", Condition, &mut creates.plain_if);
            self.bind("creates.joins-default-if", Condition, &mut creates.joins_default_if);
        }
        if let Some(allocates) = &mut meaning.allocates {
            self.bind("allocates.object", Memory, [&mut allocates.object]);
            self.bind("allocates.bytes", Integer, &mut allocates.bytes);
            self.bind("allocates.over", Memory, &mut allocates.over);
        }
        if let Some(maps) = &mut meaning.maps {
            self.bind("maps.at", Memory, [&mut maps.at]);
            self.bind("maps.bytes", Integer, [&mut maps.bytes]);
            self.bind("maps.to", Memory, &mut maps.to);
        }
        if let Some(frees) = &mut meaning.frees {
            self.bind("frees.object", Objects, [&mut frees.object]);
            self.bind("frees.if", Condition, &mut frees.r#if);
            self.bind("frees.blocks-if", Condition, &mut frees.blocks_if);
            self.bind("frees.defers-if", Condition, &mut frees.defers_if);
        }
        for name in meaning.unread.iter().filter(|name| self.function.place_of(name).is_none()) {
            let known = self.function.params.iter().map(|param| &*param.name);
            self.problems.push(("unread", Problem::unknown("parameter", name, known)));
        }
    }

    fn bind<'o>(
        &mut self,
        key: &'static str,
        wanted: Wanted,
        operands: impl IntoIterator<Item = &'o mut Operand>,
    ) {
        for operand in operands {
            let parsed = self.scope.parse(self.function, &operand.text).and_then(|term| {
                let (is_list, ty) = self.check(&term, wanted)?;
                Ok((term.code, is_list, ty))
            });
            match parsed {
                Ok(parts) => (operand.code, operand.is_list, operand.ty) = parts,
                Err(problem) => self.problems.push((key, problem)),
            }
        }
    }

    /// Says whether the term points to the objects that it stands for, and gives their type.
    fn check(&self, term: &Term<'_>, wanted: Wanted) -> Result<(bool, Option<TypeId>), Problem> {
        let (schema, types) = (self.scope.schema, &self.scope.schema.rules().types);
        let Some(own) = term.ty else {
            let is_number = matches!(wanted, Wanted::Integer | Wanted::Condition)
                || matches!(wanted, Wanted::Queues | Wanted::Handles) && schema.rules().standing.is_some();
            return if is_number {
                Ok((false, None))
            } else {
                Err("expected a parameter or a member, and not a number".into())
            };
        };
        let is_address = |ty: TypeId| matches!(schema[ty].is, Shape::Address | Shape::Pointer(_));
        let is_integer = matches!(
            schema[own].is,
            Shape::Unsigned | Shape::Signed | Shape::Enum(_) | Shape::Flags(_) | Shape::Status(_)
        );
        let item = schema.pointee(own).filter(|&item| is_address(item) && term.is_followed());
        let ty = item.unwrap_or(own);
        // A pointer to a named struct is a handle too.
        let is_raw = schema.pointee(ty).is_some_and(|target| {
            schema[target].name == "void" || !matches!(schema[target].is, Shape::Opaque | Shape::Struct(_))
        });
        let is_handle = |listed: &[String]| {
            is_address(ty) && !is_raw && listed.is_empty() || listed.contains(&schema[ty].name)
        };
        let (fits, expected) = match wanted {
            Wanted::Integer => (is_integer, "an integer"),
            Wanted::Condition => (is_integer || is_address(own), "an integer or a pointer"),
            Wanted::Bytes | Wanted::PackedMemory => {
                (term.is_followed(), "a pointer whose memory is recorded")
            }
            Wanted::Handles => (is_handle(&[]), "a handle"),
            Wanted::Queues => (is_handle(&types.queues), "a handle of `types.queues`"),
            Wanted::Events => (is_handle(&types.events), "a handle of `types.events`"),
            Wanted::Memory => (
                is_raw
                    || schema.pointee(ty).is_some_and(|target| schema[target].size > 0)
                    || is_handle(&types.memory),
                "an address, or a handle of `types.memory`",
            ),
            Wanted::Objects => (is_address(ty), "a handle or an address"),
        };
        if !fits {
            return Err(format!("expected {expected}, and not a `{}`", schema[own].name).into());
        }
        let is_scalar = matches!(wanted, Wanted::Integer | Wanted::Condition | Wanted::Bytes);
        Ok((wanted == Wanted::PackedMemory || item.is_some() && !is_scalar, Some(ty)))
    }
}
