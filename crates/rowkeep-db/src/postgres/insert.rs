//! Inserts rows by the fastest way that keeps the table's behaviour.

use arrow_array::cast::AsArray;
use futures_util::{StreamExt, TryStreamExt, stream};
use rowkeep_core::{Batch, Column, Result};
use tokio_postgres::{Client, Statement};

use super::arrays::{self, Arrays};
use super::link::{self, PIPELINE_DEPTH, Reply};
use super::target::Facts;
use super::types::Wire;
use super::{DIALECT, Postgres, encode, errors};
use crate::driver::{Applied, Manner, Rows};

pub struct Inserter {
    pub arrays: Arrays,
    /// INSERT, from `arrays`.
    pub statement: Statement,
    copy: Option<Copy>,
    one_by_one: bool,
    /// A row that fits can't be refused, so no savepoint is needed and one COPY can span batches.
    pub takes_any_row: bool,
}

struct Copy {
    sql: String,
    statement: Statement,
    /// Without them, the format is text.
    wires: Option<Vec<Wire>>,
}

impl Inserter {
    pub fn new(db: &mut Postgres, facts: &Facts) -> Result<Inserter> {
        let Facts { sent, unsent, behaviour, .. } = facts;
        if let Some(denied) = sent.iter().find(|attribute| !attribute.may_insert) {
            return Err(errors::lacking("INSERT", &denied.column.name));
        }
        let stays_null = |column: &Column| !(column.not_null || column.has_default || column.generated);
        let takes_any_row = behaviour.plain
            && sent.iter().chain(unsent).all(|attribute| !attribute.server_judges)
            && unsent.iter().all(|attribute| stays_null(&attribute.column));
        let arrays = Arrays::new(sent, 0..sent.len());
        let statement = db.prepare(&insertion(facts, &arrays.relation()))?;
        let copy = (!behaviour.needs_insert).then(|| Copy::new(db, facts)).transpose()?;
        Ok(Inserter { arrays, statement, copy, one_by_one: behaviour.one_by_one, takes_any_row })
    }

    /// Sends the rows without waiting for an answer, if none of them can be refused.
    pub fn try_stream(&self, db: &mut Postgres, facts: &Facts, rows: Rows) -> Result<bool> {
        if let Some(Copy { sql, statement, wires: Some(wires) }) = &self.copy
            && self.takes_any_row
            && rows.positions.len() == rows.batch.len()
            && !has_nul(rows.batch)
            && !lacks_required_value(facts, rows.batch)
        {
            return db.stream(sql, statement, encode::binary(wires, rows)).map(|()| true);
        }
        Ok(false)
    }

    pub async fn send(&self, client: &Client, rows: Rows<'_>, manner: Manner) -> Reply<Applied> {
        let stored = match &self.copy {
            // For one row, INSERT saves a round trip.
            _ if rows.positions.len() == 1 || (self.one_by_one && manner == Manner::InOrder) => {
                let each = rows.positions.chunks(1).map(|positions| self.insert(client, Rows { positions, ..rows }));
                let counts = stream::iter(each).buffered(PIPELINE_DEPTH);
                counts.try_fold(0, async |sum, count| Ok(sum + count.min(1))).await?
            }
            Some(copy) => copy.send(client, rows).await?,
            None => self.insert(client, rows).await?,
        };
        Ok(Applied { diverted: (rows.positions.len() as u64).saturating_sub(stored), unmatched: Vec::new() })
    }

    pub async fn insert(&self, client: &Client, rows: Rows<'_>) -> Reply<u64> {
        self.arrays.execute(client, &self.statement, rows).await
    }
}

impl Copy {
    fn new(db: &mut Postgres, facts: &Facts) -> Result<Copy> {
        let wires: Option<_> = facts.sent.iter().map(|attribute| attribute.wire).collect();
        let sql =
            format!("COPY {} FROM STDIN (FORMAT {})", columns(facts), if wires.is_some() { "binary" } else { "text" });
        Ok(Copy { statement: db.prepare(&sql)?, sql, wires })
    }

    /// Gives the number of rows that the server stored.
    async fn send(&self, client: &Client, rows: Rows<'_>) -> Reply<u64> {
        let header = if self.wires.is_some() { encode::BINARY_HEADER } else { b"" };
        let mut sink = link::start_copy(client, &self.statement, header).await?;
        match &self.wires {
            Some(wires) => {
                link::send(&mut sink, encode::binary(wires, rows).chain([encode::BINARY_TRAILER.into()])).await?
            }
            None => link::send(&mut sink, encode::text(rows)).await?,
        }
        sink.as_mut().finish().await
    }
}

/// The INSERT of all the sent columns from a relation that [`Arrays`] gives.
pub fn insertion(facts: &Facts, relation: &str) -> String {
    let values: Vec<_> = (0..facts.sent.len()).map(|place| arrays::value(&facts.sent, place)).collect();
    format!("INSERT INTO {} OVERRIDING SYSTEM VALUE SELECT {} FROM {relation}", columns(facts), values.join(", "))
}

fn columns(facts: &Facts) -> String {
    let names = DIALECT.quote_list(facts.shape.columns.iter().map(|column| &column.name));
    format!("{} ({names})", DIALECT.quote_table(&facts.shape.table))
}

/// No text type holds that character.
pub fn has_nul(batch: &Batch) -> bool {
    let texts = batch.columns().iter().filter_map(|array| array.as_string_view_opt());
    texts.flat_map(|texts| texts.bytes_iter()).any(|text| memchr::memchr(0, text).is_some())
}

fn lacks_required_value(facts: &Facts, batch: &Batch) -> bool {
    let mut columns = batch.columns().iter().zip(&facts.sent);
    columns.any(|(array, attribute)| attribute.column.not_null && array.logical_null_count() > 0)
}
