use proptest::prelude::*;
use rowkeep_core::DataType;
use rowkeep_expr::{Aggregation, Context, Definition, Scope};
use rowkeep_steps::{Aggregate, Convert, Holder, Join, JoinSide, Rank, Sort, SortKey};

use crate::support::{AMPLE, Row, Setting, Texts, fields, rows, seeded, settings, texts};

/// Each released row's tag and values.
fn run(holder: &mut dyn Holder, inputs: &[&[Row]], setting: Setting) -> Vec<(u64, Texts)> {
    for (input, rows) in inputs.iter().enumerate() {
        for batch in setting.batches(rows) {
            assert!(holder.hold(input, &batch, batch.rows()).unwrap().misfits.is_empty());
        }
    }
    let mut output = Vec::new();
    while let Some(released) = holder.release().unwrap() {
        output.extend(released.tags.iter().enumerate().map(|(row, tag)| (*tag, texts(&released.columns, row))));
    }
    output
}

fn by(column: usize) -> Vec<SortKey> {
    vec![SortKey { column, ..SortKey::default() }]
}

fn join(keeps_unmatched: [bool; 2], setting: Setting) -> Join {
    let side = |keeps_unmatched| JoinSide {
        types: fields().into_iter().map(|field| field.data_type).collect(),
        keys: Convert(vec![(0, None)]),
        keeps_unmatched,
    };
    Join::new(keeps_unmatched.map(side), vec![DataType::BIGINT], vec![(0, [0, 0])], setting.budget())
}

/// The texts of each result's left row and right row.
type Pair<'a> = [Option<&'a str>; 2];

fn nested_loops<'a>(left: &'a [Row], right: &'a [Row], [keeps_left, keeps_right]: [bool; 2]) -> Vec<Pair<'a>> {
    let meet = |one: &Row, other: &Row| one.key.is_some() && one.key == other.key;
    let mut pairs = Vec::new();
    for row in left {
        let before = pairs.len();
        pairs.extend(right.iter().filter(|it| meet(row, it)).map(|it| [Some(&*row.text), Some(&*it.text)]));
        pairs.extend((keeps_left && pairs.len() == before).then_some([Some(&*row.text), None]));
    }
    let unmatched = right.iter().filter(|row| keeps_right && !left.iter().any(|it| meet(it, row)));
    pairs.extend(unmatched.map(|row| [None, Some(&*row.text)]));
    pairs
}

fn aggregate(values: &[&str], setting: Setting) -> Aggregate {
    let definition =
        |text: &&str| Definition { name: text.to_string(), text: text.to_string(), fitter: None, default: None };
    let scope = Scope { columns: &fields(), open: false, context: &Context::default() };
    let compile = || Ok(Aggregation::compile(values.iter().map(definition).collect(), scope).ok().unwrap());
    Aggregate::new(by(0), compile, setting.budget()).unwrap()
}

