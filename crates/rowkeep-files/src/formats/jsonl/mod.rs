//! JSON Lines: an object on each line, whose keys name the columns.

mod file;
mod keys;
mod options;
mod record;
mod scan;
mod writer;

use rowkeep_core::{Context, DataType, Fault, Field, Result, Source, bail};
use rowkeep_job::MissingKeys;

use crate::charset::Charset;
use crate::formats::delimited::checked_max_record;
use crate::formats::document::{Goal, Records, Walker};
use crate::formats::json::JsonWalker;
use crate::in_turn::InTurn;
use crate::input::{self, ASCII_FEEDS, Blocks, Input, Window, refuse_other_formats};
use file::{JsonlFile, Objects};
use keys::Keys;
pub use options::JsonlOptions;
use record::Sorter;
pub use writer::jsonl_format;

/// The lines of a pipe that wait in memory while its keys are looked for.
const FIRST_LINES: usize = 1_000;

/// Reads `inputs` in turn. Every field is text; an array or an object is its JSON.
///
/// The fields are the keys of the first objects, and the expected ones that any later object has. If nothing is
/// expected they are all keys. Of a pipe only the start can be looked at.
pub fn read_jsonl(inputs: &[Input], options: &JsonlOptions) -> Result<Box<dyn Source>> {
    Ok(Box::new(read_objects(inputs, options, None)?))
}

/// The same of the objects on lines, or else of those at this `path` in documents.
pub(crate) fn read_objects(inputs: &[Input], options: &JsonlOptions, path: Option<&str>) -> Result<InTurn> {
    input::sizes(inputs)?;
    let mut keys = Keys::new(options);
    let mut piped = None;
    for (at, input) in inputs.iter().enumerate().filter(|(at, input)| *at == 0 || input.is_repeatable()) {
        let mut look = || -> Result<()> {
            let mut blocks = open(input, options, path)?;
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
        Some(line) if path.is_some() => {
            bail!("{}: neither the record on line {line} nor any other is a JSON object", inputs[0].reading())
        }
        Some(line) => bail!("{}: neither line {line} nor any other is a JSON object", inputs[0].reading()),
        None => bail!("{}: it has no keys to tell the columns by; name them with --columns", inputs[0].reading()),
    }

    if options.missing_keys == Some(MissingKeys::Keep) {
        keys.add(MissingKeys::FIELD);
    }
    let blanking = keys.blanking(inputs.iter().all(Input::is_repeatable));
    let fields = keys.names.iter().map(|name| Field::new(name, DataType::TEXT)).collect();
    let names = keys.names;
    let kept = options.clone();
    let file =
        move |input: &Input, blocks, ahead| JsonlFile::new(&input.name, blocks, ahead, Sorter::new(&names, &kept));
    let first = piped.map(|(blocks, ahead)| file(&inputs[0], blocks, ahead));
    let options = options.clone();
    let path = path.map(String::from);
    let open = move |input: &Input| open(input, &options, path.as_deref());
    let mut source = InTurn::new(inputs, fields, move |input| Ok(file(input, open(input)?, None)))?;
    source.file = first.map(|file| Box::new(file) as _);
    source.warnings.extend(blanking);
    Ok(source)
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

pub(crate) fn open_text(input: &Input, options: &JsonlOptions) -> Result<Window> {
    let charset = Charset::named(options.encoding.as_deref())?;
    let mut window = Window::open(input, Some(charset), checked_max_record(options.max_record)?, options.chunk_bytes)?;
    window.skip_lines(options.skip)?;
    refuse_other_formats(window.peek_start()?)?;
    Ok(window)
}

fn open(input: &Input, options: &JsonlOptions, path: Option<&str>) -> Result<Objects> {
    let longest = checked_max_record(options.max_record)?;
    let mut window = open_text(input, options)?;
    if let Some(path) = path {
        return Ok(Objects::InDocument(Box::new(Records::new(window, JsonWalker::new(Goal::records(path)), longest))));
    }
    if matches!(window.peek_line()?.unwrap_or_default().trim_ascii(), [b'['] | [b'[', b'{', ..] | [b'{']) {
        bail!("it is one JSON document, not an object on each line; give --format json");
    }
    Ok(Objects::OnLines(Box::new(Blocks::new(window, ASCII_FEEDS, longest))))
}
