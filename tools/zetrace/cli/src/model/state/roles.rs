//! A schema, digested into where each function has its objects and what it does with them.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use zetrace_format::layout::integer;
use zetrace_format::schema::meaning::Meaning;
use zetrace_format::schema::{
    Extent, Field, Function, Life, Operand, Qualifier, Schema, Shape, TypeId, When,
};
use zetrace_format::{Call, Outcome};

use super::command::Activity;
use super::lists::Source;
use super::objects::Kind;

/// What all processes with one schema share.
#[derive(Default)]
pub(crate) struct Api {
    pub schema: Arc<Schema>,
    /// By function.
    pub roles: Vec<Role>,
    pub names: Vec<Rc<str>>,
    /// The kinds that some function releases.
    pub releasable: HashSet<Kind>,
    /// Those with a count of references, which the driver keeps for as long as work needs them.
    pub counted: HashSet<Kind>,
    pub queues: HashSet<Kind>,
    pub events: HashSet<Kind>,
    contexts: HashSet<Kind>,
    /// Whether a command can signal an event that exists already, so that a wait may come before its signal.
    pub has_late_signals: bool,
    /// Whether it is built in, and so has its work shown by `--device`.
    pub can_be_timed: bool,
}

#[derive(Default)]
pub(crate) struct Role {
    pub activity: Activity,
    /// The handles that a call is given, and those that it hands out.
    pub given: Vec<(Given, Kind)>,
    pub handed_out: Vec<(Source, Kind)>,
    pub created: Vec<(Source, Kind)>,
    pub retained: Vec<(Source, Kind)>,
    pub released: Vec<(Source, Kind)>,
    /// The addresses that its command reads or writes.
    pub pointers: Vec<Source>,
    /// Where a query writes its answer.
    pub answer: Option<usize>,
    /// Whether a call does no more to objects than use them.
    pub only_uses: bool,
    /// Whether it does no more than set the arguments of a kernel.
    pub only_sets: bool,
    /// Whether its handles must be of one context.
    pub shares_context: bool,
    pub structs: Vec<Typed>,
    /// The parameters that point to lists of which every element is needed.
    pub lists: Vec<usize>,
    /// Which parts of its meaning there are. A meaning spans kilobytes, which no call should have to look through.
    pub makes: bool,
    pub changes_kernels: bool,
    pub changes_context: bool,
    pub submits: bool,
    pub acts_on_host: bool,
}

impl Role {
    /// Whether a call that ends in this way can change the objects, or the work that is pending.
    #[inline]
    pub fn may_change_state(&self, outcome: Outcome) -> bool {
        !self.only_uses && outcome != Outcome::NotYet
    }
}

/// Where a call has a handle, as for a [`Source`]. Every call has these, so they have a type that is quick to tell.
#[derive(Clone, Copy)]
pub(crate) enum Given {
    Value(u32),
    Inputs(usize),
}

/// A parameter that points to structs with an `stype`.
pub(crate) struct Typed {
    pub param: usize,
    pub ty: TypeId,
    pub stypes: Vec<u32>,
}

impl Typed {
    /// The first `stype` in the parameter's structs that is not theirs.
    pub fn wrong_stype(&self, schema: &Schema, call: &Call<'_>) -> Option<u32> {
        let bytes = call.input(self.param).or(call.output(self.param))?;
        let structs = bytes.chunks_exact((schema[self.ty].size as usize).max(size_of::<u32>()));
        structs.map(|bytes| integer(bytes) as u32).find(|stype| !self.stypes.contains(stype))
    }
}

