//! Checkpoints, reservations and cancelling.

use std::thread;
use std::time::Duration;

use rowkeep_core::{CheckpointKey, Claim, Database, Result};
use rowkeep_db::{Address, ddl};
use rowkeep_testkit::{Kind, Server, TestDb, Vendor};

use crate::harness::{as_plain_user, assert_fails, connect, load, open, own_tables, prepared};

fn key(key: &str) -> CheckpointKey {
    CheckpointKey { table: "rowkeep_checkpoints".into(), key: key.into() }
}

fn save(connection: &mut dyn Database, owner: &str, state: &str) -> Result<()> {
    connection.begin()?;
    connection.save_checkpoint(&key("k"), owner, state)?;
    connection.commit()
}

#[test]
fn state_commits_with_its_transaction_and_only_for_the_latest_owner() {
    for kind in Kind::ALL {
        let db = TestDb::new(kind);
        let (mut old, mut new) = (connect(&db), connect(&db));
        assert_eq!(old.read_checkpoint(&key("k")).unwrap(), None);
        assert!(own_tables(&mut *old).is_empty());
        assert_eq!(old.claim_checkpoint(&key("k"), "old").unwrap(), Claim::Held(None));
        save(&mut *old, "old", "it's 1").unwrap();
        old.begin().unwrap();
        old.save_checkpoint(&key("k"), "old", "2").unwrap();
        old.rollback().unwrap();
        assert_eq!(new.read_checkpoint(&key("k")).unwrap().as_deref(), Some("it's 1"));
        assert_eq!(new.claim_checkpoint(&key("k"), "new").unwrap(), Claim::Held(Some("it's 1".into())));
        assert_fails(save(&mut *old, "old", "3"), "taken over");
        assert_fails(old.commit(), "only be rolled back");
        old.rollback().unwrap();
        assert_eq!(
            db.rows("SELECT checkpoint_key, format_version, owner, state FROM rowkeep_checkpoints"),
            ["k|1|new|it's 1"]
        );
        db.run("UPDATE rowkeep_checkpoints SET format_version = 2");
        assert_fails(old.read_checkpoint(&key("k")), "newer rowkeep");
        assert_fails(old.claim_checkpoint(&key("k"), "old"), "newer rowkeep");
        assert_eq!(db.rows("SELECT owner FROM rowkeep_checkpoints"), ["new"]);
    }
}

#[test]
fn claim_waits_out_a_commit_in_flight() {
    for kind in Kind::ALL {
        let db = TestDb::new(kind);
        if kind.server() == Server::Postgres {
            let name = db.rows("SELECT current_database()").remove(0);
            db.run(&format!("ALTER DATABASE {name} SET default_transaction_isolation = serializable"));
        }
        let (mut old, mut new) = (connect(&db), connect(&db));
        old.claim_checkpoint(&key("k"), "old").unwrap();
        old.begin().unwrap();
        old.save_checkpoint(&key("k"), "old", "last").unwrap();
        let claim = thread::spawn(move || new.claim_checkpoint(&key("k"), "new"));
        thread::sleep(Duration::from_millis(100));
        old.commit().unwrap();
        assert_eq!(claim.join().unwrap(), Ok(Claim::Held(Some("last".into()))));
    }
}

#[test]
fn many_may_create_the_table_and_the_row_at_once() {
    for kind in Kind::ALL {
        let db = TestDb::new(kind);
        let claims = ["a", "a", "b", "b", "c", "c"].map(|name| (name, connect(&db)));
        let claims =
            claims.map(|(name, mut connection)| thread::spawn(move || connection.claim_checkpoint(&key(name), "x")));
        claims.into_iter().for_each(|claim| assert_eq!(claim.join().unwrap(), Ok(Claim::Held(None))));
        assert_eq!(db.rows("SELECT count(*) FROM rowkeep_checkpoints"), ["3"]);
    }
}

