//! What the planner decides for the engine.

use rowkeep_core::DataType;
use rowkeep_plan::Rebuild;

use crate::world::{chain, planned};

const LOOKUP: &str = "source: { file: in.csv }, on: { kind: kind }, return: [other: id]";

#[test]
fn only_a_step_that_remembers_nothing_is_stateless() {
    let steps = [
        ("expression: { gross: amount * 2 }", true),
        ("expression: { gross: net + 1 }, variables: { net: amount * 2 }", true),
        ("filter: amount > 0", true),
        (&format!("lookup: {{ {LOOKUP} }}"), true),
        (&format!("lookup: {{ {LOOKUP}, default: {{ other: TO_CHAR(CUME(amount)) }} }}"), false),
        ("expression: { seen: so_far }, variables: { so_far: so_far + amount }", false),
        ("expression: { running: CUME(amount) }", false),
        ("filter: RAND(1) > 0.5", false),
        ("expression: { most: \"SETMAXVARIABLE($$total, id)\" }", false),
        ("sequence: { column: number }", false),
        ("sort: { by: [id] }", false),
        ("transaction_control: TC_COMMIT_AFTER", false),
    ];
    for (step, is_stateless) in steps {
        let plan = planned(&chain(&[step], ""));
        assert_eq!(plan.stages.iter().find(|stage| stage.name == "s1").unwrap().is_stateless, is_stateless, "{step}");
    }
    assert!(!planned(&chain(&[], "map: { amount: CUME(amount) }")).stages[1].is_stateless);
}

#[test]
fn stages_that_share_a_sequence_or_a_variable_depend_on_where_batches_end() {
    let sets = "expression: { most: \"SETMAXVARIABLE($$total, id)\" }";
    let mappings: [(&[&str], bool); 4] = [
        (&["sequence: { column: a }", "sequence: { column: b }"], false),
        (&["sequence: { column: a, name: both }", "sequence: { column: b, name: both }"], true),
        (&[sets, "sort: { by: [id] }"], false),
        (&[sets, sets], true),
    ];
    for (steps, depends) in mappings {
        assert_eq!(planned(&chain(steps, "")).depends_on_batch_ends(), depends, "{steps:?}");
    }
}

#[test]
fn a_column_is_read_typed_only_if_it_keeps_its_own_type() {
    let types = |source: &str| {
        let plan =
            planned(&format!("sources: {{ s: {{ {source} }} }}\ntargets: {{ t: {{ from: s, file: out.csv }} }}"));
        plan.inputs[0].types.clone()
    };
    let amount = Some(DataType::exact(10, 2));
    assert_eq!(types("connection: dw, table: u"), [Some(DataType::BIGINT), None, amount.clone()]);
    assert_eq!(types("connection: dw, table: u, columns: { id: text }"), [None, None, amount]);
    assert_eq!(types("file: in.csv, columns: { id: bigint }"), [None, None, None]);
}

#[test]
fn a_rebuild_is_possible_only_for_inserts_in_one_transaction() {
    let rebuild = |keys: &str, more: &str| planned(&format!("{}\n{more}", chain(&[], keys))).stages[1].once.rebuild;
    assert_eq!(rebuild("rebuild: true", ""), Rebuild::Yes);
    assert_eq!(rebuild("", ""), Rebuild::Possible);
    assert_eq!(rebuild("mode: upsert", ""), Rebuild::No);
    assert_eq!(rebuild("", "commit: { every: 10 }"), Rebuild::No);
}
