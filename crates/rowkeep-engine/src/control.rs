//! Asking a run to end early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Roll back what is uncommitted.
    Abort,
}

#[derive(Clone)]
pub struct Control {
    abort: Arc<AtomicBool>,
    idle: Arc<AtomicBool>,
}

impl Default for Control {
    fn default() -> Control {
        Control { abort: Arc::default(), idle: Arc::new(true.into()) }
    }
}

impl Control {
    /// A flag that is set until the run has begun. Until then the process may simply end.
    pub fn nothing_to_wait_for(&self) -> Arc<AtomicBool> {
        self.idle.clone()
    }

    pub(crate) fn begin(&self) {
        self.idle.store(false, Ordering::SeqCst);
    }

    /// A flag that aborts the run when set, for a signal handler.
    pub fn abort_flag(&self) -> Arc<AtomicBool> {
        self.abort.clone()
    }

    pub(crate) fn halt(&self) -> Option<Halt> {
        self.abort.load(Ordering::Relaxed).then_some(Halt::Abort)
    }
}