impl Api {
    pub fn new(schema: &Arc<Schema>) -> Self {
        let mut api = Self {
            schema: schema.clone(),
            can_be_timed: zetrace_format::api::Api::named(&schema.name).is_some(),
            ..Self::default()
        };
        api.contexts = schema
            .types()
            .filter(|&ty| is_listed(&schema.rules().types.contexts, &schema[ty].name))
            .map(Some)
            .collect();
        for function in &schema.functions {
            let (mut role, meaning) = (Role::default(), &function.meaning);
            api.add_lives(function, &mut role);
            api.releasable.extend(role.released.iter().map(|&(_, kind)| kind));
            api.counted.extend(role.retained.iter().map(|&(_, kind)| kind));
            api.events.extend(meaning.signals.iter().map(|it| operand_kind(schema, it)));
            if let Some(submits) = &meaning.submits {
                api.queues.extend(
                    [&submits.to].into_iter().chain(&submits.lists).map(|it| operand_kind(schema, it)),
                );
                api.events
                    .extend(submits.after.iter().chain(&submits.signals).map(|it| operand_kind(schema, it)));
                api.has_late_signals |= submits.signals.as_ref().is_some_and(|signal| !signal.is_list());
            }
            api.roles.push(role);
            api.names.push(Rc::from(&*function.name));
        }
        if schema.rules().standing.is_some() {
            // An expression that chooses among queues has no type.
            let all = schema.functions.iter().flat_map(|function| &function.params).map(|param| param.ty);
            let listed = all.filter(|&ty| schema.rules().types.queues.contains(&schema[ty].name));
            api.queues = listed.map(|ty| kind_of(schema, ty)).collect();
        }
        let mut stypes = HashMap::<TypeId, Vec<u32>>::default();
        for (stype, ty) in schema.stypes() {
            stypes.entry(ty).or_default().push(stype);
        }
        let mut roles = std::mem::take(&mut api.roles);
        for (function, role) in schema.functions.iter().zip(&mut roles) {
            api.add_uses(function, role, &stypes);
        }
        Self { roles, ..api }
    }

    /// Whether a trace that lacks this function's calls may give a wrong picture of the objects and the work.
    pub fn is_needed(&self, function: usize) -> bool {
        let role = &self.roles[function];
        !(role.created.is_empty() && role.retained.is_empty() && role.released.is_empty())
            || self.schema.functions[function].meaning.has_effect()
            || self.schema.functions[function].traits.lacks_meaning
            || role.handed_out.iter().any(|(_, kind)| self.releasable.contains(kind))
            || role.answer.is_some() && !self.counted.is_empty()
    }

    pub fn changes_memory(&self, function: &str) -> bool {
        let mut namesakes =
            self.schema.functions.iter().zip(&self.roles).filter(|(it, _)| it.name == function).peekable();
        namesakes.peek().is_none()
            || namesakes.any(|(it, role)| it.meaning.allocates.is_some() || !role.released.is_empty())
    }

    fn add_lives(&self, function: &Function, role: &mut Role) {
        let (schema, meaning) = (&*self.schema, &function.meaning);
        if function.traits.returns_new {
            role.created.push((Source::Result, kind_of(schema, function.returns)));
        }
        for (place, param) in function.params.iter().enumerate() {
            let (own, of_items) =
                (kind_of(schema, param.ty), schema.pointee(param.ty).map(|ty| kind_of(schema, ty)));
            let is_array = matches!(param.read, Some((_, Extent::Count(_) | Extent::Fixed(_))));
            let is_address = schema[param.ty].size as usize == size_of::<u64>();
            match param.life {
                Some(Life::Creates) => {
                    role.created.extend(of_items.map(|kind| (Source::Outputs(place), kind)))
                }
                Some(Life::Releases) if is_array => {
                    role.released.extend(of_items.map(|kind| (Source::Inputs(place), kind)))
                }
                Some(Life::Releases) if is_address => role.released.push((Source::Value(param.offset), own)),
                _ if is_address && param.qualifiers.contains(&Qualifier::Retains) => {
                    role.retained.push((Source::Value(param.offset), own))
                }
                _ => {}
            }
        }
        // A meaning may name a member of a struct, which no note of a spec can.
        let of_operand =
            |operand: &Operand| (Source::Operand(operand.clone().into()), operand_kind(schema, operand));
        if role.released.is_empty() {
            role.released.extend(meaning.frees.as_ref().map(|frees| of_operand(&frees.object)));
        }
        if role.created.is_empty() {
            role.created.extend(meaning.made().map(of_operand));
        }
    }

