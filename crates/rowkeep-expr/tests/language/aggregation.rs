//! Aggregates over several groups.

use rowkeep_core::{Batch, Field};
use rowkeep_expr::Aggregation;

use crate::support::*;

fn run(aggregation: &mut Aggregation, batch: &Batch, groups: &[u32]) -> (Batch, String) {
    for row in 0..batch.len() {
        let (arguments, _) = aggregation.arguments(&batch.slice(row..row + 1)).unwrap();
        aggregation.accumulate(&arguments, &groups[row..=row], groups[row] as usize + 1).unwrap();
    }
    let (arrays, faults) = aggregation.finish().unwrap();
    assert_eq!(aggregation.bytes(), 0);
    assert!(arrays.iter().zip(aggregation.fields()).all(|(it, field)| *it.data_type() == field.data_type.arrow()));
    let shown = show(&arrays[0], &faults);
    (Batch::of_inserts(arrays), shown)
}

pub fn aggregate(text: &str, fields: &[Field], batch: &Batch, groups: &[u32]) -> String {
    let mut inner = Aggregation::compile(definitions(&[&format!("out: {text}")]), scope(fields, &context())).unwrap();
    let (results, shown) = run(&mut inner, batch, groups);
    inner.take_outer().map_or(shown, |mut outer| run(&mut outer, &results, &vec![0; results.len()]).1)
}

#[test]
fn each_group_gets_its_value() {
    let (fields, batch) = table(&[
        ("price", "numeric(4,2)", "1.50, 4.00, 2.25, NULL"),
        ("name", "text", "pear, fig, apple, NULL"),
        ("day", "date", "2024-01-02, 2024-01-03, 2024-01-01, NULL"),
        ("wide", "numeric", "9, 1, 10, 2"),
    ]);
    let cases = [
        ("SUM(price)", "3.75, 4.00"),
        ("'' || AVG(price)", "1.875, 4"),
        ("MIN(name)", "apple, fig"),
        ("MAX(day)", "2024-01-02, 2024-01-03"),
        ("'' || MAX(wide)", "10, 2"),
        ("name", "apple, NULL"),
        ("SUM(price) + price", "6.00, NULL"),
        ("5 % (COUNT(name) - 1)", "0, !"),
        ("SUM(9223372036854775807)", "!, !"),
        ("MAX(SUM(price))", "4.00"),
    ];
    check(cases.map(|(text, wanted)| (text, wanted, aggregate(text, &fields, &batch, &[0, 1, 0, 1]))));
}

#[test]
fn nesting_has_its_rules() {
    for values in [&["a: MAX(SUM(1))", "b: SUM(1)"][..], &["a: MAX(MIN(SUM(1)))"]] {
        assert!(Aggregation::compile(definitions(values), scope(&[], &context())).is_err());
    }
}
