//! What calls do to objects: they make them, use them and release them.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use smallvec::SmallVec;
use zetrace_format::Call;
use zetrace_format::schema::Operand;
use zetrace_format::schema::meaning::{Allocates, Creates, Maps, MemoryKind};

use super::faults::{self, Doubt};
use super::lists::Source;
use super::objects::{Birth, CallSite, Handles, Kind, Object, Objects};
use super::queues::Queue;
use super::roles::{Api, Given, Role};
use super::{Effect, Model, holds};

type Addresses = SmallVec<[(Kind, u64); 2]>;

impl Model {
    /// Adds the objects that the call is given. A handle that is new gets its name here.
    #[inline(always)]
    pub(super) fn gather_inputs(&mut self, call: &Call<'_>, used: &mut Vec<Rc<Object>>) {
        let Self { api, objects, lists, doubts, .. } = self;
        let role = &api.roles[call.function_index];
        let mut add = |kind, address| match objects.handle(address) {
            Some(known) => used.push(known.clone()),
            None => used.push(meet(api, objects, doubts, kind, address)),
        };
        for &(given, kind) in &role.given {
            match given {
                Given::Value(offset) if call.word(offset) != 0 => add(kind, call.word(offset)),
                Given::Inputs(place) if call.number(place) != 0 => {
                    lists.of(call, &Source::Inputs(place)).for_each(|address| add(kind, address))
                }
                _ => {}
            }
        }
        if !objects.has_allocations() {
            return;
        }
        for source in &role.pointers {
            for address in lists.of(call, source) {
                used.extend(objects.pointee(address).cloned());
            }
        }
        for (source, _) in role.released.iter().filter(|(_, kind)| kind.is_none()) {
            for address in lists.of(call, source) {
                match objects.allocation(address) {
                    Some(known) => used.push(known.clone()),
                    None => doubts.extend(objects.has_forgotten(None).then_some(Doubt::LongGone)),
                }
            }
        }
    }

    #[inline]
    pub(super) fn judge_inputs(&self, call: &Call<'_>, effect: &mut Effect) {
        let (schema, role) = (&self.api.schema, &self.api.roles[call.function_index]);
        if effect.used.iter().any(|object| object.is_released()) {
            let released = foldhash::HashSet::from_iter(
                self.released_by(role, call).iter().map(|&(_, address)| address),
            );
            let misuse = |it: &Rc<Object>| faults::use_after_release(it, released.contains(&it.address));
            effect.faults.extend(effect.used.iter().filter_map(misuse));
        }
        if role.shares_context && effect.used.len() > 1 {
            let releases = !role.released.is_empty() && !self.released_by(role, call).is_empty();
            // A copy may reach the memory of another context as it would any other.
            let placed = effect.used.iter().filter(|object| object.kind.is_some() || releases);
            effect.faults.extend(faults::mixed_contexts(placed));
        }
        if !role.structs.is_empty() && !schema.rules().ignores_stype {
            effect
                .faults
                .extend(role.structs.iter().filter_map(|typed| faults::wrong_stype(typed, schema, call)));
        }
    }

    #[inline(always)]
    fn addresses(&self, sources: &[(Source, Kind)], call: &Call<'_>) -> Addresses {
        let mut addresses = Addresses::new();
        for (source, kind) in sources {
            for address in self.lists.of(call, source) {
                addresses.push((*kind, address));
            }
        }
        addresses
    }

