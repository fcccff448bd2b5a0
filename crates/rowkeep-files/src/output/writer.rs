//! Writes a text file. The pool spells the rows, a block at a time, and the blocks are written in their order.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::sync::Arc;

use rowkeep_core::storage::FileCursor;
use rowkeep_core::threads::{Ordered, Replicas, Threads};
use rowkeep_core::{Batch, FileWriter, Pieces, Result};

use super::{BUFFER_BYTES, RecordWriter};

/// A record can be far longer than its values, as with fixed widths, so a whole batch could be too much to hold.
const BLOCK_BYTES: usize = 1 << 20;
const FIRST_BLOCK_ROWS: usize = 16;

pub(super) struct TextWriter<R> {
    file: BufWriter<File>,
    header_bytes: u64,
    records: Arc<Replicas<R>>,
    /// The text of each, and its number of rows.
    blocks: Ordered<(Vec<u8>, usize)>,
    block_rows: usize,
}

impl<R: RecordWriter> TextWriter<R> {
    pub fn new(file: File, header_bytes: u64, records: R) -> TextWriter<R> {
        TextWriter {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            header_bytes,
            records: Replicas::new(move || Ok(records.clone())),
            blocks: Ordered::new(&Threads::ONE),
            block_rows: FIRST_BLOCK_ROWS,
        }
    }

    fn store(&mut self, (text, rows): (Vec<u8>, usize)) -> Result<()> {
        self.block_rows = (BLOCK_BYTES * rows / text.len().max(1)).max(1);
        Ok(self.file.write_all(&text)?)
    }
}

fn spell(records: &mut impl RecordWriter, rows: &Batch) -> Result<(Vec<u8>, usize)> {
    let columns = rows.values();
    let mut text = Vec::new();
    (0..rows.len()).try_for_each(|row| records.write(&columns, row, &mut text))?;
    Ok((text, rows.len()))
}

impl<R: RecordWriter> FileWriter for TextWriter<R> {
    fn set_threads(&mut self, threads: &Threads) {
        self.blocks = Ordered::new(threads);
    }

    fn write(&mut self, batch: &Batch) -> Result<()> {
        let mut start = 0;
        while start < batch.len() {
            let rows = batch.slice(start..batch.len().min(start + self.block_rows));
            start += rows.len();
            let records = self.records.clone();
            self.blocks.push(move || records.with(|records| spell(records, &rows)));
            if let Some(block) = self.blocks.pop_if_full()? {
                self.store(block)?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, pieces: Pieces) -> Result<()> {
        while let Some(block) = self.blocks.pop()? {
            self.store(block)?;
        }
        for piece in pieces {
            let records = FileCursor::new(piece?, self.header_bytes);
            io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, records), &mut self.file)?;
        }
        Ok(self.file.flush()?)
    }
}
