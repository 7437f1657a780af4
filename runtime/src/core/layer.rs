//! A layer's functions by name: it wraps their addresses one by one, and offers their calls to a recorder.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::function::{Api, Function, Visitor};
use super::lazy::Lazy;
use super::lookup::{Lanes, Trace};
use super::recording::Recorder;
use super::site::{Next, Site};
use crate::os::memory::may_be_mapped;
use crate::os::{RawFn, aside, may_have_recorder, stay_loaded};

/// The state of a whole layer.
pub struct Layer {
    /// `None` for a layer that no recorder takes.
    schema: Option<&'static str>,
    list: fn() -> Functions,
    /// The functions of the table that a loader passes, if the layer wraps that by address.
    pub(crate) slots: &'static [&'static CStr],
    recorder: Lazy<Option<&'static Recorder>>,
    /// Made only when it is needed, since that takes longer than filling all tables.
    functions: Lazy<Functions>,
}

/// By `Function::INDEX`.
struct Functions(Vec<(&'static CStr, Lanes)>);

impl Functions {
    fn of<A: Api>() -> Self {
        let mut all = Self(Vec::new());
        A::visit(&mut all);
        all
    }

    /// Takes its arguments one by one, since there is a call for each function of the API.
    #[inline(never)]
    fn add(&mut self, name: *const c_char, site: &'static Site, a: RawFn, b: RawFn, c: RawFn, d: RawFn) {
        // SAFETY: it is a function's static name.
        self.0.push((unsafe { CStr::from_ptr(name) }, Lanes { site, wrappers: [a, b, c, d] }));
    }
}

impl Visitor for Functions {
    #[inline]
    fn visit<F: Function>(&mut self) {
        let Lanes { site, wrappers: [a, b, c, d] } = Lanes::of::<F, Trace>();
        self.add(F::NAME.as_ptr(), site, a, b, c, d);
    }
}

impl Layer {
    /// Nothing happens before its first use.
    pub const fn new<A: Api>(schema: Option<&'static str>, slots: &'static [&'static CStr]) -> Self {
        Self { schema, list: Functions::of::<A>, slots, recorder: Lazy::new(), functions: Lazy::new() }
    }

    fn recorder(&self) -> Option<&'static Recorder> {
        *self.recorder.get_or_make(|| aside(|_| Recorder::find(self.schema?, None)))
    }

    fn functions(&self) -> &[(&'static CStr, Lanes)] {
        let start = || {
            let functions = (self.list)();
            if let Some(recorder) = self.recorder() {
                for (name, lanes) in &functions.0 {
                    recorder.watch(name, lanes.site);
                }
            }
            functions
        };
        &self.functions.get_or_make(|| aside(|_| start())).0
    }

    /// Follows the filling of a table. A wrapper jumps straight to a next function that it finds, so those that a
    /// recorder wants move to their sites. It lies beside the getters, so that loading takes no page fault for it.
    #[inline(never)]
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.getters"))]
    pub fn record_tables(&self, all: &[Next]) {
        stay_loaded();
        if may_have_recorder() {
            self.divert(all);
        }
    }

    #[cold]
    fn divert(&self, all: &[Next]) {
        if self.recorder().is_none() {
            return;
        }
        for ((_, Lanes { site, .. }), next) in self.functions().iter().zip(all) {
            // Acquire, for the Release in `Table::put`.
            let address = next.address.load(Acquire);
            if !address.is_null() && Recorder::of(site).is_some() {
                // Release, for the Acquire in `dispatch::diverted` and in `dispatch::direct`.
                site.diverted.store(address, Release);
                next.address.store(ptr::null_mut(), Release);
            }
        }
    }

    /// For a recorder to pass on, if there is one.
    pub(crate) fn tell(&self, message: std::fmt::Arguments<'_>) {
        if let Some(recorder) = self.recorder() {
            recorder.say(&message.to_string());
        }
    }

    /// `None` if the layer has no function of that name.
    ///
    /// # Safety
    /// `address` is that of the function of that name.
    pub(crate) unsafe fn wrap(&self, name: &CStr, address: *mut c_void) -> Option<*mut c_void> {
        let (_, lanes) = self.functions().iter().find(|(known, _)| *known == name)?;
        if lanes.is_wrapper(address) {
            return Some(address);
        }
        let next = match self.recorder() {
            // SAFETY: the caller vouches for the address.
            Some(recorder) => unsafe { (recorder.interpose)(recorder, name.as_ptr(), address) },
            None => address,
        };
        Some(self.in_lane(name, lanes, next))
    }

    fn in_lane(&self, name: &CStr, lanes: &Lanes, address: *mut c_void) -> *mut c_void {
        let after_clearing = || {
            lanes.forget_unless(may_be_mapped);
            lanes.wrapper_of(address)
        };
        lanes.wrapper_of(address).or_else(after_clearing).unwrap_or_else(|| {
            let name = name.to_string_lossy();
            self.tell(format_args!(
                "{name} has more than four addresses, and calls to the rest are not recorded"
            ));
            address
        })
    }

    /// What goes into a slot that holds `address`, when the function's usual wrapper has been handed out.
    /// `None` if that wrapper will do. The address must be null, or that of the function of this index.
    pub(crate) fn wrap_other(&self, index: usize, next: &Next, address: *mut ()) -> Option<*mut ()> {
        let (name, lanes) = &self.functions()[index];
        // Acquire, for the Release in `divert` and in `Table::put`.
        let kept =
            if lanes.site.diverted.load(Acquire).is_null() { &next.address } else { &lanes.site.diverted };
        let first = kept.load(Acquire);
        if address == first {
            return None;
        }
        if address.is_null() || lanes.is_wrapper(address.cast()) {
            return Some(address);
        }
        if !first.is_null() && !may_be_mapped(first.addr()) {
            // Its library was closed. Release, for the Acquire in `dispatch::direct` and `dispatch::diverted`.
            kept.store(address, Release);
            return None;
        }
        Some(aside(|_| self.in_lane(name, lanes, address.cast())).cast())
    }

    /// Puts wrappers into a table, in place. `names` has the function of each slot.
    ///
    /// # Safety
    /// `table` is null, or has a slot for each name that is null or holds the function of that name.
    pub unsafe fn wrap_table<T>(&self, table: *mut T, names: &[&CStr]) {
        if table.is_null() {
            return;
        }
        aside(|_| {
            for (at, name) in names.iter().enumerate() {
                // SAFETY: the caller's contract.
                unsafe {
                    let slot = table.cast::<*mut c_void>().add(at);
                    if !slot.read().is_null()
                        && let Some(wrapper) = self.wrap(name, slot.read())
                    {
                        slot.write(wrapper);
                    }
                }
            }
        });
    }

    /// Replaces what a look-up by name has found. A loader answers for its own slots, whose calls we see anyway.
    ///
    /// # Safety
    /// Each pointer is null or valid, and `*address` is null or the function of that name.
    pub unsafe fn wrap_found(&self, name: *const c_char, address: *mut *mut c_void) {
        // SAFETY: the caller's contract.
        unsafe { self.wrap_found_if(name, address, |_| Ok(())) }
    }

    /// `confirm` says why the function of a name may have other parameters than the layer knows.
    ///
    /// # Safety
    /// As for [`Self::wrap_found`].
    pub(crate) unsafe fn wrap_found_if(
        &self,
        name: *const c_char,
        address: *mut *mut c_void,
        confirm: impl FnOnce(&CStr) -> Result<(), String>,
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            if name.is_null() || address.is_null() || address.read().is_null() {
                return;
            }
            let (name, found) = (CStr::from_ptr(name), address.read());
            if self.slots.contains(&name) {
                return;
            }
            let replacement = aside(|_| {
                if let Err(doubt) = confirm(name) {
                    self.tell(format_args!("calls of {} are not decoded: {doubt}", name.to_string_lossy()));
                    return Some(self.undecoded(name, found));
                }
                let wrapper = self.wrap(name, found);
                if wrapper.is_none() {
                    self.count_unwrapped(name);
                }
                wrapper
            });
            address.write(replacement.unwrap_or(found));
        }
    }

    /// Finds the recorder, which asks the dynamic linker.
    pub(crate) fn start(&self) {
        self.functions();
    }

    pub(crate) fn has_started(&self) -> bool {
        self.functions.get().is_some()
    }

    /// The lane that holds this address of a function, and the lane's wrapper. `None` if others have every lane.
    pub(crate) fn lane_of(&self, index: usize, address: *mut c_void) -> Option<(usize, *mut c_void)> {
        let (name, lanes) = &self.functions()[index];
        let wrapper = self.in_lane(name, lanes, address);
        Some((lanes.wrappers.iter().position(|&own| own as *mut c_void == wrapper)?, wrapper))
    }

    /// Frees the lane of a function that is no longer loaded.
    pub(crate) fn forget(&self, index: usize, address: usize) {
        self.functions()[index].1.forget_unless(|other| other != address);
    }

    /// What to call in place of a function whose parameters are not known.
    pub(crate) fn undecoded(&self, name: &CStr, address: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a C string.
        self.recorder()
            .map_or(address, |recorder| unsafe { (recorder.undecoded)(recorder, name.as_ptr(), address) })
    }

    pub(crate) fn count_unwrapped(&self, name: &CStr) {
        if let Some(recorder) = self.recorder() {
            // SAFETY: the name is a C string.
            unsafe { (recorder.unwrapped)(recorder, name.as_ptr()) }
        }
    }
}
