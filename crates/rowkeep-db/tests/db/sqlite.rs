//! What is particular to SQLite.

use rowkeep_db::Address;
use rowkeep_testkit::Kind::Sqlite;

use crate::harness::{Case, assert_fails, columns, connect, load, open, prepared, write};

#[test]
fn declared_types_are_read_by_name_and_then_by_affinity() {
    let cases = [
        ("INT", "bigint", true),
        ("smallint", "smallint", true),
        ("unsigned big int", "bigint", true),
        ("float", "double precision", true),
        ("real", "double precision", true),
        ("char", "text", false),
        ("NVARCHAR(7)", "varchar(7)", false),
        ("decimal(20, 2)", "numeric(20,2)", true),
        ("decimal_text(20,2)", "numeric(20,2)", false),
        ("money", "numeric", true),
        ("datetime", "timestamp", true),
        ("json", "json", true),
        ("jsonb", "text", true),
        ("longblob", "binary", false),
        ("", "text", false),
    ];
    for (declared, data_type, float_backed) in cases {
        let db = prepared(Sqlite, &format!("CREATE TABLE t (v {declared})"));
        let column = connect(&db).table("t").unwrap().unwrap().columns.remove(0);
        assert_eq!((column.data_type.to_string().as_str(), column.rules.float_backed), (data_type, float_backed));
    }
}

#[test]
fn strict_table_keeps_any_text() {
    let setup = "CREATE TABLE t (id INTEGER PRIMARY KEY, v ANY) STRICT";
    Case { setup, input: &["v", "007"], stored: &["1|007"], ..Case::default() }.check(Sqlite);
    let table = connect(&prepared(Sqlite, setup)).table("t").unwrap().unwrap();
    assert!(table.columns[0].not_null && table.columns[0].has_default && !table.columns[1].rules.float_backed);
}

#[test]
fn decimals_are_stored_as_integers_when_whole() {
    Case {
        setup: "CREATE TABLE t (a decimal(19,1), b numeric)",
        input: &["a|b", "0.3|0.3", "123456789012345679.0|123456789012345679.00"],
        query: Some("SELECT a, typeof(a), b, typeof(b) FROM t"),
        stored: &["0.3|real|0.3|real", "123456789012345679|integer|123456789012345679|integer"],
        ..Case::default()
    }
    .check(Sqlite);
}

#[test]
fn table_cannot_ask_for_rows_to_be_skipped_or_replaced() {
    for action in ["IGNORE", "REPLACE", "ROLLBACK", "FAIL"] {
        Case {
            setup: &format!("CREATE TABLE t (id integer UNIQUE ON /* why */ CONFLICT {action}, v text)"),
            input: &["id|v", "1|a", "2|b", "1|c"],
            refused: &["2 duplicate-key id=1"],
            stored: &["1|a", "2|b"],
            ..Case::default()
        }
        .check(Sqlite);
    }
}

#[test]
fn view_takes_rows_through_a_trigger_that_keeps_its_own_conflict_clause() {
    Case {
        setup: "CREATE TABLE base (id integer UNIQUE); CREATE VIEW t AS SELECT * FROM base;
                CREATE TRIGGER x INSTEAD OF INSERT ON t BEGIN INSERT OR IGNORE INTO base VALUES (new.id); END",
        input: &["id", "1", "1", "2"],
        diverted: 1,
        stored: &["1", "2"],
        ..Case::default()
    }
    .check(Sqlite);
}

#[test]
fn function_that_fails_on_a_value_refuses_its_row() {
    Case {
        setup: "CREATE TABLE t (v text, a integer AS (v ->> 'a') STORED)",
        input: &["v", r#"{"a":1}"#, "{", r#"{"a":2}"#],
        refused: &["1 database"],
        query: Some("SELECT a FROM t"),
        stored: &["1", "2"],
        ..Case::default()
    }
    .check(Sqlite);
}

#[test]
fn trigger_that_ends_the_transaction_fails_the_load() {
    let db = prepared(
        Sqlite,
        "CREATE TABLE t (id integer);
         CREATE TRIGGER x BEFORE INSERT ON t WHEN new.id = 2 BEGIN SELECT RAISE(ROLLBACK, 'no twos'); END",
    );
    let mut connection = connect(&db);
    assert_fails(load(&mut *connection, "t", &["id", "1", "2", "3"], 5), "whole transaction back: no twos");
    connection.rollback().unwrap();
    assert!(db.rows("SELECT * FROM t").is_empty());
}

#[test]
fn full_database_fails_the_load() {
    let db = prepared(Sqlite, "CREATE TABLE t (v text)");
    let mut connection = connect(&db);
    connection.begin().unwrap();
    connection.execute("PRAGMA max_page_count = 3").unwrap();
    assert_fails(write(&mut *connection, "t", &["v", &"x".repeat(100_000)], 1), "full");
}

#[test]
fn journal_mode_is_left_alone() {
    let db = prepared(Sqlite, "PRAGMA journal_mode = WAL; CREATE TABLE t (id integer)");
    load(&mut *connect(&db), "t", &["id", "1"], 1).unwrap();
    assert_eq!(db.rows("SELECT * FROM t, pragma_journal_mode"), ["1|wal"]);
}

#[test]
fn new_file_stays_only_if_something_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let address = Address::parse("new.db").unwrap().unwrap().relative_to(folder.path());
    assert_fails(address.connect(false), "--create");
    for commit in [false, true] {
        let mut connection = address.connect(true).unwrap();
        let draft = connection.draft("t", &columns(&[("id", "integer")]), &[]).unwrap();
        connection.begin().unwrap();
        connection.create(&draft).unwrap();
        if commit {
            connection.commit().unwrap();
        }
        drop(connection);
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(commit));
    }
}

#[test]
fn file_removed_by_another_load_is_not_written_to() {
    let folder = tempfile::tempdir().unwrap();
    let address = Address::parse("new.db").unwrap().unwrap().relative_to(folder.path());
    let first = address.connect(true).unwrap();
    let mut second = address.connect(true).unwrap();
    drop(first);
    assert!(assert_fails(second.begin(), "removed").is_transient());
}

#[test]
fn other_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.db");
    std::fs::write(&path, "id,name\n1,Ann\n").unwrap();
    assert_fails(open(path.to_str().unwrap()), "not a database");
}

#[test]
fn connecting_undoes_the_work_of_a_process_that_died() {
    let db = prepared(Sqlite, "CREATE TABLE t (v blob); INSERT INTO t VALUES ('kept')");
    // The small cache makes the open transaction spill into the file.
    db.run(
        "PRAGMA cache_size = 1; BEGIN; DROP TABLE t; CREATE TABLE half (v); INSERT INTO half VALUES (zeroblob(999999))",
    );
    let url = db.url();
    let folder = tempfile::tempdir().unwrap();
    let original = url.strip_prefix("sqlite:").unwrap();
    let copy = folder.path().join("died.db").display().to_string();
    for suffix in ["", "-journal"] {
        std::fs::copy(format!("{original}{suffix}"), format!("{copy}{suffix}")).unwrap();
    }
    assert_eq!(open(&copy).unwrap().table_names().unwrap(), ["t"]);
    assert!(!folder.path().join("died.db-journal").exists());
}
