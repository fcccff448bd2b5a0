//! The one implementation of [`Database`], over any [`Driver`].

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rowkeep_core::error_log::{ErrorRow, ErrorSession};
use rowkeep_core::known_files::{FileRecords, KnownFile};
use rowkeep_core::schema::{Objection, Schema, Schemas, Supplier};
use rowkeep_core::{
    Batch, Catalogue, CheckpointKey, CheckpointStore, Claim, Column, Context, DataType, Database, DatabaseKind, Error,
    ErrorTables, Fault, Field, OwnType, Prospect, Reader, Rebuilding, Refusal, Result, Sink, Source, SqlDialect, Table,
    TableName, TableWriter, Transaction, Truncation, Value, WaitingRows, Writing, Written, bail,
};

use crate::bookkeeping;
use crate::cancel::Calls;
use crate::checkpoint::Checkpoints;
use crate::creation;
use crate::driver::Driver;
use crate::error_log::ErrorLog;
use crate::known_files::FileTables;
use crate::shape::column_named;
use crate::statement::Statement;
use crate::typed_name::{self, TypedName};
use crate::writer::Writer;

/// Long enough for a server to notice that a client has died.
const RESERVATION_WAIT: Duration = Duration::from_secs(2);
const RESERVATION_POLL: Duration = Duration::from_millis(20);

pub struct Connection<D: Driver> {
    // These two are dropped before the driver, whose prepared statements they hold.
    writers: Vec<Writer<D>>,
    /// By prefix.
    error_logs: HashMap<String, ErrorLog<D>>,
    driver: D,
    transaction: State,
    checkpoints: Checkpoints,
    file_tables: FileTables,
    calls: Calls,
    /// The tables that the open transaction has created. Several targets of one mapping may ask for the same.
    created: Vec<TableName>,
    /// Those of `sql` steps, by their pieces. Each is run for every row, and is read and checked only once.
    statements: HashMap<Vec<String>, Statement>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    None,
    Open,
    /// Databases differ in what is left after an error, and some would accept a COMMIT that keeps nothing.
    Failed,
}

impl<D: Driver> Connection<D> {
    pub fn new(driver: D) -> Self {
        Connection {
            writers: Vec::new(),
            error_logs: HashMap::new(),
            driver,
            transaction: State::None,
            checkpoints: Checkpoints::default(),
            file_tables: FileTables::default(),
            calls: Calls::default(),
            created: Vec::new(),
            statements: HashMap::new(),
        }
    }

    /// Does work that belongs in an open transaction.
    fn change<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match self.transaction {
            State::Open => self.watch(work),
            State::None => bail!("no transaction is open"),
            State::Failed => bail!("the transaction has failed, and can only be rolled back"),
        }
    }

    /// Does work that needs a transaction of its own.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.transaction != State::None {
            bail!("a transaction is open already");
        }
        self.watch(work)
    }

    /// Does work that can be cancelled, and whose failure spoils the transaction, if there is one.
    fn watch<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.calls.start();
        let mut result = work(self);
        self.calls.finish();
        if self.calls.were_cancelled() {
            // A wait that was cut short would look transient, and be tried again.
            result = result.map_err(|error| Error::new(format!("cancelled: {error}")));
        }
        if result.is_err() && self.transaction == State::Open {
            self.transaction = State::Failed;
        }
        result
    }

    /// Runs a script, or some of its statements.
    fn run_piece(&mut self, script: &str) -> Result<()> {
        let syntax = self.driver.syntax();
        // A call gathers the rows of a result, which a script has no use for.
        let first_word = rowkeep_sql::words(script, syntax).into_iter().next();
        let changes_rows = matches!(first_word.as_deref(), Some("INSERT" | "UPDATE" | "DELETE"));
        if changes_rows && let [only] = rowkeep_sql::statements(script, syntax)[..] {
            let statement = Statement::new(self.driver.dialect(), &[only], syntax);
            if statement.has_parameters() {
                let outcome = self.driver.call(&statement.sql, &statement.values(&[]))?;
                return outcome.map(drop).map_err(|fault| Error::new(fault.message));
            }
        }
        self.driver.run_script(script)
    }

    fn empty(&mut self, table: &TableName, how: Truncation) -> Result<()> {
        let dialect = self.driver.dialect();
        if how == Truncation::Truncate {
            let emptying = self.driver.emptying(table)?;
            if emptying.can_truncate {
                return self.driver.run_script(&format!("TRUNCATE TABLE {}", dialect.quote_table(table)));
            }
            for other in &emptying.cascades_to {
                let counted =
                    self.driver.query(&format!("SELECT count(*) FROM {}", dialect.quote_table(other)), &[])?;
                if counted.iter().any(|row| row.number(0) != Some(0)) {
                    bail!("its foreign key would delete or change rows of {other} too; --truncate=delete allows that");
                }
            }
        }
        self.driver.delete_all(table)
    }
}

