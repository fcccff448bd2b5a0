//! Words for what a target's columns may have got wrong.

use indexmap::IndexMap;
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Column, names};

use crate::infer::Guess;
use crate::matching::listed;
use crate::planner::Planner;
use crate::schema::Col;

/// The warnings for a new target's columns. Those that the same flags would type share one.
pub(crate) fn of_inference(guesses: Vec<(String, Guess)>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut untyped: IndexMap<String, (String, Vec<String>)> = IndexMap::new();
    for (column, guess) in guesses {
        match guess {
            Guess::LeftAsText { value, flags } => untyped.entry(flags).or_insert((value, Vec::new())).1.push(column),
            Guess::FlagDefeated { value, flag } => warnings.push(format!(
                "{flag} was not applied to {column}, since it can't read '{}'; --null makes that value NULL, and a \
                 type in --columns has it rejected",
                names::one_line(&value)
            )),
            Guess::Stray { value } => warnings.push(format!(
                "'{}' makes {column} text, although its other first values have a type; --null makes that value NULL, \
                 and a type in --columns has it rejected",
                names::one_line(&value)
            )),
            Guess::LastRow { value } => warnings.push(format!(
                "only '{}' in the last row makes {column} text; if that row is a footer, --skip-footer 1 leaves it out",
                names::one_line(&value)
            )),
            Guess::MixedDates { day_first, month_first } => warnings.push(format!(
                "{column} is text, since it has the day first in '{day_first}' and the month first in '{month_first}'; \
                 with --columns and --date-format, one kind loads and the other is rejected"
            )),
            Guess::Folded { one, other } => warnings.push(format!(
                "'{one}' and '{other}' in {column} were read as one number; if they are codes, declare it as text with --columns"
            )),
        }
    }
    warnings.extend(untyped.into_iter().map(|(flags, (value, columns))| {
        let columns = listed(&Vec::from_iter(columns.iter().map(String::as_str)));
        format!("values such as '{value}' were read as text, in {columns}; {flags} would give them a type")
    }));
    warnings
}

impl Planner<'_> {
    /// A warning if text is about to be read in a way that its source's keys don't reach.
    pub fn misreading(&self, field: &Col, column: &Column) -> Option<String> {
        let name = &field.field.name;
        if !field.field.data_type.is_text() {
            return None;
        }
        let Some((source, at)) = field.origin else {
            let source = self.sources.iter().find(|source| source.spec.decimal == Some(DecimalMark::Comma))?;
            return column.data_type.is_number().then(|| {
                format!(
                    "{name} is computed text, so it is read with a decimal point although {} has a comma; \
                     PARSE_NUMBER({name}, SCALE, ',') reads it as the source would",
                    source.name
                )
            });
        };
        let source = &self.sources[source];
        let has_quotes = source.spec.needs.type_of(&source.pins.fields.get(at)?.name).is_some_and(|it| it.is_json());
        (source.spec.format().is_json() && column.data_type.is_json() && !has_quotes).then(|| {
            format!(
                "the strings in {name} are taken for JSON text, so \"true\" becomes a boolean; declare {name} as json in \
                 the source's columns to keep them strings"
            )
        })
    }
}
