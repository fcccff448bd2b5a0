//! Spares the server most of its work on a unique index that starts with an integer, as most primary keys do.

use rowkeep_core::{DataType, Value};
use tokio_postgres::Client;

use super::constraints::{Constraint, Rule};
use crate::driver::Rows;
use crate::postgres::link::{self, Reply};
use crate::postgres::target::Facts;

pub struct Narrowing {
    /// The integer's place among the sent columns.
    place: usize,
    /// Gives the table's greatest value between two bounds.
    sql: String,
}

impl Narrowing {
    pub fn new(facts: &Facts, constraint: &Constraint, table: &str) -> Option<Narrowing> {
        let Rule::Unique(unique) = &constraint.rule else { return None };
        let place = facts.sent.iter().position(|attribute| attribute.number == unique.leading_column)?;
        let stored = &unique.parts.first()?.stored;
        let predicate = &unique.predicate;
        let sql = format!(
            "SELECT {stored}::int8 FROM {table} AS stored WHERE {predicate} AND {stored} BETWEEN $1::int8 AND $2::int8
             ORDER BY {stored} DESC LIMIT 1"
        );
        let is_integer = matches!(facts.sent[place].column.data_type, DataType::Integer { .. });
        (is_integer && unique.is_ordered && !unique.nulls_are_equal).then_some(Narrowing { place, sql })
    }

    /// Leaves out the rows whose value is above all of the table's and occurs only once in the batch.
    pub async fn may_collide(&self, client: &Client, rows: Rows<'_>) -> Reply<Vec<usize>> {
        let values = rows.positions.iter().filter_map(|&position| match rows.columns[self.place].get(position) {
            Value::Integer(value) => Some((value, position)),
            _ => None,
        });
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        let (Some(least), Some(most)) = (values.first(), values.last()) else { return Ok(Vec::new()) };
        let found = link::fetch(client, &self.sql, &[least.0, most.0].map(Value::Integer)).await?;
        let greatest: Option<i64> = found.first().map(|row| row.try_get(0)).transpose()?;
        let groups = values.chunk_by(|one, next| one.0 == next.0);
        let doubtful = groups.filter(|group| group.len() > 1 || Some(group[0].0) <= greatest);
        Ok(doubtful.flatten().map(|&(_, position)| position).collect())
    }
}
