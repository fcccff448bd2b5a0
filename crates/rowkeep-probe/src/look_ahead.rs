//! A source that can be looked into without losing a record.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::StringViewArray;
use rowkeep_core::parts::Stretch;
use rowkeep_core::{Chunk, Field, ReadOptions, Result, Source};
use rowkeep_job::{Needs, SourceSpec};

pub(crate) struct LookAhead {
    source: Box<dyn Source>,
    /// It adds a last column with the file's name.
    names_file: bool,
    /// Before that it adds the folder columns.
    needs: Needs,
    ahead: VecDeque<Chunk>,
    ended: bool,
}

impl LookAhead {
    pub fn new(source: Box<dyn Source>, spec: &SourceSpec) -> LookAhead {
        let names_file = spec.file_name_column.is_some();
        LookAhead { source, names_file, needs: spec.needs.clone(), ahead: VecDeque::new(), ended: false }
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
        let has_additions = self.names_file || !self.needs.folder_columns.is_empty();
        if let Some(Chunk { columns, records, skipped, .. }) = chunk.as_mut().filter(|_| has_additions) {
            let mut values = self.needs.folder_values(records.file.as_deref().unwrap_or_default());
            values.extend(self.names_file.then(|| records.file.as_deref().map(String::from)));
            for value in values {
                let repeated = std::iter::repeat_n(value.as_deref(), records.len() - skipped.len());
                columns.push(Arc::new(repeated.collect::<StringViewArray>()));
            }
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
