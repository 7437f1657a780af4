//! The commands that are not known to have ended, and which of them must end before which.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::command::Submission;
use super::objects::Object;

/// A program may learn of its work's end in ways that a trace does not show.
pub(super) const MOST_PENDING: usize = 1 << 18;
/// In nanoseconds. Each thread reads the clock for itself, and a device's times are converted.
const CLOCK_SLACK: u64 = 2000;

/// Counts the nodes as they are added. One that is no longer in the graph has ended.
pub(super) type NodeId = u64;
pub(super) type NodeIds = SmallVec<[NodeId; 2]>;

/// A command, or only a point that commands lead to.
#[derive(Default)]
pub(super) struct Node {
    pub submission: Option<Submission>,
    /// What must end before it does.
    pub after: NodeIds,
    /// What may have to. That is never blamed for a wait, and never taken to be pending once this has ended.
    pub maybe_after: Option<NodeId>,
    /// `Some` while it stands for an event that nothing is yet to signal.
    pub gate: Option<Gate>,
    /// When it ended on the device, if that is known already.
    pub ended: Option<u64>,
    /// Whether the program may learn of its end without a call, as through a callback.
    pub is_announced: bool,
    /// `Some` while it lingers: the time by which it has ended.
    pub finished: Option<u64>,
    /// The last search that has found it.
    pub found_by: Cell<u64>,
}

pub(super) struct Gate {
    pub event: Rc<Object>,
    /// Whether only what the trace shows can signal the event.
    pub is_plain: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: HashMap<NodeId, Node>,
    pub next: NodeId,
    /// No earlier node is pending.
    oldest: NodeId,
    /// When nodes will have ended. A wait is met as it begins, and other threads act before it returns.
    ends: BinaryHeap<Reverse<(u64, NodeId)>>,
    gates: usize,
    /// Until then, nodes that end stay in the graph, for a wait whose dependencies are still to come.
    pub linger_until: u64,
    lingering: Vec<NodeId>,
    searches: Cell<u64>,
}

