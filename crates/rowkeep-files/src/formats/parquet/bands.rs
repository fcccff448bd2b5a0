//! Writes the row groups of a wide Parquet file a few columns at a time.
//!
//! The library keeps tens of kilobytes for each column that it is encoding, and a description of each column of each
//! row group until the file's end. So rows wait in temporary files, one for each band of columns: few columns are
//! encoded at once, and a row group can be far larger than memory.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};
use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;
use rowkeep_core::{Context, Result, compacted};

use super::writer::{ROW_GROUP_BYTES, ROW_GROUP_ROWS, explain};

const NARROWEST_BAND: usize = 32;
/// Each has a file open.
const MOST_BANDS: usize = 64;
const SPOOLING: &str = "can't keep a row group in the temporary folder";

pub(super) struct BandWriter {
    file: SerializedFileWriter<File>,
    encoders: ArrowRowGroupWriterFactory,
    /// The open row group; empty while it has no rows.
    bands: Vec<Band>,
    rows: usize,
}

struct Band {
    columns: Range<usize>,
    spool: StreamWriter<BufWriter<File>>,
}

impl BandWriter {
    pub fn new(writer: ArrowWriter<File>) -> Result<BandWriter> {
        let (file, encoders) = writer.into_serialized_writer().map_err(explain)?;
        Ok(BandWriter { file, encoders, bands: Vec::new(), rows: 0 })
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        if self.bands.is_empty() {
            let all = rows.num_columns();
            let width = all.div_ceil(MOST_BANDS).max(NARROWEST_BAND);
            let bands = (0..all).step_by(width).map(|start| Band::new(start..all.min(start + width), rows));
            self.bands = bands.collect::<Result<_>>().context(|| SPOOLING)?;
        }
        let mut fullest = 0;
        for band in &mut self.bands {
            fullest = fullest.max(band.add(rows).context(|| SPOOLING)?);
        }
        self.rows += rows.num_rows();
        if self.rows >= ROW_GROUP_ROWS || fullest >= ROW_GROUP_BYTES as u64 {
            self.end_group()?;
        }
        Ok(())
    }

    fn end_group(&mut self) -> Result<()> {
        let mut encoders =
            self.encoders.create_column_writers(self.file.flushed_row_groups().len()).map_err(explain)?.into_iter();
        let mut group = self.file.next_row_group().map_err(explain)?;
        for band in self.bands.drain(..) {
            let mut own: Vec<_> = encoders.by_ref().take(band.columns.len()).collect();
            band.encode(&mut own)?;
            for encoder in own {
                encoder.close().and_then(|chunk| chunk.append_to_row_group(&mut group)).map_err(explain)?;
            }
        }
        self.rows = 0;
        group.close().map(drop).map_err(explain)
    }

    pub fn finish(mut self) -> Result<SerializedFileWriter<File>> {
        if self.rows > 0 {
            self.end_group()?;
        }
        Ok(self.file)
    }
}

impl Band {
    fn new(columns: Range<usize>, rows: &RecordBatch) -> Result<Band> {
        let schema = rows.schema_ref().project(&Vec::from_iter(columns.clone()))?;
        Ok(Band { columns, spool: StreamWriter::try_new_buffered(tempfile::tempfile()?, &schema)? })
    }

    /// Takes its columns of the rows, and says about how many bytes it has.
    fn add(&mut self, rows: &RecordBatch) -> Result<u64> {
        let own = rows.project(&Vec::from_iter(self.columns.clone()))?;
        self.spool.write(&RecordBatch::try_new(own.schema(), own.columns().iter().map(compacted).collect())?)?;
        Ok(self.spool.get_ref().get_ref().stream_position()?)
    }

    /// Each column has one leaf, and so one encoder.
    fn encode(self, encoders: &mut [ArrowColumnWriter]) -> Result<()> {
        let buffered = self.spool.into_inner().context(|| SPOOLING)?;
        let mut file = buffered.into_inner().map_err(|error| error.into_error()).context(|| SPOOLING)?;
        file.rewind()?;
        for rows in StreamReader::try_new(BufReader::new(file), None)? {
            let rows = rows?;
            for ((field, column), encoder) in rows.schema_ref().fields().iter().zip(rows.columns()).zip(&mut *encoders)
            {
                compute_leaves(field, column)?.iter().try_for_each(|leaf| encoder.write(leaf))?;
            }
        }
        Ok(())
    }
}
