//! Rows that wait, and come back in the order in which they came.

use arrow_array::ArrayRef;
use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, Result, compacted};

use super::{packed, unpacked, weight};
use crate::spill::{self, Reader, Writer};
use crate::{Budget, Holder, Released};

/// What a part costs beyond its values, for each column.
const OVERHEAD: usize = 200;

pub struct Buffer {
    budget: Budget,
    /// Of all that was pushed.
    pub(super) weight: usize,
    in_memory: Vec<Vec<ArrayRef>>,
    on_disk: Option<Writer>,
    reader: Option<Reader>,
}

impl Buffer {
    pub fn new(budget: Budget) -> Buffer {
        Buffer { budget, weight: 0, in_memory: Vec::new(), on_disk: None, reader: None }
    }

    pub(super) fn push(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if columns[0].is_empty() {
            return Ok(());
        }
        self.weight += weight(columns);
        if self.on_disk.is_none()
            && self.weight + self.in_memory.len() * columns.len() * OVERHEAD > self.budget.available()
        {
            self.on_disk = Some(Writer::temporary(&self.budget.folder)?);
        }
        match &mut self.on_disk {
            Some(writer) => writer.write(columns)?,
            None => self.in_memory.push(columns.iter().map(compacted).collect()),
        }
        Ok(())
    }

    /// Empties it.
    pub(super) fn parts(&mut self) -> Result<Reader> {
        let on_disk = self.on_disk.take().map(|writer| spill::read(writer.finish()?)).transpose()?;
        Ok(Box::new(std::mem::take(&mut self.in_memory).into_iter().map(Ok).chain(on_disk.into_iter().flatten())))
    }
}

impl Holder for Buffer {
    fn hold(&mut self, _: usize, batch: &Batch, tags: &[u64]) -> Result<Faults> {
        self.push(&packed(batch, tags)).map(|()| Faults::default())
    }

    fn release(&mut self) -> Result<Option<Released>> {
        if self.reader.is_none() {
            self.reader = Some(self.parts()?);
        }
        Ok(self.reader.iter_mut().flatten().next().transpose()?.map(unpacked))
    }
}
