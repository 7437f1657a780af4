//! Follows the calls of one process to one API, and knows what its objects are and what work is pending.

pub(crate) mod faults;
mod kernels;
mod objects;
mod queues;
pub(crate) mod roles;
mod work;

use std::rc::Rc;
use std::sync::Arc;

use zetrace_format::layout::integer;
use zetrace_format::note::Work;
use zetrace_format::schema::{Life, Schema};
use zetrace_format::{Call, Process};

use self::faults::{Fault, Rule};
use self::objects::Birth;
pub(crate) use self::objects::{Object, Objects};
use self::queues::{Awaited, Queues};
pub(crate) use self::queues::{Command, Submission};
use self::roles::{Role, Source, kind_of};
pub(crate) use self::work::Hang;
use crate::stacks::Frame;
use crate::values::Invocation;

/// Names a call, long after its records are gone.
#[derive(Clone)]
pub(crate) struct CallSite {
    pub function: Rc<str>,
    pub thread: u32,
    /// On the process's clock.
    pub start: u64,
    pub stack: Option<Rc<[Frame]>>,
}

/// What all processes with one schema share.
pub(crate) struct Api {
    pub schema: Arc<Schema>,
    /// By function.
    pub roles: Vec<Role>,
    names: Vec<Rc<str>>,
}

impl Api {
    pub fn new(schema: &Arc<Schema>) -> Self {
        let names = schema.functions.iter().map(|function| Rc::from(&*function.name)).collect();
        Self { schema: schema.clone(), roles: roles::of(schema), names }
    }
}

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
    pub faults: Vec<Fault>,
}

impl Effect {
    #[inline]
    pub fn clear(&mut self) {
        let Self { used, made, released, command, submitted, waited_for, faults } = self;
        used.clear();
        // Most calls have done no more, and testing costs less than clearing.
        if made.len() + released.len() + submitted.len() + waited_for.len() + faults.len() == 0
            && command.is_none()
        {
            return;
        }
        made.clear();
        released.clear();
        *command = None;
        submitted.clear();
        waited_for.clear();
        faults.clear();
    }
}

/// How much a reader needs to know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// As [`Self::Work`], for a reader that takes the calls that change nothing together.
    Totals,
    /// Lifetimes, work and waits.
    Work,
    /// Also the objects of every other call.
    Names,
    /// Also what each call does wrong.
    Faults,
}

pub(crate) struct Model {
    pub api: Rc<Api>,
    pub objects: Objects,
    depth: Depth,
    queues: Queues,
    /// The waits that never returned.
    hung: Vec<(CallSite, Awaited)>,
    /// Whether commands may have run, or events been signalled, in ways that the trace does not show.
    pub is_obscured: bool,
}

impl Model {
    pub fn new(process: &Process, api: Rc<Api>, depth: Depth) -> Self {
        let mut queues = Queues::default();
        // Work is timed at the level beneath Unified Runtime.
        queues.expects_times =
            process.origin.as_ref().is_none_or(|it| it.options.device) && api.schema.name != "ur";
        Self { api, objects: Objects::default(), depth, queues, hung: Vec::new(), is_obscured: false }
    }

    /// Whether work that is submitted will be timed.
    pub fn expects_times(&self) -> bool {
        self.queues.expects_times
    }

    /// Whether [`Self::call`] has anything to do.
    #[inline]
    pub fn cares_about(&self, call: &Call<'_>) -> bool {
        self.depth > Depth::Work || self.api.roles[call.function_index].may_change_state(call.outcome())
    }

    /// Whether [`Self::call`] would change nothing, since the call only uses handles that have their names.
    #[inline]
    pub fn knows_all_of(&self, call: &Call<'_>) -> bool {
        let role = &self.api.roles[call.function_index];
        let is_known = |&(source, _): &(Source, _)| matches!(source, Source::Value(place) if self.objects.has_handle(call.number(place)));
        role.only_uses && !call.function.traits.stands_in && role.given.iter().all(is_known)
    }

