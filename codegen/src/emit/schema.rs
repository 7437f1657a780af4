//! What zetrace knows of the API, as JSON.

use serde_json::json;

use crate::plan::Layer;

pub(super) fn schema(layer: &Layer) -> String {
    let functions: Vec<_> = (layer.traced())
        .map(|planned| json!({ "name": planned.function.name, "creates": planned.creates, "releases": planned.releases }))
        .collect();
    format!("{:#}\n", json!({ "functions": functions, "unread": layer.tools.map(|tools| &tools.unread) }))
}
