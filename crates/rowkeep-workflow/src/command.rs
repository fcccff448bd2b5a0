//! Runs a task's shell commands.

use std::path::Path;
use std::time::Duration;

use rowkeep_core::{Context, Result};
use rowkeep_shell::{Running, Script, Streams};
use rowkeep_store::TaskError;

use crate::TaskOutcome;
use crate::log::Log;
use crate::signal::Signal;

pub(crate) fn run_all(scripts: &[Script], keep_going: bool, folder: &Path, log: &Log, signal: &Signal) -> TaskOutcome {
    let mut warnings = Vec::new();
    for script in scripts {
        if signal.sleep(Duration::ZERO) {
            return TaskOutcome { warnings, ..TaskOutcome::failure("") };
        }
        log.write(format_args!("$ {}", script.written));
        let ran = run(script, folder, log, signal).context(|| "can't run the shell");
        match ran.unwrap_or_else(|error| Some(TaskError { code: 1, message: error.to_string() })) {
            None => {}
            Some(error) if keep_going && !signal.sleep(Duration::ZERO) => warnings.push(error.message),
            error => return TaskOutcome { error, warnings, ..TaskOutcome::default() },
        }
    }
    TaskOutcome { warnings, ..TaskOutcome::default() }
}

fn run(script: &Script, folder: &Path, log: &Log, signal: &Signal) -> Result<Option<TaskError>> {
    let log = log.clone();
    let on_line = move |line: &str| log.write(format_args!("| {line}"));
    let (running, mut child) = Running::start(script, folder, Streams::default(), on_line)?;
    let status = signal.wait(&signal.spawn(move || child.wait())).transpose()?;
    Ok(running.finish(status)?.map(|failure| TaskError { code: failure.code.into(), message: failure.message }))
}
