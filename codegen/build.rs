//! Lists `embedded/`, so that an installed `layergen` needs no checkout.
//! Its entries are links into the workspace, which `cargo package` follows.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files(path: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| files(&entry?.path(), found))
    } else {
        found.push(path.to_owned());
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("embedded");
    let mut found = Vec::new();
    files(&root, &mut found)?;
    found.sort();
    let mut list = String::new();
    for path in found {
        list += &format!("({:?}, include_str!({path:?})),", path.strip_prefix(&root)?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), format!("&[{list}]"))?)
}
