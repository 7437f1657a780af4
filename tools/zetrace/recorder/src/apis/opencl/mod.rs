//! Names OpenCL's kernels and devices, and times its work, beneath the layer and so unseen by the trace.
//!
//! For timing, each queue gets profiling switched on, and each command an event, which is read once the command is complete.
//! `docs/opencl.md` has the design.
//!
//! # Locks
//! There is one. It is never held during a call to the driver, which may run the program's callbacks.

mod clock;
mod commands;
mod driver;
mod memory;
mod naming;
mod pending;
mod queues;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::fs;
use std::sync::Mutex;

use cl_tracing::rt::{Api as _, Function, Visitor};
use cl_tracing::*;
use once_cell::race::OnceBox;
use zetrace_format::api::Api;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::schema::Schema;

use self::clock::Offset;
use self::commands::Commands;
use self::memory::Allocations;
use self::naming::NewKernels;
use self::pending::{Pending, Releases};
use self::queues::{Disguised, Queue};
use crate::capture::stream::{Stream, built_in_schema};
use crate::os::shared::{PerProcess, lock};
use crate::os::{heap, libraries};
use crate::timing;
use crate::timing::hook::{ByMeaning, Wrap, wrap};

pub const NAME: &str = "cl";

static KNOWN: PerProcess<Mutex<Known>> = PerProcess::new();

/// What is known of the program's objects.
#[derive(Default)]
struct Known {
    /// A queue stays until another has its address, since its events may outlive it.
    queues: BTreeMap<cl_command_queue, Queue>,
    /// The commands whose events we hold.
    commands: BTreeMap<cl_event, Pending>,
    /// Those of them whose end the driver has not been asked to report.
    unwatched: BTreeSet<cl_event>,
    /// The queues with commands that are not collected yet.
    busy: BTreeSet<cl_command_queue>,
    /// The one that a wait has looked at last.
    swept_queue: Option<cl_command_queue>,
    offsets: BTreeMap<cl_device_id, Offset>,
    allocations: Allocations,
}

fn with<T>(look: impl FnOnce(&mut Known) -> Option<T>) -> Option<T> {
    look(&mut lock(KNOWN.get_or_make(Mutex::default)))
}

fn stream() -> Option<&'static Stream> {
    Stream::named(NAME)
}

fn schema() -> &'static Schema {
    built_in_schema(NAME)
}

pub fn forget() {
    KNOWN.forget();
}

/// The function that the layer is to call in place of `address`.
///
/// # Safety
/// `address` is that of the function of this name.
pub unsafe fn interpose(name: &CStr, address: *mut c_void) -> *mut c_void {
    static HOOKS: OnceBox<Hooks> = OnceBox::new();
    // SAFETY: the caller vouches for the address.
    unsafe {
        driver::remember(name, address);
        HOOKS.get_or_init(choose_hooks).0.get(name).map_or(address, |wrap| wrap(address))
    }
}

#[derive(Default)]
struct Hooks(BTreeMap<&'static CStr, Wrap>);

impl Visitor for Hooks {
    fn visit<F: Function>(&mut self) {
        if commands::needs_hook(&schema().functions[F::INDEX]) {
            self.0.insert(F::NAME, wrap::<F, ByMeaning<Commands>>());
        }
    }
}

fn choose_hooks() -> Box<Hooks> {
    let mut all = Box::<Hooks>::default();
    macro_rules! add {
        ($hook:ident: $($function:ident),+) => {$(
            all.0.insert($function::NAME, wrap::<$function, $hook>());
        )+};
    }
    add!(NewKernels: clCreateKernel, clCloneKernel, clCreateKernelsInProgram);
    add!(Disguised: clCreateCommandQueue, clCreateCommandQueueWithProperties, clCreateCommandQueueWithPropertiesKHR);
    if timing::is_wanted() {
        cl_tracing::Api::visit(&mut *all);
        add!(Disguised: clSetCommandQueueProperty, clGetCommandQueueInfo, clGetContextInfo, clGetEventInfo, clGetEventProfilingInfo);
        add!(Releases: clReleaseCommandQueue, clReleaseContext, clReleaseMemObject);
    }
    all
}

/// Records a loss if a loader ignores layers. One that takes them has the name of their variable in it.
pub fn check_loaders() {
    const VARIABLE: &[u8] = b"OPENCL_LAYERS";
    let (Some(stream), Some(api)) = (stream(), Api::named(NAME)) else { return };
    let mut loaders = Vec::new();
    libraries::find(|library| {
        if api.libraries.iter().any(|name| library.name_starts_with(name)) && heap::prepare().is_ok() {
            loaders.push(library.path.to_owned());
        }
        None::<()>
    });
    let ignores_layers = |bytes: Vec<u8>| !bytes.windows(VARIABLE.len()).any(|window| window == VARIABLE);
    if loaders.iter().flat_map(fs::read).any(ignores_layers) {
        stream.sink.count_loss(Lost::Calls, Cause::LayersIgnored);
    }
}
