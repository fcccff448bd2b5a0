//! The log of the statements that are sent.

use rowkeep_core::SqlDialect;

/// Logs the statement and gives it back, so that the call can stand in its place.
pub fn logged(sql: &str, dialect: SqlDialect) -> &str {
    tracing::debug!(target: "rowkeep::sql", "{}", rowkeep_sql::outline(sql, dialect));
    sql
}