#[test]
fn administrator_s_table_needs_three_privileges() {
    let db = prepared(Kind::Postgres, "REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    let mut connection = open(&as_plain_user(&db)).unwrap();
    let mut is_denied = || matches!(connection.claim_checkpoint(&key("k"), "me").unwrap(), Claim::Denied(_));
    assert!(is_denied());
    db.run(&ddl(&Address::parse(&db.url()).unwrap().unwrap(), "Rowkeep_Checkpoints", "").unwrap());
    db.run("GRANT SELECT, INSERT ON rowkeep_checkpoints TO rowkeep_password");
    assert!(is_denied());
    db.run("GRANT UPDATE ON rowkeep_checkpoints TO rowkeep_password");
    assert!(!is_denied());
    save(&mut *connection, "me", "1").unwrap();
}

#[test]
fn script_cannot_move_the_checkpoint_or_make_its_commit_asynchronous() {
    let db = prepared(Kind::Postgres, "CREATE TABLE seen (v text); GRANT INSERT ON seen TO PUBLIC");
    let mut connection = connect(&db);
    connection.claim_checkpoint(&key("k"), "me").unwrap();
    connection.begin().unwrap();
    connection.execute("SET search_path = nowhere; SET ROLE rowkeep_password; SET synchronous_commit = off").unwrap();
    connection.save_checkpoint(&key("k"), "me", "1").unwrap();
    connection
        .execute("INSERT INTO public.seen VALUES (current_user || current_setting('synchronous_commit'))")
        .unwrap();
    connection.commit().unwrap();
    assert_eq!(db.rows("SELECT state, v FROM rowkeep_checkpoints, seen"), ["1|rowkeep_passwordon"]);
}

#[test]
fn reservation_lasts_as_long_as_its_connection() {
    for kind in Kind::ALL {
        let db = TestDb::new(kind);
        let elsewhere = TestDb::new(kind);
        let mut first = connect(&db);
        let mut second = connect(&db);
        assert!(first.reserve("k").unwrap() && first.reserve("k").unwrap());
        assert!(second.reserve("other").unwrap() && connect(&elsewhere).reserve("k").unwrap());
        // There the checkpoint's owner alone keeps two loads apart.
        let lacks_locks = matches!(kind, Kind::StandIn(Vendor::Db2 | Vendor::Oracle));
        assert_eq!(second.reserve("k").unwrap(), lacks_locks, "{kind:?}");
        drop(first);
        assert!(second.reserve("k").unwrap());
    }
}

/// Cancels until the work ends, since there is no telling when it has begun.
fn cancelled<T: Send>(connection: &mut dyn Database, work: impl FnOnce(&mut dyn Database) -> T + Send) -> T {
    let cancel = connection.canceller();
    thread::scope(|scope| {
        let work = scope.spawn(|| work(connection));
        while !work.is_finished() {
            thread::sleep(Duration::from_millis(50));
            cancel();
        }
        work.join().unwrap()
    })
}

#[test]
fn cancelling_ends_a_statement_or_a_wait_but_spares_a_connection_at_rest() {
    for kind in Kind::ALL {
        let endless = match kind.server() {
            Server::MariaDb => "SELECT count(*) FROM information_schema.ENGINES WHERE SLEEP(600) = 0",
            _ => "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n",
        };
        let db = prepared(kind, "CREATE TABLE t (id integer UNIQUE)");
        let mut connection = connect(&db);
        connection.begin().unwrap();
        assert_fails(cancelled(&mut *connection, |connection| connection.execute(endless)), "cancelled");
        connection.rollback().unwrap();

        let mut connection = connect(&db);
        db.run("BEGIN; INSERT INTO t VALUES (1)");
        let waited = cancelled(&mut *connection, |connection| load(connection, "t", &["id", "1"], 1));
        assert!(!assert_fails(waited, "cancelled").is_transient());
        connection.rollback().unwrap();
        db.run("ROLLBACK");

        let mut connection = connect(&db);
        connection.canceller()();
        assert_eq!(load(&mut *connection, "t", &["id", "1"], 1).unwrap().refused, []);
    }
}