impl Graph {
    pub fn add(&mut self, mut node: Node) -> NodeId {
        node.after.retain(|id| self.is_pending(*id));
        self.gates += usize::from(node.gate.is_some());
        self.nodes.insert(self.next, node);
        self.next += 1;
        while self.nodes.len() > MOST_PENDING {
            self.remove(self.oldest);
            self.oldest += 1;
        }
        self.next - 1
    }

    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(&id)
    }

    pub fn is_pending(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    pub fn is_gate(&self, id: NodeId) -> bool {
        self.get(id).is_some_and(|node| node.gate.is_some())
    }

    /// Adds to a list of nodes, which does not grow with those that have ended.
    pub fn push_pending(&self, list: &mut NodeIds, id: NodeId) {
        if list.len() == list.capacity() {
            list.retain(|id| self.is_pending(*id));
            list.reserve(list.len());
        }
        list.push(id);
    }

    /// The node will have ended by that time, and so will all before it.
    pub fn end_by(&mut self, id: NodeId, time: u64) {
        if self.is_pending(id) {
            self.ends.push(Reverse((time, id)));
        }
    }

    pub fn end_on_device(&mut self, id: NodeId, time: u64) {
        if let Some(node) = self.nodes.get_mut(&id) {
            node.ended = Some(time);
        }
        self.end_by(id, time);
    }

    /// Takes out what has ended by now.
    #[inline(always)]
    pub fn advance(&mut self, now: u64) {
        if !self.ends.is_empty() || !self.lingering.is_empty() {
            self.take_out_ended(now);
        }
    }

    fn take_out_ended(&mut self, now: u64) {
        while let Some(&Reverse((time, id))) = self.ends.peek()
            && time <= now.saturating_add(CLOCK_SLACK)
        {
            self.ends.pop();
            if time < self.linger_until {
                self.linger(id, time);
            } else {
                self.finish(id);
            }
        }
        while now >= self.linger_until
            && let Some(id) = self.lingering.pop()
        {
            self.remove(id);
        }
    }

    fn linger(&mut self, id: NodeId, time: u64) {
        let mut open = vec![id];
        while let Some(id) = open.pop() {
            if let Some(node) = self.nodes.get_mut(&id).filter(|node| node.finished.is_none()) {
                node.finished = Some(time);
                self.lingering.push(id);
                open.extend(node.after.iter().chain(&node.maybe_after));
            }
        }
    }

    /// Takes out the node, and all before it.
    pub fn finish(&mut self, id: NodeId) {
        let mut open: SmallVec<[_; 16]> = smallvec![id];
        while let Some(id) = open.pop() {
            if let Some(node) = self.remove(id) {
                node.after.iter().chain(&node.maybe_after).for_each(|&id| open.push(id));
            }
        }
    }

    pub fn remove(&mut self, id: NodeId) -> Option<Node> {
        let node = self.nodes.remove(&id)?;
        self.gates -= usize::from(node.gate.is_some());
        Some(node)
    }

    pub fn clear(&mut self) {
        *self = Self { next: self.next, oldest: self.next, ..Self::default() };
    }

    /// Marks the node, and all before it.
    pub fn announce(&mut self, id: NodeId) {
        let mut open = vec![id];
        while let Some(id) = open.pop() {
            if let Some(node) = self.nodes.get_mut(&id).filter(|node| !node.is_announced) {
                node.is_announced = true;
                open.extend(node.after.iter().chain(&node.maybe_after));
            }
        }
    }

    /// A command has come that signals the gate's event.
    pub fn lead_to_gate(&mut self, signaller: NodeId, gate: NodeId) {
        let Some(node) = self.nodes.get_mut(&gate) else { return };
        let Some(Gate { is_plain, .. }) = node.gate.take() else { return };
        self.gates -= 1;
        if is_plain {
            node.after.push(signaller);
        } else {
            node.maybe_after = Some(signaller);
        }
        if node.is_announced {
            self.announce(signaller);
        }
    }

    /// These nodes and all that must end before them, oldest first.
    pub fn before(&self, roots: &[NodeId]) -> Vec<(NodeId, &Node)> {
        self.reach(roots, u64::MAX, |_| None)
    }

    /// The same, with those that linger and were pending at that time.
    pub fn before_since(&self, root: NodeId, time: u64) -> Vec<(NodeId, &Node)> {
        self.reach(&[root], time.saturating_add(CLOCK_SLACK), |_| None)
    }

    /// The same, with all that may have to.
    pub fn maybe_before(&self, roots: &[NodeId]) -> Vec<(NodeId, &Node)> {
        self.reach(roots, u64::MAX, |node| node.maybe_after)
    }

    fn reach(
        &self,
        roots: &[NodeId],
        since: u64,
        also: impl Fn(&Node) -> Option<NodeId>,
    ) -> Vec<(NodeId, &Node)> {
        let (mut open, mut found) = (SmallVec::<[_; 16]>::from_slice(roots), Vec::new());
        self.searches.set(self.searches.get() + 1);
        let is_new = |node: &Node| node.found_by.replace(self.searches.get()) != self.searches.get();
        while let Some(id) = open.pop() {
            if let Some(node) =
                self.get(id).filter(|node| node.finished.is_none_or(|end| end > since) && is_new(node))
            {
                node.after.iter().copied().chain(also(node)).for_each(|id| open.push(id));
                found.push((id, node));
            }
        }
        found.sort_unstable_by_key(|&(id, _)| id);
        found
    }

    /// Whether the node cannot have ended, since it waits for an event that nothing has signalled.
    pub fn is_held_back(&self, id: NodeId) -> bool {
        let is_shut =
            |node: &Node| node.gate.as_ref().is_some_and(|gate| gate.is_plain) && node.maybe_after.is_none();
        self.gates > 0 && self.before(&[id]).into_iter().any(|(_, node)| is_shut(node))
    }
}
