//! The tags of the spec's releases.

use std::path::Path;

use crate::Version;

/// The numbers of a tag such as `v1.17.24`, in the order of the releases.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(Vec<u16>);

impl Tag {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<u16> =
            text.strip_prefix('v')?.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        if numbers.len() >= 2 { Some(Self(numbers)) } else { None }
    }

    /// An unpacked release is named after its tag. `spec` is that folder, or its `scripts/`.
    pub fn name_of_folder(spec: &Path) -> Option<String> {
        let spec = spec.canonicalize().ok()?;
        let top = if spec.ends_with("scripts") { spec.parent()? } else { &spec };
        let name = top.file_name()?.to_str()?;
        Self::parse(name).map(|_| name.to_owned())
    }

    /// A better witness than the YAML: many releases lack an enumerator for their own version.
    pub fn api_version(&self) -> Version {
        Version { major: self.0[0], minor: self.0[1] }
    }
}
