//! An exception passes through the built layer. To the layer, this program's
//! panics are as foreign as C++ exceptions, and they need no C++ compiler.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{catch_unwind, resume_unwind};

use layergen_harness::layer;
use ze_tracing::rt::Library;
use ze_tracing::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Prologue,
    Driver,
    Epilogue,
}

thread_local!(static FAIL_IN: Cell<Option<Place>> = const { Cell::new(None) });

fn pass(place: Place) {
    if FAIL_IN.get() == Some(place) {
        resume_unwind(Box::new(place));
    }
}

extern "C-unwind" fn driver(_: ze_fence_handle_t) -> ze_result_t {
    pass(Place::Driver);
    ZE_RESULT_SUCCESS
}

extern "C-unwind" fn callback<const BEFORE: bool>(
    _: *mut ze_fence_reset_params_t,
    _: ze_result_t,
    _: *mut c_void,
    _: *mut *mut c_void,
) {
    pass(if BEFORE { Place::Prologue } else { Place::Epilogue });
}

type Getter<Table> = unsafe extern "C" fn(ze_api_version_t, &mut Table) -> ze_result_t;

#[test]
fn an_exception_reaches_the_application_and_the_thread_is_traced_again() {
    let mut fences = ze_fence_dditable_t { pfnReset: Some(driver), ..Default::default() };
    let (mut tracers, mut tracer) = (zel_tracer_dditable_t::default(), zel_tracer_handle_t::NULL);
    let [mut prologues, mut epilogues] = [ze_callbacks_t::default(); 2];
    prologues.Fence.pfnResetCb = Some(callback::<true>);
    epilogues.Fence.pfnResetCb = Some(callback::<false>);
    let ok = |result| assert_eq!(result, ZE_RESULT_SUCCESS);

    // SAFETY: the exports have these types, and every pointer is to a live value.
    unsafe {
        let layer = Library::open(layer()).unwrap();
        ok(layer.function::<Getter<_>>(c"zeGetFenceProcAddrTable").unwrap()(ZE_API_VERSION_1_0, &mut fences));
        ok(layer.function::<Getter<_>>(c"zelGetTracerApiProcAddrTable").unwrap()(
            ZE_API_VERSION_1_0,
            &mut tracers,
        ));
        ok(tracers.pfnCreate.unwrap()(&zel_tracer_desc_t::default(), &mut tracer));
        ok(tracers.pfnSetPrologues.unwrap()(tracer, &mut prologues));
        ok(tracers.pfnSetEpilogues.unwrap()(tracer, &mut epilogues));
        ok(tracers.pfnSetEnabled.unwrap()(tracer, 1));

        // A callback that throws also shows that the failure before it left the thread traced.
        for place in [Place::Prologue, Place::Driver, Place::Epilogue, Place::Prologue] {
            FAIL_IN.set(Some(place));
            let thrown = catch_unwind(|| fences.pfnReset.unwrap()(ze_fence_handle_t::NULL)).unwrap_err();
            assert_eq!(thrown.downcast_ref(), Some(&place));
        }
        ok(tracers.pfnSetEnabled.unwrap()(tracer, 0));
        ok(tracers.pfnDestroy.unwrap()(tracer));
    }
}
