//! The functions of the C library that the recorder must know of: those that change what becomes of a fault, and those
//! that lead to code which it cannot follow. Each does for the program just what it would without us.

use std::ffi::{CStr, c_char, c_int};
use std::mem;

use libc::sighandler_t;
use zetrace_format::loss::{Cause, Lost};

use crate::apis::{children, level_zero};
use crate::os::next::{Arguments, Next, watch};
use crate::os::{environment, faults, guard};
use crate::write::losses;
use crate::write::run::RunSettings;

pub fn prepare() {
    find_watched();
    for next in SIGNAL_FUNCTIONS.iter().chain([&SIGACTION]) {
        next.get();
    }
}

watch! {
    sigprocmask => changes_mask;
    pthread_sigmask => changes_mask;
    dlmopen => opens_in_namespace;
    dlsym => seeks;
    execv => starts::<0, OWN>;
    execvp => starts::<0, OWN>;
    execl => starts::<0, OWN>;
    execlp => starts::<0, OWN>;
    execle => starts::<0, AFTER_LIST>;
    execve => starts::<0, 2>;
    execvpe => starts::<0, 2>;
    fexecve => starts::<NONE, 2>;
    posix_spawn => starts::<1, 5>;
    posix_spawnp => starts::<1, 5>;
    system => starts::<NONE, OWN>;
    popen => starts::<NONE, OWN>;
}

/// In the place of an argument's number: there is no path, the environment is the process's own, or it follows a null.
const NONE: usize = usize::MAX;
const OWN: usize = usize::MAX;
const AFTER_LIST: usize = usize::MAX - 1;

/// # Safety
/// The call has a path and an environment at these places.
unsafe fn starts<const PATH: usize, const ENVIRONMENT: usize>(call: *const Arguments) {
    // SAFETY: the caller's contract.
    unsafe {
        let path = if PATH == NONE { None } else { Arguments::pointer::<c_char>(call, PATH).as_ref() };
        let variables = match ENVIRONMENT {
            OWN => environment::own(),
            AFTER_LIST => {
                let null = (1..usize::MAX).find(|&place| Arguments::pointer::<c_char>(call, place).is_null());
                Arguments::pointer(call, null.unwrap_or(0) + 1)
            }
            place => Arguments::pointer(call, place),
        };
        children::check(path.map(|path| CStr::from_ptr(path)), variables);
    }
}

/// # Safety
/// The call is one of `sigprocmask`.
unsafe fn changes_mask(call: *const Arguments) {
    // SAFETY: the caller's contract.
    unsafe {
        let how = Arguments::pointer::<()>(call, 0).addr() as c_int;
        guard::mask_changes(how, Arguments::pointer::<libc::sigset_t>(call, 1).as_ref());
    }
}

/// # Safety
/// The call is one of `dlmopen`.
unsafe fn opens_in_namespace(call: *const Arguments) {
    // SAFETY: the caller's contract.
    let namespace = unsafe { Arguments::pointer::<()>(call, 0) }.addr() as libc::Lmid_t;
    if namespace != libc::LM_ID_BASE && RunSettings::get().is_some() {
        losses::count(None, Lost::Calls, Cause::OwnNamespace);
    }
}

/// # Safety
/// The call is one of `dlsym`.
unsafe fn seeks(call: *const Arguments) {
    // SAFETY: the caller's contract. A sanitizer asks before its `strlen` works, and for no such name.
    unsafe {
        let name = Arguments::pointer::<c_char>(call, 1);
        if name.as_ref() == Some(&(b'z' as c_char)) {
            level_zero::gaps::is_sought(CStr::from_ptr(name));
        }
    }
}

static SIGACTION: Next = Next::new("sigaction\0");

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the next function has this one's type, and the program vouches for the pointers.
    faults::let_change(signal, |disguise| unsafe {
        let next: unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int =
            mem::transmute(SIGACTION.get());
        let result = next(signal, new, old);
        if let (0, Some(old)) = (result, old.as_mut()) {
            *old = disguise(*old);
        }
        result
    })
}

/// # Safety
/// `next` has the type of `signal`, and the program vouches for the handler.
unsafe fn set_handler(next: &Next, signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller's contract, and zeroes are a valid action.
    faults::let_change(signal, |disguise| unsafe {
        let next: unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t = mem::transmute(next.get());
        disguise(libc::sigaction { sa_sigaction: next(signal, handler), ..mem::zeroed() }).sa_sigaction
    })
}

macro_rules! signal_functions {
    ($($place:literal $name:ident),+) => {
        static SIGNAL_FUNCTIONS: [Next; [$($place),+].len()] = [$(Next::new(concat!(stringify!($name), "\0"))),+];

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            // SAFETY: the next function has this one's type.
            unsafe { set_handler(&SIGNAL_FUNCTIONS[$place], signal, handler) }
        })+
    };
}

signal_functions!(0 signal, 1 bsd_signal, 2 sysv_signal, 3 __sysv_signal);
