//! Follows the calls of one process to one API, and knows what its objects are and what work is pending.

mod command;
mod events;
mod faults;
mod graph;
mod kernels;
mod lists;
mod lives;
mod memory;
mod objects;
mod pending;
mod queues;
mod roles;
mod standing;
mod waits;
mod work;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::smallvec;
use zetrace_format::schema::Operand;
use zetrace_format::{Call, Process, remark};

pub(crate) use self::command::{Activity, Command, Submission};
use self::events::Events;
pub(crate) use self::faults::{Doubt, Fault, Rule};
use self::graph::{Graph, NodeId, NodeIds};
pub(crate) use self::kernels::{Argument, Demangled, Identity, Kernel, Parameter};
use self::lists::Lists;
use self::memory::Memory;
use self::objects::{CallKey, Handles, ObjectId, Objects};
pub(crate) use self::objects::{CallSite, Edition, Kind, Object};
use self::queues::Queue;
pub(crate) use self::roles::Api;
use self::roles::{Given, Role};
use self::standing::Standing;
use self::waits::QueueWait;
pub(crate) use self::waits::{Hang, LateWork, Scouting};
use crate::read::filter::Filter;
use crate::read::stacks::Frame;

/// What one call has done.
#[derive(Default)]
pub(crate) struct Effect {
    /// The objects that it was given, directly or through a kernel's arguments.
    pub used: Vec<Rc<Object>>,
    pub made: Vec<Rc<Object>>,
    pub released: Vec<Rc<Object>>,
    pub command: Option<Rc<Command>>,
    pub submitted: Vec<Submission>,
    /// The kernels, copies and fills that it blocked for, in order.
    pub waited_for: Vec<Submission>,
    /// Whether it also blocked for an event that a later call may have a command signal.
    pub waits_for_more: bool,
    pub faults: Vec<Fault>,
}

impl Effect {
    #[inline(always)]
    pub fn clear(&mut self) {
        let Self { used, made, released, command, submitted, waited_for, waits_for_more, faults } = self;
        used.clear();
        *waits_for_more = false;
        // Most calls have done no more, and testing costs less than clearing.
        if made.len() + released.len() + submitted.len() + waited_for.len() + faults.len() > 0
            || command.is_some()
        {
            self.clear_changes();
        }
    }

    #[inline(never)]
    fn clear_changes(&mut self) {
        self.made.clear();
        self.released.clear();
        self.command = None;
        self.submitted.clear();
        self.waited_for.clear();
        self.faults.clear();
    }
}

/// How much a reader needs to know.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// As [`Self::Work`], for a reader that takes the calls that change nothing together.
    #[default]
    Totals,
    /// Lifetimes, work and waits.
    Work,
    /// Also the objects of every other call.
    Names,
    /// Also what each call does wrong.
    Faults,
}

#[derive(Default)]
pub(crate) struct Model {
    pub api: Rc<Api>,
    pub depth: Depth,
    /// Whether work that is submitted will be timed.
    pub expects_times: bool,
    pub doubts: BTreeSet<Doubt>,
    /// Whether a filter has left out a function that sets arguments.
    lacks_arguments: bool,
    /// Whether recording has paused since the last call.
    pub is_stale: bool,
    pub scouting: Option<Scouting>,

    pub objects: Objects,
    pub memory: Memory,
    lists: Lists,
    /// These three go by the handle's address.
    kernels: HashMap<u64, Kernel>,
    queues: HashMap<u64, Queue>,
    events: Events,
    standing: Standing,

    graph: Graph,
    /// The commands that use each object, some of which have ended.
    users: HashMap<ObjectId, NodeIds>,
    /// The work whose times are still to come, by its append.
    untimed: HashMap<CallKey, VecDeque<Submission>>,
    /// The calls that are faults if the times of this work show that it still ran.
    suspicions: HashMap<NodeId, Vec<(CallSite, Fault)>>,
    /// The waits that never returned.
    hung: Vec<(CallSite, NodeIds)>,
    queue_waits: Vec<QueueWait>,
    /// By thread: the start and the node of an append that had not returned.
    unreturned: HashMap<u32, (u64, Option<NodeId>)>,
    /// By thread: the start of the last call that showed work to have ended.
    last_proof: HashMap<u32, u64>,
    /// Until then, folded calls may have shown the same.
    folded_until: u64,
}

/// False if the condition is absent or unknown.
fn holds(condition: &Option<Operand>, call: &Call<'_>) -> bool {
    condition.as_ref().and_then(|condition| condition.truth(call)) == Some(true)
}

