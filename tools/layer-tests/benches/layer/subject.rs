//! What is measured: a kernel launch through a layer, through the floor, or straight into an empty driver.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use layergen_harness::{Cc, scratch, target};
use ze_tracing::rt::{Library, RawFn};
use ze_tracing::*;

pub type Launch = ze_pfnCommandListAppendLaunchKernel_t;
pub type Getter<Table> = unsafe extern "C" fn(ze_api_version_t, *mut Table) -> ze_result_t;
type Setter = unsafe extern "C" fn(zel_tracer_handle_t, zel_tracer_reg_t, RawFn) -> ze_result_t;

/// The functions of `fixture.c`.
pub struct Fixture {
    pub make_calls: extern "C" fn(Launch, u32),
    pub driver: Launch,
    pub floor: Launch,
    callback: RawFn,
}

fn fixture_file() -> PathBuf {
    target().join("scratch/bench-fixture/libfixture.so")
}

/// Comes before the first use of [`FIXTURE`], here or in a child.
pub fn compile_fixture() {
    scratch("bench-fixture");
    let flags = ["-O2", "-fno-stack-protector", "-falign-functions=64"];
    Cc::c("tools/layer-tests/benches/layer/fixture.c").args(flags).shared(fixture_file());
}

pub static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    // SAFETY: the library has no constructor, and its functions have these types.
    unsafe {
        let library = Library::open(fixture_file()).unwrap();
        Fixture {
            make_calls: library.function(c"make_calls").unwrap(),
            driver: library.function(c"driver").unwrap(),
            floor: library.function(c"bare_layer").unwrap(),
            callback: library.function(c"callback").unwrap(),
        }
    }
});

pub fn make_calls(launch: Launch, calls: u32) {
    (FIXTURE.make_calls)(launch, calls);
}

/// Who is listening.
pub struct Case {
    pub name: &'static str,
    tracers: usize,
    setter: &'static CStr,
    /// The least that Intel's cost over ours should be.
    pub target: f64,
}

const LAUNCH: &CStr = c"zelTracerCommandListAppendLaunchKernelRegisterCallback";
const OTHER: &CStr = c"zelTracerFenceResetRegisterCallback";

pub const ONE_TRACER: usize = 2;
pub const CASES: [Case; 4] = [
    Case { name: "no tracer enabled", tracers: 0, setter: LAUNCH, target: 25.0 },
    Case { name: "one tracer, on another function", tracers: 1, setter: OTHER, target: 20.0 },
    Case { name: "one tracer, prologue and epilogue", tracers: 1, setter: LAUNCH, target: 14.0 },
    Case { name: "four tracers", tracers: 4, setter: LAUNCH, target: 10.0 },
];

/// A tracing layer, in front of the empty driver.
pub struct Layer {
    library: Library,
    tracers: zel_tracer_dditable_t,
    launch: Launch,
}

pub fn ok(result: ze_result_t) {
    assert_eq!(result, ZE_RESULT_SUCCESS);
}

impl Layer {
    pub fn open(file: &Path) -> Self {
        let mut lists =
            ze_command_list_dditable_t { pfnAppendLaunchKernel: Some(FIXTURE.driver), ..Default::default() };
        let mut tracers = zel_tracer_dditable_t::default();
        // SAFETY: the exports have these types, and the tables are of the version asked for.
        unsafe {
            let (library, version) = (Library::open(file).unwrap(), ZE_API_VERSION_CURRENT);
            ok(library.function::<Getter<_>>(c"zeGetCommandListProcAddrTable").unwrap()(version, &mut lists));
            ok(library.function::<Getter<_>>(c"zelGetTracerApiProcAddrTable").unwrap()(
                version,
                &mut tracers,
            ));
            Self { library, tracers, launch: lists.pfnAppendLaunchKernel.unwrap() }
        }
    }

    /// Runs `measure` while the case's tracers are enabled.
    pub fn during<T>(&self, case: &Case, measure: impl FnOnce(Launch) -> T) -> T {
        let mut handles = vec![zel_tracer_handle_t::NULL; case.tracers];
        let set_enabled = self.tracers.pfnSetEnabled.unwrap();
        // SAFETY: the export has this type, and the callback writes only its instance data.
        unsafe {
            let set = self.library.function::<Setter>(case.setter).unwrap();
            for handle in &mut handles {
                ok(self.tracers.pfnCreate.unwrap()(&zel_tracer_desc_t::default(), handle));
                ok(set(*handle, ZEL_REGISTER_PROLOGUE, FIXTURE.callback));
                ok(set(*handle, ZEL_REGISTER_EPILOGUE, FIXTURE.callback));
                ok(set_enabled(*handle, 1));
            }
            let outcome = measure(self.launch);
            for handle in handles {
                ok(set_enabled(handle, 0));
                ok(self.tracers.pfnDestroy.unwrap()(handle));
            }
            outcome
        }
    }
}
