//! Throwaway databases and remote folders for the tests. It shares no code with the drivers, so it can judge what they wrote.

mod mariadb;
mod postgres;
mod proxy;
mod remote;
mod sqlite;

pub use proxy::{Proxy, Way};
pub use remote::{Remote, SECRET_KEY, Service};
pub use rowkeep_stand_in::Vendor;

/// Set by `scripts/test`: a superuser's URL, of the form `postgres://USER@HOST:PORT/DATABASE`.
pub const POSTGRES_URL: &str = "ROWKEEP_TEST_POSTGRES";
/// Set by `scripts/test`: the certificate of the authority that signed the server's, for the name `localhost`.
/// Beside it are `client.crt` and `client.key`, for the role `rowkeep_certificate`.
pub const POSTGRES_CA: &str = "ROWKEEP_TEST_POSTGRES_CA";
/// Set by `scripts/test`: the password of the role `rowkeep_password`, which must give it.
pub const POSTGRES_PASSWORD: &str = "ROWKEEP_TEST_POSTGRES_PASSWORD";
/// Set by `scripts/test`: an administrator's URL, of the form `mysql://USER@HOST:PORT/DATABASE`.
pub const MARIADB_URL: &str = "ROWKEEP_TEST_MARIADB";
/// Set by `scripts/test`: as [`POSTGRES_CA`], for every server.
pub const CA: &str = "ROWKEEP_TEST_CA";
/// Set by `scripts/test`: a Python that has pyspark.
pub const SPARK_PYTHON: &str = "ROWKEEP_TEST_SPARK_PYTHON";
/// Set by `scripts/test`: a Python that has duckdb.
pub const DUCKDB_PYTHON: &str = "ROWKEEP_TEST_DUCKDB_PYTHON";

/// The value of a variable that `scripts/test` sets.
pub fn setting(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run the tests with scripts/test, which starts the servers"))
}

/// Whether to try every case on every database and to strike at every step, which takes several times as long.
pub fn is_exhaustive() -> bool {
    std::env::var_os("ROWKEEP_TEST_EXHAUSTIVE").is_some()
}

/// What holds the tables, and so decides the SQL of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Server {
    Sqlite,
    Postgres,
    MariaDb,
}

/// A server, and rowkeep's way of reaching it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Sqlite,
    Postgres,
    MariaDb,
    /// With local loading off.
    MariaDbByStatements,
    PostgresByOdbc,
    /// As if its driver had no arrays and no savepoints.
    MariaDbByPlainOdbc,
    MariaDbByOdbc,
    /// Through the test driver, which shows a vendor's habits on PostgreSQL.
    StandIn(Vendor),
}

impl Kind {
    /// For the conformance suite.
    pub const ALL: [Kind; 10] = [
        Kind::Sqlite,
        Kind::Postgres,
        Kind::MariaDb,
        Kind::MariaDbByStatements,
        Kind::PostgresByOdbc,
        Kind::MariaDbByOdbc,
        Kind::MariaDbByPlainOdbc,
        Kind::StandIn(Vendor::Db2),
        Kind::StandIn(Vendor::Oracle),
        Kind::StandIn(Vendor::SqlServer),
    ];
    /// For the tests of the command line, whose inputs are too small for local loading to matter.
    pub const END_TO_END: [Kind; 5] =
        [Kind::Sqlite, Kind::Postgres, Kind::MariaDb, Kind::PostgresByOdbc, Kind::MariaDbByOdbc];
    pub const STAND_INS: [Kind; 3] =
        [Kind::StandIn(Vendor::Db2), Kind::StandIn(Vendor::Oracle), Kind::StandIn(Vendor::SqlServer)];

    pub fn server(self) -> Server {
        match self {
            Kind::Sqlite => Server::Sqlite,
            Kind::Postgres | Kind::PostgresByOdbc | Kind::StandIn(_) => Server::Postgres,
            Kind::MariaDb | Kind::MariaDbByStatements | Kind::MariaDbByOdbc | Kind::MariaDbByPlainOdbc => {
                Server::MariaDb
            }
        }
    }

