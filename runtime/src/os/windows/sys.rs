//! The few calls of Windows that std lacks. Declared here so that a vendored layer has no dependency.

use std::ffi::{c_char, c_int, c_void};

pub(super) const MODULE_PIN: u32 = 1;
pub(super) const MODULE_UNCHANGED_COUNT: u32 = 2;
pub(super) const MODULE_FROM_ADDRESS: u32 = 4;
pub(super) const LOAD_WITH_ALTERED_SEARCH_PATH: u32 = 8;
pub(super) const SYNCHRONIZE: u32 = 0x10_0000;
pub(super) const ERROR_INVALID_PARAMETER: u32 = 87;
pub(super) const DLL_THREAD_DETACH: u32 = 3;

/// `CONTEXT`
#[repr(C, align(16))]
pub(super) struct Registers([usize; 154]);

impl Registers {
    pub const ZEROES: Self = Self([0; _]);

    pub fn stack_pointer(&self) -> usize {
        self.0[19]
    }

    pub fn instruction_pointer(&self) -> usize {
        self.0[31]
    }
}

/// The start of `RUNTIME_FUNCTION`.
#[repr(C)]
pub(super) struct FunctionEntry {
    /// From the module's base.
    pub start: u32,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    pub(super) safe fn GetLastError() -> u32;
    pub(super) safe fn SetLastError(code: u32);
    pub(super) fn GetEnvironmentVariableA(name: *const c_char, value: *mut u8, room: u32) -> u32;
    pub(super) fn LoadLibraryExW(file: *const u16, reserved: *mut c_void, flags: u32) -> *mut c_void;
    pub(super) fn GetModuleHandleExW(flags: u32, name: *const u16, module: &mut *mut c_void) -> c_int;
    pub(super) fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, room: u32) -> u32;
    pub(super) fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    pub(super) safe fn GetCurrentProcess() -> *mut c_void;
    pub(super) fn ReadProcessMemory(
        process: *mut c_void,
        from: usize,
        to: *mut u8,
        length: usize,
        read: *mut usize,
    ) -> c_int;
    pub(super) safe fn OpenThread(access: u32, is_inherited: c_int, id: u32) -> *mut c_void;
    pub(super) fn WaitForSingleObject(handle: *mut c_void, milliseconds: u32) -> u32;
    pub(super) fn CloseHandle(handle: *mut c_void) -> c_int;
    pub(super) fn RtlCaptureContext(registers: *mut Registers);
    pub(super) fn RtlLookupFunctionEntry(
        code: usize,
        base: &mut usize,
        history: *mut c_void,
    ) -> Option<&'static FunctionEntry>;
    pub(super) fn RtlVirtualUnwind(
        handlers: u32,
        base: usize,
        code: usize,
        entry: &FunctionEntry,
        registers: &mut Registers,
        handler_data: &mut usize,
        frame: &mut usize,
        places: *mut c_void,
    ) -> *mut c_void;
}

// Not every SDK's import library has it.
#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    pub(super) safe fn RtlDllShutdownInProgress() -> u8;
}

unsafe extern "C" {
    pub(super) safe fn _errno() -> *mut c_int;
}
