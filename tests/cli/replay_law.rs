//! On random mappings: a replay gives what a run over the corrected input would have given, or changes nothing.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rowkeep_testkit::Kind;
use serde_json::Value;

use crate::sandbox::{Sandbox, case_count, seeded};

/// Each step keeps the columns `id` and `amount`, and says whether a row can be run through it again.
const STEPS: [(&str, bool); 10] = [
    ("lookup: { source: { file: customers.csv }, on: { customer: customer }, return: [sk] }", true),
    ("expression: { gross: amount * 2, label: \"customer || '-' || id\" }", true),
    ("expression: { amount: amount * 10 }", true),
    ("expression: { share: 120 / amount }", true),
    ("filter: \"amount <> 70 AND amount <> 7\"", true),
    ("sort: { by: [amount desc] }", true),
    ("sequence: { column: number }", true),
    ("expression: { customer: LOWER(customer) }", true),
    ("lookup: { source: { file: tags.csv }, on: { kind: kind }, return: [tag], multiple: all }", false),
    ("expression: { running: CUME(amount) }", false),
];
const FILTER: usize = 4;
const SORT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    OneTarget,
    Routed,
    /// A second target takes the ids from the last step, or from the source.
    IdsAtEnd,
    IdsAtSource,
    /// A second target takes all columns, so a correction leaves it stale unless it has refused the row too.
    Twins,
    RawCopy,
}

/// A row, and what is wrong with it.
#[derive(Clone, Debug)]
struct Line {
    customer: &'static str,
    amount: u8,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug)]
enum Flaw {
    Amount(&'static str),
    /// With a wrong customer, too, which only the correction of the amount brings to light.
    AmountAndCustomer,
}

#[derive(Clone, Debug)]
struct Scenario {
    steps: Vec<usize>,
    shape: Shape,
    lines: Vec<Line>,
    batch_rows: u64,
}

fn scenario() -> impl Strategy<Value = Scenario> {
    use Shape::*;
    let flaw =
        prop_oneof![prop::sample::select(&["x", "-3", "0"][..]).prop_map(Flaw::Amount), Just(Flaw::AmountAndCustomer)];
    let line = (prop::sample::select(&["a", "b", "c"][..]), 1..12u8, prop::option::weighted(0.4, flaw));
    let lines = prop::collection::vec(line.prop_map(|(customer, amount, flaw)| Line { customer, amount, flaw }), 4..14);
    let steps = prop::sample::subsequence(Vec::from_iter(0..STEPS.len()), 1..=4).prop_shuffle();
    let shape = prop::sample::select(&[OneTarget, OneTarget, Routed, IdsAtEnd, IdsAtSource, Twins, RawCopy][..]);
    (steps, shape, lines, prop::sample::select(&[1, 3, 1000][..]))
        .prop_map(|(steps, shape, lines, batch_rows)| Scenario { steps, shape, lines, batch_rows })
}

const COLUMNS: &str = "id, customer, amount, sk, gross, label, share, tag, running";

impl Scenario {
    fn mapping(&self) -> String {
        let mut text =
            String::from("sources: { s: { file: in.csv, columns: { id: integer, amount: integer } } }\nsteps:\n");
        let mut last = String::from("s");
        for step in &self.steps {
            text += &format!("  step{step}: {{ from: {last}, {} }}\n", STEPS[*step].0);
            last = format!("step{step}");
        }
        let (first, second) = match self.shape {
            Shape::OneTarget => (last, None),
            Shape::Routed => {
                text += &format!("  split: {{ from: {last}, router: {{ large: amount > 5 }} }}\n");
                ("split.default".into(), Some("split.large, table: other".into()))
            }
            Shape::IdsAtEnd => (last.clone(), Some(format!("{last}, table: ids"))),
            Shape::IdsAtSource => (last, Some("s, table: ids".into())),
            Shape::Twins => (last.clone(), Some(format!("{last}, table: other"))),
            Shape::RawCopy => (last, Some("s, table: raw".into())),
        };
        text += &format!("targets:\n  t: {{ from: {first}, connection: dw, table: t }}\n");
        text + &second.map(|rest| format!("  u: {{ connection: dw, from: {rest} }}\n")).unwrap_or_default()
    }

    /// A sandbox in which the mapping has run, with the lines that `is_corrected` chooses as they should be.
    fn after_run(&self, is_corrected: &dyn Fn(usize) -> bool) -> Sandbox {
        let sandbox = Sandbox::new(Kind::Sqlite).with("ROWKEEP_BATCH_ROWS", self.batch_rows);
        let columns = "id integer, customer text, amount integer check (amount > 0), sk integer, gross integer, \
                       label text, share real, tag text, running integer, number integer";
        sandbox.db.run(&format!(
            "create table t ({columns}); create table other ({columns}); create table ids (id integer, number integer);
             create table raw (id integer, customer text, amount integer)"
        ));
        let line = |(at, line): (usize, &Line)| {
            let (customer, amount) = match line.flaw.filter(|_| !is_corrected(at)) {
                None => (line.customer, line.amount.to_string()),
                Some(Flaw::Amount(text)) => (line.customer, text.into()),
                Some(Flaw::AmountAndCustomer) => ("z", "-1".into()),
            };
            format!("{at},{customer},{amount},k\n")
        };
        let lines: String = self.lines.iter().enumerate().map(line).collect();
        sandbox.write("in.csv", format!("id,customer,amount,kind\n{lines}"));
        sandbox.write("customers.csv", "customer,sk\na,1\nb,2\nc,3\nz,9\n");
        sandbox.write("tags.csv", "kind,tag\nk,red\nk,green\n");
        sandbox.job(&self.mapping());
        sandbox.rowkeep("run job.yaml --rejects-ok").expect(0);
        sandbox
    }

