//! How the host learns that work has ended, and what has held each wait.

use std::rc::Rc;

use foldhash::HashMap;
use smallvec::smallvec;
use zetrace_format::note::CallId;
use zetrace_format::schema::Operand;
use zetrace_format::{Call, Outcome};

use super::command::Submission;
use super::faults::Rule;
use super::graph::{Node, NodeId, NodeIds};
use super::objects::{CallKey, CallSite, Object};
use super::roles::operand_kind;
use super::{Effect, Model};

/// A wait that never returned.
pub(crate) struct Hang {
    pub wait: CallSite,
    /// The kernels, copies and fills that it waits for, and that have not ended.
    pub stuck: Vec<Submission>,
    /// An event that nothing is to signal, and the command that waits for it, unless the host itself does.
    pub orphan: Option<(Rc<Object>, Option<Submission>)>,
}

/// The work that held a wait although another thread submitted it only later, by the wait.
pub(crate) type LateWork = HashMap<CallKey, Vec<Submission>>;

/// For a model that runs ahead of a reader, to find that work.
#[derive(Default)]
pub(crate) struct Scouting {
    /// The waits that each gate holds, with their ends.
    watchers: HashMap<NodeId, Vec<(CallKey, u64)>>,
    pub found: LateWork,
}

/// A wait for a whole queue may cover what other threads submit there before it returns.
pub(super) struct QueueWait {
    queue: u64,
    end: u64,
}

fn work_among(nodes: &[(NodeId, &Node)]) -> impl Iterator<Item = Submission> {
    nodes.iter().filter_map(|(_, node)| node.submission.as_ref()).filter(|it| it.is_work()).cloned()
}

impl Model {
    /// Takes out the work that is known to have ended by now.
    #[inline(always)]
    pub(super) fn advance(&mut self, now: u64) {
        self.graph.advance(now);
        if !self.queue_waits.is_empty() {
            self.end_queue_waits(now);
        }
    }

    fn end_queue_waits(&mut self, now: u64) {
        for QueueWait { queue, .. } in self.queue_waits.extract_if(.., |wait| wait.end <= now) {
            for &id in self.queues.get(&queue).map_or(&[][..], |queue| &queue.order.tails) {
                self.graph.announce(id);
            }
        }
    }

    /// The nodes that stand for the events, the queues or the device that the operand names.
    pub(super) fn awaited(&mut self, operand: &Operand, call: &Call<'_>) -> NodeIds {
        let (kind, mut roots) = (operand_kind(&self.api.schema, operand), NodeIds::new());
        let end = call.end.filter(|_| call.outcome().has_worked());
        let mut objects = self
            .standing_queue(operand, call)
            .map_or_else(|| self.handles(call, Some(operand)), |it| smallvec![it]);
        if self.api.schema.rules().standing.is_some() && operand.number(call) == Some(0) {
            objects.extend(self.objects.handle(self.standing.context_of(call.thread)).cloned());
        }
        for object in objects {
            // A number has no type of its own.
            let kind = kind.or(object.kind);
            if self.api.events.contains(&kind) {
                roots.extend(self.events.node(&object, &mut self.graph));
            } else if self.api.queues.contains(&kind) {
                roots.extend(
                    self.queues.get(&object.address).iter().flat_map(|queue| &queue.order.tails).copied(),
                );
                roots.extend(
                    self.joined_tails(object.address)
                        .into_iter()
                        .filter(|_| self.standing.is_default(&object)),
                );
                self.queue_waits.extend(end.map(|end| QueueWait { queue: object.address, end }));
            } else {
                // Any queue may be on a part of the device.
                for (&address, queue) in self.queues.iter().filter(|(_, queue)| queue.kept.is_none()) {
                    roots.extend(
                        queue.order.tails.iter().filter(|_| queue.parents.contains(&object.address)).copied(),
                    );
                    self.queue_waits.extend(end.map(|end| QueueWait { queue: address, end }));
                }
            }
        }
        roots
    }

    /// For a call that has shown these nodes to have ended.
    pub(super) fn learn(&mut self, roots: &[NodeId], call: &Call<'_>) {
        if let Some(end) = call.end.filter(|_| call.outcome().has_worked()) {
            roots.iter().for_each(|&id| self.graph.end_by(id, end));
            self.last_proof.insert(call.thread, call.start);
        }
    }

    pub(super) fn wait(&mut self, roots: NodeIds, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        // The thread has left any earlier wait.
        self.hung.retain(|(earlier, _)| earlier.thread != call.thread);
        if !call.outcome().has_worked() && call.outcome() != Outcome::Unfinished {
            return;
        }
        let holding = self.graph.before(&roots);
        effect.waited_for.clear();
        effect.waited_for.extend(work_among(&holding));
        for (gate, _) in holding.iter().filter(|(_, node)| node.gate.is_some() && self.api.has_late_signals) {
            effect.waits_for_more = true;
            if let Some(scouting) = &mut self.scouting {
                scouting.watchers.entry(*gate).or_default().push((site.key(), call.end.unwrap_or(u64::MAX)));
            }
        }
        if effect.waits_for_more && self.scouting.is_some() {
            self.graph.linger_until = self.graph.linger_until.max(call.end.unwrap_or(u64::MAX));
        }
        self.learn(&roots, call);
        if call.end.is_none() {
            self.hung.push((site.clone(), roots));
        }
    }

    /// A command that signals this gate's event has just been submitted.
    pub(super) fn note_late_signal(&mut self, gate: NodeId) {
        let Some(Scouting { watchers, found }) = &mut self.scouting else { return };
        let Some(waits) = watchers.remove(&gate) else { return };
        for (wait @ (_, start), end) in waits {
            let holding = self.graph.before_since(gate, start);
            found
                .entry(wait)
                .or_default()
                .extend(work_among(&holding).filter(|it| it.submitted_by.start < end));
            for (further, _) in holding.iter().filter(|(_, node)| node.gate.is_some()) {
                let waits = watchers.entry(*further).or_default();
                if !waits.contains(&(wait, end)) {
                    waits.push((wait, end));
                }
            }
        }
    }

    /// If the first of the folded calls has shown work to have ended, the others may have shown the same of later work.
    pub fn note_repeats(&mut self, first: CallId, end: u64) {
        if self.last_proof.get(&first.thread) == Some(&first.start) {
            self.folded_until = self.folded_until.max(end);
        }
    }

    /// For when the process's events are over.
    pub fn hangs(&mut self) -> Vec<Hang> {
        self.graph.advance(u64::MAX);
        let mut hangs = Vec::new();
        for (wait, roots) in &self.hung {
            let holding = self.graph.before(roots);
            let shut = holding
                .iter()
                .find_map(|(id, node)| Some((id, node.gate.as_ref().filter(|gate| gate.is_plain)?)));
            let orphan = shut.filter(|_| !self.is_misled(Rule::EndlessWait)).map(|(id, gate)| {
                let waiter = holding.iter().find(|(_, node)| node.after.contains(id));
                (gate.event.clone(), waiter.and_then(|(_, node)| node.submission.clone()))
            });
            hangs.push(Hang { wait: wait.clone(), stuck: work_among(&holding).collect(), orphan });
        }
        hangs
    }
}
