//! Toolchains for Windows and for ARM64 Linux, on Debian for x86-64.
//!
//! Each is a set of variables under which cargo builds for that target. What is fetched goes into `target/cross`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::outside::{conda, install_debian, run};
use crate::workspace::Workspace;

pub const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MINGW: &str = "x86_64-w64-mingw32";

pub type Variables = Vec<(&'static str, String)>;

/// What MSVC's own libraries have, and MinGW's lack.
const MISSING_SYMBOLS: &str = r#"
.globl __chkstk, _fltused, "??_7type_info@@6B@"
__chkstk: jmp ___chkstk_ms
.data
_fltused: "??_7type_info@@6B@": .quad 0
"#;
const VCRUNTIME: &str = "LIBRARY vcruntime140.dll\nEXPORTS\n__CxxFrameHandler3\n_CxxThrowException\nmemcpy\nmemmove\nmemset\nmemcmp\n";

fn rustc(argument: &str) -> Result<String> {
    Ok(run(Command::new("rustc").arg(argument))?.trim().into())
}

fn rust_version() -> Result<String> {
    Ok(rustc("--version")?.split(' ').nth(1).context("rustc names no version")?.into())
}

/// Enough to check code: Rust's standard library for MSVC.
pub fn windows_library(workspace: &Workspace) -> Result<Variables> {
    let version = rust_version()?;
    let sysroot = workspace.target().join(format!("cross/windows-{version}"));
    conda(&sysroot, &["--no-deps", &format!("rust-std-{WINDOWS}={version}=unix*")])?;
    Ok(vec![("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS", format!("--sysroot={}", sysroot.display()))])
}

/// With a linker too: Rust's LLD, with MinGW's start-up code and import libraries in the place of Microsoft's.
pub fn windows(workspace: &Workspace) -> Result<Variables> {
    install_debian(&["g++-mingw-w64-x86-64-posix"])?;
    let (folder, mingw) =
        (workspace.target().join("cross/windows"), Path::new("/usr").join(MINGW).join("lib"));
    let linker = folder.join("link");
    if !linker.exists() {
        fs::create_dir_all(&folder)?;
        fs::copy(mingw.join("libucrt.a"), folder.join("msvcrt.lib"))?;
        for name in ["kernel32", "ntdll", "userenv", "ws2_32", "dbghelp"] {
            fs::copy(mingw.join(format!("lib{name}.a")), folder.join(format!("{name}.lib")))?;
        }
        // The `libc` crate asks for it, and needs nothing in it.
        fs::write(folder.join("legacy_stdio_definitions.lib"), "!<arch>\n")?;
        fs::write(folder.join("vcruntime.def"), VCRUNTIME)?;
        fs::write(folder.join("missing.s"), MISSING_SYMBOLS)?;
        let tool = |name: &str, arguments: &str| {
            run(Command::new(format!("{MINGW}-{name}")).current_dir(&folder).args(arguments.split(' ')))
        };
        tool("dlltool", "-d vcruntime.def -l vcruntime.lib")?;
        tool("as", "missing.s -o missing.o")?;
        let (libgcc, rust) = (tool("gcc-posix", "-print-libgcc-file-name")?, rustc("--print=target-libdir")?);
        let (libgcc, mingw) = (libgcc.trim(), mingw.display());
        let script = format!(
            r#"own=$(dirname "$0")
case " $* " in
*" /DLL "*) start="/entry:DllMainCRTStartup {mingw}/dllcrt2.o" ;;
*) start="/entry:mainCRTStartup /subsystem:console {mingw}/crt2.o" ;;
esac
exec "{rust}/../bin/rust-lld" -flavor link -lldmingw /alternatename:__image_base__=__ImageBase "/libpath:$own" $start "$@" \
    "$own/missing.o" vcruntime.lib msvcrt.lib kernel32.lib {mingw}/libmingw32.a {mingw}/libmingwex.a {libgcc}"#
        );
        write_script(&linker, &script)?;
    }
    let mut variables = windows_library(workspace)?;
    variables.push(("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", linker.display().to_string()));
    Ok(variables)
}

/// With a way to run what is built.
pub fn wine(workspace: &Workspace) -> Result<Variables> {
    install_debian(&["wine", "wine64"])?;
    windows(workspace)
}

/// conda-forge has no standard library of this release for ARM64, so cargo builds that from its source, with `-Zbuild-std`.
pub fn arm64(workspace: &Workspace) -> Result<Variables> {
    install_debian(&["g++-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user"])?;
    let version = rust_version()?;
    let sysroot = workspace.target().join(format!("cross/source-{version}"));
    conda(&sysroot, &["--no-deps", &format!("rust-src={version}")])?;
    let compiler = sysroot.join("rustc");
    if !compiler.exists() {
        let host = PathBuf::from(rustc("--print=target-libdir")?);
        run(Command::new("ln").arg("-sf").args(host.parent()).arg(sysroot.join("lib/rustlib/")))?;
        write_script(&compiler, r#"exec rustc --sysroot "$(dirname "$0")" "$@""#)?;
    }
    Ok(vec![
        ("LAYERGEN_TEST_ARM64_RUSTC", compiler.display().to_string()),
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc".into()),
    ])
}

fn write_script(path: &Path, commands: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{commands}\n"))?;
    run(Command::new("chmod").arg("+x").arg(path)).map(drop)
}
