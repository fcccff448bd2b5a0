//! Runs on a real Spark, with its executors in processes of their own.

use std::sync::{Mutex, PoisonError};

use rowkeep_testkit::{Kind, POSTGRES_PASSWORD, SPARK_PYTHON, setting};

use crate::parts::{check_equals_one_pass, descendants, dirty_job, ended, first_part, open_gate, start_and_hold};
use crate::sandbox::{Sandbox, wait_until};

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
