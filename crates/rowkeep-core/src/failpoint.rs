//! Points at which the tests make things go wrong. Release builds have none.
//!
//! `ROWKEEP_FAILPOINT=KIND:N` strikes at the Nth point that the process passes. `kill` ends the process there,
//! `lost` gives a transient error, and `full` gives an error at that point and all later ones.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Result};

/// The exit status of a process that a `kill` failpoint ended, as after `kill -9`.
const KILLED: i32 = 137;

static PLANNED: LazyLock<Option<(String, u64)>> = LazyLock::new(|| {
    let planned = std::env::var("ROWKEEP_FAILPOINT").ok()?;
    let (kind, number) = planned.split_once(':')?;
    Some((kind.into(), number.parse().ok()?))
});
static PASSED: AtomicU64 = AtomicU64::new(0);

pub fn reach(name: &str) -> Result<()> {
    let Some((kind, number)) = cfg!(debug_assertions).then(|| PLANNED.as_ref()).flatten() else { return Ok(()) };
    let passed = PASSED.fetch_add(1, Ordering::SeqCst) + 1;
    if passed == *number {
        eprintln!("failpoint {name}");
    }
    match kind.as_str() {
        "kill" if passed == *number => std::process::exit(KILLED),
        "lost" if passed == *number => Err(Error::transient(format!("connection lost {name}"))),
        "full" if passed >= *number => Err(Error::new(format!("no space left {name}"))),
        _ => Ok(()),
    }
}