impl<D: Driver + 'static> Database for Connection<D> {
    fn kind(&self) -> DatabaseKind {
        let dialect = self.driver.dialect();
        DatabaseKind {
            syntax: self.driver.syntax(),
            quotes: dialect.quotes(),
            takes_several_writers: dialect.takes_several_writers(),
        }
    }
}

impl<D: Driver> Catalogue for Connection<D> {
    fn table(&mut self, name: &str) -> Result<Option<Table>> {
        let name = TypedName::parse(name)?;
        self.watch(|this| name.find(&this.driver.tables()?)?.map(|found| this.driver.describe(found)).transpose())
    }

    fn table_names(&mut self) -> Result<Vec<String>> {
        let mut names: Vec<_> = self.watch(|this| this.driver.tables())?.iter().map(typed_name::spell).collect();
        names.sort();
        Ok(names)
    }

    fn draft(&mut self, name: &str, columns: &[Column], primary_key: &[String]) -> Result<Table> {
        if columns.is_empty() || columns.iter().any(|column| column.name.is_empty()) {
            bail!("the table {name} needs columns, each with a name");
        }
        let key = primary_key.iter().map(|key| Ok(column_named(key, columns)?.name.clone()));
        let key = key.collect::<Result<Vec<_>>>().context(|| format!("the primary key of {name}"))?;
        let plain = |column: &Column| Column {
            not_null: column.not_null || key.contains(&column.name),
            own_type: column.own_type.clone(),
            ..Column::new(&column.name, column.data_type.clone())
        };
        let name = TypedName::parse(name)?;
        let columns = columns.iter().map(plain).collect();
        self.watch(|this| this.driver.draft(&name, columns, key))
    }

    fn check_target(&mut self, table: &Table) -> Result<()> {
        self.watch(|this| this.driver.check_target(&table.name))
    }

    fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        let fields = self.watch(|this| this.driver.fields(query))?;
        if fields.is_empty() {
            bail!("the query gives no columns");
        }
        Ok(fields)
    }

    fn prepare(&mut self, pieces: &[String]) -> Result<()> {
        let statement = Statement::new(self.driver.dialect(), pieces, self.driver.syntax());
        self.watch(|this| this.driver.judge(&statement.sql))
    }

    fn own_types(&mut self, query: &str, is_table: bool) -> Result<Vec<Option<OwnType>>> {
        self.watch(|this| this.driver.own_types(query, is_table))
    }

    fn function(&mut self, name: &TableName) -> Result<Option<DataType>> {
        self.watch(|this| crate::routines::function(&mut this.driver, name))
    }

    fn code_point_collation(&mut self) -> Result<String> {
        self.watch(|this| crate::routines::code_point_collation(&mut this.driver))
    }
}

impl<D: Driver + 'static> Reader for Connection<D> {
    fn allow_more_readers(&mut self) {
        self.driver.allow_more_readers();
    }

    fn read_typed(self: Box<Self>, query: &str, types: &[Option<DataType>]) -> Result<Box<dyn Source>> {
        Ok(crate::rows::read(self.driver, query, types))
    }
}

impl<D: Driver + 'static> Schemas for Connection<D> {
    fn schema(&mut self) -> Result<Schema> {
        self.apart(|this| this.driver.schema())
    }

    fn declare(&self, column: &Column) -> String {
        creation::declared(self.driver.dialect(), column)
    }

    fn table_options(&self) -> &'static str {
        self.driver.dialect().table_options()
    }

    fn define(&mut self, statements: &[String]) -> Result<Result<(), Objection>> {
        let mut done = 0;
        let run = |driver: &mut D| statements.iter().try_for_each(|sql| driver.create_own(sql).map(|()| done += 1));
        match self.apart(|this| bookkeeping::transaction(&mut this.driver, run)) {
            Ok(()) => Ok(Ok(())),
            Err(error) => match D::blame(&error).filter(|_| done < statements.len()) {
                Some(blame) => Ok(Err(Objection { statement: done, blame, message: error.to_string() })),
                None => Err(error),
            },
        }
    }

    fn finds_rows(&mut self, query: &str) -> Result<bool> {
        self.apart(|this| Ok(!this.driver.query(query, &[])?.is_empty()))
    }

    fn ignore_foreign_keys(&mut self) -> Result<()> {
        self.apart(|this| this.driver.ignore_foreign_keys())
    }

    fn share_snapshot(&mut self, tables: &[TableName]) -> Result<Option<String>> {
        self.apart(|this| this.driver.share_snapshot(tables))
    }

    fn into_snapshot(mut self: Box<Self>, shared: Option<&str>) -> Result<(Arc<dyn Supplier>, bool)> {
        let is_one_moment = self.apart(|this| this.driver.enter_snapshot(shared))?;
        Ok((crate::rows::supplier(self.driver), is_one_moment))
    }
}

