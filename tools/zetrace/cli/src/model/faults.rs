//! The rules that a single call can break.

use std::rc::Rc;

use zetrace_format::Call;
use zetrace_format::layout::integer;
use zetrace_format::schema::{Schema, Shape};

use super::CallSite;
use super::objects::Object;
use super::roles::Typed;

#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    UseAfterDestroy,
    DoubleFree,
    WrongContext,
    WrongStype,
    PendingWork,
    EndlessWait,
    Leak,
}

pub(crate) struct Fault {
    pub rule: Rule,
    pub text: String,
    /// The other call that is involved, and what it did.
    pub earlier: Option<(&'static str, CallSite)>,
}

pub(super) fn use_after_release(object: &Object, is_released_again: bool) -> Option<Fault> {
    let (rule, text) = if is_released_again {
        (Rule::DoubleFree, format!("{object} is released twice"))
    } else {
        (Rule::UseAfterDestroy, format!("{object} is used after it was destroyed"))
    };
    Some(Fault { rule, text, earlier: Some(("released by", object.released_by.get()?.clone())) })
}

/// The first object that has a context sets it.
pub(super) fn mixed_contexts(objects: &[Rc<Object>]) -> Option<Fault> {
    let mut placed = objects.iter().filter_map(|object| Some((object, object.context()?)));
    let (first, context) = placed.next()?;
    let (stranger, other) = placed.find(|(_, other)| other.address != context.address)?;
    let place =
        if Rc::ptr_eq(first, context) { context.to_string() } else { format!("{first} of {context}") };
    Some(Fault {
        rule: Rule::WrongContext,
        text: format!("{stranger} belongs to {other}, and is used with {place}"),
        earlier: stranger.birth.made_by.clone().map(|call| ("made by", call)),
    })
}

impl Typed {
    /// The first `stype` in the parameter's structs that is not theirs.
    pub fn wrong_stype(&self, schema: &Schema, call: &Call<'_>) -> Option<u32> {
        let bytes = call.input(self.param).or(call.output(self.param))?;
        let structs = bytes.chunks_exact((schema[self.ty].size as usize).max(size_of::<u32>()));
        structs.map(|bytes| integer(bytes) as u32).find(|stype| !self.stypes.contains(stype))
    }

    pub(super) fn fault(&self, schema: &Schema, call: &Call<'_>) -> Option<Fault> {
        let found = self.wrong_stype(schema, call)?;
        let Shape::Struct(members) = &schema[self.ty].is else { return None };
        let Shape::Enum(names) = &schema[members.first()?.ty].is else { return None };
        let name = |stype: u32| names.get(&stype.into()).cloned().unwrap_or(format!("{stype:#x}"));
        let param = &call.function.params[self.param].name;
        let text = format!("`{param}` has the stype {}, and must have {}", name(found), name(self.stypes[0]));
        Some(Fault { rule: Rule::WrongStype, text, earlier: None })
    }
}
