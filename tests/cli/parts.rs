//! A run in parts ends as one in a single pass does, whichever of its processes dies.

use std::process::Child;

use rowkeep_testkit::Kind;

use crate::crashes::{COUNTS, REJECTS, Scenario};
use crate::sandbox::{Outcome, Sandbox, wait_until};

const ROWS: u32 = 2_000;
const MAPPING: &str = "
sources: { src: { file: in.csv, columns: { id: integer } } }
steps:
  named: { from: src, lookup: { source: { file: names.csv }, on: { code: kind }, return: [name] } }
  kept: { from: named, filter: id % 50 != 7 }
targets:
  t:
    from: kept
    connection: dw
    table: t
    truncate: true
    pre_sql: insert into log values ('pre')
    post_sql: insert into log values ('post')
  refused: { from: t.rejects, file: out/refused.csv, only: [id] }
errors: { policy: truncate-or-reject, error_log: file }
commit: { every: 100 }";
/// Holds up the row 650, and so the first of two parts, while the gate has a row.
/// The check's own function poses as immutable, since any other would leave the table to one writer.
const GATE: &str = "
    create table gate as select 1 as closed;
    create function wait_at_gate(id integer) returns boolean language plpgsql as $$ begin
        while id = 650 and exists (select from gate) loop perform pg_sleep(0.02); end loop;
        return true;
    end $$;
    create function passes(id integer) returns boolean immutable language plpgsql as 'begin return wait_at_gate(id); end';
    alter table t add constraint gate check (passes(id))";
const OUTPUTS: [&str; 5] = [
    COUNTS,
    REJECTS,
    "cat home/BadFiles/t.bad; ls -A out; cat out/refused.csv",
    "cut -d' ' -f2- home/DataTransformError.log",
    "grep -v -e GID -e 'Start Time' home/BadFiles/PMError.log | cut -d'|' -f1-12,17-",
];

/// A mapping with every kind of reject. Its table has no key, since that would hide a repeated row.
pub fn dirty_job(kind: Kind) -> Sandbox {
    let sandbox = Sandbox::new(kind);
    sandbox.db.run("create table t (id integer check (id % 97 <> 0), note varchar(5), name varchar(9))");
    sandbox.db.run("insert into t values (1, 'old', 'old'); create table log (note text)");
    let line = |id: u32| match id % 61 {
        3 => format!("x{id},a,b\n"),
        9 => format!("{id},a,\"two\n{id},a,lines\"\n"),
        20 => format!("{id},a,\"broken\n"),
        33 => format!("{id},a\n"),
        _ => format!("{id},{},n\n", ["a", "b"][id as usize % 2]),
    };
    sandbox.write("in.csv", format!("id,kind,note\n{}", (1..=ROWS).map(line).collect::<String>()));
    sandbox.write("names.csv", "code,name\na,first\nb,second\n");
    sandbox.write("out/refused.csv", "old\n");
    sandbox.job(MAPPING);
    sandbox
}

fn end_state(sandbox: &Sandbox) -> Vec<String> {
    let queries = ["select * from t order by id", "select * from log order by 1"];
    let printed = OUTPUTS.iter().map(|command| sandbox.sh(command).expect(0).stdout);
    printed
        .chain(queries.map(|query| sandbox.db.rows(query).join("\n")))
        .map(|it| sandbox.db.without_name(&it))
        .collect()
}

#[track_caller]
pub fn check_equals_one_pass(sandbox: &Sandbox, kind: Kind) {
    let single = dirty_job(kind);
    single.rowkeep("run job.yaml").expect(3);
    for (found, expected) in end_state(sandbox).into_iter().zip(end_state(&single)) {
        assert!(!expected.is_empty());
        assert_eq!(found, expected);
    }
    assert_eq!(sandbox.db.rows("select count(*) from rowkeep_checkpoints where owner = 'note'"), ["0"]);
}

/// Starts the job in two parts, and waits until the first has committed some rows and is held up with more.
pub fn start_and_hold(sandbox: &Sandbox, flags: &str) -> Child {
    sandbox.db.run(GATE);
    let mut run = sandbox.start(&format!("run job.yaml --jobs 2 --json {flags}"));
    let sleeping = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    wait_until("the gate", || run.try_wait().unwrap().is_some() || !sandbox.db.rows(sleeping).is_empty());
    if run.try_wait().unwrap().is_some() {
        panic!("it ended early: {}", ended(run).stderr);
    }
    run
}

