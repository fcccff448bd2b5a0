//! Applies batches to one table.

use rowkeep_core::{Batch, Column, Context, Operation, Result, Table, TableName, Writing, Written, bail, names};

use crate::driver::{Driver, Rows};
use crate::isolate::Isolator;

pub struct Writer<D: Driver> {
    table: TableName,
    columns: Vec<Column>,
    inserter: D::Inserter,
    isolator: Isolator,
}

impl<D: Driver> Writer<D> {
    pub fn new(driver: &mut D, table: &Table, columns: &[String], _writing: &Writing) -> Result<Self> {
        let mut prepare = || {
            if columns.is_empty() {
                bail!("no column is to be written");
            }
            let sent = columns.iter().map(|name| column_named(name, &table.columns).cloned());
            let columns = sent.collect::<Result<Vec<_>>>()?;
            let inserter = driver.inserter(&table.name, columns.clone())?;
            let isolator = Isolator::new(D::largest_attempt(&inserter));
            Ok(Writer { table: table.name.clone(), columns, inserter, isolator })
        };
        prepare().context(|| format!("cannot write to {}", table.name))
    }

    pub fn table(&self) -> &TableName {
        &self.table
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn write(&mut self, driver: &mut D, batch: &Batch) -> Result<Written> {
        if batch.columns().len() != self.columns.len() {
            bail!("{} is sent {} columns in place of {}", self.table, batch.columns().len(), self.columns.len());
        }
        if let Some(other) = batch.operations().iter().find(|&&operation| operation != Operation::Insert) {
            bail!("{} takes only inserts, and a row is marked '{}'", self.table, other.name());
        }
        let (columns, positions) = (batch.values(), Vec::from_iter(0..batch.len()));
        let rows = Rows { batch, columns: &columns, positions: &positions };
        self.isolator.write(driver, &mut self.inserter, rows).context(|| format!("cannot write to {}", self.table))
    }

    pub fn write_waiting(&mut self, driver: &mut D, batch: &Batch) -> Result<Written> {
        self.write(driver, batch)
    }
}

pub fn column_named<'a>(name: &str, columns: &'a [Column]) -> Result<&'a Column> {
    let known = columns.iter().map(|column| column.name.as_str());
    match names::position(name, known.clone()) {
        Some(position) => Ok(&columns[position]),
        None => bail!("there is no column '{name}'{}", names::suggestion(name, known)),
    }
}
