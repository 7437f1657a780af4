//! Finds the objects that a program resets, destroys or frees while work may still use them.

use std::rc::Rc;

use foldhash::HashSet;
use zetrace_format::note::Work;

use super::command::Submission;
use super::faults::{Fault, Rule};
use super::graph::NodeId;
use super::objects::{CallSite, Object};
use super::{Depth, Model};

/// In nanoseconds. Work that seems to end this soon after a call may have ended before it.
const DEVICE_CLOCK_ERROR: u64 = 20_000;

impl Model {
    pub(super) fn users_of(&self, object: &Object) -> impl Iterator<Item = NodeId> {
        self.users.get(&object.id).into_iter().flatten().copied().filter(|&id| self.graph.is_pending(id))
    }

    /// The fault of doing that to the object, in this call or else in the command `queued`.
    pub(super) fn disturbance(
        &mut self,
        object: &Rc<Object>,
        deed: &str,
        site: &CallSite,
        queued: Option<NodeId>,
    ) -> Option<Fault> {
        let may_be_disturbed = self.api.counted.contains(&object.kind)
            || self.api.events.contains(&object.kind) && !self.events.is_plain(object.address);
        if self.depth < Depth::Faults || may_be_disturbed || self.is_misled(Rule::PendingWork) {
            return None;
        }
        let mut users = Vec::from_iter(self.users_of(object));
        self.users.remove(&object.id);
        if let Some(free) = queued {
            self.keep_unordered(&mut users, free);
        }
        let fault = |user: &Submission| Fault {
            rule: Rule::PendingWork,
            text: format!("{object} is {deed} while work on {} that uses it is pending", user.queue),
            earlier: Some(("submitted by", user.submitted_by.clone())),
        };
        let nodes = Vec::from_iter(users.into_iter().rev().filter_map(|id| Some((id, self.graph.get(id)?))));
        if let Some((_, node)) = nodes.iter().find(|(_, node)| !node.is_announced) {
            return node.submission.as_ref().map(fault);
        }
        // The program may have been told of the end, unless the work cannot have ended yet.
        let &(id, node) = nodes.first().filter(|_| queued.is_none())?;
        let user = node.submission.as_ref()?;
        if node.ended.is_some_and(|end| end > site.start + DEVICE_CLOCK_ERROR) || self.graph.is_held_back(id)
        {
            return Some(fault(user));
        }
        if !self.expects_times {
            self.graph.finish(id);
        } else if user.is_work() && node.ended.is_none() {
            self.suspicions.entry(id).or_default().push((site.clone(), fault(user)));
        }
        None
    }

    /// Keeps the users that a command which frees their memory does not follow.
    fn keep_unordered(&self, users: &mut Vec<NodeId>, free: NodeId) {
        let queue_of = |id| Some(self.graph.get(id)?.submission.as_ref()?.queue.address);
        let is_in_order =
            queue_of(free).and_then(|queue| self.queues.get(&queue)?.order.is_in_order) != Some(false);
        users.retain(|&user| user != free && !(is_in_order && queue_of(user) == queue_of(free)));
        if users.is_empty() {
            return;
        }
        let earlier = self.graph.maybe_before(&[free]);
        // The host may open a gate only after it has waited for those users.
        let is_gated = earlier.iter().any(|(_, node)| node.gate.is_some());
        let earlier = HashSet::from_iter(earlier.into_iter().map(|(id, _)| id));
        users.retain(|user| !is_gated && !earlier.contains(user));
    }

    /// The faults of earlier calls that this work's times have proved.
    pub fn proved_by(&mut self, work: &Work<'_>, submission: &Submission) -> Vec<(CallSite, Fault)> {
        let mut faults = self.suspicions.remove(&submission.id).unwrap_or_default();
        faults.retain(|(call, _)| work.end > call.start + DEVICE_CLOCK_ERROR);
        faults
    }
}
