//! Runs a command in a process group of its own.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rowkeep_core::names::excerpt;
use rowkeep_core::{Context, Error, Result};

use crate::Script;

/// It leads the command's group, and hears from us through a pipe. If that closes without a `done`, as it does when
/// rowkeep is killed, it ends the group, so that a resume never runs beside what is left of a command.
const GUARD: &str = r#"trap '' TERM; while read word; do [ "$word" = done ] && exit; kill -TERM 0; done; kill -KILL 0"#;
/// How long a group may take to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
/// A command may leave a process behind that keeps its output open.
const LAST_WORDS: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 8 << 10;
const ATTENTION: Duration = Duration::from_millis(25);

/// What a command reads and writes. Without them it reads nothing, and its output counts as messages.
#[derive(Default)]
pub struct Streams {
    pub input: Option<File>,
    pub output: Option<PipeWriter>,
}

pub struct Failure {
    pub code: i32,
    /// Empty if the command was ended on request.
    pub message: String,
}

pub struct Running {
    written: String,
    guard: Child,
    last_line: Receiver<String>,
}

impl Running {
    /// Gives the shell's process to wait for, and passes each line of its messages to `on_line`.
    pub fn start(
        script: &Script,
        folder: &Path,
        streams: Streams,
        on_line: impl Fn(&str) + Send + 'static,
    ) -> Result<(Running, Child)> {
        let shell = |text: &str| {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", text]).current_dir(folder);
            command
        };
        let guard =
            shell(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let (messages, sink) = std::io::pipe()?;
        let child = shell(&script.text)
            .envs(script.values.iter().cloned())
            .process_group(guard.id() as i32)
            .stdin(streams.input.map_or(Stdio::null(), Stdio::from))
            .stdout(streams.output.map_or(Stdio::from(sink.try_clone()?), Stdio::from))
            .stderr(sink)
            .spawn()?;
        let (sender, last_line) = channel();
        std::thread::spawn(move || sender.send(pass_lines(messages, on_line)));
        Ok((Running { written: script.written.clone(), guard, last_line }, child))
    }

    /// Without a `status`, it ends the command.
    pub fn finish(mut self, status: Option<ExitStatus>) -> Result<Option<Failure>> {
        let mut orders = self.guard.stdin.take().expect("it was piped");
        // The command may have ended its whole group, the guard included.
        let _ = writeln!(orders, "{}", if status.is_some() { "done" } else { "end" });
        // The last line of a command that failed is its error message, which is worth waiting for on a busy machine.
        let patience = if status.is_some_and(|status| status.success()) { LAST_WORDS } else { GRACE };
        let last_line = self.last_line.recv_timeout(patience).unwrap_or_default();
        drop(orders);
        self.guard.wait()?;
        let Some(status) = status else { return Ok(Some(Failure { code: 1, message: String::new() })) };
        let (code, how) = match (status.code(), status.signal().unwrap_or_default()) {
            (Some(0), _) => return Ok(None),
            (Some(code), _) => (code, format!("exited with {code}")),
            (None, signal) => (128 + signal, format!("was ended by signal {signal}")),
        };
        let said = if last_line.is_empty() { last_line } else { format!(": {last_line}") };
        Ok(Some(Failure { code, message: format!("`{}` {how}{said}", excerpt(&self.written).replace('\n', " ")) }))
    }
}

/// Runs a command until it and its `output` have ended, or it `is_halted`. Its messages go to our standard error.
pub fn run(
    script: &Script,
    folder: &Path,
    input: Option<File>,
    output: Option<File>,
    is_halted: &dyn Fn() -> bool,
) -> Result<()> {
    let (printed, sink) = output.is_some().then(std::io::pipe).transpose()?.unzip();
    let streams = Streams { input, output: sink };
    let show = |line: &str| drop(writeln!(std::io::stderr(), "{line}"));
    let (running, mut child) = Running::start(script, folder, streams, show).context(|| "can't run the shell")?;
    let (sender, ended) = channel();
    std::thread::spawn(move || {
        let copied = printed.zip(output).map(|(mut printed, mut file)| std::io::copy(&mut printed, &mut file));
        sender.send(child.wait().and_then(|status| copied.transpose().map(|_| status)))
    });
    let mut status = None;
    while status.is_none() && !is_halted() {
        status = ended.recv_timeout(ATTENTION).ok();
    }
    match running.finish(status.transpose()?)? {
        None => Ok(()),
        Some(failure) if failure.message.is_empty() => Err(Error::new("its command was ended on request")),
        Some(failure) => Err(Error::new(failure.message)),
    }
}

/// Gives the start of the last line.
fn pass_lines(messages: PipeReader, on_line: impl Fn(&str)) -> String {
    const KEPT: usize = 300;
    let mut messages = BufReader::new(messages);
    let mut line = Vec::new();
    let mut last = String::new();
    while messages.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let text = String::from_utf8_lossy(&line);
        on_line(text.trim_end());
        if !text.trim().is_empty() {
            last = text.trim().chars().take(KEPT).collect();
        }
        line.clear();
    }
    last
}
