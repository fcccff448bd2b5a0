//! The databases and formats, as sources and as targets.
//!
//! A source has a column for each type of target, and each of its rows has a value in just one of them. So one load
//! tries every pair of types, and a reject takes no other pair with it.

use std::collections::BTreeMap;

use rowkeep_testkit::{Kind, Server, TestDb};
use serde_json::{Value, json};

use super::samples::{TYPES, Type};
use crate::sandbox::Sandbox;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Database(Kind),
    /// With the extension.
    File(&'static str),
}

/// A value of one type on its way into a column of another. The types are positions in [`TYPES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub from: usize,
    pub to: usize,
    pub sample: usize,
}

impl Cell {
    pub fn all_from(from: usize) -> impl Iterator<Item = Cell> {
        (0..TYPES.len()).flat_map(move |to| (0..TYPES[from].samples.len()).map(move |sample| Cell { from, to, sample }))
    }

    pub fn id(self) -> usize {
        10_000 * self.from + 100 * self.to + self.sample
    }

    pub fn text(self) -> &'static str {
        TYPES[self.from].samples[self.sample]
    }

    /// Its row: the id, and then the value in its column.
    fn row(self, value: &str, null: &str) -> String {
        let values = (0..TYPES.len()).map(|to| if to == self.to { value } else { null });
        format!("{},{}", self.id(), values.collect::<Vec<_>>().join(","))
    }
}

/// `id`, and the columns to which `declared` gives a type.
fn columns(declared: impl Fn(&Type) -> Option<&str>) -> String {
    let columns = TYPES.iter().enumerate().filter_map(|(at, own)| Some(format!(", c{at} {}", declared(own)?)));
    format!("id integer{}", columns.collect::<String>())
}

fn literal(server: Server, of: &Type, text: &str) -> String {
    match (server, of.name) {
        (_, "boolean") => text.into(),
        (Server::MariaDb | Server::Sqlite, "binary") => format!("X'{}'", &text[2..]),
        (Server::MariaDb, "timestamptz") => format!("'{}'", text.trim_end_matches("+00:00")),
        _ => format!("'{text}'"),
    }
}

fn json_value(of: &Type, text: &str) -> String {
    match (of.name, text.parse::<f64>()) {
        ("varchar(4)" | "text", _) => json!(text).to_string(),
        ("boolean" | "json", _) | (_, Ok(_)) => text.into(),
        ("decimal(3,1)[]" | "text[]", _) => text.replace('{', "[").replace('}', "]").replace(",NULL", ",null"),
        _ => json!(text).to_string(),
    }
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Place::Database(Kind::Postgres) => "PostgreSQL",
            Place::Database(Kind::PostgresByOdbc) => "PostgreSQL by ODBC",
            Place::Database(Kind::Sqlite) => "SQLite",
            Place::Database(Kind::MariaDbByOdbc) => "MariaDB by ODBC",
            Place::Database(_) => "MariaDB",
            Place::File("csv") => "CSV",
            Place::File("jsonl") => "JSON Lines",
            Place::File("json") => "JSON",
            Place::File("xml") => "XML",
            Place::File("xlsx") => "A workbook",
            Place::File(_) => "Parquet",
        }
    }

    pub fn can_be_written(self) -> bool {
        !matches!(self, Place::File("json" | "xml"))
    }

    pub fn has(self, position: usize) -> bool {
        match self {
            Place::Database(kind) => TYPES[position].declared_in(kind.server()).is_some(),
            Place::File(_) => true,
        }
    }

    pub fn types(self) -> impl Iterator<Item = usize> {
        (0..TYPES.len()).filter(move |position| self.has(*position))
    }

    /// Stores the samples of one type, and gives the source that reads them.
    pub fn source(self, sandbox: &Sandbox, from: usize) -> Value {
        let of = &TYPES[from];
        let cells = || Cell::all_from(from);
        let extension = match self {
            Place::File(extension) => extension,
            Place::Database(kind) => {
                let row = |cell: Cell| format!("({})", cell.row(&literal(kind.server(), of, cell.text()), "NULL"));
                sandbox.db.run(&format!("create table s{from} ({})", columns(|_| of.declared_in(kind.server()))));
                sandbox
                    .db
                    .run(&format!("insert into s{from} values {}", cells().map(row).collect::<Vec<_>>().join(",")));
                return json!({ "connection": "from", "table": format!("s{from}") });
            }
        };
        let file = format!("s{from}.{extension}");
        let declared = columns(|_| Some(of.name));
        let object = |cell: Cell| format!("{{\"id\":{},\"c{}\":{}}}", cell.id(), cell.to, json_value(of, cell.text()));
        let element = |cell: Cell| format!("<row><id>{}</id><c{1}>{2}</c{1}></row>", cell.id(), cell.to, cell.text());
        let line = |cell: Cell| cell.row(&format!("\"{}\"", cell.text().replace('"', "\"\"")), "");
        let joined = |record: &dyn Fn(Cell) -> String, gap| cells().map(record).collect::<Vec<_>>().join(gap);
        match extension {
            "jsonl" => sandbox.write(&file, joined(&object, "\n")),
            "json" => sandbox.write(&file, format!("[\n{}\n]", joined(&object, ",\n"))),
            "xml" => sandbox.write(&file, format!("<rows>\n{}\n</rows>", joined(&element, "\n"))),
            _ => {
                let header: String = (0..TYPES.len()).map(|to| format!(",c{to}")).collect();
                sandbox.write(&format!("s{from}.csv"), format!("id{header}\n{}\n", joined(&line, "\n")));
            }
        }
        // A workbook's cells can't hold every sample in its own type, so they get its text.
        match extension {
            "parquet" => {
                sandbox.rowkeep(&format!("load s{from}.csv {file} --columns '{declared}' --home made")).expect(0);
                return json!({ "file": file });
            }
            "xlsx" => {
                let texts = columns(|_| Some("text"));
                sandbox.rowkeep(&format!("load s{from}.csv {file} --columns '{texts}' --home made")).expect(0);
            }
            _ => {}
        }
        json!({ "file": file, "columns": declared })
    }
}

