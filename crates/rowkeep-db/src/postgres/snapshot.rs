//! One snapshot for many queries, and for several connections.

use rowkeep_core::{Result, SqlDialect, bail};

use super::{Postgres, READING_SETTINGS, VITAL_SETTINGS};
use crate::driver::Driver;

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// Without `row_security`, a policy fails the query instead of hiding rows from it.
const SETTINGS: &str = "
    SET LOCAL bytea_output = hex; SET LOCAL row_security = off; SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = 0";

/// The catalogue is seen as of the snapshot, while the function tells the present.
const REPLACED: &str = "
    SELECT relname FROM pg_class WHERE relkind = 'r' AND relfilenode <> 0 AND relfilenode <> pg_relation_filenode(oid)
        AND oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid())";

pub fn share(db: &mut Postgres) -> Result<Option<String>> {
    db.open_transaction(BEGIN)?;
    export(db)
}

/// Others can enter it until the open transaction ends.
pub fn export(db: &mut Postgres) -> Result<Option<String>> {
    Ok(db.query("SELECT pg_export_snapshot()", &[])?.first().map(|row| row.text(0).into()))
}

pub fn enter(db: &mut Postgres, shared: Option<&str>) -> Result<()> {
    let literal = shared.map(|name| rowkeep_sql::text_literal(name, SqlDialect::Postgres));
    let import = literal.map(|name| format!("SET TRANSACTION SNAPSHOT {name};")).unwrap_or_default();
    db.open_transaction(&format!("{BEGIN}; {import} {READING_SETTINGS}; {SETTINGS}; {VITAL_SETTINGS}"))?;
    db.is_in_snapshot = true;
    Ok(())
}

/// A table that has been truncated or rewritten looks empty to an older snapshot ("Caveats" in the manual's chapter on
/// concurrency control).
pub fn check_what_was_read(db: &mut Postgres) -> Result<()> {
    match db.query(REPLACED, &[])?.first() {
        Some(row) => bail!("{} was truncated or rewritten after the snapshot was taken", row.text(0)),
        None => Ok(()),
    }
}
