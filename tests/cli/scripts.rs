//! Runs the cases in `tests/cases`, on every database and with batches of one row and of any size.
//!
//! `=== name` begins a case, and `@postgres,sqlite` after the name keeps it to those databases. Each line is then a
//! step, and may be followed by a block of lines that begin with `| `:
//!
//! - `sql TEXT` runs statements, and `file NAME` writes its block; `\r`, `\t` and `\xNN` are bytes there.
//! - `workbook NAME` writes its block as the sheets of an xlsx file.
//! - `job` writes `job.yaml`, with its block as the mapping `m` and the database as the connection `dw`.
//! - `workflow` does the same with its block as the workflow `wf`, and `tasks a=failed ...` checks a JSON summary.
//! - `N$ COMMAND` runs a shell command, which must exit with N and print its block, if it has one.
//! - `says TEXT` and `hides TEXT` look in what that command printed.
//! - `counts read=2 ...` checks the summary that it printed as JSON.
//! - `rejects RUN: LINE CAUSE, ...`, `query SQL` and `text FILE` compare with what is there.

use rowkeep_testkit::Kind;

use crate::sandbox::{Outcome, Sandbox};

macro_rules! scripts {
    ($($name:ident),* $(,)?) => {
        $(#[test]
        fn $name() {
            run_all(include_str!(concat!("../cases/", stringify!($name), ".txt")));
        })*
    };
}

scripts!(
    bad_files,
    commands,
    commits,
    copies,
    corrections,
    error_logs,
    examples,
    formats,
    headers,
    imports,
    job_files,
    limits,
    links,
    mail,
    mapping_keys,
    mariadb,
    operations,
    ordering,
    parameters,
    parts,
    pasting,
    pmcmd,
    portability,
    refusals,
    replays,
    reports,
    run_keys,
    spellings,
    steps,
    stored,
    targets,
    transactions,
    values,
    workflows
);

fn run_all(script: &str) {
    for case in script.split("=== ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        let only = title.split_once(" @").map(|(_, kind)| kind);
        let is_named =
            |kind: &Kind, names: &str| names.split(',').any(|name| format!("{kind:?}").eq_ignore_ascii_case(name));
        let kinds = Kind::END_TO_END.into_iter().filter(|kind| only.is_none_or(|only| is_named(kind, only)));
        // Batches are cut before any driver sees them, so ODBC has nothing to add at size 1.
        let is_needed = |run: &(Kind, u64)| !matches!(run, (Kind::PostgresByOdbc | Kind::MariaDbByOdbc, 1));
        let runs: Vec<_> = kinds.flat_map(|kind| [(kind, 1), (kind, u64::MAX)]).filter(is_needed).collect();
        assert!(!runs.is_empty(), "{title} names no database");
        for (kind, batch_rows) in runs {
            println!("=== {title}, on {kind:?} with batches of {batch_rows}");
            run_case(&Sandbox::new(kind).with("ROWKEEP_BATCH_ROWS", batch_rows), body);
        }
    }
}

fn run_case(sandbox: &Sandbox, body: &str) {
    let mut lines = body.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let mut last = Outcome { status: None, stdout: String::new(), stderr: String::new() };
    while let Some(line) = lines.next() {
        let block = std::iter::from_fn(|| lines.next_if(|line| line.starts_with('|')));
        let block: Vec<&str> = block.map(|line| line.get(2..).unwrap_or_default()).collect();
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let printed = format!("{}{}", last.stdout, last.stderr);
        match verb {
            "sql" => sandbox.db.run(&format!("{rest}\n{}", block.join("\n"))),
            "file" => sandbox.write(rest, unescaped(&block)),
            "workbook" => sandbox.write(rest, crate::workbook::of_lines(&block)),
            "job" => sandbox.job(&block.join("\n")),
            "workflow" => sandbox.workflow(&block.join("\n")),
            "tasks" => assert_eq!(statuses(&last), rest, "{printed}"),
            "says" => assert!(printed.contains(rest), "{line}\n{printed}"),
            "hides" => assert!(!printed.contains(rest), "{line}\n{printed}"),
            "counts" => check_counts(&last, rest),
            "query" => assert_eq!(sandbox.db.rows(rest), block, "{line}"),
            "text" => assert_eq!(sandbox.read(rest).lines().collect::<Vec<_>>(), block, "{line}"),
            "rejects" => {
                let (run, expected) = rest.split_once(':').unwrap();
                assert_eq!(sandbox.causes(run.parse().unwrap()).join(", "), expected.trim(), "{line}");
            }
            _ => {
                let status = verb.strip_suffix('$').unwrap_or_else(|| panic!("unknown step: {line}"));
                println!("{line}");
                last = sandbox.sh(rest).expect(status.parse().unwrap());
                if !block.is_empty() {
                    assert_eq!(last.stdout.lines().collect::<Vec<_>>(), block, "{line}");
                }
            }
        }
    }
}

fn statuses(outcome: &Outcome) -> String {
    let brief = |task: &serde_json::Value| format!("{}={}", task["name"], task["status"]).replace('"', "");
    outcome.json()["tasks"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(" ")
}

fn check_counts(outcome: &Outcome, expected: &str) {
    let summary = outcome.json();
    for (name, count) in expected.split(' ').map(|pair| pair.split_once('=').unwrap()) {
        assert_eq!(summary["rows"][name].to_string(), count, "{name} in {summary}");
    }
}

fn unescaped(lines: &[&str]) -> Vec<u8> {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    let text = text.replace("\\r", "\r").replace("\\t", "\t");
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(&part.as_bytes()[2..]);
    }
    bytes
}
