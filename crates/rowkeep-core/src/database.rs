//! What the engine asks of a database: a trait for each job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error_log::{ErrorRow, ErrorSession};
use crate::known_files::FileRecords;
use crate::schema::Schemas;
use crate::{Batch, Column, DataType, Fault, Field, Operation, OwnType, Result, Source, Table, TableName, Value};

/// One connection. `Err` from any method means that the open transaction can only be rolled back.
/// Dropping the connection rolls it back too.
pub trait Database:
    Catalogue + Reader + Transaction + Sink + Rebuilding + CheckpointStore + FileRecords + ErrorTables + Schemas + Send
{
    fn kind(&self) -> DatabaseKind;
}

/// What a database knows of its tables and queries.
///
/// Tables are named as users type them: `orders`, `sales.orders`, `"Odd.Name"`. An unquoted part is the
/// object of exactly that spelling or else the only one that differs in letter case.
pub trait Catalogue {
    /// The table, or `None` if there is none.
    fn table(&mut self, name: &str) -> Result<Option<Table>>;

    /// The tables that the user can see, as they would type them, for suggestions.
    fn table_names(&mut self) -> Result<Vec<String>>;

    /// What [`Sink::create`] would make of these columns, without making it.
    fn draft(&mut self, name: &str, columns: &[Column], primary_key: &[String]) -> Result<Table>;

    /// Refuses a table that a load could not be undone in.
    fn check_target(&mut self, table: &Table) -> Result<()>;

    /// The columns that a query gives.
    fn describe(&mut self, query: &str) -> Result<Vec<Field>>;

    /// Has the database judge one statement, with a mark between each two of its pieces. Nothing is run.
    fn prepare(&mut self, _pieces: &[String]) -> Result<()> {
        Ok(())
    }

    /// How those columns are declared, as far as the database tells. `is_table` says that the query reads one table,
    /// so that its values meet all that their types demand.
    fn own_types(&mut self, _query: &str, _is_table: bool) -> Result<Vec<Option<OwnType>>> {
        Ok(Vec::new())
    }

    /// In PostgreSQL, the type that the user's own function of this name gives, if there is one.
    fn function(&mut self, _name: &TableName) -> Result<Option<DataType>> {
        Ok(None)
    }

    /// In PostgreSQL, a collation that sorts by code points and knows the letter case of all of Unicode, or else `C`.
    fn code_point_collation(&mut self) -> Result<String> {
        Ok("C".into())
    }
}

/// Reads rows out of a database.
pub trait Reader {
    /// Streams a query's rows, every value as text, from one snapshot.
    fn read(self: Box<Self>, query: &str) -> Result<Box<dyn Source>> {
        self.read_typed(query, &[])
    }

    /// Lets a read open more connections, where that gives the same rows sooner.
    fn allow_more_readers(&mut self) {}

    /// As [`Reader::read`], but a column may come in the type that is given for it, as in [`crate::ReadOptions::types`].
    /// One entry more than there are columns asks SQLite for a last column, with a [`ValueKind`] for each value of the row.
    fn read_typed(self: Box<Self>, query: &str, types: &[Option<DataType>]) -> Result<Box<dyn Source>>;
}

/// What a value is stored as, where its column doesn't settle that. Each is given as one letter.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum ValueKind {
    Null = b'-',
    Number = b'n',
    Text = b't',
    /// It is not UTF-8, and is spelled like bytes.
    BrokenText = b'x',
    Bytes = b'b',
}

/// The connection's one transaction, and the user's SQL within it.
pub trait Transaction {
    fn begin(&mut self) -> Result<()>;

    /// Runs a statement inside the transaction, with an argument bound between each two of its pieces. It gives the
    /// rows of the result as text, or the fault for which the statement was undone.
    fn call(&mut self, pieces: &[String], arguments: &[Value]) -> Result<Result<Vec<Vec<Option<String>>>, Fault>>;

    /// Runs the user's statements inside the transaction. A script that would end it is an error.
    fn execute(&mut self, script: &str) -> Result<()>;

    /// Puts off those foreign keys among these tables that can be deferred, and says whether there are any.
    fn defer_foreign_keys(&mut self, tables: &[TableName]) -> Result<bool>;

