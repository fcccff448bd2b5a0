//! What one kind of database must supply.

use rowkeep_core::schema::{Blame, Schema};
use rowkeep_core::{
    Batch, Column, Error, Fault, Field, Operation, OwnType, Prospect, Result, SqlDialect, Table, TableName, Value,
    Values,
};

use crate::cancel::Interrupt;
use crate::dialect::Dialect;
use crate::rows::Gatherer;
use crate::screening::Screening;
use crate::shape::{Shape, Traits};
use crate::typed_name::TypedName;

/// One open connection. `Err` means that the run can't go on; it is never about one row.
pub trait Driver: Send {
    /// What is prepared once for writing to some columns of a table.
    type Target: Send;
    /// The database's error for a refused attempt, before the work of explaining it.
    type Objection;

    fn dialect(&self) -> &'static dyn Dialect;

    /// How this connection reads the user's SQL.
    fn syntax(&self) -> SqlDialect;

    /// The users' tables and views.
    fn tables(&mut self) -> Result<Vec<Listed>>;

    fn describe(&mut self, table: &TableName) -> Result<Table>;

    fn schema(&mut self) -> Result<Schema>;

    /// Why the database has refused a definition. `None` if the trouble lies elsewhere.
    fn blame(_error: &Error) -> Option<Blame> {
        None
    }

    /// As [`rowkeep_core::schema::Schemas::ignore_foreign_keys`].
    fn ignore_foreign_keys(&mut self) -> Result<()> {
        Err(Error::new("this database can't be told to ignore its foreign keys"))
    }

    /// As [`rowkeep_core::schema::Schemas::share_snapshot`].
    fn share_snapshot(&mut self, _tables: &[TableName]) -> Result<Option<String>> {
        Ok(None)
    }

    /// Makes all later calls of `each_row` see the same moment, and says whether it could.
    fn enter_snapshot(&mut self, _shared: Option<&str>) -> Result<bool> {
        Ok(false)
    }

    /// What [`Driver::describe`] would say once these columns were created as [`Dialect::declare`] spells them.
    fn draft(&mut self, name: &TypedName, columns: Vec<Column>, primary_key: Vec<String>) -> Result<Table>;

    /// Refuses a table that a load could not be undone in.
    fn check_target(&mut self, _table: &TableName) -> Result<()> {
        Ok(())
    }

    fn emptying(&mut self, table: &TableName) -> Result<Emptying>;

    fn delete_all(&mut self, table: &TableName) -> Result<()> {
        self.run_script(&format!("DELETE FROM {}", self.dialect().quote_table(table)))
    }

    /// Runs one statement and fetches its few rows.
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>>;

    fn fields(&mut self, query: &str) -> Result<Vec<Field>>;

    /// Has the database judge any one statement, without running it.
    fn judge(&mut self, statement: &str) -> Result<()> {
        self.fields(statement).map(drop)
    }

    /// As [`rowkeep_core::Catalogue::own_types`].
    fn own_types(&mut self, _query: &str, _is_table: bool) -> Result<Vec<Option<OwnType>>> {
        Ok(Vec::new())
    }

    /// Creates the types that a drafted table needs and the database lacks.
    fn create_types(&mut self, _draft: &Table) -> Result<()> {
        Ok(())
    }

    /// Runs a query that only reads, outside any transaction, without holding its rows.
    fn each_row(&mut self, query: &str, gatherer: &mut Gatherer) -> Result<()>;

    /// As [`rowkeep_core::Reader::allow_more_readers`].
    fn allow_more_readers(&mut self) {}

    /// Runs one of the user's statements, and undoes it if its arguments are refused.
    fn call(&mut self, statement: &str, arguments: &[Value]) -> Result<Result<Vec<Row>, Fault>>;

    /// Runs statements that don't end the transaction, and judges their deferred constraints.
    fn run_script(&mut self, script: &str) -> Result<()>;

    /// Creates a target's table without ending the transaction, so that a rollback removes it. Where definitions
    /// commit, that takes a second connection.
    fn create(&mut self, _table: &TableName, definition: &str) -> Result<()> {
        self.run_script(definition)
    }

    /// Runs a definition of rowkeep's own, in a transaction that holds nothing else and that this may commit.
    fn create_own(&mut self, definition: &str) -> Result<()> {
        self.run_script(definition)
    }

    fn begin(&mut self) -> Result<()>;

    /// Begins a transaction that sees what others commit, and that the user's scripts have no bearing on.
    fn begin_bookkeeping(&mut self) -> Result<()> {
        self.begin()
    }

