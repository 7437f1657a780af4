//! Functions whose parameters depend on the version of their extension, which only the driver knows.

use std::ffi::{CStr, c_char, c_void};
use std::ops::RangeInclusive;
use std::ptr;

use super::SUCCESS;
use crate::core::layer::Layer;
use crate::core::lazy::Lazy;
use crate::os::{Library, restore};

const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const DEVICE_EXTENSIONS_WITH_VERSION: u32 = 0x1060;

/// Functions that have the layer's parameters in these versions of this extension.
pub struct Provisional {
    pub extension: &'static CStr,
    /// `None` if they are unknown.
    pub versions: Option<RangeInclusive<[u16; 3]>>,
    pub functions: &'static [&'static CStr],
}

/// `cl_name_version`
#[derive(Clone)]
#[repr(C)]
struct Extension {
    version: u32,
    name: [u8; 64],
}

/// `clGetDeviceIDs` and `clGetDeviceInfo` beneath the layer. Any loader's serve for any platform.
struct Queries {
    devices: unsafe extern "C" fn(*mut c_void, u64, u32, *mut *mut c_void, *mut u32) -> i32,
    device_info: unsafe extern "C" fn(*mut c_void, u32, usize, *mut Extension, *mut usize) -> i32,
}

static QUERIES: Lazy<Option<Queries>> = Lazy::new();

/// # Safety
/// `table` is a loader's dispatch table.
pub(super) unsafe fn remember(table: &[*mut c_void]) {
    QUERIES.get_or_make(|| {
        let &[_, _, devices, device_info, ..] = table else { return None };
        Library::keep_if_loaded(Library::file_of(devices)?);
        // SAFETY: the two slots have these types.
        unsafe {
            Some(Queries { devices: restore(devices.cast())?, device_info: restore(device_info.cast())? })
        }
    });
}

/// As [`Layer::wrap_found`], for a function that `platform` has handed out. That is null if the program has named none.
///
/// # Safety
/// As for [`Layer::wrap_found`], and `platform` is null or live.
pub unsafe fn wrap_found(
    layer: &Layer,
    all: &[Provisional],
    platform: *mut c_void,
    name: *const c_char,
    address: *mut *mut c_void,
) {
    let confirm = |name: &CStr| {
        let Some(Provisional { extension, versions, .. }) =
            all.iter().find(|it| it.functions.contains(&name))
        else {
            return Ok(());
        };
        // SAFETY: the caller vouches for the platform.
        let found = unsafe { versions_of(platform, extension) }.unwrap_or_default();
        let extension = extension.to_string_lossy();
        match found.iter().find(|version| versions.as_ref().is_none_or(|known| !known.contains(version))) {
            Some([major, minor, patch]) => Err(format!(
                "the driver has {extension} {major}.{minor}.{patch}, whose parameters may differ"
            )),
            None if found.is_empty() => {
                Err(format!("the driver does not say which version of {extension} it has"))
            }
            None => Ok(()),
        }
    };
    // SAFETY: the caller's contract.
    unsafe { layer.wrap_found_if(name, address, confirm) }
}

/// That of each device which has the extension.
///
/// # Safety
/// `platform` is null or live.
unsafe fn versions_of(platform: *mut c_void, extension: &CStr) -> Option<Vec<[u16; 3]>> {
    let queries = QUERIES.get()?.as_ref().filter(|_| !platform.is_null())?;
    let (mut count, mut versions) = (0, Vec::new());
    let works = |code| if code == SUCCESS { Some(()) } else { None };
    // SAFETY: the caller vouches for the platform, and each list has the room that is claimed.
    unsafe {
        works((queries.devices)(platform, DEVICE_TYPE_ALL, 0, ptr::null_mut(), &raw mut count))?;
        let mut devices = vec![ptr::null_mut(); count as usize];
        works((queries.devices)(platform, DEVICE_TYPE_ALL, count, devices.as_mut_ptr(), ptr::null_mut()))?;
        for device in devices {
            let ask = |room, list, size| {
                works((queries.device_info)(device, DEVICE_EXTENSIONS_WITH_VERSION, room, list, size))
            };
            let mut size = 0;
            ask(0, ptr::null_mut(), &raw mut size)?;
            let mut list =
                vec![Extension { version: 0, name: [0; _] }; size.div_ceil(size_of::<Extension>())];
            ask(size, list.as_mut_ptr(), ptr::null_mut())?;
            for Extension { version, name } in list {
                if CStr::from_bytes_until_nul(&name) == Ok(extension) {
                    versions.push(
                        [version >> 22, version >> 12 & 0x3ff, version & 0xfff].map(|part| part as u16),
                    );
                }
            }
        }
    }
    Some(versions)
}
