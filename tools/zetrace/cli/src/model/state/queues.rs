//! Queues and lists: the order that each gives to its commands.

use std::rc::Rc;

use super::command::{Command, Fencing};
use super::graph::{Graph, Node, NodeId, NodeIds};

#[derive(Default)]
pub(super) struct Queue {
    pub order: Order,
    /// `Some` for a list that keeps its commands until it is executed.
    pub kept: Option<Vec<Rc<Command>>>,
    /// Whether each submission returns only once its commands have ended.
    pub blocks: bool,
    /// The addresses of the handles that it was made with, among them its device's.
    pub parents: Vec<u64>,
    /// The context that was current when it was made, or zero.
    pub context: u64,
    /// Whether its commands and those of that context's default queue wait for each other.
    pub joins_default: bool,
}

#[derive(Default)]
pub(super) struct Order {
    /// `None` if the trace does not tell.
    pub is_in_order: Option<bool>,
    /// The commands that no later one is known to follow.
    pub tails: NodeIds,
    /// The last command that holds all later ones.
    barrier: Option<NodeId>,
}

impl Order {
    /// For one execution of a list.
    pub fn after(start: NodeId, is_in_order: Option<bool>) -> Self {
        Self { is_in_order, tails: smallvec::smallvec![start], barrier: Some(start) }
    }

    #[inline]
    pub fn add(&mut self, mut node: Node, fencing: Fencing, graph: &mut Graph) -> NodeId {
        let is_in_order = self.is_in_order == Some(true);
        if self.is_in_order.is_none() {
            node.maybe_after = self.tails.last().copied();
        }
        if let Some(barrier) = self.barrier.filter(|barrier| !is_in_order || !self.tails.contains(barrier)) {
            node.after.push(barrier);
        }
        if is_in_order || fencing.follows_all {
            node.after.extend_from_slice(&self.tails);
            self.tails.clear();
        }
        let id = graph.add(node);
        if is_in_order || fencing.holds_later {
            self.barrier = Some(id);
        }
        graph.push_pending(&mut self.tails, id);
        id
    }
}
