//! `zetrace export`: a timeline in one of two formats, or tables.

mod arguments;
mod chrome;
mod columns;
mod folder;
mod lanes;
mod perfetto;
mod proto;
mod tables;
mod timeline;

use std::path::PathBuf;
use std::{io, process};

use anyhow::{Context, bail};
use zetrace_format::Value;

use self::arguments::Arguments;
use crate::model::turns::{self, Pass, Turn};
use crate::read::{Reader, TraceChoice};
use crate::show::text::tell;
use crate::system::draft::{self, Stage};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    source: TraceChoice,
    /// The file to write: .pftrace for Perfetto's protobuf, .json for Chrome's JSON, or .parquet for a folder of tables
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(crate) fn write(options: &Options) -> anyhow::Result<()> {
    let path = &options.output;
    let draw: fn(&Reader, Pass<'_, '_>, &mut Turn) -> _ = match path.extension().and_then(|end| end.to_str())
    {
        Some("pftrace" | "perfetto-trace") => {
            |reader, pass, turn| timeline::draw(reader, pass, perfetto::Perfetto::new(turn))
        }
        Some("json") => |reader, pass, turn| timeline::draw(reader, pass, chrome::Chrome::new(turn)),
        Some("parquet") => return folder::write(&options.source, path),
        _ => bail!("{} ends in none of .pftrace, .json and .parquet", path.display()),
    };
    let reader = options.source.open()?;
    let write = |stage: &Stage| -> io::Result<u64> {
        let mut out = draft::create_in(&stage.path)?;
        let untimed = turns::write(&reader, turns::workers_for(&reader), &mut out, |pass, turn| {
            draw(&reader, pass, turn)
        })?;
        stage.finish(|| Ok(out.persist(path).map(drop)?))?;
        Ok(untimed[0])
    };
    let untimed = Stage::beside(path, &process::id().to_string())
        .and_then(|stage| write(&stage).inspect_err(|_| stage.abandon()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    if untimed > 0 {
        tell(format_args!("warning: {untimed} device commands were not timed; `zetrace summary` says why"));
    }
    Ok(())
}

/// A row of the timeline.
#[derive(Clone, Copy)]
struct Track {
    /// Unique in the timeline, and never a process's id.
    id: u64,
    pid: u32,
    /// The kernel's id, if the row is a thread's.
    thread: Option<u32>,
}

/// Times are nanoseconds since the trace began.
struct Slice<'a> {
    track: Track,
    name: &'a str,
    start: u64,
    end: u64,
    arguments: Arguments<'a>,
    /// The numbers of the arrows that start here, and of the one that ends here.
    arrows_out: &'a [u64],
    arrow_in: Option<u64>,
}

impl<'a> Slice<'a> {
    fn new(track: Track, name: &'a str, start: u64, end: u64, arguments: &'a [(&'a str, Value<'a>)]) -> Self {
        let arguments = Arguments::Listed(arguments);
        Self { track, name, start, end: end.max(start), arguments, arrows_out: &[], arrow_in: None }
    }
}

/// A file format. Processes and tracks are declared before they are used.
trait Canvas {
    /// Where the bytes go.
    fn turn(&mut self) -> &mut Turn;
    /// `place` counts the processes, in the order in which to show them.
    fn process(&mut self, pid: u32, name: &str, place: u32) -> io::Result<()>;
    fn track(&mut self, track: Track, name: &str) -> io::Result<()>;
    fn counter_track(&mut self, track: Track, name: &str, unit: &str) -> io::Result<()>;
    fn slice(&mut self, slice: &Slice<'_>) -> io::Result<()>;
    fn counter(&mut self, track: Track, name: &str, time: u64, value: f64) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}
