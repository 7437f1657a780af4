//! The commands that have been submitted, until the host has learnt that they are done.
//!
//! Each queue is taken to run in order. That may miss a race on a queue that does not, and never invents one.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use foldhash::HashMap;
use zetrace_format::note::CallId;

use super::CallSite;
use super::kernels::Kernel;
use super::objects::Object;
use super::roles::Activity;

/// A program may learn of its work's end in ways that a trace does not show.
const MOST_PENDING: usize = 1 << 18;

/// Counts the submissions of one process and API.
pub(crate) type CommandId = u64;

/// What an append has asked for. A regular list submits it each time that the list is executed.
pub(crate) struct Command {
    pub activity: Activity,
    pub kernel: Kernel,
    pub appended_by: CallSite,
    pub uses: Vec<Rc<Object>>,
    pub waits: Vec<Rc<Object>>,
    pub signal: Option<Rc<Object>>,
}

#[derive(Clone)]
pub(crate) struct Submission {
    pub id: CommandId,
    pub command: Rc<Command>,
    pub queue: Rc<Object>,
    /// The append, or the call that executed its list.
    pub submitted_by: CallSite,
}

#[derive(Default)]
pub(super) struct Event {
    /// Whether only what the trace shows can signal it, and it must be left alone while work uses it.
    pub is_plain: bool,
    is_signalled: bool,
    signaller: Option<CommandId>,
    /// How often something has been asked to signal it.
    signals: u64,
    /// When the last successful wait for it returned.
    awaited_until: u64,
}

#[derive(Default)]
pub(super) struct List {
    /// `Some` for a list that keeps its commands until it is executed.
    pub kept: Option<Vec<Rc<Command>>>,
    pub is_synchronous: bool,
    awaited_until: u64,
}

struct Pending {
    submission: Submission,
    /// The commands that signal its events.
    after: Vec<CommandId>,
    /// Its events that nothing was yet to signal, each with its count of signals.
    unsignalled: Vec<(Rc<Object>, u64)>,
    /// When it ended, if that was timed.
    ended: Option<u64>,
}

/// An event that nothing is to signal, and the command that waits for it, unless the host itself does.
pub(crate) type Orphan = (Rc<Object>, Option<Submission>);

/// What a wait waits for.
#[derive(Default)]
pub(super) struct Awaited {
    pub commands: Vec<CommandId>,
    pub unsignalled: Vec<(Rc<Object>, u64)>,
}

#[derive(Default)]
pub(super) struct Queues {
    submitted: CommandId,
    pending: HashMap<CommandId, Pending>,
    /// No earlier command is pending.
    oldest: CommandId,
    /// By the queue's address.
    order: HashMap<u64, VecDeque<CommandId>>,
    /// The work whose times are still to come, by the thread and start of its append.
    untimed: HashMap<(u32, u64), VecDeque<Submission>>,
    pub expects_times: bool,
}

impl Object {
    pub(super) fn signal_from_host(&self) {
        let mut event = self.event.borrow_mut();
        (event.is_signalled, event.signaller, event.signals) = (true, None, event.signals + 1);
    }

    pub(super) fn reset(&self) {
        let mut event = self.event.borrow_mut();
        (event.is_signalled, event.signaller) = (false, None);
    }

    /// The same wait also covers what another thread submits before it returns.
    pub(super) fn note_awaited(&self, until: u64) {
        let mut event = self.event.borrow_mut();
        (event.is_signalled, event.awaited_until) = (true, until);
        self.list.borrow_mut().awaited_until = until;
    }
}

impl Queues {
    /// `list` is the regular list that holds the command.
    pub fn submit(
        &mut self,
        command: Rc<Command>,
        queue: &Rc<Object>,
        list: Option<&Rc<Object>>,
        call: &CallSite,
    ) -> Submission {
        if command.appended_by.function.ends_with("EventReset") {
            for event in &command.uses {
                event.reset();
            }
        }
        self.submitted += 1;
        let id = self.submitted;
        let Awaited { commands: after, unsignalled } = self.of_events(&command.waits);
        for object in
            command.uses.iter().chain(&command.waits).chain(&command.signal).chain([queue]).chain(list)
        {
            let mut last_uses = object.last_uses.borrow_mut();
            last_uses.retain(|(address, last)| *address != queue.address && self.pending.contains_key(last));
            last_uses.push((queue.address, id));
        }
        let mut is_awaited =
            queue.list.borrow().is_synchronous || queue.list.borrow().awaited_until > call.start;
        if let Some(signal) = &command.signal {
            let mut event = signal.event.borrow_mut();
            (event.is_signalled, event.signaller, event.signals) = (false, Some(id), event.signals + 1);
            is_awaited |= event.awaited_until > call.start;
        }
        let submission = Submission { id, command, queue: queue.clone(), submitted_by: call.clone() };
        let Command { activity, appended_by, .. } = &*submission.command;
        if self.expects_times && *activity != Activity::Other && self.untimed.len() < MOST_PENDING {
            self.untimed
                .entry((appended_by.thread, appended_by.start))
                .or_default()
                .push_back(submission.clone());
        }
        self.pending.insert(id, Pending { submission: submission.clone(), after, unsignalled, ended: None });
        self.order.entry(queue.address).or_default().push_back(id);
        if is_awaited {
            self.finish(vec![id]);
        } else if self.pending.len() > MOST_PENDING {
            while !self.pending.contains_key(&self.oldest) {
                self.oldest += 1;
            }
            self.finish(vec![self.oldest]);
        }
        submission
    }

