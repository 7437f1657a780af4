//! A tarball and a Python wheel, whose programs need no newer C library than clusters have, and a zip for Windows.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::outside::{conda, run};
use crate::workspace::Workspace;
use crate::{cross, dist};

const GLIBC: [u32; 2] = [2, 28];
const TARGET: &str = "x86_64-unknown-linux-gnu";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn build(workspace: &Workspace) -> Result<()> {
    let folder = workspace.target().join("package");
    let tools = fetch_tools(&folder)?;
    // The C compiler links against this sysroot's libraries. Its own libgcc_s refers to newer ones, and is not shipped.
    let sysroot = tools.join("x86_64-conda-linux-gnu/sysroot");
    let flags = [
        format!("-Clink-arg=--sysroot={}", sysroot.display()),
        format!("-Clink-arg=-B{}", sysroot.join("usr/lib64").display()),
        format!("-Lnative={}", sysroot.join("usr/lib64").display()),
        "-Clink-arg=-Wl,--allow-shlib-undefined".into(),
        // These flags replace those of `.cargo/config.toml`.
        "-Clink-arg=-Wl,-z,separate-loadable-segments".into(),
    ];
    let artifacts = dist::artifacts(workspace, &[])?;
    let arguments =
        ["build", "--release", "--target", TARGET].into_iter().chain(dist::package_flags(&artifacts));
    workspace.cargo(arguments, &[("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))])?;

    let name = format!("layergen-{VERSION}-x86_64-linux");
    let tree = fresh(folder.join(&name))?;
    dist::lay_out(workspace, &[], &format!("{TARGET}/release"), &format!("package/{name}"))?;
    for file in ["LICENSE", "NOTICE"] {
        fs::copy(workspace.root.join(file), tree.join(file))?;
    }
    for place in artifacts.iter().map(|artifact| &*artifact.place).filter(|place| !place.ends_with(".a")) {
        check_glibc(&tree.join(place))?;
    }
    let tarball = folder.join(format!("{name}.tar.gz"));
    run(Command::new("tar")
        .args(["--owner=0", "--group=0", "-czf"])
        .arg(&tarball)
        .arg("-C")
        .arg(&folder)
        .arg(&name))?;
    println!("{}\n{}", tarball.display(), pack_wheel(&tree, &tools, &folder)?.display());
    println!("{}", pack_zip(workspace, &tools, &folder)?.display());
    Ok(())
}

fn pack_zip(workspace: &Workspace, tools: &Path, folder: &Path) -> Result<PathBuf> {
    const PACKAGES: [&str; 5] =
        ["layergen", "ze_tracing_layer", "ze_tracing_validation", "ze_tracing_embed", "cl_tracing_layer"];
    const FILES: [&str; 6] = [
        "bin/layergen.exe",
        "lib/ze_tracing_layer.dll",
        "lib/ze_tracing_embed.lib",
        "lib/validation/ze_validation_layer.dll",
        "lib/cl_tracing_layer.dll",
        "lib/cl_tracing_layer.dll.lib",
    ];
    let packages = PACKAGES.into_iter().flat_map(|package| ["--package", package]);
    workspace.cargo(
        ["build", "--release", "--target", cross::WINDOWS].into_iter().chain(packages),
        &cross::windows(workspace)?,
    )?;
    let name = format!("layergen-{VERSION}-x86_64-windows");
    let (tree, built) = (fresh(folder.join(&name))?, workspace.target().join(cross::WINDOWS).join("release"));
    for place in FILES.map(Path::new) {
        dist::install(&built.join(place.file_name().unwrap_or_default()), &tree.join(place))?;
    }
    dist::lay_out_headers(workspace, &tree)?;
    for file in ["LICENSE", "NOTICE"] {
        fs::copy(workspace.root.join(file), tree.join(file))?;
    }
    // Its start-up code is linked in.
    fs::copy("/usr/share/doc/mingw-w64-common/copyright", tree.join("NOTICE-mingw-w64"))?;
    let zip = folder.join(format!("{name}.zip"));
    run(Command::new(tools.join("bin/python")).args(["-m", "zipfile", "-c"]).args([&zip, &tree]))?;
    Ok(zip)
}

fn fetch_tools(folder: &Path) -> Result<PathBuf> {
    let (tools, sysroot) = (folder.join("tools"), format!("sysroot_linux-64={}.{}", GLIBC[0], GLIBC[1]));
    conda(&tools, &[&sysroot, "wheel", "libgcc"])?;
    Ok(tools)
}

fn check_glibc(file: &Path) -> Result<()> {
    let symbols = run(Command::new("objdump").arg("-T").arg(file))?;
    for line in symbols.lines() {
        let Some((_, version)) = line.split_once("GLIBC_") else { continue };
        let numbers = version
            .split(|letter: char| !letter.is_ascii_digit())
            .map_while(|number| number.parse::<u32>().ok());
        ensure!(numbers.take(2).le(GLIBC), "{} needs a newer glibc: {line}", file.display());
    }
    Ok(())
}

/// The libraries get a folder of their own, since an environment's `lib` is often in `LD_LIBRARY_PATH`.
fn pack_wheel(tree: &Path, tools: &Path, folder: &Path) -> Result<PathBuf> {
    let (wheel, name) = (fresh(folder.join("wheel"))?, format!("layergen-{VERSION}"));
    let (data, info) = (wheel.join(format!("{name}.data")), wheel.join(format!("{name}.dist-info")));
    for (from, to) in [
        ("bin", data.join("scripts")),
        ("lib", data.join("data/lib/layergen")),
        ("include", data.join("data/include/layergen")),
        ("LICENSE", info.join("licenses/LICENSE")),
        ("NOTICE", info.join("licenses/NOTICE")),
    ] {
        fs::create_dir_all(to.parent().unwrap_or(&wheel))?;
        run(Command::new("cp").arg("-R").args([tree.join(from), to]))?;
    }
    // Only drivers link it, and it is larger than all the rest.
    fs::remove_file(data.join("data/lib/layergen/libze_tracing_embed.a"))?;
    let tag = format!("py3-none-manylinux_{}_{}_x86_64", GLIBC[0], GLIBC[1]);
    fs::write(
        info.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: layergen\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    let summary = "The tracer zetrace, and the generator of its layers";
    let metadata = format!(
        "Metadata-Version: 2.4\nName: layergen\nVersion: {VERSION}\nSummary: {summary}\nLicense-Expression: MIT\n"
    );
    fs::write(info.join("METADATA"), metadata)?;
    run(Command::new(tools.join("bin/wheel")).arg("pack").arg(&wheel).arg("--dest-dir").arg(folder))?;
    Ok(folder.join(format!("{name}-{tag}.whl")))
}

fn fresh(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
