//! Exactly once: whatever strikes at whichever step, the end is that of an undisturbed run.
//! No table here has a key, since a key would hide a repeated row.

use rowkeep_testkit::{Kind, Vendor};

use crate::sandbox::{Outcome, Sandbox, failpoints};

const TABLES: &str = "
    create table t (id integer check (id <> 4), note varchar(3));
    insert into t values (0, 'old');
    create table log (note text)";
const FILE: &str = "id,note\n1,a\nx,b\n3,too long\n4,d\n5\n6,f\ny,g\n";
const SCRIPTS: &str =
    r#"--truncate --pre-sql "insert into log values ('pre')" --post-sql "insert into log values ('post')""#;

/// A command to disturb, and the command that is to mend it.
pub struct Scenario<'a> {
    pub set_up: &'a dyn Fn(&Sandbox),
    pub first: &'a str,
    /// By default `resume 1`, or the first command again if it died before it had a number.
    pub again: Option<&'a str>,
    /// Shell commands and queries whose output must come out the same.
    pub commands: &'a [&'a str],
    pub queries: &'a [&'a str],
}

impl Scenario<'_> {
    fn sandbox(&self, kind: Kind) -> Sandbox {
        let sandbox = Sandbox::new(kind);
        (self.set_up)(&sandbox);
        sandbox
    }

    fn end_state(&self, sandbox: &Sandbox) -> Vec<String> {
        let printed = self.commands.iter().map(|command| sandbox.sh(command).expect(0).stdout);
        let stored = self.queries.iter().map(|query| sandbox.db.rows(query).join("\n"));
        printed.chain(stored).map(|text| sandbox.db.without_name(&text)).collect()
    }

    fn mend(&self, sandbox: &Sandbox, failpoint: &str) -> Outcome {
        let has_number = || sandbox.rowkeep("runs 1").status == Some(0);
        let again = self.again.unwrap_or_else(|| if has_number() { "resume 1" } else { self.first });
        sandbox.sh(&format!("ROWKEEP_FAILPOINT={failpoint} rowkeep {again} --rejects-ok"))
    }

    /// Strikes at each of its [`steps`] in turn, and kills the first attempt at mending too.
    pub fn check(&self, kind: Kind, failpoint: &str) {
        let undisturbed = self.sandbox(kind);
        undisturbed.rowkeep(&format!("{} --rejects-ok", self.first)).expect(0);
        let expected = self.end_state(&undisturbed);
        assert!(expected.iter().all(|part| !part.is_empty()), "{expected:?}");
        for step in steps(kind) {
            let sandbox = self.sandbox(kind);
            let struck =
                sandbox.sh(&format!("ROWKEEP_FAILPOINT={failpoint}:{step} rowkeep {} --rejects-ok", self.first));
            if !struck.stderr.contains("failpoint") {
                return assert!(step > 5, "too few steps were reached");
            }
            println!("{kind:?} {failpoint}:{step} {}", struck.stderr);
            if struck.status != Some(0) {
                self.mend(&sandbox, &format!("kill:{}", step * 5 % 11 + 1));
                self.mend(&sandbox, "none").expect(0);
            }
            assert_eq!(self.end_state(&sandbox), expected);
        }
    }
}

/// All drivers lie under the same steps, so they share those out. The native ones take every step between them.
fn steps(kind: Kind) -> impl Iterator<Item = usize> {
    match kind {
        Kind::Sqlite => failpoints(1, 2),
        Kind::Postgres => failpoints(2, 4),
        Kind::MariaDb | Kind::MariaDbByStatements => failpoints(4, 4),
        Kind::PostgresByOdbc => failpoints(3, 11),
        Kind::MariaDbByOdbc | Kind::MariaDbByPlainOdbc => failpoints(7, 11),
        Kind::StandIn(vendor) => failpoints(2 + 4 * vendor as usize, 11),
    }
}

fn set_up(sandbox: &Sandbox) {
    sandbox.db.run(TABLES);
    sandbox.write("t.csv", FILE);
}

pub const COUNTS: &str = "rowkeep runs 1 --json | sed 's/,\"title.*//'";
pub const REJECTS: &str = "rowkeep rejects 1 --format jsonl";
const ROWS: &str = "select * from t order by id";

fn check_with_log_files(kinds: &[Kind], failpoint: &str) {
    let first = &format!("load t.csv $DB --commit-every 4 --policy truncate-or-reject --error-log file {SCRIPTS}");
    let commands = &[
        COUNTS,
        REJECTS,
        "cat home/BadFiles/t.bad",
        "cut -d' ' -f2- home/DataTransformError.log",
        "grep -v -e GID -e 'Start Time' home/BadFiles/PMError.log | cut -d'|' -f1-12,17-",
    ];
    for &kind in kinds {
        Scenario { set_up: &set_up, first, again: None, commands, queries: &[ROWS, "select * from log"] }
            .check(kind, failpoint);
    }
}

