//! The schema's JSON, and the crate from which zetrace gets its definition.

use std::mem::take;

use serde::Serialize;

use super::context::SchemaCrate;
use crate::diagnostic::Diagnostic;
use crate::plan::Plan;
use crate::render::FileSet;

const NAMED: &str = r#"
/// The API that this crate was generated for, as the JSON of a `Schema<String>`.
pub const NAMED: &str = include_str!("../schema.json");
"#;

/// With types by name.
pub(super) fn json(plan: &Plan) -> String {
    let mut schema = plan.schema();
    let functions = lines(&take(&mut schema.functions));
    let (chains, types) = (lines(&take(&mut schema.chains)), lines(&take(&mut schema.types)));
    let emptied = serde_json::to_string(&schema).expect("plain data");
    let head = emptied.split("\"types\":").next().unwrap_or_default();
    format!("{head}\n\"functions\":{functions},\n\"chains\":{chains},\n\"types\":{types}}}\n")
}

pub(super) fn emit(plan: &Plan, files: &mut FileSet) -> Result<(), Diagnostic> {
    files.verbatim("trace/schema.json", json(plan));
    files.copy("trace/src/lib.rs", &format!("{}{NAMED}", include_str!("../schema.rs")));
    files.template("trace/Cargo.toml", "schema.toml", &SchemaCrate { name: &plan.crate_name })
}

/// One item on each line, so that a spec update makes a readable diff.
fn lines(items: &[impl Serialize]) -> String {
    let lines: Vec<_> = items.iter().map(|item| serde_json::to_string(item).expect("plain data")).collect();
    format!("[\n{}\n]", lines.join(",\n"))
}
