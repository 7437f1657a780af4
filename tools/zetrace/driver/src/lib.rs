//! The calls that zetrace makes itself. They go through the process's loader, as a program's do.

pub mod metrics;

use std::ffi::c_char;
use std::ptr;
use std::sync::OnceLock;

use ze_tracing::rt::{self, Function, Library, RawFn};
use ze_tracing::{ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, ZE_RESULT_SUCCESS, ze_result_t};

/// The loader's SONAME.
pub const LOADER: &str = "libze_loader.so.1";

/// A value, or the code that the driver gave instead of success.
pub type Outcome<T = ()> = Result<T, ze_result_t>;

/// The loader, opened if the process has none yet.
pub fn loader() -> Option<Library> {
    // SAFETY: any Level Zero program runs the loader's constructors.
    unsafe { Library::open(LOADER) }
}

/// Makes a call. A function that the loader lacks is an unsupported feature.
///
/// # Safety
/// The arguments keep the function's contract.
pub unsafe fn call<F: Function<Output = ze_result_t>>(arguments: F) -> Outcome {
    const CAPACITY: usize = 1024;
    static FOUND: [OnceLock<Option<RawFn>>; CAPACITY] = [const { OnceLock::new() }; CAPACITY];
    const { assert!(F::INDEX < CAPACITY) };

    // SAFETY: the export of this name is an `F::Pointer`; the rest is the caller's contract.
    let result = unsafe {
        let found = FOUND[F::INDEX].get_or_init(|| loader()?.function(F::NAME));
        let function = found.and_then(|function| rt::restore(function as *mut ()));
        function.map_or(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, |function| arguments.forward(function))
    };
    if result == ZE_RESULT_SUCCESS { Ok(()) } else { Err(result) }
}

/// Makes a call that writes one value, and returns it.
///
/// # Safety
/// As for [`call`], given a place for the value.
pub unsafe fn fetch<T: Default, F: Function<Output = ze_result_t>>(
    ask: impl FnOnce(*mut T) -> F,
) -> Outcome<T> {
    // SAFETY: the caller's contract.
    unsafe { fill(T::default(), ask) }
}

/// As [`fetch`], for a structure whose header must be set first.
///
/// # Safety
/// As for [`fetch`].
pub unsafe fn fill<T, F: Function<Output = ze_result_t>>(
    mut value: T,
    ask: impl FnOnce(*mut T) -> F,
) -> Outcome<T> {
    // SAFETY: the caller's contract.
    unsafe { call(ask(&raw mut value)) }.map(|()| value)
}

/// Asks for a count, and then for that many items.
///
/// # Safety
/// As for [`call`], given a count and either null or an array of that length.
pub unsafe fn list<N, T, F>(ask: impl Fn(*mut N, *mut T) -> F) -> Outcome<Vec<T>>
where
    N: Copy + Default + TryInto<usize>,
    T: Clone + Default,
    F: Function<Output = ze_result_t>,
{
    let length = |count: N| count.try_into().unwrap_or(0);
    // SAFETY: the caller's contract.
    let count = unsafe { fetch(|count| ask(count, ptr::null_mut())) }?;
    let mut items = vec![T::default(); length(count)];
    if !items.is_empty() {
        // SAFETY: as above.
        let count = unsafe { fill(count, |count| ask(count, items.as_mut_ptr())) }?;
        items.truncate(length(count));
    }
    Ok(items)
}

/// A fixed-size C string in a structure.
pub fn text(field: &[c_char]) -> String {
    let bytes: Vec<u8> = field.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
