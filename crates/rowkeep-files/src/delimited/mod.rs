//! Delimited text, such as CSV: one source over any number of files, each with its own dialect and header.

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

use std::sync::Arc;

use rowkeep_core::{Chunk, Context, DataType, Field, Result, Source, bail};

use crate::input::{Input, Window};
use file::OpenFile;
use header::Header;
use layout::Layout;
pub use options::DelimitedOptions;
use options::Settings;

/// Reads `inputs` in turn. Every field is text, named and ordered as in the first header.
///
/// The header of every regular file is checked here, before any row. A pipe is opened when its turn comes,
/// since its writer may be waiting for an earlier one to be drained.
pub fn read_delimited(inputs: &[Input], options: &DelimitedOptions) -> Result<Box<dyn Source>> {
    let settings = Arc::new(options.check()?);
    let Some(first) = inputs.first() else { bail!("there is no file to read") };
    if inputs.iter().filter(|input| input.is_stdin()).count() > 1 {
        bail!("standard input (-) can be read only once");
    }
    let sizes = inputs.iter().map(|input| input.size().context(|| reading(input))).collect::<Result<Vec<_>>>()?;

    let (window, header) = open(first, &settings, &options.expected)?;
    let names: Vec<_> = header.names.iter().filter(|name| !name.is_empty()).cloned().collect();
    let mut source = DelimitedSource {
        fields: names.iter().map(|name| Field::new(name, DataType::TEXT)).collect(),
        names,
        inputs: inputs.to_vec(),
        sizes: sizes.into_iter().collect(),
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
    let mut window = Window::open(input, settings.encoding, settings.dialect.max_record, settings.chunk_bytes)
        .context(|| reading(input))?;
    let header = header::read(&mut window, settings, expected).context(|| reading(input))?;
    Ok((window, header))
}

fn reading(input: &Input) -> String {
    format!("can't read {}", if input.is_stdin() { "standard input" } else { &input.name })
}

struct DelimitedSource {
    fields: Vec<Field>,
    names: Vec<String>,
    inputs: Vec<Input>,
    /// Known if no input is a pipe.
    sizes: Option<Vec<u64>>,
    /// Only what holds for every file, since a flag would apply to all.
    inferred: Vec<(&'static str, String)>,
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

    fn adopt(&self, input: &Input, window: Window, header: Header) -> Result<OpenFile> {
        let layout = Layout::new(&header.names, &self.names, &self.inputs[0].name).context(|| reading(input))?;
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
            let chunk = file.read().context(|| reading(&input));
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
        let (read, total) = (sizes[..self.turn].iter().sum::<u64>() + current, sizes.iter().sum::<u64>());
        Some(if read >= total { 1.0 } else { read as f64 / total as f64 })
    }

    fn inferred(&self) -> Vec<(String, String)> {
        self.inferred.iter().map(|(flag, value)| (flag.to_string(), value.clone())).collect()
    }
}
