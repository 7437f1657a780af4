//! Numbers the schema's types once, so that no traced program has to.

use std::path::Path;
use std::{env, fs};

use ze_tracing_schema::{NAMED, Schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let named: Schema<String> = serde_json::from_str(NAMED)?;
    let numbered = named.numbered().ok_or("the schema refers to a type that it lacks")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("schema.json"), serde_json::to_string(&numbered)?)?)
}
