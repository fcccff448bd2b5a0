//! Columns on disk, as an Arrow stream.

use std::fs::{DirBuilder, File};
use std::io::{BufReader, BufWriter, Seek};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use rowkeep_core::{Context, Result, compacted};

pub(crate) const WRITING: &str = "can't keep rows on disk";
pub(crate) const READING: &str = "can't read rows back from disk";

pub struct Writer {
    file: File,
    /// The first columns give the stream its schema.
    stream: Option<StreamWriter<BufWriter<File>>>,
}

impl Writer {
    /// Writes to a nameless file, which goes when its reader does.
    pub fn temporary(folder: &Path) -> Result<Writer> {
        temporary_file(folder).map(Writer::to)
    }

    /// `file` is open to read and to write.
    pub fn to(file: File) -> Writer {
        Writer { file, stream: None }
    }

    /// At least one column, and always of the same types.
    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let batch =
            RecordBatch::try_from_iter_with_nullable(columns.iter().map(|column| ("", compacted(column), true)))?;
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(StreamWriter::try_new_buffered(self.file.try_clone()?, batch.schema_ref())?),
        };
        stream.write(&batch).context(|| WRITING)
    }

    /// The file, ready to be read.
    pub fn finish(mut self) -> Result<File> {
        if let Some(stream) = self.stream {
            stream
                .into_inner()
                .context(|| WRITING)?
                .into_inner()
                .map_err(|error| error.into_error())
                .context(|| WRITING)?;
        }
        self.file.rewind()?;
        Ok(self.file)
    }
}

pub(crate) fn temporary_file(folder: &Path) -> Result<File> {
    make_private(folder)?;
    tempfile::tempfile_in(folder).context(|| format!("{WRITING} in {}", folder.display()))
}

pub fn make_private(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .context(|| format!("{WRITING} in {}", folder.display()))
}

pub type Reader = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

pub fn read(file: File) -> Result<Reader> {
    if file.metadata()?.len() == 0 {
        return Ok(Box::new(std::iter::empty()));
    }
    let batches = StreamReader::try_new(BufReader::new(file), None)?;
    Ok(Box::new(batches.map(|batch| Ok(batch.context(|| READING)?.into_parts().1))))
}
