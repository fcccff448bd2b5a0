//! A random mapping is killed part-way, one thing is changed, and the same run key is given again. The tables must
//! then be those of an undisturbed run, or else untouched after a refusal.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rowkeep_testkit::Kind;

use crate::sandbox::{Sandbox, case_count, seeded};

const ROWS: usize = 150;
const KILLED: Option<i32> = Some(137);

/// Each step keeps the columns `id`, `customer` and `amount`. `SORT` stands for the direction of the sort.
const STEPS: [&str; 9] = [
    "lookup: { source: { file: customers.csv }, on: { customer: customer }, return: [sk] }",
    "lookup: { source: { connection: dw, table: t }, on: { id: id }, return: [old: id] } }\n  \
     fresh: { from: SELF, filter: ISNULL(old)",
    "filter: amount > $$Least",
    "expression: { gross: amount * $$Least, clock: \"TO_CHAR(SYSDATE, 'HH24:MI:SS.US')\" }",
    "sort: { by: [amount SORT] }",
    "sequence: { column: number }",
    "join: { on: { customer: customer } }",
    "rank: { by: [amount SORT], group_by: customer, top: 20 }",
    "expression: { running: CUME(amount) }",
];
const OWN_TABLE: usize = 1;
const JOIN: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Memory,
    BatchSize,
    Home,
    Job,
    Parameter,
    Lookup,
    LookupAndHome,
}

#[derive(Clone, Debug)]
struct Scenario {
    steps: Vec<usize>,
    has_link: bool,
    killed_at: u32,
    change: Change,
}

fn scenario() -> impl Strategy<Value = Scenario> {
    use Change::*;
    let steps = prop::sample::subsequence(Vec::from_iter(0..STEPS.len()), 1..=4).prop_shuffle();
    let change = prop::sample::select(&[Memory, BatchSize, Home, Home, Job, Parameter, Lookup, LookupAndHome][..]);
    (steps, prop::bool::weighted(0.3), 12..50u32, change).prop_map(|(steps, has_link, killed_at, change)| Scenario {
        steps,
        has_link,
        killed_at,
        change,
    })
}

impl Scenario {
    fn mapping(&self, is_changed: bool) -> String {
        let mut text = String::from("params: { Least: 3 }\ncommit: { every: 10 }\nsources:\n");
        text += "  s: { file: in.csv, columns: { id: integer, amount: integer } }\n";
        if self.steps.contains(&JOIN) {
            text += "  regions: { file: regions.csv }\n";
        }
        text += "steps:\n";
        let mut last = String::from("s");
        for step in &self.steps {
            let from = if *step == JOIN { format!("[{last}, regions]") } else { last };
            last = format!("step{step}");
            text += &format!("  {last}: {{ from: {from}, {} }}\n", STEPS[*step].replace("SELF", &last));
            if *step == OWN_TABLE {
                last = "fresh".into();
            }
        }
        let divisor = if is_changed { 13 } else { 17 };
        text += &format!("  last: {{ from: {last}, filter: \"MOD(id, {divisor}) <> 0\" }}\n");
        text += "targets:\n  t: { from: last, connection: dw, table: t }\n";
        if self.has_link {
            text += "  refused: { from: t.rejects, file: refused.csv, only: [id] }\n";
        }
        text.replace("SORT", if is_changed { "desc" } else { "asc" })
    }

    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new(Kind::Sqlite);
        sandbox.db.run(
            "create table t (id integer check (id % 11 <> 0), customer text, amount integer, sk integer, \
             gross integer, clock text, number integer, region text, running integer)",
        );
        let row = |id: usize| {
            let amount = if id.is_multiple_of(29) { 'x'.into() } else { (id * 37 % 41).to_string() };
            format!("{id},c{},{amount}\n", id * 7 % 5)
        };
        sandbox.write("in.csv", format!("id,customer,amount\n{}", (1..=ROWS).map(row).collect::<String>()));
        sandbox.write("regions.csv", "customer,region\nc3,north\nc1,south\nc0,east\nc2,west\nc4,north\nc1,west\n");
        sandbox.write("customers.csv", customers(100));
        sandbox.job(&self.mapping(false));
        sandbox
    }

    /// Makes the change, and gives the flags and variables that go with it.
    fn apply_change(&self, sandbox: &Sandbox) -> &'static str {
        match self.change {
            Change::Job => sandbox.job(&self.mapping(true)),
            Change::Lookup | Change::LookupAndHome => sandbox.write("customers.csv", customers(200)),
            _ => {}
        }
        match self.change {
            Change::Memory => "--memory 512MB",
            Change::BatchSize => "--memory 2KB --batch-rows 3",
            Change::Home | Change::LookupAndHome => "--memory 2KB --home another",
            Change::Parameter => "--memory 2KB --set Least=9",
            Change::Job | Change::Lookup => "--memory 2KB",
        }
    }

    fn must_go_on(&self) -> bool {
        match self.change {
            Change::Memory | Change::BatchSize | Change::Lookup => true,
            Change::Home => !self.has_link && !self.steps.contains(&OWN_TABLE),
            Change::Job | Change::Parameter | Change::LookupAndHome => false,
        }
    }
}

