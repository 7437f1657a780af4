//! What work, its arguments and objects are called.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use zetrace_format::schema::Operand;
use zetrace_format::{Call, decode, note};

use super::signature;
use super::state::{
    Activity, Argument, Command, Effect, Hang, Kernel, MOST_ARGUMENTS, Model, Parameter, Submission,
};
use crate::show::append::Append;
use crate::show::symbols::demangle;
use crate::show::values::Naming;

/// Demangling is slow, so each kernel's name is remembered, with the parameters that are in it.
#[derive(Default)]
pub(crate) struct Names(HashMap<Vec<u8>, Demangled>);

type Demangled = (Rc<str>, Rc<[Parameter]>);

impl Names {
    fn of_symbol(&mut self, symbol: &[u8]) -> Demangled {
        if let Some(known) = self.0.get(symbol) {
            return known.clone();
        }
        let demangled = demangle(symbol);
        // `_ZT` starts the name of a type, which SYCL gives its kernels.
        let function = demangled.as_deref().filter(|_| !symbol.starts_with(b"_ZT"));
        let parameters = function.map(signature::parameters_in).unwrap_or_default();
        let name = demangled.unwrap_or_else(|| decode(symbol).into_owned());
        self.0.entry(symbol.to_vec()).or_insert((name.into(), parameters.into())).clone()
    }

    /// The first few, or all, or none.
    pub fn parameters(&mut self, kernel: &Kernel) -> Rc<[Parameter]> {
        if kernel.parameters.is_empty() {
            self.of_symbol(&kernel.symbol).1
        } else {
            kernel.parameters.clone()
        }
    }

    /// In order, with `?` for one that the trace lacks.
    pub fn arguments(&mut self, kernel: &Kernel) -> Vec<String> {
        let Some((last, _)) = kernel.arguments.last_key_value() else { return Vec::new() };
        let parameters = self.parameters(kernel);
        let show = |index| {
            signature::show(
                kernel.arguments.get(&index).unwrap_or(&Argument::Unknown),
                parameters.get(index as usize),
            )
        };
        (0..last.saturating_add(1).max(parameters.len() as u64).min(MOST_ARGUMENTS)).map(show).collect()
    }

    /// Between commas, each as the driver declares it. Empty if none is known.
    pub fn declared_arguments(&mut self, kernel: &Kernel) -> String {
        let mut texts = self.arguments(kernel);
        for (text, Parameter { name, ty, .. }) in texts.iter_mut().zip(&*kernel.parameters) {
            *text = format!("{ty} {}={text}", name.as_deref().unwrap_or_default());
        }
        texts.join(", ")
    }

    /// The same in parentheses.
    pub fn argument_list(&mut self, kernel: &Kernel) -> String {
        if kernel.arguments.is_empty() {
            String::new()
        } else {
            format!("({})", self.declared_arguments(kernel))
        }
    }

    pub fn of(&mut self, command: note::Command<'_>) -> Rc<str> {
        match command {
            note::Command::Kernel { name, .. } => self.of_symbol(name).0,
            note::Command::Copy { from, to, .. } => format!("copy {from} to {to}").into(),
            note::Command::Fill { to, .. } => format!("fill {to}").into(),
        }
    }

    /// As far as the calls tell.
    pub fn of_appended(&mut self, command: &Command) -> Rc<str> {
        match command.activity {
            Activity::Kernel if !command.kernel.symbol.is_empty() => self.of_symbol(&command.kernel.symbol).0,
            Activity::Kernel => "kernel".into(),
            Activity::Copy => "copy".into(),
            Activity::Fill => "fill".into(),
            Activity::Other => command.appended_by.function.clone(),
        }
    }

    /// What a wait waited for: the last few names, of which any may have taken the time.
    #[inline]
    pub fn of_awaited(&mut self, submissions: &[Submission]) -> Option<String> {
        const MOST: usize = 3;
        if submissions.is_empty() {
            return None;
        }
        let names = self.of_all(submissions);
        let (earlier, last) = names.split_at(names.len().saturating_sub(MOST));
        let more = if earlier.is_empty() { "" } else { "... + " };
        Some(format!("{more}{}", last.join(" + ")))
    }

    /// Each name once, in the order in which they last occur.
    pub fn of_all(&mut self, submissions: &[Submission]) -> Vec<Rc<str>> {
        let mut seen = HashSet::default();
        let mut names = Vec::from_iter(submissions.iter().rev().map(|it| self.of_appended(&it.command)));
        names.retain(|name| seen.insert(name.clone()));
        names.reverse();
        names
    }

    pub fn of_hang(&mut self, hang: &Hang) -> String {
        let mut text = format!("{} did not return", hang.wait.function);
        if let Some(first) = hang.stuck.first() {
            text += &format!(": it waits for {} on {}", self.of_all(&hang.stuck).join(", "), first.queue);
        }
        match &hang.orphan {
            Some((event, Some(waiter))) => {
                text + &format!(
                    ", and {} waits for {event}, which nothing signals",
                    self.of_appended(&waiter.command)
                )
            }
            Some((event, None)) => text + &format!(": it waits for {event}, which nothing signals"),
            None => text,
        }
    }
}

/// Such as `4x2x1`.
pub(crate) fn counts(operands: &Option<[Operand; 3]>, call: &Call<'_>) -> Option<String> {
    let [x, y, z] = operands.as_ref()?.each_ref().map(|count| count.number(call));
    Some(format!("{}x{}x{}", x?, y?, z?))
}

/// The queue's name, or its address if no recorded call has had it.
pub(crate) fn queue_name(model: &Model, work: &note::Work<'_>, submission: Option<&Submission>) -> String {
    let queue = submission.map(|it| &it.queue).or(model.objects.handle(work.queue.address()));
    queue.map_or_else(|| work.queue.to_string(), ToString::to_string)
}

/// Names the objects of one call.
pub(crate) struct ObjectNames<'a>(pub &'a Model, pub &'a Effect);

impl Naming for ObjectNames<'_> {
    /// An object's address is shown once, where the object is new.
    fn append_address<'o>(&self, out: &'o mut Vec<u8>, address: u64) -> &'o mut Vec<u8> {
        let Self(model, effect) = self;
        if let Some(object) = effect.made.iter().find(|object| object.address == address) {
            return object.append_name(out).text("@").hex(address);
        }
        match effect
            .used
            .iter()
            .find(|object| object.address == address)
            .or_else(|| model.objects.live_at(address))
        {
            Some(object) if object.address == address => object.append_name(out),
            Some(object) => object.append_name(out).text("+").number(address - object.address),
            None => out.hex(address),
        }
    }

    fn has_right_stype(&self, call: &Call<'_>, param: &str) -> bool {
        let mut structs = self.0.api.roles[call.function_index].structs.iter();
        structs.any(|it| {
            call.function.params[it.param].name == param && it.wrong_stype(&self.0.api.schema, call).is_none()
        })
    }
}
