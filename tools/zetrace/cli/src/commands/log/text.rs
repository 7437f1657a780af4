//! The log's lines for people.

use std::io::{self, Write};

use zetrace_format::note::{Command, Number, Work};
use zetrace_format::remark::{Repeats, Stack};
use zetrace_format::{Call, Outcome, Process};

use crate::commands::memo::Memo;
use crate::model::names::{Names, ObjectNames, counts, queue_name};
use crate::model::walk::Seen;
use crate::model::{Activity, Effect, Model, Submission};
use crate::read::losses::unwrapped;
use crate::read::marks::Range;
use crate::read::stacks::Frame;
use crate::show::append::Append;
use crate::show::text::{Elapsed, Nanoseconds, Printable};
use crate::show::values::Style;

pub(super) struct Line<'a> {
    pub process: &'a Process,
    pub model: &'a Model,
    pub label: &'a str,
    pub names: &'a mut Names,
    pub memo: &'a mut Memo,
    pub is_full: bool,
    pub out: &'a mut Vec<u8>,
}

impl Line<'_> {
    #[inline]
    pub fn write(mut self, seen: &Seen<'_>) -> io::Result<()> {
        let label = self.label;
        match *seen {
            Seen::Call { call, effect, stack } => self.call(call, effect, stack.unwrap_or_default()),
            Seen::Work(work, submission) => self.work(work, submission),
            Seen::Untimed { reason, count, .. } => {
                writeln!(self.out, "{:10} {label} {count} not timed: {}", "", Printable(reason))
            }
            Seen::Repeats(&Repeats { call, count, end, .. }, name) => {
                let (name, span) = (Printable(name), Nanoseconds(end.saturating_sub(call.start)));
                writeln!(
                    self.out,
                    "{:10} {label}/{} {name} was repeated {count} times in {span}",
                    "", call.thread
                )
            }
            Seen::Unwrapped(name) => {
                writeln!(self.out, "{:10} {label} {}", "", Printable(&unwrapped(&[name])))
            }
            Seen::Message(text) => writeln!(self.out, "{:10} {label} {}", "", Printable(text)),
            Seen::Begins(range) => self.mark("begin", range.start, range).and_then(|()| writeln!(self.out)),
            Seen::Ends(range) if range.is_instant => {
                self.mark("mark", range.start, range).and_then(|()| writeln!(self.out))
            }
            Seen::Ends(range) => {
                self.mark("end", range.end, range)?;
                writeln!(self.out, " <{}>", Nanoseconds(range.end - range.start))
            }
            Seen::Hang(hang) => writeln!(
                self.out,
                "{:10} {label}/{} {}",
                "",
                hang.wait.thread,
                Printable(&self.names.of_hang(hang))
            ),
            Seen::Plain(_)
            | Seen::ThreadName(..)
            | Seen::QueueName { .. }
            | Seen::Fault(..)
            | Seen::Batch(_)
            | Seen::Done => Ok(()),
        }
    }

    #[inline(always)]
    fn call(&mut self, call: &Call<'_>, effect: &Effect, stack: &[Frame]) -> io::Result<()> {
        let naming = ObjectNames(self.model, effect);
        let style = if self.is_full { Style::Full } else { Style::Brief(&naming) };
        let out = &mut *self.out;
        Elapsed(self.process.elapsed(call.start)).append_to(out);
        out.text(" ").text(self.label).text("/").number(call.thread).text(" ");
        for _ in 0..call.depth {
            out.text("  ");
        }
        // The call that makes or releases an object shows it in another way than the next call does.
        if effect.made.is_empty() && effect.released.is_empty() {
            let edition = self.model.objects.edition;
            self.memo.append(out, self.process, call, edition, |out| append_with_result(out, style, call));
        } else {
            append_with_result(out, style, call);
        }
        if call.is_injected {
            out.text(" (injected)");
        }
        match call.duration() {
            Some(duration) => Nanoseconds(duration).append_to(out.text(" <")).text(">"),
            None if self.process.is_running => out.text(" <in progress>"),
            None => out.text(" <never returned>"),
        };
        if let Some(command) = effect.command.as_ref().filter(|command| command.activity == Activity::Kernel)
        {
            out.text(" launches ").printable(self.names.of_appended(command));
            self.names.append_argument_list(out, &command.kernel);
            if let Some(launch) = &call.function.meaning.launches
                && let Some(size) = counts(&launch.group_size, call)
                && let Some(groups) = counts(&launch.groups, call)
            {
                out.shown(format_args!(", {groups} groups of {size}"));
            }
        }
        if !effect.waited_for.is_empty()
            && let Some(awaited) = self.names.of_awaited(&effect.waited_for)
        {
            out.text(if call.end.is_some() { " waited for " } else { " waits for " }).printable(&awaited);
        }
        out.text("\n");
        if stack.is_empty() {
            return Ok(());
        }
        let is_wait = (call.function.meaning.waits.is_some() || call.function.meaning.blocks_if().is_some())
            && call.outcome() != Outcome::Error;
        if !is_wait || call.duration().is_none_or(|duration| duration >= Stack::LONG_CALL) {
            stack.iter().try_for_each(|frame| writeln!(self.out, "{:14}at {frame}", ""))?;
        }
        Ok(())
    }

    fn work(&mut self, work: &Work<'_>, submission: Option<&Submission>) -> io::Result<()> {
        let queue =
            if self.is_full { work.queue.to_string() } else { queue_name(self.model, work, submission) };
        let time = Elapsed(self.process.elapsed(work.start));
        write!(self.out, "{time:10} {} {queue}: {}", self.label, Printable(&self.names.of(work.command)))?;
        if let Some(submission) = submission {
            self.names.append_argument_list(self.out, &submission.command.kernel);
        }
        match work.command {
            Command::Kernel { groups: Some([x, y, z]), .. } => write!(self.out, ", {x}x{y}x{z} groups")?,
            Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } => {
                write!(self.out, ", {bytes} bytes")?
            }
            _ => {}
        }
        for counter in &work.counters {
            match counter.value {
                Number::Integer(count) => write!(self.out, ", {}={count}", Printable(counter.name))?,
                Number::Float(ratio) => write!(self.out, ", {}={ratio:?}", Printable(counter.name))?,
            }
        }
        writeln!(self.out, " <{}>", Nanoseconds(work.duration()))
    }

    fn mark(&mut self, word: &str, time: u64, range: &Range) -> io::Result<()> {
        write!(
            self.out,
            "{:10} {}/{} {word} {}#{}",
            Elapsed(time),
            self.label,
            range.thread,
            Printable(&range.name),
            range.serial
        )
    }
}

#[inline(never)]
fn append_with_result(out: &mut Vec<u8>, style: Style<'_>, call: &Call<'_>) {
    style.append_call(out, call);
    if let Some(result) = &call.result() {
        style.append_value(out.text(" = "), result);
        if call.function.meaning.guesses_failure && call.outcome() == Outcome::Error {
            out.text(" (a failure, by a guess)");
        }
    }
}