    /// `effect` is empty, and gets what the call has done.
    #[inline(always)]
    pub fn call(&mut self, call: &Call<'_>, stack: &Option<Rc<[Frame]>>, effect: &mut Effect) {
        if call.function.traits.stands_in {
            self.objects.forget_released();
            self.is_obscured = true;
            return;
        }
        let role = &self.api.roles[call.function_index];
        gather_inputs(&mut self.objects, &self.api.schema, role, call, &mut effect.used);
        if self.depth == Depth::Faults {
            self.judge_inputs(role, call, effect);
        }
        if !role.only_uses {
            self.follow_changes(call, stack.clone(), effect);
        }
    }

    #[inline(never)]
    fn follow_changes(&mut self, call: &Call<'_>, stack: Option<Rc<[Frame]>>, effect: &mut Effect) {
        let api = self.api.clone();
        let (role, function) = (&api.roles[call.function_index], api.names[call.function_index].clone());
        let site = CallSite { function, thread: call.thread, start: call.start, stack };
        if role.changes_lives {
            self.change_lives(role, call, &site, effect);
        }
        for &(source, kind) in &role.handed_out {
            for address in addresses(call, source) {
                // What the API hands out is alive, whatever the program has released.
                if self.objects.handle(address).is_none_or(|object| object.is_released()) {
                    effect.made.push(self.objects.add(&api.schema, kind, address, Birth::default()));
                }
            }
        }
        // A query may answer with an object that only the driver still holds.
        for address in role.answer.into_iter().flat_map(|place| addresses(call, Source::Outputs(place))) {
            self.objects.revive(address);
        }
        self.follow_work(role, call, &site, effect);
    }

    /// The submission that this work is a run of.
    pub fn work(&mut self, work: &Work<'_>) -> Option<Submission> {
        self.queues.timed(work.appended_by?, work.end)
    }

    fn handles(&self, call: &Call<'_>, source: Option<Source>) -> Vec<Rc<Object>> {
        let all = source.into_iter().flat_map(|source| addresses(call, source));
        all.filter_map(|address| self.objects.handle(address).cloned()).collect()
    }

    fn judge_inputs(&self, role: &Role, call: &Call<'_>, effect: &mut Effect) {
        let mut releases =
            call.function.params.iter().enumerate().filter(|(_, param)| param.life == Some(Life::Releases));
        let released = releases.next().map(|(place, _)| call.number(place));
        effect.faults.extend(
            effect.used.iter().filter_map(|it| faults::use_after_release(it, released == Some(it.address))),
        );
        if role.shares_context {
            // A copy may reach the memory of another context as it would any other.
            let placed = effect.used.iter().filter(|object| object.kind.is_some() || released.is_some());
            effect.faults.extend(faults::mixed_contexts(&Vec::from_iter(placed.cloned())));
        }
        // Unified Runtime reads no `stype` outside a chain, and SYCL leaves many unset.
        if self.api.schema.name != "ur" {
            effect.faults.extend(role.structs.iter().filter_map(|typed| typed.fault(&self.api.schema, call)));
        }
    }

    fn change_lives(&mut self, role: &Role, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        let schema = &self.api.schema.clone();
        if let Some((ty, address)) = call.retained() {
            self.objects.retain(kind_of(schema, ty), address);
        }
        // A driver may refuse to destroy what is in use, and the attempt is the fault.
        if role.releases_at_once
            && call.function.params.iter().any(|param| param.life == Some(Life::Releases))
        {
            let deed =
                if effect.used.last().is_some_and(|it| it.kind.is_none()) { "freed" } else { "destroyed" };
            effect.faults.extend(effect.used.last().and_then(|object| self.disturbance(object, deed, call)));
        }
        call.lives(|life, ty, address| {
            let kind = kind_of(schema, ty);
            if life == Life::Releases {
                return effect.released.extend(self.objects.release(kind, address, site));
            }
            let is_memory =
                kind.is_none_or(|ty| schema[ty].name.trim_end_matches("_handle_t").ends_with("mem"));
            let birth = Birth {
                made_by: Some(site.clone()),
                context: effect.used.iter().find_map(Object::context).cloned(),
                bytes: role.size.filter(|_| is_memory).map(|place| call.number(place)),
            };
            let object = self.objects.add(schema, kind, address, birth);
            describe(&object, call, effect.used.first());
            effect.made.push(object);
        });
    }

