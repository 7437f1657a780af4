//! Khronos's XML registry of OpenCL, `cl.xml`.

mod commands;
mod declaration;
mod enums;
mod rules;
mod types;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use roxmltree::{Document, Node};

use super::{ReadSpec, Unchecked};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::manifest::{ApiConfig, Registry};
use crate::model::{Api, Item, Namespace, Provenance};
use crate::source;
use crate::syntax::{Ident, Macros, Version};

/// The registry that `spec` is, or has at its top or in `xml/`.
pub(super) fn find(spec: &Path) -> Option<PathBuf> {
    let is_xml = |path: &PathBuf| path.is_file() && path.extension().is_some_and(|ending| ending == "xml");
    [spec.to_owned(), spec.join("cl.xml"), spec.join("xml/cl.xml")].into_iter().find(is_xml)
}

pub(super) fn read(
    file: &Path,
    config: &ApiConfig,
    registry: &Registry,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Result<ReadSpec, Diagnostic> {
    let source = source::read(file, source::LARGEST_FILE)?;
    let document = Document::parse(&source.text).map_err(|error| {
        let earlier_lines = source.text.split_inclusive('\n').take(error.pos().row as usize - 1);
        Diagnostic::error(&Origin::at(&source, earlier_lines.map(str::len).sum()), error)
    })?;
    let root = document.root_element();
    let versions = children(root, "feature").filter_map(|feature| feature.attribute("number")?.parse().ok());
    let Some(newest) = versions.max() else {
        return Err(Diagnostic::error(&Origin::path(file), "this is no registry: it has no `feature`"));
    };
    let mut api = Api::empty(version.unwrap_or(newest));
    api.namespaces.push(Namespace {
        name: registry.namespace.clone(),
        tag: None,
        provenance: Provenance::Spec,
    });
    let mut reader = Reader {
        api,
        root,
        source: &source,
        config,
        registry,
        requirements: requirements(root),
        macros: Macros::new(),
        diagnostics,
    };
    reader.values();
    reader.types();
    reader.enumerators();
    reader.commands();
    reader.table();
    let api = reader.api;
    Ok(ReadSpec {
        has_newer_versions: api.version < newest,
        model: Unchecked { api, broken: HashSet::new() },
    })
}

fn children<'a>(parent: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}

/// An element's text without its markup, which is C.
fn text(element: Node) -> String {
    let texts = element.descendants().filter(|node| node.is_text()).filter_map(|node| node.text());
    texts.collect::<Vec<_>>().join(" ")
}

/// The `require` elements that list each name, core versions first.
fn requirements<'a>(root: Node<'a, 'a>) -> HashMap<&'a str, Vec<Node<'a, 'a>>> {
    let extensions = children(root, "extensions").flat_map(|all| children(all, "extension"));
    let mut requirements = HashMap::<_, Vec<_>>::new();
    for require in children(root, "feature").chain(extensions).flat_map(|owner| children(owner, "require")) {
        for name in require.children().filter_map(|child| child.attribute("name")) {
            requirements.entry(name).or_default().push(require);
        }
    }
    requirements
}

struct Reader<'a> {
    api: Api,
    root: Node<'a, 'a>,
    source: &'a Arc<Source>,
    config: &'a ApiConfig,
    registry: &'a Registry,
    requirements: HashMap<&'a str, Vec<Node<'a, 'a>>>,
    /// The text of each constant's value.
    macros: Macros,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Reader<'a> {
    fn origin(&self, element: Node) -> Origin {
        Origin::at(self.source, element.range().start)
    }

    /// Records a fault in an element, and goes on without the value.
    fn take<T>(&mut self, element: Node, result: Result<T, String>) -> Option<T> {
        let origin = self.origin(element);
        self.diagnostics.take(result.map_err(|cause| Diagnostic::error(&origin, cause)))
    }

    /// The version or the extension that first has this name.
    fn owner(&self, name: &str) -> Option<Node<'a, 'a>> {
        self.requirements.get(name)?.first()?.parent()
    }

    /// An extension may come with any version.
    fn since(&self, name: &str) -> Version {
        self.owner(name).and_then(|owner| owner.attribute("number")?.parse().ok()).unwrap_or(Version::FIRST)
    }

    /// Its class is its extension, if it has one.
    fn item<T>(&self, name: Ident, element: Node, def: T) -> Item<T> {
        let extension = self.owner(&name).filter(|owner| owner.has_tag_name("extension"));
        let class =
            extension.and_then(|extension| extension.attribute("name")?.split_once('_')?.1.parse().ok());
        Item {
            spelled: None,
            namespace: self.registry.namespace.clone(),
            class,
            since: self.since(&name),
            name,
            def,
            provenance: Provenance::Spec,
            origin: self.origin(element),
        }
    }
}
