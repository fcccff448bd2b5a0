//! The one implementation of [`Database`], over any [`Driver`].

use rowkeep_core::{
    Batch, Column, Context, Database, Operation, Result, Table, TableName, TableWriter, Truncation, Written, bail,
    names,
};

use crate::driver::{Driver, Rows};
use crate::isolate::Isolator;
use crate::script;
use crate::typed_name::{self, TypedName};

pub struct Connection<D: Driver> {
    // Dropped before the driver, whose prepared statements they hold.
    writers: Vec<Writer<D>>,
    driver: D,
    transaction: Transaction,
}

struct Writer<D: Driver> {
    table: TableName,
    width: usize,
    inserter: D::Inserter,
    isolator: Isolator,
}

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    None,
    Open,
    /// Databases differ in what is left after an error, and some would accept a COMMIT that keeps nothing.
    Failed,
}

impl<D: Driver> Connection<D> {
    pub fn new(driver: D) -> Self {
        Connection { writers: Vec::new(), driver, transaction: Transaction::None }
    }

    /// Does work that belongs in an open transaction.
    fn change<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match self.transaction {
            Transaction::Open => self.watch(work),
            Transaction::None => bail!("no transaction is open"),
            Transaction::Failed => bail!("the transaction has failed, and can only be rolled back"),
        }
    }

    /// Does work whose failure spoils the transaction, if there is one.
    fn watch<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = work(self);
        if result.is_err() && self.transaction == Transaction::Open {
            self.transaction = Transaction::Failed;
        }
        result
    }

    fn empty(&mut self, table: &TableName, how: Truncation) -> Result<()> {
        if how == Truncation::Truncate {
            let emptying = self.driver.emptying(table)?;
            if emptying.can_truncate {
                return self.driver.run_script(&format!("TRUNCATE {}", D::quote_table(table)));
            }
            for other in &emptying.cascades_to {
                if !self.driver.query(&format!("SELECT 1 FROM {} LIMIT 1", D::quote_table(other)), &[])?.is_empty() {
                    bail!("its foreign key would delete or change rows of {other} too; --truncate=delete allows that");
                }
            }
        }
        self.driver.run_script(&format!("DELETE FROM {}", D::quote_table(table)))
    }
}

impl<D: Driver> Database for Connection<D> {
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
            ..Column::new(&column.name, column.data_type.clone())
        };
        let (name, columns) = (TypedName::parse(name)?, columns.iter().map(plain).collect());
        self.watch(|this| this.driver.draft(&name, columns, key))
    }

    fn begin(&mut self) -> Result<()> {
        if self.transaction != Transaction::None {
            bail!("a transaction is open already");
        }
        self.driver.begin().context(|| "cannot begin a transaction")?;
        self.transaction = Transaction::Open;
        Ok(())
    }

    fn create(&mut self, table: &Table) -> Result<()> {
        let define = |column: &Column| {
            let not_null = if column.not_null { " NOT NULL" } else { "" };
            format!("{} {}{not_null}", D::quote(&column.name), D::declare(&column.data_type))
        };
        let mut parts: Vec<_> = table.columns.iter().map(define).collect();
        if !table.primary_key.is_empty() {
            parts.push(format!("PRIMARY KEY ({})", D::quote_list(&table.primary_key)));
        }
        let sql = format!("CREATE TABLE {} (\n  {}\n)", D::quote_table(&table.name), parts.join(",\n  "));
        self.change(|this| this.driver.run_script(&sql)).context(|| format!("cannot create {}", table.name))
    }

    fn truncate(&mut self, table: &Table, how: Truncation) -> Result<()> {
        self.change(|this| this.empty(&table.name, how)).context(|| format!("cannot empty {}", table.name))
    }

    fn execute(&mut self, script: &str) -> Result<()> {
        script::check(script, D::DIALECT)?;
        self.change(|this| this.driver.run_script(script))
    }

    fn writer(&mut self, table: &Table, columns: &[String]) -> Result<TableWriter> {
        let prepare = |this: &mut Self| {
            if columns.is_empty() {
                bail!("no column is to be written");
            }
            let sent = columns.iter().map(|name| column_named(name, &table.columns).cloned());
            this.driver.inserter(&table.name, sent.collect::<Result<_>>()?)
        };
        let inserter = self.watch(prepare).context(|| format!("cannot write to {}", table.name))?;
        let isolator = Isolator::new(D::largest_attempt(&inserter));
        self.writers.push(Writer { table: table.name.clone(), width: columns.len(), inserter, isolator });
        Ok(TableWriter(self.writers.len() - 1))
    }

    fn write(&mut self, writer: TableWriter, batch: &Batch) -> Result<Written> {
        self.change(|this| {
            let Some(writer) = this.writers.get_mut(writer.0) else { bail!("the writer is not of this connection") };
            if batch.columns().len() != writer.width {
                bail!("{} is sent {} columns in place of {}", writer.table, batch.columns().len(), writer.width);
            }
            if let Some(other) = batch.operations().iter().find(|&&operation| operation != Operation::Insert) {
                bail!("{} takes only inserts, and a row is marked '{}'", writer.table, other.name());
            }
            let (columns, positions) = (batch.values(), Vec::from_iter(0..batch.len()));
            let rows = Rows { batch, columns: &columns, positions: &positions };
            let written = writer.isolator.write(&mut this.driver, &mut writer.inserter, rows);
            written.context(|| format!("cannot write to {}", writer.table))
        })
    }

    fn commit(&mut self) -> Result<()> {
        self.change(|this| this.driver.commit()).context(|| "cannot commit")?;
        self.transaction = Transaction::None;
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        if self.transaction != Transaction::None {
            self.watch(|this| this.driver.rollback()).context(|| "cannot roll back")?;
            self.transaction = Transaction::None;
        }
        Ok(())
    }
}

fn column_named<'a>(name: &str, columns: &'a [Column]) -> Result<&'a Column> {
    let known = columns.iter().map(|column| column.name.as_str());
    match names::position(name, known.clone()) {
        Some(position) => Ok(&columns[position]),
        None => bail!("there is no column '{name}'{}", names::suggestion(name, known)),
    }
}
