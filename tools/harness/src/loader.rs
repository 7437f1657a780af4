//! Intel's loaders, each with Intel's own layers beside it.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use crate::fetch::cached;
use crate::oracle::Oracle;
use crate::{Cc, conda_packages, debian_packages, installed, sim};

/// One release of `libze_loader.so.1`.
#[derive(Clone, Debug)]
pub struct Loader {
    /// Major, minor and patch.
    pub version: [u32; 3],
    /// The folder of its libraries.
    pub lib: PathBuf,
}

fn debian_root() -> PathBuf {
    debian_packages("level-zero-debian", &["libze1=1.8.12-1", "libze-dev=1.8.12-1"])
}

/// The folder that holds Debian's `level_zero/ze_api.h`, which is API 1.4.
pub fn debian_include() -> PathBuf {
    debian_root().join("usr/include")
}

impl Loader {
    /// Debian's and conda-forge's three, oldest first.
    pub fn all() -> [Self; 4] {
        [Self::debian(), Self::conda([1, 21, 2]), Self::conda([1, 29, 0]), Self::newest()]
    }

    /// Our own, for tests that have only a C compiler. It has no layers beside it.
    pub fn stand_in() -> Self {
        // With `nodefaultlib`, it does not find the layers of a loader that the machine has installed.
        const FLAGS: [&str; 2] = ["-O0", "-Wl,-soname,libze_loader.so.1,-z,nodefaultlib"];
        let (oracle, source) = (Oracle::pinned(), include_str!("../c/loader.c"));
        let (header, exports) = (oracle.c_header(), oracle.c_export_list());
        let lib = cached("stand-in-loader", &[source, &header, &exports, &FLAGS.concat()], |folder| {
            fs::create_dir_all(folder.join("level_zero")).expect("target/ is writable");
            fs::write(folder.join("level_zero/ze_api.h"), &header).expect("target/ is writable");
            fs::write(folder.join("exports.h"), &exports).expect("target/ is writable");
            let compiler = Cc::c("tools/harness/c/loader.c").include(folder);
            compiler.args(FLAGS).shared(folder.join("libze_loader.so.1"));
        });
        Self { version: [0; 3], lib }
    }

    /// Debian 12's 1.8.12.
    pub fn debian() -> Self {
        Self { version: [1, 8, 12], lib: debian_root().join("usr/lib/x86_64-linux-gnu") }
    }

    /// conda-forge's 1.33.1.
    pub fn newest() -> Self {
        Self::conda([1, 33, 1])
    }

    fn conda(version @ [major, minor, patch]: [u32; 3]) -> Self {
        let number = format!("{major}.{minor}.{patch}");
        let prefix = conda_packages(&format!("level-zero-{number}"), &[&format!("level-zero={number}")]);
        Self { version, lib: prefix.join("lib") }
    }

    /// The loader itself.
    pub fn library(&self) -> PathBuf {
        self.lib.join("libze_loader.so.1")
    }

    /// Intel's tracing layer of the same release.
    pub fn intel_layer(&self) -> PathBuf {
        self.lib.join("libze_tracing_layer.so.1")
    }

    /// Runs `program` under this loader, on the simulated driver, with Intel's layers.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("LD_LIBRARY_PATH", &self.lib).env("ZE_ENABLE_ALT_DRIVERS", sim());
        command
    }

    /// As [`Self::command`], with our tracing layer in place of Intel's. Tracing is still off.
    pub fn command_with_our_layer(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("LD_PRELOAD", installed().join("lib/libze_tracing_preload.so"));
        command
    }
}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.version;
        write!(f, "loader {major}.{minor}.{patch}")
    }
}
