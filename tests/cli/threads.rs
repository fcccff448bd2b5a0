//! On random mappings: rows, rejects and counts are the same for any number of threads.

use proptest::prelude::*;
use rowkeep_testkit::Kind;
use serde_json::Value;

use crate::sandbox::{Sandbox, seeded};

/// Each step keeps the columns `id`, `kind` and `amount`.
const STEPS: [&str; 12] = [
    "expression: { share: 120 / amount }",
    "filter: amount <> 7",
    "lookup: { source: { file: kinds.csv }, on: { kind: kind }, return: [label] }",
    "lookup: { source: { file: kinds.csv }, on: { kind: kind }, return: [tag], multiple: all }",
    "expression: { running: CUME(amount) }",
    "sequence: { column: number }",
    "sequence: { column: one, name: shared }",
    "sequence: { column: other, name: shared }",
    "sort: { by: [amount desc] }",
    "rank: { group_by: [kind], by: [amount], top: 900 }",
    "aggregate: { group_by: [kind, amount], values: { id: LAST(id), mean: AVG(TO_FLOAT(id) / 3) } }",
    "expression: { amount: \"IIF(id = 5000, ERROR('odd one'), amount)\" }",
];

/// It is long enough for several chunks, and some of its records span lines.
fn input(seed: u64) -> String {
    let mut file = String::from("id,kind,amount,note\n");
    for id in 0..6000u64 {
        let random = (id ^ seed).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        let kind = random % 5;
        let amount = random / 5 % 40;
        let padding = ".".repeat(150);
        file += &match random % 97 {
            0 => format!("{id},{kind},x,\n"),
            1 => format!("{id},{kind}\n"),
            2 => format!("{},{kind},{amount},a repeated id\n", id / 2),
            3..30 => format!("{id},{kind},{amount},\"{padding}\n{padding}\"\n"),
            _ => format!("{id},{kind},{amount},{padding}\n"),
        };
    }
    file
}

fn mapping(steps: &[usize], most_rejects: u64) -> String {
    let mut text =
        String::from("sources: { s0: { file: in.csv, columns: { id: bigint, amount: integer } } }\nsteps:\n");
    for (at, step) in steps.iter().enumerate() {
        text += &format!("  s{}: {{ from: s{at}, {} }}\n", at + 1, STEPS[*step]);
    }
    let last = steps.len();
    text + &format!(
        "targets:
  t: {{ from: s{last}, connection: dw, table: t, only: [id, amount] }}
  lines: {{ from: s{last}, file: out.csv }}
  columns: {{ from: s{last}, file: out.parquet }}
  refused: {{ from: s0.rejects, file: refused.csv }}
errors: {{ abort_after: {most_rejects} }}"
    )
}

/// All that a run leaves behind, but for its times and paths.
fn outcome(mapping: &str, input: &str, threads: usize, memory: &str) -> (Vec<Value>, Vec<String>) {
    let sandbox = Sandbox::new(Kind::Sqlite).with("ROWKEEP_BATCH_ROWS", 700);
    sandbox.db.run("create table t (id integer unique, amount integer check (amount <> 11))");
    sandbox.write("in.csv", input);
    sandbox.write("kinds.csv", "kind,label,tag\n0,a,x\n1,b,y\n1,b,z\n2,c,x\n");
    sandbox.job(mapping);
    let summary = sandbox.rowkeep(&format!("run job.yaml --json --threads {threads} --memory {memory}")).json();
    assert!(summary["rows"]["read"].as_u64() > Some(0), "{summary}");
    sandbox.rowkeep("load out.parquet back.csv");
    let mut counts: Vec<Value> = ["status", "error", "rows", "stages"].map(|key| summary[key].clone()).into();
    counts.extend(sandbox.rejects(1));
    let mut rows = sandbox.db.rows("select * from t order by rowid");
    rows.extend(["out.csv", "back.csv", "refused.csv", "home/BadFiles/t.bad"].map(|name| sandbox.read(name)));
    (counts, rows)
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_number_of_threads_changes_nothing(
        steps in prop::sample::subsequence(Vec::from_iter(0..STEPS.len()), 1..=5).prop_shuffle(),
        seed: u64,
        most_rejects in prop_oneof![4 => Just(0), 1 => 1..300u64],
        memory in prop::sample::select(&["1MB", "512MB"][..]),
    ) {
        let mapping = mapping(&steps, most_rejects);
        let input = input(seed);
        let alone = outcome(&mapping, &input, 1, memory);
        for threads in [2, 7] {
            prop_assert!(outcome(&mapping, &input, threads, memory) == alone, "{threads} threads:\n{mapping}");
        }
    }
}
