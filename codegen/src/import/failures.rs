//! Guesses how each function fails.

use std::collections::BTreeMap;

use super::codes::is_success;
use super::draft::Draft;
use super::words::{BEGINNINGS, ENDINGS, has_word};
use crate::index::Index;
use crate::model::{Enumerator, Function, Type};
use crate::schema::meaning::{Codes, Sign};
use crate::syntax::{CType, Ident, Primitive};

/// A code with such a word in its name is no error.
const NOTICES: &[&str] = &["again", "done", "end", "finish", "more", "ok", "row", "suspended"];
const ERRORS: &[&str] = &["err", "error", "fail", "failed"];
/// A function that does such a thing is taken to return whether that has worked ...
const ACTIONS: &[&str] = &[
    "bind",
    "clear",
    "commit",
    "compress",
    "connect",
    "copy",
    "decode",
    "deflate",
    "encode",
    "end",
    "exec",
    "finish",
    "flush",
    "inflate",
    "initialize",
    "listen",
    "load",
    "lock",
    "register",
    "reset",
    "set",
    "shutdown",
    "start",
    "step",
    "stop",
    "submit",
    "unlock",
];
/// ... unless it answers such a question.
const QUESTIONS: &[&str] = &[
    "bound", "cmp", "compare", "count", "equal", "get", "has", "index", "is", "len", "length", "mark", "num",
    "number", "pending", "point", "size", "type", "used", "version",
];
/// Such a function returns how much it has moved, or less than zero.
const TRANSFERS: &[&str] = &["read", "receive", "recv", "send", "write"];

#[derive(Default)]
pub(super) struct Failures {
    /// For each type of codes.
    pub results: BTreeMap<Ident, Codes>,
    /// For functions that return no such type.
    pub signs: BTreeMap<Ident, Sign>,
    /// The functions with a result that says nothing that we know of.
    pub unjudged: usize,
}

/// What the manifest says of results.
pub(super) struct Status {
    pub ty: Ident,
    pub success: String,
    pub failure: String,
}

/// `lists` are the header's lists of codes. Functions that return `int` may get the type of one.
pub(super) fn guess(draft: &mut Draft, lists: Vec<Vec<(String, i128)>>) -> (Failures, Status) {
    let own = add_listed_codes(draft, lists);
    let (index, mut failures, mut uses) = (Index::new(&draft.api), Failures::default(), BTreeMap::new());
    for function in draft.api.functions.iter().filter(|function| !function.def.is_void()) {
        let ty = index.resolve(&function.def.returns);
        let entries = index
            .definition(&ty)
            .filter(|_| ty.pointers == 0)
            .and_then(Type::enumeration)
            .map(|it| &it.entries);
        if let Some((codes, failure)) = entries.and_then(|entries| codes(entries))
            && let (Some(name), Some(resolved)) = (function.def.returns.name(), ty.name())
        {
            let status = Status { ty: resolved.clone(), success: codes.success[0].clone(), failure };
            uses.entry(resolved.clone()).or_insert((0, status)).0 += 1;
            failures.results.insert(name.clone(), codes);
        } else if let Some(sign) = sign(function, &ty, &index) {
            failures.signs.insert(function.name.clone(), sign);
        } else {
            failures.unjudged += 1;
        }
    }
    let commonest = uses.into_values().max_by_key(|(count, _)| *count).map(|(_, status)| status);
    let status = commonest.unwrap_or_else(|| {
        // A manifest needs a result type, so this is one that no function returns.
        let ty = own.unwrap_or_else(|| add_codes(draft, Vec::new()));
        Status { ty, success: "0".into(), failure: "-1".into() }
    });
    (failures, status)
}

fn add_codes(draft: &mut Draft, values: Vec<(String, i128)>) -> Ident {
    let name = draft.claim(&format!("{}_result_code", draft.namespace));
    let def = draft.named_values("int".parse().expect("a C type"), values);
    draft.add_type(name.clone(), None, def);
    name
}

