//! A source that can be looked into without losing a record.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::StringViewArray;
use rowkeep_core::parts::Stretch;
use rowkeep_core::{Chunk, Field, ReadOptions, Result, Source};

pub(crate) struct LookAhead {
    source: Box<dyn Source>,
    /// It adds a last column with the file's name.
    names_file: bool,
    ahead: VecDeque<Chunk>,
    ended: bool,
}

impl LookAhead {
    pub fn new(source: Box<dyn Source>, names_file: bool) -> LookAhead {
        LookAhead { source, names_file, ahead: VecDeque::new(), ended: false }
    }

    /// The chunk at this position from the start; the run will still get it.
    pub fn peek(&mut self, position: usize) -> Result<Option<&Chunk>> {
        while self.ahead.len() <= position && !self.ended {
            let chunk = self.read_on()?;
            self.ahead.extend(chunk);
        }
        Ok(self.ahead.get(position))
    }

    fn read_on(&mut self) -> Result<Option<Chunk>> {
        let mut chunk = if self.ended { None } else { self.source.read()? };
        self.ended = chunk.is_none();
        if let Some(Chunk { columns, records, skipped, .. }) = chunk.as_mut().filter(|_| self.names_file) {
            let names = std::iter::repeat_n(records.file.as_deref(), records.len() - skipped.len());
            columns.push(Arc::new(names.collect::<StringViewArray>()));
        }
        Ok(chunk)
    }
}

impl Source for LookAhead {
    fn fields(&self) -> &[Field] {
        self.source.fields()
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        self.ahead.pop_front().map_or_else(|| self.read_on(), |chunk| Ok(Some(chunk)))
    }

    fn progress(&self) -> Option<f64> {
        self.source.progress()
    }

    fn set_options(&mut self, options: &ReadOptions) {
        self.source.set_options(options);
    }

    fn divide(&mut self, parts: usize) -> Result<Vec<Stretch>> {
        self.source.divide(parts)
    }
}
