//! An SQLite file in a folder of its own.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tempfile::TempDir;

use crate::{Backend, Objection};

const NAME: &str = "test.db";

pub struct File {
    connection: Connection,
    folder: TempDir,
}

impl File {
    pub fn new() -> File {
        let folder = TempDir::new().expect("a temporary folder");
        let connection = Connection::open(folder.path().join(NAME)).expect("a new SQLite file");
        connection.pragma_update(None, "synchronous", "off").expect("a setting that SQLite has");
        File { connection, folder }
    }
}

impl Backend for File {
    fn url(&self) -> String {
        format!("sqlite:{}", self.folder.path().join(NAME).display())
    }

    fn run(&self, script: &str) -> Result<(), String> {
        self.connection.execute_batch(script).map_err(|error| error.to_string())
    }

    fn try_statement(&self, sql: &str) -> Result<(), Objection> {
        self.connection.execute_batch(sql).map_err(|error| {
            let code = error.sqlite_error().expect("a statement that SQLite can read").extended_code;
            Objection { code: code.to_string(), message: error.to_string() }
        })
    }

    fn rows(&self, query: &str) -> Result<Vec<Vec<Option<String>>>, String> {
        let rows = self.connection.prepare(query).and_then(|mut statement| {
            let width = statement.column_count();
            statement.query_map([], |row| (0..width).map(|at| row.get_ref(at).map(spell)).collect())?.collect()
        });
        rows.map_err(|error| error.to_string())
    }
}

fn spell(value: ValueRef) -> Option<String> {
    Some(match value {
        ValueRef::Null => return None,
        ValueRef::Integer(value) => value.to_string(),
        ValueRef::Real(value) => value.to_string(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
        ValueRef::Blob(bytes) => bytes.iter().fold("\\x".into(), |hex, byte| format!("{hex}{byte:02x}")),
    })
}
