//! What the engine asks of a database.

use crate::{Batch, Column, Fault, Result, Table};

/// One connection. `Err` from any method means that the open transaction can only be rolled back.
/// Dropping the connection rolls it back too.
///
/// Tables are named as users type them: `orders`, `sales.orders`, `"Odd.Name"`. An unquoted part is the
/// object of exactly that spelling or else the only one that differs in letter case.
pub trait Database: Send {
    /// The table, or `None` if there is none.
    fn table(&mut self, name: &str) -> Result<Option<Table>>;

    /// The tables that the user can see, as they would type them, for suggestions.
    fn table_names(&mut self) -> Result<Vec<String>>;

    /// What [`Database::create`] would make of these columns, without making it.
    fn draft(&mut self, name: &str, columns: &[Column], primary_key: &[String]) -> Result<Table>;

    fn begin(&mut self) -> Result<()>;

    /// Creates a drafted table inside the transaction.
    fn create(&mut self, table: &Table) -> Result<()>;

    /// Empties the table inside the transaction.
    fn truncate(&mut self, table: &Table, how: Truncation) -> Result<()>;

    /// Runs the user's statements inside the transaction. A script that would end it is an error.
    fn execute(&mut self, script: &str) -> Result<()>;

    /// Gets ready to write the named columns, reading the table's constraints as they are now.
    /// The writer lasts as long as the connection.
    fn writer(&mut self, table: &Table, columns: &[String]) -> Result<TableWriter>;

    /// Applies the rows inside the transaction, with the outcome of applying them one by one in order.
    /// Deferred constraints are judged at once. The values already fit the writer's columns.
    fn write(&mut self, writer: TableWriter, batch: &Batch) -> Result<Written>;

    /// Makes the transaction durable.
    fn commit(&mut self) -> Result<()>;

    fn rollback(&mut self) -> Result<()>;
}

/// Names a writer of one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableWriter(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Truncation {
    /// The fastest way that can be rolled back.
    Truncate,
    Delete,
}

/// What became of a batch. Rows that are not mentioned are applied, pending the commit.
#[derive(Debug, Default, PartialEq)]
pub struct Written {
    /// In the order of the batch.
    pub refused: Vec<Refusal>,
    /// How many rows a trigger dropped or sent elsewhere, without an error.
    pub diverted: u64,
}

/// The database's verdict on one row. It is the same whatever the batch size.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// The row's position in the batch.
    pub position: usize,
    pub fault: Fault,
}
