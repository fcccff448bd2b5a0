//! A database of its own on the MariaDB that `scripts/test` started.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder};

use crate::{Backend, MARIADB_URL, Objection, setting};

/// Lets the tests share their SQL with the other databases.
const STANDARD_SQL: &str = "SET time_zone = '+00:00', lc_messages = 'en_US', default_storage_engine = InnoDB, \
    sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'";

type Rows = Vec<Vec<Option<String>>>;

pub struct Database {
    name: String,
    url: String,
    connection: Mutex<Conn>,
}

impl Database {
    pub fn new() -> Database {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let superuser = setting(MARIADB_URL);
        let options = OptsBuilder::from_opts(Opts::from_url(&superuser).expect("a MySQL URL")).prefer_socket(false);
        let connection = Mutex::new(Conn::new(options).expect("a connection to the test server"));
        let (server, _) = superuser.rsplit_once('/').expect("a URL that ends in a database");
        let database = Database { url: format!("{server}/{name}"), name: name.clone(), connection };
        let create =
            format!("{STANDARD_SQL}; CREATE DATABASE {name} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin; USE {name}");
        database.send(&create).expect("a new database on the test server");
        database
    }

    /// Gives the rows of all the statements.
    fn send(&self, sql: &str) -> mysql::Result<Rows> {
        let mut connection = self.connection.lock().expect("no earlier panic");
        let mut results = connection.query_iter(sql.trim_end_matches([';', ' ', '\n']))?;
        let mut rows = Vec::new();
        while let Some(result) = results.iter() {
            for row in result {
                let row = row?;
                rows.push(row.columns_ref().iter().enumerate().map(|(at, column)| spell(&row[at], column)).collect());
            }
        }
        Ok(rows)
    }
}

/// Times lose the zeros with which this server alone pads their fractions.
fn spell(value: &mysql::Value, column: &mysql::Column) -> Option<String> {
    use ColumnType::*;
    let mysql::Value::Bytes(bytes) = value else { return None };
    let text = String::from_utf8_lossy(bytes);
    Some(match column.column_type() {
        MYSQL_TYPE_TIME | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP if text.contains('.') => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        MYSQL_TYPE_BLOB | MYSQL_TYPE_STRING | MYSQL_TYPE_VAR_STRING if column.character_set() == 63 => {
            bytes.iter().fold("\\x".into(), |hex, byte| format!("{hex}{byte:02x}"))
        }
        _ => text.into(),
    })
}

impl Drop for Database {
    fn drop(&mut self) {
        // What can't be dropped goes when the server does.
        let _ = self.send(&format!("ROLLBACK; SET lock_wait_timeout = 0; DROP DATABASE {}", self.name));
    }
}

impl Backend for Database {
    fn url(&self) -> String {
        self.url.clone()
    }

    fn run(&self, script: &str) -> Result<(), String> {
        self.rows(script).map(drop)
    }

    fn try_statement(&self, sql: &str) -> Result<(), Objection> {
        self.send(sql).map(drop).map_err(|error| match error {
            mysql::Error::MySqlError(error) => Objection { code: error.code.to_string(), message: error.message },
            other => panic!("no answer from the server: {other}"),
        })
    }

    fn rows(&self, query: &str) -> Result<Rows, String> {
        if query.trim().is_empty() {
            return Ok(Vec::new());
        }
        self.send(query).map_err(|error| error.to_string())
    }
}
