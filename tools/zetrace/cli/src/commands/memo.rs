//! Remembers what was written for recent calls. Programs loop, so most calls have the arguments and results of an earlier one.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use zetrace_format::{Call, Process};

use crate::model::Edition;

const SLOTS: usize = 512;
/// In bytes of arguments and results. It bounds the memory that a memo takes.
const LARGEST_CALL: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    process: usize,
    function: usize,
    edition: Edition,
    is_injected: bool,
}

#[derive(Clone, Default)]
struct Slot {
    key: Option<Key>,
    inputs: Vec<u8>,
    results: Vec<u8>,
    written: Vec<u8>,
}

pub(crate) struct Memo(Vec<Slot>);

impl Default for Memo {
    fn default() -> Self {
        Self(vec![Slot::default(); SLOTS])
    }
}

impl Memo {
    /// Appends what `write` appends. That must not depend on the call's time or thread.
    #[inline(always)]
    pub fn append(
        &mut self,
        out: &mut Vec<u8>,
        process: &Process,
        call: &Call<'_>,
        edition: Edition,
        write: impl FnOnce(&mut Vec<u8>),
    ) {
        let (inputs, results) = call.contents();
        let key = Key {
            process: process.index,
            function: call.function_index,
            edition,
            is_injected: call.is_injected,
        };
        let hash = FixedState::default().hash_one((key.process << 16 ^ key.function, inputs));
        let slot = &mut self.0[hash as usize % SLOTS];
        let is_finished = call.end.is_some();
        if is_finished
            && slot.key == Some(key)
            && is_same(&slot.inputs, inputs)
            && is_same(&slot.results, results)
        {
            return out.extend_from_slice(&slot.written);
        }
        let start = out.len();
        write(out);
        if is_finished && inputs.len() + results.len() <= LARGEST_CALL {
            slot.key = Some(key);
            inputs.clone_into(&mut slot.inputs);
            results.clone_into(&mut slot.results);
            out[start..].clone_into(&mut slot.written);
        }
    }
}

/// Most calls have no recorded results, and `memcmp` is slow on the dangling pointer of an empty vector.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len() && (one.is_empty() || one == other)
}
