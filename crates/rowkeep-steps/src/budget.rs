//! How a mapping's memory is shared among its steps.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rowkeep_core::threads::Threads;

/// How much a step may keep in memory, and where the rest goes.
///
/// Lookups are loaded before any row flows, and reserve what they keep. Every share of the same budget shrinks in
/// proportion, so a small lookup costs the other steps next to nothing.
#[derive(Clone, Debug)]
pub struct Budget {
    /// The share while nothing is reserved.
    pub bytes: usize,
    /// For nameless temporary files. It is made, for its owner alone, on first use.
    pub folder: PathBuf,
    pub memory: Arc<Memory>,
    /// These may do some of the step's work.
    pub threads: Threads,
}

/// The memory of a whole mapping.
#[derive(Debug)]
pub struct Memory {
    total: usize,
    reserved: AtomicUsize,
}

impl Budget {
    pub fn new(bytes: usize, folder: PathBuf) -> Budget {
        let memory = Arc::new(Memory { total: bytes, reserved: AtomicUsize::new(0) });
        Budget { bytes, folder, memory, threads: Threads::ONE }
    }

    /// One of so many equal shares.
    pub fn divided(&self, shares: usize) -> Budget {
        Budget { bytes: self.bytes / shares.max(1), ..self.clone() }
    }

    pub(crate) fn available(&self) -> usize {
        let free = self.memory.total.saturating_sub(self.memory.reserved.load(Ordering::Relaxed));
        (self.bytes as u128 * free as u128 / self.memory.total.max(1) as u128) as usize
    }

    /// Takes memory from the mapping until its run ends.
    pub(crate) fn reserve(&self, bytes: usize) {
        self.memory.reserved.fetch_add(bytes, Ordering::Relaxed);
    }
}
