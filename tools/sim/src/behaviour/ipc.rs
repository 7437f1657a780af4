//! Handles for other processes. As with Intel's driver, each starts with a file descriptor, which
//! programs pass over a socket and patch. Opening one gives an object of the same kind that shares no state.

use std::ffi::{c_char, c_int};

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::context::{allocate, free};
use super::event::add_pool;
use crate::model::event::Traits;
use crate::model::model;
use crate::refusal::{Answer, Refusal};

type Bytes = [c_char; ZE_MAX_IPC_HANDLE_SIZE as usize];

#[derive(Clone, Copy)]
#[repr(C)]
struct Handle {
    descriptor: c_int,
    /// A pool's flags, or the type of an allocation.
    kind: u32,
    /// In events or in bytes.
    size: usize,
}

pub fn register(all: &mut Behaviours) {
    all.on(share_pool).on(open_pool).on(share_memory).on(open_memory).on(properties);
    all.on(|call: zeMemCloseIpcHandle| free(call.hContext, call.ptr.cast_mut()));
    all.on(|call: zeMemPutIpcHandle| Handle::read(call.handle.data).map(Handle::close));
    all.on(|call: zeEventPoolPutIpcHandle| Handle::read(call.hIpc.data).map(Handle::close));
}

impl Handle {
    fn write(kind: u32, size: usize) -> Answer<Bytes> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"ze_sim".as_ptr(), libc::MFD_CLOEXEC) };
        Refusal::Status(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY).unless(descriptor >= 0)?;
        let mut bytes: Bytes = [0; _];
        // SAFETY: a handle has no padding, and is smaller than the bytes.
        unsafe { bytes.as_mut_ptr().cast::<Self>().write_unaligned(Self { descriptor, kind, size }) };
        Ok(bytes)
    }

    fn read(bytes: Bytes) -> Answer<Self> {
        // SAFETY: any bytes make a handle, and any number may be asked about.
        let (handle, is_open) = unsafe {
            let handle = bytes.as_ptr().cast::<Self>().read_unaligned();
            (handle, libc::fcntl(handle.descriptor, libc::F_GET_SEALS) >= 0)
        };
        Refusal::argument("an IPC handle that is made up, or whose descriptor is not this process's")
            .unless(is_open && handle.size > 0)?;
        Ok(handle)
    }

    fn close(self) {
        // SAFETY: the program gives the descriptor back.
        unsafe { libc::close(self.descriptor) };
    }
}

unsafe fn properties(call: zeDriverGetIpcProperties) -> Answer {
    output(call.pIpcProperties)?.flags = ZE_IPC_PROPERTY_FLAG_MEMORY | ZE_IPC_PROPERTY_FLAG_EVENT_POOL;
    Ok(())
}

unsafe fn share_pool(call: zeEventPoolGetIpcHandle) -> Answer {
    let pool = *model().event_pools.get(call.hEventPool)?;
    Refusal::argument("a pool was shared without the IPC flag")
        .unless(pool.flags.contains(ZE_EVENT_POOL_FLAG_IPC))?;
    create(call.phIpc, || {
        Ok(ze_ipc_event_pool_handle_t { data: Handle::write(pool.flags.0, pool.capacity as usize)? })
    })
}

unsafe fn open_pool(call: zeEventPoolOpenIpcHandle) -> Answer {
    let handle = Handle::read(call.hIpc.data)?;
    let (flags, capacity) = (ze_event_pool_flags_t(handle.kind), handle.size as u32);
    create(call.phEventPool, || {
        add_pool(Traits { context: call.hContext, flags, counter_based: None, capacity })
    })
}

unsafe fn share_memory(call: zeMemGetIpcHandle) -> Answer {
    let model = model();
    let allocation = model
        .memory
        .find(call.ptr)
        .ok_or(Refusal::argument("an IPC handle for what is not an allocation"))?;
    create(call.pIpcHandle, || {
        Ok(ze_ipc_mem_handle_t { data: Handle::write(allocation.kind.0, allocation.layout.size())? })
    })
}

unsafe fn open_memory(call: zeMemOpenIpcHandle) -> Answer {
    let handle = Handle::read(call.handle.data)?;
    create(call.pptr, || allocate(call.hContext, ze_memory_type_t(handle.kind), handle.size, 0))
}
