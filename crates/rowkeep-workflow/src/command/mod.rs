//! Runs shell commands, each in a process group of its own.

mod quoting;

use std::io::{BufRead, BufReader, PipeReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rowkeep_core::names::excerpt;
use rowkeep_core::{Context, Result};
use rowkeep_store::TaskError;

use crate::Outcome;
use crate::log::Log;
use crate::signal::Signal;
pub(crate) use quoting::Script;

/// It leads the command's group, and hears from us through a pipe. If that closes without a `done`, as it does when
/// rowkeep is killed, it ends the group, so that a resume never runs beside what is left of a command.
const GUARD: &str = r#"trap '' TERM; while read word; do [ "$word" = done ] && exit; kill -TERM 0; done; kill -KILL 0"#;
/// How long a group may take to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
/// A command may leave a process behind that keeps its output open.
const LAST_WORDS: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 8 << 10;

pub(crate) fn run_all(scripts: &[Script], keep_going: bool, folder: &Path, log: &Log, signal: &Signal) -> Outcome {
    let mut warnings = Vec::new();
    for script in scripts {
        if signal.sleep(Duration::ZERO) {
            return Outcome { warnings, ..Outcome::failure("") };
        }
        log.write(format_args!("$ {}", script.written));
        let ran = run(script, folder, log, signal).context(|| "can't run the shell");
        match ran.unwrap_or_else(|error| Some(TaskError { code: 1, message: error.to_string() })) {
            None => {}
            Some(error) if keep_going && !signal.sleep(Duration::ZERO) => warnings.push(error.message),
            error => return Outcome { error, warnings, ..Outcome::default() },
        }
    }
    Outcome { warnings, ..Outcome::default() }
}

fn run(script: &Script, folder: &Path, log: &Log, signal: &Signal) -> Result<Option<TaskError>> {
    let shell = |text: &str| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", text]).current_dir(folder);
        command
    };
    let mut guard =
        shell(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut orders = guard.stdin.take().expect("it was piped");
    let (output, sink) = std::io::pipe()?;
    let child = shell(&script.text)
        .envs(script.values.iter().cloned())
        .process_group(guard.id() as i32)
        .stdin(Stdio::null())
        .stdout(sink.try_clone()?)
        .stderr(sink)
        .spawn();
    let log = log.clone();
    let last_line = signal.spawn(move || copy_lines(output, &log));
    let status = signal.wait(&signal.spawn(move || child?.wait()));

    // The command may have ended its whole group, the guard included.
    let _ = writeln!(orders, "{}", if status.is_some() { "done" } else { "end" });
    let last_line = last_line.recv_timeout(if status.is_some() { LAST_WORDS } else { GRACE }).unwrap_or_default();
    drop(orders);
    guard.wait()?;
    let Some(status) = status.transpose()? else { return Ok(Some(TaskError { code: 1, message: String::new() })) };
    let (code, how) = match (status.code(), status.signal().unwrap_or_default()) {
        (Some(0), _) => return Ok(None),
        (Some(code), _) => (code, format!("exited with {code}")),
        (None, signal) => (128 + signal, format!("was ended by signal {signal}")),
    };
    let said = if last_line.is_empty() { last_line } else { format!(": {last_line}") };
    Ok(Some(TaskError {
        code: code.into(),
        message: format!("`{}` {how}{said}", excerpt(&script.written).replace('\n', " ")),
    }))
}

/// Logs what the command prints, and gives the start of the last line.
fn copy_lines(output: PipeReader, log: &Log) -> String {
    const KEPT: usize = 300;
    let (mut output, mut line, mut last) = (BufReader::new(output), Vec::new(), String::new());
    while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let text = String::from_utf8_lossy(&line);
        log.write(format_args!("| {}", text.trim_end()));
        if !text.trim().is_empty() {
            last = text.trim().chars().take(KEPT).collect();
        }
        line.clear();
    }
    last
}
