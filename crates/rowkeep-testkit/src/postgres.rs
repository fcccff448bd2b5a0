//! A database of its own on the server that `scripts/test` started.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::{Backend, Objection, POSTGRES_URL, setting};

pub struct Database {
    name: String,
    url: String,
    connection: Connection,
}

impl Database {
    pub fn new() -> Database {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let superuser = setting(POSTGRES_URL);
        let created = Connection::open(&superuser).and_then(|server| server.send(&format!("CREATE DATABASE {name}")));
        created.expect("a new database on the test server");
        let (server, _) = superuser.rsplit_once('/').expect("a URL that ends in a database");
        let url = format!("{server}/{name}");
        let connection = Connection::open(&url).expect("a connection to the new database");
        connection.send("SET DateStyle = ISO; SET TimeZone = UTC").expect("settings that the server has");
        Database { name, url, connection }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // What can't be dropped goes when the server does.
        let drop = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let _ = Connection::open(&setting(POSTGRES_URL)).and_then(|server| server.send(&drop));
    }
}

impl Backend for Database {
    fn url(&self) -> String {
        self.url.clone()
    }

    fn run(&self, script: &str) -> Result<(), String> {
        self.connection.send(script).map(drop)
    }

    fn try_statement(&self, sql: &str) -> Result<(), Objection> {
        let Connection { client, runtime } = &self.connection;
        runtime.block_on(client.batch_execute(&format!("SET CONSTRAINTS ALL IMMEDIATE; {sql}"))).map_err(|error| {
            let error = error.as_db_error().expect("an answer from the server");
            Objection { code: error.code().code().into(), message: error.message().into() }
        })
    }

    fn rows(&self, query: &str) -> Result<Vec<Vec<Option<String>>>, String> {
        let values = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).map(String::from)).collect()),
            _ => None,
        };
        Ok(self.connection.send(query)?.iter().filter_map(values).collect())
    }
}

struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    fn open(url: &str) -> Result<Connection, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).map_err(describe)?;
        runtime.spawn(connection);
        Ok(Connection { client, runtime })
    }

    fn send(&self, sql: &str) -> Result<Vec<SimpleQueryMessage>, String> {
        self.runtime.block_on(self.client.simple_query(sql)).map_err(describe)
    }
}

fn describe(error: tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| format!("{error:?}"), ToString::to_string)
}
