//! What is no row's fault fails the run, and is never filed as a reject.

use std::io::Write;

use rowkeep_testkit::Kind;

use crate::sandbox::{Outcome, Sandbox, wait_until};

#[test]
fn a_lost_connection_fails_a_load_from_a_pipe() {
    let sandbox = Sandbox::new(Kind::Postgres);
    sandbox.db.run("create table t (id integer primary key)");
    let mut load = sandbox.start("load - $DB --table t --json");
    let mut input = load.stdin.take().unwrap();
    // Enough to be written before the input ends.
    let rows: String = (5..400_000).map(|id| format!("{id}\n")).collect();
    write!(input, "id\n{rows}").unwrap();
    let kill = "select pg_terminate_backend(pid, 60000) from pg_stat_activity join pg_locks using (pid)
        where datname = current_database() and relation = 't'::regclass and mode = 'RowExclusiveLock'
        and pg_relation_size('t') > 0";
    wait_until("the first rows", || !sandbox.db.rows(kill).is_empty());
    // The load may have noticed and gone already.
    let _ = input.write_all(b"3\n4\n");
    drop(input);

    let summary = Outcome::from(load.wait_with_output().unwrap()).expect(1).json();
    assert_eq!((&summary["status"], &summary["rows"]["rejected"]), (&"failed".into(), &0.into()));
    assert_eq!(sandbox.db.rows("select count(*) from t"), ["0"]);
}

#[test]
fn a_full_disk_leaves_the_old_file_in_place() {
    let sandbox = Sandbox::new(Kind::Sqlite);
    sandbox.write(
        "in.csv",
        "note\n".to_string() + &"a line of forty characters, or thereabouts\n".replace(',', "").repeat(100_000),
    );
    sandbox.write("out/out.csv", "old\n");
    let summary = sandbox.sh("ulimit -f 2000; rowkeep load in.csv out/out.csv --json").expect(1).json();
    assert!(summary["error"].as_str().unwrap().contains("out.csv"), "{summary}");
    assert_eq!((&summary["rows"]["applied"], &summary["rows"]["rejected"]), (&0.into(), &0.into()));
    assert_eq!(sandbox.sh("ls -A out; cat out/*").stdout, "out.csv\nold\n");
}

#[test]
fn rejects_that_cannot_be_stored_prevent_the_commit() {
    let sandbox = Sandbox::new(Kind::Postgres);
    sandbox.db.run("create table t (id integer)");
    sandbox.write("t.csv", "id\n".to_string() + &"1\nnot a number\n".repeat(30_000));
    sandbox.sh("ulimit -f 1000; rowkeep load t.csv $DB").expect(1);
    assert_eq!(sandbox.db.rows("select count(*) from t"), ["0"]);
}
