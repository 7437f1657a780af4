//! The safe API for tools: closures in place of C callbacks.
//!
//! A closure may run on many threads at once. A panic in it is caught and goes
//! no further; after one in a prologue, the matching epilogue is skipped.

use std::any::{Any, TypeId};
use std::ffi::{CStr, c_void};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use crate::core::call::{Callback, VoidCallback};
use crate::core::control;
use crate::core::error::Error;
use crate::core::function::{Api, Function, Visitor, zeroed};
use crate::core::hazard::Answer;
use crate::core::site::{Phase, Site};
pub use crate::on_load;
use crate::os::Library;
use crate::os::{RawFn, erase};

/// A layer that tracers can attach to.
///
/// # Safety
/// It calls callbacks as the C tracer API does, and never after the tracer was destroyed.
pub unsafe trait Host: Send + Sync + 'static {
    #[doc(hidden)]
    fn create(&self, user_data: *mut c_void) -> Result<*mut c_void, Error>;

    /// # Safety
    /// `tracer` is the caller's, and `callback` has the callback type of the function that `target` names.
    #[doc(hidden)]
    unsafe fn register(
        &self,
        tracer: *mut c_void,
        target: Target,
        phase: Phase,
        callback: RawFn,
    ) -> Result<(), Error>;

    /// # Safety
    /// `tracer` came from this host, is not destroyed, and is the caller's.
    #[doc(hidden)]
    unsafe fn set_enabled(&self, tracer: *mut c_void, enabled: bool) -> Result<(), Error>;

    /// # Safety
    /// As for `set_enabled`.
    #[doc(hidden)]
    unsafe fn destroy(&self, tracer: *mut c_void) -> Result<(), Error>;

    /// `None` if its prologues cannot answer.
    #[doc(hidden)]
    fn answerer(&self) -> Option<Answerer>;
}

/// Takes the bytes of a result, for the call whose prologue is running.
#[doc(hidden)]
pub type Answerer = Box<dyn Fn(*const c_void, usize) + Send + Sync>;

/// A function, as either kind of [`Host`] knows it.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Target {
    pub site: &'static Site,
    pub setter: Option<&'static CStr>,
}

impl Target {
    pub fn of<F: Function>() -> Self {
        Self { site: F::site(), setter: F::SETTER }
    }
}

/// The layer that is linked into this program or library.
#[derive(Clone, Copy, Debug)]
pub struct Embedded;

// SAFETY: this is the runtime itself.
unsafe impl Host for Embedded {
    fn create(&self, user_data: *mut c_void) -> Result<*mut c_void, Error> {
        // Threads that end later run this library's code, so a `dlclose` must not unmap it.
        Library::keep_own();
        let mut tracer = ptr::null_mut();
        // SAFETY: `tracer` is writable.
        unsafe { control::create(Some(user_data), &raw mut tracer) }.map(|()| tracer)
    }

    unsafe fn register(
        &self,
        tracer: *mut c_void,
        target: Target,
        phase: Phase,
        callback: RawFn,
    ) -> Result<(), Error> {
        // SAFETY: the caller's contract.
        unsafe { control::register(tracer, target.site, phase as u32, Some(callback)) }
    }

    unsafe fn set_enabled(&self, tracer: *mut c_void, enabled: bool) -> Result<(), Error> {
        control::set_enabled(tracer, enabled)
    }

    unsafe fn destroy(&self, tracer: *mut c_void) -> Result<(), Error> {
        control::destroy(tracer)
    }

    fn answerer(&self) -> Option<Answerer> {
        // SAFETY: the caller of `Builder::answer` has vouched for the result.
        Some(Box::new(|result, size| _ = unsafe { control::answer(result, size) }))
    }
}

/// A call to any function, as [`Builder::on_all`] sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'call> {
    /// The function's C name.
    pub name: &'static str,
    /// The arguments, to print.
    pub arguments: &'call dyn Debug,
}

/// The closures of one function, and the C callbacks that know their type.
struct Subscription {
    target: Target,
    prologue: RawFn,
    epilogue: RawFn,
    closures: Box<dyn Any + Send + Sync>,
    /// That of `closures`, which would take a virtual call to ask.
    closures_type: TypeId,
    if_unsupported: IfUnsupported,
}

/// What `enable` does when the host does not trace a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfUnsupported {
    Fail,
    Skip,
}

/// The subscriptions of the functions that have one `Function::INDEX`: at most one for each API.
type Bucket = Vec<Subscription>;

/// Collects closures for a [`Tracer`]. For each function, the last ones given count.
#[derive(Default)]
#[must_use]
pub struct Builder {
    /// By `Function::INDEX`. This is the tracer's user data.
    subscriptions: Vec<Bucket>,
    /// `Some` if a closure may answer, and then set by `enable`.
    answerer: Option<Arc<OnceLock<Answerer>>>,
    /// Whether a closure is to answer a function that the layer cannot skip.
    is_refused: bool,
}

