//! The spec's `config.ini`: its sections, their namespaces, and the tag of each.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Origin, Source};
use crate::model::{Namespace, Provenance};
use crate::syntax::Ident;

struct IniSection<'ini> {
    folder: &'ini str,
    origin: Origin,
    entries: Vec<(&'ini str, &'ini str)>,
}

/// Each section's folder and namespace, in order.
pub(super) fn sections(source: &Arc<Source>) -> Result<Vec<(Ident, Namespace)>, Diagnostic> {
    let mut sections: Vec<IniSection> = Vec::new();
    let mut offset = 0;
    for line in source.text.split_inclusive('\n') {
        let origin = Origin::at(source, offset);
        offset += line.len();
        let line = line.trim();
        if let Some(folder) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            sections.push(IniSection { folder, origin, entries: Vec::new() });
        } else if !line.is_empty() && !line.starts_with(['#', ';']) {
            let Some((section, (key, value))) = sections.last_mut().zip(line.split_once('=')) else {
                return Err(Diagnostic::error(&origin, "expected `[section]`, or `key=value` below one"));
            };
            section.entries.push((key.trim(), value.trim()));
        }
    }
    if sections.is_empty() {
        return Err(Diagnostic::error(
            &Origin::path(&source.path),
            "this is no spec: config.ini has no section",
        ));
    }
    let resolve =
        |section: &IniSection| section.resolve().map_err(|cause| Diagnostic::error(&section.origin, cause));
    sections.iter().map(resolve).collect()
}

impl IniSection<'_> {
    fn resolve(&self) -> Result<(Ident, Namespace), String> {
        let name =
            self.entries.iter().rfind(|(key, _)| *key == "namespace").ok_or("missing field `namespace`")?.1;
        let own = self.entries.iter().filter(|(_, value)| [name, "${namespace}"].contains(value));
        let tag = own.filter_map(|(key, _)| key.parse().ok()).next();
        Ok((self.folder.parse()?, Namespace { name: name.parse()?, tag, provenance: Provenance::Spec }))
    }
}
