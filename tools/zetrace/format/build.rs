//! Lists the layers in `generated/`, and numbers and compresses each schema once, so that no traced program has to.

use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use lzma_rust2::{LzmaOptions, LzmaWriter};
use ze_tracing_schema::Schema;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const DESCRIPTION: &str = "layer.json";

fn main() -> Result<()> {
    let (root, out) = (Path::new("../../../generated"), PathBuf::from(env::var("OUT_DIR")?));
    println!("cargo::rerun-if-changed={}", root.display());
    let mut folders = fs::read_dir(root)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    folders.sort();
    folders.insert(0, root.into());

    let mut list = String::from("[");
    for (place, folder) in folders.iter().filter(|folder| folder.join(DESCRIPTION).exists()).enumerate() {
        let layer = fs::read_to_string(folder.join(DESCRIPTION))?;
        let description: serde_json::Value = serde_json::from_str(&layer)?;
        let schema = folder.join(description["schema"].as_str().ok_or("a layer names no schema")?);
        let named: Schema<String> = serde_json::from_slice(&fs::read(schema)?)?;
        let json = serde_json::to_vec(&named.numbered().ok_or("a schema refers to a type that it lacks")?)?;
        let [json_file, packed_file] = ["json", "lzma"].map(|ending| out.join(format!("{place}.{ending}")));
        fs::write(&packed_file, pack(&json)?)?;
        fs::write(&json_file, json)?;
        let [name, title, fingerprint, libraries] =
            ["api", "title", "fingerprint", "libraries"].map(|key| &description[key]);
        writeln!(
            list,
            "Api {{ name: {name}, title: {title}, fingerprint: {fingerprint}, libraries: &{libraries}, layer: {layer:?},
                json: include_bytes!({json_file:?}), packed: include_bytes!({packed_file:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("apis.rs"), list + "]")?)
}

fn pack(json: &[u8]) -> Result<Vec<u8>> {
    let hardest = LzmaOptions { dict_size: 1 << 20, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(9) };
    let mut packer = LzmaWriter::new_use_header(Vec::new(), &hardest, Some(json.len() as u64))?;
    packer.write_all(json)?;
    Ok(packer.finish()?)
}
