//! Looks for duplicate keys, missing parents and failed checks among rows that are to be inserted.

mod probes;

use std::collections::{HashMap, HashSet};

use rowkeep_core::{DataType, Operation, Result, Value};

pub use self::probes::Probes;
use self::probes::{ConstraintProbe, Subject};
use super::errors::{Objection, Verdict};
use super::target::{Target, send_in_pieces};
use super::{DIALECT, MySql, explain, spelling, statements};
use crate::driver::{Driver, Rows};
use crate::screening::{LeadingIntegers, Mark, Screening, Test};

/// Longer lists outgrow the memory that the servers plan ranges in, and they scan the table.
const VALUES_PER_QUERY: usize = 900;

/// Rows as their positions, each with what was found of it.
type Marks = Vec<(usize, Mark)>;

pub fn confirms(target: &Target, test: usize, objection: &Objection) -> bool {
    let constraints = &target.constraints;
    target.probes.all.get(test).is_some_and(|probe| match &probe.subject {
        Subject::Check(at) => explain::names_check(target, &constraints.checks[*at], objection),
        Subject::UniqueKey(at) => explain::names_key(target, &constraints.unique_keys[*at], objection),
        Subject::Parent { name, .. } => explain::names_foreign_key(name, objection),
    })
}

pub fn screen(db: &mut MySql, target: &Target, rows: Rows) -> Result<Option<Screening>> {
    if rows.positions.iter().any(|&position| rows.operation(position) != Operation::Insert) {
        return Ok(None);
    }
    let mut tests = Vec::new();
    let mut columns = target.shape.columns.iter().zip(rows.batch.columns());
    let lacks_a_value = columns.any(|(column, values)| column.not_null && values.logical_null_count() > 0);
    let mut is_exact = target.probes.are_exact && !lacks_a_value;
    for (id, probe) in target.probes.all.iter().enumerate() {
        let columns: Vec<_> = probe.places.iter().map(|&place| target.shape.columns[place].name.clone()).collect();
        match findings(db, target, probe, &columns, rows) {
            Ok(Ok(Findings { marks, has_strays })) => {
                is_exact &= !has_strays;
                tests.push(Test { id, columns, conclusive: probe.is_judged_first, verdict: None, marks });
            }
            Err(error) if error.is_transient() => return Err(error),
            // The user may lack the privilege to look, or a value may upset the query. Attempts will tell.
            Ok(Err(_)) | Err(_) => is_exact = false,
        }
    }
    if is_exact {
        tests.iter_mut().for_each(|test| test.conclusive = true);
        tests.insert(0, of_several_faults(&tests));
    }
    Ok(Some(Screening { tests, trusted: !target.constraints.may_have_triggers }))
}

/// The order in which InnoDB judges a row depends on its indexes. So a row that may fail several tests fails this
/// one first, which is never conclusive, and the server is left to name its fault.
fn of_several_faults(tests: &[Test]) -> Test {
    let mut positions: Vec<usize> = tests.iter().flat_map(|test| &test.marks).map(|(position, _)| *position).collect();
    positions.sort_unstable();
    let marks = positions.chunk_by(usize::eq).filter(|same| same.len() > 1).map(|same| (same[0], Mark::Fails));
    Test { id: usize::MAX, columns: Vec::new(), conclusive: false, verdict: None, marks: marks.collect() }
}

/// The different values that the rows have in some columns.
#[derive(Default)]
struct Distinct {
    /// For each value, the position of a row that has it.
    samples: Vec<usize>,
    is_repeated: Vec<bool>,
    /// Each row, and the number of its value.
    rows: Vec<(usize, usize)>,
}

impl Distinct {
    fn of(rows: Rows, places: &[usize]) -> Distinct {
        let mut distinct = Distinct::default();
        let mut numbers = HashMap::with_capacity(rows.positions.len());
        for &position in rows.positions {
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

struct Findings {
    marks: Marks,
    /// The server gave a value in another spelling than it was asked in, so a value that seems absent may not be.
    has_strays: bool,
}

/// The positions of the rows that the server must be asked about.
fn doubtful(db: &mut MySql, target: &Target, probe: &ConstraintProbe, rows: Rows) -> Result<Vec<usize>> {
    let leading = &target.shape.columns[probe.places[0]];
    let mut positions = match &probe.subject {
        Subject::Check(_) => return Ok(rows.positions.to_vec()),
        Subject::Parent { known, .. } => known.borrow().unknown(rows),
        Subject::UniqueKey(_) if matches!(leading.data_type, DataType::Integer { .. }) => {
            let values = LeadingIntegers::of(rows, probe.places[0]);
            let Some(bounds) = values.bounds() else { return Ok(Vec::new()) };
            let table = DIALECT.quote_table(&target.shape.table);
            let column = DIALECT.quote(&leading.name);
            let sql = format!("SELECT MAX({column}) + 0 FROM {table} WHERE {column} BETWEEN ? AND ?");
            values.may_collide(db.query(&sql, &bounds)?.first().and_then(|row| row.number(0)))
        }
        Subject::UniqueKey(_) => rows.positions.to_vec(),
    };
    // A key with a NULL is equal to no other, and needs no parent.
    positions.retain(|&position| probe.places.iter().all(|&place| !rows.columns[place].get(position).is_null()));
    Ok(positions)
}

fn findings(
    db: &mut MySql,
    target: &Target,
    probe: &ConstraintProbe,
    columns: &[String],
    rows: Rows,
) -> Verdict<Findings> {
    let rows = Rows { positions: &doubtful(db, target, probe, rows)?, ..rows };
    let distinct = Distinct::of(rows, &probe.places);
    let places = &probe.places;
    let look_in = |table, columns: &[String]| {
        let table = DIALECT.quote_table(table);
        let columns = DIALECT.quote_list(columns);
        (format!("SELECT {columns} FROM {table} WHERE ({columns}) IN ("), ")".to_string())
    };
    let (start, end) = match &probe.subject {
        Subject::UniqueKey(_) => look_in(&target.shape.table, columns),
        Subject::Parent { table, columns, .. } => look_in(table, columns),
        Subject::Check(at) => {
            let clause = &target.constraints.checks[*at].clause;
            let start = format!("WITH sent ({}) AS (VALUES ", DIALECT.quote_list(columns));
            (start, format!(") SELECT * FROM sent WHERE NOT ({clause})"))
        }
    };
    let prefix = if matches!(probe.subject, Subject::Check(_)) && !db.is_mariadb { "ROW" } else { "" };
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
        (Subject::UniqueKey(_) | Subject::Check(_), true) | (Subject::Parent { .. }, false) => {
            Some((position, Mark::Fails))
        }
        (Subject::UniqueKey(_), false) if distinct.is_repeated[number] => Some((position, Mark::Claims(number as u32))),
        _ => None,
    };
    let marks: Marks = distinct.rows.iter().filter_map(mark).collect();
    if let Subject::Parent { known, .. } = &probe.subject {
        known.borrow_mut().add_parents(rows, &marks);
    }
    Ok(Ok(Findings { marks, has_strays: are_found.iter().filter(|is_found| **is_found).count() < found.len() }))
}
