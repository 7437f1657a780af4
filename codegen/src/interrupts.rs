//! Makes Ctrl-C and its like wait while temporary files exist.

#[cfg(unix)]
use nix::sys::signal::{SigSet, SigmaskHow, Signal};

/// A signal that came meanwhile takes effect when this is dropped.
pub(crate) struct Deferred {
    #[cfg(unix)]
    previous: Option<SigSet>,
}

impl Deferred {
    pub fn new() -> Self {
        Self {
            #[cfg(unix)]
            previous: SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT])
                .thread_swap_mask(SigmaskHow::SIG_BLOCK)
                .ok(),
        }
    }

    /// A child would inherit the wait.
    #[cfg(feature = "cli")]
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn exempt(&self, child: &mut std::process::Command) {
        #[cfg(unix)]
        if let Some(mask) = self.previous {
            // SAFETY: setting the mask is safe between `fork` and `exec`.
            unsafe {
                std::os::unix::process::CommandExt::pre_exec(child, move || Ok(mask.thread_set_mask()?))
            };
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(mask) = self.previous {
            _ = mask.thread_set_mask();
        }
    }
}
