//! The command line. It wires the other crates together and shows what they did.

mod commands;
mod connectors;
mod log;
mod report;

use std::process::ExitCode;

// Batches are megabytes that one thread makes and another frees, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(commands::Cli::of_process().execute())
}