impl Builder {
    /// Traces `F`. What `prologue` returns goes to `epilogue`, boxed unless it has no size.
    pub fn on<F: Function, S: 'static>(
        self,
        prologue: impl Fn(&F) -> S + Send + Sync + 'static,
        epilogue: impl Fn(&F, F::Output, S) + Send + Sync + 'static,
    ) -> Self {
        // SAFETY: the arguments are only read.
        unsafe { self.rewrite(move |params| prologue(&F::read(params)), epilogue) }
    }

    /// As [`Self::on`], but `prologue` gets pointers through which it may change the arguments.
    ///
    /// # Safety
    /// The changed arguments keep the function's contract.
    pub unsafe fn rewrite<F, S, P, E>(mut self, prologue: P, epilogue: E) -> Self
    where
        F: Function,
        S: 'static,
        P: Fn(&F::Params) -> S + Send + Sync + 'static,
        E: Fn(&F, F::Output, S) + Send + Sync + 'static,
    {
        let callbacks: [Callback<F::Output>; 2] = [before::<F, S, P, E>, after::<F, S, P, E>];
        let void: [VoidCallback; 2] = [before_void::<F, S, P, E>, after_void::<F, S, P, E>];
        // SAFETY: all are function pointers.
        let [before, after] = unsafe {
            if size_of::<F::Output>() == 0 { void.map(|it| erase(it)) } else { callbacks.map(|it| erase(it)) }
        };
        let closures = Box::new((prologue, epilogue));
        let (target, if_unsupported) = (Target::of::<F>(), IfUnsupported::Fail);
        self.add(
            F::INDEX,
            Subscription {
                target,
                prologue: before,
                epilogue: after,
                closures,
                closures_type: TypeId::of::<(P, E)>(),
                if_unsupported,
            },
        );
        self
    }

    /// Lets `prologue` answer calls of `F`. If it gives a result, the driver is never reached. `epilogue` gets the
    /// result either way. [`Self::enable`] fails with `Unsupported` if the layer cannot skip such a call.
    ///
    /// # Safety
    /// The result keeps the function's contract. With a success, `prologue` must have written the outputs.
    pub unsafe fn answer<F: Function>(
        mut self,
        prologue: impl Fn(&F) -> Option<F::Output> + Send + Sync + 'static,
        epilogue: impl Fn(&F, F::Output) + Send + Sync + 'static,
    ) -> Self {
        self.is_refused |=
            F::IS_REPORTED || F::VARIADIC.is_some() || size_of::<F::Output>() > size_of::<Answer>();
        let answerer = self.answerer.get_or_insert_default().clone();
        let answer = move |call: &F| {
            if let Some((result, answerer)) = prologue(call).zip(answerer.get()) {
                answerer((&raw const result).cast(), size_of_val(&result));
            }
        };
        self.on(answer, move |call, result, ()| epilogue(call, result))
    }

    fn add(&mut self, index: usize, subscription: Subscription) {
        if self.subscriptions.len() <= index {
            self.subscriptions.resize_with(index + 1, Vec::new);
        }
        let bucket = &mut self.subscriptions[index];
        bucket.retain(|other| !ptr::eq(other.target.site, subscription.target.site));
        bucket.push(subscription);
    }

    /// Traces every function of an API that the host traces. `epilogue` also gets the result, to print.
    pub fn on_all<A: Api, S: 'static>(
        self,
        _api: A,
        prologue: impl Fn(Call<'_>) -> S + Send + Sync + 'static,
        epilogue: impl Fn(Call<'_>, &dyn Debug, S) + Send + Sync + 'static,
    ) -> Self {
        let mut everything = Everything { builder: self, closures: Arc::new((prologue, epilogue)) };
        A::visit(&mut everything);
        everything.builder
    }

    /// Creates the tracer in `host`, and enables it.
    pub fn enable(self, host: impl Host) -> Result<Tracer, Error> {
        if let Some(answerer) = &self.answerer {
            _ = answerer.set(host.answerer().filter(|_| !self.is_refused).ok_or(Error::Unsupported)?);
        }
        let subscriptions = NonNull::from(Box::leak(self.subscriptions.into_boxed_slice()));
        let mut tracer = Tracer { host: Box::new(host), handle: None, subscriptions };
        let handle = *tracer.handle.insert(tracer.host.create(subscriptions.as_ptr().cast())?);
        // SAFETY: `tracer` owns the subscriptions, and each one's callbacks are for its target.
        unsafe {
            for each in subscriptions.as_ref().iter().flatten() {
                match tracer.host.register(handle, each.target, Phase::Prologue, each.prologue) {
                    Err(Error::Unsupported) if each.if_unsupported == IfUnsupported::Skip => continue,
                    outcome => outcome?,
                }
                tracer.host.register(handle, each.target, Phase::Epilogue, each.epilogue)?;
            }
        }
        tracer.set_enabled(true)?;
        Ok(tracer)
    }
}

struct Everything<P, E> {
    builder: Builder,
    closures: Arc<(P, E)>,
}