impl<D: Driver> Transaction for Connection<D> {
    fn begin(&mut self) -> Result<()> {
        self.apart(|this| this.driver.begin()).context(|| "cannot begin a transaction")?;
        self.transaction = State::Open;
        self.created.clear();
        Ok(())
    }

    fn call(&mut self, pieces: &[String], arguments: &[Value]) -> Result<Result<Vec<Vec<Option<String>>>, Fault>> {
        if !self.statements.contains_key(pieces) {
            // Each row may bring a statement of its own.
            if self.statements.len() >= 1_000 {
                self.statements.clear();
            }
            let statement = Statement::new(self.driver.dialect(), pieces, self.driver.syntax());
            rowkeep_sql::check_script(&statement.sql, self.driver.syntax())?;
            self.statements.insert(pieces.to_vec(), statement);
        }
        let outcome = self.change(|this| {
            let statement = &this.statements[pieces];
            this.driver.call(&statement.sql, &statement.values(arguments))
        })?;
        Ok(outcome.map(|rows| rows.into_iter().map(|row| row.0).collect()))
    }

    fn execute(&mut self, script: &str) -> Result<()> {
        let syntax = self.driver.syntax();
        rowkeep_sql::check_script(script, syntax)?;
        // One at a time, an error can name its statement. But a setting lasts only to the end of what is sent, and a
        // definition may hold semicolons.
        let is_one_piece = |word: &String| ["SET", "CREATE"].contains(&word.as_str());
        let statements = rowkeep_sql::statements(script, syntax);
        let is_plain = |sql: &&str| {
            let words = rowkeep_sql::words(sql, syntax);
            !words.first().is_some_and(is_one_piece) && !words.iter().any(|word| word == "SET_CONFIG")
        };
        let is_divided = syntax == SqlDialect::Postgres && statements.len() > 1 && statements.iter().all(is_plain);
        for piece in if is_divided { statements } else { vec![script] } {
            self.change(|this| {
                this.run_piece(piece).context(|| format!("in `{}`", rowkeep_sql::brief(piece, syntax)))
            })?;
        }
        Ok(())
    }

    fn defer_foreign_keys(&mut self, tables: &[TableName]) -> Result<bool> {
        self.change(|this| this.driver.defer_foreign_keys(tables))
    }

    fn judge_deferred(&mut self) -> Result<bool> {
        self.change(|this| this.driver.judge_deferred())
    }

    fn commit(&mut self) -> Result<()> {
        if let Some(writer) = self.writers.iter().find(|writer| writer.is_bare()) {
            bail!("cannot commit while {} lacks its indexes and foreign keys", writer.table());
        }
        self.change(|this| this.driver.commit()).context(|| "cannot commit")?;
        self.transaction = State::None;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        if self.transaction != State::None {
            // It is not watched, since a cancelled rollback would help nobody.
            self.transaction = State::Failed;
            let mut ended = self.driver.rollback();
            // An interruption that arrives late may have struck it.
            if ended.is_err() && self.calls.were_cancelled() {
                ended = self.driver.rollback();
            }
            ended.context(|| "cannot roll back")?;
            self.writers.iter_mut().for_each(Writer::note_rollback);
            self.transaction = State::None;
        }
        Ok(())
    }

    fn canceller(&self) -> Arc<dyn Fn() + Send + Sync> {
        self.calls.canceller(self.driver.interrupt())
    }
}

impl<D: Driver> Sink for Connection<D> {
    fn create(&mut self, table: &Table) -> Result<()> {
        let created = self.change(|this| {
            if !this.created.contains(&table.name) && creation::create_or_adopt(&mut this.driver, table)? {
                this.created.push(table.name.clone());
            }
            Ok(())
        });
        created.context(|| format!("cannot create {}", table.name))
    }

    fn add_columns(&mut self, table: &TableName, columns: &[Column]) -> Result<()> {
        let added = self.change(|this| {
            let driver = &mut this.driver;
            let dialect = driver.dialect();
            let additions = Vec::from_iter(columns.iter().map(|column| creation::addition(dialect, table, column)));
            if !rowkeep_sql::definitions_commit(driver.syntax()) {
                return additions.iter().try_for_each(|sql| driver.run_script(sql));
            }
            driver.rollback()?;
            bookkeeping::transaction(driver, |driver| additions.iter().try_for_each(|sql| driver.create_own(sql)))?;
            driver.begin()
        });
        added.context(|| format!("cannot add columns to {table}"))
    }

