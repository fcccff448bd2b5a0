//! A query as a source. A thread of its own fetches the rows, a bounded number ahead.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, StringViewBuilder};
use rowkeep_core::{Chunk, Context, DataType, Error, Field, Result, Source};

use crate::driver::Driver;

const ROWS_PER_CHUNK: usize = 8_192;
const BYTES_PER_CHUNK: usize = 1 << 20;

/// Whether it is time to hand on so many rows, of so many bytes.
pub fn is_chunk_full(rows: usize, bytes: usize) -> bool {
    bytes >= BYTES_PER_CHUNK || rows >= ROWS_PER_CHUNK
}

/// Gathers a query's values as text, and hands them on in chunks.
pub struct Gatherer<'a> {
    /// By column, the type that a driver may make it in instead.
    pub types: &'a [Option<DataType>],
    columns: Vec<StringViewBuilder>,
    bytes: usize,
    rows_before: u64,
    hand_on: &'a dyn Fn(Chunk) -> Result<()>,
}

impl Gatherer<'_> {
    pub fn push(&mut self, column: usize, text: Option<&str>) {
        if column == self.columns.len() {
            self.columns.push(StringViewBuilder::new());
        }
        self.bytes += 16 + text.map_or(0, str::len);
        self.columns[column].append_option(text);
    }

    pub fn end_row(&mut self) -> Result<()> {
        if is_chunk_full(self.rows(), self.bytes) { self.flush() } else { Ok(()) }
    }

    fn rows(&self) -> usize {
        self.columns.first().map_or(0, ArrayBuilder::len)
    }

    fn flush(&mut self) -> Result<()> {
        let columns = self.columns.iter_mut().map(|column| Arc::new(column.finish()) as _).collect();
        self.bytes = 0;
        self.add_chunk(columns)
    }

    /// Hands on columns that the driver has made itself.
    pub fn add_chunk(&mut self, columns: Vec<ArrayRef>) -> Result<()> {
        let chunk = Chunk::of_rows(columns, self.rows_before);
        self.rows_before += chunk.records.len() as u64;
        if chunk.records.is_empty() { Ok(()) } else { (self.hand_on)(chunk) }
    }
}

pub fn read<D: Driver + 'static>(mut driver: D, query: &str, types: &[Option<DataType>]) -> Box<dyn Source> {
    let (sender, chunks) = sync_channel(2);
    let query = query.to_string();
    let types = types.to_vec();
    std::thread::spawn(move || {
        let hand_on = |chunk| sender.send(Ok(Some(chunk))).map_err(|_| Error::new("nobody reads on"));
        let mut gatherer = Gatherer { types: &types, columns: Vec::new(), bytes: 0, rows_before: 0, hand_on: &hand_on };
        let fetched = driver.each_row(&query, &mut gatherer).and_then(|()| gatherer.flush());
        // Its locks are gone by the time that the reader hears of the end.
        drop(driver);
        let _ = sender.send(fetched.map(|()| None).context(|| "cannot read the source's query"));
    });
    Box::new(Rows(chunks))
}

struct Rows(Receiver<Result<Option<Chunk>>>);

impl Source for Rows {
    fn fields(&self) -> &[Field] {
        &[]
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        self.0.recv().unwrap_or_else(|_| Err(Error::new("the query ended unexpectedly")))
    }

    fn progress(&self) -> Option<f64> {
        None
    }
}
