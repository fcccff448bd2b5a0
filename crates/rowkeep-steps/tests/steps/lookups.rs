use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use rowkeep_core::DataType;
use rowkeep_steps::{Append, CacheRules, Convert, DynamicLookup, Layout, Lookup, LookupTable, Pick, RowValues, Step};

use crate::support::{AMPLE, Row, Setting, Texts, rows, seeded, settings, texts};

/// A column of both sides, and how the table's value may stand to ours.
type Test = (usize, &'static [Ordering]);

const CONDITIONS: [&[Test]; 6] = [
    &[(0, &[Equal])],
    &[(0, &[Equal]), (1, &[Equal])],
    &[(0, &[Equal]), (1, &[Less, Equal])],
    &[(1, &[Greater]), (0, &[Equal])],
    &[(0, &[Equal]), (1, &[Less, Greater])],
    &[(0, &[Less, Equal]), (1, &[Greater, Equal])],
];
const PICKS: [Pick; 4] = [Pick::First, Pick::Last, Pick::All, Pick::Error];
const TEXT: usize = 3;

/// It returns the text.
fn table(rows: &[Row], tests: &[Test], pick: Pick, in_source_order: bool, setting: Setting) -> Arc<LookupTable> {
    let layout = Layout {
        types: tests.iter().map(|_| DataType::BIGINT).chain([DataType::TEXT]).collect(),
        tests: tests.iter().map(|(_, holds_if)| holds_if.to_vec()).collect(),
        ignore_case: false,
        in_source_order,
    };
    let table = LookupTable::new("l", layout, pick, setting.budget());
    let columns = || tests.iter().map(|(column, _)| *column).chain([TEXT]);
    let batches = setting.batches(rows);
    table.load(batches.iter().map(|batch| Ok(columns().map(|at| batch.columns()[at].clone()).collect()))).unwrap();
    Arc::new(table)
}

fn probe(columns: impl IntoIterator<Item = usize>) -> RowValues {
    RowValues { append: Append(Vec::new()), convert: Convert(columns.into_iter().map(|at| (at, None)).collect()) }
}

/// Each output row's number, and the values that the step has added.
fn run(step: &mut dyn Step, rows: &[Row], setting: Setting) -> Vec<(u64, Texts)> {
    let mut output = Vec::new();
    for batch in setting.batches(rows) {
        let growth = step.growth(&batch).unwrap();
        let given = step.apply(&batch).unwrap().outputs.remove(0);
        assert!(given.len() <= growth.map_or(batch.len(), |growth| growth.copies.iter().sum()));
        output.extend(given.rows().iter().enumerate().map(|(at, row)| (*row, texts(&given.columns()[TEXT + 1..], at))));
    }
    output
}

fn by_scanning(table: &[Row], ours: &[Row], tests: &[Test], pick: Pick, in_source_order: bool) -> Vec<(u64, Texts)> {
    let value = |row: &Row, column: usize| [row.key, row.number][column];
    let mut output = Vec::new();
    for (number, row) in (1..).zip(ours) {
        let passes = |theirs: &Row, (column, holds_if): &Test| match (value(theirs, *column), value(row, *column)) {
            (Some(theirs), Some(ours)) => holds_if.contains(&theirs.cmp(&ours)),
            (theirs, ours) => theirs == ours && *holds_if == [Equal],
        };
        let mut matches: Vec<&Row> = table.iter().filter(|it| tests.iter().all(|test| passes(it, test))).collect();
        if !in_source_order {
            matches.sort_by_key(|it| tests.iter().map(|(column, _)| value(it, *column)).collect::<Vec<_>>());
        }
        let picked = match pick {
            _ if matches.is_empty() => {
                output.push((number, vec![None]));
                continue;
            }
            Pick::Error if matches.len() > 1 => &[],
            Pick::First => &matches[..1],
            Pick::Last => &matches[matches.len() - 1..],
            Pick::All | Pick::Error => &matches[..],
        };
        output.extend(picked.iter().map(|it| (number, vec![Some(it.text.clone())])));
    }
    output
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_lookup_finds_what_a_scan_finds(
        theirs in rows(300),
        ours in rows(40),
        tests in select(&CONDITIONS[..]),
        in_source_order in any::<bool>(),
        setting in settings(),
    ) {
        for pick in PICKS {
            let expected = by_scanning(&theirs, &ours, tests, pick, in_source_order);
            for setting in [AMPLE, setting] {
                let table = table(&theirs, tests, pick, in_source_order, setting);
                let probe = probe(tests.iter().map(|(column, _)| *column));
                let mut lookup = Lookup { table, probe, defaults: Vec::new() };
                prop_assert!(run(&mut lookup, &ours, setting) == expected);
            }
        }
    }

    #[test]
    fn a_dynamic_lookup_remembers_the_same(
        theirs in rows(30), ours in rows(200), old_values in any::<bool>(), setting in settings(),
    ) {
        let output = |setting: Setting| {
            let rules = CacheRules {
                fed: vec![(0, true)],
                sequence: None,
                returned: 1,
                insert_else_update: true,
                update_else_insert: false,
                ignore_nulls: false,
                old_values,
            };
            let table = table(&theirs, CONDITIONS[0], Pick::Last, false, setting);
            run(&mut DynamicLookup::new(table, probe([0]), probe([TEXT]), None, rules, setting.budget()), &ours, setting)
        };
        prop_assert!(output(setting) == output(AMPLE));
    }
}
