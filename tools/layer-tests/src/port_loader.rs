//! Intel's loader and tracing layer for another system, compiled unchanged from Debian's source package.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::own_folder;
use layergen_harness::{PATIENCE, Run, cached, debian_source};

use crate::port::Port;
use crate::program::source;

/// Whose tracing layer a program gets.
#[derive(Clone, Copy)]
pub enum Layer {
    /// With our validation library beside it.
    Ours,
    /// The control.
    Intel,
}

/// The files, and a driver that does next to nothing.
pub struct PortLoader {
    port: Port,
    folder: PathBuf,
}

fn name(port: Port, library: &str) -> String {
    port.file_name(library) + if port == Port::Windows { "" } else { ".1" }
}

/// As one unit, which takes a tenth of the time.
fn compile(port: Port, sources: &Path, folders: &[&str], output: &Path) {
    let system = if port == Port::Windows { "windows" } else { "linux" };
    let mut files = BTreeSet::new();
    for folder in folders.iter().map(|folder| sources.join("source").join(folder)) {
        let entries = [folder.join(system), folder].into_iter().flat_map(fs::read_dir).flatten().flatten();
        files.extend(
            entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("cpp".as_ref())),
        );
    }
    let unit = output.with_extension("cpp");
    fs::write(&unit, String::from_iter(files.iter().map(|file| format!("#include {file:?}\n")))).unwrap();
    let mut compiler = port.tool("g++");
    compiler
        .current_dir(sources)
        .arg(&unit)
        .args(["-std=c++14", "-fpermissive", "-w", "-shared", "-s", "-pthread", "-o"])
        .arg(output);
    compiler.args(
        ["", "include", "source/inc", "source/utils", "source/layers/tracing", "third_party/spdlog_headers"]
            .map(|it| format!("-I./{it}")),
    );
    compiler
        .args(["MAJOR=1", "MINOR=20", "PATCH=6", "SHA=\"\""].map(|it| format!("-DLOADER_VERSION_{it}")))
        .args(["-DL0_LOADER_VERSION=\"1\"", "-DL0_VALIDATION_LAYER_SUPPORTED_VERSION=\"1\""]);
    // The layer is also measured, so it is optimised as Intel's releases are.
    compiler.arg(if folders == ["layers/tracing"] && port == Port::Windows { "-O2" } else { "-O0" });
    if port == Port::Windows {
        // GNU's linker takes minutes, and Rust's LLD seconds.
        let lld = PathBuf::from(Command::new("rustc").arg("--print=target-libdir").run().trim())
            .join("../bin/gcc-ld");
        let libgcc = PathBuf::from(port.tool("gcc").arg("-print-libgcc-file-name").run().trim());
        compiler
            .args(["-fuse-ld=lld", "-fno-use-linker-plugin", "-B"])
            .arg(lld)
            .arg("-L")
            .args(libgcc.parent());
        compiler.args([
            "-static",
            "-Wa,-mbig-obj",
            "-include",
            "objbase.h",
            "-lcfgmgr32",
            "-lole32",
            "-luuid",
        ]);
    } else {
        compiler.arg("-fPIC").arg(format!("-Wl,-soname,{}", output.file_name().unwrap().display()));
    }
    compiler.finish_within(PATIENCE).success();
}

impl PortLoader {
    /// Release 1.20.6, from Debian 13.
    pub fn new(port: Port) -> Self {
        let sources = debian_source("trixie", "level-zero");
        let driver = fs::read_to_string(source("ports/driver.c")).unwrap();
        let folder = cached(&format!("level-zero-{}", port.target()), &[&driver], |folder| {
            fs::create_dir_all(folder.join("intel")).unwrap();
            std::os::unix::fs::symlink(sources.join("include"), folder.join("level_zero")).unwrap();
            compile(port, &sources, &["lib", "loader", "utils"], &folder.join(name(port, "ze_loader")));
            compile(
                port,
                &sources,
                &["layers/tracing"],
                &folder.join("intel").join(name(port, "ze_tracing_layer")),
            );

            // The loader insists on a getter for each table.
            let mut others = String::new();
            for header in ["ze", "zes", "zet"].map(|api| sources.join(format!("include/{api}_ddi.h"))) {
                let text = fs::read_to_string(header).unwrap();
                let getters = text
                    .lines()
                    .filter_map(|line| line.strip_suffix("ProcAddrTable("))
                    .filter(|it| !it.contains(' '));
                for getter in getters.filter(|getter| !driver.contains(&format!("{getter}ProcAddrTable("))) {
                    others += &format!("EXPORTED int {getter}ProcAddrTable(void) {{ return 0; }}\n");
                }
            }
            fs::write(folder.join("others.c"), others).unwrap();
            let exported =
                if port == Port::Windows { "-DEXPORTED=__declspec(dllexport)" } else { "-DEXPORTED=" };
            let mut compiler = port.tool("gcc");
            compiler.current_dir(folder).args(["-shared", "-fPIC", "-Ilevel_zero", exported, "others.c"]);
            compiler.arg(source("ports/driver.c")).args(["-o", "driver.dll"]).run();
        });
        Self { port, folder }
    }

    /// The folder of `ze_api.h`.
    pub fn headers(&self) -> PathBuf {
        self.folder.join("level_zero")
    }

    /// Intel's tracing layer.
    pub fn intel_layer(&self) -> PathBuf {
        self.folder.join("intel").join(name(self.port, "ze_tracing_layer"))
    }

    /// Compiles a file under `tests/c` that links the loader.
    pub fn client(&self, file: &str, arguments: &[&OsStr]) -> PathBuf {
        let (headers, loader) = (self.headers(), self.folder.join(name(self.port, "ze_loader")));
        let own = [
            "-isystem".as_ref(),
            self.folder.as_os_str(),
            "-isystem".as_ref(),
            headers.as_os_str(),
            loader.as_os_str(),
        ];
        self.port.compile(file, "client.exe", &[&own, arguments].concat())
    }

    /// Runs a program with tracing switched on. Also gives the folder from which the loader takes its layers.
    pub fn command(&self, program: &Path, layer: Layer) -> (Command, PathBuf) {
        let (port, layers) = (self.port, own_folder());
        let files = match layer {
            Layer::Ours => {
                ["ze_tracing_layer", "ze_validation_layer"].map(|it| (port.library(it), it)).to_vec()
            }
            Layer::Intel => vec![(self.intel_layer(), "ze_tracing_layer")],
        };
        for (file, library) in files {
            fs::copy(file, layers.join(name(port, library))).unwrap();
        }
        let mut command = port.command(program);
        command
            .env("ZE_ENABLE_TRACING_LAYER", "1")
            .env("ZE_ENABLE_ALT_DRIVERS", port.path(&self.folder.join("driver.dll")));
        match port {
            Port::Windows => {
                command.env("ZEL_LIBRARY_PATH", port.path(&layers)).env("WINEPATH", port.path(&self.folder))
            }
            Port::Arm64 => command.env(
                "QEMU_SET_ENV",
                format!("LD_LIBRARY_PATH={}:{}", layers.display(), self.folder.display()),
            ),
        };
        (command, layers)
    }
}
