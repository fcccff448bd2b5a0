//! What the checkpoint table and the error tables have in common.

use rowkeep_core::{Context, DataType, Result, TableName};

use crate::dialect::Dialect;
use crate::driver::Driver;
use crate::typed_name::{NamePart, TypedName};

/// Does work in a transaction of its own, which is committed if the work succeeds.
pub fn transaction<D: Driver, T>(driver: &mut D, work: impl FnOnce(&mut D) -> Result<T>) -> Result<T> {
    let done = driver.begin_bookkeeping().and_then(|()| work(driver)).and_then(|done| driver.commit().map(|()| done));
    if done.is_err() {
        // The first error is the one that tells the cause.
        let _ = driver.rollback();
    }
    done
}

pub fn find<D: Driver>(driver: &mut D, name: &TypedName) -> Result<Option<TableName>> {
    Ok(name.find(&driver.tables()?)?.cloned())
}

fn existing<D: Driver>(driver: &mut D, name: &TypedName) -> Result<Option<TableName>> {
    find(driver, name)?.map(|found| driver.check_target(&found).map(|()| found)).transpose()
}

/// `definition` gives the statement that creates the table of that name. No transaction may be open: this has its
/// own, since a definition commits on some databases.
pub fn find_or_create<D: Driver>(
    driver: &mut D,
    name: &TypedName,
    definition: impl FnOnce(&TableName) -> String,
) -> Result<TableName> {
    let created = transaction(driver, |driver| {
        if let Some(found) = existing(driver, name)? {
            return Ok(found);
        }
        let table = driver.draft(name, Vec::new(), Vec::new())?.name;
        driver.take_turn("creating tables")?;
        if find(driver, name)?.is_none() {
            driver.create_own(&definition(&table)).context(|| format!("cannot create {table}"))?;
        }
        Ok(table)
    });
    // Where turns are not kept through a definition, another process may have been faster.
    created.or_else(|error| match error.is_transient() {
        true => Err(error),
        false => transaction(driver, |driver| existing(driver, name)).ok().flatten().ok_or(error),
    })
}

/// The statement that creates a checkpoint or error table.
pub fn definition(dialect: &dyn Dialect, name: &str, parts: &[String]) -> String {
    format!("{} {name} (\n  {}\n){}", dialect.create_if_missing(), parts.join(",\n  "), dialect.table_options())
}

pub const fn varchar(length: u32) -> DataType {
    DataType::Text { length: Some(length), padded: false }
}

/// The name that a new table would get, as far as that can be told without connecting.
pub fn name_offline(dialect: &dyn Dialect, name: &TypedName) -> Result<TableName> {
    dialect.check_name(name)?;
    let fold = |part: &NamePart| if part.quoted { part.text.clone() } else { dialect.fold(&part.text) };
    Ok(TableName { schema: name.schema.as_ref().map(fold), name: fold(&name.table) })
}