fn add_listed_codes(draft: &mut Draft, lists: Vec<Vec<(String, i128)>>) -> Option<Ident> {
    // An enum that a function has in its signature is taken, and needs no guess.
    let values = lists.into_iter().find(|list| draft.is_free(&list[0].0))?;
    let (index, functions) = (Index::new(&draft.api), &draft.api.functions);
    let is_int = |it: &Function| {
        it.def.returns.name().is_none() && it.def.returns.range() == Some(i32::MIN.into()..=i32::MAX.into())
    };
    let returning = functions.iter().filter(|function| !function.def.is_void()).count();
    let all_return_codes = 10 * functions.iter().filter(|it| is_int(it)).count() >= 9 * returning;
    let errors_are_negative = values.iter().any(|(_, value)| *value < 0);
    let returns_code = |function: &Function| {
        let answers_elsewhere = function.def.params.last().is_some_and(|last| {
            let ty = index.resolve(&last.ty);
            !ty.is_const && ty.pointee().is_some_and(|it| it.range().is_some())
        });
        let is_question = has_word(&function.name, QUESTIONS) && !answers_elsewhere;
        let is_amount = errors_are_negative && has_word(&function.name, TRANSFERS);
        is_int(function) && !is_question && !is_amount && (all_return_codes || acts(function))
            || is_status_type(&function.def.returns) && index.resolve(&function.def.returns).is(int(), 0)
    };
    let coded = Vec::from_iter(functions.iter().map(returns_code));
    let name = add_codes(draft, values);
    for (function, _) in draft.api.functions.iter_mut().zip(coded).filter(|(_, is_coded)| *is_coded) {
        function.def.returns = CType::named(&name);
    }
    Some(name)
}

fn int() -> Primitive {
    Primitive::spelled(&["int"]).expect("a C type")
}

fn acts(function: &Function) -> bool {
    has_word(&function.name, &[ACTIONS, BEGINNINGS, ENDINGS, TRANSFERS].concat())
}

/// Such as `herr_t`.
fn is_status_type(ty: &CType) -> bool {
    let name = ty.name().filter(|_| ty.pointers == 0).map(|name| name.to_lowercase()).unwrap_or_default();
    ["err", "status", "result"].iter().any(|word| name.contains(word))
}

/// With the name of one failure. `None` if these are no result codes.
fn codes(entries: &[Enumerator]) -> Option<(Codes, String)> {
    let success = entries.iter().filter(|it| is_success(&it.name)).min_by_key(|it| it.value.abs())?;
    if success.value != 0 && !entries.iter().any(|it| it.value == 0 && has_word(&it.name, ERRORS)) {
        return None;
    }
    let errors_are_negative = entries.iter().filter(|entry| entry.value < 0).count() > 1;
    let is_notice = |it: &&Enumerator| {
        let is_error = has_word(&it.name, ERRORS);
        if errors_are_negative { it.value > 0 } else { has_word(&it.name, NOTICES) && !is_error }
    };
    let (notices, errors): (Vec<_>, Vec<_>) =
        entries.iter().filter(|it| it.value != success.value).partition(is_notice);
    let codes = Codes {
        success: vec![success.name.to_string()],
        notices: notices.iter().map(|entry| entry.name.to_string()).collect(),
        not_yet: Vec::new(),
    };
    Some((codes, errors.first()?.name.to_string()))
}

/// `ty` is the function's result, with no typedef in it.
fn sign(function: &Function, ty: &CType, index: &Index) -> Option<Sign> {
    let acts = acts(function) && !has_word(&function.name, QUESTIONS);
    let name = function.def.returns.to_string().to_lowercase();
    if ty.pointers > 0 || matches!(index.definition(ty), Some(Type::Handle)) {
        return has_word(&function.name, BEGINNINGS).then_some(Sign::Null);
    }
    if name.contains("bool") {
        return (acts && ty.range().is_some()).then_some(Sign::Zero);
    }
    (*ty.range()?.start() < 0 && (acts || is_status_type(&function.def.returns))).then_some(Sign::Negative)
}
