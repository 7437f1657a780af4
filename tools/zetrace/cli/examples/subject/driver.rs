//! A driver and a loader in miniature: functions that misbehave on request, put behind the real layers.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ze_tracing::rt::{Function, Handler, Library};
use ze_tracing::*;

pub const TRACING: &str = "libze_tracing_layer.so.1";

/// Has a layer wrap a table, as a loader would.
pub fn wrap<T>(layer: &str, getter: &CStr, mut table: T) -> T {
    // SAFETY: every getter has this type.
    let result = unsafe {
        let library = Library::open(layer).expect("the layer is loaded, or on the path");
        let getter: unsafe extern "C" fn(u32, *mut T) -> ze_result_t = library.function(getter).unwrap();
        getter(API_VERSION, &raw mut table)
    };
    assert_eq!(result, ZE_RESULT_SUCCESS);
    table
}

/// A function that does nothing, and touches none of its arguments.
pub fn idle<F: Function<Output = ze_result_t>>() -> Option<F::Pointer> {
    struct Idle;
    impl<F: Function<Output = ze_result_t>> Handler<F> for Idle {
        unsafe fn handle(_: F) -> ze_result_t {
            ZE_RESULT_SUCCESS
        }
    }
    Some(F::entry::<Idle>())
}

/// Puts `$body` behind a layer, and gives the wrapper.
#[macro_export]
macro_rules! behind {
    ($layer:expr, $getter:literal, $table:ident . $slot:ident = $body:expr) => {
        $crate::driver::wrap($layer, $getter, $table { $slot: $body, ..Default::default() }).$slot.unwrap()
    };
}

/// A handle that is just a number.
pub fn numbered(number: usize) -> *mut c_void {
    std::ptr::without_provenance_mut(number)
}

/// A new number each time, from 0x1000 on.
pub fn fresh() -> *mut c_void {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    // Relaxed: it only counts.
    numbered(NEXT.fetch_add(0x10, Relaxed))
}