impl Model {
    pub fn new(process: &Process, api: Rc<Api>, depth: Depth, has_lost_calls: bool) -> Self {
        let (schema, options) = (&process.schema, process.origin.as_ref().map(|origin| &origin.options));
        let left_out = Filter::left_out(options, schema);
        let doubts = [
            (has_lost_calls, Doubt::LostCalls),
            (options.is_some_and(|it| it.paused), Doubt::Paused),
            (left_out.iter().any(|&function| api.is_needed(function)), Doubt::FilteredChanges),
            (
                !left_out.is_empty() && !left_out.iter().any(|&function| api.is_needed(function)),
                Doubt::Filtered,
            ),
            (schema.rules().is_partial, Doubt::PartialLayer),
            (api.releasable.is_empty(), Doubt::NoLifetimes(schema.name.clone())),
            (
                schema.functions.iter().any(|it| it.meaning.guesses_life),
                Doubt::GuessedLifetimes(schema.name.clone()),
            ),
        ];
        let doubts = doubts.into_iter().filter(|(applies, _)| *applies && !schema.functions.is_empty());
        let doubts = BTreeSet::from_iter(doubts.map(|(_, doubt)| doubt));
        // In a trace with gaps any call may be the first to show a handle, and must give it the same name for all readers.
        let depth = if doubts.iter().any(Doubt::is_gap) { depth.max(Depth::Names) } else { depth };
        let lacks_arguments =
            left_out.iter().any(|&function| schema.functions[function].meaning.sets.is_some());
        Self { api, depth, expects_times: process.is_timed(), doubts, lacks_arguments, ..Self::default() }
    }

    /// Whether a finding of this rule might be false.
    pub fn is_misled(&self, rule: Rule) -> bool {
        self.doubts.iter().any(|doubt| doubt.misleads(rule))
    }

    fn doubt(&mut self, about: fn(String) -> Doubt, call: &Call<'_>) {
        self.doubts.insert(about(call.name().into()));
    }

    /// Whether [`Self::call`] has anything to do.
    #[inline]
    pub fn cares_about(&self, call: &Call<'_>) -> bool {
        let role = &self.api.roles[call.function_index];
        match self.depth {
            // Totals depend on a kernel's arguments only through a free that waits for the users of an allocation.
            Depth::Totals if role.only_sets => self.objects.has_allocations() || self.is_stale,
            Depth::Totals | Depth::Work => role.may_change_state(call.outcome()),
            Depth::Names => true,
            Depth::Faults => {
                self.is_stale || role.may_change_state(call.outcome()) || !self.is_surely_right(role, call)
            }
        }
    }

    /// For a call that only uses objects. With one handle that is alive, and nothing else, it can break no rule.
    #[inline]
    fn is_surely_right(&self, role: &Role, call: &Call<'_>) -> bool {
        let [(Given::Value(offset), _)] = role.given[..] else { return false };
        role.structs.is_empty()
            && role.pointers.is_empty()
            && self.objects.handle(call.word(offset)).is_some_and(|it| !it.is_released())
    }

    /// Whether [`Self::call`] would change nothing, since the call only uses handles that have their names.
    #[inline]
    pub fn knows_all_of(&self, call: &Call<'_>) -> bool {
        let role = &self.api.roles[call.function_index];
        let is_known = |(given, _): &(Given, _)| matches!(*given, Given::Value(offset) if self.objects.has_handle(call.word(offset)));
        !self.is_stale && !role.may_change_state(call.outcome()) && role.given.iter().all(is_known)
    }

    /// `effect` is empty, and gets what the call has done.
    #[inline(always)]
    pub fn call(&mut self, call: &Call<'_>, stack: &Option<Rc<[Frame]>>, effect: &mut Effect) {
        if self.is_stale {
            self.forget_all();
        }
        self.lists.begin(call);
        self.gather_inputs(call, &mut effect.used);
        if self.depth == Depth::Faults {
            self.judge_inputs(call, effect);
        }
        if self.api.roles[call.function_index].may_change_state(call.outcome()) {
            self.follow_changes(call, stack.clone(), effect);
        }
    }

    /// During a pause, any object may have been changed, or have given its address to another.
    #[cold]
    fn forget_all(&mut self) {
        self.objects.forget_all();
        self.graph.clear();
        self.standing = Standing::default();
        (self.memory, self.kernels, self.queues, self.events, self.users, self.hung, self.is_stale) =
            Default::default();
    }

    #[inline(never)]
    fn follow_changes(&mut self, call: &Call<'_>, stack: Option<Rc<[Frame]>>, effect: &mut Effect) {
        let (api, traits) = (self.api.clone(), &call.function.traits);
        let (role, function) = (&api.roles[call.function_index], api.names[call.function_index].clone());
        let (site, has_worked) = (
            CallSite { function, thread: call.thread, start: call.start, stack },
            call.outcome().has_worked(),
        );
        if traits.stands_in {
            self.objects.forget_released();
            return self.doubt(Doubt::Undecoded, call);
        }
        if traits.lacks_meaning {
            self.doubt(Doubt::NoMeaning, call);
        }
        if has_worked && !role.lists.iter().all(|&list| self.lists.is_whole(call, list)) {
            self.doubt(Doubt::CutInputs, call);
        }
        self.advance(call.start);
        if role.makes {
            self.create(role, call, &site, effect);
        }
        if has_worked && role.changes_kernels {
            self.change_kernels(call, effect);
        }
        if has_worked && role.changes_context {
            self.change_context(call);
        }
        let mut queued = None;
        if role.submits
            && let Some(submits) = &call.function.meaning.submits
        {
            queued = self.append(submits, role, call, &site, effect);
            if let Some(id) = queued
                && (holds(&submits.blocks_if, call) || self.has_blocking_queue(id))
            {
                self.wait(smallvec![id], call, &site, effect);
            }
        }
        if role.acts_on_host {
            self.follow_host(call, &site, effect);
        }
        if !role.released.is_empty() {
            self.give_up(role, queued, call, &site, effect);
        }
    }

