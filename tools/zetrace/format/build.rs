//! Numbers the schema's types and compresses it once, so that no traced program has to.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use lzma_rust2::{LzmaOptions, LzmaWriter};
use ze_tracing_schema::{NAMED, Schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let named: Schema<String> = serde_json::from_str(NAMED)?;
    let json = serde_json::to_string(&named.numbered().ok_or("the schema refers to a type that it lacks")?)?;

    let hardest = LzmaOptions { dict_size: 1 << 20, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(9) };
    let mut packer = LzmaWriter::new_use_header(Vec::new(), &hardest, Some(json.len() as u64))?;
    packer.write_all(json.as_bytes())?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("schema.lzma"), packer.finish()?)?;
    Ok(fs::write(out.join("schema.json"), json)?)
}
