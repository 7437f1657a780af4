//! OpenCL's loaders, and how to give each its drivers.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::timing::own_folder;
use crate::{conda_packages, debian_packages, sycl_clients};

/// The driver of Debian's `pocl-opencl-icd`, which runs kernels on the processor.
pub const POCL: &str = "libpocl.so.2";

/// A `libOpenCL.so.1`.
pub struct OpenclLoader {
    /// Its folder.
    pub lib: PathBuf,
}

impl OpenclLoader {
    /// ocl-icd 2.3.1.
    pub fn debian() -> Self {
        Self {
            lib: debian_packages("ocl-icd-debian", &["ocl-icd-libopencl1"]).join("usr/lib/x86_64-linux-gnu"),
        }
    }

    /// ocl-icd 2.3.4.
    pub fn conda() -> Self {
        Self {
            lib: conda_packages("ocl-icd-conda", &["ocl-icd=2.3.4", "opencl-headers=2025.06.13"]).join("lib"),
        }
    }

    /// CUDA's, which ignores layers.
    pub fn cuda() -> Self {
        Self {
            lib: conda_packages("cuda-opencl", &["--no-deps", "cuda-opencl=13.2"])
                .join("targets/x86_64-linux/lib"),
        }
    }

    /// Khronos's, from the SYCL clients. Intel's CPU driver lies beside it.
    pub fn khronos() -> Self {
        Self { lib: sycl_clients().join("lib") }
    }

    /// The library itself.
    pub fn library(&self) -> PathBuf {
        self.lib.join("libOpenCL.so.1")
    }

    /// A command whose process finds this loader, and through any loader these drivers alone.
    pub fn command(&self, program: impl AsRef<OsStr>, drivers: &[&Path]) -> Command {
        let vendors = own_folder();
        for (place, driver) in drivers.iter().enumerate() {
            let line = format!("{}\n", driver.display());
            fs::write(vendors.join(format!("{place}.icd")), line).expect("target/ is writable");
        }
        // CUDA's loader needs the slash at the folder's end.
        let mut command = Command::new(program);
        command
            .env("LD_LIBRARY_PATH", &self.lib)
            .env("OCL_ICD_VENDORS", vendors.join(""))
            .env_remove("OCL_ICD_FILENAMES");
        command.env("POCL_CACHE_DIR", crate::target().join("scratch/pocl-cache"));
        command
    }
}

/// The folder that holds `CL/cl.h`.
pub fn opencl_headers() -> PathBuf {
    OpenclLoader::conda().lib.with_file_name("include")
}