    /// Does work inside the transaction as the user who connected, whatever role a script has taken since.
    fn as_connected<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self)
    }

    /// Waits until no other transaction has taken its turn at `activity`, and keeps them waiting until this ends.
    fn take_turn(&mut self, activity: &str) -> Result<()>;

    /// The same for a short transaction that writes to `table`, which a database without other locks may lock whole.
    fn take_turn_in(&mut self, _table: &TableName, activity: &str) -> Result<()> {
        self.take_turn(activity)
    }

    /// Marks the key as in use until the connection ends, unless another connection has done so.
    fn try_reserve(&mut self, key: &str) -> Result<bool>;

    fn interrupt(&self) -> Interrupt;

    /// As [`rowkeep_core::Transaction::defer_foreign_keys`].
    fn defer_foreign_keys(&mut self, _tables: &[TableName]) -> Result<bool> {
        Ok(false)
    }

    fn judge_deferred(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// Returns once the transaction is durable.
    fn commit(&mut self) -> Result<()>;

    /// Succeeds also when the transaction has ended by itself.
    fn rollback(&mut self) -> Result<()>;

    fn target(&mut self, shape: &Shape) -> Result<(Self::Target, Traits)>;

    /// Lets in the values that the database would alter, which a log of rejects must be able to tell of.
    fn forgive_losses(_target: &mut Self::Target) {}

    /// Applies all of the rows, each by its operation, or none.
    fn attempt(&mut self, target: &mut Self::Target, rows: Rows, manner: Manner) -> Result<Attempt<Self::Objection>>;

    /// Describes why an attempt of this one row was refused.
    fn explain(
        &mut self,
        target: &Self::Target,
        objection: Self::Objection,
        operation: Operation,
        row: &[Value],
    ) -> Result<Fault>;

    /// Looks for the rows that would be refused, changing nothing. They are all inserts, or their keys all differ
    /// and are independent. `None` if it can't tell.
    fn screen(&mut self, _target: &mut Self::Target, _rows: Rows) -> Result<Option<Screening>> {
        Ok(None)
    }

    /// Whether the objection is the one that a screen's test foresaw.
    fn confirms(_target: &Self::Target, _test: usize, _objection: &Self::Objection) -> bool {
        false
    }

    fn prospect(&mut self, _table: &TableName) -> Result<Prospect> {
        Ok(Prospect::Impossible("only PostgreSQL can do that, and not through ODBC".into()))
    }

    /// Takes indexes and foreign keys off the target's table, if it has any that can go, and says whether it did.
    /// From then on `screen` must be asked about all rows, and its tests of those constraints have verdicts.
    fn take_off(&mut self, _target: &mut Self::Target) -> Result<bool> {
        Ok(false)
    }

    fn put_back(&mut self, _target: &mut Self::Target) -> Result<()> {
        Ok(())
    }
}

pub struct Listed {
    pub name: TableName,
    /// Whether the name finds it without its schema.
    pub on_path: bool,
}

pub struct Emptying {
    /// Whether TRUNCATE is allowed and can be rolled back.
    pub can_truncate: bool,
    /// Other tables whose foreign keys make a DELETE remove or change their rows.
    pub cascades_to: Vec<TableName>,
}

/// Some rows of a batch.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub batch: &'a Batch,
    pub columns: &'a [Values<'a>],
    /// Ascending.
    pub positions: &'a [usize],
}

impl Rows<'_> {
    pub fn operation(&self, position: usize) -> Operation {
        self.batch.operations()[position]
    }

    /// The positions of the rows with this operation.
    pub fn marked(&self, operation: Operation) -> Vec<usize> {
        self.positions.iter().copied().filter(|&position| self.operation(position) == operation).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The rows may be applied only if each would also be taken alone, in order.
    InOrder,
    /// No row's fate hangs on a later one, so they may share statements. It is asked for only on the strength of
    /// independent keys or of a trusted screening.
    Together,
}

pub enum Attempt<Objection> {
    Applied(Applied),
    /// One of the rows, at least, is to blame.
    Refused(Objection),
}

#[derive(Default)]
pub struct Applied {
    /// How many of the rows a trigger dropped or sent elsewhere.
    pub diverted: u64,
    /// The positions of the updates and deletes that found no row, and did nothing.
    pub unmatched: Vec<usize>,
}

/// A fetched row, each value spelled as [`Value::write`] does.
#[derive(Clone, PartialEq)]
pub struct Row(pub Vec<Option<String>>);

impl Row {
    /// Empty for NULL.
    pub fn text(&self, column: usize) -> &str {
        self.0.get(column).and_then(Option::as_deref).unwrap_or_default()
    }

    pub fn number(&self, column: usize) -> Option<i64> {
        let (whole, fraction) = self.text(column).split_once('.').unwrap_or((self.text(column), ""));
        whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    }

    pub fn flag(&self, column: usize) -> bool {
        matches!(self.text(column), "true" | "1")
    }
}

/// The row's values in the named columns, or `None` if one of them wasn't sent.
pub fn values_in<'a>(names: &[String], sent: &[Column], row: &[Value<'a>]) -> Option<Vec<Value<'a>>> {
    let value_in = |name: &String| sent.iter().zip(row).find(|(column, _)| column.name == *name);
    names.iter().map(|name| Some(*value_in(name)?.1)).collect()
}

/// Points a fault at the named columns, if there are any, and at the row's values in them.
pub fn blame_columns(fault: Fault, names: &[String], sent: &[Column], row: &[Value]) -> Fault {
    let value = match values_in(names, sent, row).as_deref() {
        Some([]) => return fault,
        Some([value]) => value.to_text(),
        Some(values) => Some(values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")),
        None => None,
    };
    fault.at(names.join(", "), value)
}
