//! What zetrace inherited and then changed, which the command must inherit all the same.
//!
//! Before `main`, Rust ignores `SIGPIPE` and opens closed standard streams. So a constructor looks first.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::{mem, ptr};

use libc::{SIGCHLD, SIGPIPE, SIGXFSZ};

#[derive(Clone, Copy)]
pub(super) struct Inherited {
    pub mask: libc::sigset_t,
    dispositions: [(c_int, libc::sighandler_t); 3],
    /// By descriptor.
    is_closed: [bool; 3],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = remember;

extern "C" fn remember() {
    Inherited::get();
}

impl Inherited {
    pub fn get() -> Self {
        // SAFETY: zeroes are a valid set and a valid action, and these calls only read the process's state.
        *INHERITED.get_or_init(|| unsafe {
            let mut mask = mem::zeroed();
            libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &raw mut mask);
            let dispositions = [SIGPIPE, SIGCHLD, SIGXFSZ].map(|signal| {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &raw mut action);
                (signal, action.sa_sigaction)
            });
            let is_closed = [0, 1, 2].map(|descriptor| libc::fcntl(descriptor, libc::F_GETFD) < 0);
            Self { mask, dispositions, is_closed }
        })
    }

    /// Safe between `fork` and `exec`.
    pub fn restore(&self) {
        // SAFETY: a program starts with no handler, so each disposition is the default or "ignore".
        // The closed descriptors are those that Rust opened, and nothing uses them before the `exec`.
        unsafe {
            for (signal, disposition) in self.dispositions {
                libc::signal(signal, disposition);
            }
            for (descriptor, is_closed) in (0..).zip(self.is_closed) {
                if is_closed {
                    libc::close(descriptor);
                }
            }
            libc::sigprocmask(libc::SIG_SETMASK, &raw const self.mask, ptr::null_mut());
        }
    }
}

/// Sets the dispositions that zetrace itself needs.
pub(super) fn change() {
    // SAFETY: neither installs a handler.
    unsafe {
        // If it is ignored, the kernel throws the child's status away.
        libc::signal(SIGCHLD, libc::SIG_DFL);
        // A limit on file size then gives an error.
        libc::signal(SIGXFSZ, libc::SIG_IGN);
    }
}
