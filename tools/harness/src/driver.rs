//! Intel's real driver, in the mode in which it builds every command and runs none. It needs no GPU.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Loader;
use crate::fetch::{Suite, debian_closure};

const LIB: &str = "usr/lib/x86_64-linux-gnu";

/// One release of `libze_intel_gpu.so.1`, with the loader of the same Debian.
pub struct IntelDriver {
    /// The folder that holds `usr`.
    pub root: PathBuf,
    /// The loader, which has Intel's layers beside it.
    pub loader: Loader,
    suite: Suite,
}

impl IntelDriver {
    /// Debian 12's, as a Tiger Lake.
    pub fn of_debian_12() -> Self {
        let root = debian_closure("intel-driver-debian", Suite::Installed, &["intel-opencl-icd"]);
        Self { root, loader: Loader::debian(), suite: Suite::Installed }
    }

    /// Debian testing's, as a Data Center GPU Max with copy engines.
    pub fn current() -> Self {
        let packages =
            ["libze-intel-gpu1", "libze-intel-gpu-dev", "libze1", "libze-dev", "libigc2", "libigdfcl2"];
        let root = debian_closure("intel-driver-testing", Suite::Testing, &packages);
        Self { loader: Loader { version: [0; 3], lib: root.join(LIB) }, root, suite: Suite::Testing }
    }

    /// The driver itself.
    pub fn library(&self) -> PathBuf {
        self.root.join(LIB).join("libze_intel_gpu.so.1")
    }

    /// Sets the variables that choose the driver, its mode and its device.
    pub fn set_up<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("ZE_ENABLE_ALT_DRIVERS", self.library());
        command.envs([("NEOReadDebugKeys", "1"), ("NEO_CACHE_PERSISTENT", "0")]);
        // Receivers 1 and 5 only. Others open a socket.
        match self.suite {
            Suite::Installed => command.envs([
                ("SetCommandStreamReceiver", "1"),
                ("AUBDumpCaptureFileName", "/dev/null"),
                ("ProductFamilyOverride", "tgllp"),
            ]),
            Suite::Testing => command.envs([
                ("SetCommandStreamReceiver", "5"),
                ("UseAubStream", "0"),
                ("HardwareInfoOverride", "2x4x8"),
                ("ProductFamilyOverride", "pvc"),
                ("BlitterEnableMaskOverride", "3"),
                ("EnableBlitterOperationsSupport", "1"),
            ]),
        }
    }

    /// What goes before a program's name so that it finds the driver's libraries, and then those in `more`.
    /// Testing's need its own C library, which must not be on the path of any other program.
    pub fn launcher(&self, more: &[&Path]) -> [OsString; 3] {
        let own = self.root.join(LIB);
        let linker = match self.suite {
            Suite::Installed => PathBuf::from("/lib64/ld-linux-x86-64.so.2"),
            Suite::Testing => own.join("ld-linux-x86-64.so.2"),
        };
        let path = std::env::join_paths([&*own, &*self.loader.lib].iter().chain(more))
            .expect("paths without colons");
        [linker.into(), "--library-path".into(), path]
    }
}
