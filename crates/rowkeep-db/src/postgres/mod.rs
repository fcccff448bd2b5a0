//! PostgreSQL 12 and later.

mod catalogue;
mod connect;
mod encode;
mod errors;
mod explain;
mod insert;
mod link;
mod numeric;
mod password_file;
mod tls;
mod types;
mod url;

use rowkeep_core::{Column, DataType, Fault, Result, Table, TableName, Value};
use tokio_postgres::error::DbError;

use self::insert::Inserter;
pub use self::link::Postgres;
pub use self::url::Url;
use crate::driver::{Attempt, Driver, Emptying, Listed, Row, Rows};
use crate::script::Dialect;
use crate::typed_name::TypedName;

/// Makes the server read text alike everywhere; with YMD it refuses `01/02/2024` rather than guess.
/// These last for one transaction, because a connection pooler may give each another server connection.
const READING_SETTINGS: &str = "
    SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC;
    SET LOCAL extra_float_digits = 3; SET LOCAL array_nulls = on; SET LOCAL xmloption = content";

/// What rowkeep's own correctness rests on, and so sets again after a user's script.
const VITAL_SETTINGS: &str =
    "SET LOCAL client_encoding = UTF8; SET LOCAL standard_conforming_strings = on; SET CONSTRAINTS ALL IMMEDIATE";

impl Driver for Postgres {
    type Inserter = Inserter;
    type Objection = Box<DbError>;

    const DIALECT: Dialect = Dialect {
        extended_strings: true,
        nested_comments: true,
        bracketed_names: false,
        line_ends: &['\n', '\r'],
        objects_with_bodies: &["FUNCTION", "PROCEDURE"],
        body_opener: &["BEGIN", "ATOMIC"],
    };

    fn declare(data_type: &DataType) -> String {
        types::declare(data_type)
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        catalogue::tables(self)
    }

    fn describe(&mut self, table: &TableName) -> Result<Table> {
        catalogue::describe(self, table)
    }

    fn draft(&mut self, name: &TypedName, columns: Vec<Column>, primary_key: Vec<String>) -> Result<Table> {
        catalogue::draft(self, name, columns, primary_key)
    }

    fn emptying(&mut self, table: &TableName) -> Result<Emptying> {
        catalogue::emptying(self, table)
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let rows = self.run(async |client| link::fetch(client, sql, parameters).await)?;
        rows.iter().map(types::spell_row).collect()
    }

    fn run_script(&mut self, script: &str) -> Result<()> {
        self.run(async |client| {
            client.batch_execute(script).await?;
            client.batch_execute(VITAL_SETTINGS).await
        })
    }

    fn begin(&mut self) -> Result<()> {
        self.run(async |client| client.batch_execute(&format!("BEGIN; {READING_SETTINGS}; {VITAL_SETTINGS}")).await)
    }

    fn commit(&mut self) -> Result<()> {
        self.run(async |client| client.batch_execute("COMMIT").await)
    }

    fn rollback(&mut self) -> Result<()> {
        self.abandon()
    }

    fn inserter(&mut self, table: &TableName, columns: Vec<Column>) -> Result<Inserter> {
        Inserter::new(self, table, columns)
    }

    fn attempt(&mut self, inserter: &mut Inserter, rows: Rows) -> Result<Attempt<Box<DbError>>> {
        inserter.attempt(self, rows)
    }

    fn explain(&mut self, inserter: &Inserter, objection: Box<DbError>, row: &[Value]) -> Result<Fault> {
        explain::explain(self, inserter, &objection, row)
    }
}
