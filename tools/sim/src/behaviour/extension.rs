//! Functions found by name: those of the spec, one of the driver's own, and the hooks that trace it.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use ze_tracing::*;

use super::arguments::*;
use super::driver::check_driver;
use super::{Behaviours, conclude};
use crate::model::model;
use crate::refusal::{Answer, Refusal};

const ECHO: &CStr = c"zexSimEcho";

type Callback = unsafe extern "C-unwind" fn(*mut c_void, ze_result_t, *mut c_void, *mut *mut c_void);

/// What the tracing layer wants called around [`echo`].
#[derive(Clone, Copy)]
pub struct Hook {
    enabled: bool,
    prologue: Option<Callback>,
    epilogue: Option<Callback>,
    context: *mut c_void,
}

impl Hook {
    pub const NONE: Self = Self { enabled: false, prologue: None, epilogue: None, context: ptr::null_mut() };
}

pub fn register(all: &mut Behaviours) {
    all.on(look_up).on(look_up_for_sysman);
}

fn address(name: &CStr) -> Answer<*mut c_void> {
    let own = [
        (ECHO, echo as *mut c_void),
        (c"zelDriverSetLoaderCallbackForExtension", set_callbacks as *mut c_void),
        (c"zelDriverEnableTracing", enable_tracing as *mut c_void),
    ];
    let own = own.into_iter().find_map(|(known, address)| (known == name).then_some(address));
    own.or_else(|| Some(crate::exports::address(name)? as *mut c_void))
        .ok_or(Refusal::Status(ZE_RESULT_ERROR_INVALID_ARGUMENT))
}

unsafe fn look_up(call: zeDriverGetExtensionFunctionAddress) -> Answer {
    check_driver(call.hDriver)?;
    create(call.ppFunctionAddress, || address(string(call.name)?))
}

unsafe fn look_up_for_sysman(call: zesDriverGetExtensionFunctionAddress) -> Answer {
    create(call.ppFunctionAddress, || address(string(call.name)?))
}

/// Writes `value` to `out`.
unsafe extern "C-unwind" fn echo(mut value: u32, mut out: *mut u32) -> ze_result_t {
    #[repr(C)]
    struct Params(*mut u32, *mut *mut u32);

    // A copy, so that a prologue gets its epilogue and neither runs under the lock.
    let hook = model().echo;
    let mut params = Params(&raw mut value, &raw mut out);
    let mut instance = ptr::null_mut();
    let mut notify = |callback: Option<Callback>, result| {
        if let Some(callback) = callback.filter(|_| hook.enabled) {
            callback((&raw mut params).cast(), result, hook.context, &raw mut instance);
        }
    };
    notify(hook.prologue, ZE_RESULT_SUCCESS);
    let result = conclude(&ECHO.to_string_lossy(), put(out, value));
    notify(hook.epilogue, result);
    result
}

unsafe extern "C" fn set_callbacks(
    driver: ze_driver_handle_t,
    name: *const c_char,
    prologue: Option<Callback>,
    epilogue: Option<Callback>,
    context: *mut c_void,
) -> ze_result_t {
    let answer = check_driver(driver).and(string(name)).map(|name| {
        if name == ECHO {
            let hook = &mut model().echo;
            *hook = Hook { prologue, epilogue, context, ..*hook };
        }
    });
    conclude("zelDriverSetLoaderCallbackForExtension", answer)
}

extern "C" fn enable_tracing(driver: ze_driver_handle_t, enabled: ze_bool_t) -> ze_result_t {
    conclude("zelDriverEnableTracing", check_driver(driver).map(|()| model().echo.enabled = enabled != 0))
}
