//! Which command each event stands for.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

use super::graph::{Gate, Graph, Node, NodeId};
use super::objects::Object;

#[derive(Default)]
struct Event {
    /// Whether only what the trace shows can signal it, and it must be left alone while work uses it.
    is_plain: bool,
    state: State,
    /// The gates of waits that a reset on the device has followed. The next signals are theirs.
    earlier_gates: VecDeque<NodeId>,
}

#[derive(Clone, Copy, Default)]
enum State {
    /// Or nothing is known of it.
    #[default]
    Signalled,
    /// A reset on the device may still be to come, so a wait may yet see the signal of the command before that reset.
    Clear { before_reset: Option<NodeId> },
    /// It is signalled when this command has ended, or this gate.
    Awaits(NodeId),
}

/// By address. A pool has an entry too, for its events to take after.
#[derive(Default)]
pub(super) struct Events(HashMap<u64, Event>);

impl Events {
    pub fn add(&mut self, address: u64, is_plain: bool) {
        self.0.insert(
            address,
            Event { is_plain, state: State::Clear { before_reset: None }, ..Event::default() },
        );
    }

    pub fn remove(&mut self, address: u64) {
        self.0.remove(&address);
    }

    pub fn is_plain(&self, address: u64) -> bool {
        self.0.get(&address).is_some_and(|event| event.is_plain)
    }

    /// What a wait for the event waits for. If nothing is yet to signal the event, that is a gate.
    pub fn node(&mut self, object: &Rc<Object>, graph: &mut Graph) -> Option<NodeId> {
        let event = self.0.get_mut(&object.address)?;
        if let State::Clear { before_reset } = event.state {
            let gate = Some(Gate { event: object.clone(), is_plain: event.is_plain });
            let maybe_after = before_reset.filter(|&id| graph.is_pending(id));
            event.state = State::Awaits(graph.add(Node { gate, maybe_after, ..Node::default() }));
        }
        if let State::Awaits(id) = event.state { Some(id) } else { None }
    }

    /// `signaller` is `None` for the host. Gives the gate that the signal is for, if a wait has come before it.
    pub fn signal(&mut self, address: u64, signaller: Option<NodeId>, graph: &Graph) -> Option<NodeId> {
        let event = self.0.entry(address).or_default();
        while let Some(gate) = event.earlier_gates.pop_front() {
            if graph.is_gate(gate) {
                return Some(gate);
            }
        }
        match std::mem::replace(&mut event.state, signaller.map_or(State::Signalled, State::Awaits)) {
            State::Awaits(gate) if graph.is_gate(gate) => Some(gate),
            _ => None,
        }
    }

    pub fn reset_on_host(&mut self, address: u64, graph: &Graph) {
        if let Some(event) = self.0.get_mut(&address)
            && !matches!(event.state, State::Awaits(id) if graph.is_gate(id))
        {
            event.state = State::Clear { before_reset: None };
        }
    }

    pub fn reset_on_device(&mut self, address: u64, graph: &Graph) {
        let Some(event) = self.0.get_mut(&address) else { return };
        event.state = match event.state {
            State::Awaits(gate) if graph.is_gate(gate) => {
                event.earlier_gates.push_back(gate);
                State::Clear { before_reset: None }
            }
            State::Awaits(signaller) => State::Clear { before_reset: Some(signaller) },
            State::Signalled => State::Clear { before_reset: None },
            clear @ State::Clear { .. } => clear,
        };
    }
}
