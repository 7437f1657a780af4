//! Guesses the library's result codes, and which functions return them.

use std::collections::HashSet;

use super::describe::Describer;
use super::has_word;
use super::source::Macro;
use crate::model::{Api, Enumerator};
use crate::syntax::{CType, Ident, is_name_character};

const SUCCESSES: [&str; 5] = ["_OK", "_SUCCESS", "Success", "_NO_ERROR", "_ERROR_NONE"];
/// A code with such a word in its name is no error.
const NOTICES: [&str; 7] = ["ok", "done", "row", "end", "again", "finish", "more"];
/// A function that returns a plain `int` is taken to return a code if it does such a thing ...
const ACTIONS: [&str; 28] = [
    "add",
    "bind",
    "clear",
    "close",
    "compress",
    "copy",
    "create",
    "decode",
    "deflate",
    "delete",
    "destroy",
    "encode",
    "end",
    "exec",
    "finalize",
    "finish",
    "flush",
    "inflate",
    "init",
    "initialize",
    "load",
    "open",
    "prepare",
    "register",
    "reset",
    "set",
    "shutdown",
    "step",
];
/// ... and does not answer such a question.
const QUESTIONS: [&str; 15] = [
    "bound", "count", "get", "has", "index", "is", "len", "length", "mark", "num", "pending", "point",
    "size", "type", "used",
];
/// The codes of one list stand no further apart.
const WIDEST_GAP: u32 = 3;

/// What the manifest says of results.
pub(super) struct Codes {
    pub ty: Ident,
    pub success: String,
    pub failure: String,
    pub notices: Vec<String>,
}

/// `macros` are those of the library's own headers that are integers.
pub(super) fn guess(describer: &mut Describer, namespace: &str, macros: &[(&Macro, i128)]) -> Codes {
    if let Some(codes) = most_returned_enum(&describer.api) {
        return codes;
    }
    let name = describer.claim(&format!("{namespace}_result_code"));
    let int: CType = "int".parse().expect("a C type");
    let values = listed_codes(macros);
    if values.len() < 2 {
        let def = describer.named_values(int, Vec::new());
        describer.add_type(&name, def);
        return Codes { ty: name, success: "0".into(), failure: "-1".into(), notices: Vec::new() };
    }
    let def = describer.named_values(int.clone(), values);
    let codes =
        def.enumeration().and_then(|it| Codes::among(&name, &it.entries)).expect("a success, and more");
    let ty = describer.add_type(&name, def);
    for function in &mut describer.api.functions {
        let acts = has_word(&function.name, &ACTIONS);
        if function.def.returns == int && acts && !has_word(&function.name, &QUESTIONS) {
            function.def.returns = ty.clone();
        }
    }
    codes
}

fn is_success(name: &str, value: i128) -> bool {
    value == 0 && SUCCESSES.iter().any(|end| name.ends_with(end))
}

impl Codes {
    fn among(ty: &Ident, entries: &[Enumerator]) -> Option<Self> {
        let success = entries.iter().find(|entry| is_success(&entry.name, entry.value))?;
        let errors_are_negative = entries.iter().any(|entry| entry.value < 0);
        let is_notice = |entry: &&Enumerator| {
            if errors_are_negative { entry.value > 0 } else { has_word(&entry.name, &NOTICES) }
        };
        let (notices, errors): (Vec<_>, Vec<_>) =
            entries.iter().filter(|it| it.value != 0).partition(is_notice);
        Some(Self {
            ty: ty.clone(),
            success: success.name.to_string(),
            failure: errors.first().or(notices.first())?.name.to_string(),
            notices: notices.iter().map(|entry| entry.name.to_string()).collect(),
        })
    }
}

fn most_returned_enum(api: &Api) -> Option<Codes> {
    let uses =
        |codes: &Codes| api.functions.iter().filter(|it| it.def.returns == CType::named(&codes.ty)).count();
    let candidates =
        api.types.iter().filter_map(|item| Codes::among(&item.name, &item.def.enumeration()?.entries));
    candidates.filter(|codes| uses(codes) > 0).max_by_key(uses)
}

/// The list of macros that starts with a success, and later macros that are made from its entries.
fn listed_codes<'a>(macros: &[(&'a Macro, i128)]) -> Vec<(&'a str, i128)> {
    let Some(first) = macros.iter().position(|(it, value)| is_success(&it.name, *value)) else {
        return Vec::new();
    };
    let (mut codes, mut values) = (Vec::<(&str, i128)>::new(), HashSet::new());
    let mut last_listed = Some(macros[first].0);
    for &(candidate, value) in &macros[first..] {
        let is_near = |last: &&Macro| last.file == candidate.file && candidate.line <= last.line + WIDEST_GAP;
        let is_new = i32::try_from(value).is_ok() && !values.contains(&value);
        last_listed = last_listed.filter(|last| is_new && is_near(last)).map(|_| candidate);
        let mut words = candidate.body.split(|c| !is_name_character(c));
        if last_listed.is_some() || (is_new && words.any(|word| codes.iter().any(|(name, _)| *name == word)))
        {
            codes.push((&candidate.name, value));
            values.insert(value);
        }
    }
    codes
}
