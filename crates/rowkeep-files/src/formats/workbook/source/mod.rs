//! A sheet of each of several workbooks, as one source.

mod options;
mod sheet;
mod survey;

use rowkeep_core::{Context, DataType, Field, Result, Source, bail, names};

use crate::in_turn::InTurn;
use crate::input::{self, Input};
pub use options::WorkbookOptions;
use sheet::Sheet;
use survey::Survey;

/// Its rows wait in memory.
const LONGEST_FOOTER: u64 = 10_000;

/// Reads a sheet of each input in turn. Every field is text, and a record is its row as a line of CSV.
pub fn read_workbooks(inputs: &[Input], options: &WorkbookOptions) -> Result<Box<dyn Source>> {
    input::sizes(inputs)?;
    if options.skip_footer > LONGEST_FOOTER {
        bail!("--skip-footer takes at most {} rows of a sheet", names::grouped(LONGEST_FOOTER));
    }
    let survey = Survey::of(inputs, options)?;
    let mut options = options.clone();
    options.needs.decimal_commas.get_or_insert_with(|| survey.decimal_commas());
    let first = Sheet::open(&inputs[0], &options, &survey.filled_blanks, None).context(|| inputs[0].reading())?;
    let names: Vec<String> = first.header.iter().filter(|name| !name.is_empty()).cloned().collect();
    let fields = names.iter().map(|name| Field::new(name, DataType::TEXT)).collect();
    let text_numbers = names.iter().map(|name| survey.text_numbers(name)).collect();
    options.expected = names;
    let first_name = inputs[0].name.clone();
    let open_later = move |input: &Input| Sheet::open(input, &options, &[], Some(&first_name));
    let mut headers = vec![first.file_header()];
    let mut inferred = first.inferred.clone();
    let mut warnings = first.warnings.clone();
    for input in &inputs[1..] {
        let sheet = open_later(input).context(|| input.reading())?;
        inferred.retain(|flag| sheet.inferred.contains(flag));
        headers.push(sheet.file_header());
        warnings.extend(sheet.warnings);
    }
    let mut source = InTurn::new(inputs, fields, open_later)?;
    source.file = Some(Box::new(first) as _);
    source.headers = headers;
    source.inferred = inferred;
    source.warnings = warnings;
    source.text_numbers = text_numbers;
    Ok(Box::new(source))
}