    /// Says whether they hold. If not, the transaction has to be rolled back.
    fn judge_deferred(&mut self) -> Result<bool>;

    /// Makes the transaction durable.
    fn commit(&mut self) -> Result<()>;

    fn rollback(&mut self) -> Result<()>;

    /// Gives a function that another thread can call to make the method in progress fail soon, even if that
    /// waits for a lock. It does nothing to a connection at rest. A method that ends first may pass the failure on to a
    /// later one, so a cancelled connection is only good for rolling back.
    fn canceller(&self) -> Arc<dyn Fn() + Send + Sync>;
}

/// Writes rows into tables, inside the transaction.
pub trait Sink {
    /// Creates a drafted table inside the transaction. If another connection has created it since the draft, or is
    /// doing so, this waits for that table and takes it, provided that it has the drafted columns and key.
    fn create(&mut self, table: &Table) -> Result<()>;

    /// Adds drafted columns to a table, inside a transaction that has done nothing else yet. Where definitions commit,
    /// they stay whatever becomes of that.
    fn add_columns(&mut self, table: &TableName, columns: &[Column]) -> Result<()>;

    /// Empties the table inside the transaction.
    fn truncate(&mut self, table: &Table, how: Truncation) -> Result<()>;

    /// Gets ready to write the named columns, reading the table's constraints as they are now.
    /// The writer lasts as long as the connection.
    fn writer(&mut self, table: &Table, columns: &[String], writing: &Writing) -> Result<TableWriter>;

    /// Applies the rows inside the transaction, with the outcome of applying them one by one in order.
    /// Deferred constraints are judged at once. The values already fit the writer's columns, and each row's
    /// operation is one that the writer was made for.
    fn write(&mut self, writer: TableWriter, batch: &Batch) -> Result<Written>;

    /// Tries the rows that were refused with `awaits_parent` again, in passes in their order until a pass
    /// applies none. It hands its refusals, which are final, to `refuse` in any order, and gives the number of rows
    /// that a trigger diverted.
    fn write_waiting(
        &mut self,
        writer: TableWriter,
        rows: &mut dyn WaitingRows,
        refuse: &mut dyn FnMut(Refusal) -> Result<()>,
    ) -> Result<u64>;
}

/// Inserts into an empty table without its indexes and foreign keys, which are built once at the end.
pub trait Rebuilding {
    fn prospect(&mut self, table: &Table) -> Result<Prospect>;

    /// Takes them off the writer's table, inside the transaction and before the first row. The writer goes on
    /// refusing the rows that they would refuse. Nothing can be committed until they are back.
    fn take_off(&mut self, writer: TableWriter) -> Result<()>;

    /// Puts them back as they were. It gives `false` if the writer had to do that earlier, to judge a row.
    fn put_back(&mut self, writer: TableWriter) -> Result<bool>;
}

/// Whether a table can be rebuilt.
#[derive(Clone, Debug, PartialEq)]
pub enum Prospect {
    /// For this reason.
    Impossible(String),
    /// It has no index and no foreign key.
    Pointless,
    /// Only once it has been emptied.
    HasRows,
    Ready,
}

impl Prospect {
    /// Why the table can't be rebuilt as it is.
    pub fn obstacle(self) -> Option<String> {
        match self {
            Prospect::Impossible(why) => Some(why),
            Prospect::HasRows => Some("it has rows; --truncate would replace them".into()),
            Prospect::Pointless | Prospect::Ready => None,
        }
    }
}

/// The checkpoint table.
pub trait CheckpointStore {
    /// Marks `key` as in use for as long as the connection lasts, or says that another connection has done so.
    /// It waits a moment, since a server takes that long to notice that a client has died.
    fn reserve(&mut self, key: &str) -> Result<bool>;

    /// The state that was last committed under the key, if the table and the key exist. It changes nothing.
    fn read_checkpoint(&mut self, checkpoint: &CheckpointKey) -> Result<Option<String>>;

    /// Makes `owner` the only one who can save under the key, creating the table and the row if need be, and
    /// commits that. It waits out a commit in flight. No transaction may be open.
    fn claim_checkpoint(&mut self, checkpoint: &CheckpointKey, owner: &str) -> Result<Claim>;