    fn add_uses(&self, function: &Function, role: &mut Role, stypes: &HashMap<TypeId, Vec<u32>>) {
        let (schema, meaning) = (&*self.schema, &function.meaning);
        for (place, param) in function.params.iter().enumerate() {
            match self.handle(place, param) {
                Some((Source::Value(offset), kind)) => role.given.push((Given::Value(offset), kind)),
                Some((Source::Inputs(place), kind)) => role.given.push((Given::Inputs(place), kind)),
                handed_out => role.handed_out.extend(handed_out),
            }
            if let Some((&ty, stypes)) = schema.pointee(param.ty).and_then(|ty| stypes.get_key_value(&ty)) {
                role.structs.push(Typed { param: place, ty, stypes: stypes.clone() });
            }
            if param.qualifiers.iter().any(|it| matches!(it, Qualifier::Answers(_))) {
                role.answer = Some(place);
            }
        }
        role.handed_out.extend(self.handle_kind(function.returns).map(|kind| (Source::Result, kind)));

        let ends = meaning.copies.iter().chain(&meaning.fills).flat_map(|it| it.from.iter().chain([&it.to]));
        for operand in ends.chain(meaning.submits.iter().flat_map(|it| &it.uses)) {
            if operand.object_type().is_some_and(|ty| self.handle_kind(ty).is_none()) {
                role.pointers.push(Source::Operand(operand.clone().into()));
            }
        }
        role.activity = Activity::of(meaning);
        role.lists = meaning.lists().filter(|it| it.is_list()).filter_map(Operand::parameter).collect();
        role.makes = role.answer.is_some()
            || [&role.created, &role.retained, &role.handed_out].iter().any(|it| !it.is_empty());
        role.changes_kernels = meaning.names.is_some() || meaning.sets.is_some() || meaning.reaches.is_some();
        role.changes_context = meaning.selects.is_some() || meaning.pushes.is_some() || meaning.pops;
        role.submits = meaning.submits.is_some();
        role.acts_on_host = meaning.waits.is_some()
            || meaning.polls.is_some()
            || meaning.resets.is_some()
            || meaning.signals.is_some()
            || meaning.calls_back.is_some()
            || meaning.maps.is_some()
            || meaning.hides_work;
        role.only_uses = !role.makes
            && role.released.is_empty()
            && !(meaning.has_effect() || function.traits.lacks_meaning || function.traits.stands_in);
        role.only_sets = meaning.sets.is_some()
            && !role.makes
            && role.released.is_empty()
            && !Meaning { sets: None, ..Meaning::clone(meaning) }.has_effect();
        let starts_with_context =
            function.params.first().is_some_and(|first| self.is_context(kind_of(schema, first.ty)));
        let names_another = meaning.copies.as_ref().is_some_and(|copy| copy.from_context.is_some());
        role.shares_context = !names_another
            && schema.rules().standing.is_none()
            && (meaning.submits.is_some() || starts_with_context);
    }

    pub fn is_context(&self, kind: Kind) -> bool {
        self.contexts.contains(&kind)
    }

    /// A function pointer has the same shape as a handle, so a handle that nothing releases goes by its type's name.
    fn handle_kind(&self, ty: TypeId) -> Option<Kind> {
        let kind = Some(kind_of(&self.schema, ty)?);
        let (described, is_in) = (&self.schema[ty], |kinds: &HashSet<Kind>| kinds.contains(&kind));
        let is_named_so = matches!(described.is, Shape::Address)
            && ["_handle_t", "_id"].iter().any(|end| described.name.ends_with(end));
        let is_address = matches!(described.is, Shape::Address | Shape::Pointer(_));
        Some(kind).filter(|_| {
            is_address
                && (is_named_so || [&self.releasable, &self.queues, &self.events].into_iter().any(is_in))
        })
    }

    fn handle(&self, place: usize, param: &Field) -> Option<(Source, Kind)> {
        if let Some(kind) = self.handle_kind(param.ty) {
            return Some((Source::Value(param.offset), kind));
        }
        let kind = self.handle_kind(self.schema.pointee(param.ty)?)?;
        Some((
            if param.read?.0 == When::Before { Source::Inputs(place) } else { Source::Outputs(place) },
            kind,
        ))
    }
}

/// A handle that is a pointer to a struct is listed with its `*`.
fn is_listed(types: &[String], name: &str) -> bool {
    types.iter().any(|listed| listed.trim_end_matches('*') == name)
}

fn kind_of(schema: &Schema, ty: TypeId) -> Kind {
    let is_object = |target: TypeId| {
        matches!(schema[target].is, Shape::Opaque | Shape::Struct(_))
            && !schema[target].name.ends_with("void")
    };
    match schema.pointee(ty) {
        Some(target) if is_object(target) => Some(target),
        Some(_) => None,
        None => Some(ty),
    }
}

pub(super) fn operand_kind(schema: &Schema, operand: &Operand) -> Kind {
    kind_of(schema, operand.object_type()?)
}
