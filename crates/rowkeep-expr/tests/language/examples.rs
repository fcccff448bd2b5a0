//! The functions' own examples, and the page made from them.

use rowkeep_expr::{Expression, FAMILIES, Function, reference_page};

use crate::aggregation::aggregate;
use crate::support::*;

fn run(function: &Function, text: &str) -> String {
    let (fields, batch) = table(&[("n", "integer", "10, NULL, 30, 20")]);
    let context = context();
    if function.is_aggregate() {
        return aggregate(text, &fields, &batch, &[0; 4]);
    }
    if !["CUME", "MOVING", "VARIABLE"].iter().any(|word| function.name().contains(word)) {
        return constant(text, &context);
    }
    let (array, faults) = Expression::compile(text, scope(&fields, &context)).unwrap().evaluate(&batch).unwrap();
    show(&array, &faults)
}

#[test]
fn every_example_gives_its_result() {
    let functions = FAMILIES.iter().flat_map(|family| family.functions);
    assert!(functions.clone().all(|function| !function.examples.is_empty()));
    check(functions.flat_map(|it| it.examples.iter().map(move |(text, result)| (*text, *result, run(it, text)))));
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    if std::env::var("ROWKEEP_BLESS").is_ok_and(|value| value == "1") {
        std::fs::write(path, reference_page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == reference_page(), "rewrite the page with ROWKEEP_BLESS=1");
}