    /// The fault of doing that to an object that pending work uses.
    fn disturbance(&self, object: &Object, deed: &str, call: &Call<'_>) -> Option<Fault> {
        let may_be_disturbed = &*object.stem == "event" && !object.event.borrow().is_plain;
        if self.depth < Depth::Faults || self.is_obscured || may_be_disturbed || object.is_released() {
            return None;
        }
        let user = self.queues.user_of(object, call.start)?;
        Some(Fault {
            rule: Rule::PendingWork,
            text: format!("{object} is {deed} while work on {} that uses it is pending", user.queue),
            earlier: Some(("submitted by", user.submitted_by.clone())),
        })
    }
}

/// Adds the objects that the call is given. A handle that is new gets its name here.
#[inline(always)]
fn gather_inputs(
    objects: &mut Objects,
    schema: &Schema,
    role: &Role,
    call: &Call<'_>,
    used: &mut Vec<Rc<Object>>,
) {
    for &(source, kind) in &role.given {
        let mut add = |address| {
            let known = objects.handle(address).cloned();
            used.push(known.unwrap_or_else(|| objects.add(schema, kind, address, Birth::default())));
        };
        match source {
            Source::Value(place) if call.number(place) != 0 => add(call.number(place)),
            Source::Value(_) => {}
            _ => addresses(call, source).for_each(add),
        }
    }
    for &place in &role.pointers {
        used.extend(objects.pointee(call.number(place)).cloned());
    }
    for &place in &role.freed {
        used.extend(objects.allocation(call.number(place)).cloned());
    }
}

/// Takes from the call that makes an object what later calls need. `parent` is that call's first handle.
fn describe(object: &Object, call: &Call<'_>, parent: Option<&Rc<Object>>) {
    let mentions = |word| Invocation(call).to_string().contains(word);
    let name = call.name();
    if object.stem.ends_with("kernel") {
        let mut kernel = parent.map(|parent| parent.kernel.borrow().clone()).unwrap_or_default();
        kernel.symbol = kernels::symbol_in(&call.arguments()).map_or(kernel.symbol, Rc::from);
        object.kernel.replace(kernel);
    }
    match name {
        "zeEventPoolCreate" => {
            object.event.borrow_mut().is_plain = !mentions("COUNTER_BASED") && !mentions("FLAG_IPC")
        }
        "zeEventCreate" => {
            object.event.borrow_mut().is_plain = parent.is_some_and(|pool| pool.event.borrow().is_plain)
        }
        "zeFenceCreate" | "clCreateUserEvent" => object.event.borrow_mut().is_plain = true,
        "zeCommandListCreate" => object.list.borrow_mut().kept = Some(Vec::new()),
        "zeCommandListCreateImmediate" | "zeCommandQueueCreate" => {
            object.list.borrow_mut().is_synchronous = mentions("MODE_SYNCHRONOUS");
        }
        _ => {}
    }
}

/// Those that are not null.
#[inline(always)]
fn addresses(call: &Call<'_>, source: Source) -> impl Iterator<Item = u64> {
    let (one, many) = match source {
        Source::Value(place) => (call.number(place), None),
        Source::Result => (call.returned_number(), None),
        Source::Inputs(place) => (0, call.input(place)),
        Source::Outputs(place) => (0, call.output(place)),
    };
    many.unwrap_or_default()
        .chunks_exact(size_of::<u64>())
        .map(integer)
        .chain([one])
        .filter(|&address| address != 0)
}
