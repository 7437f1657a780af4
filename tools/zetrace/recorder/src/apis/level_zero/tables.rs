//! Which hook each function has.

use std::ffi::CStr;

use ze_tracing::rt::Function;

use crate::timing::hook::{self, Hook, Wrap};

/// By `Function::INDEX`, each with its function's name.
#[derive(Default)]
pub struct Hooks(Vec<Option<(&'static CStr, Wrap)>>);

impl Hooks {
    /// A function keeps its first hook.
    pub fn add<F: Function, H: Hook<F>>(&mut self) {
        self.put(F::INDEX, F::NAME, hook::wrap::<F, H>());
    }

    #[inline(never)]
    fn put(&mut self, index: usize, name: &'static CStr, wrap: Wrap) {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index].get_or_insert((name, wrap));
    }

    pub fn at(&self, index: usize) -> Option<Wrap> {
        self.0.get(index)?.map(|(_, wrap)| wrap)
    }

    pub fn named(&self, name: &CStr) -> Option<Wrap> {
        self.0.iter().flatten().find(|(known, _)| *known == name).map(|&(_, wrap)| wrap)
    }
}
