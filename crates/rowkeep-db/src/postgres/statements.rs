//! The user's own queries and statements.

use std::error::Error as StdError;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use rowkeep_core::{Cause, DataType, Fault, Field, Result, Value};
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::copy_out::CopyOut;
use super::errors::full_message;
use super::logged;
use super::{Postgres, link, page_ranges, snapshot, type_catalogue, types};
use crate::driver::{Driver, Row};
use crate::rows::Gatherer;

pub fn fields(db: &mut Postgres, query: &str) -> Result<Vec<Field>> {
    let field = |column: &tokio_postgres::Column, db: &mut Postgres| {
        let data_type = match type_catalogue::of_result(db, column)?.column.data_type {
            DataType::Other(_) => DataType::TEXT,
            DataType::List(element) if matches!(*element, DataType::Other(_)) => DataType::list_of(DataType::TEXT),
            known => known,
        };
        Ok(Field::new(column.name(), data_type))
    };
    db.prepare(query)?.columns().iter().map(|column| field(column, db)).collect()
}

pub fn each_row(db: &mut Postgres, query: &str, gatherer: &mut Gatherer) -> Result<()> {
    if db.is_in_snapshot {
        return stream(db, query, gatherer).and_then(|()| snapshot::check_what_was_read(db));
    }
    db.begin()?;
    // The transaction is never committed, so all that such a query changes is its sequences.
    let mode = if query.contains(rowkeep_sql::DRAWS_NUMBERS) { "" } else { "SET TRANSACTION READ ONLY; " };
    let settings = format!("{mode}SET LOCAL bytea_output = hex");
    db.run(async |client| client.batch_execute(logged(&settings)).await)?;
    stream(db, query, gatherer)
}

fn stream(db: &mut Postgres, query: &str, gatherer: &mut Gatherer) -> Result<()> {
    if let Some(mut copy) = CopyOut::new(db, query, gatherer.types)? {
        if page_ranges::read(db, query, gatherer)? {
            return Ok(());
        }
        return copy.run(db, "", &mut |columns| gatherer.add_chunk(columns));
    }
    db.run(async |client| {
        let mut messages = std::pin::pin!(client.simple_query_raw(logged(query)).await?);
        while let Some(message) = messages.try_next().await? {
            let SimpleQueryMessage::Row(row) = message else { continue };
            for column in 0..row.len() {
                gatherer.push(column, row.try_get(column)?);
            }
            if let Err(error) = gatherer.end_row() {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    })?
}

pub fn call(db: &mut Postgres, statement: &str, arguments: &[Value]) -> Result<Result<Vec<Row>, Fault>> {
    let rows = match db.guarded(async |client| link::fetch(client, statement, arguments).await)? {
        Ok(rows) => rows,
        Err(error) => return Ok(Err(Fault::new(Cause::Database, full_message(&error)).with_code(error.code().code()))),
    };
    // Results come in binary, and only the server can spell every type.
    let spell = |row: &tokio_postgres::Row| {
        let values: Vec<Option<Binary>> = (0..row.len()).map(|at| row.try_get(at)).collect::<Result<_, _>>()?;
        let typed: Vec<_> = values
            .iter()
            .zip(row.columns())
            .map(|(value, column)| (value as &(dyn ToSql + Sync), column.type_().clone()))
            .collect();
        let casts: Vec<String> = (1..=row.len()).map(|number| format!("${number}::text")).collect();
        let spelled =
            db.run(async |client| client.query_typed(logged(&format!("SELECT {}", casts.join(", "))), &typed).await)?;
        types::spell_row(&spelled[0])
    };
    rows.iter().map(spell).collect::<Result<_>>().map(Ok)
}

/// A value of any type, as the server sent it.
#[derive(Debug)]
struct Binary<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Binary<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn StdError + Sync + Send>> {
        Ok(Binary(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Binary<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn StdError + Sync + Send>> {
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
