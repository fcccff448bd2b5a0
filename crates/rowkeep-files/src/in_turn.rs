//! One source over several files of one format.

use rowkeep_core::{Chunk, Context, Error, Field, FileHeader, Result, Source};

use crate::input::{self, Input};

pub trait FileReader: Send {
    fn read(&mut self) -> Result<Option<Chunk>>;

    /// The share of the stored file that has been read, from 0 to 1.
    fn share_read(&self, size: u64) -> Option<f64>;
}

type Opener = Box<dyn Fn(&Input) -> Result<Box<dyn FileReader>> + Send>;

pub struct InTurn {
    pub headers: Vec<FileHeader>,
    pub inferred: Vec<(String, String)>,
    /// The file whose turn it is, once it is open.
    pub file: Option<Box<dyn FileReader>>,
    fields: Vec<Field>,
    inputs: Vec<Input>,
    sizes: Option<Vec<u64>>,
    open: Opener,
    turn: usize,
}

impl InTurn {
    pub fn new<R: FileReader + 'static>(
        inputs: &[Input],
        fields: Vec<Field>,
        open: impl Fn(&Input) -> Result<R> + Send + 'static,
    ) -> Result<InTurn> {
        Ok(InTurn {
            headers: Vec::new(),
            inferred: Vec::new(),
            file: None,
            fields,
            inputs: inputs.to_vec(),
            sizes: input::sizes(inputs)?,
            open: Box::new(move |input| Ok(Box::new(open(input)?))),
            turn: 0,
        })
    }
}

impl Source for InTurn {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        while let Some(input) = self.inputs.get(self.turn) {
            let file = match &mut self.file {
                Some(file) => file,
                closed => closed.insert((self.open)(input).context(|| input.reading())?),
            };
            if let Some(chunk) = file.read().map_err(Error::of_broken_input).context(|| input.reading())? {
                return Ok(Some(chunk));
            }
            (self.file, self.turn) = (None, self.turn + 1);
        }
        Ok(None)
    }

    fn progress(&self) -> Option<f64> {
        let sizes = self.sizes.as_ref()?;
        let size = sizes.get(self.turn).copied().unwrap_or(0);
        let share = self.file.as_ref().map_or(Some(0.0), |file| file.share_read(size))?;
        Some(input::progress(sizes, self.turn, (share * size as f64) as u64))
    }

    fn headers(&self) -> Vec<FileHeader> {
        self.headers.clone()
    }

    fn inferred(&self) -> Vec<(String, String)> {
        self.inferred.clone()
    }
}
