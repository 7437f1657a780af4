//! The APIs whose manifests and locks the generator carries.

/// An API that needs no manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum BuiltIn {
    #[default]
    /// oneAPI Level Zero
    LevelZero,
    /// Unified Runtime, beneath SYCL
    UnifiedRuntime,
    /// OpenCL
    Opencl,
}

impl BuiltIn {
    /// In the order in which they are generated.
    pub const ALL: [Self; 3] = [Self::LevelZero, Self::UnifiedRuntime, Self::Opencl];

    /// Also the name of its folder in `spec/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::LevelZero => "level-zero",
            Self::UnifiedRuntime => "unified-runtime",
            Self::Opencl => "opencl",
        }
    }

    /// Its first namespace.
    pub(crate) fn namespace(self) -> &'static str {
        match self {
            Self::LevelZero => "ze",
            Self::UnifiedRuntime => "ur",
            Self::Opencl => "cl",
        }
    }
}
