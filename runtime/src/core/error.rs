//! Why a request was refused.

use std::fmt;

/// Why a request was refused. Each layer maps these to its API's result codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// A pointer that must be given was null.
    NullPointer,
    /// The handle is null, destroyed or made up.
    InvalidHandle,
    /// The tracer is enabled, the phase is neither prologue nor epilogue, or there is no call to answer.
    InvalidArgument,
    /// The tracer is enabled, or has a call in flight that cannot be waited for, or the call has an answer already.
    InUse,
    /// The caller asked for another major version.
    UnsupportedVersion,
    /// The layer or the driver lacks the feature.
    Unsupported,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NullPointer => "a required pointer is null",
            Self::InvalidHandle => "the handle is null, destroyed or made up",
            Self::InvalidArgument => "the tracer is enabled, or the phase is unknown",
            Self::InUse => "the tracer is in use",
            Self::UnsupportedVersion => "the major version is not the layer's",
            Self::Unsupported => "the layer or the driver lacks the feature",
        })
    }
}

impl std::error::Error for Error {}
