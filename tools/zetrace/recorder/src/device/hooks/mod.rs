//! Which functions timing follows, and what each means to it.
#![allow(unsafe_op_in_unsafe_fn, reason = "a hook reads a call's outputs only after a success")]

mod appends;
mod objects;
mod waits;

use std::ffi::{CStr, c_void};

use ze_tracing::*;

use super::interpose::Hooks;
use crate::peek::Plain;
use crate::thread::peek;

pub fn register(all: &mut Hooks) {
    appends::register(all);
    objects::register(all);
    waits::register(all);
}

/// The appends that need no hook, since they signal no event.
const WITHOUT_EVENT: [&CStr; 16] = [
    c"zeCommandListAppendMemAdvise",
    c"zeCommandListAppendMemoryPrefetch",
    c"zeCommandListAppendWaitOnEvents",
    c"zetCommandListAppendMarkerExp",
    c"zetCommandListAppendMetricMemoryBarrier",
    c"zetCommandListAppendMetricQueryBegin",
    c"zetCommandListAppendMetricStreamerMarker",
    c"zexCommandListAppendJump",
    c"zexCommandListAppendLoadRegVariable",
    c"zexCommandListAppendMILoadRegImm",
    c"zexCommandListAppendMILoadRegMem",
    c"zexCommandListAppendMILoadRegReg",
    c"zexCommandListAppendMIMath",
    c"zexCommandListAppendMIStoreRegMem",
    c"zexCommandListAppendStoreRegVariable",
    c"zexCommandListAppendWriteToMemory",
];

/// Whether this is an append that a spec update has added, and that timing does not know.
pub fn is_unknown_append(all: &Hooks, name: &CStr) -> bool {
    name.to_string_lossy().contains("Append") && all.named(name).is_none() && !WITHOUT_EVENT.contains(&name)
}

/// Gives one hook to functions whose arguments have the same names.
macro_rules! around {
    ($all:ident: $($function:ident),+ => |$call:ident, $timing:ident, $driver:ident| $body:expr) => {$({
        struct Body;
        impl $crate::device::interpose::Hook<$function> for Body {
            unsafe fn around(
                $call: $function,
                $timing: &$crate::device::Timing,
                $driver: $crate::device::interpose::Driver<'_, $function>,
            ) -> ze_result_t {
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

use {after, around, before};

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it holds only integers and raw pointers.
        unsafe impl Plain for $type {}
    )*};
}
plain!(ze_base_desc_t, ze_command_list_desc_t, ze_command_queue_desc_t, ze_command_list_handle_t);
plain!(ze_event_pool_desc_t, ze_event_pool_counter_based_exp_desc_t, ze_event_counter_based_desc_t);
plain!(ze_group_count_t, ze_copy_region_t);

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

#[cfg(test)]
mod tests {
    use std::ffi::CString;

    use layergen_harness::oracle::Oracle;
    use zetrace_format::schema::{BUILT_IN, Schema};

    use super::*;

    /// Timestamps would otherwise be read from an event that another command has signalled since.
    #[test]
    fn every_append_that_signals_an_event_has_a_hook() {
        let (schema, mut all) = (Schema::parse(BUILT_IN.as_bytes()).unwrap(), Hooks::default());
        register(&mut all);
        // `spec update` lists the functions of a newer spec as left to do.
        let measured = Oracle::pinned().functions;
        for function in schema.functions.iter().filter(|function| function.name.contains("Append")) {
            let name = CString::new(&*function.name).unwrap();
            let has_event = function.params.iter().any(|param| schema[param.ty].name == "ze_event_handle_t");
            assert!(!(has_event && WITHOUT_EVENT.contains(&&*name)), "{name:?}");
            if function.name.starts_with("zex") || measured.contains_key(&function.name) {
                assert!(!is_unknown_append(&all, &name), "{name:?}");
            }
        }
        assert!(is_unknown_append(&all, c"zeCommandListAppendChime"));
    }
}
