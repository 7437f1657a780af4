//! What a call means without naming it: its thread's current context, and that context's standing queues.

use std::rc::Rc;

use foldhash::HashMap;
use zetrace_format::Call;
use zetrace_format::schema::Operand;

use super::Model;
use super::graph::NodeIds;
use super::objects::{Birth, Object};
use super::queues::Queue;

#[derive(Default)]
pub(super) struct Standing {
    /// By thread. The last is the current one, or zero for none.
    contexts: HashMap<u32, Vec<u64>>,
    /// By context, and by thread unless it is the default queue.
    queues: HashMap<(u64, Option<u32>), Rc<Object>>,
}

impl Standing {
    pub fn is_default(&self, queue: &Object) -> bool {
        self.queues.iter().any(|((_, thread), it)| thread.is_none() && it.id == queue.id)
    }

    /// Zero if the trace does not tell.
    pub fn context_of(&self, thread: u32) -> u64 {
        self.contexts.get(&thread).and_then(|stack| stack.last().copied()).unwrap_or(0)
    }
}

impl Model {
    /// For a call that has worked.
    pub(super) fn change_context(&mut self, call: &Call<'_>) {
        let meaning = &call.function.meaning;
        let new = meaning.selects.as_ref().or(meaning.pushes.as_ref());
        let stack = self.standing.contexts.entry(call.thread).or_default();
        if meaning.pushes.is_none() {
            stack.pop();
        }
        stack.extend(new.map(|new| self.lists.of_operand(call, Some(new)).next().unwrap_or(0)));
    }

    /// The standing queue that the operand names, if it names one.
    pub(super) fn standing_queue(&mut self, operand: &Operand, call: &Call<'_>) -> Option<Rc<Object>> {
        let rules = self.api.schema.rules().standing.as_ref()?;
        let thread = match operand.number(call) {
            None => return None,
            number if number == rules.default_queue => None,
            number if number == rules.thread_queue => Some(call.thread),
            Some(_) => return None,
        };
        let (context, count) = (self.standing.context_of(call.thread), self.standing.queues.len() as u64);
        let queue = self.standing.queues.entry((context, thread)).or_insert_with(|| {
            // No handle has an address so high.
            let (address, kind) = (u64::MAX - count, self.api.queues.iter().flatten().min().copied());
            let mut queue =
                Queue { parents: vec![context], context, joins_default: true, ..Queue::default() };
            queue.order.is_in_order = Some(true);
            self.queues.insert(address, queue);
            self.objects.add(&self.api.schema, kind, address, Birth::unknown(false))
        });
        Some(queue.clone())
    }

    /// What a queue's next command follows in other queues. The default queue and those that join it wait for each other.
    pub(super) fn joined_tails(&self, address: u64) -> NodeIds {
        self.api.schema.rules().standing.as_ref().map_or_else(NodeIds::new, |_| self.tails_across(address))
    }

    fn tails_across(&self, address: u64) -> NodeIds {
        let Some(own) = self.queues.get(&address).filter(|queue| queue.joins_default) else {
            return NodeIds::new();
        };
        let Some(default) = self.standing.queues.get(&(own.context, None)) else { return NodeIds::new() };
        if default.address != address {
            return self
                .queues
                .get(&default.address)
                .map(|queue| queue.order.tails.clone())
                .unwrap_or_default();
        }
        let others = self
            .queues
            .iter()
            .filter(|(other, it)| **other != address && it.joins_default && it.context == own.context);
        others.flat_map(|(_, queue)| queue.order.tails.iter().copied()).collect()
    }
}