    fn truncate(&mut self, table: &Table, how: Truncation) -> Result<()> {
        self.change(|this| this.empty(&table.name, how)).context(|| format!("cannot empty {}", table.name))
    }

    fn writer(&mut self, table: &Table, columns: &[String], writing: &Writing) -> Result<TableWriter> {
        let writer = self.watch(|this| Writer::new(&mut this.driver, table, columns, writing))?;
        self.writers.push(writer);
        Ok(TableWriter(self.writers.len() - 1))
    }

    fn write(&mut self, writer: TableWriter, batch: &Batch) -> Result<Written> {
        self.change(|this| writer_of(&mut this.writers, writer)?.write(&mut this.driver, batch))
    }

    fn write_waiting(
        &mut self,
        writer: TableWriter,
        rows: &mut dyn WaitingRows,
        refuse: &mut dyn FnMut(Refusal) -> Result<()>,
    ) -> Result<u64> {
        self.change(|this| writer_of(&mut this.writers, writer)?.write_waiting(&mut this.driver, rows, refuse))
    }
}

impl<D: Driver> Rebuilding for Connection<D> {
    fn prospect(&mut self, table: &Table) -> Result<Prospect> {
        self.watch(|this| this.driver.prospect(&table.name))
    }

    fn take_off(&mut self, writer: TableWriter) -> Result<()> {
        self.change(|this| writer_of(&mut this.writers, writer)?.take_off(&mut this.driver))
    }

    fn put_back(&mut self, writer: TableWriter) -> Result<bool> {
        self.change(|this| writer_of(&mut this.writers, writer)?.put_back(&mut this.driver))
    }
}

impl<D: Driver> CheckpointStore for Connection<D> {
    fn reserve(&mut self, key: &str) -> Result<bool> {
        let began = Instant::now();
        self.watch(|this| {
            while !this.driver.try_reserve(key)? {
                if began.elapsed() > RESERVATION_WAIT {
                    return Ok(false);
                }
                thread::sleep(RESERVATION_POLL);
            }
            Ok(true)
        })
    }

    fn read_checkpoint(&mut self, checkpoint: &CheckpointKey) -> Result<Option<String>> {
        self.watch(|this| this.checkpoints.read(&mut this.driver, checkpoint))
    }

    fn claim_checkpoint(&mut self, checkpoint: &CheckpointKey, owner: &str) -> Result<Claim> {
        self.apart(|this| this.checkpoints.claim(&mut this.driver, checkpoint, owner))
    }

    fn save_checkpoint(&mut self, checkpoint: &CheckpointKey, owner: &str, state: &str) -> Result<()> {
        self.change(|this| this.checkpoints.save(&mut this.driver, checkpoint, owner, state))
    }

    fn save_note(&mut self, note: &CheckpointKey, text: &str) -> Result<()> {
        self.change(|this| this.checkpoints.save_note(&mut this.driver, note, text))
    }

    fn drop_notes(&mut self, start: &CheckpointKey) -> Result<()> {
        self.apart(|this| this.checkpoints.drop_notes(&mut this.driver, start))
    }
}

impl<D: Driver> FileRecords for Connection<D> {
    fn known_files(&mut self, target: &TableName) -> Result<Vec<KnownFile>> {
        self.watch(|this| this.file_tables.read(&mut this.driver, target))
    }

    fn has_rows(&mut self, target: &TableName) -> Result<bool> {
        self.watch(|this| this.file_tables.has_rows(&mut this.driver, target))
    }

    fn create_file_record(&mut self, target: &TableName) -> Result<()> {
        self.apart(|this| this.file_tables.create(&mut this.driver, target))
    }

    fn record_file(&mut self, target: &TableName, file: &KnownFile) -> Result<()> {
        self.change(|this| this.file_tables.record(&mut this.driver, target, file))
    }

    fn forget_file(&mut self, target: &TableName, key: &str) -> Result<()> {
        self.change(|this| this.file_tables.forget(&mut this.driver, target, key))
    }
}

impl<D: Driver> ErrorTables for Connection<D> {
    fn log_errors(&mut self, prefix: &str, session: &ErrorSession, from_row: u64, rows: &[ErrorRow]) -> Result<()> {
        let logged = self.apart(|this| {
            let log = this.error_logs.entry(prefix.into()).or_insert_with(|| ErrorLog::new(prefix));
            log.log(&mut this.driver, session, from_row, rows)
        });
        logged.context(|| "cannot write the error log")
    }
}

fn writer_of<D: Driver>(writers: &mut [Writer<D>], writer: TableWriter) -> Result<&mut Writer<D>> {
    writers.get_mut(writer.0).ok_or_else(|| Error::new("the writer is not of this connection"))
}
