//! The pool of threads that computes, and queues that give its results in the order of the work.
//!
//! Work on the pool never waits for other work on it, so the pool can't deadlock however few threads it has.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::{Context, Error, Result};

/// A handle on a pool. With one thread there is no pool, and whoever starts some work does it at once.
#[derive(Clone, Debug)]
pub struct Threads {
    pool: Option<Arc<ThreadPool>>,
    /// How many of the pool's threads its holder should keep busy.
    count: usize,
}

impl Default for Threads {
    fn default() -> Threads {
        Threads::ONE
    }
}

impl Threads {
    pub const ONE: Threads = Threads { pool: None, count: 1 };

    pub fn new(count: usize) -> Result<Threads> {
        if count <= 1 {
            return Ok(Threads::ONE);
        }
        // Without a handler, a panic would end the process. With one, it fails whoever waits for that work.
        let builder = ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "pool".into()).panic_handler(drop);
        let pool = builder.build().context(|| format!("can't start {count} threads"))?;
        Ok(Threads { pool: Some(Arc::new(pool)), count })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The same pool, for a holder who is to keep fewer of its threads busy.
    pub fn at_most(&self, count: usize) -> Threads {
        Threads { pool: self.pool.clone(), count: count.clamp(1, self.count) }
    }

    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Pending<T> {
        let Some(pool) = &self.pool else { return Pending::Done(work()) };
        let (sender, receiver) = sync_channel(1);
        // If the run has failed meanwhile, nobody wants the result.
        pool.spawn_fifo(move || _ = sender.send(work()));
        Pending::Running(receiver)
    }
}

/// The result of work that may not have ended yet.
pub enum Pending<T> {
    Done(Result<T>),
    Running(Receiver<Result<T>>),
}

impl<T> Pending<T> {
    pub fn ready(value: T) -> Pending<T> {
        Pending::Done(Ok(value))
    }

    pub fn wait(self) -> Result<T> {
        match self {
            Pending::Done(result) => result,
            Pending::Running(receiver) => {
                receiver.recv().unwrap_or_else(|_| Err(Error::new("a thread ended unexpectedly")))
            }
        }
    }
}

/// Work that runs side by side, and whose results are taken in the order in which it was started.
pub struct Ordered<T> {
    threads: Threads,
    pending: VecDeque<Pending<T>>,
}

impl<T: Send + 'static> Ordered<T> {
    pub fn new(threads: &Threads) -> Ordered<T> {
        Ordered { threads: threads.clone(), pending: VecDeque::new() }
    }

    pub fn push(&mut self, work: impl FnOnce() -> Result<T> + Send + 'static) {
        self.pending.push_back(self.threads.start(work));
    }

    pub fn in_flight(&self) -> usize {
        self.pending.len()
    }

    /// Whether every thread has work from it. More would only take memory.
    pub fn is_full(&self) -> bool {
        self.in_flight() >= self.threads.count()
    }

    /// Waits for the oldest result. An error drops all later ones, so that no result is taken after a gap.
    pub fn pop(&mut self) -> Result<Option<T>> {
        self.pending.pop_front().map(Pending::wait).transpose().inspect_err(|_| self.clear())
    }

    pub fn pop_if_full(&mut self) -> Result<Option<T>> {
        if self.is_full() { self.pop() } else { Ok(None) }
    }

    pub fn clear(&mut self) {
        self.pending.clear();
    }
}

/// Copies of a tool that one thread at a time can use. Each is made when all others are in use, and is then kept.
pub struct Replicas<T> {
    make: Box<dyn Fn() -> Result<T> + Send + Sync>,
    idle: Mutex<Vec<T>>,
}

impl<T> Replicas<T> {
    pub fn new(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Arc<Replicas<T>> {
        Arc::new(Replicas { make: Box::new(make), idle: Mutex::default() })
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let idle = self.idle.lock().expect("no holder panics").pop();
        let mut replica = idle.map_or_else(&self.make, Ok)?;
        let result = work(&mut replica)?;
        self.idle.lock().expect("no holder panics").push(replica);
        Ok(result)
    }
}
