//! Where each caller's calls of one symbol go.

use std::ffi::{CStr, c_void};
use std::io::Write;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::linker::{self, Caller};
use super::{WrappedLibrary, elf};
use crate::os::{aside, sys};

const PAGE: usize = 4096;

pub struct Symbol {
    name: &'static CStr,
    library: &'static WrappedLibrary,
    /// A list that only grows.
    newest: AtomicPtr<Binding>,
}

struct Binding {
    route: Route,
    /// The library's count of closings when the route was last found. Relaxed, no partner: the route never changes.
    confirmed: AtomicUsize,
    older: *const Binding,
}

#[derive(PartialEq, Eq)]
struct Route {
    callers: Range<usize>,
    /// The callers are the wrapped library's own code.
    is_from_within: bool,
    next: *mut c_void,
    /// `next`, if these calls are not traced.
    wrapper: *mut c_void,
}

impl Symbol {
    pub const fn new(name: &'static CStr, library: &'static WrappedLibrary) -> Self {
        Self { name, library, newest: AtomicPtr::new(ptr::null_mut()) }
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        // Acquire, for the exchange in `bind`.
        // SAFETY: a binding in the list is never freed or moved.
        unsafe { std::iter::successors(self.newest.load(Acquire).as_ref(), |binding| binding.older.as_ref()) }
    }

    /// The function to jump to, for a call that returns to `caller`.
    pub(super) extern "C" fn target(&self, caller: usize) -> *mut c_void {
        let closings = self.library.closings.load(Relaxed);
        let is_current =
            |it: &&Binding| it.route.callers.contains(&caller) && it.confirmed.load(Relaxed) == closings;
        let route =
            &self.bindings().find(is_current).unwrap_or_else(|| aside(|_| self.bind(caller, closings))).route;
        if route.is_from_within && is_direct_call(caller, &route.callers) {
            route.next
        } else {
            route.wrapper
        }
    }

    #[cold]
    fn bind(&self, caller: usize, closings: usize) -> &Binding {
        let route = self.find_route(caller);
        if let Some(known) = self.bindings().find(|binding| binding.route == route) {
            known.confirmed.store(closings, Relaxed);
            return known;
        }
        let fresh =
            Box::into_raw(Box::new(Binding { route, confirmed: closings.into(), older: ptr::null() }));
        // Release, for the Acquire in `bindings`.
        _ = self.newest.fetch_update(AcqRel, Acquire, |newest| {
            // SAFETY: no other thread has seen `fresh`.
            unsafe { (*fresh).older = newest };
            Some(fresh)
        });
        // SAFETY: it is never freed.
        unsafe { &*fresh }
    }

    fn find_route(&self, address: usize) -> Route {
        let (name, WrappedLibrary { soname, layer, .. }) = (self.name, self.library);
        let page = address - address % PAGE;
        let (callers, is_from_within) =
            elf::at(address, |object| (object.addresses(), object.is_named(soname)))
                .unwrap_or((page..page + PAGE, false));
        let (caller, library) = (Caller::behind(address, name), Caller::named(soname));
        let version = caller.version.as_deref();
        let Some(next) = caller.find(name, version).or_else(|| library.find(name, version)) else {
            self.fail_as_the_linker_would();
        };
        let mut wrapper = next;
        if !self.library.holds(next) {
            let file = elf::at(next.addr(), |object| object.path().to_string_lossy().into_owned());
            let (file, soname) = (file.unwrap_or_default(), soname.to_string_lossy());
            layer.tell(format_args!("some calls go to {file}, which is not {soname}, and are not recorded"));
        } else if let Some(version) = version.filter(|_| library.find(name, None) != Some(next)) {
            let (name, version) = (name.to_string_lossy(), version.to_string_lossy());
            layer.tell(format_args!(
                "calls of {name}@{version} are not recorded: the header describes a later version"
            ));
        } else if !linker::is_ours(address) {
            // A call that returns to a wrapper is the library's own tail call.
            // SAFETY: this is the library's function of that name.
            wrapper = unsafe { layer.wrap(name, next) }.unwrap_or(next);
        }
        Route { callers, is_from_within, next, wrapper }
    }

    fn fail_as_the_linker_would(&self) -> ! {
        _ = writeln!(
            std::io::stderr(),
            "symbol lookup error: undefined symbol: {}",
            self.name.to_string_lossy()
        );
        sys::_exit(127)
    }
}

/// Whether the instruction before `address` calls a fixed place in `library`. Any other call from the library is
/// that of a callback, which has then jumped to us, and so has made the program's own call.
fn is_direct_call(address: usize, library: &Range<usize>) -> bool {
    // SAFETY: a return address follows an instruction, and an object's code follows its header.
    let [first, second, distance @ ..] =
        unsafe { ptr::with_exposed_provenance::<[u8; 6]>(address - 6).read() };
    let is_relative = second == 0xe8 || [first, second] == [0xff, 0x15];
    is_relative && library.contains(&address.wrapping_add_signed(i32::from_le_bytes(distance) as isize))
}
