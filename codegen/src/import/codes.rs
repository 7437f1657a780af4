//! Finds the list of result codes that a header has for its functions that return a plain `int`.

use std::collections::HashSet;
use std::path::PathBuf;

use super::clang::Unit;
use super::headers::Headers;
use super::words::words;
use crate::diagnostic::Diagnostic;
use crate::verify::Compiler;

const SUCCESSES: [&str; 6] = ["_OK", "_SUCCESS", "Success", "_NO_ERROR", "_ERROR_NONE", "_NOERR"];
/// The codes of one list stand no further apart.
const WIDEST_GAP: u32 = 3;

struct Macro {
    name: String,
    body: Vec<String>,
    place: (PathBuf, u32),
}

pub(super) fn is_success(name: &str) -> bool {
    SUCCESSES.iter().any(|end| name.ends_with(end))
}

/// Each list starts with a success. They are the library's macros, and then each of its enums.
pub(super) fn lists(
    unit: &Unit,
    headers: &Headers,
    compiler: &Compiler,
) -> Result<Vec<Vec<(String, i128)>>, Diagnostic> {
    let mut macros = Vec::new();
    for &cursor in headers.macros.iter().skip_while(|it| !is_success(&it.name())) {
        let it = Macro { name: cursor.name(), body: unit.body_of(cursor), place: cursor.place() };
        if headers.own_files.contains(&it.place.0) && is_arithmetic(&it.body) {
            macros.push(it);
        }
    }
    let values = compiler.evaluate(&Vec::from_iter(macros.iter().map(|it| Some(&*it.name))))?;
    let mut lists =
        vec![listed(&Vec::from_iter(macros.iter().zip(values).filter_map(|(it, value)| Some((it, value?)))))];
    for enumeration in headers.enums.iter().filter(|it| headers.own_files.contains(&it.place().0)) {
        let entries =
            enumeration.children().into_iter().filter(|it| it.kind() == clang_sys::CXCursor_EnumConstantDecl);
        lists.push(entries.map(|it| (it.name(), it.signed_value().into())).collect());
    }
    lists.retain(|list| list.len() > 1 && is_success(&list[0].0) && list[0].1 == 0);
    Ok(lists)
}

/// Any other text could unbalance the questions after it.
fn is_arithmetic(body: &[String]) -> bool {
    let text = body.concat();
    let is_balanced = text.matches('(').count() == text.matches(')').count();
    is_balanced
        && !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_()+-*/%<>&|^~".contains(c))
}

/// The list of macros that starts with a success, and later macros that are made from its entries.
fn listed(macros: &[(&Macro, i128)]) -> Vec<(String, i128)> {
    let Some(first) = macros
        .iter()
        .position(|(it, value)| is_success(&it.name) && *value == 0 && words(&it.name).len() <= 3)
    else {
        return Vec::new();
    };
    let (mut codes, mut values) = (Vec::<(String, i128)>::new(), HashSet::new());
    let prefix = macros[first].0.name.split_inclusive('_').next().unwrap_or_default();
    let mut last_listed = Some(macros[first].0);
    for &(candidate, value) in &macros[first..] {
        let is_near = |last: &&Macro| {
            last.place.0 == candidate.place.0 && candidate.place.1 <= last.place.1 + WIDEST_GAP
        };
        let is_new = i32::try_from(value).is_ok() && !values.contains(&value);
        last_listed = last_listed.filter(|last| is_new && is_near(last)).map(|_| candidate);
        let is_derived = candidate.body.iter().any(|word| codes.iter().any(|(name, _)| name == word));
        let is_error = candidate.name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with("ERR"));
        if last_listed.is_some() || is_new && (is_derived || is_error) {
            codes.push((candidate.name.clone(), value));
            values.insert(value);
        }
    }
    codes
}
