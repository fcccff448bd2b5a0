//! A plan is a value: it can be compared, stored, changed and started more than once.

use rowkeep_core::threads::Threads;
use rowkeep_plan::{Destination, Once, Plan};

use crate::world::planned;

const EVERYTHING: &str = "
sources:
  file: { file: in.csv, columns: { id: bigint, amount: integer } }
  table: { connection: other, table: u, pre_sql: delete from log }
steps:
  computed: { from: file, expression: { gross: amount * 1.25, day: SYSDATE } }
  looked: { from: computed, lookup: { source: { file: in.csv }, on: { kind: kind }, return: [other: id] } }
  numbered: { from: looked, sequence: { column: number } }
  joined: { from: [numbered, table], join: { on: { id: id } }, select: [id, kind: numbered.kind, gross] }
  summed: { from: joined, aggregate: { group_by: [kind], values: { id: MAX(id), amount: SUM(gross) } } }
  sorted: { from: summed, sort: { by: [amount desc] } }
targets:
  t: { from: sorted, connection: dw, table: t, truncate: true, post_sql: analyze t }
  copy: { from: sorted, file: out.csv, footer_command: date }
commit: { every: 100 }";

fn json(value: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap()
}

fn does_nothing_once(plan: &Plan) -> bool {
    plan.stages.iter().all(|stage| json(&stage.once) == json(&Once::default()))
}

#[test]
fn the_same_job_and_answers_give_the_same_digest_and_a_change_gives_another() {
    let digest = |mapping: &str| planned(mapping).digest().unwrap();
    assert_eq!(digest(EVERYTHING), digest(EVERYTHING));
    for (old, new) in [("1.25", "1.26"), ("amount desc", "amount"), ("every: 100", "every: 101"), ("out.csv", "o.csv")]
    {
        assert_ne!(digest(&EVERYTHING.replace(old, new)), digest(EVERYTHING), "{new}");
    }
}

#[test]
fn a_stored_plan_is_the_same_and_can_be_started_twice() {
    let plan = planned(EVERYTHING);
    let stored: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
    assert_eq!(stored.digest().unwrap(), plan.digest().unwrap());
    for _ in 0..2 {
        let state = stored.start(&Threads::ONE).unwrap();
        for (at, stage) in stored.stages.iter().enumerate() {
            assert_eq!(state.operator(&stored, at).unwrap().is_some(), stage.operator.is_some(), "{}", stage.name);
        }
    }
}

#[test]
fn a_replay_adds_in_one_transaction_and_reads_only_lookups() {
    let whole = planned(EVERYTHING);
    assert!(!does_nothing_once(&whole));
    let replay = whole.for_replay().unwrap();
    assert!(does_nothing_once(&replay));
    assert!(!replay.commits_in_parts());
    assert_eq!(replay.inputs.iter().map(|input| input.lookup).collect::<Vec<_>>(), [Some(0)]);
    let replaces = |destination: &Destination| matches!(destination, Destination::File(file) if file.is_replaced());
    assert!(!replay.targets().any(|(_, target)| replaces(&target.destination)));
}

#[test]
fn a_part_writes_its_piece_and_leaves_the_rest_to_its_run() {
    let part = planned(EVERYTHING).for_part("/scratch".into(), |_| Some("/pieces/1".into()));
    assert!(does_nothing_once(&part));
    let paths = part.targets().filter_map(|(_, target)| match &target.destination {
        Destination::File(file) => file.path.to_str(),
        Destination::Table(_) => None,
    });
    assert_eq!(paths.collect::<Vec<_>>(), ["/pieces/1"]);
}

#[test]
fn a_dry_run_keeps_only_what_a_rollback_undoes() {
    let dry = planned(EVERYTHING).for_dry_run();
    let once = |name: &str| &dry.stages.iter().find(|stage| stage.name == name).unwrap().once;
    assert!(once("table").pre_sql.is_none() && once("copy").footer.is_none());
    assert!(once("t").truncate.is_some() && once("t").post_sql.is_some());
}
