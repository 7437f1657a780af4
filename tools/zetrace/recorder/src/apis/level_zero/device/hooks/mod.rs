//! Which functions timing follows, and what each means to it.
#![allow(unsafe_op_in_unsafe_fn, reason = "a hook reads a call's outputs only after a success")]

mod appends;
mod objects;
mod waits;

use std::ffi::c_void;

use ze_tracing::*;

use crate::apis::level_zero::tables::Hooks;
use crate::os::peek::Plain;
use crate::write::thread::peek;

pub fn register(all: &mut Hooks) {
    objects::register(all);
    waits::register(all);
    appends::register(all);
}

/// Gives one hook to functions whose arguments have the same names.
macro_rules! around {
    ($all:ident: $($function:ident),+ => |$call:ident, $timing:ident, $driver:ident| $body:expr) => {$({
        struct Body;
        impl $crate::timing::hook::Hook<$function> for Body {
            unsafe fn around($call: $function, $driver: $crate::timing::hook::Next<'_, $function>) -> ze_result_t {
                let Some(_inside) = $crate::os::aside::Inside::enter() else { return $driver($call) };
                let $timing = $crate::apis::level_zero::device::Timing::get();
                $body
            }
        }
        $all.add::<$function, Body>();
    })+};
}

/// A hook that runs before the driver.
macro_rules! before {
    ($all:ident: $($function:ident),+ => |$call:ident, $timing:ident| $body:expr) => {
        around!($all: $($function),+ => |$call, $timing, driver| {
            $body;
            driver($call)
        })
    };
}

/// A hook that runs once the driver has succeeded.
macro_rules! after {
    ($all:ident: $($function:ident),+ => |$call:ident, $timing:ident| $body:expr) => {
        around!($all: $($function),+ => |$call, $timing, driver| {
            let result = driver($call);
            if result == ZE_RESULT_SUCCESS {
                $body;
            }
            result
        })
    };
}

use after;
use around;
use before;

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it holds only integers and raw pointers.
        unsafe impl Plain for $type {}
    )*};
}
plain!(ze_base_desc_t, ze_command_list_desc_t, ze_command_queue_desc_t, ze_command_list_handle_t);
plain!(ze_event_pool_desc_t, ze_event_pool_counter_based_exp_desc_t, ze_event_counter_based_desc_t);

/// The struct of that type in a `pNext` chain, as far as the chain can be read.
fn find_in_chain(mut link: *const c_void, stype: ze_structure_type_t) -> Option<*const c_void> {
    // The limit ends a chain that loops.
    for _ in 0..64 {
        let header = peek(link.cast::<ze_base_desc_t>())?;
        if header.stype == stype {
            return Some(link);
        }
        link = header.pNext;
    }
    None
}
