//! The named values that a slice shows.

use zetrace_format::{Call, Process, Value};

use crate::commands::memo::Memo;
use crate::model::Edition;

#[derive(Clone, Copy)]
pub(super) enum Arguments<'a> {
    Listed(&'a [(&'a str, Value<'a>)]),
    /// Those of a call, which are decoded only if no recent call had the same.
    Of(&'a Process, &'a Call<'a>),
}

impl Arguments<'_> {
    /// Appends what `encode` appends. Besides the values, that may depend on the call's name and on the edition.
    #[inline(always)]
    pub fn append(
        self,
        out: &mut Vec<u8>,
        memo: &mut Memo,
        edition: Edition,
        encode: impl FnOnce(&mut Vec<u8>, &[(&str, Value<'_>)]),
    ) {
        match self {
            Self::Listed(values) => encode(out, values),
            Self::Of(process, call) => {
                memo.append(out, process, call, edition, |out| encode(out, &values_of(call)))
            }
        }
    }
}

pub(super) fn values_of<'a>(call: &Call<'a>) -> Vec<(&'a str, Value<'a>)> {
    // With room for those that may follow.
    let (mut values, outputs) = (Vec::with_capacity(call.function.params.len() + 3), call.outputs());
    call.for_each_argument(|name, value| values.push((name, value)));
    if !outputs.is_empty() {
        values.push(("outputs", Value::Struct(outputs)));
    }
    values.extend(call.result().map(|result| ("result", result)));
    if call.is_injected {
        values.push(("injected", Value::Unsigned(1)));
    }
    values
}
