//! JSON Lines: an object on each line, whose keys name the columns.

mod file;
mod keys;
mod record;
mod scan;
mod writer;

use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Context, DataType, Fault, Field, Result, Source, bail};
use rowkeep_job::SourceSpec;

use crate::charset::Charset;
use crate::formats::delimited::checked_max_record;
use crate::in_turn::InTurn;
use crate::input::{self, ASCII_FEEDS, Blocks, Input, Window, refuse_other_formats};
use file::JsonlFile;
use keys::Keys;
use record::Sorter;
pub use writer::jsonl_format;

/// The lines of a pipe that wait in memory while its keys are looked for.
const FIRST_LINES: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub struct JsonlOptions {
    /// The keys that it is hoped to have, the declared ones among them.
    pub expected: Vec<String>,
    /// These are fields even if no line has them.
    pub declared: Vec<String>,
    pub ignore_extra: bool,
    /// The mark of the numbers in strings. JSON's own are given the same, so that a column has one spelling.
    pub decimal: DecimalMark,
    /// A string that means NULL.
    pub null: Option<String>,
    pub empty_is_null: bool,
    pub encoding: Option<String>,
    pub skip: u64,
    pub max_record: Option<usize>,
    /// Read this many bytes at a time. It changes no result.
    pub chunk_bytes: Option<usize>,
}

impl JsonlOptions {
    pub(crate) fn take(keys: &mut SourceSpec, expected: &[String]) -> JsonlOptions {
        let is_renamed = |name: &&String| keys.rename.values().any(|new| rowkeep_core::names::alike(new, name));
        let declared = keys.columns.iter().flat_map(|list| &list.0).map(|column| &column.name);
        JsonlOptions {
            expected: expected.iter().filter(|name| !is_renamed(name)).cloned().collect(),
            declared: declared.filter(|name| !is_renamed(name)).cloned().collect(),
            ignore_extra: keys.ignore_extra,
            decimal: keys.decimal.unwrap_or_default(),
            null: keys.null.take(),
            empty_is_null: keys.empty_is_null.take().unwrap_or(false),
            encoding: keys.encoding.take(),
            skip: keys.skip.take().unwrap_or(0),
            max_record: keys.max_record.take(),
            chunk_bytes: None,
        }
    }
}

/// Reads `inputs` in turn. Every field is text; an array or an object is its JSON.
///
/// The fields are the keys of the first objects, and the expected ones that any later object has. If nothing is
/// expected they are all keys. Of a pipe only the start can be looked at.
pub fn read_jsonl(inputs: &[Input], options: &JsonlOptions) -> Result<Box<dyn Source>> {
    input::sizes(inputs)?;
    let mut keys = Keys::new(&options.expected, &options.declared);
    let mut piped = None;
    for (at, input) in inputs.iter().enumerate().filter(|(at, input)| *at == 0 || input.is_repeatable()) {
        let mut look = || -> Result<()> {
            let mut blocks = open(input, options)?;
            while !keys.are_settled() {
                let block = blocks.next(FIRST_LINES)?;
                block.iter().try_for_each(|block| keys.see(block))?;
                if at == 0 && !input.is_repeatable() {
                    piped = Some((blocks, block));
                    break;
                } else if block.is_none() {
                    break;
                }
            }
            Ok(())
        };
        look().context(|| input.reading())?;
    }
    options.declared.iter().for_each(|name| keys.add(name));
    if keys.names.is_empty() {
        options.expected.iter().for_each(|name| keys.add(name));
    }
    match keys.stranger() {
        _ if !keys.names.is_empty() => {}
        Some(line) => bail!("{}: neither line {line} nor any other is a JSON object", inputs[0].reading()),
        None => bail!("{}: it has no keys to tell the columns by; name them with --columns", inputs[0].reading()),
    }

    let fields = keys.names.iter().map(|name| Field::new(name, DataType::TEXT)).collect();
    let names = keys.names;
    let kept = options.clone();
    let file =
        move |input: &Input, blocks, ahead| JsonlFile::new(&input.name, blocks, ahead, Sorter::new(&names, &kept));
    let first = piped.map(|(blocks, ahead)| file(&inputs[0], blocks, ahead));
    let options = options.clone();
    let mut source = InTurn::new(inputs, fields, move |input| Ok(file(input, open(input, &options)?, None)))?;
    source.file = first.map(|file| Box::new(file) as _);
    Ok(Box::new(source))
}

/// The values of one corrected line, in the order of `fields`.
pub fn split_jsonl_record(
    record: &str,
    fields: &[String],
    options: &JsonlOptions,
) -> Result<Vec<Option<String>>, Fault> {
    let mut values = vec![None; fields.len()];
    Sorter::new(fields, options).sort(record, |field, value| values[field] = Some(value.into()))?;
    Ok(values)
}

fn open(input: &Input, options: &JsonlOptions) -> Result<Blocks> {
    let charset = Charset::named(options.encoding.as_deref())?;
    let longest = checked_max_record(options.max_record)?;
    let mut window = Window::open(input, Some(charset), longest, options.chunk_bytes)?;
    window.skip_lines(options.skip)?;
    let first_line = window.peek_line()?.unwrap_or_default();
    refuse_other_formats(first_line)?;
    if matches!(first_line.trim_ascii(), [b'['] | [b'[', b'{', ..] | [b'{']) {
        bail!("it is one JSON document, not an object on each line; `jq -c '.[]'` makes those of an array");
    }
    Ok(Blocks::new(window, ASCII_FEEDS, longest))
}
