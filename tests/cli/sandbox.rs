//! A scratch folder with its own home and an empty database.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rowkeep_testkit::{Kind, TestDb, is_exhaustive};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_rowkeep");

pub struct Sandbox {
    folder: TempDir,
    pub db: TestDb,
    pub env: Vec<(String, String)>,
}

pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Outcome {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(self, status: i32) -> Outcome {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in: {}{}", self.stdout, self.stderr))
    }
}

impl Sandbox {
    pub fn new(kind: Kind) -> Sandbox {
        Sandbox { folder: TempDir::new().unwrap(), db: TestDb::new(kind), env: Vec::new() }
    }

    pub fn with(mut self, variable: &str, value: impl ToString) -> Sandbox {
        self.env.push((variable.into(), value.to_string()));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes `job.yaml`, with this mapping as `m` and the database as the connection `dw`.
    pub fn job(&self, mapping: &str) {
        let indented: String = mapping.lines().map(|line| format!("    {line}\n")).collect();
        self.write(
            "job.yaml",
            format!("version: 1\nconnections: {{ dw: \"${{DB}}\", other: other.db }}\nmappings:\n  m:\n{indented}"),
        );
    }

    /// Writes `job.yaml`, with this workflow as `wf`, and a mapping `m` that loads `in.csv` into the table `t`.
    pub fn workflow(&self, workflow: &str) {
        let indented: String = workflow.lines().map(|line| format!("    {line}\n")).collect();
        self.job("sources: { src: { file: in.csv } }\ntargets: { t: { from: src, connection: dw, table: t } }");
        self.write("job.yaml", format!("{}folder: Sales\nworkflows:\n  wf:\n{indented}", self.read("job.yaml")));
    }

    /// Empty if the file is missing.
    pub fn read(&self, name: &str) -> String {
        std::fs::read(self.path(name)).map(|bytes| String::from_utf8_lossy(&bytes).into()).unwrap_or_default()
    }

    /// A shell command in which `rowkeep` is the binary under test, `$DB` the database and `$ME` a mailbox.
    pub fn shell(&self, line: &str) -> Command {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-c", line]).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("PATH", path).env("ROWKEEP_HOME", self.path("home")).env("DB", self.db.url());
        let name = self.folder.path().file_name().unwrap().to_string_lossy().replace('.', "");
        command.env("ME", format!("{name}@example.com")).env_remove("ROWKEEP_SMTP_URL");
        command.env("EXAMPLES", concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
        command.env("STORED", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored"));
        command.env("EXPORTS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/exports")).envs(self.env.iter().cloned());
        command
    }

    pub fn sh(&self, line: &str) -> Outcome {
        self.shell(line).output().unwrap().into()
    }

    pub fn rowkeep(&self, arguments: &str) -> Outcome {
        self.sh(&format!("exec rowkeep {arguments}"))
    }

    /// Starts it with a pipe as standard input.
    pub fn start(&self, arguments: &str) -> Child {
        let mut command = self.shell(&format!("exec rowkeep {arguments}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn rejects(&self, run: u64) -> Vec<Value> {
        serde_json::from_value(self.rowkeep(&format!("rejects {run} --json")).expect(0).json()).unwrap()
    }

    /// Each reject as `LINE CAUSE`.
    pub fn causes(&self, run: u64) -> Vec<String> {
        let brief = |reject: &Value| format!("{} {}", reject["line"], reject["faults"][0]["cause"].as_str().unwrap());
        self.rejects(run).iter().map(brief).collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// How many cases of a property to try, out of the `most` of an exhaustive run.
pub fn case_count(most: u32) -> u32 {
    if is_exhaustive() { most } else { most.div_ceil(3) }
}

/// The numbers of the failpoints to strike at. An exhaustive run takes all of them.
pub fn failpoints(first: usize, stride: usize) -> impl Iterator<Item = usize> {
    if is_exhaustive() { (1..).step_by(1) } else { (first..).step_by(stride) }
}

/// Few cases, and always the same ones.
pub fn seeded(most: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases: case_count(most),
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Default::default()
    }
}
