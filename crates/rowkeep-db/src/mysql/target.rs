//! What is prepared for writing to a table, and the choice among the ways of sending it rows.

use rowkeep_core::{Column, DataType, Operation, Result, bail};

use super::constraints::{self, Constraints};
use super::errors::{Objection, Verdict};
use super::link::Done;
use super::screen::Probes;
use super::{DIALECT, MySql, catalogue, change, insert};
use crate::driver::{Applied, Attempt, Manner, Rows};
use crate::shape::{SelfReference, Shape, Traits};

/// Past this many bytes, a longer exchange saves nothing more.
const EXCHANGE_BYTES: usize = 1 << 20;

pub struct Target {
    pub shape: Shape,
    pub constraints: Constraints,
    pub probes: Probes,
    /// Up to its first row.
    pub insert: String,
    /// Absent where the table needs the errors that only INSERT gives.
    pub load: Option<String>,
}

/// Whether the server finds two values equal only if they are the same, and spells them as rowkeep does.
pub fn compares_exactly(column: &Column) -> bool {
    let is_exact = matches!(column.data_type, DataType::Integer { .. } | DataType::Decimal { .. } | DataType::Date);
    is_exact && !column.rules.float_backed
}

impl Target {
    pub fn new(db: &mut MySql, shape: &Shape) -> Result<(Target, Traits)> {
        catalogue::check_target(db, &shape.table)?;
        if let Some(column) = shape.columns.iter().find(|column| column.generated) {
            bail!("the database computes its column {}", column.name);
        }
        let constraints = Constraints::read(db, &shape.table)?;
        let to_itself = constraints.foreign_keys.iter().filter(|key| key.parent == shape.table);
        let self_references: Vec<_> = to_itself
            .map(|key| SelfReference { columns: key.columns.clone(), parent_columns: key.parent_columns.clone() })
            .collect();
        let key = shape.key_names();
        let keys_are_independent = !key.is_empty()
            && shape.key.iter().all(|&place| compares_exactly(&shape.columns[place]))
            && !constraints.may_have_triggers
            && self_references.is_empty()
            && constraints.unique_keys.iter().all(|unique| key.iter().all(|name| unique.columns.contains(name)))
            && !constraints::children(db, &shape.table)?.iter().any(|child| child.cascades);
        let oddities = catalogue::oddities(db, shape)?;
        let table = DIALECT.quote_table(&shape.table);
        let names = shape.columns.iter().map(|column| &column.name);
        let target = Target {
            insert: format!("INSERT INTO {table} ({}) VALUES ", DIALECT.quote_list(names)),
            load: (!oddities.lacks_a_column).then(|| insert::load_statement(shape, &oddities)),
            probes: Probes::new(shape, &constraints, &oddities),
            shape: shape.clone(),
            constraints,
        };
        let traits = Traits {
            largest_attempt: usize::MAX,
            attempts_are_cheap: false,
            keys_are_independent,
            screens: !target.probes.all.is_empty(),
            self_references,
        };
        Ok((target, traits))
    }

    /// These servers judge each row of a statement in its turn, so rows in order may always share one.
    pub fn attempt(&self, db: &mut MySql, rows: Rows, manner: Manner) -> Result<Attempt<Objection>> {
        let verdict = db.guarded(|db| {
            let mut unmatched = Vec::new();
            for run in self.runs(rows, manner) {
                let run = Rows { positions: &run, ..rows };
                let missed = match rows.operation(run.positions[0]) {
                    Operation::Insert => insert::insert(db, self, run)?.map(|()| Vec::new()),
                    _ => change::change(db, self, run)?,
                };
                match missed {
                    Ok(missed) => unmatched.extend(missed),
                    Err(objection) => return Ok(Err(objection)),
                }
            }
            Ok(Ok(Applied { diverted: 0, unmatched }))
        })?;
        Ok(verdict.map_or_else(Attempt::Refused, Attempt::Applied))
    }

    /// Divides the rows into runs of inserts and runs of changes.
    fn runs(&self, rows: Rows, manner: Manner) -> Vec<Vec<usize>> {
        let is_insert = |&position: &usize| rows.operation(position) == Operation::Insert;
        if manner == Manner::Together {
            let (inserts, changes) = rows.positions.iter().partition::<Vec<_>, _>(|position| is_insert(position));
            return [changes, inserts].into_iter().filter(|run| !run.is_empty()).collect();
        }
        // An upsert inserts at the end of its run, and the next row may depend on that.
        let ends_run =
            |&position: &usize| self.shape.update_else_insert && rows.operation(position) == Operation::Update;
        let runs = rows.positions.chunk_by(|one, next| is_insert(one) == is_insert(next) && !ends_run(one));
        runs.map(Vec::from).collect()
    }
}

/// Sends `start` and a piece for each row, set off by `separator`, in as many exchanges as it takes.
pub fn send_in_pieces(
    db: &mut MySql,
    [start, separator]: [&str; 2],
    positions: &[usize],
    mut write: impl FnMut(usize, &mut String),
    mut send: impl FnMut(&mut MySql, &str) -> Verdict<()>,
) -> Verdict<()> {
    let mut sql = String::new();
    let mut piece = String::new();
    for &position in positions {
        piece.clear();
        write(position, &mut piece);
        if start.len() + piece.len() > db.longest_statement {
            return Ok(Err(Objection::too_large()));
        }
        if !sql.is_empty() && sql.len() + piece.len() > db.longest_statement.min(EXCHANGE_BYTES) {
            if let Err(objection) = send(db, &sql)? {
                return Ok(Err(objection));
            }
            sql.clear();
        }
        sql.push_str(if sql.is_empty() { start } else { separator });
        sql.push_str(&piece);
    }
    if sql.is_empty() { Ok(Ok(())) } else { send(db, &sql) }
}

/// Runs statements in strict mode, which still only notes some changes to values.
pub fn send_strictly(db: &mut MySql, sql: &str) -> Verdict<Vec<Done>> {
    let done = match db.send(sql) {
        Ok(done) => done,
        Err(error) => return Objection::of(error).map(Err),
    };
    let count: usize = done.iter().map(|one| usize::from(one.warnings)).sum();
    if count == 0 {
        return Ok(Ok(done));
    }
    let listed = db.warnings()?;
    let are_all_listed = done.len() == 1 && listed.len() >= count;
    Ok(match listed.into_iter().find(Objection::tells_of_a_change) {
        Some(change) => Err(change),
        None if are_all_listed => Ok(done),
        None => Err(Objection::unlisted_warnings()),
    })
}