#[test]
fn killed_at_every_step() {
    check_with_log_files(&Kind::END_TO_END, "kill");
}

#[test]
fn stand_ins_are_killed_or_find_the_home_full() {
    check_with_log_files(&Kind::STAND_INS, "kill");
    check_with_log_files(&Kind::STAND_INS, "full");
}

#[test]
fn the_home_fills_up_at_every_step() {
    check_with_log_files(&Kind::END_TO_END, "full");
}

fn check_error_tables(kind: Kind, failpoint: &str) {
    let queries = &[
        ROWS,
        "select WORKFLOW_RUN_ID, TRANS_NAME, TRANS_ROW_ID, ERROR_MSG from PMERR_MSG order by 3",
        "select TRANS_ROW_ID, TRANS_ROWDATA from PMERR_DATA order by 1",
        "select count(*) from PMERR_SESS union all select count(*) from PMERR_TRANS",
    ];
    let first = "load t.csv $DB --commit-every 4 --error-log database";
    Scenario { set_up: &set_up, first, again: None, commands: &[COUNTS, REJECTS], queries }.check(kind, failpoint);
}

#[test]
fn error_tables_after_a_kill_or_a_lost_answer_at_every_step() {
    check_error_tables(Kind::Sqlite, "kill");
    check_error_tables(Kind::Postgres, "lost");
    check_error_tables(Kind::MariaDb, "lost");
}

#[test]
fn error_tables_of_stand_ins_after_a_lost_answer() {
    Kind::STAND_INS.into_iter().for_each(|kind| check_error_tables(kind, "lost"));
}

fn check_run_key(kinds: &[Kind]) {
    let first = "load t.csv $DB --commit-every 4 --run-key monday";
    let commands = &[COUNTS, "cat home/BadFiles/t.bad"];
    for &kind in kinds {
        Scenario { set_up: &set_up, first, again: Some(first), commands, queries: &[ROWS] }.check(kind, "kill");
    }
}

#[test]
fn a_scheduler_repeats_the_command_under_a_run_key() {
    check_run_key(&[Kind::Postgres, Kind::MariaDb]);
}

#[test]
fn a_scheduler_repeats_the_command_on_stand_ins() {
    check_run_key(&Kind::STAND_INS);
}

fn check_creation(kind: Kind) {
    let first = "load t.csv $DB --table fresh --create --columns 'id int, note varchar(3)'";
    let commands = &[COUNTS, REJECTS];
    let queries = &["select * from fresh order by id"];
    Scenario { set_up: &set_up, first, again: None, commands, queries }.check(kind, "kill");
}

#[test]
fn a_table_that_no_rollback_removes_is_filled_once() {
    check_creation(Kind::MariaDb);
}

#[test]
fn a_created_table_of_stand_ins_is_filled_once() {
    Kind::STAND_INS.into_iter().for_each(check_creation);
}

#[test]
fn stand_ins_redo_a_transaction_and_are_killed() {
    let set_up = &|sandbox: &Sandbox| {
        set_up(sandbox);
        sandbox.db.run(
            "create function guard() returns trigger language plpgsql as $$ begin raise 'unlucky'; end $$;
             create trigger guard after insert on t for each row when (new.id = 3) execute function guard()",
        );
    };
    let first = &format!("load t.csv $DB --commit-every 4 --policy truncate-or-reject {SCRIPTS}");
    Scenario { set_up, first, again: None, commands: &[COUNTS, REJECTS], queries: &[ROWS, "select * from log"] }
        .check(Kind::StandIn(Vendor::SqlServer), "kill");
}

#[test]
fn a_file_appears_once() {
    let first = "load t.csv out/t.csv --columns 'id int, note text'";
    let set_up = &|sandbox: &Sandbox| {
        set_up(sandbox);
        sandbox.write("out/t.csv", "old\n");
    };
    let commands = &[COUNTS, "ls -A out; cat out/t.csv home/BadFiles/t.bad"];
    Scenario { set_up, first, again: None, commands, queries: &[] }.check(Kind::Sqlite, "kill");
}

