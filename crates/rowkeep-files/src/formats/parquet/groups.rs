//! Writes the row groups of a Parquet file with all of their columns at once. The pool encodes the columns side by side.

use std::fs::File;
use std::mem;

use arrow_array::ArrayRef;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;
use rowkeep_core::Result;
use rowkeep_core::threads::{Pending, Threads};

use super::writer::{ROW_GROUP_ROWS, as_stored, explain};

/// Fewer rows take longer to hand to the pool than to encode.
const FEWEST_ROWS_FOR_POOL: usize = 256;

pub(super) struct GroupWriter {
    file: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    pub threads: Threads,
    /// One for each column of the open row group; none while it has no rows.
    encoders: Vec<Pending<ArrowColumnWriter>>,
    rows: usize,
    /// A group ends when the encoders' own count of their memory reaches this.
    most_bytes: usize,
}

impl GroupWriter {
    pub fn new(writer: ArrowWriter<File>, schema: SchemaRef, most_bytes: usize) -> Result<GroupWriter> {
        let (file, factory) = writer.into_serialized_writer().map_err(explain)?;
        Ok(GroupWriter { file, factory, schema, threads: Threads::ONE, encoders: Vec::new(), rows: 0, most_bytes })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let rows = columns.first().map_or(0, |column| column.len());
        let mut start = 0;
        while start < rows {
            let encoders = self.encoders_with_room()?;
            let count = (rows - start).min(ROW_GROUP_ROWS - self.rows);
            for (at, encoder) in encoders.into_iter().enumerate() {
                self.start_encoding(encoder, at, columns[at].slice(start, count));
            }
            self.rows += count;
            start += count;
        }
        Ok(())
    }

    fn await_encoders(&mut self) -> Result<Vec<ArrowColumnWriter>> {
        mem::take(&mut self.encoders).into_iter().map(Pending::wait).collect()
    }

    /// The encoders of the open row group. If that is full, it is ended, and a new one begun.
    fn encoders_with_room(&mut self) -> Result<Vec<ArrowColumnWriter>> {
        let encoders = self.await_encoders()?;
        if self.rows > 0 {
            let bytes: usize = encoders.iter().map(ArrowColumnWriter::memory_size).sum();
            if self.rows < ROW_GROUP_ROWS && bytes < self.most_bytes {
                return Ok(encoders);
            }
            self.end_group(encoders)?;
        }
        self.factory.create_column_writers(self.file.flushed_row_groups().len()).map_err(explain)
    }

    /// Each column has one leaf, and so one encoder.
    fn start_encoding(&mut self, mut encoder: ArrowColumnWriter, column: usize, values: ArrayRef) {
        let threads = if values.len() < FEWEST_ROWS_FOR_POOL { &Threads::ONE } else { &self.threads };
        let field = self.schema.fields()[column].clone();
        self.encoders.push(threads.start(move || {
            compute_leaves(&field, &as_stored(&values, &field)?)?.iter().try_for_each(|leaf| encoder.write(leaf))?;
            Ok(encoder)
        }));
    }

    fn end_group(&mut self, encoders: Vec<ArrowColumnWriter>) -> Result<()> {
        let close = |encoder: ArrowColumnWriter| self.threads.start(move || encoder.close().map_err(explain));
        let chunks: Vec<_> = encoders.into_iter().map(close).collect();
        let mut group = self.file.next_row_group().map_err(explain)?;
        for chunk in chunks {
            chunk.wait()?.append_to_row_group(&mut group).map_err(explain)?;
        }
        self.rows = 0;
        group.close().map(drop).map_err(explain)
    }

    pub fn finish(mut self) -> Result<SerializedFileWriter<File>> {
        if self.rows > 0 {
            let encoders = self.await_encoders()?;
            self.end_group(encoders)?;
        }
        Ok(self.file)
    }
}
