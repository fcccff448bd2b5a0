//! What only MySQL and MariaDB do.

use std::thread;

use rowkeep_core::{CheckpointKey, Claim, Writing};
use rowkeep_testkit::{Kind, TestDb};

use crate::harness::{Case, assert_fails, columns, connect, load, numbered, open, prepared, refusals, write};

const BOTH_WAYS: [Kind; 2] = [Kind::MariaDb, Kind::MariaDbByStatements];

fn count_of(db: &TestDb, counter: &str) -> u64 {
    db.rows(&format!("SHOW GLOBAL STATUS LIKE '{counter}'"))[0].split_once('|').unwrap().1.parse().unwrap()
}

/// A column, a value that it takes, and one that a local load would change or skip with only a warning.
const SILENT_CHANGES: &[(&str, &str, &str, &str)] = &[
    ("v tinyint", "1", "300", "overflow v=300"),
    ("v int unsigned", "1", "-1", "overflow v=-1"),
    ("v varchar(3)", "abc", "abcd", "too-long v=abcd"),
    ("v varchar(3)", "abc", "abc  ", "invalid-value v=abc  "),
    ("v varchar(3) CHARACTER SET latin1", "é€", "ż", "invalid-value v=ż"),
    ("v enum('a', 'b')", "a", "c", "invalid-value v=c"),
    ("v int NOT NULL", "1", "<null>", "null-not-allowed v=<null>"),
    ("v int, CHECK (v > 0)", "1", "0", "check v=0"),
    ("v double", "1.5", "NaN", "invalid-value v=NaN"),
    ("v timestamp NULL", "2024-01-01 00:00:00", "1960-01-01 00:00:00", "invalid-value v=1960-01-01 00:00:00+00:00"),
];

#[test]
fn value_that_the_server_would_change_is_refused_with_its_cause() {
    for kind in BOTH_WAYS {
        let db = TestDb::new(kind);
        for (column, good, bad, fault) in SILENT_CHANGES {
            db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id integer, {column})"));
            let input = numbered("id|v", 0..600, |id| format!("{id}|{}", if id == 400 { bad } else { good }));
            assert_eq!(refusals(&load(&mut *connect(&db), "t", &input, 300).unwrap()), [format!("400 {fault}")]);
            assert_eq!(db.rows("SELECT v, count(*) FROM t GROUP BY v"), [format!("{good}|599")], "{column}");
        }
    }
}

#[test]
fn many_rows_are_loaded_locally() {
    let db = prepared(Kind::MariaDb, "CREATE TABLE t (id integer, flag bit(1), bits bit(12))");
    let before = count_of(&db, "Com_load");
    let input = numbered("id|flag|bits", 0..1000, |id| format!("{id}|{}|{id}", id % 2 == 1));
    assert_eq!(load(&mut *connect(&db), "t", &input, 1000).unwrap().refused, []);
    assert!(count_of(&db, "Com_load") > before);
    assert_eq!(db.rows("SELECT count(*) FROM t WHERE flag + 0 = id % 2 AND bits + 0 = id"), ["1000"]);
}

#[test]
fn dirty_keys_are_refused_as_row_by_row() {
    let keys = ["", ", FOREIGN KEY (p) REFERENCES p (id), CHECK (n >= 0)"];
    for (kind, more) in BOTH_WAYS.into_iter().flat_map(|kind| keys.map(|more| (kind, more))) {
        let db = prepared(
            kind,
            &format!(
                "CREATE TABLE p (id integer PRIMARY KEY); INSERT INTO p VALUES (1);
                 CREATE TABLE t (id integer PRIMARY KEY, p integer, n integer{more})"
            ),
        );
        let input = numbered("id|p|n", 0..5000, |id| match id % 900 {
            200 => format!("{}|1|0", id - 150),
            400 => format!("{id}|2|0"),
            600 => format!("{id}|1|-1"),
            _ => format!("{id}|1|0"),
        });
        let expected = (0..5000).filter_map(|id| match id % 900 {
            200 => Some(format!("{id} duplicate-key id={}", id - 150)),
            400 if !more.is_empty() => Some(format!("{id} foreign-key p=2")),
            600 if !more.is_empty() => Some(format!("{id} check n=-1")),
            _ => None,
        });
        let expected: Vec<_> = expected.collect();
        assert_eq!(refusals(&load(&mut *connect(&db), "t", &input, 1000).unwrap()), expected);
        assert_eq!(db.rows("SELECT count(*) FROM t"), [(5000 - expected.len()).to_string()]);
    }
}

