//! Looks for duplicate keys, missing parents and failed checks among rows that are to be inserted.

use std::collections::{HashMap, HashSet};

use rowkeep_core::{Operation, Result, TableName, Value};

use super::catalogue::Oddities;
use super::constraints::{Constraints, PRIMARY};
use super::errors::{Objection, Verdict};
use super::target::{Target, compares_exactly, send_in_pieces};
use super::{DIALECT, MySql, explain, spelling, statements};
use crate::driver::Rows;
use crate::screening::{Mark, Screening, Test};
use crate::shape::Shape;

/// Longer lists outgrow the memory that the servers plan ranges in, and they scan the table.
const VALUES_PER_QUERY: usize = 900;

/// How one constraint is tested.
pub struct Probe {
    subject: Subject,
    /// Of its columns among those sent.
    places: Vec<usize>,
    /// Other tests only choose the rows that are tried alone, so they need not be exact.
    conclusive: bool,
}

enum Subject {
    Check {
        clause: String,
    },
    /// Its place among the table's.
    UniqueKey(usize),
    Parent {
        table: TableName,
        columns: Vec<String>,
    },
}

pub fn probes(shape: &Shape, constraints: &Constraints, oddities: &Oddities) -> Vec<Probe> {
    let Constraints { unique_keys, foreign_keys, checks, may_have_triggers } = constraints;
    let mut probes = Vec::new();
    for check in checks {
        let is_mentioned = |&place: &usize| check.clause.contains(&DIALECT.quote(&shape.columns[place].name));
        let places: Vec<_> = (0..shape.columns.len()).filter(is_mentioned).collect();
        // Literals of other types would not behave as their columns do.
        let is_number =
            |&place: &usize| compares_exactly(&shape.columns[place]) && shape.columns[place].data_type.is_number();
        if !places.is_empty() && places.iter().all(is_number) {
            probes.push(Probe { subject: Subject::Check { clause: check.clause.clone() }, places, conclusive: false });
        }
    }
    for (at, key) in unique_keys.iter().enumerate().filter(|(_, key)| key.is_plain) {
        let Some(places) = shape.places(&key.columns) else { continue };
        let is_judged_first = checks.is_empty()
            && !may_have_triggers
            && foreign_keys.is_empty()
            && (key.name == PRIMARY || unique_keys.len() == 1);
        // Values that the server finds unfit are refused before their keys are looked at.
        let conclusive = is_judged_first && !oddities.may_refuse_values;
        probes.push(Probe { subject: Subject::UniqueKey(at), places, conclusive });
    }
    for key in foreign_keys.iter().filter(|key| key.parent != shape.table) {
        let Some(places) = shape.places(&key.columns) else { continue };
        let subject = Subject::Parent { table: key.parent.clone(), columns: key.parent_columns.clone() };
        probes.push(Probe { subject, places, conclusive: false });
    }
    probes
}

pub fn confirms(target: &Target, test: usize, objection: &Objection) -> bool {
    matches!(target.probes[test].subject, Subject::UniqueKey(at)
        if explain::names_key(target, &target.constraints.unique_keys[at], objection))
}

pub fn screen(db: &mut MySql, target: &Target, rows: Rows) -> Result<Option<Screening>> {
    if rows.positions.iter().any(|&position| rows.operation(position) != Operation::Insert) {
        return Ok(None);
    }
    let mut tests = Vec::new();
    for (id, probe) in target.probes.iter().enumerate() {
        let columns: Vec<_> = probe.places.iter().map(|&place| target.shape.columns[place].name.clone()).collect();
        match marks(db, target, probe, &columns, rows) {
            Ok(Ok(marks)) => tests.push(Test { id, columns, conclusive: probe.conclusive, marks }),
            Err(error) if error.is_transient() => return Err(error),
            // The user may lack the privilege to look, or a value may upset the query. Attempts will tell.
            Ok(Err(_)) | Err(_) => {}
        }
    }
    Ok(Some(Screening { tests, trusted: !target.constraints.may_have_triggers }))
}

