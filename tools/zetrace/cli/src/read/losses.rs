//! Shows what a trace lacks, ahead of what it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use zetrace_format::Warning;
use zetrace_format::loss::{Cause, Loss};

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
#[derive(Serialize)]
pub(crate) struct LossJson<'a> {
    r#type: &'static str,
    host: Option<&'a str>,
    rank: Option<u32>,
    pid: Option<u32>,
    what: &'static str,
    count: Option<u64>,
    cause: &'static str,
    errno: Option<u16>,
    text: String,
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
