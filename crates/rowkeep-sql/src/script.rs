//! The statements of a script, and whether they can run inside a load's transaction.

use rowkeep_core::{Result, SqlDialect, bail};

use crate::tokens::{Kind, tokens};

const COMMITTING_IN_MYSQL: &[&str] = &[
    "ALTER",
    "ANALYZE",
    "CACHE",
    "CHANGE",
    "CHECK",
    "CREATE",
    "DROP",
    "FLUSH",
    "GRANT",
    "INSTALL",
    "LOCK",
    "OPTIMIZE",
    "RENAME",
    "REPAIR",
    "RESET",
    "REVOKE",
    "STOP",
    "TRUNCATE",
    "UNINSTALL",
    "UNLOCK",
    "XA",
];
const COMMITTING_IN_ORACLE: &[&str] =
    &["ALTER", "ANALYZE", "COMMENT", "CREATE", "DROP", "GRANT", "PURGE", "RENAME", "REVOKE", "TRUNCATE"];

/// The first words of the statements that commit the transaction without saying so.
fn committing(dialect: SqlDialect) -> &'static [&'static str] {
    match dialect {
        SqlDialect::MySql { .. } => COMMITTING_IN_MYSQL,
        SqlDialect::Oracle => COMMITTING_IN_ORACLE,
        _ => &[],
    }
}

/// Whether `CREATE TABLE` commits the open transaction.
pub fn definitions_commit(dialect: SqlDialect) -> bool {
    committing(dialect).contains(&"CREATE")
}

/// If the `CREATE` of this object may hold statements up to an `END`: the words after which they start.
fn body_opener(object: &str, dialect: SqlDialect) -> Option<&'static [&'static str]> {
    match (dialect, object) {
        (SqlDialect::Postgres, "FUNCTION" | "PROCEDURE") => Some(&["BEGIN", "ATOMIC"]),
        (SqlDialect::Sqlite, "TRIGGER") => Some(&["BEGIN"]),
        _ => None,
    }
}

/// Refuses a script that would begin or end a transaction.
pub fn check_script(script: &str, dialect: SqlDialect) -> Result<()> {
    if script.contains('\0') {
        bail!("the SQL holds a NUL character; save it as UTF-8");
    }
    let words = words(script, dialect);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut in_body = false;
    for statement in words.split(|word| *word == ";") {
        match statement {
            ["END", ..] if in_body => in_body = false,
            ["ROLLBACK", "TO", ..] | ["ROLLBACK", _, "TO", ..] => {}
            [word @ ("BEGIN" | "START" | "COMMIT" | "END" | "ROLLBACK" | "ABORT"), ..]
            | [word @ "PREPARE", "TRANSACTION", ..] => {
                bail!("the SQL has a {word} statement; remove it, as the SQL runs inside the load's own transaction")
            }
            ["CREATE" | "DROP", "TEMPORARY", "TABLE", ..] | ["CREATE", "OR", "REPLACE", "TEMPORARY", "TABLE", ..] => {}
            [word, ..] if committing(dialect).contains(word) => {
                let remedy = if *word == "TRUNCATE" { "use DELETE" } else { "run it before or after the load" };
                bail!("the SQL's {word} statement would make this database commit the load halfway; {remedy}")
            }
            ["CREATE", "OR", "REPLACE", object, rest @ ..]
            | ["CREATE", "TEMP" | "TEMPORARY", object, rest @ ..]
            | ["CREATE", object, rest @ ..] => {
                if let Some(opener) = body_opener(object, dialect) {
                    let opens = rest.windows(opener.len()).any(|words| words == opener);
                    in_body = opens && !rest.strip_suffix(&["END"]).is_some_and(|rest| rest.ends_with(opener));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The words in upper case, and the symbols. Anything quoted stands as one quote.
pub fn words(sql: &str, dialect: SqlDialect) -> Vec<String> {
    let code = tokens(sql, dialect).into_iter().filter(|token| token.is_code());
    code.map(|token| match token.kind {
        Kind::Word | Kind::Symbol => token.text.to_ascii_uppercase(),
        _ => "'".into(),
    })
    .collect()
}

/// The statements of a script, without their semicolons.
pub fn statements(script: &str, dialect: SqlDialect) -> Vec<&str> {
    let mut statements = Vec::new();
    let mut start = 0;
    for statement in tokens(script, dialect).split_inclusive(|token| token.text == ";") {
        let end = statement.last().filter(|token| token.text == ";").map_or(script.len(), |token| token.start);
        if statement.iter().any(|token| token.is_code() && token.text != ";") {
            statements.push(script[start..end].trim());
        }
        start = end + 1;
    }
    statements
}
