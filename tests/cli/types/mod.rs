//! Every type of source into every type of target, on all databases and formats. A value must arrive exact, or be
//! counted, or be rejected. `docs/types.md` ends with what came of each.

mod meaning;
mod page;
mod places;
mod samples;

use std::collections::{BTreeMap, BTreeSet};

use rowkeep_testkit::Kind;
use serde_json::{Map, Value, json};

use self::meaning::meaning;
use self::places::{Cell, Place, Target};
use self::samples::TYPES;
use crate::sandbox::Sandbox;

/// The page tells how the others differ from the first.
const PLACES: [Place; 11] = [
    Place::Database(Kind::Postgres),
    Place::Database(Kind::MariaDb),
    Place::Database(Kind::Sqlite),
    Place::Database(Kind::PostgresByOdbc),
    Place::Database(Kind::MariaDbByOdbc),
    Place::File("csv"),
    Place::File("jsonl"),
    Place::File("parquet"),
    Place::File("xlsx"),
    Place::File("json"),
    Place::File("xml"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Exact,
    /// A fraction has become the nearest float.
    Nearest,
    Counted,
    Rejected,
}

type Outcomes = BTreeMap<Cell, Outcome>;

/// Loads one place's samples into the first place and into itself, and those of the first into all.
fn loads_from(source: Place) -> Vec<(Place, Place, Outcomes)> {
    let sandbox = Sandbox::new(if let Place::Database(kind) = source { kind } else { Kind::Sqlite });
    let sources = source.types().map(|from| (format!("s{from}"), source.source(&sandbox, from))).collect();
    let targets = PLACES.into_iter().filter(|target| [source, PLACES[0]].contains(target) || source == PLACES[0]);
    let targets = targets.filter(|target| target.can_be_written());
    targets.map(|target| (source, target, load(&sandbox, source, &sources, &Target::new(target)))).collect()
}

fn load(sandbox: &Sandbox, source: Place, sources: &Map<String, Value>, target: &Target) -> Outcomes {
    let title = format!("{} into {}", source.name(), target.place.name());
    let targets: Map<_, _> = source.types().map(|from| (format!("t{from}"), target.spec(from))).collect();
    let mapping = json!({ "sources": sources, "targets": targets, "errors": { "policy": "truncate-or-reject" } });
    let job = json!({ "version": 1, "connections": target.connections(sandbox), "mappings": { "m": mapping } });
    sandbox.write("job.yaml", job.to_string());
    let summary = sandbox.sh("rm -rf home; rowkeep run job.yaml --json").expect(3).json();
    let log = sandbox.read("home/DataTransformError.log");
    let stored = target.stored(sandbox, source);

    let cells = || source.types().flat_map(Cell::all_from).filter(|cell| target.place.has(cell.to));
    let (cut, rejected) = (logged(&log, "TRUNCATED", source), logged(&log, "REJECTED", source));
    let mut outcomes = Outcomes::new();
    let mut wrong = Vec::new();
    for cell in cells() {
        let value = stored.get(&cell.id());
        let outcome = match value {
            None => rejected.contains(&cell).then_some(Outcome::Rejected),
            Some(_) if cut.contains(&cell) => Some(Outcome::Counted),
            Some(value) => value.as_ref().and_then(|value| judge(cell, target.place, value, &summary)),
        };
        match outcome {
            Some(outcome) => _ = outcomes.insert(cell, outcome),
            None => {
                wrong.push(format!("{} {} into {}: {value:?}", TYPES[cell.from].name, cell.text(), TYPES[cell.to].name))
            }
        }
    }
    assert!(wrong.is_empty(), "{title} changed or lost values without a word:\n{}", wrong.join("\n"));
    assert_eq!(summary["rows"]["rejected"], rejected.len(), "{title}");
    assert_eq!(summary["rows"]["truncated"], cut.len(), "{title}");
    // A workbook's numbers are floats.
    let is_too_long =
        |cell: &Cell| target.place == Place::File("xlsx") && ["bigint", "numeric"].contains(&TYPES[cell.to].name);
    for (cell, outcome) in outcomes.iter().filter(|(cell, _)| cell.from == cell.to && !is_too_long(cell)) {
        assert_eq!(*outcome, Outcome::Exact, "{title}: {} into its own type", cell.text());
    }
    outcomes
}

/// The cells for which the log has this event. Its lines go on with the stage, and the row's place in its source.
fn logged(log: &str, event: &str, source: Place) -> BTreeSet<Cell> {
    let cell = |line: &str| {
        let [_, _, _, own, stage, rest] = line.splitn(6, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let from: usize = stage[1..].parse().unwrap();
        let place = rest.strip_prefix("row ").unwrap_or(rest).split([' ', ':']).find_map(|it| it.parse::<usize>().ok());
        let header = usize::from(matches!(source, Place::File("csv" | "xlsx" | "json" | "xml")));
        (own == event)
            .then(|| Cell::all_from(from).nth(place.unwrap() - 1 - header).unwrap_or_else(|| panic!("{line}")))
    };
    log.lines().filter_map(cell).collect()
}

/// `None` if the value has changed, and nothing says so.
fn judge(cell: Cell, place: Place, stored: &str, summary: &Value) -> Option<Outcome> {
    // In JSON, PostgreSQL's empty list would be an object.
    if TYPES[cell.to].name == "json" && stored == "{}" {
        return None;
    }
    let (sent, stored) = (meaning(cell.text()), meaning(stored));
    let narrowed = |text: &str| text.parse::<f32>().ok().map(|float| meaning(&float.to_string()));
    let widened = |text: &str| text.parse::<f64>().ok().map(|float| meaning(&float.to_string()));
    let (stored, nearest) = match TYPES[cell.to].name {
        "real" => (narrowed(&stored)?, narrowed(&sent)),
        // A workbook's fractions are read back to the 15 digits that a spreadsheet shows.
        "double" if place == Place::File("xlsx") && cell.text().contains('.') => {
            (stored, sent.parse::<f64>().ok().map(|float| meaning(&format!("{float:.14e}"))))
        }
        "double" => (stored, widened(&sent)),
        _ => (stored, None),
    };
    let warns = |start: String| summary["warnings"].to_string().contains(&start).then_some(Outcome::Counted);
    if TYPES[cell.from].name == "interval" && stored == meaning("90500000") {
        return warns(format!(
            "c{} has durations, and a step or its target takes numbers, so they were loaded as micro",
            cell.to
        ));
    }
    match nearest {
        _ if stored == sent => Some(Outcome::Exact),
        Some(nearest) if nearest == stored && cell.text().contains('.') => Some(Outcome::Nearest),
        Some(nearest) if nearest == stored => warns(format!("t{} has only the nearest float", cell.from)),
        _ => None,
    }
}

#[test]
fn every_value_is_exact_or_counted_or_rejected_as_the_manual_says() {
    let loads: Vec<_> = std::thread::scope(|scope| {
        let threads = PLACES.map(|source| scope.spawn(move || loads_from(source)));
        threads.into_iter().flat_map(|thread| thread.join().expect("the loads of every source")).collect()
    });
    page::check(&loads);
}