    pub fn of_events(&self, events: &[Rc<Object>]) -> Awaited {
        let mut awaited = Awaited::default();
        for object in events {
            let event = object.event.borrow();
            match event.signaller {
                Some(id) => awaited.commands.push(id),
                None if event.is_plain && !event.is_signalled => {
                    awaited.unsignalled.push((object.clone(), event.signals))
                }
                None => {}
            }
        }
        awaited
    }

    /// Of every queue, if none is given.
    pub fn of_queue(&self, queue: Option<u64>) -> Awaited {
        let commands = match queue {
            Some(queue) => Vec::from_iter(self.order.get(&queue).and_then(VecDeque::back).copied()),
            None => self.order.values().filter_map(VecDeque::back).copied().collect(),
        };
        Awaited { commands, unsignalled: Vec::new() }
    }

    /// These commands are done, and so is all that they come after. Gives those, in order.
    pub fn finish(&mut self, mut commands: Vec<CommandId>) -> Vec<(Submission, Option<u64>)> {
        let mut finished = Vec::new();
        while let Some(last) = commands.pop() {
            let Some(queue) = self.pending.get(&last).map(|it| it.submission.queue.address) else { continue };
            let order = self.order.entry(queue).or_default();
            while let Some(id) = order.pop_front_if(|id| *id <= last) {
                if let Some(Pending { submission, after, ended, .. }) = self.pending.remove(&id) {
                    commands.extend(after);
                    finished.push((submission, ended));
                }
            }
        }
        finished.sort_by_key(|(submission, _)| submission.id);
        finished
    }

    /// What a wait that has not ended is held by: the commands without an end, in order, and an event that nothing is to signal.
    pub fn holding(&self, awaited: &Awaited) -> (Vec<Submission>, Option<Orphan>) {
        let is_orphan = |(event, signals): &&(Rc<Object>, u64)| event.event.borrow().signals == *signals;
        let mut orphan = awaited.unsignalled.iter().find(is_orphan).map(|(event, _)| (event.clone(), None));
        let signallers = |events: &[(Rc<Object>, u64)]| {
            Vec::from_iter(events.iter().filter_map(|(it, _)| it.event.borrow().signaller))
        };
        let (mut open, mut seen) =
            ([awaited.commands.clone(), signallers(&awaited.unsignalled)].concat(), HashSet::new());
        let mut holding = Vec::new();
        while let Some(last) = open.pop() {
            let Some(queue) = self.pending.get(&last).map(|it| it.submission.queue.address) else { continue };
            let order = &self.order[&queue];
            for id in order
                .range(..order.partition_point(|id| *id <= last))
                .rev()
                .take_while(|id| seen.insert(**id))
            {
                let Some(pending @ Pending { ended: None, .. }) = self.pending.get(id) else { continue };
                open.extend(pending.after.iter().copied().chain(signallers(&pending.unsignalled)));
                if let Some((event, _)) = pending.unsignalled.iter().find(is_orphan) {
                    orphan = Some((event.clone(), Some(pending.submission.clone())));
                }
                holding.push(pending.submission.clone());
            }
        }
        holding.sort_by_key(|submission| submission.id);
        (holding, orphan)
    }

    /// A command that uses the object, and that was neither awaited nor seen to end by that time.
    pub fn user_of(&self, object: &Object, time: u64) -> Option<&Submission> {
        let last_uses = object.last_uses.borrow();
        let users = last_uses.iter().filter_map(|(_, id)| self.pending.get(id));
        users.filter(|user| user.ended.is_none_or(|end| end > time)).map(|user| &user.submission).next()
    }

    /// The submission that work with this append is a run of.
    pub fn timed(&mut self, append: CallId, end: u64) -> Option<Submission> {
        let key = (append.thread, append.start);
        let runs = self.untimed.get_mut(&key)?;
        let submission = runs.pop_front()?;
        if runs.is_empty() {
            self.untimed.remove(&key);
        }
        if let Some(pending) = self.pending.get_mut(&submission.id) {
            pending.ended = Some(end);
        }
        Some(submission)
    }
}
