//! Reads bytes as a file and describes the outcome in a few words.

use std::fs;
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};
use rowkeep_core::threads::Threads;
use rowkeep_core::{Fault, ReadOptions, Result, Skip, Source, Value, Values};
use rowkeep_files::{DelimitedOptions, Input, read_delimited};
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub file: String,
    pub line: u64,
    pub text: Vec<u8>,
    pub row: Result<Vec<Option<String>>, Fault>,
}

#[derive(Debug, PartialEq)]
pub struct ReadOutcome {
    pub names: Vec<String>,
    pub inferred: Vec<(String, String)>,
    pub records: Vec<Seen>,
}

impl ReadOutcome {
    /// Such as `--skip 1 [id, name] 3: 1|NULL / 4: field-count`.
    pub fn summary(&self) -> String {
        let flags: String = self.inferred.iter().map(|(flag, value)| format!("--{flag} {value} ")).collect();
        let records = self.records.iter().map(|seen| match &seen.row {
            Ok(row) => {
                let values: Vec<_> = row.iter().map(|value| value.as_deref().unwrap_or("NULL")).collect();
                format!(" {}: {}", seen.line, values.join("|"))
            }
            Err(fault) => format!(" {}: {}", seen.line, fault.cause),
        });
        format!("{flags}[{}]{}", self.names.join(", "), records.collect::<Vec<_>>().join(" /"))
    }
}

/// Options from flags, such as `skip=1 no-header expected=id,name`.
pub fn options(flags: &str) -> DelimitedOptions {
    let mut options = DelimitedOptions::default();
    for flag in flags.split_whitespace() {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        match name {
            "delimiter" => options.delimiter = Some(value.into()),
            "quote" => options.quote = Some(value.into()),
            "escape" => options.escape = Some(value.into()),
            "null" => options.null.0.push(value.into()),
            "encoding" => options.encoding = Some(value.into()),
            "skip" => options.skip = Some(value.parse().unwrap()),
            "max-record" => options.max_record = Some(value.parse().unwrap()),
            "expected" => options.expected = value.split(',').map(String::from).collect(),
            "skip-footer" => options.skip_footer = value.parse().unwrap(),
            "dialect" => options.dump = Some(serde_json::from_value(value.into()).unwrap()),
            "trim" => options.trim = true,
            "no-header" => options.no_header = true,
            "ignore-extra" => options.ignore_extra = true,
            other => panic!("no flag {other}"),
        }
    }
    options
}

pub fn store(files: &[(&str, &[u8])]) -> (TempDir, Vec<Input>) {
    let folder = TempDir::new().unwrap();
    let stored = files.iter().map(|(name, bytes)| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        Input::local(name.to_string(), path)
    });
    let inputs = stored.collect();
    (folder, inputs)
}

pub fn drain(mut source: Box<dyn Source>) -> Result<ReadOutcome> {
    let mut records = Vec::new();
    while let Some(chunk) = source.read()? {
        assert!(!chunk.records.is_empty());
        let mut skipped = chunk.skipped.iter().peekable();
        let mut next_row = 0;
        for (at, &line) in chunk.records.lines.iter().enumerate() {
            let row = match skipped.next_if(|(position, _)| *position == at) {
                Some((_, Skip::Rejected(fault))) => Err(fault.clone()),
                Some((_, Skip::Filtered)) => panic!("a delimited file filters nothing"),
                None => {
                    next_row += 1;
                    let values = chunk.columns.iter().map(|column| Values::new(column.as_ref()).get(next_row - 1));
                    Ok(values.map(|value: Value| value.to_text()).collect())
                }
            };
            let file = chunk.records.file.as_deref().unwrap().to_string();
            records.push(Seen { file, line, text: chunk.records.bytes(at).to_vec(), row });
        }
        assert!(skipped.next().is_none() && chunk.columns.iter().all(|column| column.len() == next_row));
    }
    let names = source.fields().iter().map(|field| field.name.clone()).collect();
    Ok(ReadOutcome { names, inferred: source.inferred(), records })
}

/// Reads on one thread and on a pool, which must agree.
pub fn drain_both_ways(open: impl Fn() -> Result<Box<dyn Source>>) -> Result<ReadOutcome> {
    static POOL: LazyLock<Threads> = LazyLock::new(|| Threads::new(3).unwrap());
    let alone = drain(open()?);
    let mut source = open()?;
    source.set_options(&ReadOptions { threads: POOL.clone(), types: Vec::new() });
    assert_eq!(drain(source), alone, "on a pool");
    alone
}

/// Reads at several chunk sizes, which must all agree.
pub fn read_files(files: &[(&str, &[u8])], options: &DelimitedOptions) -> Result<ReadOutcome> {
    let (_folder, inputs) = store(files);
    let read =
        |chunk_bytes| drain_both_ways(|| read_delimited(&inputs, &DelimitedOptions { chunk_bytes, ..options.clone() }));
    let outcome = read(None);
    for bytes in [1, 2, 3, 7, 64] {
        assert_eq!(read(Some(bytes)), outcome, "in chunks of {bytes}");
    }
    outcome
}

pub fn read(bytes: &[u8], flags: &str) -> Result<ReadOutcome> {
    read_files(&[("in.csv", bytes)], &options(flags))
}

/// Each case is a file, the flags, and the summary of its outcome.
#[track_caller]
pub fn check(cases: &[(&[u8], &str, &str)]) {
    for (bytes, flags, expected) in cases {
        let summary = read(bytes, flags).map(|outcome| outcome.summary());
        assert_eq!(summary.as_deref(), Ok(*expected), "{} with {flags}", bytes.escape_ascii());
    }
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