fn customers(first_key: usize) -> String {
    format!("customer,sk\n{}", (0..4).map(|nth| format!("c{nth},{}\n", first_key + nth)).collect::<String>())
}

fn tables(sandbox: &Sandbox) -> Vec<String> {
    let mut rows =
        sandbox.db.rows("select id, customer, amount, sk, gross, number, region, running from t order by rowid");
    rows.extend(sandbox.db.rows("select count(distinct clock) from t"));
    rows.push(sandbox.read("refused.csv"));
    rows
}

const RUN: &str = "rowkeep run job.yaml --run-key k --rejects-ok --json";

#[test]
fn a_run_that_goes_on_after_a_change_is_exact_or_refused() {
    const MOST_CASES: u32 = 60;
    let [went_on, refused] = [Cell::new(0), Cell::new(0)];
    let outcome = TestRunner::new(seeded(MOST_CASES)).run(&scenario(), |scenario| {
        let sandbox = scenario.sandbox();
        let killed = sandbox.sh(&format!("ROWKEEP_FAILPOINT=kill:{} {RUN} --memory 2KB", scenario.killed_at));
        prop_assume!(killed.status == KILLED);
        let before = tables(&sandbox);
        let flags = scenario.apply_change(&sandbox);
        let again = sandbox.sh(&format!("{RUN} {flags}"));
        if again.status != Some(0) {
            prop_assert!(!scenario.must_go_on(), "{}", again.stderr);
            let is_refusal = ["another job", "no longer gives the rows"].iter().any(|why| again.stderr.contains(why));
            prop_assert!(is_refusal, "{}", again.stderr);
            prop_assert_eq!(tables(&sandbox), before);
            refused.set(refused.get() + 1);
            return Ok(());
        }

        // A run's own home has copies of the lookups that it began with.
        let undisturbed = |is_changed: bool| {
            let fresh = scenario.sandbox();
            let flags = if is_changed { scenario.apply_change(&fresh) } else { "" };
            let summary = fresh.sh(&format!("{RUN} {flags}")).expect(0).json();
            (tables(&fresh), summary["rows"].clone())
        };
        let result = (tables(&sandbox), again.json()["rows"].clone());
        if scenario.change != Change::Lookup || result != undisturbed(false) {
            prop_assert_eq!(result, undisturbed(true));
        }
        went_on.set(went_on.get() + 1);
        Ok(())
    });
    outcome.unwrap();
    let fewest = case_count(MOST_CASES) / 6;
    assert!(went_on.get() >= fewest && refused.get() >= fewest, "{went_on:?} went on, {refused:?} were refused");
}
