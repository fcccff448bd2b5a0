//! Runs on a real Spark, with its executors in processes of their own.

use std::process::Child;
use std::sync::{Mutex, PoisonError};

use rowkeep_testkit::{Kind, POSTGRES_PASSWORD, Remote, SPARK_PYTHON, Service, setting};

use crate::parts::{check_equals_one_pass, descendants, dirty_job, ended, first_part, open_gate, start_and_hold};
use crate::sandbox::{Sandbox, wait_until};
use crate::shuffles::{check_same, end_state, with_mapping};

const CLUSTER: &str = "--engine spark --master 'local-cluster[2,1,1024]'";
const EXECUTOR: &str = "CoarseGrainedExecutorBackend";

/// A cluster is three Java processes, which is all that a small machine has room for.
static ONE_CLUSTER: Mutex<()> = Mutex::new(());

fn with_spark(sandbox: Sandbox) -> Sandbox {
    let folder = sandbox.path("spark");
    sandbox.with("PYSPARK_PYTHON", setting(SPARK_PYTHON)).with("SPARK_LOCAL_DIRS", folder.display())
}

#[test]
fn spark_retries_the_part_of_a_killed_executor_and_sees_no_password() {
    let _turn = ONE_CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let sandbox = with_spark(dirty_job(Kind::Postgres));
    let password = setting(POSTGRES_PASSWORD);
    let address = sandbox.db.url().replace("postgres@", &format!("rowkeep_password:{password}@"));
    sandbox.db.run("alter default privileges grant all on tables to public; grant all on t, log to public");
    sandbox.db.run("grant all on schema public to public");
    sandbox.write("job.yaml", sandbox.read("job.yaml").replace("${DB}", &address));
    let mut run = start_and_hold(&sandbox, CLUSTER);
    let family = descendants(run.id());
    assert!(family.iter().all(|process| !process.command.contains(&password)));
    let executors: Vec<_> = family.iter().filter(|process| process.command.contains(EXECUTOR)).collect();
    let part = first_part(run.id()).unwrap();
    assert!(!part.command.contains(&*sandbox.path("home").to_string_lossy()), "{}", part.command);
    executors.iter().find(|executor| first_part(executor.id).is_some()).unwrap().kill(&sandbox);
    wait_until("the end of the executor's part", || !part.is_alive());
    open_gate(&sandbox);
    wait_until("the run's end", || run.try_wait().unwrap().is_some());

    let outcome = ended(run).expect(3);
    assert!(sandbox.read("home/Spark.log").contains("Lost executor"), "{}", sandbox.read("home/Spark.log"));
    assert_eq!(outcome.json()["warnings"], serde_json::json!([]));
    check_equals_one_pass(&sandbox, Kind::Postgres);
    let found =
        sandbox.sh(&format!("grep -rl {password} home $(dirname $PYSPARK_PYTHON)/../lib/*/site-packages/pyspark/work"));
    assert_eq!((found.stdout, found.stderr, outcome.stderr), Default::default());
}

#[test]
fn a_resume_finishes_the_parts_of_a_killed_driver() {
    let _turn = ONE_CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let sandbox = with_spark(dirty_job(Kind::Postgres));
    let mut run = start_and_hold(&sandbox, CLUSTER);
    let family = descendants(run.id());
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until("the application's end", || family.iter().all(|process| !process.is_alive()));
    assert_eq!(sandbox.rowkeep("runs 1 --json").json()["status"], "interrupted");
    open_gate(&sandbox);
    sandbox.rowkeep("resume 1").expect(3);
    check_equals_one_pass(&sandbox, Kind::Postgres);

    sandbox.db.run("alter table t drop constraint t_id_check");
    assert_eq!(sandbox.rowkeep("replay 1 --json").expect(3).json()["rows"]["applied"], 19);
}

