//! How a task's work hears that it is to end.

use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use rowkeep_engine::Control;
use rowkeep_store::Halt;

#[derive(Clone, Default)]
pub(crate) struct Signal {
    raised: Arc<(Mutex<bool>, Condvar)>,
    /// For a session.
    pub control: Control,
}

impl Signal {
    pub fn raise(&self, halt: Halt) {
        self.control.request(halt);
        *self.lock() = true;
        self.raised.1.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, bool> {
        self.raised.0.lock().expect("no holder panics")
    }

    /// Says whether the signal was raised before the time was up.
    pub fn sleep(&self, length: Duration) -> bool {
        *self.raised.1.wait_timeout_while(self.lock(), length, |is_raised| !*is_raised).expect("no holder panics").0
    }

    /// Starts work that can't be interrupted, so that waiting for it can.
    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
        let signal = self.clone();
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            // Nobody listens after an interruption.
            let _ = sender.send(work());
            let _turn = signal.lock();
            signal.raised.1.notify_all();
        });
        receiver
    }

    /// The result of [`Signal::spawn`], unless the signal is raised first.
    pub fn wait<T>(&self, result: &Receiver<T>) -> Option<T> {
        let mut is_raised = self.lock();
        loop {
            match result.try_recv() {
                Err(TryRecvError::Empty) if !*is_raised => is_raised = self.raised.1.wait(is_raised).ok()?,
                other => return other.ok(),
            }
        }
    }
}
