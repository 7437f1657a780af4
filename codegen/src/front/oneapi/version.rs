//! The versions that documents state.

use super::section::Section;
use super::tags::Tags;
use crate::diagnostic::Diagnostic;
use crate::front::yaml::Map;
use crate::manifest::ApiConfig;
use crate::syntax::{Version, integer};

/// Of a document, or of an entry in one of its lists, in an API of the version `target`.
pub(super) fn of(map: &Map, target: Version) -> Result<Version, Diagnostic> {
    let Some(entry) = map.get("version") else { return Ok(target.beginning()) };
    entry.text()?.parse().map_err(|cause| entry.error(cause))
}

/// The newest enumerator of the API's version enum, or else the newest version that the YAML names.
/// Faults are passed over here, and reported when the documents are lowered.
pub(super) fn newest(sections: &[Section], config: &ApiConfig) -> Version {
    let tags = Tags::new(sections.iter().map(|section| &section.namespace));
    let (mut declared, mut named) = (None, None);
    for document in sections.iter().flat_map(|section| section.files.iter().flatten()) {
        let name = tags.substitute(document.text("name").unwrap_or_default());
        let is_version_enum = config.version_enum.as_ref().is_some_and(|wanted| **wanted.get_ref() == *name);
        named = named.max(of(document, Version::FIRST).ok());
        for child in document.entries.iter().filter_map(|entry| entry.maps().ok()).flatten() {
            named = named.max(of(child, Version::FIRST).ok());
            if is_version_enum
                && let Some(value) = child.text("value").and_then(|text| integer(&tags.substitute(text)))
            {
                declared = declared.max(value.try_into().ok().map(Version::unpack));
            }
        }
    }
    declared.or(named).unwrap_or(Version::FIRST)
}
