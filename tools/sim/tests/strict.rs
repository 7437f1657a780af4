//! The driver on its own, with no loader: it runs what it is given, and refuses what the spec forbids.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each call passes live pointers, or null")]

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use ze_tracing::rt::{Function, Library, restore};
use ze_tracing::*;

struct Driver {
    handle: ze_driver_handle_t,
    look_up: ze_pfnDriverGetExtensionFunctionAddress_t,
}

static DRIVER: LazyLock<Driver> = LazyLock::new(|| unsafe {
    type Getter = unsafe extern "C" fn(ze_api_version_t, *mut ze_driver_dditable_t) -> ze_result_t;
    let library = Library::open(layergen_harness::sim()).expect("the driver loads");
    // The other threads read the environment only through std, which locks it.
    std::env::set_var("ZET_ENABLE_METRICS", "1");
    let (mut table, mut handle) = Default::default();
    library.function::<Getter>(c"zeGetDriverProcAddrTable").unwrap()(ZE_API_VERSION_CURRENT, &raw mut table);
    table.pfnGet.unwrap()(&mut 1, &raw mut handle);
    Driver { handle, look_up: table.pfnGetExtensionFunctionAddress.unwrap() }
});

fn call<F: Function>(arguments: F) -> F::Output {
    let mut address = null_mut();
    unsafe {
        (DRIVER.look_up)(DRIVER.handle, F::NAME.as_ptr(), &raw mut address);
        arguments.forward(restore(address.cast()).expect("every function can be looked up"))
    }
}

#[track_caller]
fn ok(arguments: impl Function<Output = ze_result_t>) {
    assert_eq!(call(arguments), ZE_RESULT_SUCCESS, "{arguments:?}");
}

#[track_caller]
fn make<T: Default, F: Function<Output = ze_result_t>>(ask: impl FnOnce(*mut T) -> F) -> T {
    let mut made = T::default();
    ok(ask(&raw mut made));
    made
}

struct Gpu {
    device: ze_device_handle_t,
    context: ze_context_handle_t,
    immediate: ze_command_list_handle_t,
}

impl Gpu {
    fn new() -> Self {
        let (mut one, driver, context_desc, queue_desc) =
            (1, DRIVER.handle, Default::default(), Default::default());
        let device = make(|out| zeDeviceGet { hDriver: driver, pCount: &raw mut one, phDevices: out });
        let context = make(|out| zeContextCreate { hDriver: driver, desc: &context_desc, phContext: out });
        let immediate = make(|out| zeCommandListCreateImmediate {
            hContext: context,
            hDevice: device,
            altdesc: &queue_desc,
            phCommandList: out,
        });
        Self { device, context, immediate }
    }

    fn event(&self, flags: ze_event_pool_flags_t) -> (ze_event_pool_handle_t, ze_event_handle_t) {
        let (pool_desc, desc) =
            (ze_event_pool_desc_t { flags, count: 1, ..Default::default() }, Default::default());
        let pool = make(|out| zeEventPoolCreate {
            hContext: self.context,
            desc: &pool_desc,
            numDevices: 0,
            phDevices: null_mut(),
            phEventPool: out,
        });
        (pool, make(|out| zeEventCreate { hEventPool: pool, desc: &desc, phEvent: out }))
    }

    fn memory(&self, size: usize) -> *mut c_void {
        let desc = Default::default();
        make(|pptr| zeMemAllocHost { hContext: self.context, host_desc: &desc, size, alignment: 0, pptr })
    }

    fn fill(&self, ptr: *mut c_void, size: usize) -> zeCommandListAppendMemoryFill {
        zeCommandListAppendMemoryFill {
            hCommandList: self.immediate,
            ptr,
            pattern: c"ab".as_ptr().cast(),
            pattern_size: 2,
            size,
            hSignalEvent: ze_event_handle_t::NULL,
            numWaitEvents: 0,
            phWaitEvents: null_mut(),
        }
    }
}

const PLAIN: ze_event_pool_flags_t = ZE_EVENT_POOL_FLAG_HOST_VISIBLE;

#[test]
fn a_command_waits_for_its_events_and_takes_its_known_time() {
    let gpu = Gpu::new();
    let ((_, mut gate), (_, done)) = (gpu.event(PLAIN), gpu.event(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP));
    let memory = gpu.memory(15_000);
    let start = || unsafe { memory.cast::<[u8; 3]>().read() };
    ok(zeCommandListAppendMemoryFill {
        hSignalEvent: done,
        numWaitEvents: 1,
        phWaitEvents: &raw mut gate,
        ..gpu.fill(memory, 15_000)
    });
    assert_eq!(call(zeEventHostSynchronize { hEvent: done, timeout: 1_000_000 }), ZE_RESULT_NOT_READY);
    assert_eq!(start(), [0; 3]);

    ok(zeEventHostSignal { hEvent: gate });
    ok(zeEventHostSynchronize { hEvent: done, timeout: u64::MAX });
    assert_eq!(&start(), b"aba");
    let stamps = make(|dstptr| zeEventQueryKernelTimestamp { hEvent: done, dstptr }).global;
    // 1250 ns at 19.2 MHz.
    assert_eq!(stamps.kernelEnd.wrapping_sub(stamps.kernelStart) as u32, 24);

    ok(zeEventHostReset { hEvent: done });
    assert_eq!(
        call(zeEventQueryKernelTimestamp { hEvent: done, dstptr: &mut Default::default() }),
        ZE_RESULT_NOT_READY
    );
}

