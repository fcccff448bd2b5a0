//! The end of `docs/types.md`.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::places::Place;
use super::samples::TYPES;
use super::{Outcome, Outcomes, PLACES};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/types.md");
const MARK: &str = "<!-- The rest is made by tests/cli/types. Run that test with ROWKEEP_BLESS=1 to rewrite it. -->\n";

pub fn check(loads: &[(Place, Place, Outcomes)]) {
    let page = std::fs::read_to_string(PATH).unwrap();
    let (by_hand, _) = page.split_once(MARK).unwrap();
    let current = format!("{by_hand}{MARK}\n{}\n{}", grid(&loads[0].2), differences(loads));
    if std::env::var("ROWKEEP_BLESS").is_ok_and(|value| value == "1") {
        return std::fs::write(PATH, current).unwrap();
    }
    let new: Vec<&str> = current.lines().filter(|line| !page.lines().any(|old| old == *line)).collect();
    assert!(page == current, "rewrite the page with ROWKEEP_BLESS=1 if this is right:\n{}", new.join("\n"));
}

/// What came of each sample of one type in a column of another. It is empty if a place lacks either.
fn letters(outcomes: &Outcomes, from: usize, to: usize) -> String {
    let letter = |outcome: &Outcome| match outcome {
        Outcome::Exact => "E",
        Outcome::Nearest => "N",
        Outcome::Counted => "C",
        Outcome::Rejected => "·",
    };
    outcomes.iter().filter(|(cell, _)| (cell.from, cell.to) == (from, to)).map(|(_, outcome)| letter(outcome)).collect()
}

fn grid(outcomes: &Outcomes) -> String {
    let numbers: String = (1..=TYPES.len()).map(|number| format!(" {number} |")).collect();
    let mut table = format!("| | From | Values |{numbers}\n|---|---|---|{}\n", "---|".repeat(TYPES.len()));
    for (from, own) in TYPES.iter().enumerate() {
        let samples: Vec<String> = own.samples.iter().map(|sample| format!("`{sample}`")).collect();
        let cells: String = (0..TYPES.len()).map(|to| format!(" {} |", letters(outcomes, from, to))).collect();
        writeln!(table, "| {} | `{}` | {} |{cells}", from + 1, own.name, samples.join(", ")).unwrap();
    }
    table
}

fn differences(loads: &[(Place, Place, Outcomes)]) -> String {
    let mut table = format!(
        "That is from {0} into {0}. Other sources and targets give the same, for the types that they have, except here:\n\n\
         | Source | Target | From | Into |\n|---|---|---|---|\n",
        PLACES[0].name()
    );
    for (source, target, outcomes) in loads {
        for from in outcomes.keys().map(|cell| cell.from).collect::<BTreeSet<_>>() {
            let differing = target.types().filter(|to| letters(outcomes, from, *to) != letters(&loads[0].2, from, *to));
            let cells: Vec<_> =
                differing.map(|to| format!("`{}` {}", TYPES[to].name, letters(outcomes, from, to))).collect();
            if !cells.is_empty() {
                let (source, target) = (source.name(), target.name());
                writeln!(table, "| {source} | {target} | `{}` | {} |", TYPES[from].name, cells.join(", ")).unwrap();
            }
        }
    }
    table
}
