//! Inserts a group of rows with one statement, which SQLite undoes as a whole when a row fails.

use rowkeep_core::{Column, Result, TableName, Value, bail};
use rusqlite::types::ValueRef;

use super::catalogue::{self, Behaviour};
use super::errors::{Objection, failure};
use super::{Sqlite, raw};
use crate::driver::{Attempt, Driver, Rows};

/// Past this many, a longer statement saves nothing more.
const VALUES_PER_STATEMENT: usize = 512;

pub struct Inserter {
    pub table: TableName,
    pub columns: Vec<Column>,
    pub behaviour: Behaviour,
    /// For each size of group, from 1, the place of its statement in the connection, once prepared.
    statements: Vec<Option<usize>>,
    /// For each parameter, room to spell a value that is stored as text.
    spellings: Vec<String>,
}

impl Inserter {
    pub fn new(db: &mut Sqlite, table: &TableName, columns: Vec<Column>) -> Result<Inserter> {
        if db.connection.is_readonly("main")? {
            bail!("the database file is read-only");
        }
        let behaviour = catalogue::behaviour(db, table)?;
        // Within one statement, a row could have a later row for its parent.
        let refers_to_itself = behaviour.foreign_keys.iter().any(|key| key.parent.eq_ignore_ascii_case(&table.name));
        let one_by_one = behaviour.runs_code || refers_to_itself;
        let largest = if one_by_one { 1 } else { VALUES_PER_STATEMENT.div_ceil(columns.len()) };
        let (statements, spellings) = (vec![None; largest], vec![String::new(); largest * columns.len()]);
        let mut inserter = Inserter { table: table.clone(), columns, behaviour, statements, spellings };
        // Finds a view that takes no rows, or a broken trigger or foreign key, before any row is read.
        inserter.statement(db, 1)?;
        Ok(inserter)
    }

    pub fn largest_group(&self) -> usize {
        self.statements.len()
    }

    fn statement(&mut self, db: &mut Sqlite, rows: usize) -> Result<usize> {
        if let Some(place) = self.statements[rows - 1] {
            return Ok(place);
        }
        // A table's own clause could skip or replace rows silently. OR ABORT overrides those in triggers
        // too, so it is used only where needed.
        let sql = format!(
            "INSERT {}INTO {} ({}) VALUES {}",
            if self.behaviour.has_conflict_clause { "OR ABORT " } else { "" },
            Sqlite::quote_table(&self.table),
            Sqlite::quote_list(self.columns.iter().map(|column| &column.name)),
            vec![format!("({})", vec!["?"; self.columns.len()].join(",")); rows].join(","),
        );
        db.statements.push(raw::Statement::prepare(&db.connection, &sql).map_err(failure)?);
        Ok(*self.statements[rows - 1].insert(db.statements.len() - 1))
    }

    pub fn attempt(&mut self, db: &mut Sqlite, rows: Rows) -> Result<Attempt<Objection>> {
        // RAISE(FAIL) and a deferred key leave the statement's work in place.
        if !(self.behaviour.runs_code || self.behaviour.has_deferred_keys) {
            return self.insert(db, rows);
        }
        db.run("SAVEPOINT rowkeep_attempt")?;
        let mut attempt = self.insert(db, rows)?;
        if matches!(attempt, Attempt::Applied { .. }) && raw::has_deferred_violations(&db.connection) {
            attempt = Attempt::Refused(Objection::missing_parent());
        }
        if matches!(attempt, Attempt::Refused(_)) {
            db.run("ROLLBACK TO rowkeep_attempt")?;
        }
        db.run("RELEASE rowkeep_attempt")?;
        Ok(attempt)
    }

    fn insert(&mut self, db: &mut Sqlite, rows: Rows) -> Result<Attempt<Objection>> {
        let statement = self.statement(db, rows.positions.len())?;
        let mut parameters = Vec::with_capacity(rows.positions.len() * self.columns.len());
        for (&position, spellings) in rows.positions.iter().zip(self.spellings.chunks_mut(self.columns.len())) {
            let cells = rows.columns.iter().zip(&self.columns).zip(spellings);
            parameters.extend(cells.map(|((values, column), spelling)| stored(values.get(position), column, spelling)));
        }
        let changes_before = db.connection.total_changes();
        if let Err(error) = db.statements[statement].run(parameters.into_iter()) {
            let objection = Objection::of(error)?;
            if db.connection.is_autocommit() {
                bail!("a trigger rolled the whole transaction back: {}", objection.message);
            }
            return Ok(Attempt::Refused(objection));
        }
        // SQLite counts no rows for a view, only those that its trigger writes.
        let applied = match self.behaviour.is_view {
            true => u64::from(db.connection.total_changes() != changes_before),
            false => db.connection.changes(),
        };
        Ok(Attempt::Applied { diverted: (rows.positions.len() as u64).saturating_sub(applied) })
    }
}

#[inline(always)]
fn stored<'a>(value: Value<'a>, column: &Column, spelling: &'a mut String) -> ValueRef<'a> {
    let as_number = column.rules.float_backed && column.data_type.is_number();
    let text = match value {
        Value::Null => return ValueRef::Null,
        Value::Boolean(value) => return ValueRef::Integer(value.into()),
        Value::Integer(value) => return ValueRef::Integer(value),
        Value::Real(value) => return ValueRef::Real(value.into()),
        Value::Double(value) => return ValueRef::Real(value),
        Value::Binary(bytes) => return ValueRef::Blob(bytes),
        // Both operands are exact as floats, so the quotient is correctly rounded.
        Value::Decimal(digits, scale @ ..=15) if as_number && digits.unsigned_abs() < 1 << 53 => {
            let (digits, unit) = (digits as i64, 10_i64.pow(scale.into()));
            return match digits % unit {
                0 => ValueRef::Integer(digits / unit),
                _ => ValueRef::Real(digits as f64 / unit as f64),
            };
        }
        Value::Text(text) => text,
        _ => {
            spelling.clear();
            value.write(spelling);
            spelling
        }
    };
    as_number.then(|| number(text)).flatten().unwrap_or(ValueRef::Text(text.as_bytes()))
}

/// SQLite's own conversion of text doesn't always give the nearest float.
fn number(text: &str) -> Option<ValueRef<'static>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    match whole.parse() {
        Ok(whole) if fraction.bytes().all(|digit| digit == b'0') => Some(ValueRef::Integer(whole)),
        _ => text.parse().ok().filter(|float: &f64| float.is_finite()).map(ValueRef::Real),
    }
}
