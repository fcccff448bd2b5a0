//! Whether a table can be rebuilt.

use rowkeep_core::{Prospect, Result, TableName, bail};

use crate::driver::Driver;
use crate::postgres::catalogue::ask;
use crate::postgres::{DIALECT, Postgres};

const FACTS: &str = "
    SELECT relkind = 'r' AND NOT relispartition, pg_has_role(relowner, 'USAGE'), pg_get_userbyid(relowner),
        (SELECT min(conrelid::regclass::text) FROM pg_constraint WHERE confrelid = target.oid AND conrelid <> confrelid),
        EXISTS (SELECT FROM pg_constraint WHERE confrelid = target.oid),
        EXISTS (TABLE triggers), EXISTS (TABLE rules) OR row_security_active(target.oid),
        has_schema_privilege(relnamespace, 'CREATE') AND has_table_privilege(target.oid, 'SELECT'),
        EXISTS (SELECT FROM pg_index WHERE indrelid = target.oid)
            OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = target.oid AND contype = 'f')
    FROM target";

pub fn prospect(db: &mut Postgres, table: &TableName) -> Result<Prospect> {
    let Some(facts) = ask(db, table, FACTS)?.pop() else { bail!("the table no longer exists") };
    let why = if !facts.flag(0) {
        "it is not a plain table, but a view, a foreign table, a partitioned table or a partition".into()
    } else if !facts.flag(1) {
        format!("only its owner, {}, may take off its indexes", facts.text(2))
    } else if !facts.text(3).is_empty() {
        format!("the table {} refers to it, and needs its key", facts.text(3))
    } else if facts.flag(4) {
        "it refers to itself, and needs its key to find each row's parent".into()
    } else if facts.flag(5) {
        "it has a trigger on inserts, which may change rows or rely on its indexes".into()
    } else if facts.flag(6) {
        "it has a rule or row-level security, which may change what becomes of a row".into()
    } else if !facts.flag(7) {
        "this user lacks the CREATE privilege on its schema, or the SELECT privilege on it".into()
    } else if !facts.flag(8) {
        return Ok(Prospect::Pointless);
    } else {
        return Ok(if has_rows(db, table)? { Prospect::HasRows } else { Prospect::Ready });
    };
    Ok(Prospect::Impossible(why))
}

fn has_rows(db: &mut Postgres, table: &TableName) -> Result<bool> {
    Ok(!db.query(&format!("SELECT FROM ONLY {} LIMIT 1", DIALECT.quote_table(table)), &[])?.is_empty())
}
