//! PostgreSQL 12 and later.

mod arrays;
mod catalogue;
mod change;
mod connect;
mod copy_out;
mod decode;
mod deferral;
mod encode;
mod errors;
mod explain;
mod insert;
mod keyed;
mod link;
mod numeric;
mod page_ranges;
mod password_file;
mod pooler;
mod rebuild;
mod require_auth;
mod schema;
mod screen;
mod service_file;
mod snapshot;
mod statements;
mod target;
mod tls;
mod type_catalogue;
pub mod types;
mod url;

use crate::rows::Gatherer;
use rowkeep_core::schema::{Blame, Schema};
use rowkeep_core::{
    Column, DataType, Error, Fault, Field, Operation, OwnType, Prospect, Result, SqlDialect, Table, TableName, Value,
};
use tokio_postgres::error::DbError;
use xxhash_rust::xxh3::xxh3_64;

pub use self::copy_out::lone_select;
pub use self::link::Postgres;
use self::target::Target;
pub use self::url::Url;
use crate::cancel::Interrupt;
use crate::dialect::Dialect;
use crate::driver::{Attempt, Driver, Emptying, Listed, Manner, Row, Rows};
use crate::screening::Screening;
use crate::shape::{Shape, Traits};
use crate::typed_name::TypedName;

/// Makes the server read text alike everywhere; with YMD it refuses `01/02/2024` rather than guess.
/// These last for one transaction, because a connection pooler may give each another server connection.
const READING_SETTINGS: &str = "
    SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC;
    SET LOCAL extra_float_digits = 3; SET LOCAL array_nulls = on; SET LOCAL xmloption = content";

/// What rowkeep's own correctness rests on, and so sets again after a user's script.
const VITAL_SETTINGS: &str = "
    SET LOCAL client_encoding = UTF8; SET LOCAL standard_conforming_strings = on; SET CONSTRAINTS ALL IMMEDIATE;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

const BEGIN_BOOKKEEPING: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL role TO DEFAULT; SET LOCAL search_path TO DEFAULT";

/// The number of an advisory lock. Every version of rowkeep must agree on it.
fn lock_number(name: &str) -> Value<'static> {
    Value::Integer(xxh3_64(format!("rowkeep {name}").as_bytes()) as i64)
}

pub const DIALECT: &dyn Dialect = &PostgresDialect;

struct PostgresDialect;

impl Dialect for PostgresDialect {
    fn parameter(&self, number: usize) -> String {
        format!("${number}")
    }

    fn fold(&self, name: &str) -> String {
        name.to_ascii_lowercase()
    }

    fn check_name(&self, name: &TypedName) -> Result<()> {
        catalogue::check_length(&name.table.text)
    }

    fn declare(&self, data_type: &DataType) -> String {
        types::declare(data_type)
    }

    fn create_schema(&self, name: &str) -> Option<String> {
        Some(format!("CREATE SCHEMA IF NOT EXISTS {}", self.quote(name)))
    }

    fn as_whole_number(&self, expression: &str) -> String {
        format!("CAST({expression} AS bigint)")
    }
}

impl Driver for Postgres {
    type Target = Target;
    type Objection = Box<DbError>;

