//! A look at the sheets before they are read: how each column spells the numbers that are typed as text, and which
//! blank headers have values under them.

use std::collections::HashMap;

use rowkeep_core::fix::Cell;
use rowkeep_core::parse::{DecimalMark, NumberEvidence, Verdict};
use rowkeep_core::{Context, Result, names};

use super::WorkbookOptions;
use super::sheet::Sheet;
use crate::Input;

/// As many as a delimited file's spellings are settled by.
const MOST_ROWS: usize = 100_000;

#[derive(Default)]
pub struct Survey {
    /// By the folded name of the column.
    text_numbers: HashMap<String, NumberEvidence>,
    /// In the first sheet.
    pub filled_blanks: Vec<usize>,
}

impl Survey {
    pub fn of(inputs: &[Input], options: &WorkbookOptions) -> Result<Survey> {
        let mut survey = Survey::default();
        let needs_marks = options.spelling.decimal.is_none() && options.needs.decimal_commas.is_none();
        let needs_blanks = options.needs.takes_any_column && !options.ignore_extra;
        let wanted = if needs_marks { inputs.len() } else { needs_blanks.into() };
        for (at, input) in inputs.iter().enumerate().take(wanted) {
            let filled = survey.see(input, options).context(|| input.reading())?;
            if at == 0 && needs_blanks {
                survey.filled_blanks = filled;
            }
        }
        if !needs_marks {
            survey.text_numbers.clear();
        }
        Ok(survey)
    }

    /// It gives the blank headers that have values.
    fn see(&mut self, input: &Input, options: &WorkbookOptions) -> Result<Vec<usize>> {
        let mut sheet = Sheet::open(input, options, &[], None)?;
        let key = |(at, name): (usize, &String)| {
            if name.is_empty() { format!("column_{}", at + 1) } else { names::fold(name) }
        };
        let keys: Vec<String> = sheet.header.iter().enumerate().map(key).collect();
        let may_be_number = |key: &String| options.needs.type_of(key).is_none_or(|known| known.is_number());
        let are_watched: Vec<bool> = keys.iter().map(may_be_number).collect();
        let mut is_filled = vec![false; keys.len()];
        for _ in 0..MOST_ROWS {
            let Some((_, row)) = sheet.next_row()? else { break };
            for (&column, cell) in row.range(..keys.len()) {
                is_filled[column] |= sheet.text(&row, column).is_some();
                if let (Ok(Cell::Text(text)), true) = (cell, are_watched[column])
                    && text.contains(['.', ','])
                {
                    let evidence = self.text_numbers.entry(keys[column].clone()).or_default();
                    evidence.see(&options.spelling.without_unit(text.trim()));
                }
            }
        }
        Ok((0..keys.len()).filter(|at| is_filled[*at] && sheet.header[*at].is_empty()).collect())
    }

    pub fn text_numbers(&self, name: &str) -> NumberEvidence {
        self.text_numbers.get(&names::fold(name)).cloned().unwrap_or_default()
    }

    pub fn decimal_commas(&self) -> Vec<String> {
        let has_comma = |evidence: &NumberEvidence| evidence.verdict() == Verdict::Settled(DecimalMark::Comma);
        self.text_numbers.iter().filter(|(_, evidence)| has_comma(evidence)).map(|(name, _)| name.clone()).collect()
    }
}
