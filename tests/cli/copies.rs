//! Copies of whole databases that are killed, written to meanwhile, and changed at random.

use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rowkeep_testkit::{Kind, TestDb};

use crate::sandbox::{Sandbox, failpoints, seeded};

const NATIVE: [Kind; 3] = [Kind::Postgres, Kind::MariaDb, Kind::Sqlite];

/// A circle, an orphan with a child, and two spellings of one unique date. In SQLite a check refuses the second.
const SHOP: &str = "
    pragma foreign_keys = off; pragma ignore_check_constraints = on;
    create table store (id integer primary key autoincrement, manager integer references staff,
        opened date unique check (opened glob '????-??-??'));
    create table staff (id integer primary key, store integer not null references store, pay integer check (pay > 0));
    create index by_pay on staff (pay);
    insert into store values (1, 1, '2026-01-01'), (2, 9, null), (3, null, '2026-01-01 00:00:00');
    insert into staff values (1, 1, 5), (2, 2, 5)";

fn sandbox(from: &TestDb, to: Kind) -> Sandbox {
    Sandbox::new(to).with("FROM", from.url())
}

/// Each kind of destination takes other failpoints, from its own `first` on.
fn survives_failpoints(to: Kind, failure: &str, first: usize) {
    let from = TestDb::new(Kind::Sqlite);
    from.run(SHOP);
    for point in failpoints(first, 7) {
        let sandbox = sandbox(&from, to);
        let first = sandbox.sh(&format!("ROWKEEP_FAILPOINT={failure}:{point} rowkeep copy $FROM $DB --jobs 1"));
        if !first.stderr.contains("failpoint") {
            return assert!(point > 10, "only {point} failpoints were passed");
        }
        let has_begun = sandbox.rowkeep("runs 1").status == Some(0);
        let summary =
            sandbox.rowkeep(if has_begun { "resume 1 --json" } else { "copy $FROM $DB --json" }).expect(3).json();
        let counts = ["read", "applied", "rejected", "rolled_back"].map(|count| summary["rows"][count].to_string());
        assert_eq!(counts, ["5", "2", "3", "0"], "{}{summary}", first.stderr);
        assert_eq!(sandbox.rejects(1).len(), 3, "{}", first.stderr);
        // A load that fails leaves its rejects in the file too, as any does.
        let lines = sandbox.read("home/BadFiles/store.bad").lines().count();
        assert!(lines == 2 || lines > 2 && failure != "kill", "{}", first.stderr);
        let comparison = sandbox.rowkeep("compare $FROM $DB --json").expect(3).json();
        assert_eq!(comparison["rows"]["same"], 2, "{}", first.stderr);
        assert_eq!(comparison["tables_only_right"], serde_json::json!([]), "{}", first.stderr);
        for broken in ["staff values (7, 99, 1)", "staff values (1, 1, 1)", "store values (7, 99, null)"] {
            assert!(sandbox.db.try_statement(&format!("insert into {broken}")).is_err(), "{}{broken}", first.stderr);
        }
        sandbox.db.run("insert into store (manager) values (1)");
        assert_eq!(sandbox.db.rows("select count(*) from store where id > 3"), ["1"], "{}", first.stderr);
    }
}

#[test]
fn a_copy_into_postgres_survives_a_kill() {
    survives_failpoints(Kind::Postgres, "kill", 1);
}

#[test]
fn a_copy_into_mariadb_survives_a_kill() {
    survives_failpoints(Kind::MariaDb, "kill", 3);
}

#[test]
fn a_copy_into_sqlite_survives_a_lost_connection() {
    survives_failpoints(Kind::Sqlite, "lost", 5);
}

#[test]
fn all_tables_are_of_one_moment() {
    for kind in NATIVE {
        let from = TestDb::new(kind);
        let tables = Vec::from_iter((0..6).map(|number| format!("t{number}")));
        let each = |sql: &str| String::from_iter(tables.iter().map(|table| sql.replace("TABLE", table)));
        from.run(if kind == Kind::Sqlite { "pragma journal_mode = wal; pragma busy_timeout = 60000" } else { "" });
        from.run(&each("create table TABLE (n integer); insert into TABLE values (0);"));
        let (sandbox, is_done) = (sandbox(&from, Kind::Postgres), AtomicBool::new(false));
        let change = format!("begin; {} commit", each("update TABLE set n = n + 1;"));
        let outcome = std::thread::scope(|scope| {
            let (is_done, change) = (&is_done, &change);
            let writer = scope.spawn(move || {
                from.run(change);
                while !is_done.load(Ordering::SeqCst) {
                    from.run(change);
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
                from
            });
            let outcome = sandbox.rowkeep("copy $FROM $DB --jobs 3");
            is_done.store(true, Ordering::SeqCst);
            writer.join().unwrap();
            outcome
        });
        outcome.expect(0);
        let numbers = sandbox.db.rows(each("select n from TABLE union ").trim_end_matches("union "));
        assert_eq!(numbers.len(), 1, "{kind:?}: {numbers:?}");
    }
}

/// By id: whether the row is there, and two numbers that choose its parents.
type Rows = Vec<(bool, usize, usize)>;

/// Makes the source hold these rows. Every key has its parent, however they loop.
fn fill(from: &TestDb, [stores, staff]: &[Rows; 2]) {
    let ids = |rows: &Rows| Vec::from_iter((0..rows.len()).filter(|id| rows[*id].0 || *id == rows[0].1 % rows.len()));
    let (store_ids, staff_ids) = (ids(stores), ids(staff));
    let among = |ids: &[usize], choice: usize| ids[choice % ids.len()];
    let mut script = String::from("pragma foreign_keys = off; delete from store; delete from staff;");
    for id in &store_ids {
        script += &format!("insert into store values ({id}, {}, {});", among(&staff_ids, stores[*id].1), stores[*id].2);
    }
    for id in &staff_ids {
        let (store, boss) = (among(&store_ids, staff[*id].1), among(&staff_ids, staff[*id].2));
        script += &format!("insert into staff values ({id}, {store}, {boss});");
    }
    from.run(&script);
}

#[test]
fn a_sync_reaches_any_state_that_the_keys_allow() {
    let rows = || prop::collection::vec((any::<bool>(), 0..6_usize, 0..6_usize), 6);
    for (to, action) in NATIVE.into_iter().flat_map(|to| [(to, ""), (to, "on delete cascade")]) {
        let from = TestDb::new(Kind::Sqlite);
        from.run(&format!(
            "create table store (id integer primary key, manager integer not null references staff, size integer);
             create table staff (id integer primary key, store integer not null references store {action},
                 boss integer references staff)"
        ));
        let sandbox = sandbox(&from, to);
        let test = |state: [Rows; 2]| {
            fill(&from, &state);
            sandbox.rowkeep("copy $FROM $DB --sync").expect(0);
            sandbox.rowkeep("compare $FROM $DB").expect(0);
            Ok(())
        };
        TestRunner::new(ProptestConfig { max_shrink_iters: 0, ..seeded(8) }).run(&[rows(), rows()], test).unwrap();
    }
}
