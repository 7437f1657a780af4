//! What zetrace reads of a layer: its schema and `layer.json`. Also the crate from which zetrace gets the schema's definition.

use std::mem::take;

use serde::Serialize;

use super::context::SchemaCrate;
use crate::diagnostic::Diagnostic;
use crate::fingerprint;
use crate::plan::{Attachment, Plan};
use crate::render::FileSet;

/// Of `layer.json`.
const FORMAT: u32 = 1;

/// A layer's schema. One that only a driver links needs none.
pub(super) struct Description<'a> {
    plan: &'a Plan<'a>,
    json: Option<String>,
}

impl<'a> Description<'a> {
    pub fn of(plan: &'a Plan<'a>) -> Self {
        let is_needed = plan.attachment.is_some()
            || plan.is_linked()
            || plan.config.loader.is_some()
            || plan.options.tools;
        Self { plan, json: if is_needed { Some(json(plan)) } else { None } }
    }

    /// What a layer that must stay small has in place of its schema.
    pub fn head(&self) -> Option<String> {
        let fingerprint = fingerprint::of(self.json.as_ref()?);
        Some(serde_json::json!({ "name": self.plan.name(), "fingerprint": fingerprint }).to_string())
    }

    fn path(&self) -> &'static str {
        if self.plan.attachment.is_some() || self.plan.is_linked() {
            "api/schema.json"
        } else {
            "trace/schema.json"
        }
    }

    pub fn write_schema(&self, files: &mut FileSet) {
        if let Some(json) = &self.json {
            files.verbatim(self.path(), json.clone());
        }
    }

    /// Writes `layer.json`, if zetrace can record through the layer.
    pub fn write_index(&self, files: &mut FileSet) {
        let Plan { config, crate_name, .. } = self.plan;
        let (attachment, library) = match (&self.plan.attachment, &config.loader) {
            (Some(Attachment::Opencl(_)), _) => ("opencl", format!("{crate_name}_layer")),
            (Some(Attachment::Xpti(_)), _) => ("xpti", format!("{crate_name}_layer")),
            (Some(Attachment::Symbols { .. }), _) => ("symbols", format!("{crate_name}_layer")),
            (None, Some(loader)) => ("loader", loader.library.to_string()),
            (None, None) if self.plan.is_linked() => ("linked", format!("{crate_name}_layer")),
            (None, None) => return,
        };
        let index = serde_json::json!({
            "format": FORMAT,
            "api": self.plan.name(),
            "title": config.title.as_deref().unwrap_or(self.plan.name()),
            "libraries": config.libraries,
            "attachment": attachment,
            "library": format!("lib{library}.so"),
            "soname": config.loader.as_ref().map(|loader| &loader.soname),
            "preload": config.loader.as_ref().map(|_| format!("lib{crate_name}_preload.so")),
            "schema": self.path(),
            "fingerprint": self.json.as_deref().map(fingerprint::of),
        });
        files.verbatim("layer.json", format!("{index:#}\n"));
    }
}

/// With types by name.
fn json(plan: &Plan) -> String {
    let mut schema = plan.schema.clone();
    let functions = lines(&take(&mut schema.functions));
    let (chains, types) = (lines(&take(&mut schema.chains)), lines(&take(&mut schema.types)));
    let emptied = serde_json::to_string(&schema).expect("plain data");
    let head =
        emptied.rsplit_once("\"types\":").map_or("", |(head, _)| head).replace(",\"rules\"", ",\n\"rules\"");
    format!("{head}\n\"functions\":{functions},\n\"chains\":{chains},\n\"types\":{types}}}\n")
}

pub(super) fn emit_crate(plan: &Plan, files: &mut FileSet) -> Result<(), Diagnostic> {
    macro_rules! copy {
        ($($name:literal)*) => {$(files.copy(concat!("trace/src/", $name), include_str!(concat!("../schema/", $name)));)*};
    }
    files.copy("trace/src/lib.rs", include_str!("../schema/mod.rs"));
    copy!("bind.rs" "evaluate.rs" "meaning.rs" "numbering.rs" "parse.rs" "verdict.rs");
    files.template("trace/Cargo.toml", "schema.toml", &SchemaCrate { name: &plan.crate_name })
}

/// One item on each line, so that a spec update makes a readable diff.
fn lines(items: &[impl Serialize]) -> String {
    let lines: Vec<_> = items.iter().map(|item| serde_json::to_string(item).expect("plain data")).collect();
    format!("[\n{}\n]", lines.join(",\n"))
}
