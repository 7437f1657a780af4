//! What calls do to work: they append it, submit it and wait for it.

use std::rc::Rc;

use zetrace_format::{Call, Outcome, Value};

use super::faults;
use super::kernels::{Argument, Kernel};
use super::queues::{Awaited, Command, Orphan, Submission};
use super::roles::{Activity, Role, Verb};
use super::{CallSite, Depth, Effect, Model, Object};
use crate::names::Names;

/// A wait that never returned.
pub(crate) struct Hang {
    pub wait: CallSite,
    /// The kernels, copies and fills that it waits for, and that have not ended.
    pub stuck: Vec<Submission>,
    pub orphan: Option<Orphan>,
}

impl Hang {
    pub fn describe(&self, names: &mut Names) -> String {
        let mut text = format!("{} did not return", self.wait.function);
        if let Some(first) = self.stuck.first() {
            text += &format!(": it waits for {} on {}", names.of_all(&self.stuck).join(", "), first.queue);
        }
        match &self.orphan {
            Some((event, Some(waiter))) => {
                text + &format!(
                    ", and {} waits for {event}, which nothing signals",
                    names.of_appended(&waiter.command)
                )
            }
            Some((event, None)) => text + &format!(": it waits for {event}, which nothing signals"),
            None => text,
        }
    }
}

impl Model {
    pub fn hangs(&self) -> Vec<Hang> {
        let hang = |(wait, awaited): &(CallSite, Awaited)| {
            let (mut stuck, orphan) = self.queues.holding(awaited);
            stuck.retain(|it| it.command.activity != Activity::Other);
            Hang { wait: wait.clone(), stuck, orphan: orphan.filter(|_| !self.is_obscured) }
        };
        self.hung.iter().map(hang).collect()
    }

    pub(super) fn follow_work(&mut self, role: &Role, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        let has_succeeded = call.outcome() == Outcome::Success;
        let Some(first) = effect.used.first().cloned() else { return };
        match role.verb {
            Verb::SetArgument if has_succeeded => {
                let (index, argument) = Argument::set_by(call, &self.objects);
                if let Argument::Object(object, _) = &argument {
                    effect.used.push(object.clone());
                }
                Rc::make_mut(&mut first.kernel.borrow_mut().arguments).insert(index, argument);
            }
            Verb::Append(activity) => self.append(activity, &first, role, call, site, effect),
            Verb::Execute => self.append(Activity::Other, &first, role, call, site, effect),
            Verb::Wait if role.waits.is_none() => {
                self.wait(self.queues.of_queue(Some(first.address)), call, site, effect)
            }
            Verb::Wait => self.wait(self.queues.of_events(&effect.used), call, site, effect),
            Verb::WaitForDevice => self.wait(self.queues.of_queue(None), call, site, effect),
            Verb::Poll | Verb::Query if has_succeeded && (role.verb == Verb::Poll || says_complete(call)) => {
                self.queues.finish(self.queues.of_events(&effect.used).commands);
            }
            Verb::Signal if has_succeeded => first.signal_from_host(),
            Verb::ResetEvent | Verb::ResetList => {
                effect.faults.extend(self.disturbance(&first, "reset", call));
                if has_succeeded {
                    first.reset();
                    first.list.borrow_mut().kept.iter_mut().for_each(Vec::clear);
                }
            }
            Verb::Obscure => self.is_obscured = true,
            _ => {}
        }
        if role.verb == Verb::Wait
            && let Some(end) = call.end.filter(|_| has_succeeded)
        {
            for object in &effect.used {
                object.note_awaited(end);
            }
        }
    }

    fn append(
        &mut self,
        activity: Activity,
        target: &Rc<Object>,
        role: &Role,
        call: &Call<'_>,
        site: &CallSite,
        effect: &mut Effect,
    ) {
        let kernel = self.launched(role, call);
        for argument in kernel.arguments.values() {
            if let Argument::Object(object, _) = argument {
                effect.used.push(object.clone());
                if self.depth == Depth::Faults {
                    effect.faults.extend(faults::use_after_release(object, false));
                }
            }
        }
        let (waits, signal) = (self.handles(call, role.waits), self.handles(call, role.signal).pop());
        let uses = effect.used[1..].to_vec();
        let command = Rc::new(Command { activity, kernel, appended_by: site.clone(), uses, waits, signal });
        effect.command = Some(command.clone());
        if call.outcome() == Outcome::Error {
            return;
        }
        if let Some(kept) = &mut target.list.borrow_mut().kept {
            return kept.push(command);
        }
        for list in self.handles(call, role.lists) {
            for kept in list.list.borrow().kept.clone().unwrap_or_default() {
                effect.submitted.push(self.queues.submit(kept, target, Some(&list), site));
            }
        }
        let submission = self.queues.submit(command, target, None, site);
        if role.blocking.is_some_and(|place| call.number(place) != 0) {
            self.wait(Awaited { commands: vec![submission.id], unsignalled: Vec::new() }, call, site, effect);
        }
        effect.submitted.push(submission);
    }

    fn launched(&self, role: &Role, call: &Call<'_>) -> Kernel {
        let Some(object) = role.kernel.and_then(|place| self.objects.handle(call.number(place))) else {
            return Kernel::default();
        };
        let mut kernel = object.kernel.borrow().clone();
        if call.name().contains("WithArg") {
            kernel.arguments = Argument::passed_to(call, &self.objects).into();
        }
        kernel
    }

    fn wait(&mut self, awaited: Awaited, call: &Call<'_>, site: &CallSite, effect: &mut Effect) {
        // The thread has left any earlier wait.
        self.hung.retain(|(earlier, _)| earlier.thread != call.thread);
        match call.outcome() {
            Outcome::Success => {
                // What had ended before the wait began did not hold it.
                let finished = self.queues.finish(awaited.commands).into_iter();
                effect.waited_for = finished
                    .filter(|(_, ended)| ended.is_none_or(|end| end > call.start))
                    .map(|(it, _)| it)
                    .collect();
            }
            Outcome::Unfinished => {
                effect.waited_for = self.queues.holding(&awaited).0;
                self.hung.push((site.clone(), awaited));
            }
            Outcome::Notice | Outcome::Error => {}
        }
        effect.waited_for.retain(|it| it.command.activity != Activity::Other);
    }
}

fn says_complete(call: &Call<'_>) -> bool {
    let asks = |(_, value): &(&str, Value<'_>)| matches!(value, Value::Name(name) if name.ends_with("EXECUTION_STATUS"));
    let answer = call.function.params.len().checked_sub(2).and_then(|place| call.output(place));
    answer == Some(&[0; 4]) && call.arguments().iter().any(asks)
}
