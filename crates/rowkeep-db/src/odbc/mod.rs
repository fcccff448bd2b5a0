//! Any database with an ODBC driver.

mod catalogue;
mod dialects;
mod errors;
mod handles;
mod library;
mod link;
mod parameters;
mod results;
mod settings;
mod target;
mod types;

use rowkeep_core::{
    Cause, Column, DataType, Error, Fault, Field, Operation, Result, SqlDialect, Table, TableName, Value, bail,
};

use self::dialects::{DIALECTS, Dialect};
use self::handles::Diagnostic;
use self::link::Link;
pub use self::link::find_dialect;
pub use self::settings::Settings;
use self::target::Target;
use crate::cancel::Interrupt;
use crate::driver::{Attempt, Driver, Emptying, Listed, Manner, Row, Rows};
use crate::rows::Gatherer;
use crate::shape::{Shape, Traits};
use crate::typed_name::TypedName;

/// A connection in the dialect at this place among [`DIALECTS`].
pub struct Odbc<const DIALECT: usize>(Link);

/// Evaluates an expression in which `$driver` is the [`Odbc`] type of a dialect that is known only at run time.
macro_rules! in_dialect {
    ($dialect:expr, $driver:ident => $work:expr) => {
        $crate::odbc::in_dialect!($dialect, $driver => $work; 1, 2, 3, 4, 5)
    };
    ($dialect:expr, $driver:ident => $work:expr; $($place:literal),*) => {
        match $dialect {
            $($place => {
                type $driver = $crate::odbc::Odbc<$place>;
                $work
            })*
            _ => {
                type $driver = $crate::odbc::Odbc<0>;
                $work
            }
        }
    };
}
pub(crate) use in_dialect;

const _: () = assert!(DIALECTS.len() == 6, "in_dialect! must list every dialect");

impl Dialect {
    fn quote(&self, name: &str) -> String {
        let [open, close] = self.quotes;
        format!("{open}{}{close}", name.replace(close, &format!("{close}{close}")))
    }

    fn quote_table(&self, table: &TableName) -> String {
        table.schema.iter().chain([&table.name]).map(|part| self.quote(part)).collect::<Vec<_>>().join(".")
    }
}

impl<const DIALECT: usize> Odbc<DIALECT> {
    const OWN: &Dialect = &DIALECTS[DIALECT];

    pub fn connect(settings: &Settings) -> Result<Self> {
        Link::connect(settings, Self::OWN).map(Odbc)
    }
}

impl<const DIALECT: usize> Driver for Odbc<DIALECT> {
    type Target = Target;
    type Objection = (Cause, Diagnostic);

    /// An ODBC parameter is declared as text, and not every server converts that.
    const BINDS_LIKE_LITERALS: bool = false;
    const TABLE_OPTIONS: &str = Self::OWN.table_options;

    fn dialect(&self) -> SqlDialect {
        self.0.syntax
    }

    fn quote(name: &str) -> String {
        Self::OWN.quote(name)
    }

    fn parameter(_: usize) -> String {
        "?".into()
    }

    fn fold(name: &str) -> String {
        (Self::OWN.fold)(name)
    }

    fn check_name(_: &TypedName) -> Result<()> {
        Ok(())
    }

    fn is_denial(error: &Error) -> bool {
        errors::is_denial(error)
    }

    fn declare(data_type: &DataType) -> String {
        types::declare(Self::OWN, data_type)
    }

    fn declare_own(data_type: &DataType) -> String {
        Self::declare(data_type) + if data_type.is_text() { Self::OWN.exact_text } else { "" }
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        self.0.tables()
    }

    fn describe(&mut self, table: &TableName) -> Result<Table> {
        self.0.describe(table)
    }

    fn draft(&mut self, name: &TypedName, columns: Vec<Column>, primary_key: Vec<String>) -> Result<Table> {
        self.0.draft(name, columns, primary_key)
    }

    fn check_target(&mut self, table: &TableName) -> Result<()> {
        if !self.0.about(table, Self::OWN.lacks_transactions)?.is_empty() {
            bail!("the storage engine of {table} has no transactions, without which a failed load could not be undone");
        }
        Ok(())
    }

    fn emptying(&mut self, table: &TableName) -> Result<Emptying> {
        self.0.emptying(table)
    }

    fn delete_all(&mut self, table: &TableName) -> Result<()> {
        self.0.delete_all(table)
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        self.0.query(sql, parameters)
    }

    fn fields(&mut self, query: &str) -> Result<Vec<Field>> {
        self.0.fields(query)
    }

    fn each_row(&mut self, query: &str, gatherer: &mut Gatherer) -> Result<()> {
        self.0.each_row(query, gatherer)
    }

    fn call(&mut self, statement: &str, arguments: &[Value]) -> Result<Result<Vec<Row>, Fault>> {
        self.0.call(statement, arguments)
    }

    fn run_script(&mut self, script: &str) -> Result<()> {
        self.0.run_script(script)
    }

    fn create(&mut self, table: &TableName, definition: &str) -> Result<()> {
        self.0.create(table, definition)
    }

    fn begin(&mut self) -> Result<()> {
        self.0.begin()
    }

    fn begin_bookkeeping(&mut self) -> Result<()> {
        self.0.begin_with(Self::OWN.read_committed)
    }

    fn take_turn(&mut self, activity: &str) -> Result<()> {
        self.0.take_turn(activity)
    }

    fn try_reserve(&mut self, key: &str) -> Result<bool> {
        self.0.try_reserve(key)
    }

    fn interrupt(&self) -> Interrupt {
        self.0.connection.interrupt()
    }

    fn commit(&mut self) -> Result<()> {
        self.0.commit()
    }

    fn rollback(&mut self) -> Result<()> {
        self.0.rollback()
    }

    fn target(&mut self, shape: &Shape) -> Result<(Target, Traits)> {
        Target::new(&self.0, shape)
    }

    fn attempt(&mut self, target: &mut Target, rows: Rows, _: Manner) -> Result<Attempt<Self::Objection>> {
        target.attempt(&mut self.0, rows)
    }

    fn explain(&mut self, target: &Target, objection: Self::Objection, _: Operation, row: &[Value]) -> Result<Fault> {
        Ok(target.explain(&self.0, objection, row))
    }
}
