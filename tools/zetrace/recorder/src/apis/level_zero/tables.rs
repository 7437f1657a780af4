//! Which hook each function has.

use std::ffi::CStr;
use std::marker::PhantomData;

use ze_tracing::rt::lookup::Around;
use ze_tracing::rt::{self, Function, Handler, RawFn};

use crate::timing::hook::{self, Hook, Shielded, Wrap};

pub struct Hooked {
    name: &'static CStr,
    /// What goes into the function's slot.
    pub entry: RawFn,
    /// For what a look-up returns.
    pub wrap: Wrap,
}

/// By `Function::INDEX`.
#[derive(Default)]
pub struct Hooks(Vec<Option<Hooked>>);

impl Hooks {
    /// A function keeps its first hook.
    pub fn add<F: Function, H: Hook<F>>(&mut self) {
        // SAFETY: an entry is a function pointer.
        let entry = unsafe { rt::erase(F::entry::<InSlot<H>>()) };
        self.put(F::INDEX, Hooked { name: F::NAME, entry, wrap: hook::wrap::<F, H>() });
    }

    #[inline(never)]
    fn put(&mut self, index: usize, hooked: Hooked) {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index].get_or_insert(hooked);
    }

    pub fn at(&self, index: usize) -> Option<&Hooked> {
        self.0.get(index)?.as_ref()
    }

    pub fn named(&self, name: &CStr) -> Option<&Hooked> {
        self.0.iter().flatten().find(|hooked| hooked.name == name)
    }
}

struct InSlot<H>(PhantomData<H>);

impl<F: Function, H: Hook<F>> Handler<F> for InSlot<H> {
    unsafe fn handle(call: F) -> F::Output {
        let Some(next) = zetrace_level_zero::address::<F>() else { return F::UNSUPPORTED };
        // SAFETY: the program vouches for the arguments.
        unsafe { <Shielded<H> as Around<F>>::call(next, call) }
    }
}
