//! Turns recorded return addresses into functions, files and lines.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use addr2line::Loader;
use serde::Serialize;
use zetrace_format::Process;
use zetrace_format::remark::Stack;

use crate::show::symbols::demangle;
use crate::show::text::{Printable, tell_once};

/// A stack starts in these, which are no part of the program.
const TRACING: [&str; 5] =
    ["libzetrace_recorder", "_tracing_layer", "libze_validation_layer", "libze_loader", "libOpenCL"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Frame {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// The program or library, and the return address in it.
    object: String,
    offset: u64,
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (", Printable(self.function.as_deref().unwrap_or("?")))?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line})", Printable(file)),
            _ => write!(f, "{}+{:#x})", Printable(&self.object), self.offset),
        }
    }
}

/// The files and frames of a [`Stack`].
type Recorded = (Vec<Vec<u8>>, Vec<(u16, u64)>);

#[derive(Default)]
pub(crate) struct Symbols {
    files: HashMap<PathBuf, Option<Loader>>,
    /// Most calls come from a few places.
    stacks: HashMap<Recorded, Rc<[Frame]>>,
}

impl Symbols {
    pub fn resolve(&mut self, process: &Process, stack: &Stack<'_>) -> Rc<[Frame]> {
        let key = (stack.files.iter().map(|file| file.to_vec()).collect(), stack.frames.clone());
        if let Some(frames) = self.stacks.get(&key) {
            return frames.clone();
        }
        let places = stack.frames.iter().filter_map(|&(file, offset)| {
            Some((Path::new(OsStr::from_bytes(stack.files.get(usize::from(file))?)), offset))
        });
        let is_tracing = |(path, _): &(&Path, u64)| {
            TRACING
                .iter()
                .any(|name| path.file_name().is_some_and(|file| file.to_string_lossy().contains(name)))
        };
        let mut frames = Vec::new();
        for (path, offset) in places.skip_while(is_tracing) {
            let loader = self.files.entry(path.into()).or_insert_with(|| open(path, process));
            frames.extend(frames_at(loader.as_ref(), path, offset));
        }
        self.stacks.entry(key).or_insert(frames.into()).clone()
    }
}

fn open(path: &Path, process: &Process) -> Option<Loader> {
    let recorded =
        SystemTime::UNIX_EPOCH + Duration::from_nanos(process.unix_time(process.elapsed(process.started())));
    let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    if metadata.modified().ok()? > recorded {
        tell_once(format_args!(
            "warning: {} is newer than the trace, so its frames get no names",
            path.display()
        ));
        return None;
    }
    Loader::new(path).ok()
}

/// Several, where calls were inlined.
fn frames_at(loader: Option<&Loader>, path: &Path, offset: u64) -> Vec<Frame> {
    // A return address may be the first of the next line.
    let (call, mut frames) = (offset.saturating_sub(1), Vec::new());
    let name =
        |symbol: &[u8]| demangle(symbol).unwrap_or_else(|| String::from_utf8_lossy(symbol).into_owned());
    let function = loader.and_then(|loader| loader.find_symbol(call)).map(|symbol| name(symbol.as_bytes()));
    let bare = Frame { function, file: None, line: None, object: path.display().to_string(), offset };
    if let Some(Ok(mut found)) = loader.map(|loader| loader.find_frames(call)) {
        while let Ok(Some(frame)) = found.next() {
            frames.push(Frame {
                function: frame
                    .function
                    .and_then(|function| Some(name(function.raw_name().ok()?.as_bytes())))
                    .or(bare.function.clone()),
                file: frame.location.as_ref().and_then(|at| at.file).map(String::from),
                line: frame.location.and_then(|at| at.line),
                ..bare.clone()
            });
        }
    }
    if frames.is_empty() { vec![bare] } else { frames }
}
