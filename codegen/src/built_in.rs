//! The APIs whose folders in `spec/` the generator carries.

use std::sync::LazyLock;

use crate::embedded;

/// An API that needs no manifest, by the name of its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn(&'static str);

/// A spec that looks like no other is taken for this one.
impl Default for BuiltIn {
    fn default() -> Self {
        Self("level-zero")
    }
}

impl BuiltIn {
    /// In the order of their names.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
            embedded::folder("spec")
                .filter_map(|(path, _)| path.strip_suffix("/manifest.toml"))
                .map(BuiltIn)
                .collect()
        });
        &ALL
    }

    /// Also the name of its folder in `spec/`.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Where its files are among the embedded ones.
    pub(crate) fn folder(self) -> String {
        format!("spec/{}", self.0)
    }

    pub(crate) fn lock(self) -> String {
        format!("{}/api.lock.yml", self.folder())
    }

    pub(crate) fn with_namespace(namespace: &str) -> Option<Self> {
        Self::all()
            .iter()
            .copied()
            .find(|api| namespace_of_lock(embedded::file(&api.lock())) == Some(namespace))
    }
}

/// The first namespace.
pub(crate) fn namespace_of_lock(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix("- name: "))
}

#[cfg(feature = "cli")]
impl clap::ValueEnum for BuiltIn {
    fn value_variants<'a>() -> &'a [Self] {
        Self::all()
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.0))
    }
}
