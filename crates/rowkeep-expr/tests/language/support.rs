//! Builds batches from text, and shows results as text.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use rowkeep_core::fit::{Faults, Fitter};
use rowkeep_core::{Batch, Column, DataType, Field, Values};
use rowkeep_expr::{Context, Definition, Keep, Scope, Variable, Variables, evaluate_constant};

pub fn context() -> Context {
    let variable =
        Variable { name: "$$V".into(), data_type: DataType::BIGINT, start: Some("15".into()), keep: Keep::Max };
    let variables = Arc::new(Variables::new(vec![variable]).unwrap());
    Context { variables, high_precision: true, started: 1_710_498_645_500_000, ..Context::default() }
}

pub fn scope<'a>(columns: &'a [Field], context: &'a Context) -> Scope<'a> {
    Scope { columns, open: false, context }
}

fn fitter(name: &str, data_type: &str) -> Fitter {
    Fitter::new(Column::new(name, data_type.parse().unwrap()))
}

/// Each column is a name, a type and values set off by commas.
pub fn table(columns: &[(&str, &str, &str)]) -> (Vec<Field>, Batch) {
    let (fields, arrays) = columns
        .iter()
        .map(|(name, data_type, values)| {
            let texts: StringViewArray =
                values.split(", ").map(|text| Some(text).filter(|text| *text != "NULL")).collect();
            let fitted = fitter(name, data_type).fit(&(Arc::new(texts) as ArrayRef));
            assert_eq!(fitted.misfits, []);
            (Field::new(*name, data_type.parse().unwrap()), fitted.array)
        })
        .unzip();
    (fields, Batch::of_inserts(arrays))
}

/// Reads `name [type]: expression [else default]`.
pub fn definitions(lines: &[&str]) -> Vec<Definition> {
    let definition = |line: &&str| {
        let (head, body) = line.split_once(": ").unwrap();
        let (name, fitter) = head.split_once(' ').map_or((head, None), |(name, of)| (name, Some(fitter(name, of))));
        let (text, default) = body.split_once(" else ").map_or((body, None), |(text, it)| (text, Some(it.into())));
        Definition { name: name.into(), text: text.into(), fitter, default }
    };
    lines.iter().map(definition).collect()
}

/// A rejected row shows as a `!` for each of its faults.
pub fn show(array: &ArrayRef, faults: &Faults) -> String {
    let cell = |row| match faults.misfits.iter().filter(|misfit| misfit.position == row).count() {
        0 => Values::new(array.as_ref()).get(row).to_string(),
        count => "!".repeat(count),
    };
    (0..array.len()).map(cell).collect::<Vec<_>>().join(", ")
}

pub fn constant(text: &str, context: &Context) -> String {
    match evaluate_constant(text, context) {
        Ok(Ok(value)) => value.text.unwrap_or("NULL".into()),
        Ok(Err(message)) => format!("error: {message}"),
        Err(mistakes) => format!("mistake: {}", mistakes[0].message),
    }
}

/// Takes cases with what they should give and what they gave, and reports all that differ.
pub fn check<'a>(results: impl IntoIterator<Item = (&'a str, &'a str, String)>) {
    let wrong: Vec<_> = results.into_iter().filter(|(_, wanted, found)| wanted != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
