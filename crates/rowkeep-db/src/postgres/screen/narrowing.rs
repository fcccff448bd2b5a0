//! Spares the server most of its work on a unique index that starts with an integer, as most primary keys do.

use rowkeep_core::DataType;
use tokio_postgres::Client;

use super::constraints::{Constraint, Rule};
use crate::driver::Rows;
use crate::postgres::link::{self, Reply};
use crate::postgres::target::Facts;
use crate::screening::LeadingIntegers;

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

    /// The positions of the rows that need a search.
    pub async fn may_collide(&self, client: &Client, rows: Rows<'_>) -> Reply<Vec<usize>> {
        let values = LeadingIntegers::of(rows, self.place);
        let Some(bounds) = values.bounds() else { return Ok(Vec::new()) };
        let found = link::fetch(client, &self.sql, &bounds).await?;
        Ok(values.may_collide(found.first().map(|row| row.try_get(0)).transpose()?))
    }
}
