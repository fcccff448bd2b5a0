//! The types that are tried, each with values to try.

use rowkeep_testkit::Server;

pub struct Type {
    /// As in `--columns`.
    pub name: &'static str,
    /// Its declaration in PostgreSQL, MariaDB and SQLite; empty where there is none.
    declared: [&'static str; 3],
    pub samples: &'static [&'static str],
}

impl Type {
    pub fn declared_in(&self, server: Server) -> Option<&'static str> {
        let [postgres, mariadb, sqlite] = self.declared;
        let declared = match server {
            Server::Postgres => postgres,
            Server::MariaDb => mariadb,
            Server::Sqlite => sqlite,
        };
        Some(declared).filter(|declared| !declared.is_empty())
    }
}

const fn everywhere(name: &'static str, samples: &'static [&'static str]) -> Type {
    Type { name, declared: [name; 3], samples }
}

const fn in_postgres(name: &'static str, samples: &'static [&'static str]) -> Type {
    Type { name, declared: [name, "", ""], samples }
}

pub const TYPES: &[Type] = &[
    everywhere("boolean", &["true"]),
    everywhere("smallint", &["-32768", "1"]),
    everywhere("bigint", &["7", "9007199254740993"]),
    everywhere("decimal(6,2)", &["-1234.56", "3.00"]),
    Type {
        name: "numeric",
        declared: ["numeric", "decimal(65,30)", "decimal_text"],
        samples: &["0.1234567890123456789"],
    },
    Type { name: "real", declared: ["real", "float", ""], samples: &["0.1"] },
    Type { name: "double", declared: ["float8", "double", "double"], samples: &["2.5", "1e300"] },
    everywhere("varchar(4)", &["Oslo", "12"]),
    everywhere("text", &["Tromsø \"a\\b\"", "2026-12-25"]),
    everywhere("date", &["2026-12-25"]),
    Type { name: "time", declared: ["time", "time(6)", "time"], samples: &["08:30:00.25"] },
    Type {
        name: "timestamp(0)",
        declared: ["timestamp(0)", "datetime", "timestamp(0)"],
        samples: &["1969-12-31 08:30:00"],
    },
    Type {
        name: "timestamptz",
        declared: ["timestamptz", "timestamp(6) null", "timestamptz"],
        samples: &["2026-12-25 08:30:00.123456+00:00"],
    },
    in_postgres("interval", &["1 mon -2 days +03:00:00", "00:01:30.5"]),
    Type { name: "binary", declared: ["bytea", "blob", "blob"], samples: &["\\x00ff"] },
    Type { name: "uuid", declared: ["uuid", "uuid", "uuid_text"], samples: &["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"] },
    Type {
        name: "json",
        declared: ["jsonb", "json", "json"],
        samples: &[r#"{"a": [1, null]}"#, r#""true""#, "[1, 2]"],
    },
    in_postgres("decimal(3,1)[]", &["{1.5,NULL}", "{}"]),
    in_postgres("text[]", &[r#"{"a b","NULL"}"#, "{2.25}"]),
];
