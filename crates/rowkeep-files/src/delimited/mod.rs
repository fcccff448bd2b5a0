//! Delimited text, such as CSV: one source over any number of files, each with its own dialect and header.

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

use rowkeep_core::{Chunk, Context, DataType, Field, FileHeader, Result, Source};

use crate::input::{self, Input, Window};
pub use corrected::split_record;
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
pub(crate) use writer::Marks;
pub use writer::delimited_format;

/// Reads `inputs` in turn. Every field is text, named and ordered as in the first header.
///
/// The header of every regular file is checked here, before any row. A pipe is opened when its turn comes,
/// since its writer may be waiting for an earlier one to be drained.
pub fn read_delimited(inputs: &[Input], options: &DelimitedOptions) -> Result<Box<dyn Source>> {
    let settings = Arc::new(options.check()?);
    let sizes = input::sizes(inputs)?;
    let first = &inputs[0];
    let (window, header) = open(first, &settings, &options.expected)?;
    let names: Vec<_> = header.names.iter().filter(|name| !name.is_empty()).cloned().collect();
    let mut source = DelimitedSource {
        fields: names.iter().map(|name| Field::new(name, DataType::TEXT)).collect(),
        names,
        inputs: inputs.to_vec(),
        sizes,
        headers: Vec::new(),
        inferred: header.inferred.clone(),
        settings,
        turn: 0,
        file: None,
    };
    source.file = Some(source.adopt(first, window, header)?);
    for input in inputs[1..].iter().filter(|input| input.is_repeatable()) {
        source.open_later_file(input)?;
    }
    Ok(Box::new(source))
}

fn open(input: &Input, settings: &Settings, expected: &[String]) -> Result<(Window, Header)> {
    let mut window = Window::open(input, Some(settings.encoding), settings.dialect.max_record, settings.chunk_bytes)
        .context(|| input.reading())?;
    let header = header::read(&mut window, settings, expected).context(|| input.reading())?;
    Ok((window, header))
}

struct DelimitedSource {
    fields: Vec<Field>,
    names: Vec<String>,
    inputs: Vec<Input>,
    /// Known if no input is a pipe.
    sizes: Option<Vec<u64>>,
    /// Only what holds for every file, since a flag would apply to all.
    inferred: Vec<(&'static str, String)>,
    headers: Vec<FileHeader>,
    settings: Arc<Settings>,
    /// The position in `inputs` of the one being read.
    turn: usize,
    file: Option<OpenFile>,
}

impl DelimitedSource {
    fn open_later_file(&mut self, input: &Input) -> Result<OpenFile> {
        let (window, header) = open(input, &self.settings, &self.names)?;
        self.inferred.retain(|flag| header.inferred.contains(flag));
        self.adopt(input, window, header)
    }

    fn adopt(&mut self, input: &Input, window: Window, header: Header) -> Result<OpenFile> {
        let layout = Layout::new(&header.names, &self.names, &self.inputs[0].name).context(|| input.reading())?;
        let (file, delimiter) = (input.name.clone(), header.dialect.delimiter.clone());
        let found = FileHeader { file, delimiter, names: header.names };
        // A later file is opened twice: for the check, and in its turn.
        match self.headers.iter_mut().find(|known| known.file == found.file) {
            Some(known) => *known = found,
            None => self.headers.push(found),
        }
        Ok(OpenFile::new(&input.name, window, header.dialect, layout, self.settings.clone()))
    }
}

impl Source for DelimitedSource {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        while let Some(input) = self.inputs.get(self.turn).cloned() {
            let mut file = self.file.take().map_or_else(|| self.open_later_file(&input), Ok)?;
            let chunk = file.read().context(|| input.reading());
            if !matches!(chunk, Ok(None)) {
                self.file = Some(file);
                return chunk;
            }
            self.turn += 1;
        }
        Ok(None)
    }

    fn progress(&self) -> Option<f64> {
        let sizes = self.sizes.as_ref()?;
        let current = self.file.as_ref().map_or(Some(0), OpenFile::stored_bytes_read)?;
        Some(input::progress(sizes, self.turn, current))
    }

    fn headers(&self) -> Vec<FileHeader> {
        self.headers.clone()
    }

    fn inferred(&self) -> Vec<(String, String)> {
        self.inferred.iter().map(|(flag, value)| (flag.to_string(), value.clone())).collect()
    }
}
