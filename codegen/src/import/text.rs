//! Writes the draft for a person to read.

use std::collections::BTreeMap;

use super::Untraced;
use super::failures::{Failures, Status};
use super::library::Library;
use super::lives::Life;
use crate::model::{Api, Field, Layout, Record, Signature, Type};
use crate::schema::meaning::Codes;
use crate::syntax::{Ident, Notes, is_name_character};

pub(super) fn manifest(
    namespace: &str,
    libraries: &[Library],
    status: &Status,
    look_ups: &[&Ident],
) -> String {
    let Status { ty, success, failure } = status;
    let others = Vec::from_iter(libraries[1..].iter().map(|it| &*it.soname));
    let others = if others.is_empty() { String::new() } else { format!(", also = {others:?}") };
    let mut text = format!(
        "format = 1\n\n\
         [api]\n\
         namespace = \"{namespace}\"\n\
         # A function that returns this type returns a result code.\n\
         result = \"{ty}\"\n\
         symbols = {{ library = \"{}\"{others} }}\n\n\
         [api.status]\n\
         success = \"{success}\"\n\
         unsupported = \"{failure}\"\n",
        libraries[0].soname
    );
    if !look_ups.is_empty() {
        text += "\n# Each hands out functions by name, which are then traced too.\n[api.roles]\n";
    }
    text.extend(look_ups.iter().map(|name| format!("{name} = \"look-up\"\n")));
    text
}

pub(super) fn meaning(api: &Api, failures: &Failures, lives: &BTreeMap<Ident, Life>) -> String {
    let mut text = String::from(
        "# A draft from `layergen import`. zetrace shows what stands under `guess` as a guess.\n\
         # To confirm an entry, take `guess.` out of its heading.\n\
         format = 1\n",
    );
    if !failures.results.is_empty() {
        text += "\n[guess.results]\n";
    }
    for (ty, Codes { success, notices, .. }) in &failures.results {
        text += &format!("{ty} = {{ success = {success:?}, notices = {notices:?} }}\n");
    }
    for function in &api.functions {
        let sign =
            failures.signs.get(&function.name).map(|sign| format!("fails = {}\n", serde_json::json!(sign)));
        let life = lives.get(&function.name).map(|life| match life {
            Life::Creates(object) => format!("creates = {{ object = \"{object}\" }}\n"),
            Life::Frees(object) => format!("frees = {{ object = \"{object}\" }}\n"),
        });
        if sign.is_some() || life.is_some() {
            text += &format!("\n[guess.{}]\n", function.symbol());
            text.extend(life.into_iter().chain(sign));
        }
    }
    text
}

pub(super) fn functions(api: &Api, untraced: &Untraced, undeclared: &[String]) -> String {
    let mut text =
        String::from("# A draft from `layergen import`. Each `desc` and each result code is a guess.\n");
    let untraced = Vec::from_iter(untraced.iter().map(|(name, reason)| format!("{name} {reason}")));
    for (heading, lines) in [("Not traced", &untraced[..]), ("Not declared, and so not traced", undeclared)] {
        if !lines.is_empty() {
            text += &format!("#\n# {heading}:\n");
        }
        text.extend(lines.iter().map(|line| format!("#   {}\n", line.escape_debug())));
    }
    for function in &api.functions {
        let Signature { returns, result, params, symbol, is_variadic, .. } = &function.def;
        text += &format!("---\ntype: function\nname: {}\n", scalar(&function.name));
        text.extend(symbol.iter().map(|symbol| format!("symbol: {}\n", scalar(symbol))));
        text += if *is_variadic { "variadic: true\n" } else { "" };
        let result = description(result).replace("[in]", "");
        text += &format!("returns: {{ type: {}{result} }}\n", scalar(&returns.to_string()));
        text += &fields("params", params);
    }
    text
}

pub(super) fn types(api: &Api) -> String {
    let mut text = String::from("# A draft from `layergen import`: the types that the functions use.\n");
    for item in &api.types {
        let (name, spelled) =
            (scalar(&item.name), item.spelled.as_ref().map(|it| format!("spelled: \"{it}\"")));
        let head = |kind| {
            format!(
                "---\ntype: {kind}\nname: {name}\n{}",
                spelled.as_ref().map_or(String::new(), |it| format!("{it}\n"))
            )
        };
        let line = |kind, rest: &str| {
            format!(
                "--- {{ type: {kind}, name: {name}{rest}{} }}\n",
                spelled.as_ref().map_or(String::new(), |it| format!(", {it}"))
            )
        };
        text += &match &item.def {
            Type::Handle => line("handle", ""),
            Type::Opaque => line("opaque", ""),
            Type::Alias(target) => line("typedef", &format!(", value: {}", scalar(&target.to_string()))),
            Type::Struct(record) => head("struct") + &members(record),
            Type::Union(record) => head("union") + &members(record),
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

fn members(record: &Record) -> String {
    let layout = record.stated.map(|Layout { size, align }| format!("size: {size}\nalign: {align}\n"));
    layout.unwrap_or_default() + &fields("members", &record.members)
}

fn fields(key: &str, fields: &[Field]) -> String {
    let mut text = format!("{key}:{}\n", if fields.is_empty() { " []" } else { "" });
    for field @ Field { name, ty, notes, placing, .. } in fields {
        let (element, name) = (scalar(&ty.element().to_string()), scalar(&format!("{name}{}", ty.lengths())));
        text += &format!("  - {{ type: {element}, name: {name}");
        text.extend(placing.map(|placing| format!(", offset: {}", placing.offset)));
        text.extend(field.bits().map(|bits| format!(", bits: {bits}")));
        text += &format!("{} }}\n", description(notes));
    }
    text
}

fn description(notes: &Notes) -> String {
    if *notes == Notes::default() { String::new() } else { format!(", desc: \"{notes}\"") }
}

/// Names, types and numbers need no quotes, but for a few words that YAML misreads.
pub(super) fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(is_name_character)
        && text.chars().all(|c| is_name_character(c) || " *.".contains(c));
    let is_special = ["null", "true", "false"].contains(&&*text.to_lowercase());
    if is_plain && !is_special { text.into() } else { serde_json::json!(text).to_string() }
}
