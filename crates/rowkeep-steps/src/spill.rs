//! Columns on disk, as Arrow streams. A new stream begins wherever the types change.

use std::fs::{DirBuilder, File};
use std::io::{BufWriter, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use rowkeep_core::{Context, Result, compacted};

pub(crate) const WRITING: &str = "can't keep rows on disk";
pub(crate) const READING: &str = "can't read rows back from disk";

pub struct Writer {
    file: File,
    stream: Option<(StreamWriter<BufWriter<File>>, SchemaRef)>,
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

    /// At least one column.
    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let batch =
            RecordBatch::try_from_iter_with_nullable(columns.iter().map(|column| ("", compacted(column), true)))?;
        if self.stream.as_ref().is_some_and(|(_, schema)| schema != batch.schema_ref()) {
            self.end_stream()?;
        }
        let (stream, _) = match &mut self.stream {
            Some(open) => open,
            none => {
                let stream = StreamWriter::try_new_buffered(self.file.try_clone()?, batch.schema_ref())?;
                none.insert((stream, batch.schema()))
            }
        };
        stream.write(&batch).context(|| WRITING)
    }

    fn end_stream(&mut self) -> Result<()> {
        let Some((stream, _)) = self.stream.take() else { return Ok(()) };
        stream.into_inner().context(|| WRITING)?.flush().context(|| WRITING)
    }

    /// The file, ready to be read.
    pub fn finish(mut self) -> Result<File> {
        self.end_stream()?;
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
    let mut streams = Streams { length: file.metadata()?.len(), file: Arc::new(file), open: None };
    Ok(Box::new(std::iter::from_fn(move || streams.next_columns().context(|| READING).transpose())))
}

struct Streams {
    file: Arc<File>,
    length: u64,
    /// It has no buffer, so that it leaves the file where the next stream begins.
    open: Option<StreamReader<Arc<File>>>,
}

impl Streams {
    fn next_columns(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        loop {
            if let Some(batch) = self.open.as_mut().and_then(Iterator::next) {
                return Ok(Some(batch?.into_parts().1));
            }
            if self.file.stream_position()? >= self.length {
                return Ok(None);
            }
            self.open = Some(StreamReader::try_new(self.file.clone(), None)?);
        }
    }
}