pub fn open_gate(sandbox: &Sandbox) {
    sandbox.db.run("delete from gate");
}

pub fn ended(run: Child) -> Outcome {
    run.wait_with_output().unwrap().into()
}

pub struct Process {
    pub id: u32,
    pub command: String,
}

impl Process {
    pub fn is_alive(&self) -> bool {
        // One that nobody has waited for yet has no command line.
        std::fs::read(format!("/proc/{}/cmdline", self.id)).is_ok_and(|line| !line.is_empty())
    }

    pub fn kill(&self, sandbox: &Sandbox) {
        sandbox.sh(&format!("kill -KILL {}", self.id)).expect(0);
    }
}

/// The processes under this one, each after its parent.
pub fn descendants(parent: u32) -> Vec<Process> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let listed: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    let family = |id: u32| {
        let command = std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default().replace('\0', " ");
        [Process { id, command }].into_iter().chain(descendants(id))
    };
    listed.split_whitespace().flat_map(|id| family(id.parse().unwrap())).collect()
}

pub fn first_part(under: u32) -> Option<Process> {
    descendants(under).into_iter().find(|process| process.command.contains(" part 1 "))
}

#[test]
fn parts_side_by_side_give_what_one_pass_does() {
    for kind in Kind::END_TO_END.into_iter().filter(|kind| *kind != Kind::Sqlite) {
        let sandbox = dirty_job(kind);
        sandbox.rowkeep("run job.yaml --jobs 3").expect(3);
        check_equals_one_pass(&sandbox, kind);
    }
}

#[test]
fn a_killed_part_is_started_again() {
    let sandbox = dirty_job(Kind::Postgres);
    let run = start_and_hold(&sandbox, "");
    first_part(run.id()).unwrap().kill(&sandbox);
    open_gate(&sandbox);
    let summary = ended(run).expect(3).json();
    assert!(summary["warnings"].to_string().contains("part 1 went on from its last commit"), "{summary}");
    check_equals_one_pass(&sandbox, Kind::Postgres);
}

#[test]
fn the_parts_end_with_their_run_and_a_resume_finishes_them() {
    let sandbox = dirty_job(Kind::Postgres);
    let mut run = start_and_hold(&sandbox, "");
    let progress = || sandbox.rowkeep("runs 1 --json").json()["rows"]["applied"].as_u64().unwrap();
    wait_until("the progress of both parts", || progress() > 1_200);
    let part = first_part(run.id()).unwrap();
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until("the part's end", || !part.is_alive());
    open_gate(&sandbox);
    sandbox.rowkeep("resume 1").expect(3);
    check_equals_one_pass(&sandbox, Kind::Postgres);
}

#[test]
fn an_abort_reaches_the_parts_and_the_ledger_balances() {
    let sandbox = dirty_job(Kind::Postgres);
    let run = start_and_hold(&sandbox, "");
    sandbox.rowkeep("abort 1").expect(0);
    let summary = ended(run).expect(1).json();
    let count = |name: &str| summary["rows"][name].as_u64().unwrap();
    assert_eq!(summary["status"], "aborted");
    assert_eq!(sandbox.db.rows("select count(*) from t"), [count("applied").to_string()]);
    assert_eq!(count("read"), count("applied") + count("rejected") + count("filtered") + count("rolled_back"));
    assert_eq!(sandbox.rejects(1).len() as u64, count("rejected"));
    open_gate(&sandbox);
    let resumed = sandbox.rowkeep("resume 1 --json").expect(3).json();
    assert_eq!(
        sandbox.db.rows("select count(*), count(distinct id) from t"),
        [format!("{0}|{0}", resumed["rows"]["applied"])]
    );
}