const VALUES: [&[&str]; 3] = [
    &["SUM(amount)", "STDDEV(amount)", "MEDIAN(amount)", "FIRST(text)", "LAST(n)", "MAX(text)", "text"],
    &["CUME(SUM(amount))", "FIRST(text)"],
    &["SUM(SUM(amount))", "FIRST(MAX(text))"],
];

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_join_gives_what_nested_loops_give(
        left in rows(60), right in rows(600), keeps in any::<[bool; 2]>(), setting in settings(),
    ) {
        let mut in_memory = join(keeps, AMPLE);
        let expected = run(&mut in_memory, &[&left, &right], AMPLE);
        let pairs: Vec<Pair> = expected.iter().map(|(_, row)| [row[3].as_deref(), row[6].as_deref()]).collect();
        prop_assert!(pairs == nested_loops(&left, &right, keeps));

        let mut spilled = join(keeps, setting);
        prop_assert!(run(&mut spilled, &[&left, &right], setting) == expected);
        prop_assert_eq!(spilled.unmatched.get(), in_memory.unmatched.get());
    }

    #[test]
    fn a_join_of_the_first_edition_keeps_its_order_under_another_budget(
        left in rows(60), right in rows(200), first in settings(), later in settings(),
    ) {
        let output = |setting| {
            let mut join = join([true; 2], setting);
            join.first_edition_budget = Some(first.bytes);
            run(&mut join, &[&left, &right], setting)
        };
        prop_assert!(output(later) == output(first));
    }

    #[test]
    fn an_aggregate_gives_the_same_values(rows in rows(400), setting in settings()) {
        for values in VALUES {
            let output = |setting| run(&mut aggregate(values, setting), &[&rows], setting);
            prop_assert!(output(setting) == output(AMPLE), "{values:?}");
        }
    }

    #[test]
    fn sorts_and_ranks_break_ties_alike(rows in rows(400), setting in settings()) {
        let outputs = |setting: Setting| {
            let holders: [Box<dyn Holder>; 3] = [
                Box::new(Sort::new(by(0), false, setting.budget())),
                Box::new(Sort::new(by(0), true, setting.budget())),
                Box::new(Rank::new(by(0), by(1), 3, setting.budget())),
            ];
            holders.map(|mut holder| run(holder.as_mut(), &[&rows], setting))
        };
        prop_assert!(outputs(setting) == outputs(AMPLE));

        let mut expected: Vec<u64> = (1..=rows.len() as u64).collect();
        expected.sort_by_key(|number| rows[*number as usize - 1].key.unwrap_or(i64::MAX));
        prop_assert_eq!(outputs(setting)[0].iter().map(|(tag, _)| *tag).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_running_total_of_the_first_edition_is_refused_if_it_spills_from_other_batches() {
    let row = |key| Row { key: Some(key), number: None, amount: 1.0, text: String::new() };
    let batches = Setting { batch_rows: 1, ..AMPLE }.batches(&[row(1), row(2)]);
    for (bytes, has_same_batches, goes_on) in [(1 << 20, false, true), (0, true, true), (0, false, false)] {
        let mut aggregate = aggregate(&["CUME(SUM(amount))"], AMPLE);
        aggregate.follow_first_edition(bytes, has_same_batches);
        let has_held = batches.iter().all(|batch| aggregate.hold(0, batch, batch.rows()).is_ok());
        assert_eq!(has_held && aggregate.release().is_ok(), goes_on);
    }
}

/// The order is the one that the first release gave these rows under this budget.
#[test]
fn a_join_of_the_first_edition_gives_partition_after_partition() {
    let row = |key| Row { key: Some(key), number: None, amount: 0.0, text: String::new() };
    let rows: Vec<Row> = (1..=12).map(row).collect();
    let mut join = join([false; 2], AMPLE);
    join.first_edition_budget = Some(1000);
    let keys: Vec<u64> = run(&mut join, &[&rows, &rows], AMPLE).into_iter().map(|(tag, _)| tag).collect();
    assert_eq!(keys, [9, 10, 12, 3, 4, 8, 1, 6, 11, 2, 5, 7]);
}

#[test]
fn the_first_group_to_come_is_the_one_that_aborts() {
    let row = |key| Row { key: Some(key), number: None, amount: 0.0, text: String::new() };
    let rows: Vec<Row> = (1..=40).rev().map(row).collect();
    for (bytes, threads) in [(1 << 20, 1), (1 << 20, 7), (0, 2)] {
        let setting = Setting { bytes, batch_rows: 3, threads };
        let mut aggregate = aggregate(&["IIF(MAX(k) < 30, ABORT('group ' || MAX(k)), 1)"], setting);
        setting.batches(&rows).iter().for_each(|batch| _ = aggregate.hold(0, batch, batch.rows()).unwrap());
        assert_eq!(aggregate.release().err().unwrap().to_string(), "group 29");
    }
}