    /// What a call does itself, and not through a command.
    #[inline(never)]
    fn follow_host(&mut self, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        let (meaning, has_worked) = (&call.function.meaning, call.outcome().has_worked());
        if let Some(waits) = &meaning.waits {
            let roots = self.awaited(&waits.r#for, call);
            match waits.timeout.as_ref().and_then(|timeout| timeout.number(call)) {
                Some(0) => self.learn(&roots, call),
                _ => self.wait(roots, call, site, effect),
            }
        }
        // A driver may refuse to reset what is in use, and the attempt is the fault.
        for object in self.handles(call, meaning.resets.as_ref().filter(|_| meaning.submits.is_none())) {
            effect.faults.extend(self.disturbance(&object, "reset", site, None));
            if has_worked {
                self.events.reset_on_host(object.address, &self.graph);
                self.queues
                    .get_mut(&object.address)
                    .into_iter()
                    .flat_map(|queue| &mut queue.kept)
                    .for_each(Vec::clear);
            }
        }
        if !has_worked {
            return;
        }
        if let Some(polls) =
            meaning.polls.as_ref().filter(|it| it.done_if.is_none() || holds(&it.done_if, call))
        {
            let roots = self.awaited(&polls.r#for, call);
            self.learn(&roots, call);
        }
        for event in self.handles(call, meaning.signals.as_ref()) {
            if let Some(gate) = self.events.signal(event.address, None, &self.graph) {
                self.graph.remove(gate);
            }
        }
        if let Some(calls_back) =
            meaning.calls_back.as_ref().filter(|it| it.r#if.is_none() || holds(&it.r#if, call))
        {
            effect
                .used
                .iter()
                .filter(|object| self.api.counted.contains(&object.kind))
                .for_each(|object| object.keep());
            for event in self.handles(call, calls_back.after.as_ref()) {
                self.events.node(&event, &mut self.graph).into_iter().for_each(|id| self.graph.announce(id));
            }
        }
        for part in meaning.maps.as_ref().map(|maps| self.map(maps, call)).unwrap_or_default() {
            effect.faults.extend(self.disturbance(&part, "unmapped", site, None));
        }
        if meaning.hides_work {
            self.doubt(Doubt::HiddenWork, call);
            self.lose_track_of(if meaning.submits.is_none() { &effect.used } else { &[] });
        }
    }

    /// For a call that releases objects, itself or through the command `queued`.
    #[inline(never)]
    fn give_up(
        &mut self,
        role: &Role,
        queued: Option<NodeId>,
        call: &Call<'_>,
        site: &CallSite,
        effect: &mut Effect,
    ) {
        let (meaning, released) = (&call.function.meaning, self.released_by(role, call));
        let doomed = |model: &Self| {
            Handles::from_iter(
                released.iter().filter_map(|&(kind, address)| model.objects.oldest(kind, address).cloned()),
            )
        };
        let truth = |condition: &Option<Operand>| condition.as_ref().map_or(Some(false), |it| it.truth(call));
        let (blocks, defers) = meaning
            .frees
            .as_ref()
            .map_or((Some(false), Some(false)), |it| (truth(&it.blocks_if), truth(&it.defers_if)));
        if blocks == Some(true) {
            let users = doomed(self).iter().flat_map(|object| self.users_of(object)).collect();
            self.wait(users, call, site, effect);
        } else if self.depth == Depth::Faults
            && (blocks, defers) == (Some(false), Some(false))
            && (queued.is_some() || meaning.submits.is_none())
        {
            // A driver may refuse to destroy what is in use, and the attempt is the fault.
            for object in &doomed(self) {
                let deed = if object.kind.is_none() { "freed" } else { "destroyed" };
                effect.faults.extend(self.disturbance(object, deed, site, queued));
            }
        }
        if call.outcome().has_worked() {
            self.release(&released, site, effect);
        }
    }

    /// What the driver has said of a kernel that has just been made.
    pub fn describe_kernel(&mut self, handle: u64, name: &[u8], declared: &[remark::Parameter<'_>]) {
        let kernel = self.kernels.entry(handle).or_default();
        let symbol = if name.is_empty() { kernel.symbol() } else { name };
        let parameter = |it: &remark::Parameter<'_>| Parameter {
            name: Some(it.name.into()).filter(|_| !it.name.is_empty()),
            ty: it.ty.into(),
            is_local: it.is_local,
        };
        kernel.identity = Identity::new(symbol, declared.iter().map(parameter).collect());
    }

    pub fn add_piece(&mut self, thread: u32, parameter: u16, offset: u64, total: u64, bytes: &[u8]) {
        self.lists.add_piece(thread, parameter.into(), offset, total, bytes);
    }
}
