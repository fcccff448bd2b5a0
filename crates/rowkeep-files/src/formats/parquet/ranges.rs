//! Lets the Parquet library read ranges of a stored file.

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use rowkeep_core::storage::{FileCursor, StoredFile};

#[derive(Clone)]
pub struct Ranges(pub Arc<dyn StoredFile>);

impl Length for Ranges {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Ranges {
    type T = BufReader<FileCursor>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(FileCursor::new(self.0.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        // A damaged file may declare any length.
        if length as u64 > self.len().saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes from byte {start} on are past its end")));
        }
        let mut bytes = vec![0; length];
        FileCursor::new(self.0.clone(), start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
