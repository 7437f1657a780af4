//! Writes the draft for a person to read.

use super::Untraced;
use super::codes::Codes;
use crate::model::{Api, Field, Signature, Type};
use crate::syntax::{CType, Notes};

pub(super) fn manifest(namespace: &str, soname: &str, codes: &Codes) -> String {
    let Codes { ty, success, failure, notices } = codes;
    let notices: String = notices.iter().map(|name| format!("    \"{name}\",\n")).collect();
    format!(
        "format = 1\n\n\
         [api]\n\
         namespace = \"{namespace}\"\n\
         # A function that returns this type returns a result code.\n\
         result = \"{ty}\"\n\
         symbols = {{ library = \"{soname}\" }}\n\n\
         [api.status]\n\
         success = \"{success}\"\n\
         unsupported = \"{failure}\"\n\
         # The other codes that are no errors.\n\
         notices = [\n{notices}]\n"
    )
}

pub(super) fn functions(api: &Api, untraced: &[Untraced]) -> String {
    let mut text =
        String::from("# A draft from `layergen import`. Each `desc` and each result code is a guess.\n");
    if !untraced.is_empty() {
        text += "#\n# Not traced:\n";
    }
    text.extend(untraced.iter().map(|function| format!("#   {function}\n")));
    for function in &api.functions {
        let Signature { returns, result, params, .. } = &function.def;
        text += &format!("---\ntype: function\nname: {}\n", scalar(&function.name));
        let result = description(result).replace("[in]", "");
        text += &format!("returns: {{ type: {}{result} }}\n", scalar(&returns.to_string()));
        text += &fields("params", params);
    }
    text
}

pub(super) fn types(api: &Api) -> String {
    let mut text = String::from("# A draft from `layergen import`: the types that the functions use.\n");
    for item in &api.types {
        let name = scalar(&item.name);
        let head = |kind| format!("---\ntype: {kind}\nname: {name}\n");
        text += &match &item.def {
            Type::Handle => format!("--- {{ type: handle, name: {name} }}\n"),
            Type::Opaque => format!("--- {{ type: opaque, name: {name} }}\n"),
            Type::Alias(target) => {
                format!("--- {{ type: typedef, name: {name}, value: {} }}\n", scalar(&target.to_string()))
            }
            Type::Struct(record) => head("struct") + &fields("members", &record.members),
            Type::Union(record) => head("union") + &fields("members", &record.members),
            Type::Callback(signature) => {
                let (returns, params) =
                    (scalar(&signature.returns.to_string()), fields("params", &signature.params));
                format!("{}returntype: {returns}\n{params}", head("callback"))
            }
            Type::Enum(enumeration) => {
                let mut text = format!("{}base: {}\nprefix: \"\"\netors:", head("enum"), enumeration.integer);
                text += if enumeration.entries.is_empty() { " []\n" } else { "\n" };
                for entry in &enumeration.entries {
                    text += &format!("  - {{ name: {}, value: {} }}\n", scalar(&entry.name), entry.value);
                }
                text
            }
        };
    }
    text
}

fn fields(key: &str, fields: &[Field]) -> String {
    let mut text = format!("{key}:{}\n", if fields.is_empty() { " []" } else { "" });
    for Field { name, ty, notes, .. } in fields {
        let name = ty.array.map_or(scalar(name), |length| format!("\"{name}[{length}]\""));
        let element = scalar(&CType { array: None, ..ty.clone() }.to_string());
        text += &format!("  - {{ type: {element}, name: {name}{} }}\n", description(notes));
    }
    text
}

fn description(notes: &Notes) -> String {
    if *notes == Notes::default() { String::new() } else { format!(", desc: \"{notes}\"") }
}

/// Of names and types, YAML misreads only a few words.
fn scalar(text: &str) -> String {
    let is_special = ["null", "true", "false"].contains(&&*text.to_lowercase());
    if is_special { format!("\"{text}\"") } else { text.into() }
}
