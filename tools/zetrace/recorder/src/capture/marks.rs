//! Finds a file for the marks of a process, which belong to no API.

use once_cell::race::OnceBox;
use zetrace_format::remark::{Edge, Mark, Remark};
use zetrace_format::schema::{Schema, pack};

use super::stream::Stream;
use crate::write::sink::{Sink, Source};
use crate::write::thread;

const NAME: &str = "marks";

/// For a process that has made no call yet.
pub static OWN_SINK: Sink = Sink::new(NAME, false, &NO_FUNCTIONS);
static NO_FUNCTIONS: NoFunctions = NoFunctions(OnceBox::new());

struct NoFunctions(OnceBox<Vec<u8>>);

impl Source for NoFunctions {
    fn packed_schema(&self) -> Option<&[u8]> {
        let make = || {
            let mut schema = Schema::<String>::default();
            schema.name = NAME.into();
            pack(&serde_json::to_vec(&schema)?).map(Box::new)
        };
        Some(self.0.get_or_try_init(make).ok()?)
    }
}

pub fn write(edge: Edge, domain: &[u8], name: &[u8], id: Option<u64>) {
    // First, since it has a child forget its parent's sinks.
    let thread = thread::id();
    let mut sinks = [&OWN_SINK].into_iter().chain(Stream::all().iter().map(|stream| &stream.sink));
    let sink = sinks.find(|sink| sink.is_started()).unwrap_or(&OWN_SINK);
    sink.write_remark(&Remark::Mark(Mark::new(edge, thread, domain, name, id)));
}
