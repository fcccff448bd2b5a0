//! What `information_schema` says about tables and their columns.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rowkeep_core::{Column, DataType, OwnType, Result, Table, TableName, bail};

use super::spelling::text_literal;
use super::types::{self, Declared};
use super::{DIALECT, MySql, constraints};
use crate::driver::{Driver, Listed, Row};
use crate::shape::Shape;
use crate::typed_name::TypedName;

const LONGEST_NAME: usize = 64;

pub fn check_name(name: &str) -> Result<()> {
    if name.chars().count() > LONGEST_NAME {
        bail!("the name '{name}' is longer than the {LONGEST_NAME} characters that MySQL and MariaDB allow");
    }
    Ok(())
}

/// Finds a table's rows in the catalogue. Comparing with constants spares the server from opening other tables;
/// comparing bytes tells `t` from `T`.
pub fn is_of(db: &MySql, table: &TableName, [schema_column, table_column]: [&str; 2]) -> String {
    let schema = text_literal(table.schema.as_ref().unwrap_or(&db.database));
    let name = text_literal(&table.name);
    format!(
        "{schema_column} = {schema} AND {table_column} = {name} \
         AND CAST({schema_column} AS BINARY) = {schema} AND CAST({table_column} AS BINARY) = {name}"
    )
}

/// `rest` follows the condition that finds the table.
pub fn about(db: &mut MySql, table: &TableName, columns: &str, view: &str, rest: &str) -> Result<Vec<Row>> {
    let condition = is_of(db, table, ["TABLE_SCHEMA", "TABLE_NAME"]);
    db.query(&format!("SELECT {columns} FROM information_schema.{view} WHERE {condition} {rest}"), &[])
}

pub fn name_in(row: &Row, first_column: usize) -> TableName {
    TableName { schema: Some(row.text(first_column).into()), name: row.text(first_column + 1).into() }
}

pub fn tables(db: &mut MySql) -> Result<Vec<Listed>> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} \
         OR TABLE_SCHEMA NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')",
        text_literal(&db.database)
    );
    let rows = db.query(&sql, &[])?;
    Ok(rows.iter().map(|row| Listed { name: name_in(row, 0), on_path: row.text(0) == db.database }).collect())
}

/// A row for each column.
fn column_facts(db: &mut MySql, table: &TableName) -> Result<Vec<Row>> {
    let facts = "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLUMN_COMMENT, IS_NULLABLE, COLUMN_DEFAULT, EXTRA";
    let mut rows = about(db, table, facts, "COLUMNS", "ORDER BY ORDINAL_POSITION")?;
    // MariaDB's `json` is `longtext` with a check.
    if db.is_mariadb && rows.iter().any(|row| row.text(1) == "longtext") {
        let checks = constraints::checks(db, table)?;
        for row in rows.iter_mut().filter(|row| row.text(1) == "longtext" && row.text(2) == "utf8mb4") {
            if checks.iter().any(|check| types::is_json_check(&check.clause, row.text(0))) {
                row.0[1] = Some("json".into());
            }
        }
    }
    Ok(rows)
}

fn declared(facts: &Row) -> Declared<'_> {
    Declared { spelled: facts.text(1), character_set: facts.text(2), comment: facts.text(3) }
}

/// The types of those columns of a result that are a table's own.
pub fn own_types(db: &mut MySql, columns: &[mysql::Column]) -> Result<Vec<Option<OwnType>>> {
    let mut tables: HashMap<(String, String), Vec<Row>> = HashMap::new();
    let mut own_type = |column: &mysql::Column| {
        let facts = match tables.entry((column.schema_str().into(), column.org_table_str().into())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) if new.key().1.is_empty() => return Ok(None),
            Entry::Vacant(new) => {
                let (schema, name) = new.key().clone();
                new.insert(column_facts(db, &TableName { schema: Some(schema), name })?)
            }
        };
        Ok(facts
            .iter()
            .find(|row| row.text(0) == column.org_name_str())
            .and_then(|row| types::own_type(&declared(row))))
    };
    columns.iter().map(&mut own_type).collect()
}