    pub fn is_stand_in(self) -> bool {
        matches!(self, Kind::StandIn(_))
    }

    /// Whether rowkeep sees a plain name in capitals.
    pub fn has_capitals(self) -> bool {
        matches!(self, Kind::StandIn(Vendor::Db2 | Vendor::Oracle))
    }

    /// What rowkeep is given for the database with this URL.
    fn address(self, url: String) -> String {
        match self {
            Kind::Sqlite | Kind::Postgres | Kind::MariaDb => url,
            Kind::MariaDbByStatements => url + "?local-infile=off",
            Kind::PostgresByOdbc => odbc("psqlodbcw.so", &url),
            Kind::StandIn(vendor) => {
                // Cargo builds it into the folder of the tests.
                let driver = std::env::current_exe().expect("a path").with_file_name("librowkeep_stand_in.so");
                format!("{};Vendor={vendor:?}", odbc(&driver.to_string_lossy(), &url))
            }
            Kind::MariaDbByOdbc => odbc("libmaodbc.so", &url),
            Kind::MariaDbByPlainOdbc => odbc("libmaodbc.so", &url) + ";RowkeepArrays=no;RowkeepSavepoints=no",
        }
    }
}

/// Drivers go by their files, since the cases would split an address at a blank.
fn odbc(driver: &str, url: &str) -> String {
    let [_, _, _, user, host, port, database] = url.split([':', '/', '@']).collect::<Vec<_>>()[..] else {
        panic!("{url} is not SCHEME://USER@HOST:PORT/DATABASE")
    };
    format!("odbc:Driver={driver};Server={host};Port={port};Database={database};Uid={user}")
}

/// A database's error, in its own code and words.
#[derive(Debug)]
pub struct Objection {
    pub code: String,
    pub message: String,
}

trait Backend: Send {
    fn url(&self) -> String;
    fn run(&self, script: &str) -> Result<(), String>;
    fn try_statement(&self, sql: &str) -> Result<(), Objection>;
    fn rows(&self, query: &str) -> Result<Vec<Vec<Option<String>>>, String>;
}

/// A fresh, empty database that is removed on drop. Its methods panic on any error.
pub struct TestDb {
    kind: Kind,
    backend: Box<dyn Backend>,
}

impl TestDb {
    pub fn new(kind: Kind) -> TestDb {
        let backend: Box<dyn Backend> = match kind.server() {
            Server::Sqlite => Box::new(sqlite::File::new()),
            Server::Postgres => Box::new(postgres::Database::new()),
            Server::MariaDb => Box::new(mariadb::Database::new()),
        };
        let db = TestDb { kind, backend };
        if let Kind::StandIn(vendor) = kind {
            db.run(&vendor.set_up());
        }
        db
    }

    pub fn url(&self) -> String {
        self.kind.address(self.backend.url())
    }

    /// The text without the database's name, which differs each time and which MariaDB's messages hold.
    pub fn without_name(&self, text: &str) -> String {
        match self.kind.server() {
            Server::MariaDb => text.replace(self.backend.url().rsplit('/').next().unwrap_or_default(), ""),
            Server::Sqlite | Server::Postgres => text.into(),
        }
    }

    #[track_caller]
    pub fn run(&self, script: &str) {
        if let Err(error) = self.backend.run(script) {
            panic!("{error}\nin {script}");
        }
    }

    /// Runs and commits one statement, whose deferred constraints are judged along with the others.
    pub fn try_statement(&self, sql: &str) -> Result<(), Objection> {
        self.backend.try_statement(sql)
    }

    /// Each row as `a|b|<null>`, in the database's own spelling; bytes are `\x` and hex.
    #[track_caller]
    pub fn rows(&self, query: &str) -> Vec<String> {
        let line = |row: &Vec<Option<String>>| {
            row.iter().map(|value| value.as_deref().unwrap_or("<null>")).collect::<Vec<_>>().join("|")
        };
        match self.backend.rows(query) {
            Ok(rows) => rows.iter().map(line).collect(),
            Err(error) => panic!("{error}\nin {query}"),
        }
    }
}
