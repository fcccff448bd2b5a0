//! Runs the cases in this folder's text files, as tests named `FILE::TITLE::DATABASE::BATCHES`. A case runs once on each
//! database that it names, or on one of all if it names none, with batches either of one row or of any size.
//! An exhaustive run tries both sizes on all of a case's databases.
//!
//! `=== title` begins a case, and `@postgres,sqlite` after the title keeps it to those databases. [`steps`] describes
//! the lines that follow.

#[expect(dead_code, reason = "the other end-to-end tests use the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod steps;
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use rowkeep_testkit::{Kind, is_exhaustive};

use sandbox::Sandbox;
use steps::{Runner, Step};

#[derive(Clone)]
struct Case {
    file: String,
    title: String,
    databases: Vec<Kind>,
    steps: Vec<Step>,
}

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.sort();
    let trials: Vec<Trial> = paths.iter().flat_map(|path| read_cases(path)).flat_map(trials_of).collect();
    assert!(!trials.is_empty(), "there are no cases in {}", folder.display());
    let mut arguments = Arguments::from_args();
    arguments.test_threads = arguments.test_threads.or_else(|| std::env::var("RUST_TEST_THREADS").ok()?.parse().ok());
    libtest_mimic::run(&arguments, trials).exit();
}

fn name_of(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

fn read_cases(path: &Path) -> Vec<Case> {
    let file = path.file_stem().unwrap().to_string_lossy();
    let text = std::fs::read_to_string(path).unwrap();
    let mut cases: Vec<Case> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(heading) = line.strip_prefix("=== ") {
            cases.push(begin_case(&file, heading));
            continue;
        }
        let steps = &mut cases.last_mut().unwrap_or_else(|| panic!("{file}.txt:{number} is in no case")).steps;
        if line.starts_with('|') {
            steps.last_mut().unwrap().block.push(line.get(2..).unwrap_or_default().into());
        } else {
            steps.push(Step { number, line: line.into(), block: Vec::new() });
        }
    }
    cases
}

fn kind_named(name: &str) -> Kind {
    let kind = Kind::END_TO_END.into_iter().find(|kind| name_of(*kind) == name.to_lowercase());
    kind.unwrap_or_else(|| panic!("{name} is no kind of database"))
}

fn begin_case(file: &str, heading: &str) -> Case {
    let (title, databases) = match heading.split_once(" @") {
        Some((title, names)) => (title, names.split(',').map(kind_named).collect()),
        None => (heading, Kind::END_TO_END.to_vec()),
    };
    Case { file: file.into(), title: title.into(), databases, steps: Vec::new() }
}

fn trials_of(case: Case) -> Vec<Trial> {
    const SIZES: [(&str, u64); 2] = [("whole", u64::MAX), ("by_row", 1)];
    // The turn comes from the title, so that a new case doesn't change how the others run.
    let turn: usize = case.title.bytes().map(usize::from).sum();
    let mut trials = Vec::new();
    for (at, &kind) in case.databases.iter().enumerate() {
        // Batches are cut before any driver sees them, so ODBC has nothing to add at size 1.
        let is_odbc = matches!(kind, Kind::PostgresByOdbc | Kind::MariaDbByOdbc);
        let sizes = if is_odbc { &SIZES[..1] } else { &SIZES };
        let has_turn = case.databases != Kind::END_TO_END || turn % Kind::END_TO_END.len() == at;
        for (size, &(batches, rows)) in sizes.iter().enumerate() {
            if is_exhaustive() || has_turn && (turn + at) % sizes.len() == size {
                let name = format!("{}::{}::{}::{batches}", case.file, case.title, name_of(kind));
                let case = case.clone();
                trials.push(Trial::test(name, move || run(&case, kind, rows)));
            }
        }
    }
    trials
}

fn run(case: &Case, kind: Kind, batch_rows: u64) -> Result<(), Failed> {
    let mut runner = Runner::new(Sandbox::new(kind).with("ROWKEEP_BATCH_ROWS", batch_rows));
    for step in &case.steps {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| runner.run(step))) {
            let why = panic.downcast_ref::<String>().map_or("", String::as_str);
            return Err(format!("tests/cases/{}.txt:{}: {}\n{why}", case.file, step.number, step.line).into());
        }
    }
    Ok(())
}
