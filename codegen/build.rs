//! Lists `embedded/`, so that an installed `layergen` needs no checkout.
//! Its entries are links into the workspace, which `cargo package` follows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Other files are what an editor or a merge has left behind.
const EXTENSIONS: [&str; 4] = ["rs", "tera", "toml", "yml"];

/// Without `core.symlinks`, git checks a link out as a file that holds its target.
fn follow(path: PathBuf) -> PathBuf {
    match fs::read_to_string(&path) {
        Ok(target) if target.starts_with("../") => path.with_file_name(target.trim_end()),
        _ => path,
    }
}

/// `found` gets the path of each file by its name below `embedded/`.
fn list(folder: &Path, name: &Path, found: &mut BTreeMap<PathBuf, PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_wanted = entry.path().extension().is_none_or(|found| EXTENSIONS.iter().any(|it| found == *it));
        if is_hidden || !is_wanted {
            continue;
        }
        let (name, path) = (name.join(entry.file_name()), follow(entry.path()));
        println!("cargo::rerun-if-changed={}", path.display());
        if path.is_dir() {
            list(&path, &name, found)?;
        } else if path.exists() {
            found.insert(name, path);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=embedded");
    let mut found = BTreeMap::new();
    list(&PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("embedded"), Path::new(""), &mut found)?;
    let mut source = String::new();
    for (name, path) in found {
        let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        source += &format!("({name:?}, include_str!({path:?})),");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), format!("&[{source}]"))?)
}