#[test]
fn files_are_added_to_once() {
    let set_up = &|sandbox: &Sandbox| {
        set_up(sandbox);
        sandbox.write("t.cpy", "01 R. 05 ID PIC 9. 05 NOTE PIC X.");
        sandbox.write("t.dat", "1a\nxb\n3\n4d\n5e\n");
        sandbox.write("out/old.csv", "id,note\n0,old\n");
        sandbox.job(
            "sources: { src: { file: t.dat, copybook: t.cpy } }
targets:
  t: { from: src, connection: dw, table: t }
  old: { from: src, file: out/old.csv, append: true }
  new: { from: src, file: out/new.jsonl, append: true }
commit: { every: 3 }",
        );
    };
    let commands = &[COUNTS, REJECTS, "ls out; cat out/*"];
    Scenario { set_up, first: "run job.yaml", again: None, commands, queries: &[ROWS] }.check(Kind::Sqlite, "kill");
}

fn check_replays(places: &[(Kind, &str)]) {
    let first = "replay 1 --policy truncate-or-reject";
    for &(kind, destination) in places {
        let set_up = &|sandbox: &Sandbox| {
            set_up(sandbox);
            sandbox.rowkeep(&format!("load t.csv {destination}")).expect(3);
        };
        // Which run resolved a reject, and when, depends on where the kill came.
        let commands = &[&format!("{REJECTS} | sed 's/,\"resolved_by\".*//'")[..], "cat out.csv || echo none"];
        Scenario { set_up, first, again: Some(first), commands, queries: &[ROWS] }.check(kind, "kill");
    }
}

#[test]
fn a_replay_loads_nothing_twice() {
    check_replays(&[(Kind::Postgres, "$DB"), (Kind::Sqlite, "out.csv --columns 'id int, note varchar(3)'")]);
}

#[test]
fn a_replay_into_stand_ins_loads_nothing_twice() {
    check_replays(&Kind::STAND_INS.map(|kind| (kind, "$DB")));
}

#[test]
fn two_loads_and_then_two_resumes_each_share_a_home_and_a_reject_file() {
    for kind in Kind::END_TO_END.into_iter().chain(Kind::STAND_INS) {
        let sandbox = Sandbox::new(kind);
        sandbox.db.run("create table t (id integer)");
        for (name, base) in [("a", 0), ("b", 1000)] {
            let rows =
                (base + 1..=base + 600).map(|id| if id % 10 == 0 { format!("x{id}\n") } else { format!("{id}\n") });
            sandbox.write(&format!("{name}.csv"), "id\n".to_string() + &rows.collect::<String>());
        }
        let load = "ROWKEEP_FAILPOINT=kill:40 rowkeep load $f.csv $DB --table t --commit-every 50";
        sandbox.sh(&format!("for f in a b; do {load} & done; wait"));
        assert_eq!(sandbox.rowkeep("runs").stdout.matches("interrupted").count(), 2);
        sandbox.sh("for run in 1 2 1 2; do rowkeep resume $run & done; wait");

        assert_eq!(sandbox.db.rows("select count(*), count(distinct id) from t"), ["1080|1080"]);
        let mut lines: Vec<String> = sandbox.read("home/BadFiles/t.bad").lines().map(String::from).collect();
        let mut expected: Vec<String> = (1..=60).chain(101..=160).map(|tens| format!("0,D,x{tens}0,O")).collect();
        lines.sort();
        expected.sort();
        assert_eq!(lines, expected);
        assert_eq!([1, 2].map(|run| sandbox.rejects(run).len()), [60, 60]);
    }
}

#[test]
fn the_server_ends_the_connection_in_the_middle_of_a_batch() {
    [Kind::Postgres].into_iter().chain(Kind::STAND_INS).for_each(check_ended_connection);
}

fn check_ended_connection(kind: Kind) {
    let sandbox = Sandbox::new(kind);
    set_up(&sandbox);
    // A sequence is not rolled back, so the connection is ended only once.
    sandbox.db.run(
        "create sequence tries;
         create function sabotage() returns trigger language plpgsql as $$ begin
             if new.id = 6 and nextval('tries') = 1 then perform pg_terminate_backend(pg_backend_pid()), pg_sleep(60); end if;
             return new;
         end $$;
         create trigger sabotage before insert on t for each row execute function sabotage()",
    );
    let summary = sandbox.rowkeep("load t.csv $DB --commit-every 4 --json").expect(3).json();
    let words = if kind.is_stand_in() { "SQLSTATE 08S01" } else { "terminating connection" };
    assert!(summary["warnings"][0].as_str().unwrap().contains(words), "{summary}");
    assert_eq!(sandbox.db.rows("select id from t order by id"), ["0", "1", "6"]);
    assert_eq!(sandbox.causes(1), ["3 not-a-number", "4 too-long", "5 check", "6 field-count", "8 not-a-number"]);
    assert_eq!(sandbox.read("home/BadFiles/t.bad").lines().count(), 4);
}