pub fn describe(db: &mut MySql, table: &TableName) -> Result<Table> {
    let rows = column_facts(db, table)?;
    if rows.is_empty() {
        bail!("no column of {table} can be seen; it is gone, or the user has no privilege on it");
    }
    let column = |row: &Row| {
        let extra = row.text(6).to_ascii_uppercase();
        // MariaDB gives a default as SQL, and so the lack of one as a word.
        let has_default = row.0[5].as_ref().is_some_and(|default| !db.is_mariadb || default != "NULL");
        Column {
            not_null: row.text(4) == "NO",
            has_default: has_default || extra.contains("AUTO_INCREMENT"),
            generated: extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED"),
            ..types::column(db, row.text(0), &declared(row))
        }
    };
    let columns = rows.iter().map(column).collect();
    let primary = constraints::unique_keys(db, table)?.into_iter().find(|key| key.name == constraints::PRIMARY);
    let mut parents: Vec<_> = constraints::foreign_keys(db, table)?.into_iter().map(|key| key.parent).collect();
    parents.dedup();
    Ok(Table { name: table.clone(), columns, primary_key: primary.map(|key| key.columns).unwrap_or_default(), parents })
}

/// What writing needs to know of the sent columns, beyond what their types say.
pub struct Oddities {
    pub bit_columns: Vec<String>,
    /// The server may refuse a value that has been fitted, or a value that it computes or lacks.
    pub may_refuse_values: bool,
    /// A column that needs a value gets none.
    pub lacks_a_column: bool,
}

pub fn oddities(db: &mut MySql, shape: &Shape) -> Result<Oddities> {
    let facts = about(db, &shape.table, "COLUMN_NAME, DATA_TYPE, CHARACTER_SET_NAME", "COLUMNS", "")?;
    let all = describe(db, &shape.table)?.columns;
    let is_sent = |column: &Column| shape.columns.iter().any(|sent| sent.name == column.name);
    let lacks_a_column = all.iter().any(|it| it.not_null && !it.has_default && !it.generated && !is_sent(it));
    let is_fitted_in_full = |column: &Column| {
        use DataType::{Double, Json, Numeric, Other, Real, Uuid};
        !column.generated && !matches!(column.data_type, Real | Double | Numeric { .. } | Uuid | Json { .. } | Other(_))
    };
    let has_known_characters = |row: &Row| matches!(row.text(2), "" | "ascii") || row.text(2).starts_with("utf8");
    Ok(Oddities {
        bit_columns: facts.iter().filter(|row| row.text(1) == "bit").map(|row| row.text(0).into()).collect(),
        may_refuse_values: lacks_a_column
            || !all.iter().all(is_fitted_in_full)
            || !facts.iter().all(has_known_characters),
        lacks_a_column,
    })
}

pub fn draft(db: &mut MySql, name: &TypedName, columns: Vec<Column>, primary_key: Vec<String>) -> Result<Table> {
    check_name(&name.table.text)?;
    columns.iter().try_for_each(|column| check_name(&column.name))?;
    let schema = match &name.schema {
        None => db.database.clone(),
        Some(part) => {
            let all = db.query("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA", &[])?;
            let Some(found) = part.choose(all.iter().map(|row| row.text(0)))? else {
                bail!("there is no database '{}' that the user can see", part.text)
            };
            found.into()
        }
    };
    let folds = db.query("SELECT @@lower_case_table_names", &[])?.iter().any(|row| row.flag(0));
    let name = if folds { name.table.text.to_lowercase() } else { name.table.text.clone() };
    let columns = columns.iter().map(|column| types::drafted(db, column, primary_key.contains(&column.name))).collect();
    Ok(Table { name: TableName { schema: Some(schema), name }, columns, primary_key, parents: Vec::new() })
}

/// Refuses a table that a rollback may not undo.
pub fn check_target(db: &mut MySql, table: &TableName) -> Result<()> {
    let facts = "TABLE_TYPE, ENGINE, (SELECT e.TRANSACTIONS = 'YES' AND e.SAVEPOINTS = 'YES' \
                 FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE)";
    match about(db, table, facts, "TABLES t", "")?.first() {
        Some(row) if row.text(0).contains("VIEW") => {
            bail!("{table} is a view, and there is no telling whether a rollback would undo its rows; load its table")
        }
        Some(row) if !row.flag(2) => bail!(
            "{table} uses the {} engine, which can't roll back, so a failed load would leave rows behind; \
             convert it with ALTER TABLE {} ENGINE=InnoDB",
            row.text(1),
            DIALECT.quote_table(table)
        ),
        _ => Ok(()),
    }
}
