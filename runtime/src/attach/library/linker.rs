//! The dynamic linker's list of objects, its locks, and the functions that the layer's own exports stand in front of.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::elf::Object;
use crate::os::memory::may_be_mapped;
use crate::os::{Library, restore, sys};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The `dlsym` after ours, which may be another layer's.
pub(super) fn next_dlsym() -> Dlsym {
    /// Relaxed, no partner: every thread stores the same address.
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: every glibc for x86-64 has `dlsym` in this version, and so there is a next one.
    unsafe {
        if NEXT.load(Relaxed).is_null() {
            let address = sys::dlvsym(sys::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
            let glibcs: Dlsym = restore(address.cast()).unwrap_unchecked();
            NEXT.store(glibcs(sys::RTLD_NEXT, c"dlsym".as_ptr()), Relaxed);
        }
        restore(NEXT.load(Relaxed).cast()).unwrap_unchecked()
    }
}

/// The function of a name that follows this library in the global scope.
pub(super) struct Next {
    name: &'static CStr,
    /// Relaxed, no partner: every thread stores the same address.
    address: AtomicPtr<()>,
}

impl Next {
    const UNASKED: *mut () = ptr::without_provenance_mut(1);

    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(Self::UNASKED) }
    }

    /// Null if there is none. The first use clears `dlerror`.
    pub fn get(&self) -> *mut () {
        if self.address.load(Relaxed) == Self::UNASKED {
            // SAFETY: the name is a C string.
            self.address.store(unsafe { next_dlsym()(sys::RTLD_NEXT, self.name.as_ptr()) }.cast(), Relaxed);
            sys::dlerror();
        }
        self.address.load(Relaxed)
    }
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct Listed {
    object: Object,
    loads: u64,
}

/// Shows each object of the layer's own namespace, until `visit` says that it has seen enough.
fn each(mut visit: &mut dyn FnMut(&Listed) -> bool) {
    unsafe extern "C" fn one(listed: *const c_void, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: these are the dynamic linker's description, and our own pointer.
        unsafe { (*visit.cast::<&mut dyn FnMut(&Listed) -> bool>())(&*listed.cast()) }.into()
    }
    // SAFETY: `one` takes this pointer.
    unsafe { sys::dl_iterate_phdr(one, (&raw mut visit).cast()) };
}

/// While it lives, no object of any namespace comes or goes, and no other thread has a list.
pub(super) struct List {
    /// How many objects the process has ever loaded.
    pub loads: u64,
}

impl List {
    /// `work` must not ask the dynamic linker for anything, which would take its two locks in the wrong order.
    pub fn with<T: Default>(mut work: impl FnMut(&Self) -> T) -> T {
        let mut answer = T::default();
        each(&mut |first| {
            answer = work(&Self { loads: first.loads });
            true
        });
        answer
    }

    /// As [`Self::with`], at a moment when no other thread is relocating an object.
    pub fn when_settled<T>(mut work: impl FnMut(&Self) -> T) -> T {
        loop {
            let loads = Self::with(|list| list.loads);
            // This waits for the lock that `dlopen` holds.
            Library::own_file();
            if let Some(answer) = Self::with(|list| (list.loads == loads).then(|| work(list))) {
                return answer;
            }
        }
    }

    /// Those of the layer's own namespace.
    pub fn objects(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        each(&mut |listed| {
            objects.push(listed.object);
            false
        });
        objects
    }

    /// The first object of the namespace that `member` is in, unless that is the program's.
    pub fn other_namespace<'a>(&self, mut member: &'a sys::LinkMap) -> Option<&'a sys::LinkMap> {
        // SAFETY: the list does not change, and each entry has a name.
        unsafe {
            while let Some(previous) = member.previous.as_ref() {
                member = previous;
            }
            if member.file.read() == 0 { None } else { Some(member) }
        }
    }

    /// `dl_iterate_phdr` shows only its caller's namespace.
    pub fn objects_from(&self, first: &sys::LinkMap) -> Vec<Object> {
        // SAFETY: the list does not change. A library starts with its header, unless it asks for a fixed address.
        unsafe {
            let maps = std::iter::successors(Some(first), |map| map.next.as_ref());
            let mapped = maps.filter(|map| map.base != 0 && may_be_mapped(map.base));
            mapped.filter_map(|map| Object::of_header(map.base, map.file)).collect()
        }
    }
}
