//! Sends rows by the fastest way that keeps the table's behaviour.

use arrow_array::cast::AsArray;
use futures_util::{StreamExt, TryStreamExt, stream};
use rowkeep_core::{Batch, Column, Result, TableName, bail};
use tokio_postgres::error::DbError;
use tokio_postgres::{Client, Statement};

use super::catalogue::{self, Attribute, Behaviour, Constraints};
use super::link::{self, Reply};
use super::types::Wire;
use super::{Postgres, encode};
use crate::driver::{Attempt, Driver, Rows};

/// How many single-row statements may be on their way at once.
const PIPELINE_DEPTH: usize = 128;

pub struct Inserter {
    pub columns: Vec<Column>,
    /// The catalogue's entry for each of `columns`.
    pub attributes: Vec<Attribute>,
    pub behaviour: Behaviour,
    pub constraints: Constraints,
    method: Method,
    sql: String,
    statement: Statement,
    /// A row that fits can't be refused, so no savepoint is needed and one COPY can span batches.
    takes_any_row: bool,
}

enum Method {
    BinaryCopy(Vec<Wire>),
    TextCopy,
    /// INSERT, from an array of texts for each column.
    Arrays,
}

impl Inserter {
    pub fn new(db: &mut Postgres, table: &TableName, columns: Vec<Column>) -> Result<Inserter> {
        let mut unsent = catalogue::attributes(db, table)?;
        let attributes =
            columns.iter().map(|column| take_attribute(&mut unsent, column)).collect::<Result<Vec<_>>>()?;
        let behaviour = catalogue::behaviour(db, table)?;
        let method = match attributes.iter().map(|attribute| attribute.wire).collect() {
            _ if behaviour.needs_insert || behaviour.one_by_one => Method::Arrays,
            Some(wires) => Method::BinaryCopy(wires),
            None => Method::TextCopy,
        };
        let stays_null = |column: &Column| !(column.not_null || column.has_default || column.generated);
        let takes_any_row = behaviour.plain
            && attributes.iter().chain(&unsent).all(|attribute| !attribute.server_judges)
            && unsent.iter().all(|attribute| stays_null(&attribute.column));
        let sql = method.sql(table, &attributes);
        let statement = db.run(async |client| client.prepare(&sql).await)?;
        let constraints = catalogue::constraints(db, table)?;
        Ok(Inserter { columns, attributes, behaviour, constraints, method, sql, statement, takes_any_row })
    }

    pub fn attempt(&self, db: &mut Postgres, rows: Rows) -> Result<Attempt<Box<DbError>>> {
        if let Method::BinaryCopy(wires) = &self.method
            && self.takes_any_row
            && rows.positions.len() == rows.batch.len()
            && self.is_storable(rows.batch)
        {
            db.stream(&self.sql, &self.statement, encode::binary(wires, rows))?;
            return Ok(Attempt::Applied { diverted: 0 });
        }
        Ok(match db.guarded(async |client| self.send(client, rows).await)? {
            Ok(stored) => Attempt::Applied { diverted: (rows.positions.len() as u64).saturating_sub(stored) },
            Err(objection) => Attempt::Refused(objection),
        })
    }

    /// Whether there is no NULL where it is forbidden, and no NUL character, which no text type holds.
    fn is_storable(&self, batch: &Batch) -> bool {
        let has_nul = |text: &[u8]| memchr::memchr(0, text).is_some();
        batch.columns().iter().zip(&self.attributes).all(|(array, attribute)| {
            (!attribute.column.not_null || array.logical_null_count() == 0)
                && array.as_string_view_opt().is_none_or(|texts| !texts.bytes_iter().any(has_nul))
        })
    }

    /// Gives the number of rows that the server stored.
    pub async fn send(&self, client: &Client, rows: Rows<'_>) -> Reply<u64> {
        match &self.method {
            Method::BinaryCopy(wires) => {
                let mut sink = link::start_copy(client, &self.statement, encode::BINARY_HEADER).await?;
                link::send(&mut sink, encode::binary(wires, rows).chain([encode::BINARY_TRAILER.into()])).await?;
                sink.as_mut().finish().await
            }
            Method::TextCopy => {
                let mut sink = link::start_copy(client, &self.statement, b"").await?;
                link::send(&mut sink, encode::text(rows)).await?;
                sink.as_mut().finish().await
            }
            Method::Arrays if self.behaviour.one_by_one && rows.positions.len() > 1 => {
                let each = rows.positions.chunks(1).map(|positions| self.insert(client, Rows { positions, ..rows }));
                let counts = stream::iter(each).buffered(PIPELINE_DEPTH);
                counts.try_fold(0, async |sum, count| Ok(sum + count.min(1))).await
            }
            Method::Arrays => self.insert(client, rows).await,
        }
    }

    async fn insert(&self, client: &Client, rows: Rows<'_>) -> Reply<u64> {
        let array = |column: usize| -> Vec<_> {
            rows.positions.iter().map(|&position| rows.columns[column].get(position).to_text()).collect()
        };
        client.execute_raw(&self.statement, (0..self.columns.len()).map(array)).await
    }
}

fn take_attribute(attributes: &mut Vec<Attribute>, column: &Column) -> Result<Attribute> {
    let name = &column.name;
    let Some(at) = attributes.iter().position(|attribute| attribute.column.name == *name) else {
        bail!("the column {name} is named twice, or no longer exists")
    };
    let attribute = attributes.remove(at);
    if attribute.column.data_type != column.data_type {
        bail!("the column {name} changed from {} to {}", column.data_type, attribute.column.data_type);
    }
    if attribute.column.generated {
        bail!("the column {name} is computed by the database");
    }
    if !attribute.may_insert {
        bail!("permission denied: this user lacks the INSERT privilege on the table or on its column {name}");
    }
    Ok(attribute)
}

impl Method {
    fn sql(&self, table: &TableName, attributes: &[Attribute]) -> String {
        let names = Postgres::quote_list(attributes.iter().map(|attribute| &attribute.column.name));
        let target = format!("{} ({names})", Postgres::quote_table(table));
        let list = |item: &dyn Fn(usize, &Attribute) -> String| {
            (1..).zip(attributes).map(|(number, attribute)| item(number, attribute)).collect::<Vec<_>>().join(", ")
        };
        match self {
            Method::BinaryCopy(_) => format!("COPY {target} FROM STDIN (FORMAT binary)"),
            Method::TextCopy => format!("COPY {target} FROM STDIN"),
            // The assignment checks sizes and domains, where a cast would cut the value.
            Method::Arrays => format!(
                "INSERT INTO {target} OVERRIDING SYSTEM VALUE SELECT {} FROM unnest({}) AS sent({})",
                list(&|number, attribute| format!("c{number}::{}", attribute.bare_type)),
                list(&|number, _| format!("${number}::text[]")),
                list(&|number, _| format!("c{number}")),
            ),
        }
    }
}