#[test]
fn a_host_function_may_call_the_driver() {
    unsafe extern "C-unwind" fn signal(event: *mut c_void) {
        ok(zeEventHostSignal { hEvent: ze_event_handle_t(event) });
    }
    let gpu = Gpu::new();
    let (_, event) = gpu.event(PLAIN);
    ok(zeCommandListAppendHostFunction {
        hCommandList: gpu.immediate,
        pfnHostFunction: Some(signal),
        pUserData: event.0,
        pNext: null(),
        hSignalEvent: ze_event_handle_t::NULL,
        numWaitEvents: 0,
        phWaitEvents: null_mut(),
    });
    ok(zeCommandListHostSynchronize { hCommandList: gpu.immediate, timeout: u64::MAX });
    ok(zeEventQueryStatus { hEvent: event });
}

#[test]
fn misuse_of_events_is_refused() {
    let (pool, event) = Gpu::new().event(PLAIN);
    ok(zeEventHostSignal { hEvent: event });
    let query = zeEventQueryKernelTimestamp { hEvent: event, dstptr: &mut Default::default() };
    assert_eq!(call(query), ZE_RESULT_ERROR_INVALID_ARGUMENT);
    assert_eq!(call(zeEventPoolDestroy { hEventPool: pool }), ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
    ok(zeEventDestroy { hEvent: event });
    assert_eq!(call(zeEventQueryStatus { hEvent: event }), ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
}

#[test]
fn misuse_of_counter_based_events_is_refused() {
    let (gpu, desc) = (Gpu::new(), Default::default());
    let event = make(|out| zeEventCounterBasedCreate {
        hContext: gpu.context,
        hDevice: gpu.device,
        desc: &desc,
        phEvent: out,
    });
    assert_eq!(call(zeEventHostReset { hEvent: event }), ZE_RESULT_ERROR_INVALID_ARGUMENT);
    let out_of_order = zeCommandListAppendSignalEvent { hCommandList: gpu.immediate, hEvent: event };
    assert_eq!(call(out_of_order), ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

#[test]
fn misuse_of_memory_and_lists_is_refused() {
    let (gpu, list_desc, queue_desc) = (Gpu::new(), Default::default(), Default::default());
    let (context, device, memory) = (gpu.context, gpu.device, gpu.memory(8));
    assert_eq!(call(gpu.fill(memory, 10)), ZE_RESULT_ERROR_INVALID_SIZE);

    let mut list = make(|out| zeCommandListCreate {
        hContext: context,
        hDevice: device,
        desc: &list_desc,
        phCommandList: out,
    });
    let queue = make(|out| zeCommandQueueCreate {
        hContext: context,
        hDevice: device,
        desc: &queue_desc,
        phCommandQueue: out,
    });
    let execute = zeCommandQueueExecuteCommandLists {
        hCommandQueue: queue,
        numCommandLists: 1,
        phCommandLists: &raw mut list,
        hFence: ze_fence_handle_t::NULL,
    };
    assert_eq!(call(execute), ZE_RESULT_ERROR_INVALID_ARGUMENT);
    ok(zeCommandListClose { hCommandList: list });
    ok(execute);
    let late = zeCommandListAppendMemoryFill { hCommandList: list, ..gpu.fill(memory, 8) };
    assert_eq!(call(late), ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

#[test]
fn a_metric_query_needs_an_active_event_based_group() {
    let Gpu { device, context, immediate } = Gpu::new();
    let mut groups = [zet_metric_group_handle_t::NULL; 2];
    ok(zetMetricGroupGet { hDevice: device, pCount: &mut 2, phMetricGroups: groups.as_mut_ptr() });
    let [time_based, mut event_based] = groups;
    let desc = zet_metric_query_pool_desc_t { count: 1, ..Default::default() };
    let pool = |group, out| zetMetricQueryPoolCreate {
        hContext: context,
        hDevice: device,
        hMetricGroup: group,
        desc: &desc,
        phMetricQueryPool: out,
    };
    assert_eq!(call(pool(time_based, &mut Default::default())), ZE_RESULT_ERROR_INVALID_ARGUMENT);
    assert_eq!(call(pool(event_based, &mut Default::default())), ZE_RESULT_ERROR_NOT_AVAILABLE);

    let activate = zetContextActivateMetricGroups {
        hContext: context,
        hDevice: device,
        count: 1,
        phMetricGroups: &raw mut event_based,
    };
    ok(activate);
    let pool = make(|out| pool(event_based, out));
    let query = make(|out| zetMetricQueryCreate { hMetricQueryPool: pool, index: 0, phMetricQuery: out });
    ok(zetContextActivateMetricGroups { count: 0, ..activate });
    let begin = zetCommandListAppendMetricQueryBegin { hCommandList: immediate, hMetricQuery: query };
    assert_eq!(call(begin), ZE_RESULT_ERROR_NOT_AVAILABLE);
}

#[test]
fn other_functions_hand_out_distinct_handles() {
    let (gpu, desc) = (Gpu::new(), Default::default());
    let sampler = || {
        make(|out| zeSamplerCreate {
            hContext: gpu.context,
            hDevice: gpu.device,
            desc: &desc,
            phSampler: out,
        })
    };
    let (first, second) = (sampler(), sampler());
    assert!(!first.is_null() && first != second);
}