    /// Saves the state inside the transaction. It fails if another has claimed the key since `owner` did.
    fn save_checkpoint(&mut self, checkpoint: &CheckpointKey, owner: &str, state: &str) -> Result<()>;

    /// Keeps text beside the checkpoints, inside the transaction. It is read like one, and has no owner.
    fn save_note(&mut self, note: &CheckpointKey, text: &str) -> Result<()>;

    /// Deletes the notes whose keys begin with this one, which holds no wildcard of SQL, in a transaction of its own.
    fn drop_notes(&mut self, start: &CheckpointKey) -> Result<()>;
}

/// PowerCenter's error tables.
pub trait ErrorTables {
    /// Makes the session's entries from row id `from_row` on be exactly `rows`, in a transaction of its own, so
    /// that repeating a call repeats no entry. It creates the tables that are missing.
    fn log_errors(&mut self, prefix: &str, session: &ErrorSession, from_row: u64, rows: &[ErrorRow]) -> Result<()>;
}

/// What holds for all connections to one database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DatabaseKind {
    /// How it reads the user's SQL.
    pub syntax: SqlDialect,
    pub quotes: Quotes,
    /// Whether other connections can write while a transaction is open.
    pub takes_several_writers: bool,
}

/// The characters that open and close a quoted name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quotes(pub [char; 2]);

impl Quotes {
    pub const STANDARD: Quotes = Quotes(['"', '"']);

    pub fn name(self, name: &str) -> String {
        let [open, close] = self.0;
        format!("{open}{}{close}", name.replace(close, &format!("{close}{close}")))
    }

    pub fn table(self, table: &TableName) -> String {
        table.schema.iter().chain([&table.name]).map(|part| self.name(part)).collect::<Vec<_>>().join(".")
    }
}

/// The rules by which a database finds quotes and comments in SQL.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SqlDialect {
    Postgres,
    /// MariaDB too. With the mode `ANSI_QUOTES`, double quotes hold a name rather than text.
    MySql {
        ansi_quotes: bool,
    },
    Sqlite,
    SqlServer,
    Oracle,
    Db2,
    /// A database that is known only to have an ODBC driver.
    Generic,
}

impl SqlDialect {
    pub fn is_mysql(self) -> bool {
        matches!(self, SqlDialect::MySql { .. })
    }
}

/// A database whose SQL can be translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Oracle,
    SqlServer,
    Db2,
    Teradata,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        ["Oracle", "SQL Server", "Db2", "Teradata"][self as usize]
    }

    /// How it finds quotes and comments. Teradata does so as Db2 does.
    pub fn syntax(self) -> SqlDialect {
        [SqlDialect::Oracle, SqlDialect::SqlServer, SqlDialect::Db2, SqlDialect::Db2][self as usize]
    }
}

/// What a writer will be asked to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Writing {
    /// Any of insert, update and delete.
    pub operations: Vec<Operation>,
    /// The written columns by which updates and deletes find rows. They need not be unique; NULL finds nothing.
    pub key: Vec<String>,
    /// An update that finds no row inserts it, instead of being refused as `row-not-updated`.
    pub update_else_insert: bool,
}

impl Writing {
    pub fn inserts() -> Writing {
        Writing { operations: vec![Operation::Insert], key: Vec::new(), update_else_insert: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointKey {
    /// As the user typed it.
    pub table: String,
    /// At most 240 characters.
    pub key: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// With the state that was last committed, if any.
    Held(Option<String>),
    /// The user may not create or write the table; this says why.
    Denied(String),
}

/// Names a writer of one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableWriter(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// It lacks a parent in its own table, which a later row may bring.
    pub awaits_parent: bool,
}

/// Rows whose parents had not arrived. There may be more of them than fit in memory.
pub trait WaitingRows {
    fn count(&self) -> usize;

    /// Hands the rows at these positions to `visit`, in this order.
    fn each_batch(&mut self, order: &[u32], visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()>;
}

impl WaitingRows for Batch {
    fn count(&self) -> usize {
        self.len()
    }

    fn each_batch(&mut self, order: &[u32], visit: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        visit(&self.take(order)?)
    }
}