#[test]
fn mariadb_gives_up_on_a_lock_in_the_middle_of_a_batch() {
    let sandbox = Sandbox::new(Kind::MariaDb);
    set_up(&sandbox);
    // This engine doesn't roll back, so the error comes only once.
    sandbox.db.run(
        "create table tries (id integer) engine=MyISAM;
         create trigger sabotage before insert on t for each row
         if new.id = 6 and not exists (select * from tries) then
             insert into tries values (1);
             signal sqlstate 'HY000' set mysql_errno = 1205, message_text = 'Lock wait timeout exceeded';
         end if",
    );
    let summary = sandbox.rowkeep("load t.csv $DB --commit-every 4 --json").expect(3).json();
    assert!(summary["warnings"][0].as_str().unwrap().contains("Lock wait timeout"), "{summary}");
    assert_eq!(sandbox.db.rows("select id from t order by id"), ["0", "1", "6"]);
    assert_eq!(sandbox.causes(1), ["3 not-a-number", "4 too-long", "5 check", "6 field-count", "8 not-a-number"]);
}

/// A lookup on its own target, a sequence, variables, a sort, a reject link into a file, and a second connection.
const MAPPING: &str = "
variables: { Top: { type: integer, keep: max } }
sources:
  src: { file: t.csv, columns: { id: integer } }
steps:
  seen: { from: src, lookup: { source: { connection: dw, query: 'select max(id) as most, 1 as one from t' }, condition: one = 1, return: [most] } }
  sorted: { from: seen, sort: { by: id desc } }
  numbered: { from: sorted, sequence: { column: number } }
  summed:
    from: numbered
    variables: { sum: sum + id }
    expression: { note: sum + most, top: 'SETMAXVARIABLE($$Top, id)' }
targets:
  t: { from: summed, connection: dw, table: t, reject_link: { add: error-code } }
  refused: { from: t.rejects, file: refused.csv }
  copy: { from: numbered, connection: other, table: copy, create: true, only: [id, number] }
commit: { every: 9 }";

fn check_mapping(kinds: &[Kind]) {
    let set_up = &|sandbox: &Sandbox| {
        set_up(sandbox);
        sandbox.job(&MAPPING.replace('\'', "\""));
        sandbox.write("copy.yaml", "{ version: 1, connections: { other: other.db }, mappings: { m: { sources: { s: { connection: other, table: copy } }, targets: { t: { from: s, file: copy.csv } } } } }");
    };
    let commands = &[
        COUNTS,
        REJECTS,
        "cat refused.csv home/BadFiles/t.bad",
        "rowkeep state job.yaml",
        "rowkeep run copy.yaml >&2; cat copy.csv",
    ];
    for &kind in kinds {
        Scenario { set_up, first: "run job.yaml", again: None, commands, queries: &[ROWS] }.check(kind, "kill");
    }
}

#[test]
fn a_mapping_is_killed_at_every_step() {
    check_mapping(&Kind::END_TO_END);
}

#[test]
fn a_mapping_into_stand_ins_is_killed() {
    check_mapping(&Kind::STAND_INS);
}

#[test]
fn a_rebuild_that_is_killed_at_any_step_leaves_its_table_whole() {
    let set_up = |sandbox: &Sandbox| {
        sandbox.db.run(
            "create table parent (id integer primary key); insert into parent values (0), (1), (3), (6);
             create table t (id integer primary key references parent, note varchar(3));
             create index by_note on t (note); insert into t values (0, 'old')",
        );
        sandbox.write("t.csv", FILE);
    };
    let definition = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = 't'::regclass
        union all select pg_get_indexdef(indexrelid) from pg_index where indrelid = 't'::regclass order by 1";
    let first = "load t.csv $DB --truncate --rebuild --batch-rows 2";
    for step in failpoints(1, 3) {
        let sandbox = Sandbox::new(Kind::Postgres);
        set_up(&sandbox);
        let whole = sandbox.db.rows(definition);
        let struck = sandbox.sh(&format!("ROWKEEP_FAILPOINT=kill:{step} rowkeep {first}"));
        assert_eq!(sandbox.db.rows(definition), whole);
        let rows = sandbox.db.rows(ROWS);
        assert!(rows == ["0|old"] || rows == ["1|a", "6|f"], "{rows:?}");
        if !struck.stderr.contains("failpoint") {
            break;
        }
    }
    Scenario { set_up: &set_up, first, again: None, commands: &[COUNTS, REJECTS], queries: &[ROWS, definition] }
        .check(Kind::Postgres, "kill");
}
