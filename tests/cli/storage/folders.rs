//! Folders as targets: other programs' view of them, their bounds, and crashes. `tests/cases/folders.txt` has the rest.

use rowkeep_testkit::{DUCKDB_PYTHON, Kind, SPARK_PYTHON, Service, setting};

use super::beside;
use crate::sandbox::{Sandbox, failpoints};

const ODD_VALUES: [&str; 12] = [
    "NO",
    "no",
    "a/b=c",
    "50%2F",
    "NULL",
    "__HIVE_DEFAULT_PARTITION__",
    "Å land+x",
    "a*[b]?",
    "x.zip",
    "..",
    "a:b#c\\d",
    "x\ny",
];

/// Writes `in.jsonl`, with a row for each odd value and one for NULL, and gives its lines.
fn write_odd_values(sandbox: &Sandbox) -> String {
    let values = ODD_VALUES.into_iter().map(Some).chain([None]);
    let line = |(id, note)| format!("{{\"id\":{id},\"note\":{}}}\n", serde_json::json!(note));
    let lines: String = (10..).zip(values).map(line).collect();
    sandbox.write("in.jsonl", &lines);
    lines
}

#[test]
fn duckdb_and_spark_read_every_value_as_it_was() {
    let sandbox = Sandbox::new(Kind::Sqlite);
    let lines = write_odd_values(&sandbox);
    sandbox.rowkeep("load in.jsonl set/ --format-out parquet --partition-by note").expect(0);
    let duckdb = "import duckdb; rows = duckdb.sql(\"select id, note from 'set/*/*.parquet'\").fetchall()";
    let spark = "from pyspark.sql import SparkSession
spark = SparkSession.builder.master('local[1]').config('spark.ui.enabled', False).getOrCreate()
rows = spark.read.parquet('set').collect()";
    let print = "import json
for id, note in sorted(rows): print(json.dumps({'id': id, 'note': note}, ensure_ascii=False, separators=',:'))";
    for (python, script) in [(DUCKDB_PYTHON, duckdb), (SPARK_PYTHON, spark)] {
        sandbox.write("read.py", format!("{script}\n{print}"));
        let read = sandbox.sh(&format!("LC_ALL=C.UTF-8 SPARK_LOCAL_IP=127.0.0.1 {} read.py", setting(python)));
        assert_eq!(read.expect(0).stdout, lines, "{python}");
    }
}

#[test]
fn a_remote_folder_is_written_added_to_replaced_and_read_back() {
    for service in Service::WRITABLE {
        let (sandbox, remote) = beside(service, Kind::Sqlite);
        let lines = write_odd_values(&sandbox);
        let load = |rest: &str| {
            sandbox
                .rowkeep(&format!("load in.jsonl $THERE/set/ --format-out parquet --partition-by note {rest}"))
                .expect(0)
        };
        let read_back =
            || sandbox.sh("rowkeep load $THERE/set back.jsonl --truncate >&2 && sort back.jsonl").expect(0).stdout;
        load("--jobs 2");
        assert_eq!(read_back(), lines);
        let more = "{\"id\":99,\"note\":\"NO\"}\n";
        sandbox.write("in.jsonl", more);
        load("--append");
        assert_eq!(read_back(), lines + more);
        load("");
        assert_eq!(read_back(), more);
        assert!(
            matches!(&remote.names()[..], [mark, file] if mark == "set/_SUCCESS" && file.starts_with("set/note=NO/part-"))
        );
    }
}

#[test]
fn many_partitions_take_few_handles_and_one_file_each() {
    let sandbox = Sandbox::new(Kind::Sqlite);
    sandbox.write(
        "in.csv",
        "id,k\n".to_string() + &(0..30_000).map(|id| format!("{id},{}\n", id % 600)).collect::<String>(),
    );
    sandbox.job(
        "memory: 1MiB\nsources: { s: { file: in.csv } }\ntargets: { t: { from: s, file: set.csv, partition_by: [k] } }",
    );
    sandbox.sh("ulimit -n 100; rowkeep run job.yaml").expect(0);
    assert_eq!(sandbox.sh("ls set.csv/*/* | wc -l").stdout.trim(), "600");
    let ids: String = (7..30_000).step_by(600).map(|id| format!("{id}\n")).collect();
    assert_eq!(sandbox.sh("cat set.csv/k=7/*").stdout, format!("id\n{ids}"));
}

/// A reader gets the old rows, the new rows or a refusal, and a resume always ends with the new ones.
fn check_killed_at_every_step(service: Option<Service>, flag: &str, expected: &str) {
    const OLD: &str = "1,a 2,b ";
    for step in service.map_or(failpoints(1, 1), |service| failpoints(1 + service as usize, 4)) {
        // A local folder needs no server, and one of SFTP costs nothing until it is used.
        let (sandbox, remote) = beside(service.unwrap_or(Service::Sftp), Kind::Sqlite);
        let set = if service.is_some() { "$THERE/set/" } else { "set/" };
        sandbox.write("old.csv", "id,note\n1,a\n2,b\n");
        sandbox.write("new.csv", "id,note\n3,b\n4,c\n");
        let load = |name: &str| format!("rowkeep load {name} {set} --format-out csv --partition-by note");
        let read = || {
            sandbox.sh(&format!(
                "rowkeep load \"{set}*/*.csv\" o.csv --truncate --home reader >&2 && sed 1d o.csv | tr '\\n' ' '"
            ))
        };
        sandbox.sh(&format!("{} --home earlier", load("old.csv"))).expect(0);
        if sandbox.sh(&format!("ROWKEEP_FAILPOINT=kill:{step} {} {flag}", load("new.csv"))).status == Some(0) {
            return assert!(step > 4);
        }
        let seen = read();
        assert!(
            [OLD, expected].contains(&seen.stdout.as_str()) || seen.stderr.contains("only some of its files"),
            "{step}: {}",
            seen.stdout
        );
        sandbox.sh(&format!("rowkeep resume 1 || {{ ! rowkeep runs 1 && {} {flag}; }}", load("new.csv"))).expect(0);
        assert_eq!(read().expect(0).stdout, expected, "{step}");
        assert_eq!(sandbox.sh("find . -name '*.part'").stdout, "");
        assert!(
            remote.names().iter().all(|name| name.ends_with(".csv") || name == "set/_SUCCESS"),
            "{:?}",
            remote.names()
        );
    }
}

#[test]
fn killed_at_every_step_of_replacing() {
    for service in [None, Some(Service::S3), Some(Service::Sftp)] {
        check_killed_at_every_step(service, "", "3,b 4,c ");
    }
}

#[test]
fn killed_at_every_step_of_adding() {
    for service in [None, Some(Service::S3)] {
        check_killed_at_every_step(service, "--append", "1,a 2,b 3,b 4,c ");
    }
}