    /// Corrects the source's values in each reject, where its fix file has them.
    fn fix_file(&self, rejects: &[Value]) -> String {
        let has = |name: &str| rejects.iter().any(|reject| reject["values"].get(name).is_some());
        let headings: Vec<&str> =
            ["customer", "s.customer", "amount", "s.amount"].into_iter().filter(|it| has(it)).collect();
        let mut text = format!("reject_id,{}\n", headings.join(","));
        for reject in rejects {
            let values = &reject["values"];
            let line = &self.lines[line_of(reject)];
            let cell = |heading: &&str| {
                let is_source = values.get(format!("s.{heading}")).is_none();
                match heading.trim_start_matches("s.") {
                    _ if !is_source => values[heading].as_str().unwrap_or_default().to_string(),
                    "customer" => line.customer.into(),
                    _ => line.amount.to_string(),
                }
            };
            text += &format!("1-{},{}\n", reject["id"], headings.iter().map(cell).collect::<Vec<_>>().join(","));
        }
        text
    }

    fn must_be_replayed(&self) -> bool {
        let is_repeatable = self.steps.iter().all(|step| STEPS[*step].1);
        let leaves_no_other_stale =
            matches!(self.shape, Shape::OneTarget | Shape::Routed | Shape::IdsAtEnd | Shape::Twins)
                || self.shape == Shape::IdsAtSource && !self.steps.contains(&SORT);
        // A row that a filter now drops is stale where its id has been loaded.
        is_repeatable && leaves_no_other_stale && (self.shape != Shape::IdsAtEnd || !self.steps.contains(&FILTER))
    }
}

fn line_of(reject: &Value) -> usize {
    reject["line"].as_u64().unwrap() as usize - 2
}

fn tables(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let rows =
        |columns: &str, table: &str| sandbox.db.rows(&format!("select {columns} from {table} order by {columns}"));
    // Surrogate keys may differ from those of a run, but not between the targets of one row.
    let strays =
        "select count(*) from t where number is not null and id in (select id from ids where number is not null)
                  and (id, number) not in (select id, number from ids)";
    let repeats = "select count(number) - count(distinct number || coalesce(tag, '')) from t";
    let checks = [strays, repeats].map(|query| sandbox.db.rows(query)).concat();
    vec![rows(COLUMNS, "t"), rows(COLUMNS, "other"), rows("id", "ids"), rows("id, customer, amount", "raw"), checks]
}

#[test]
fn a_replay_gives_what_a_run_over_the_corrected_input_gives_or_refuses() {
    const MOST_CASES: u32 = 120;
    let [replayed, refused] = [Cell::new(0), Cell::new(0)];
    let outcome = TestRunner::new(seeded(MOST_CASES)).run(&scenario(), |scenario| {
        let sandbox = scenario.after_run(&|_| false);
        let rejects = sandbox.rejects(1);
        prop_assume!(!rejects.is_empty());
        let before = tables(&sandbox);
        sandbox.write("fix.csv", scenario.fix_file(&rejects));
        let replay = sandbox.rowkeep("replay 1 fix.csv");
        if replay.status != Some(0) {
            prop_assert!(!scenario.must_be_replayed(), "{}{}", replay.stdout, replay.stderr);
            prop_assert!(replay.stderr.contains("can't be replayed"), "{}{}", replay.stdout, replay.stderr);
            prop_assert_eq!(tables(&sandbox), before);
            refused.set(refused.get() + 1);
            return Ok(());
        }
        // Beyond a step that can't be run again, a fix file has only what was derived from a source's value.
        if replay.stdout.contains("was set by hand") {
            prop_assert!(!scenario.must_be_replayed(), "{}", replay.stdout);
            return Ok(());
        }
        let corrected = scenario.after_run(&|at| rejects.iter().any(|reject| line_of(reject) == at));
        prop_assert_eq!(tables(&sandbox), tables(&corrected), "{}", replay.stdout);
        sandbox.rowkeep("replay 1 fix.csv").expect(0);
        prop_assert_eq!(tables(&sandbox), tables(&corrected));
        replayed.set(replayed.get() + 1);
        Ok(())
    });
    outcome.unwrap();
    let cases = case_count(MOST_CASES);
    assert!(
        replayed.get() >= cases / 3 && refused.get() >= cases / 12,
        "{replayed:?} were replayed, {refused:?} refused"
    );
}
