//! Shows what a trace lacks, ahead of what it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use zetrace_format::loss::{Cause, Loss};
use zetrace_format::{Run, Warning};

use crate::show::text::{Printable, tell};

/// One line for each kind of loss that a recorder counted, however many processes had it.
pub(crate) fn lines(warnings: &[Warning]) -> Vec<String> {
    let mut kinds = BTreeMap::<_, Vec<(&Warning, Loss)>>::new();
    for warning in warnings {
        if let Some(loss) = counted(warning) {
            kinds.entry((loss.what, loss.cause)).or_default().push((warning, loss));
        }
    }
    let mut lines = Vec::new();
    for ((what, cause), all) in kinds {
        let count = all.iter().filter_map(|(_, loss)| loss.count).reduce(u64::saturating_add);
        let whose = &all[0].0.whose;
        // A process has a file for each API.
        let processes =
            BTreeSet::from_iter(all.iter().map(|(warning, _)| (&warning.whose.host, warning.whose.pid)))
                .len();
        let place = match (whose.pid, whose.rank) {
            _ if processes > 1 => format!("{processes} processes"),
            (Some(pid), Some(rank)) => format!("process {pid} of rank {rank}"),
            (Some(pid), None) => format!("process {pid}"),
            (None, _) => "some processes".into(),
        };
        lines.push(format!("in {place}, {}", Loss::new(what, count, cause)));
    }
    lines
}

fn counted(warning: &Warning) -> Option<Loss> {
    warning.loss().filter(|loss| loss.cause != Cause::Damage)
}

/// On standard error.
pub(crate) fn tell_all(warnings: &[Warning]) {
    for line in lines(warnings) {
        tell(format_args!("warning: {line}"));
    }
    for warning in warnings.iter().filter(|warning| counted(warning).is_none()) {
        tell(format_args!("warning: {warning}"));
    }
}

/// Repeats the losses at the top of a text that goes to a file or a pager, where standard error is not seen.
pub(crate) fn write_heading(warnings: &[Warning], out: &mut impl Write) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        for line in lines(warnings) {
            writeln!(out, "warning: {}", Printable(&line))?;
        }
    }
    Ok(())
}

/// A loss, as JSON has it.
#[derive(Default, Serialize)]
pub(crate) struct LossJson<'a> {
    r#type: &'static str,
    pub host: Option<&'a str>,
    pub rank: Option<u32>,
    pub pid: Option<u32>,
    pub what: &'static str,
    pub count: Option<u64>,
    pub cause: &'static str,
    pub errno: Option<u16>,
    pub text: String,
}

pub(crate) fn json<'a>(warnings: impl IntoIterator<Item = &'a Warning>) -> Vec<LossJson<'a>> {
    let mut losses = Vec::new();
    for warning in warnings {
        let Some(loss) = warning.loss() else { continue };
        losses.push(LossJson {
            r#type: "loss",
            host: warning.whose.host.as_deref(),
            rank: warning.whose.rank,
            pid: warning.whose.pid,
            what: loss.what.name(),
            count: loss.count,
            cause: loss.cause.name(),
            errno: if let Cause::System(errno) = loss.cause { Some(errno) } else { None },
            text: if loss.cause == Cause::Damage { warning.to_string() } else { loss.to_string() },
        });
    }
    losses
}

/// An API that processes have loaded, and in which our layer never started. Nobody knows whether they called it.
#[derive(Serialize)]
pub(crate) struct Unstarted {
    api: &'static str,
    #[serde(skip)]
    title: &'static str,
    processes: u64,
}

pub(crate) fn unstarted(runs: &[Run]) -> Vec<Unstarted> {
    let mut all = BTreeMap::new();
    for &(api, processes) in runs.iter().flat_map(|run| &run.unstarted_apis) {
        all.entry(api.name)
            .or_insert(Unstarted { api: api.name, title: api.title, processes: 0 })
            .processes += processes;
    }
    all.into_values().collect()
}

pub(crate) fn tell_unstarted(runs: &[Run]) {
    for Unstarted { title, processes, .. } in unstarted(runs) {
        let who = if processes == 1 { "1 process".into() } else { format!("{processes} processes") };
        tell(format_args!(
            "{who} loaded {title}, and our layer never started there: it was not used, found no driver, or left the layer out"
        ));
    }
}

/// Of the functions that look-ups have given, those that no layer has wrapped.
pub(crate) fn unwrapped(names: &[&str]) -> String {
    const SHOWN: usize = 3;
    let first = names[..names.len().min(SHOWN)].join(", ");
    let more =
        names.len().checked_sub(SHOWN).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    format!("the program looked up {first}{}, whose calls cannot be recorded", more.unwrap_or_default())
}
