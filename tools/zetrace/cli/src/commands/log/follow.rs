//! `--follow`: opens the trace again and again, and prints what is new.

use std::collections::HashSet;
use std::io::Write;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use zetrace_format::{Bookmarks, Error, Events, Process, Trace};

use super::Log;
use crate::commands::memo::Memo;
use crate::model::walk::{Seen, Walk};
use crate::model::{Depth, Model};
use crate::read::{Reader, is_running, losses};
use crate::show::text::{labels, tell};

const PERIOD: Duration = Duration::from_millis(200);
/// The run may have been started just now, and not have made its folder yet.
const PERIODS_TO_APPEAR: u32 = 15;

pub(super) fn follow(log: &mut Log<'_>, out: &mut impl Write) -> Result<()> {
    let source = &log.options.source;
    let (mut walk, mut bookmarks) = (Walk::new(Depth::Names), Bookmarks::default());
    // A call that is in progress is shown once, if it lasts from one reading to the next.
    let (mut in_progress, mut shown) = (HashSet::new(), HashSet::new());
    let (mut attempts, mut lines) = (0, Vec::new());
    loop {
        let trace = match Trace::open(&source.path) {
            Err(Error::Folder(..) | Error::Empty(_)) if attempts < PERIODS_TO_APPEAR => {
                attempts += 1;
                thread::sleep(PERIOD);
                continue;
            }
            opened => opened?,
        };
        attempts = PERIODS_TO_APPEAR;
        let mut reader = Reader::new(trace, &source.choice);
        reader.shows_progress = false;
        reader.window = source.choice.window_in(&reader)?;
        // A new file may have changed the places of the others.
        (log.labels, log.memo) = (labels(&reader.trace), Memo::default());
        walk.carry_over(&reader);

        let earlier = std::mem::take(&mut in_progress);
        let mut visit = |process: &Process, model: &Model, seen: Seen<'_>| {
            if let Seen::Call { call, .. } = seen
                && call.end.is_none()
                && process.is_running
            {
                let id = (process.pid, call.thread, call.start);
                in_progress.insert(id);
                if !earlier.contains(&id) || !shown.insert(id) {
                    return Ok(());
                }
            }
            log.write(&reader, process, model, &seen, &mut lines)?;
            out.write_all(&lines).map(|()| lines.clear())
        };
        let events = Events::in_order(reader.processes(), Some(&mut bookmarks));
        losses::tell_all(&walk.read(&reader, events, &mut visit, drop)?);
        let has_ended = !is_running(&reader.trace);
        if has_ended {
            walk.finish(&reader, &Vec::from_iter(reader.processes()), &mut visit)?;
        }
        log.folds.flush(&mut lines)?;
        if has_ended {
            losses::tell_all(&reader.trace.warnings);
            tell("the program has ended");
            log.losses(&reader.trace.warnings, &mut lines)?;
            return Ok(out.write_all(&lines)?);
        }
        shown.retain(|id| in_progress.contains(id));
        out.write_all(&std::mem::take(&mut lines))?;
        out.flush()?;
        thread::sleep(PERIOD);
    }
}
