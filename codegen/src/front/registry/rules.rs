//! The registry has no direction and no length, so these follow from OpenCL's habits of naming.
//! A pointer that no rule covers is never read, unless the manifest has notes for it.

use crate::index::Index;
use crate::model::{Field, Function, Type};
use crate::syntax::{CType, Ident, Notes, Primitive};

/// `result` takes the place of `c_result`, where that is a result code.
pub(super) fn apply(function: &mut Function, index: &Index, result: &CType, c_result: &Ident) {
    let signature = &mut function.def;
    if signature.returns == CType::named(c_result) {
        signature.returns = result.clone();
    }
    signature.result.alloc = signature.returns.pointers == 0 && is_handle(&signature.returns, index);
    for place in 0..signature.params.len() {
        let notes = Notes::parse(&notes(&signature.params, place, index));
        let param = &mut signature.params[place];
        if notes.status {
            param.ty.base = result.base.clone();
        }
        param.notes = notes;
    }
    if let [object] = &mut signature.params[..] {
        object.notes.retain = function.name.contains("Retain");
        object.notes.release = function.name.contains("Release");
    }
}

fn is_handle(ty: &CType, index: &Index) -> bool {
    matches!(index.definition(ty), Some(Type::Handle))
}

fn notes(params: &[Field], place: usize, index: &Index) -> String {
    let Field { name, ty, .. } = &params[place];
    let has = |wanted: &str| params.iter().any(|param| *param.name == *wanted);
    let is_count = |param: &&Field| param.name.starts_with("num_") && param.ty.pointers == 0;
    let count = params[..place].last().filter(is_count).map(|param| &param.name);
    let filled = params.get(place + 1).filter(|next| next.name.starts_with("num_") && next.ty.pointers == 1);
    let is_input = ty.is_const;
    match &**name {
        _ if ty.pointers == 0 => String::new(),
        "errcode_ret" => "[out][optional][status]".into(),
        "param_value" if has("param_name") && has("param_value_size") => {
            let direction = if is_input { "[in]" } else { "[out][optional][filled(param_value_size_ret)]" };
            format!("{direction}[typename(param_name, param_value_size)]")
        }
        "pattern" if has("pattern_size") => "[in][bytes(pattern_size)]".into(),
        _ if ty.is(Primitive::Void, 1) => "[address]".into(),
        _ if ty.is(Primitive::Char, 1) && is_input => "[in]".into(),
        _ if let (Some(count), Some(filled), false) = (count, filled, is_input) => {
            format!("[out][optional][range(0, {count})][filled({})]", filled.name)
        }
        _ if let Some(count) = count => format!("[in][optional][range(0, {count})]"),
        "event" if !is_input => "[out][optional][alloc]".into(),
        _ if !is_input && (name.starts_with("num_") || name.ends_with("_ret")) => "[out][optional]".into(),
        _ if is_input && (name.ends_with("properties") || name.ends_with("_props")) => {
            "[in][optional][pairs]".into()
        }
        _ if ty.is(Primitive::SIZE, 1) && (name.ends_with("origin") || &**name == "region") => {
            "[in][range(0, 3)]".into()
        }
        _ if name.contains("_work_") && has("work_dim") => {
            format!("[{}][optional][range(0, work_dim)]", if is_input { "in" } else { "out" })
        }
        _ if is_input && index.definition(ty).and_then(Type::record).is_some() => "[in]".into(),
        _ => "[address]".into(),
    }
}