#[test]
fn keys_are_equal_as_their_collation_says() {
    let setup = "CREATE TABLE t (k varchar(5) COLLATE utf8mb4_general_ci PRIMARY KEY, v integer)";
    let input = &["k|v", "a|1", "A|2", "a |3"];
    let refused = &["1 duplicate-key k=A", "2 duplicate-key k=a "];
    Case { setup, input, refused, stored: &["a|1"], ..Case::default() }.check(Kind::MariaDb);
    let input = numbered("k*|v", 0..40, |n| format!("upsert:{}{}|{n}", n / 2, ["a", "A"][n as usize % 2]));
    let db = prepared(Kind::MariaDb, setup);
    assert_eq!(load(&mut *connect(&db), "t", &input, 100).unwrap().refused, []);
    assert_eq!(db.rows("SELECT count(*), sum(v % 2) FROM t"), ["20|20"]);
}

#[test]
fn zero_stays_zero_in_an_auto_increment_column() {
    let setup = "CREATE TABLE t (id integer AUTO_INCREMENT PRIMARY KEY)";
    Case { setup, input: &["id", "0", "5"], stored: &["0", "5"], ..Case::default() }.check(Kind::MariaDb);
}

#[test]
fn statements_keep_within_the_largest_packet() {
    for kind in BOTH_WAYS {
        let db = prepared(kind, "CREATE TABLE t (id integer, v longtext)");
        let largest: usize = db.rows("SELECT @@max_allowed_packet")[0].parse().unwrap();
        let size = |id| if id == 150 { largest } else { largest / 100 };
        let input = numbered("id|v", 0..200, |id| format!("{id}|{}", "x".repeat(size(id))));
        assert_eq!(refusals(&load(&mut *connect(&db), "t", &input, 200).unwrap()), ["150 too-long"]);
        assert_eq!(db.rows("SELECT count(*), min(length(v)) FROM t"), [format!("199|{}", largest / 100)]);
    }
}

#[test]
fn table_that_cannot_roll_back_is_refused() {
    let db = prepared(
        Kind::MariaDb,
        "CREATE TABLE t (id integer) ENGINE=MyISAM; CREATE VIEW v AS SELECT * FROM t;
         CREATE TABLE marks (checkpoint_key varchar(240)) ENGINE=MEMORY",
    );
    let mut connection = connect(&db);
    for (name, reason) in [("t", "MyISAM engine, which can't roll back"), ("v", "is a view")] {
        let table = connection.table(name).unwrap().unwrap();
        assert_fails(connection.writer(&table, &["id".into()], &Writing::inserts()), reason);
    }
    let key = CheckpointKey { table: "marks".into(), key: "k".into() };
    assert_fails(connection.claim_checkpoint(&key, "me"), "MEMORY engine");
}

#[test]
fn nothing_in_a_script_commits_the_load() {
    let db = prepared(
        Kind::MariaDb,
        "CREATE TABLE t (id integer); CREATE TABLE other (id integer);
         CREATE PROCEDURE wipe() TRUNCATE other; CREATE PROCEDURE keep() COMMIT",
    );
    let mut connection = connect(&db);
    for (script, reason) in [
        ("TRUNCATE other", "use DELETE"),
        ("DO 1; CREATE INDEX i ON other (id)", "CREATE statement would"),
        ("/*!40000 ALTER TABLE other DISABLE KEYS */", "ALTER statement would"),
        ("CALL wipe()", "perhaps within a procedure"),
        ("CALL keep()", "perhaps within a procedure"),
        ("PREPARE s FROM 'DROP TABLE other'; EXECUTE s", "would commit"),
        ("SET autocommit = 0; SET autocommit = 1", "would commit"),
        ("LOAD DATA LOCAL INFILE 'rows.txt' INTO TABLE other", "hands the server no files"),
    ] {
        connection.begin().unwrap();
        write(&mut *connection, "t", &["id", "1"], 1).unwrap();
        assert_fails(connection.execute(script), reason);
        connection.rollback().unwrap();
        assert!(db.rows("SELECT * FROM t UNION ALL SELECT * FROM other").is_empty(), "{script}");
    }
}