    fn dialect(&self) -> &'static dyn Dialect {
        DIALECT
    }

    fn syntax(&self) -> SqlDialect {
        SqlDialect::Postgres
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        catalogue::tables(self)
    }

    fn describe(&mut self, table: &TableName) -> Result<Table> {
        catalogue::describe(self, table)
    }

    fn schema(&mut self) -> Result<Schema> {
        // Constants are spelled by the settings of a transaction.
        crate::bookkeeping::transaction(self, schema::read)
    }

    fn blame(error: &Error) -> Option<Blame> {
        errors::blame_for_definition(error)
    }

    fn share_snapshot(&mut self, _: &[TableName]) -> Result<Option<String>> {
        snapshot::share(self)
    }

    fn enter_snapshot(&mut self, shared: Option<&str>) -> Result<bool> {
        snapshot::enter(self, shared).map(|()| true)
    }

    fn draft(&mut self, name: &TypedName, columns: Vec<Column>, primary_key: Vec<String>) -> Result<Table> {
        catalogue::draft(self, name, columns, primary_key)
    }

    fn check_target(&mut self, table: &TableName) -> Result<()> {
        catalogue::check_target(self, table)
    }

    fn emptying(&mut self, table: &TableName) -> Result<Emptying> {
        catalogue::emptying(self, table)
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let rows = self.run(async |client| link::fetch(client, sql, parameters).await)?;
        rows.iter().map(types::spell_row).collect()
    }

    fn fields(&mut self, query: &str) -> Result<Vec<Field>> {
        statements::fields(self, query)
    }

    fn own_types(&mut self, query: &str, is_table: bool) -> Result<Vec<Option<OwnType>>> {
        type_catalogue::own_types(self, query, is_table)
    }

    fn create_types(&mut self, draft: &Table) -> Result<()> {
        type_catalogue::create_enumerations(self, draft)
    }

    fn each_row(&mut self, query: &str, gatherer: &mut Gatherer) -> Result<()> {
        statements::each_row(self, query, gatherer)
    }

    fn call(&mut self, statement: &str, arguments: &[Value]) -> Result<Result<Vec<Row>, Fault>> {
        statements::call(self, statement, arguments)
    }

    fn run_script(&mut self, script: &str) -> Result<()> {
        self.run(async |client| {
            client.batch_execute(logged(script)).await?;
            client.batch_execute(logged(VITAL_SETTINGS)).await
        })
    }

    fn allow_more_readers(&mut self) {
        self.may_add_readers = true;
    }

    fn begin(&mut self) -> Result<()> {
        self.open_transaction(&format!("BEGIN; {READING_SETTINGS}; {VITAL_SETTINGS}"))
    }

    fn begin_bookkeeping(&mut self) -> Result<()> {
        self.open_transaction(&format!("{BEGIN_BOOKKEEPING}; {READING_SETTINGS}; {VITAL_SETTINGS}"))
    }

    fn as_connected<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let role = self.query("SELECT current_setting('role')", &[])?;
        self.run(async |client| client.batch_execute(logged("SET LOCAL role TO DEFAULT")).await)?;
        let done = work(self)?;
        let role = role.first().map_or("none", |row| row.text(0));
        self.query("SELECT set_config('role', $1, true)", &[Value::Text(role)])?;
        Ok(done)
    }

    fn take_turn(&mut self, activity: &str) -> Result<()> {
        let lock = lock_number(&format!("turn {activity}"));
        self.query("SELECT FROM pg_advisory_xact_lock($1::bigint)", &[lock]).map(drop)
    }

    fn try_reserve(&mut self, key: &str) -> Result<bool> {
        let taken = self.query("SELECT pg_try_advisory_lock($1::bigint)", &[lock_number(&format!("key {key}"))])?;
        Ok(taken.iter().any(|row| row.flag(0)))
    }

    fn interrupt(&self) -> Interrupt {
        self.cancel_request()
    }

    fn defer_foreign_keys(&mut self, tables: &[TableName]) -> Result<bool> {
        deferral::defer(self, tables)
    }

    fn judge_deferred(&mut self) -> Result<bool> {
        deferral::judge(self)
    }

    fn commit(&mut self) -> Result<()> {
        self.end_transaction("COMMIT")
    }

    fn rollback(&mut self) -> Result<()> {
        self.has_deferred = false;
        self.abandon()
    }

    fn target(&mut self, shape: &Shape) -> Result<(Target, Traits)> {
        Target::new(self, shape)
    }

    fn attempt(&mut self, target: &mut Target, rows: Rows, manner: Manner) -> Result<Attempt<Box<DbError>>> {
        let attempt = target.attempt(self, rows, manner)?;
        if let (Attempt::Applied(_), Some(screen)) = (&attempt, &mut target.screen) {
            screen.note_stored(rows);
        }
        Ok(attempt)
    }

    fn explain(
        &mut self,
        target: &Target,
        objection: Box<DbError>,
        operation: Operation,
        row: &[Value],
    ) -> Result<Fault> {
        explain::explain(self, target, &objection, operation, row)
    }

    fn screen(&mut self, target: &mut Target, rows: Rows) -> Result<Option<Screening>> {
        match target.taken_off {
            Some(_) => rebuild::screen(self, target, rows),
            // It would foresee refusals that are put off.
            None if self.has_deferred => Ok(None),
            None => screen::screen(self, target, rows),
        }
    }

    fn confirms(target: &Target, test: usize, objection: &Box<DbError>) -> bool {
        screen::confirms(target, test, objection)
    }

    fn prospect(&mut self, table: &TableName) -> Result<Prospect> {
        rebuild::prospect(self, table)
    }

    fn take_off(&mut self, target: &mut Target) -> Result<bool> {
        rebuild::take_off(self, target)
    }

    fn put_back(&mut self, target: &mut Target) -> Result<()> {
        rebuild::put_back(self, target)
    }
}

fn logged(sql: &str) -> &str {
    crate::log::logged(sql, SqlDialect::Postgres)
}
