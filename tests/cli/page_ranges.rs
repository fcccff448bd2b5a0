//! A large PostgreSQL table reaches a file through several connections, with the rows and the order of one scan.

use rowkeep_testkit::Kind;

use crate::sandbox::Sandbox;

const ROWS: usize = 2_300;

/// Each row has a page to itself, so few rows make a large table. Some pages are empty.
fn large_table() -> Sandbox {
    let sandbox = Sandbox::new(Kind::Postgres).with("ROWKEEP_LOG", "rowkeep::sql");
    sandbox.db.run(&format!(
        "create table t (id integer, version integer, span interval, note text) with (fillfactor = 10);
        insert into t select id * 7919 % 10007, 0, id * interval '1 hour', repeat('é', 300) from generate_series(1, {ROWS} + 600) id;
        delete from t where ctid >= '(500,0)' and ctid < '(1100,0)'"
    ));
    sandbox
}

/// The file, and whether it was read by ranges.
fn export(sandbox: &Sandbox, arguments: &str) -> (String, bool) {
    let log = sandbox.rowkeep(&format!("load {arguments} out.csv")).expect(0).stderr;
    (sandbox.read("out.csv"), log.contains("ctid >="))
}

#[test]
fn ranges_give_the_file_that_one_scan_gives() {
    let sandbox = large_table();
    let (alone, has_ranges) = export(&sandbox, "$DB --from-table t --threads 1");
    assert_eq!((alone.lines().count(), has_ranges), (ROWS + 1, false));
    assert!(export(&sandbox, "$DB --from-table t --threads 2") == (alone, true));
}

#[test]
fn what_is_more_than_a_plain_table_takes_one_scan() {
    let sandbox = large_table();
    let count = |arguments: &str| {
        let (file, has_ranges) = export(&sandbox, &format!("$DB --threads 2 {arguments}"));
        (file.lines().count() - 1, has_ranges)
    };
    assert_eq!(count(r#"--query 'select "id" from "t" limit 5'"#), (5, false));
    assert_eq!(count(r#"--query 'select distinct "version" from "t"'"#), (1, false));
    assert_eq!(count(r#"--query 'select "version", "count"(*) over () from "t"'"#), (ROWS, false));
    let (file, has_ranges) = export(&sandbox, "\"$DB?options=-cstatement_timeout%3D600s\" --from-table t --threads 2");
    assert_eq!((file.lines().count(), has_ranges), (ROWS + 1, false));
    sandbox.db.run("create table heir () inherits (t); insert into heir (id) values (1)");
    assert_eq!(count("--from-table t"), (ROWS + 1, false));
}

#[test]
fn a_role_with_no_connection_to_spare_takes_one_scan() {
    let sandbox = large_table();
    let url = sandbox.db.url();
    let (_, role) = url.rsplit_once('/').unwrap();
    sandbox.db.run(&format!("create role {role} login connection limit 2; grant select on t to {role}"));
    let limited = url.replace("postgres@", &format!("{role}@"));
    let (file, has_ranges) = export(&sandbox, &format!("{limited} --from-table t --threads 2"));
    assert_eq!((file.lines().count(), has_ranges), (ROWS + 1, false));
}

#[test]
fn all_ranges_show_the_table_at_one_moment() {
    let sandbox = large_table();
    let mut run = sandbox.shell("exec rowkeep load $DB out.csv --from-table t --threads 2 >log 2>&1").spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        sandbox.db.run("update t set version = version + 1");
    }
    assert!(run.wait().unwrap().success() && sandbox.read("log").contains("ctid >="), "{}", sandbox.read("log"));
    let distinct = |field: u8| sandbox.sh(&format!("sed 1d out.csv | cut -d, -f{field} | sort -u | wc -l")).stdout;
    assert_eq!([distinct(1), distinct(2)], [format!("{ROWS}\n"), "1\n".into()]);
    assert_eq!(sandbox.read("out.csv").lines().count(), ROWS + 1);
}