#[test]
fn a_run_whose_spark_dies_fails_and_can_go_on_without_it() {
    let _turn = ONE_CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let sandbox = with_spark(dirty_job(Kind::Postgres));
    let run = start_and_hold(&sandbox, "--master 'local[2]'");
    descendants(run.id()).iter().find(|process| process.command.contains("SparkSubmit")).unwrap().kill(&sandbox);
    let error = ended(run).expect(1).stderr;
    assert!(error.contains("Spark gave up") && error.contains("Spark.log"), "{error}");
    open_gate(&sandbox);
    let resumed = sandbox.rowkeep("resume 1 --engine local --json").expect(3).json();
    assert_eq!(
        sandbox.db.rows("select count(*), count(distinct id) from t"),
        [format!("{0}|{0}", resumed["rows"]["applied"])]
    );
}

/// Its phases are reading the orders, passing on the results of the join, and writing.
const SHUFFLED: &str = "
steps:
  early: { from: orders, lookup: { source: { connection: dw, table: reading }, on: { id: id }, return: [one] } }
  joined: { from: [early, customers], join: { on: { customer: customer }, type: full } }
  late: { from: joined, lookup: { source: { connection: dw, table: joining }, on: { id: id }, return: [two] } }
  totals: { from: late, aggregate: { values: { n: COUNT(*), last: LAST(region) } } }
targets:
  t: { from: late, connection: dw, table: keyed, only: [id, customer, amount, note] }
  all: { from: late, file: out/all.csv }
  sum: { from: totals, file: out/sum.csv }
commit: { every: 50 }";
/// A part waits in each phase for as long as the gate has its name.
/// The check's own function poses as immutable, since any other would leave the table to one writer.
const GATES: &str = "
    create table gates (phase text, after_rows integer);
    create function wait_for(own text) returns integer language plpgsql as $$ begin
        while exists (select from gates where phase = own) loop
            perform set_config('application_name', own, true), pg_sleep(0.02);
        end loop;
        return 1;
    end $$;
    create view reading as select 1 as id, wait_for('reading') as one;
    create view joining as select 1 as id, wait_for('joining') as two;
    create function wait_to_write() returns boolean language plpgsql as $$ begin
        perform wait_for(phase) from gates where (select count(*) from keyed) > after_rows;
        return true;
    end $$;
    create function passes(id integer) returns boolean immutable language plpgsql as 'begin return wait_to_write(); end';
    alter table keyed add check (passes(id))";

fn shuffled_job() -> Sandbox {
    let sandbox = with_spark(with_mapping(Kind::Postgres, SHUFFLED, 1_500));
    sandbox.db.run(GATES);
    sandbox
}

fn hold_in(sandbox: &Sandbox, run: &mut Child, phase: &str) {
    let waiting =
        format!("select 1 from pg_stat_activity where datname = current_database() and application_name = '{phase}'");
    wait_until(phase, || run.try_wait().unwrap().is_some() || !sandbox.db.rows(&waiting).is_empty());
    assert!(run.try_wait().unwrap().is_none(), "{}", sandbox.rowkeep("runs 1").stdout);
}

