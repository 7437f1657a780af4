//! What work, its arguments and objects are called.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use zetrace_format::schema::Operand;
use zetrace_format::{Call, decode, note};

use super::signature;
use super::state::{
    Activity, Argument, Command, Demangled, Effect, Hang, Identity, Kernel, Model, Parameter, Submission,
};
use crate::show::append::{Append, text_of};
use crate::show::symbols::demangle;
use crate::show::values::Naming;

/// Demangling is slow, so each kernel's name is remembered, with the parameters that are in it.
#[derive(Default)]
pub(crate) struct Names(HashMap<Vec<u8>, Demangled>);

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

    fn of_identity<'a>(&mut self, identity: &'a Identity) -> &'a Demangled {
        identity.demangled.get_or_init(|| self.of_symbol(&identity.symbol))
    }

    /// The first few, or all, or none.
    pub fn parameters<'a>(&mut self, kernel: &'a Kernel) -> &'a [Parameter] {
        match &kernel.identity {
            Some(identity) if identity.parameters.is_empty() => &self.of_identity(identity).1,
            _ => kernel.declared(),
        }
    }

    /// In order, and with those that the trace lacks, unless it lacks all.
    fn typed_arguments<'a>(
        &mut self,
        kernel: &'a Kernel,
    ) -> impl Iterator<Item = (&'a Argument, Option<&'a Parameter>)> + use<'a> {
        let (arguments, parameters) = (kernel.arguments(), self.parameters(kernel));
        let count = if arguments.is_empty() { 0 } else { arguments.len().max(parameters.len()) };
        (0..count).map(|index| (arguments.get(index).unwrap_or(&Argument::Unknown), parameters.get(index)))
    }

    pub fn arguments(&mut self, kernel: &Kernel) -> Vec<String> {
        let show = |(argument, parameter)| text_of(|out| signature::append(out, argument, parameter));
        self.typed_arguments(kernel).map(show).collect()
    }

    /// Between commas, each as the driver declares it. Empty if none is known.
    pub fn declared_arguments(&mut self, kernel: &Kernel) -> String {
        text_of(|out| self.append_arguments(out, kernel))
    }

    fn append_arguments<'o>(&mut self, out: &'o mut Vec<u8>, kernel: &Kernel) -> &'o mut Vec<u8> {
        for (index, (argument, parameter)) in self.typed_arguments(kernel).enumerate() {
            if index > 0 {
                out.text(", ");
            }
            if let Some(Parameter { name, ty, .. }) = kernel.declared().get(index) {
                out.printable(ty).text(" ").printable(name.as_deref().unwrap_or_default()).text("=");
            }
            signature::append(out, argument, parameter);
        }
        out
    }

    /// The same in parentheses.
    pub fn append_argument_list(&mut self, out: &mut Vec<u8>, kernel: &Kernel) {
        if !kernel.arguments().is_empty() {
            self.append_arguments(out.text("("), kernel).text(")");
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
    #[inline]
    pub fn of_appended<'a>(&mut self, command: &'a Command) -> &'a str {
        match command.activity {
            Activity::Kernel => match &command.kernel.identity {
                Some(identity) if !identity.symbol.is_empty() => &self.of_identity(identity).0,
                _ => "kernel",
            },
            Activity::Copy => "copy",
            Activity::Fill => "fill",
            Activity::Other => &command.appended_by.function,
        }
    }

    /// What a wait waited for: the last few names, of which any may have taken the time.
    pub fn of_awaited(&mut self, submissions: &[Submission]) -> Option<String> {
        const MOST: usize = 3;
        let mut names = SmallVec::<[&str; MOST + 1]>::new();
        for submission in submissions.iter().rev() {
            let name = self.of_appended(&submission.command);
            if names.iter().any(|&known| std::ptr::eq(known, name) || known == name) {
                continue;
            }
            if names.len() == MOST {
                names.push("...");
                break;
            }
            names.push(name);
        }
        names.reverse();
        if names.is_empty() { None } else { Some(names.join(" + ")) }
    }

    /// Each name once, in the order in which they last occur.
    pub fn of_all<'a>(&mut self, submissions: &'a [Submission]) -> Vec<&'a str> {
        let mut seen = HashSet::default();
        let mut names = Vec::from_iter(submissions.iter().rev().map(|it| self.of_appended(&it.command)));
        names.retain(|&name| seen.insert(name));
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

    fn has_right_stype(&self, call: &Call<'_>, param: usize) -> bool {
        let mut structs = self.0.api.roles[call.function_index].structs.iter();
        structs.any(|it| it.param == param && it.wrong_stype(&self.0.api.schema, call).is_none())
    }
}
