//! Runs the recorder's own code between a layer and the driver.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use ze_tracing::rt::lookup::{self, Around};
use ze_tracing::rt::{self, Function};
use zetrace_format::layout::integer;
use zetrace_format::schema::Schema;

use crate::capture::driver_time::HookedCall;
use crate::capture::live::LiveCall;
use crate::os::aside::WayBack;
use crate::os::guard::{guarded, guarded_aside};
use crate::os::heap;

/// Makes the program's call, with these arguments. The call's start in the trace is known only afterwards.
pub type Next<'a, F> = &'a mut dyn FnMut(F) -> <F as Function>::Output;

/// What is done around a function.
pub trait Hook<F: Function> {
    /// # Safety
    /// The arguments keep the function's contract. After a success, the pointers to outputs are valid.
    unsafe fn around(call: F, next: Next<'_, F>) -> F::Output;
}

/// Keeps a hook from showing in the program, and in the call's duration.
struct Shielded<H>(PhantomData<H>);

impl<F: Function, H: Hook<F>> Around<F> for Shielded<H> {
    #[inline(never)]
    unsafe fn call(next: F::Pointer, call: F) -> F::Output {
        let mut result = rt::zeroed::<F>();
        shield(F::NAME, &mut |has_memory, as_program| {
            let mut next = |call: F| {
                let mut result = rt::zeroed::<F>();
                // SAFETY: the program vouches for the arguments, and each hook for what it changes.
                as_program(&mut || result = unsafe { call.forward(next) });
                result
            };
            // Without memory, what this call makes stays unknown, and work on it is counted as not timed.
            // SAFETY: as above.
            result = if has_memory { unsafe { H::around(call, &mut next) } } else { next(call) };
        });
        result
    }
}

/// Runs a call to the driver as the program's own.
type AsProgram<'a> = &'a mut dyn FnMut(&mut dyn FnMut());

/// Out of line, since each function of an API has a copy of its caller.
#[inline(never)]
fn shield(function: &CStr, hook: &mut dyn FnMut(bool, AsProgram<'_>)) {
    guarded_aside(|_, way_back: &mut WayBack<'_, '_>| {
        let mut call = HookedCall::of(function);
        hook(heap::prepare().is_ok(), &mut |driver| way_back.run(|| call.time(driver)));
    });
}

/// Given the address of a function, gives that of the function with a hook around it.
pub type Wrap = unsafe fn(*mut c_void) -> *mut c_void;

pub fn wrap<F: Function, H: Hook<F>>() -> Wrap {
    lookup::wrapper::<F, Shielded<H>>
}

/// One piece of code for all functions of an API, which goes by what each function means.
pub trait Follower {
    /// Of the API that the recorder is built with.
    fn schema() -> &'static Schema;

    /// `next` makes the call with the arguments as they are then, and gives its result. So does this.
    ///
    /// # Safety
    /// As for [`Hook::around`].
    unsafe fn follow(name: &'static CStr, call: LiveCall<'static>, next: &mut dyn FnMut() -> u64) -> u64;
}

/// The hook of a [`Follower`], for a function whose result is nothing, a number or a pointer.
pub struct ByMeaning<T>(PhantomData<T>);

impl<F: Function, T: Follower> Hook<F> for ByMeaning<T> {
    unsafe fn around(mut call: F, next: Next<'_, F>) -> F::Output {
        let (call, mut result) = (&raw mut call, rt::zeroed::<F>());
        let size = size_of::<F::Output>().min(size_of::<u64>());
        // SAFETY: a layer numbers its functions as its schema does, and `params` has a pointer to each argument.
        // A number or a pointer has no padding, and any bytes make one.
        unsafe {
            let params = F::params(call);
            let number = follow::<T>(F::NAME, F::INDEX, (&raw const params).cast(), &mut || {
                let result = next(call.read());
                integer(std::slice::from_raw_parts((&raw const result).cast(), size))
            });
            (&raw mut result).cast::<u8>().copy_from_nonoverlapping(number.to_le_bytes().as_ptr(), size);
        }
        result
    }
}

/// Out of line, since each function of an API has a copy of its caller.
#[inline(never)]
unsafe fn follow<T: Follower>(
    name: &'static CStr,
    index: usize,
    params: *const *const u8,
    next: &mut dyn FnMut() -> u64,
) -> u64 {
    let schema = T::schema();
    // SAFETY: the caller passes the arguments of that function.
    guarded(|memory| unsafe {
        T::follow(name, LiveCall::new(schema, &schema.functions[index], params, memory), next)
    })
}