#[test]
fn a_shuffle_outlasts_an_executor_in_each_phase_and_then_its_driver() {
    let _turn = ONE_CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let single = shuffled_job();
    single.rowkeep("run job.yaml").expect(3);

    let sandbox = shuffled_job();
    sandbox.db.run("insert into gates values ('reading', null), ('joining', null), ('writing', 200)");
    // Each writer has about half of the rows, so this gate is reached only when the lost one has been run again.
    let most_rows = single.db.rows("select count(*) * 3 / 4 from keyed").remove(0);
    sandbox.db.run(&format!("insert into gates values ('ending', {most_rows})"));
    let mut run = sandbox.start(&format!("run job.yaml --jobs 2 {CLUSTER}"));
    for (killed, phase) in (1..).zip(["reading", "joining", "writing"]) {
        hold_in(&sandbox, &mut run, phase);
        let is_busy = |id| descendants(id).iter().any(|process| process.command.contains(" part "));
        let executors = descendants(run.id()).into_iter().filter(|process| process.command.contains(EXECUTOR));
        executors.into_iter().find(|executor| is_busy(executor.id)).unwrap().kill(&sandbox);
        wait_until("the loss", || sandbox.read("home/Spark.log").matches("Lost executor").count() >= killed);
        sandbox.db.run(&format!("delete from gates where phase = '{phase}'"));
    }
    hold_in(&sandbox, &mut run, "ending");
    descendants(run.id()).iter().find(|process| process.command.contains("SparkSubmit")).unwrap().kill(&sandbox);
    assert!(ended(run).expect(1).stderr.contains("Spark gave up"));
    sandbox.db.run("delete from gates");
    sandbox.rowkeep("resume 1 --master 'local[2]'").expect(3);
    // The attempt that failed has written some of the file's lines ahead of the others.
    [&single, &sandbox].iter().for_each(|it| drop(it.sh("cd home/BadFiles; sort -o t.bad t.bad").expect(0)));
    check_same(&end_state(&sandbox), &end_state(&single), "on Spark");
}

#[test]
fn executors_need_no_disk_in_common_if_the_files_are_in_an_object_store() {
    let _turn = ONE_CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let mapping = "
steps:
  named: { from: orders, lookup: { source: { file: customers.csv }, on: { customer: customer }, return: [region] } }
  totals: { from: named, aggregate: { group_by: region, values: { total: SUM(amount), last: LAST(id) } } }
targets:
  t: { from: totals, file: out/totals.csv }
  all: { from: customers, file: out/all.csv }";
    let single = with_mapping(Kind::Sqlite, mapping, 500);
    single.rowkeep("run job.yaml").expect(3);

    let remote = Remote::new(Service::S3);
    let mut sandbox = with_spark(with_mapping(Kind::Sqlite, mapping, 500));
    sandbox.env.extend(remote.variables());
    for name in ["orders-1.csv", "orders-2.csv", "customers.csv"] {
        remote.put(name, sandbox.read(name));
    }
    let there = format!("{}/", remote.url());
    let job = sandbox.read("job.yaml").replace("file: \"", &format!("file: \"{there}"));
    sandbox.write(
        "job.yaml",
        job.replace("file: c", &format!("file: {there}c")).replace("file: o", &format!("file: {there}o")),
    );
    sandbox.sh("rm *.csv").expect(0);
    let summary = sandbox.rowkeep(&format!("run job.yaml --json {CLUSTER}")).expect(3).json();
    assert_eq!(summary["stages"], single.rowkeep("runs 1 --json").json()["stages"]);
    assert_eq!(sandbox.causes(1), single.causes(1));
    assert_eq!(remote.get("out/totals.csv"), Some(single.read("out/totals.csv").into()));
    assert_eq!(remote.names(), ["customers.csv", "orders-1.csv", "orders-2.csv", "out/all.csv", "out/totals.csv"]);
}

#[test]
fn what_is_missing_is_named_before_anything_changes() {
    let sandbox = with_spark(dirty_job(Kind::Postgres));
    sandbox.write("bare", "#!/bin/sh\nexec \"$PYSPARK_PYTHON\" -S \"$@\"\n");
    for (environment, master, expected) in [
        ("JAVA_HOME=/nowhere", "local", "apt install openjdk-17-jre-headless"),
        ("chmod +x bare; SPARK_HOME= PYSPARK_DRIVER_PYTHON=./bare", "local", "pip install pyspark"),
        ("PYSPARK_DRIVER_PYTHON=nothing", "local", "install Python"),
        ("", "nonsense", "Spark can't start on nonsense"),
    ] {
        let error = sandbox
            .sh(&format!("{environment} rowkeep run job.yaml --engine spark --master {master}"))
            .expect(2)
            .stderr;
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(sandbox.db.rows("select note from t"), ["old"]);
}