    /// What the call releases if it succeeds.
    pub(super) fn released_by(&self, role: &Role, call: &Call<'_>) -> Addresses {
        let condition = call.function.meaning.frees.as_ref().and_then(|frees| frees.r#if.as_ref());
        if condition.is_none_or(|it| it.truth(call) == Some(true)) {
            self.addresses(&role.released, call)
        } else {
            Addresses::new()
        }
    }

    pub(super) fn release(&mut self, released: &[(Kind, u64)], site: &CallSite, effect: &mut Effect) {
        for &(kind, address) in released {
            let Some(object) = self.objects.release(kind, address, site) else { continue };
            self.memory.release(&object);
            self.users.remove(&object.id);
            // Another thread may have made the next object at this address already.
            if kind.is_some() && self.objects.handle(address).is_some_and(|last| last.id == object.id) {
                self.forget_handle(address);
            }
            effect.released.push(object);
        }
    }

    fn forget_handle(&mut self, address: u64) {
        self.kernels.remove(&address);
        self.events.remove(address);
        self.queues.remove(&address);
    }

    #[inline(never)]
    pub(super) fn create(&mut self, role: &Role, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        let (meaning, has_worked) = (&call.function.meaning, call.outcome().has_worked());
        if has_worked {
            for &(kind, address) in &self.addresses(&role.retained, call) {
                self.objects.retain(kind, address);
            }
            if role
                .created
                .iter()
                .any(|(source, _)| matches!(*source, Source::Outputs(place) if !call.has_whole_output(place)))
            {
                self.objects.forget_released();
                self.doubt(Doubt::CutOutputs, call);
            }
        }
        // A call may return an object beside its error, as when a program fails to link and has a log.
        if !role.created.is_empty() && (has_worked || call.function.traits.status.is_some()) {
            let described = SmallVec::<[_; 2]>::from_iter(self.lists.of_operand(call, meaning.made()));
            for &(kind, address) in &self.addresses(&role.created, call) {
                let is_described = meaning.made().is_none() || described.contains(&address);
                let mut birth = Birth::unknown(self.api.is_context(kind));
                let current = || self.objects.handle(self.standing.context_of(call.thread));
                (birth.made_by, birth.context) = (
                    Some(site.clone()),
                    effect.used.iter().find_map(Object::context).or_else(current).cloned(),
                );
                if kind.is_some() {
                    self.describe_handle(
                        kind,
                        address,
                        meaning.creates.as_ref().filter(|_| is_described),
                        call,
                        effect,
                    );
                }
                let allocates = meaning.allocates.as_ref().filter(|_| is_described);
                effect.made.push(self.add_object(kind, address, birth, allocates, call));
            }
        }
        for &(kind, address) in &self.addresses(&role.handed_out, call) {
            // What the API hands out is alive, whatever the program has released.
            if self.objects.handle(address).is_none_or(|object| object.is_released()) {
                effect.made.push(self.objects.add(
                    &self.api.schema,
                    kind,
                    address,
                    Birth::unknown(self.api.is_context(kind)),
                ));
            }
        }
        // A query may answer with an object that only the driver still holds.
        if let Some(place) = role.answer {
            for address in self.lists.of(call, &Source::Outputs(place)) {
                self.objects.revive(address);
            }
        }
    }

    fn add_object(
        &mut self,
        kind: Kind,
        address: u64,
        mut birth: Birth,
        allocates: Option<&Allocates>,
        call: &Call<'_>,
    ) -> Rc<Object> {
        let Some(Allocates { kind: place, bytes, over, .. }) = allocates else {
            self.memory.lacks_sizes |= kind.is_none();
            return self.objects.add(&self.api.schema, kind, address, birth);
        };
        let over = over.as_ref().and_then(|over| self.objects.live_at(over.number(call)?)).cloned();
        let is_view = *place == MemoryKind::View || over.is_some();
        birth.extent = bytes.as_ref().and_then(|bytes| bytes.number(call));
        (birth.bytes, birth.is_on_device) = (birth.extent.filter(|_| !is_view), *place == MemoryKind::Device);
        let object = self.objects.add(&self.api.schema, kind, address, birth);
        match over {
            Some(over) => self.memory.add_view(&object, over),
            None if !is_view => self.memory.allocate(&object),
            None => {}
        }
        object
    }

    /// Takes from the call that makes a handle what later calls need.
    fn describe_handle(
        &mut self,
        kind: Kind,
        address: u64,
        creates: Option<&Creates>,
        call: &Call<'_>,
        effect: &Effect,
    ) {
        self.forget_handle(address);
        static NOTHING: LazyLock<Creates> = LazyLock::new(Creates::default);
        let Creates { like, keeps_commands, in_order_if, blocks_if, plain_if, joins_default_if, .. } =
            creates.unwrap_or(&NOTHING);
        let like = like.as_ref().and_then(|like| like.number(call));
        if let Some(kernel) = like.and_then(|like| self.kernels.get(&like)) {
            self.kernels.insert(address, kernel.clone());
        }
        if self.api.events.contains(&kind) || plain_if.is_some() {
            self.events
                .add(address, holds(plain_if, call) || like.is_some_and(|like| self.events.is_plain(like)));
        }
        if self.api.queues.contains(&kind) {
            let context = self.standing.context_of(call.thread);
            let parents = effect.used.iter().map(|parent| parent.address).chain([context]).collect();
            let mut queue = Queue {
                kept: keeps_commands.then(Vec::new),
                blocks: holds(blocks_if, call),
                parents,
                context,
                joins_default: holds(joins_default_if, call),
                ..Queue::default()
            };
            queue.order.is_in_order = in_order_if.as_ref().and_then(|it| it.truth(call));
            self.queues.insert(address, queue);
        }
    }

    /// Gives the parts of memory that the call has unmapped.
    pub(super) fn map(&mut self, Maps { at, bytes, to }: &Maps, call: &Call<'_>) -> Vec<Rc<Object>> {
        let (Some(start), Some(bytes)) = (at.number(call), bytes.number(call)) else { return Vec::new() };
        let Some(to) = to else { return self.memory.unmap(start, bytes) };
        if let Some(whole) = self.last_handle(call, Some(to)) {
            self.memory.map(start, bytes, self.objects.alias(&whole), whole);
        }
        Vec::new()
    }

    #[inline(always)]
    pub(super) fn handles(&self, call: &Call<'_>, operand: Option<&Operand>) -> Handles {
        let mut handles = Handles::new();
        for object in self.lists.of_operand(call, operand).filter_map(|address| self.objects.handle(address))
        {
            handles.push(object.clone());
        }
        handles
    }

    #[inline(always)]
    pub(super) fn last_handle(&self, call: &Call<'_>, operand: Option<&Operand>) -> Option<Rc<Object>> {
        self.lists
            .of_operand(call, operand)
            .filter_map(|address| self.objects.handle(address))
            .last()
            .cloned()
    }
}

/// For a handle that no call is known to have made.
#[cold]
fn meet(
    api: &Api,
    objects: &mut Objects,
    doubts: &mut BTreeSet<Doubt>,
    kind: Kind,
    address: u64,
) -> Rc<Object> {
    doubts.extend(objects.has_forgotten(kind).then_some(Doubt::LongGone));
    objects.add(&api.schema, kind, address, Birth::unknown(api.is_context(kind)))
}