/// The different values that the rows have in some columns.
#[derive(Default)]
struct Distinct {
    /// For each value, the position of a row that has it.
    samples: Vec<usize>,
    is_repeated: Vec<bool>,
    /// Each row without a NULL, and the number of its value.
    rows: Vec<(usize, usize)>,
}

impl Distinct {
    fn of(rows: Rows, places: &[usize]) -> Distinct {
        let mut distinct = Distinct::default();
        let mut numbers = HashMap::with_capacity(rows.positions.len());
        for &position in rows.positions {
            if places.iter().any(|&place| rows.columns[place].get(position).is_null()) {
                continue;
            }
            let mut tuple = String::new();
            write_tuple(rows, places, position, &mut tuple);
            let number = *numbers.entry(tuple).or_insert(distinct.samples.len());
            if number == distinct.samples.len() {
                distinct.samples.push(position);
                distinct.is_repeated.push(false);
            } else {
                distinct.is_repeated[number] = true;
            }
            distinct.rows.push((position, number));
        }
        distinct
    }
}

fn write_tuple(rows: Rows, places: &[usize], position: usize, out: &mut String) {
    for (at, &place) in places.iter().enumerate() {
        out.push(if at == 0 { '(' } else { ',' });
        spelling::literal(rows.columns[place].get(position), out);
    }
    out.push(')');
}

fn marks(
    db: &mut MySql,
    target: &Target,
    probe: &Probe,
    columns: &[String],
    rows: Rows,
) -> Verdict<Vec<(usize, Mark)>> {
    let distinct = Distinct::of(rows, &probe.places);
    let places = &probe.places;
    let look_in = |table, columns: &[String]| {
        let table = DIALECT.quote_table(table);
        let columns = DIALECT.quote_list(columns);
        (format!("SELECT {columns} FROM {table} WHERE ({columns}) IN ("), ")".to_string())
    };
    let (start, end) = match &probe.subject {
        Subject::UniqueKey(_) => look_in(&target.shape.table, columns),
        Subject::Parent { table, columns } => look_in(table, columns),
        Subject::Check { clause } => {
            let start = format!("WITH sent ({}) AS (VALUES ", DIALECT.quote_list(columns));
            (start, format!(") SELECT * FROM sent WHERE NOT ({clause})"))
        }
    };
    let prefix = if matches!(probe.subject, Subject::Check { .. }) && !db.is_mariadb { "ROW" } else { "" };
    let mut found = HashSet::new();
    for samples in distinct.samples.chunks(VALUES_PER_QUERY) {
        let write = |position, out: &mut String| {
            out.push_str(prefix);
            write_tuple(rows, places, position, out);
        };
        let sent = send_in_pieces(db, [&start, ","], samples, write, |db, sql| {
            if sql.len() + end.len() > db.longest_statement {
                return Ok(Err(Objection::too_large()));
            }
            Ok(statements::try_fetch(db, &format!("{sql}{end}"))?
                .map(|rows| found.extend(rows.into_iter().map(|row| row.0))))
        })?;
        if let Err(objection) = sent {
            return Ok(Err(objection));
        }
    }
    // A value that the server spells otherwise, as in another letter case, counts as not found.
    let is_found = |&position: &usize| {
        let spell = |&place: &usize| match rows.columns[place].get(position) {
            Value::Boolean(truth) => Some(u8::from(truth).to_string()),
            other => other.to_text(),
        };
        !found.is_empty() && found.contains(&places.iter().map(spell).collect::<Vec<_>>())
    };
    let are_found: Vec<_> = distinct.samples.iter().map(is_found).collect();
    let mark = |&(position, number): &(usize, usize)| match (&probe.subject, are_found[number]) {
        (Subject::UniqueKey(_) | Subject::Check { .. }, true) | (Subject::Parent { .. }, false) => {
            Some((position, Mark::Fails))
        }
        (Subject::UniqueKey(_), false) if distinct.is_repeated[number] => Some((position, Mark::Claims(number as u32))),
        _ => None,
    };
    Ok(Ok(distinct.rows.iter().filter_map(mark).collect()))
}
