//! Building for another system, and running there: Windows under Wine, and ARM64 Linux under qemu.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

use layergen_harness::{PATIENCE, Run, cached, cargo, root, target, tool};

use crate::program::{folder_with_headers, source};

const ADVICE: &str =
    "run this as `cargo xtask conformance --windows` or `--arm64`, which sets the toolchain up";

/// A system other than this machine's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// x86-64, with MSVC's conventions.
    Windows,
    /// Linux.
    Arm64,
}

/// One that `cargo xtask` sets.
pub fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: {ADVICE}"))
}

/// The linker for Rust's objects, which takes the arguments of Microsoft's.
pub fn windows_linker() -> String {
    variable("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER")
}

fn wine_in(prefix: &Path) -> Command {
    let mut wine = tool(&["wine"], ADVICE);
    // A crash must not wait in the debugger, and Wine has an `opencl.dll` of its own.
    let overrides = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;opencl=n";
    wine.env("WINEPREFIX", prefix).env("WINEDEBUG", "-all,err+module").env("WINEDLLOVERRIDES", overrides);
    wine.env_remove("LD_LIBRARY_PATH");
    wine
}

impl Port {
    /// As Rust calls it.
    pub fn target(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-pc-windows-msvc",
            Self::Arm64 => "aarch64-unknown-linux-gnu",
        }
    }

    /// One of the GNU tools for it, such as `gcc` or `objdump`.
    pub fn tool(self, name: &str) -> Command {
        let name = match self {
            Self::Windows if matches!(name, "gcc" | "g++") => format!("x86_64-w64-mingw32-{name}-posix"),
            Self::Windows => format!("x86_64-w64-mingw32-{name}"),
            Self::Arm64 => format!("aarch64-linux-gnu-{name}"),
        };
        tool(&[&name], ADVICE)
    }

    /// `cargo build` in that workspace, with its output in ours.
    pub fn cargo_build(self, workspace: &Path, arguments: &str) -> Command {
        let mut build = cargo();
        build.current_dir(workspace).env("CARGO_TARGET_DIR", target());
        build.args(["build", "--target", self.target()]).args(arguments.split(' '));
        match self {
            Self::Windows => _ = windows_linker(),
            Self::Arm64 => {
                _ = build
                    .arg("-Zbuild-std")
                    .env("RUSTC", variable("LAYERGEN_TEST_ARM64_RUSTC"))
                    .env("RUSTC_BOOTSTRAP", "1")
            }
        }
        build
    }

    /// Runs that, and gives the folder of the files.
    pub fn build(self, workspace: &Path, arguments: &str) -> PathBuf {
        self.cargo_build(workspace, arguments).finish_within(PATIENCE).success();
        target().join(self.target()).join(if arguments.contains("--release") { "release" } else { "debug" })
    }

    /// One of our libraries, by its crate's name, as users get it.
    pub fn library(self, name: &str) -> PathBuf {
        static FOLDERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; _];
        let layers =
            "--release -p ze_tracing_layer -p ze_tracing_validation -p ze_tracing_embed -p cl_tracing_layer";
        FOLDERS[self as usize].get_or_init(|| self.build(root(), layers)).join(self.file_name(name))
    }

    /// One of the workspace's programs. All of the workspace is built, since what is not ported must not stop that.
    pub fn program(self, name: &str) -> PathBuf {
        static FOLDERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; _];
        let folder = FOLDERS[self as usize].get_or_init(|| self.build(root(), "--workspace"));
        folder.join(name).with_extension(if self == Self::Windows { "exe" } else { "" })
    }

    /// Of the shared library of a crate.
    pub fn file_name(self, name: &str) -> String {
        if self == Self::Windows { format!("{name}.dll") } else { format!("lib{name}.so") }
    }

    /// An absolute path as that system's programs take it.
    pub fn path(self, path: &Path) -> String {
        let path = path.display().to_string();
        if self == Self::Windows { format!("Z:{}", path.replace('/', "\\")) } else { path }
    }

    /// Runs one of that system's programs.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
            cached("wine", &["random.c"], |prefix| {
                let random = Port::Windows.compile("windows/random.c", "random.dll", &["-shared".as_ref()]);
                wine_in(prefix).args(["wineboot", "--init"]).finish_within(PATIENCE).success();
                fs::copy(random, prefix.join("drive_c/windows/system32/bcryptprimitives.dll")).unwrap();
            })
        });
        let mut command = match self {
            Self::Windows => wine_in(&PREFIX),
            Self::Arm64 => {
                let mut qemu = tool(&["qemu-aarch64"], ADVICE);
                qemu.args(["-L", "/usr/aarch64-linux-gnu"]).env_remove("LD_LIBRARY_PATH");
                qemu
            }
        };
        command.arg(program);
        command
    }

    /// Compiles a file under `tests/c` into a folder of its own. `arguments` come last.
    #[track_caller]
    pub fn compile(self, file: &str, output: &str, arguments: &[&OsStr]) -> PathBuf {
        let folder = folder_with_headers();
        let mut compiler = self.tool(if file.ends_with(".cpp") { "g++" } else { "gcc" });
        compiler.args(["-Wall", "-Werror", "-pthread", "-I"]).arg(&folder);
        if self == Self::Windows {
            compiler.args(["-static", "-I"]).arg(source("windows"));
        }
        compiler
            .arg(source(file))
            .args(arguments)
            .arg("-o")
            .arg(folder.join(output))
            .finish_within(PATIENCE)
            .success();
        folder.join(output)
    }

    /// Compiles a program that plays the loader, to be run against this layer.
    #[track_caller]
    pub fn on_layer(self, file: &str, layer: &Path) -> Command {
        let mut command = self.command(self.compile(file, "program.exe", &[]));
        command.env("LAYER", self.path(layer));
        command
    }
}
