//! Rows as a relation inside a statement, sent as one binary array for each column.

use bytes::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Row, Statement};

use super::catalogue::Attribute;
use super::encode;
use super::link::Reply;
use super::logged;
use super::types::Wire;
use crate::driver::Rows;

/// Some of the sent columns, each with its place among them all.
#[derive(Clone)]
pub struct Arrays(Vec<(usize, Attribute)>);

impl Arrays {
    pub fn new(sent: &[Attribute], places: impl IntoIterator<Item = usize>) -> Arrays {
        Arrays(places.into_iter().map(|place| (place, sent[place].clone())).collect())
    }

    /// The relation `sent`. Its column `place` counts the rows from 1.
    pub fn relation(&self) -> String {
        format!("({}) AS sent", self.select())
    }

    /// The same for a statement that gets one row at most, which the planner should know.
    pub fn single_row(&self) -> String {
        format!("({} LIMIT 1) AS sent", self.select())
    }

    /// In a select list the arrays are read in step, without being stored first as in FROM.
    fn select(&self) -> String {
        let columns = (2..).zip(&self.0).map(|(number, (place, attribute))| {
            let element = if attribute.wire.is_some() { &attribute.bare_type } else { "text" };
            format!(", unnest(${number}::{element}[]) AS c{place}")
        });
        format!("SELECT generate_series(1, $1::int4) AS place{}", columns.collect::<String>())
    }

    /// Runs a prepared statement, and gives the number of rows that it changed or found.
    pub async fn execute(&self, client: &Client, statement: &Statement, rows: Rows<'_>) -> Reply<u64> {
        client.execute_raw(statement, self.parameters(rows)).await
    }

    /// Plans the statement anew, since a kept plan would go on believing in the size that the table once had.
    pub async fn fetch(&self, client: &Client, sql: &str, rows: Rows<'_>) -> Reply<Vec<Row>> {
        let parameters = self.parameters(rows);
        let typed: Vec<_> = parameters.iter().map(|bytes| (bytes as &(dyn ToSql + Sync), Type::UNKNOWN)).collect();
        client.query_typed(logged(sql), &typed).await
    }

    fn parameters(&self, rows: Rows) -> Vec<Encoded> {
        let count = rows.positions.len() as u32;
        let array = |(place, attribute): &(usize, Attribute)| {
            let (wire, element) = attribute.wire.map_or((Wire::Natural, Type::TEXT.oid()), |w| (w, attribute.type_id));
            let dimensions = 1;
            let may_hold_nulls = 1;
            let lower_bound = 1;
            let header = [dimensions, may_hold_nulls, element, count, lower_bound];
            let mut bytes = header.map(u32::to_be_bytes).as_flattened().to_vec();
            for &position in rows.positions {
                encode::put_binary(rows.columns[*place].get(position), wire, &mut bytes);
            }
            Encoded(bytes)
        };
        [Encoded(count.to_be_bytes().into())].into_iter().chain(self.0.iter().map(array)).collect()
    }
}

/// A column of `sent`, in its type without sizes and domains. Assigning it checks those, where a cast would cut it.
pub fn value(sent: &[Attribute], place: usize) -> String {
    format!("sent.c{place}::{}", sent[place].bare_type)
}

/// The numbers that a statement gathered with `array_agg` in a column of its one row.
pub fn gathered(fetched: &[Row], column: usize) -> Reply<Vec<i32>> {
    Ok(fetched.first().map(|row| row.try_get::<_, Option<_>>(column)).transpose()?.flatten().unwrap_or_default())
}

/// The position in the batch of the row at this `place` of `sent`.
pub fn position(rows: Rows, place: i32) -> Option<usize> {
    rows.positions.get(usize::try_from(place).ok()?.checked_sub(1)?).copied()
}

/// A parameter that is in its type's binary form already.
#[derive(Debug)]
struct Encoded(Vec<u8>);

impl ToSql for Encoded {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
