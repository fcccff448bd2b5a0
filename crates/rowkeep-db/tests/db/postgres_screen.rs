//! Dirty input stays on PostgreSQL's bulk path.

use rowkeep_testkit::Kind::Postgres;
use rowkeep_testkit::TestDb;

use crate::harness::{Case, as_plain_user, connect, load, numbered, open, prepared, refusals, write};

const ORDERS: &str = "
    CREATE TABLE parent (id integer PRIMARY KEY); INSERT INTO parent SELECT generate_series(0, 99);
    CREATE TABLE t (id bigint PRIMARY KEY, p integer REFERENCES parent, amount numeric(5,2) CHECK (amount >= 0),
                    note varchar(9) NOT NULL DEFAULT '', sent serial)";

/// Three rows in ten are bad, each for another reason.
fn dirty_orders(operation: &str) -> Vec<String> {
    numbered("id*|p|amount", 0..10_000, |id| match id % 10 {
        3 => format!("{operation}{}|1|1.00", id / 20 * 10),
        5 => format!("{operation}{id}|100|1.00"),
        7 => format!("{operation}{id}|1|-1.00"),
        _ => format!("{operation}{id}|{}|1.00", id % 100),
    })
}

fn number(db: &TestDb, query: &str) -> usize {
    db.rows(query)[0].parse().unwrap()
}

/// Each row that is sent takes a number from the sequence, even if it is then rolled back.
fn rows_sent_in_vain(db: &TestDb) -> usize {
    number(db, "SELECT last_value - (SELECT count(*) FROM t) FROM t_sent_seq")
}

fn subtransactions(db: &TestDb) -> usize {
    number(db, "SELECT count(DISTINCT xmin::text) FROM t")
}

#[test]
fn dirty_load_leaves_a_handful_of_dead_rows_and_subtransactions() {
    let db = prepared(Postgres, ORDERS);
    let refused = refusals(&load(&mut *connect(&db), "t", &dirty_orders(""), 2500).unwrap());
    assert_eq!(refused.len(), 3000);
    assert_eq!(refused[2997..], ["9993 duplicate-key id=4990", "9995 foreign-key p=100", "9997 check amount=-1.00"]);
    assert_eq!((rows_sent_in_vain(&db), subtransactions(&db)), (3, 7));
}

#[test]
fn dirty_upserts_and_updates_stay_in_bulk() {
    let db = prepared(Postgres, ORDERS);
    assert_eq!(load(&mut *connect(&db), "t", &dirty_orders("upsert:"), 2500).unwrap().refused.len(), 2000);
    assert!(rows_sent_in_vain(&db) <= 2 && subtransactions(&db) < 20);
    let updates = numbered("id*|p|amount", 0..1000, |n| format!("update:{}|{}|{}.00", n * 10, n % 110, n % 7 - 1));
    let faulty = (0..1000).filter(|n| n % 110 >= 100 || n % 7 == 0).count();
    assert_eq!(load(&mut *connect(&db), "t", &updates, 2500).unwrap().refused.len(), faulty);
    assert!(subtransactions(&db) < 25);
}

#[test]
fn input_that_turns_dirty_loses_one_batch_of_work() {
    let db = prepared(Postgres, ORDERS);
    let input = numbered("id|p", 0..5000, |id| format!("{id}|{}", if id >= 2000 && id % 10 == 0 { 100 } else { 1 }));
    assert_eq!(load(&mut *connect(&db), "t", &input, 500).unwrap().refused.len(), 300);
    assert_eq!(rows_sent_in_vain(&db), 501);
}

