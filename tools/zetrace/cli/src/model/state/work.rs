//! What calls do to work: they describe it, append it and submit it.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};
use zetrace_format::note::Work;
use zetrace_format::schema::meaning::{Launches, Submits};
use zetrace_format::{Call, Outcome};

use super::command::{Command, Fencing, Submission};
use super::faults::{self, Doubt};
use super::graph::{MOST_PENDING, Node, NodeId};
use super::kernels::{Argument, Kernel};
use super::objects::{CallSite, Object};
use super::queues::Order;
use super::roles::Role;
use super::{Depth, Effect, Model, holds};

impl Model {
    /// For a call that has worked.
    #[inline(never)]
    pub(super) fn change_kernels(&mut self, call: &Call<'_>, effect: &mut Effect) {
        let (meaning, Self { kernels, objects, lists, .. }) = (&call.function.meaning, &mut *self);
        if let Some(names) = &meaning.names
            && let Some(symbol) = names.r#as.pointee(call, 0)
            && let Some(address) = lists.of_operand(call, Some(&names.object)).next()
        {
            let symbol = call.bytes(symbol).split(|&byte| byte == 0).next().unwrap_or_default();
            let is_cut = names
                .r#as
                .parameter()
                .is_some_and(|place| call.input(place).is_some() && !call.has_whole_input(place));
            kernels.entry(address).or_default().rename(&[symbol, if is_cut { b"..." } else { b"" }].concat());
        }
        if let Some(sets) = meaning.sets.as_ref().filter(|_| meaning.launches.is_none())
            && let Some(address) = sets.kernel.number(call)
        {
            kernels.entry(address).or_default().set(sets, call, objects, &mut effect.used);
        }
        if let Some(reaches) =
            meaning.reaches.as_ref().filter(|it| it.r#if.is_none() || holds(&it.r#if, call))
            && let (Some(address), Some(key)) = (reaches.kernel.number(call), reaches.key.number(call))
        {
            let memory =
                lists.of_operand(call, Some(&reaches.memory)).map(|it| Argument::of_address(it, objects));
            Rc::make_mut(kernels.entry(address).or_default().reached.get_or_insert_default())
                .insert(key, memory.collect());
        }
    }

    fn launched(&self, launch: &Launches, call: &Call<'_>) -> Kernel {
        let handle =
            launch.kernel.as_ref().filter(|kernel| !kernel.is_list()).and_then(|kernel| kernel.number(call));
        let mut kernel = handle.and_then(|handle| self.kernels.get(&handle)).cloned().unwrap_or_default();
        if let Some(name) = &launch.called {
            kernel.rename(name.as_bytes());
        }
        let sets = &call.function.meaning.sets;
        if launch.hides_arguments || sets.is_some() || self.lacks_arguments {
            kernel.arguments = None;
        }
        if let Some(sets) = sets {
            kernel.set(sets, call, &self.objects, &mut Vec::new());
        }
        kernel
    }

    fn command(
        &self,
        submits: &Submits,
        queue: &Rc<Object>,
        role: &Role,
        call: &Call<'_>,
        site: &CallSite,
        effect: &mut Effect,
    ) -> Command {
        let meaning = &call.function.meaning;
        let mut kernel =
            meaning.launches.as_ref().map(|launch| self.launched(launch, call)).unwrap_or_default();
        let given = effect.used.len();
        kernel.for_each_object(|object, address| {
            effect.used.push(object.clone());
            self.memory.add_mapped_at(address, &mut effect.used);
        });
        if matches!(self.depth, Depth::Totals | Depth::Faults) {
            // Nobody asks, and to share them would have the next call that sets one copy them all.
            (kernel.arguments, kernel.reached) = (None, None);
        }
        for source in &role.pointers {
            for address in self.lists.of(call, source) {
                self.memory.add_mapped_at(address, &mut effect.used);
            }
        }
        self.memory.add_behind(&mut effect.used, |object| {
            // A view keeps its buffer alive, but not an allocation that the program has lent it.
            !self.api.counted.contains(&object.kind)
        });
        let mut uses = SmallVec::new();
        for object in effect.used.iter().filter(|object| object.id != queue.id) {
            uses.push(object.clone());
        }
        if self.depth == Depth::Faults {
            effect.faults.extend(
                effect.used[given..].iter().filter_map(|object| faults::use_after_release(object, false)),
            );
        }
        Command {
            activity: role.activity,
            kernel,
            appended_by: site.clone(),
            uses,
            waits: self.handles(call, submits.after.as_ref()),
            signal: self.last_handle(call, submits.signals.as_ref()),
            reset: self.last_handle(call, meaning.resets.as_ref()),
            order: Fencing {
                follows_all: holds(&submits.follows_all_if, call),
                holds_later: holds(&submits.holds_later_if, call),
            },
            calls_back: meaning
                .calls_back
                .as_ref()
                .is_some_and(|it| it.r#if.is_none() || holds(&it.r#if, call)),
        }
    }

    /// Gives the command's node, unless the command is refused or only kept.
    pub(super) fn append(
        &mut self,
        submits: &Submits,
        role: &Role,
        call: &Call<'_>,
        site: &CallSite,
        effect: &mut Effect,
    ) -> Option<NodeId> {
        let queue =
            self.standing_queue(&submits.to, call).or_else(|| self.last_handle(call, Some(&submits.to)))?;
        let command = Rc::new(self.command(submits, &queue, role, call, site, effect));
        effect.command = Some(command.clone());
        // A reader that follows a growing trace meets a call again when that has returned.
        if let Some(&(_, id)) = self.unreturned.get(&call.thread).filter(|(start, _)| *start == call.start) {
            return id;
        }
        let id = if call.outcome() == Outcome::Error {
            None
        } else {
            self.put(command, &queue, submits, call, effect)
        };
        if call.end.is_none() {
            self.unreturned.insert(call.thread, (call.start, id));
        }
        id
    }

    fn put(
        &mut self,
        command: Rc<Command>,
        queue: &Rc<Object>,
        submits: &Submits,
        call: &Call<'_>,
        effect: &mut Effect,
    ) -> Option<NodeId> {
        let lists = self.handles(call, submits.lists.as_ref());
        let state = self.queues.entry(queue.address).or_default();
        if let Some(kept) = &mut state.kept {
            if lists.is_empty() {
                kept.push(command);
            } else {
                // It runs on a queue that the call does not name.
                self.doubt(Doubt::HiddenWork, call);
            }
            return None;
        }
        let mut order = std::mem::take(&mut state.order);
        let submission = Submission {
            id: 0,
            command: command.clone(),
            queue: queue.clone(),
            submitted_by: command.appended_by.clone(),
        };
        let mut last;
        if lists.is_empty() {
            last = self.start(submission, &mut order, effect);
            self.note_uses(last, command.uses.iter().chain([queue]));
        } else {
            last = self.start(submission.clone(), &mut order, effect);
            // A program that has waited for a list's last command may reset the list.
            self.note_uses(last, &command.waits);
            for list in &lists {
                last = self.execute(list, last, &submission, effect);
            }
            let submission = Submission { id: self.graph.next, ..submission };
            last = order.add(
                Node { submission: Some(submission), after: smallvec![last], ..Node::default() },
                command.order,
                &mut self.graph,
            );
            self.note_uses(last, &command.signal);
        }
        self.end(&command, last);
        self.queues.entry(queue.address).or_default().order = order;
        Some(last)
    }

    /// Submits the commands that a list keeps. Gives a node that ends after all of them.
    fn execute(
        &mut self,
        list: &Rc<Object>,
        start: NodeId,
        execution: &Submission,
        effect: &mut Effect,
    ) -> NodeId {
        let Some(state) = self.queues.get(&list.address) else { return start };
        let mut order = Order::after(start, state.order.is_in_order);
        for command in state.kept.clone().unwrap_or_default() {
            let id =
                self.start(Submission { command: command.clone(), ..execution.clone() }, &mut order, effect);
            self.note_uses(id, command.uses.iter().chain([list, &execution.queue]));
            self.end(&command, id);
        }
        self.graph.add(Node { after: order.tails, ..Node::default() })
    }

    /// Adds a command behind all that it waits for, and gives the submission its number.
    fn start(&mut self, mut submission: Submission, order: &mut Order, effect: &mut Effect) -> NodeId {
        let command = submission.command.clone();
        let mut after = self.joined_tails(submission.queue.address);
        for event in &command.waits {
            after.extend(self.events.node(event, &mut self.graph));
        }
        submission.id = self.graph.next;
        if self.expects_times && submission.is_work() && self.untimed.len() < MOST_PENDING {
            self.untimed.entry(command.appended_by.key()).or_default().push_back(submission.clone());
        }
        let is_in_folded_wait = submission.submitted_by.start < self.folded_until;
        effect.submitted.push(submission.clone());
        let id = order.add(
            Node { submission: Some(submission), after, ..Node::default() },
            command.order,
            &mut self.graph,
        );
        if command.calls_back || is_in_folded_wait {
            self.graph.announce(id);
        }
        id
    }

    /// What a command does to events when this node ends.
    fn end(&mut self, command: &Command, id: NodeId) {
        if let Some(event) = &command.reset {
            self.events.reset_on_device(event.address, &self.graph);
        }
        if let Some(gate) =
            command.signal.as_ref().and_then(|it| self.events.signal(it.address, Some(id), &self.graph))
        {
            self.graph.lead_to_gate(id, gate);
            self.note_late_signal(gate);
        }
    }

    fn note_uses<'a>(&mut self, id: NodeId, objects: impl IntoIterator<Item = &'a Rc<Object>>) {
        // Below that depth, only a free that waits for its memory's users asks.
        let is_asked = |object: &Object| {
            object.kind.is_none() || self.depth == Depth::Faults && !self.api.counted.contains(&object.kind)
        };
        for object in objects.into_iter().filter(|object| is_asked(object) && !object.is_released()) {
            self.graph.push_pending(self.users.entry(object.id).or_default(), id);
        }
    }

    pub(super) fn has_blocking_queue(&self, command: NodeId) -> bool {
        let submission = self.graph.get(command).and_then(|node| node.submission.as_ref());
        submission.and_then(|it| self.queues.get(&it.queue.address)).is_some_and(|queue| queue.blocks)
    }

    /// From here on, what these queues and lists run is unknown.
    pub(super) fn lose_track_of(&mut self, objects: &[Rc<Object>]) {
        for object in objects {
            if let Some(queue) = self.queues.get_mut(&object.address) {
                std::mem::take(&mut queue.order).tails.into_iter().for_each(|id| self.graph.finish(id));
                queue.kept.iter_mut().for_each(Vec::clear);
            }
        }
    }

    /// The submission that this work is a run of.
    pub fn work(&mut self, work: &Work<'_>) -> Option<Submission> {
        let key = work.appended_by.map(|call| (call.thread, call.start))?;
        let runs = self.untimed.get_mut(&key)?;
        let submission = runs.pop_front()?;
        if runs.is_empty() {
            self.untimed.remove(&key);
        }
        self.graph.end_on_device(submission.id, work.end);
        Some(submission)
    }
}