#[test]
fn a_stop_commits_what_the_parts_have_read() {
    let sandbox = dirty_job(Kind::Postgres).with("ROWKEEP_BATCH_ROWS", 10);
    let run = start_and_hold(&sandbox, "");
    let stop = sandbox.start("stop 1");
    let told = "select 1 from rowkeep_checkpoints where state like '%Stop%'";
    wait_until("the parts to be told", || !sandbox.db.rows(told).is_empty());
    // Each later row takes long enough for the part to hear of it.
    sandbox.db.run(
        "create or replace function wait_at_gate(id integer) returns boolean language plpgsql as $$ begin
            perform pg_sleep(0.05); return true;
        end $$",
    );
    open_gate(&sandbox);
    let summary = ended(run).expect(1).json();
    ended(stop).expect(0);
    assert_eq!(summary["status"], "stopped");
    let applied = summary["rows"]["applied"].to_string();
    assert_eq!(sandbox.db.rows("select count(*), count(*) filter (where id = 650) from t"), [applied + "|1"]);
    sandbox.db.run("alter table t drop constraint gate");
    sandbox.rowkeep("resume 1").expect(3);
    assert_eq!(sandbox.db.rows("select count(*) - count(distinct id), max(id) from t"), ["0|2000"]);
}

#[test]
fn parts_that_want_each_others_keys_all_finish() {
    for kind in [Kind::Postgres, Kind::MariaDb] {
        let sandbox = Sandbox::new(kind);
        sandbox.db.run("create table t (id integer primary key)");
        sandbox.sh("(echo id; seq 20000; seq 20000 -1 1) > t.csv").expect(0);
        let rows = &sandbox.rowkeep("load t.csv $DB --jobs 2 --json").expect(3).json()["rows"];
        assert_eq!((&rows["applied"], &rows["rejected"]), (&20_000.into(), &20_000.into()));
        assert_eq!(sandbox.db.rows("select count(*) from t"), ["20000"]);
    }
}

#[test]
fn splits_that_start_together_agree_on_their_rows_and_their_table() {
    for kind in [Kind::Postgres, Kind::MariaDb] {
        let sandbox = Sandbox::new(kind);
        sandbox.sh("(echo id; seq 1000) > t.csv").expect(0);
        let start =
            |part| sandbox.start(&format!("load t.csv $DB --create --split {part}/6 --run-key k --home {part}"));
        for run in (1..=6).map(start).collect::<Vec<_>>() {
            ended(run).expect(0);
        }
        assert_eq!(sandbox.db.rows("select count(*), count(distinct id) from t"), ["1000|1000"]);
    }
}

fn set_up_strikes(sandbox: &Sandbox) {
    sandbox.db.run("create table t (id integer check (id <> 4), note varchar(3)); insert into t values (0, 'old')");
    sandbox.write("t.csv", "id,note\n1,a\nx,b\n3,too long\n4,d\n5\n6,f\ny,g\n8,h\n");
}

/// Each process strikes at its own Nth step.
fn kill_parts(kind: Kind) {
    let commands = &[COUNTS, REJECTS, "sort home/BadFiles/t.bad"];
    let first = "load t.csv $DB --jobs 2 --commit-every 2 --truncate --retries 0";
    let queries = &["select * from t order by id"];
    Scenario { set_up: &set_up_strikes, first, again: None, commands, queries }.check(kind, "kill");
}

#[test]
fn killed_at_every_step_of_the_run_and_of_its_parts() {
    kill_parts(Kind::Postgres);
    let commands = &[COUNTS, REJECTS, "cat out.csv; ls -A | grep -c part; true"];
    let first = "load t.csv out.csv --columns 'id int, note text' --jobs 2 --retries 0";
    Scenario { set_up: &set_up_strikes, first, again: None, commands, queries: &[] }.check(Kind::Sqlite, "kill");
}

#[test]
fn a_run_with_exchanges_is_killed_at_every_step() {
    let set_up = &|sandbox: &Sandbox| {
        set_up_strikes(sandbox);
        sandbox.job(
            "sources: { src: { file: t.csv, columns: { id: integer } } }
steps: { sorted: { from: src, sort: { by: note desc } }, numbered: { from: sorted, sequence: { column: n } } }
targets:
  t: { from: numbered, connection: dw, table: t, truncate: true, only: [id, note] }
  copy: { from: numbered, file: out.csv }
commit: { every: 2 }",
        );
    };
    let commands = &[COUNTS, REJECTS, "cat out.csv; ls -A | grep -c part; rowkeep state job.yaml"];
    let queries = &["select * from t order by id"];
    Scenario { set_up, first: "run job.yaml --jobs 2 --retries 0", again: None, commands, queries }
        .check(Kind::Postgres, "kill");
}

#[test]
fn the_parts_of_a_load_into_stand_ins_are_killed() {
    Kind::STAND_INS.into_iter().for_each(kill_parts);
}
