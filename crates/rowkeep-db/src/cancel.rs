//! Ends the method in progress from another thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// A method may run many statements, and an interruption between two of them is lost, so it is repeated.
const REPEAT_AFTER: Duration = Duration::from_millis(25);

/// Ends the statement that is running, if there is one.
pub type Interrupt = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<Call>>);

#[derive(Default)]
struct Call {
    number: u64,
    in_progress: bool,
    cancelled: bool,
    /// A server acts on an interruption in its own time, so one may strike a later call than it was meant for.
    ever_cancelled: bool,
}

impl Calls {
    fn latest(&self) -> MutexGuard<'_, Call> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self) {
        let mut call = self.latest();
        *call = Call { number: call.number + 1, in_progress: true, cancelled: false, ..*call };
    }

    pub fn finish(&self) {
        self.latest().in_progress = false;
    }

    /// Whether a failure may come of cancelling this call or an earlier one.
    pub fn were_cancelled(&self) -> bool {
        self.latest().ever_cancelled
    }

    pub fn canceller(&self, interrupt: Interrupt) -> Arc<dyn Fn() + Send + Sync> {
        let calls = self.clone();
        Arc::new(move || {
            let mut call = calls.latest();
            if call.in_progress && !call.cancelled {
                let calls = calls.clone();
                let interrupt = interrupt.clone();
                let number = call.number;
                call.cancelled = thread::Builder::new().spawn(move || calls.pursue(number, &interrupt)).is_ok();
                call.ever_cancelled |= call.cancelled;
            }
        })
    }

    fn pursue(&self, number: u64, interrupt: &Interrupt) {
        loop {
            // The lock keeps the next call from starting while the interruption is sent.
            match self.latest() {
                call if call.number == number && call.in_progress => interrupt(),
                _ => return,
            }
            thread::sleep(REPEAT_AFTER);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cancelling_a_call_in_progress_accounts_for_later_failures() {
        let calls = Calls::default();
        let cancel = calls.canceller(Arc::new(|| {}));
        cancel();
        calls.start();
        assert!(!calls.were_cancelled());
        cancel();
        calls.finish();
        calls.start();
        assert!(calls.were_cancelled());
    }
}
