//! Level Zero: its loader takes our layers, and our hooks stand between those and the driver.

mod device;
pub mod gaps;
mod interpose;
pub mod loader;
mod naming;
mod probes;
mod tables;

use crate::capture::stream::Stream;

pub const NAME: &str = "ze";

/// `None` unless Level Zero is recorded, in which case no hook is in place.
fn stream() -> Option<&'static Stream> {
    Stream::named(NAME)
}

fn tell(message: std::fmt::Arguments<'_>) {
    if let Some(stream) = stream() {
        stream.sink.tell_once(message);
    }
}

pub fn forget() {
    device::forget();
    gaps::forget();
}