#[test]
fn script_cannot_loosen_the_session() {
    let db = prepared(Kind::MariaDb, "CREATE TABLE t (v varchar(3), at timestamp NULL)");
    let mut connection = connect(&db);
    connection.begin().unwrap();
    connection.execute("SET NAMES latin1, sql_mode = 'NO_BACKSLASH_ESCAPES', time_zone = '+03:00'; USE mysql").unwrap();
    let written = write(&mut *connection, "t", &["v|at", "é'\\|2024-01-01 00:00:00", "long|<null>"], 9).unwrap();
    connection.commit().unwrap();
    assert_eq!(refusals(&written), ["1 too-long v=long"]);
    assert_eq!(db.rows("SELECT * FROM t"), ["é'\\|2024-01-01 00:00:00"]);
}

#[test]
fn creating_a_table_commits_nothing_and_keeps_the_rows_of_others() {
    let db = prepared(Kind::MariaDb, "CREATE TABLE t (id integer)");
    let mut connection = connect(&db);
    connection.begin().unwrap();
    write(&mut *connection, "t", &["id", "1"], 1).unwrap();
    for name in ["unused", "used"] {
        let draft = connection.draft(name, &columns(&[("id", "text")]), &["id".into()]).unwrap();
        connection.create(&draft).unwrap();
    }
    db.run("INSERT INTO used VALUES ('theirs')");
    drop(connection);
    assert_eq!(db.rows("SHOW TABLES"), ["t", "used"]);
    assert!(db.rows("SELECT * FROM t").is_empty());
}

#[test]
fn deadlock_lock_timeout_and_lost_connection_are_transient() {
    let db = prepared(Kind::MariaDb, "CREATE TABLE t (id integer PRIMARY KEY)");
    let [mut one, mut two] = [1, 2].map(|id| {
        let mut connection = connect(&db);
        connection.begin().unwrap();
        write(&mut *connection, "t", &["id", &id.to_string()], 1).unwrap();
        connection
    });
    let outcomes = thread::scope(|scope| {
        let first = scope.spawn(|| write(&mut *one, "t", &["id", "2"], 1));
        [write(&mut *two, "t", &["id", "1"], 1), first.join().unwrap()]
    });
    assert!(assert_fails(outcomes.into_iter().collect::<Result<Vec<_>, _>>(), "Deadlock").is_transient());
    one.rollback().and_then(|()| two.rollback()).unwrap();

    db.run("BEGIN; INSERT INTO t VALUES (1)");
    one.begin().and_then(|()| one.execute("SET innodb_lock_wait_timeout = 1")).unwrap();
    assert!(assert_fails(write(&mut *one, "t", &["id", "1"], 1), "Lock wait timeout").is_transient());
    db.run("ROLLBACK");

    two.begin().unwrap();
    let id = two.call(&["SELECT CONNECTION_ID()".into()], &[]).unwrap().unwrap().remove(0).remove(0).unwrap();
    db.run(&format!("KILL {id}"));
    assert!(write(&mut *two, "t", &["id", "1"], 1).unwrap_err().is_transient());
}

#[test]
fn user_who_may_only_insert_gets_true_refusals_and_no_checkpoint() {
    let db = prepared(Kind::MariaDb, "CREATE TABLE t (id integer PRIMARY KEY)");
    let name = db.rows("SELECT DATABASE()").remove(0);
    db.run(&format!("CREATE USER {name}; GRANT INSERT ON t TO {name}"));
    let mut connection = open(&db.url().replace("root", &name)).unwrap();
    let key = CheckpointKey { table: "marks".into(), key: "k".into() };
    assert!(matches!(connection.claim_checkpoint(&key, "me").unwrap(), Claim::Denied(_)));
    assert_eq!(refusals(&load(&mut *connection, "t", &["id", "1", "1"], 9).unwrap()), ["1 duplicate-key id=1"]);
}