impl<S: 'static, P, E> Visitor for Everything<P, E>
where
    P: Fn(Call<'_>) -> S + Send + Sync + 'static,
    E: Fn(Call<'_>, &dyn Debug, S) + Send + Sync + 'static,
{
    fn visit<F: Function>(&mut self) {
        let name = F::NAME.to_str().unwrap_or_default();
        let (first, second) = (self.closures.clone(), self.closures.clone());
        self.builder = std::mem::take(&mut self.builder).on(
            move |arguments: &F| first.0(Call { name, arguments }),
            move |arguments, result, state| second.1(Call { name, arguments }, &result, state),
        );
        if let Some(added) = self.builder.subscriptions[F::INDEX].last_mut() {
            added.if_unsupported = IfUnsupported::Skip;
        }
    }
}

/// # Safety
/// `user_data` is a builder's subscriptions, among them one for `F`.
unsafe fn closures<'tracer, F: Function, C: 'static>(user_data: *mut c_void) -> Option<&'tracer C> {
    // SAFETY: the caller vouches that the subscriptions reach this far.
    let bucket = unsafe { &*user_data.cast::<Bucket>().add(F::INDEX) };
    let own = bucket
        .iter()
        .find(|each| ptr::eq(each.target.site, F::site()) && each.closures_type == TypeId::of::<C>())?;
    // SAFETY: the closures have that type.
    Some(unsafe { &*ptr::from_ref(&*own.closures).cast::<C>() })
}

/// `None` if `closure` panics.
fn contain<T>(closure: impl FnOnce() -> T) -> Option<T> {
    let payload = match catch_unwind(AssertUnwindSafe(closure)) {
        Ok(value) => return Some(value),
        Err(payload) => payload,
    };
    // Dropping a panic's payload may panic again, and so may dropping the next one.
    if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(next);
    }
    None
}

unsafe extern "C-unwind" fn before<F: Function, S, P: Fn(&F::Params) -> S + 'static, E: 'static>(
    params: *mut c_void,
    _: F::Output,
    user_data: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: the host passes `F`'s params, the tracer's user data and this call's instance data.
    unsafe {
        if let Some((prologue, _)) = closures::<F, (P, E)>(user_data) {
            let state = contain(|| prologue(&*params.cast()));
            *instance = state.map_or(ptr::null_mut(), |state| Box::into_raw(Box::new(state)).cast());
        }
    }
}

unsafe extern "C-unwind" fn after<F: Function, S, P: 'static, E: Fn(&F, F::Output, S) + 'static>(
    params: *mut c_void,
    result: F::Output,
    user_data: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: as in `before`, which left null or a boxed `S` in the instance data.
    unsafe {
        if let Some((_, epilogue)) = closures::<F, (P, E)>(user_data)
            && !(*instance).is_null()
        {
            let state = *Box::from_raw((*instance).cast::<S>());
            contain(|| epilogue(&F::read(&*params.cast()), result, state));
        }
    }
}

unsafe extern "C-unwind" fn before_void<F: Function, S, P: Fn(&F::Params) -> S + 'static, E: 'static>(
    params: *mut c_void,
    user_data: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: as in `before`.
    unsafe { before::<F, S, P, E>(params, zeroed::<F>(), user_data, instance) }
}

unsafe extern "C-unwind" fn after_void<F: Function, S, P: 'static, E: Fn(&F, F::Output, S) + 'static>(
    params: *mut c_void,
    user_data: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: as in `after`.
    unsafe { after::<F, S, P, E>(params, zeroed::<F>(), user_data, instance) }
}

/// An enabled tracer. Dropping it disables it, waits for its calls in flight and destroys it.
///
/// Dropped inside one of those calls it cannot wait, so it leaks its closures instead.
#[must_use = "a tracer stops when it is dropped"]
pub struct Tracer {
    host: Box<dyn Host>,
    handle: Option<*mut c_void>,
    subscriptions: NonNull<[Bucket]>,
}

// SAFETY: the handle is opaque, and the host and the closures are `Send` and `Sync`.
unsafe impl Send for Tracer {}
// SAFETY: as above.
unsafe impl Sync for Tracer {}

impl Tracer {
    /// Starts with no closures.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Pauses or resumes. Calls in flight still get their epilogues.
    pub fn set_enabled(&self, enabled: bool) -> Result<(), Error> {
        let handle = self.handle.ok_or(Error::InvalidHandle)?;
        // SAFETY: the host made the handle for us, and only `drop` destroys it.
        unsafe { self.host.set_enabled(handle, enabled) }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            // SAFETY: the host made the handle for us, and this is its last use.
            if self.set_enabled(false).is_err() || unsafe { self.host.destroy(handle) }.is_err() {
                return;
            }
        }
        // SAFETY: the subscriptions came from a box, and no callback runs after a destroy.
        drop(unsafe { Box::from_raw(self.subscriptions.as_ptr()) });
    }
}