#[test]
fn every_kind_of_key_is_screened() {
    for setup in [
        "CREATE UNIQUE INDEX ON t (lower(k))",
        "CREATE UNIQUE INDEX ON t (k text_pattern_ops) WHERE n > 0",
        "CREATE UNIQUE INDEX ON t (k DESC, n) NULLS NOT DISTINCT",
        "CREATE UNIQUE INDEX ON t (k COLLATE blind)",
        "ALTER TABLE t ALTER k TYPE citext, ADD UNIQUE (k) DEFERRABLE",
        "ALTER TABLE t ADD FOREIGN KEY (k, n) REFERENCES parent MATCH FULL",
        "ALTER TABLE t ADD UNIQUE (n), ADD FOREIGN KEY (k) REFERENCES names",
    ] {
        let db = prepared(
            Postgres,
            &format!(
                "CREATE EXTENSION citext;
                 CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                 CREATE TABLE parent (k varchar(5), n bigint, PRIMARY KEY (k, n)); INSERT INTO parent VALUES ('a0', 0), ('A1', 1);
                 CREATE TABLE names (k char(4) PRIMARY KEY) PARTITION BY HASH (k);
                 CREATE TABLE all_names PARTITION OF names FOR VALUES WITH (MODULUS 1, REMAINDER 0);
                 CREATE TABLE t (k text, n integer, sent serial); {setup}"
            ),
        );
        let key =
            |n: i32| [format!("a{}", n / 3 % 6), format!("A{}", n / 3 % 6), "<null>".into()][n as usize % 3].clone();
        let input = numbered("k|n", 0..300, |n| format!("{}|{}", key(n), n / 3 % 2));
        let one_by_one = load(&mut *connect(&db), "t", &input, 1).unwrap();
        db.run("TRUNCATE t RESTART IDENTITY");
        assert_eq!(load(&mut *connect(&db), "t", &input, 200).unwrap(), one_by_one, "{setup}");
        assert!(one_by_one.refused.len() > 50 && rows_sent_in_vain(&db) <= 2, "{setup}");
    }
}

#[test]
fn screen_that_fails_does_not_fail_the_load() {
    Case {
        setup: "CREATE TABLE t (id integer UNIQUE CHECK (10 / id > 0))",
        input: &["id", "1", "0", "1", "20"],
        refused: &["1 database", "2 duplicate-key id=1", "3 check id=20"],
        stored: &["1"],
        ..Case::default()
    }
    .check(Postgres);
}

#[test]
fn parents_that_the_user_cannot_see_still_count() {
    for hiding in ["", "GRANT SELECT ON parent TO PUBLIC; ALTER TABLE parent ENABLE ROW LEVEL SECURITY"] {
        let db = prepared(
            Postgres,
            &format!("{ORDERS}; GRANT INSERT ON t TO PUBLIC; GRANT ALL ON t_sent_seq TO PUBLIC; {hiding}"),
        );
        let input = ["id|p", "1|100", "2|1", "2|2", "3|3"];
        let written = load(&mut *open(&as_plain_user(&db)).unwrap(), "t", &input, 9).unwrap();
        assert_eq!(refusals(&written), ["0 foreign-key p=100", "2 duplicate-key id=2"]);
    }
}

#[test]
fn value_that_its_type_refuses_is_not_taken_for_a_duplicate() {
    Case {
        setup: "CREATE DOMAIN small AS integer CHECK (VALUE < 9); CREATE TABLE t (id integer UNIQUE, a small, b jsonb, c bit(1))",
        input: &["id|a|b|c", "1|1|1|1", "1|1|1|1", "1|9|1|1", "1|1|{|1", "1|1|1|11"],
        refused: &["1 duplicate-key id=1", "2 check a=9", "3 invalid-value b={", "4 invalid-value c=11"],
        stored: &["1|1|1|1"],
        ..Case::default()
    }
    .check(Postgres);
}

#[test]
fn stale_statistics_cause_no_scan_of_the_table() {
    let db = prepared(Postgres, &format!("{ORDERS}; ALTER TABLE t SET (autovacuum_enabled = off); ANALYZE t"));
    let mut connection = connect(&db);
    let scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 't'";
    connection.begin().unwrap();
    write(&mut *connection, "t", &dirty_orders(""), 2500).unwrap();
    write(&mut *connection, "t", &dirty_orders("upsert:"), 2500).unwrap();
    connection.execute(&format!("CREATE TABLE scans AS {scans}")).unwrap();
    connection.commit().unwrap();
    assert_eq!(db.rows("TABLE scans"), ["0"]);
}
