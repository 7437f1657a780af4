//! The C interface between a layer and a recorder such as zetrace's.
//!
//! A recorder exports `layergen_recorder_2`, which a layer calls as it starts. Users keep built layers,
//! so these structs only grow, and the export then gets the next number too.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::function::Function;
use super::site::Site;
use crate::os::Library;

/// Asks the running library about a type of the schema, and gives the length of the answer, or 0 for none.
/// With a value, the answer is that enumerator's name. With null, it is the struct's members, between commas.
pub type Ask =
    unsafe extern "C" fn(ty: *const c_char, value: *const u64, answer: *mut u8, room: usize) -> usize;

/// What a layer says of itself.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Offer {
    /// The schema's JSON, with types by name. It lasts as long as the process. A layer that must stay small
    /// has only the members `name` and `fingerprint`, and the recorder finds the rest in the layer's folder.
    pub schema: *const u8,
    pub schema_length: usize,
    /// `None` if the library is sure to agree with the schema.
    pub ask: Option<Ask>,
}

/// What a recorder gives a layer. Each function first takes this struct, and none changes `errno`.
#[repr(C)]
pub struct Recorder {
    /// Whether the function of this name is to be recorded.
    pub wants: unsafe extern "C" fn(&Self, name: *const c_char) -> bool,
    /// `function` is a place in the schema, and `params` has a pointer to each argument.
    /// `frame` is an address on the stack, which tells a nested call from one that was abandoned.
    pub begin: unsafe extern "C" fn(&Self, frame: usize, function: usize, params: *const c_void),
    /// `status` is null, or where a function with a status parameter has written.
    pub end: unsafe extern "C" fn(&Self, frame: usize, result: *const c_void, status: *const c_void),
    /// Passes on UTF-8 text for the user, such as why some calls are not recorded.
    pub tell: unsafe extern "C" fn(&Self, text: *const u8, length: usize),
    /// Gives the function that the layer is to call in place of `address`, the one of this name.
    pub interpose: unsafe extern "C" fn(&Self, name: *const c_char, address: *mut c_void) -> *mut c_void,
    /// Gives a function that records a call without its arguments, and passes it on to `address` untouched.
    pub undecoded: unsafe extern "C" fn(&Self, name: *const c_char, address: *mut c_void) -> *mut c_void,
    /// Counts a function that a look-up of this name has given, and whose calls the layer will not see.
    pub unwrapped: unsafe extern "C" fn(&Self, name: *const c_char),
    /// Says that a tracer has answered the call with this frame.
    pub answered: unsafe extern "C" fn(&Self, frame: usize),
    /// Follows `begin`. If it says yes, it has made the call fail, in a result that was zeroes and in any status.
    pub fails: Option<Fails>,
}

pub type Fails = unsafe extern "C" fn(
    &Recorder,
    frame: usize,
    function: usize,
    result: *mut c_void,
    status: *mut c_void,
) -> bool;

/// The type of `layergen_recorder_2`. One offer gets one recorder, however often it is made.
pub type Accept = unsafe extern "C" fn(&Offer) -> Option<&'static Recorder>;

/// What a recorder needs to know of a function, in one register.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    index: u32,
    /// One more than `Function::STATUS`, or zero.
    status: u32,
}

impl Subject {
    pub const fn of<F: Function>() -> Self {
        Self {
            index: F::INDEX as u32,
            status: if let Some(place) = F::STATUS { place as u32 + 1 } else { 0 },
        }
    }
}

impl Recorder {
    /// Records a call, with its status even if the program has given no place for that.
    ///
    /// # Safety
    /// `params` points to each argument of the subject, and `driver` reads the arguments from there. Zeroes are an `R`.
    #[inline(always)]
    pub(crate) unsafe fn around<R>(
        &self,
        subject: Subject,
        params: *mut c_void,
        answer: Option<R>,
        driver: impl FnOnce() -> R,
    ) -> R {
        let mut own_status = 0u64;
        let frame = (&raw const own_status).addr();
        // SAFETY: the caller's contract. A status parameter is a pointer to an integer, for which `own_status` has room.
        unsafe {
            (self.begin)(self, frame, subject.index as usize, params);
            let driver = |status| {
                if let Some(answer) = answer {
                    (self.answered)(self, frame);
                    return answer;
                }
                if let Some(fails) = self.fails
                    && let mut failure = std::mem::zeroed::<R>()
                    && fails(self, frame, subject.index as usize, (&raw mut failure).cast(), status)
                {
                    return failure;
                }
                driver()
            };
            let (result, status) = match subject.status.checked_sub(1) {
                None => (driver(ptr::null_mut()), ptr::null_mut()),
                Some(place) => {
                    let argument = params.cast::<*mut *mut c_void>().add(place as usize).read();
                    let given = argument.read();
                    let status = if given.is_null() { (&raw mut own_status).cast() } else { given };
                    argument.write(status);
                    let result = driver(status);
                    argument.write(given);
                    (result, status)
                }
            };
            (self.end)(self, frame, (&raw const result).cast(), status);
            result
        }
    }

    /// The process's recorder, if it has one that wants this layer.
    pub(crate) fn find(schema: &'static str, ask: Option<Ask>) -> Option<&'static Self> {
        let offer = Offer { schema: schema.as_ptr(), schema_length: schema.len(), ask };
        // SAFETY: a function of this name has this type, and the schema is static.
        let recorder = unsafe { Library::global::<Accept>(c"layergen_recorder_2")?(&offer) }?;
        Library::keep_own();
        Some(recorder)
    }

    /// Has the function's calls recorded from now on, if that is wanted.
    pub(crate) fn watch(&'static self, name: &CStr, site: &Site) {
        // SAFETY: the name is a C string.
        if unsafe { (self.wants)(self, name.as_ptr()) } {
            // Release, for the Acquire in `Self::of`.
            site.recorder.store(ptr::from_ref(self).cast_mut().cast(), Release);
        }
    }

    #[inline(always)]
    pub(crate) fn of(site: &Site) -> Option<&'static Self> {
        // Acquire, for the Release in `watch`.
        // SAFETY: only a static recorder is ever stored.
        unsafe { site.recorder.load(Acquire).cast::<Self>().as_ref() }
    }

    pub(crate) fn say(&self, text: &str) {
        // SAFETY: the text has this length.
        unsafe { (self.tell)(self, text.as_ptr(), text.len()) }
    }
}
