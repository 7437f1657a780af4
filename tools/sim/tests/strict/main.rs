//! The driver on its own, with no loader: it runs what it is given, and refuses what the spec forbids.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each call passes live pointers, or null")]

mod every_function;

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
fn timestamp_queries_are_refused_on_a_copy_engine() {
    let (gpu, desc) = (Gpu::new(), ze_command_queue_desc_t { ordinal: 1, ..Default::default() });
    let (_, mut event) = gpu.event(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP);
    let copier = make(|out| zeCommandListCreateImmediate {
        hContext: gpu.context,
        hDevice: gpu.device,
        altdesc: &desc,
        phCommandList: out,
    });
    let query = zeCommandListAppendQueryKernelTimestamps {
        hCommandList: gpu.immediate,
        numEvents: 1,
        phEvents: &raw mut event,
        dstptr: gpu.memory(32),
        pOffsets: null(),
        hSignalEvent: ze_event_handle_t::NULL,
        numWaitEvents: 0,
        phWaitEvents: null_mut(),
    };
    ok(query);
    assert_eq!(
        call(zeCommandListAppendQueryKernelTimestamps { hCommandList: copier, ..query }),
        ZE_RESULT_ERROR_INVALID_ARGUMENT
    );
}

#[test]
fn counter_based_flags_come_back_without_their_timestamps() {
    let gpu = Gpu::new();
    let desc = zex_counter_based_event_desc_t {
        flags: zex_counter_based_event_exp_flags_t(0x11),
        ..Default::default()
    };
    let event = make(|out| zexCounterBasedEventCreate2 {
        hContext: gpu.context,
        hDevice: gpu.device,
        desc: &desc,
        phEvent: out,
    });
    assert_eq!(make(|out| zeEventGetCounterBasedFlags { hEvent: event, pFlags: out }).0, 0x1);
}

#[test]
fn reserved_memory_is_usable_once_it_is_mapped() {
    let Gpu { device, context, .. } = Gpu::new();
    let page =
        make(|pagesize| zeVirtualMemQueryPageSize { hContext: context, hDevice: device, size: 1, pagesize });
    let size = 4 * page;
    let ptr = make(|pptr| zeVirtualMemReserve { hContext: context, pStart: null(), size, pptr }).cast_const();
    assert!(page == 65536 && ptr.addr().is_multiple_of(page));
    let access = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    ok(zeVirtualMemMap {
        hContext: context,
        ptr,
        size: page,
        hPhysicalMemory: Default::default(),
        offset: 0,
        access,
    });
    unsafe { ptr.cast_mut().write_bytes(7, page) };

    let (mut found, mut alike) = (Default::default(), 0);
    ok(zeVirtualMemGetAccessAttribute {
        hContext: context,
        ptr,
        size,
        access: &raw mut found,
        outSize: &raw mut alike,
    });
    assert_eq!((found, alike), (access, page));
    ok(zeVirtualMemFree { hContext: context, ptr, size });
    assert_eq!(call(zeVirtualMemUnmap { hContext: context, ptr, size }), ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

#[test]
fn an_ipc_handle_starts_with_a_descriptor_that_a_program_may_replace() {
    let gpu = Gpu::new();
    let (pool, _) = gpu.event(ZE_EVENT_POOL_FLAG_IPC);
    let mut handle = make(|out| zeEventPoolGetIpcHandle { hEventPool: pool, phIpc: out });
    let mut replace = |descriptor: fn(i32) -> i32| unsafe {
        let first = handle.data.as_mut_ptr().cast::<i32>();
        first.write_unaligned(descriptor(first.read_unaligned()));
        call(zeEventPoolOpenIpcHandle {
            hContext: gpu.context,
            hIpc: handle,
            phEventPool: &mut Default::default(),
        })
    };
    assert_eq!(replace(|descriptor| unsafe { libc::dup(descriptor) }), ZE_RESULT_SUCCESS);
    assert_eq!(replace(|_| -1), ZE_RESULT_ERROR_INVALID_ARGUMENT);
}

#[test]
fn the_global_offset_extension_is_listed() {
    let mut listed = [ze_driver_extension_properties_t::default(); 8];
    ok(zeDriverGetExtensionProperties {
        hDriver: DRIVER.handle,
        pCount: &mut 8,
        pExtensionProperties: listed.as_mut_ptr(),
    });
    assert!(
        listed
            .iter()
            .any(|it| unsafe { std::ffi::CStr::from_ptr(it.name.as_ptr()) }
                == c"ZE_experimental_global_offset")
    );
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
