//! `zetrace export`: a timeline in one of two formats, or tables.

mod chrome;
mod columns;
mod lanes;
mod perfetto;
mod proto;
mod tables;
mod timeline;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use tempfile::NamedTempFile;
use zetrace_format::Value;

use crate::draft;
use crate::read::{Reader, TraceChoice};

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
    let draw: fn(&Reader, &mut BufWriter<NamedTempFile>) -> _ =
        match path.extension().and_then(|end| end.to_str()) {
            Some("pftrace" | "perfetto-trace") => {
                |reader, out| timeline::draw(reader, perfetto::Perfetto::new(out))
            }
            Some("json") => |reader, out| timeline::draw(reader, chrome::Chrome::new(out)?),
            Some("parquet") => return tables::write(&options.source, path),
            _ => bail!("{} ends in none of .pftrace, .json and .parquet", path.display()),
        };
    let reader = options.source.open()?;
    let write = || -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, draft::create_in(path.parent().unwrap_or(path))?);
        draw(&reader, &mut out)?;
        out.flush()?;
        out.into_inner()?.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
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
    arguments: &'a [(&'a str, Value<'a>)],
    /// The numbers of the arrows that start here, and of the one that ends here.
    arrows_out: &'a [u64],
    arrow_in: Option<u64>,
}

impl<'a> Slice<'a> {
    fn new(track: Track, name: &'a str, start: u64, end: u64, arguments: &'a [(&'a str, Value<'a>)]) -> Self {
        Self { track, name, start, end: end.max(start), arguments, arrows_out: &[], arrow_in: None }
    }
}

/// A file format. Processes and tracks are declared before they are used.
trait Canvas {
    /// `place` counts the processes, in the order in which to show them.
    fn process(&mut self, pid: u32, name: &str, place: u32) -> io::Result<()>;
    fn track(&mut self, track: Track, name: &str) -> io::Result<()>;
    fn counter_track(&mut self, track: Track, name: &str, unit: &str) -> io::Result<()>;
    fn slice(&mut self, slice: &Slice<'_>) -> io::Result<()>;
    fn counter(&mut self, track: Track, name: &str, time: u64, value: f64) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}
