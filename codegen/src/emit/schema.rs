//! The crate from which zetrace gets the schema and its definition.

use serde::Serialize;

use super::context::SchemaCrate;
use crate::diagnostic::Diagnostic;
use crate::plan::Plan;
use crate::render::FileSet;

const NAMED: &str = r#"
/// The API that this crate was generated for, as the JSON of a `Schema<String>`.
pub const NAMED: &str = include_str!("../schema.json");
"#;

pub(super) fn emit(plan: &Plan, files: &mut FileSet) -> Result<(), Diagnostic> {
    let schema = plan.schema();
    let (api, functions, chains, types) =
        (&schema.api, lines(&schema.functions), lines(&schema.chains), lines(&schema.types));
    files.verbatim(
        "trace/schema.json",
        format!(
            "{{\"api\":\"{api}\",\n\"functions\":{functions},\n\"chains\":{chains},\n\"types\":{types}}}\n"
        ),
    );
    files.copy("trace/src/lib.rs", &format!("{}{NAMED}", include_str!("../schema.rs")));
    files.template("trace/Cargo.toml", "schema.toml", &SchemaCrate { name: &plan.crate_name })
}

/// One item on each line, so that a spec update makes a readable diff.
fn lines(items: &[impl Serialize]) -> String {
    let lines: Vec<_> = items.iter().map(|item| serde_json::to_string(item).expect("plain data")).collect();
    format!("[\n{}\n]", lines.join(",\n"))
}
