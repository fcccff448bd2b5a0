//! Delimited text, such as CSV: one source over any number of files, each with its own dialect and header.

mod chunks;
mod corrected;
mod detect;
mod dialect;
mod file;
mod header;
mod layout;
mod marks;
mod options;
mod record;
mod split;
mod views;
mod writer;

use std::sync::Arc;

use rowkeep_core::{Context, DataType, Field, FileHeader, Result, Source};

use crate::in_turn::InTurn;
use crate::input::{self, Input, Window};
pub use corrected::{decode_record, split_record};
pub(crate) use detect::title_lines;
use file::OpenFile;
use header::Header;
pub(crate) use header::MOST_COLUMNS;
pub(crate) use layout::Layout;
pub use options::DelimitedOptions;
use options::Settings;
pub(crate) use options::{LARGEST_MAX_RECORD, checked_max_record};
pub(crate) use record::Flaw;
pub(crate) use split::OVERLONG_EXCERPT;
pub(crate) use views::{INLINE, view};
pub use writer::delimited_format;
pub(crate) use writer::{Marks, take_output_keys};

/// Reads `inputs` in turn. Every field is text, named and ordered as in the first header.
///
/// The header of every regular file is checked here, before any row. A pipe is opened when its turn comes,
/// since its writer may be waiting for an earlier one to be drained.
pub fn read_delimited(inputs: &[Input], options: &DelimitedOptions) -> Result<Box<dyn Source>> {
    let settings = Arc::new(options.check()?);
    input::sizes(inputs)?;
    let (window, header) = open(&inputs[0], &settings, &options.expected).context(|| inputs[0].reading())?;
    let names: Vec<_> = header.names.iter().filter(|name| !name.is_empty()).cloned().collect();
    let fields = names.iter().map(|name| Field::new(name, DataType::TEXT)).collect();
    let files = Files { settings, names, first: inputs[0].name.clone() };

    let first = files.adopt(&inputs[0], window, &header).context(|| inputs[0].reading())?;
    let mut headers = vec![file_header(&inputs[0], &header)];
    let mut inferred = header.inferred;
    for input in inputs[1..].iter().filter(|input| input.is_repeatable()) {
        let (_, header) = files.open(input).context(|| input.reading())?;
        // A flag would apply to every file.
        inferred.retain(|flag| header.inferred.contains(flag));
        headers.push(file_header(input, &header));
    }
    let mut source = InTurn::new(inputs, fields, move |input| Ok(files.open(input)?.0))?;
    source.inferred = inferred.into_iter().map(|(flag, value)| (flag.into(), value)).collect();
    source.file = Some(Box::new(first) as _);
    source.headers = headers;
    Ok(Box::new(source))
}

fn open(input: &Input, settings: &Settings, expected: &[String]) -> Result<(Window, Header)> {
    let mut window = Window::open(input, Some(settings.encoding), settings.dialect.max_record, settings.chunk_bytes)?;
    let header = header::read(&mut window, settings, expected)?;
    Ok((window, header))
}

fn file_header(input: &Input, header: &Header) -> FileHeader {
    FileHeader { file: input.name.clone(), delimiter: header.dialect.delimiter.clone(), names: header.names.clone() }
}

/// What the files of one source have in common.
struct Files {
    settings: Arc<Settings>,
    names: Vec<String>,
    first: String,
}

impl Files {
    fn open(&self, input: &Input) -> Result<(OpenFile, Header)> {
        let (window, header) = open(input, &self.settings, &self.names)?;
        Ok((self.adopt(input, window, &header)?, header))
    }

    fn adopt(&self, input: &Input, window: Window, header: &Header) -> Result<OpenFile> {
        let layout = Layout::new(&header.names, &self.names, &self.first)?;
        Ok(OpenFile::new(&input.name, window, header.dialect.clone(), layout, self.settings.clone()))
    }
}