/// A place that takes the values of one load, in a table or in a file for each type of source.
pub struct Target {
    pub place: Place,
    db: Option<TestDb>,
}

impl Target {
    pub fn new(place: Place) -> Target {
        let Place::Database(kind) = place else { return Target { place, db: None } };
        let db = TestDb::new(kind);
        db.run(&format!("create table t ({})", columns(|own| own.declared_in(kind.server()))));
        Target { place, db: Some(db) }
    }

    pub fn connections(&self, sandbox: &Sandbox) -> Value {
        json!({ "from": sandbox.db.url(), "to": self.db.as_ref().unwrap_or(&sandbox.db).url() })
    }

    pub fn spec(&self, from: usize) -> Value {
        let source = format!("s{from}");
        match self.place {
            Place::Database(_) => json!({ "from": source, "connection": "to", "table": "t" }),
            Place::File(extension) => {
                json!({ "from": source, "file": format!("t{from}.{extension}"), "columns": columns(|own| Some(own.name)) })
            }
        }
    }

    /// The values of the rows that have arrived, by their ids.
    pub fn stored(&self, sandbox: &Sandbox, source: Place) -> BTreeMap<usize, Option<String>> {
        let read = |extension: &str| {
            source.types().map(|from| sandbox.read(&format!("t{from}.{extension}"))).collect::<String>()
        };
        match (self.place, &self.db) {
            (Place::Database(kind), Some(db)) => self.place.types().flat_map(|to| of_table(db, kind, to)).collect(),
            (Place::File("csv"), _) => read("csv").lines().filter(|line| !line.starts_with("id")).map(of_csv).collect(),
            (Place::File("jsonl"), _) => read("jsonl").lines().map(of_json_line).collect(),
            // The tests of these formats check their files against the libraries.
            (Place::File("xlsx"), _) => {
                let files: Vec<String> = source.types().map(|from| format!("t{from}.xlsx")).collect();
                sandbox.rowkeep(&format!("load {} back.csv --home made", files.join(" "))).expect(0);
                sandbox.read("back.csv").lines().skip(1).map(of_csv).collect()
            }
            _ => {
                let files: Vec<String> = source.types().map(|from| format!("t{from}.parquet")).collect();
                sandbox.rowkeep(&format!("load {} back.jsonl --home made", files.join(" "))).expect(0);
                sandbox.read("back.jsonl").lines().map(of_json_line).collect()
            }
        }
    }
}

fn of_table(db: &TestDb, kind: Kind, to: usize) -> Vec<(usize, Option<String>)> {
    // MariaDB would show six digits of a float.
    let widened = if kind.server() == Server::MariaDb && TYPES[to].name == "real" { " + 0e0" } else { "" };
    let rows = db.rows(&format!("select id, c{to}{widened} from t where id % 10000 between {to}00 and {to}99"));
    let split = |(id, value): (&str, &str)| (id.parse().unwrap(), (value != "<null>").then(|| value.into()));
    rows.iter().filter_map(|row| row.split_once('|')).map(split).collect()
}

fn of_csv(line: &str) -> (usize, Option<String>) {
    let (id, values) = line.split_once(',').unwrap();
    let value = values.trim_matches(',');
    let quoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(|it| it.replace("\"\"", "\""));
    (id.parse().unwrap(), quoted.or((!value.is_empty()).then(|| value.into())))
}

/// The value is cut from the line, since a parser would round its numbers.
fn of_json_line(line: &str) -> (usize, Option<String>) {
    let record: Value = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    let id = record["id"].as_u64().unwrap() as usize;
    let to = id % 10_000 / 100;
    let (_, rest) = line.split_once(&format!("\"c{to}\":")).unwrap();
    let value = rest.split_once(&format!(",\"c{}\":", to + 1)).map_or(&rest[..rest.len() - 1], |(value, _)| value);
    (id, (value != "null").then(|| value.into()))
}
