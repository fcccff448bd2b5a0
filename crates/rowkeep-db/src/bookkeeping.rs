//! What the checkpoint table and the error tables have in common.

use rowkeep_core::{Context, Result, TableName};

use crate::driver::Driver;
use crate::typed_name::{Part, TypedName};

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

/// `definition` gives the `CREATE TABLE IF NOT EXISTS` statement for the table of that name.
pub fn find_or_create<D: Driver>(
    driver: &mut D,
    name: &TypedName,
    definition: impl FnOnce(&TableName) -> String,
) -> Result<TableName> {
    if let Some(found) = find(driver, name)? {
        return Ok(found);
    }
    let table = driver.draft(name, Vec::new(), Vec::new())?.name;
    // IF NOT EXISTS alone fails when two create the table at once.
    driver.take_turn("creating tables")?;
    driver.run_script(&definition(&table)).context(|| format!("cannot create {table}"))?;
    Ok(table)
}

/// The name that a new table would get, as far as that can be told without connecting.
pub fn name_offline<D: Driver>(name: &TypedName) -> Result<TableName> {
    D::check_name(name)?;
    let fold = |part: &Part| if part.quoted { part.text.clone() } else { D::fold(&part.text) };
    Ok(TableName { schema: name.schema.as_ref().map(fold), name: fold(&name.table) })
}

/// Turns each `?` into the driver's mark for a parameter. Names may hold that character, so add them afterwards.
pub fn with_parameters<D: Driver>(sql: &str) -> String {
    let mut parts = sql.split('?');
    let start = parts.next().unwrap_or_default().to_string();
    (1..).zip(parts).fold(start, |sql, (number, part)| sql + &D::parameter(number) + part)
}
