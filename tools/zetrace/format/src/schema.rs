//! The API's functions and types, as the generator describes them and each trace stores them.

use std::io::{self, Read, Write};

use lzma_rust2::{LzmaOptions, LzmaReader, LzmaWriter};
pub use ze_tracing_schema::*;

/// A reader takes no more JSON than this, whatever a file claims.
const LARGEST: u32 = 64 << 20;

/// Compresses a schema's JSON for a file: quickly and in little memory, since a traced program waits for it.
#[doc(hidden)]
pub fn pack(json: &[u8]) -> io::Result<Vec<u8>> {
    let options = LzmaOptions { dict_size: 1 << 16, ..LzmaOptions::with_preset(1) };
    let mut packer = LzmaWriter::new_use_header(Vec::new(), &options, Some(json.len() as u64))?;
    packer.write_all(json)?;
    packer.finish()
}

pub(crate) fn unpack(packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut json = Vec::new();
    LzmaReader::new_mem_limit(packed, LARGEST / 1024, None)?.take(LARGEST.into()).read_to_end(&mut json)?;
    Ok(json)
}
