//! Reading Parquet, a few megabytes of one row group at a time.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType as Arrow, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as Physical};
use rowkeep_core::fit::Fitter;
use rowkeep_core::parts::SeekPoint;
use rowkeep_core::{Chunk, Column, Context, DataType, Field, ReadOptions, Result, Source, bail};

use super::ranges::Ranges;
use super::text;
use crate::formats::delimited::Layout;
use crate::in_turn::{FileReader, InTurn};
use crate::input::{self, Input};
use crate::rows::most_records;
use crate::without_panic;

const DAMAGED: &str = "it is not a Parquet file, or is cut off or damaged";
const CHUNK_BYTES: i64 = 2 << 20;

/// Reads `inputs` in turn. The fields have the first file's types. Unless they are wanted in those, their values are
/// text that those read back.
pub fn read_parquet(inputs: &[Input]) -> Result<Box<dyn Source>> {
    input::sizes(inputs)?;
    let fields = ParquetFile::open(&inputs[0]).context(|| inputs[0].reading())?.fields;
    let first = inputs[0].name.clone();
    let wanted = fields.clone();
    let open = move |input: &Input| ParquetFile::open(input)?.arranged_as(&wanted, &first);
    for input in &inputs[1..] {
        open(input).context(|| input.reading())?;
    }
    Ok(Box::new(InTurn::new(inputs, fields, open)?))
}

struct ParquetFile {
    name: Arc<str>,
    file: Ranges,
    metadata: ArrowReaderMetadata,
    fields: Vec<Field>,
    /// For each of the source's fields, its own.
    order: Vec<usize>,
    /// For each of the source's fields, as in [`ReadOptions::types`].
    wanted: Vec<Option<DataType>>,
    next_group: usize,
    group: Option<ParquetRecordBatchReader>,
    rows_read: u64,
}

impl ParquetFile {
    fn open(input: &Input) -> Result<ParquetFile> {
        if !input.is_repeatable() {
            bail!("Parquet can't be read from a pipe");
        }
        let file = Ranges(input.open()?);
        let metadata =
            without_panic(DAMAGED, || metadata(&file).map_err(|error| error.within(DAMAGED).of_broken_input()))?;
        let stored = metadata.schema().fields().iter().zip(metadata.parquet_schema().root_schema().get_fields());
        let fields: Vec<Field> = stored
            .map(|(field, own)| match own.get_basic_info().logical_type_ref() {
                Some(LogicalType::Uuid) => Field::new(field.name(), DataType::Uuid),
                _ => Field::new(field.name(), text::data_type(field.data_type())),
            })
            .collect();
        if fields.is_empty() {
            bail!("it has no columns");
        }
        let name = input.name.as_str().into();
        let order = (0..fields.len()).collect();
        Ok(ParquetFile {
            name,
            file,
            metadata,
            fields,
            order,
            wanted: Vec::new(),
            next_group: 0,
            group: None,
            rows_read: 0,
        })
    }

    fn arranged_as(self, wanted: &[Field], first_file: &str) -> Result<ParquetFile> {
        let names = |fields: &[Field]| fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>();
        let order = Layout::new(&names(&self.fields), &names(wanted), first_file)?.cells;
        for (Field { name, data_type }, own) in wanted.iter().zip(order.iter().map(|&at| &self.fields[at].data_type)) {
            if own != data_type {
                bail!("{name} is {own} here and {data_type} in {first_file}; load it separately");
            }
        }
        Ok(ParquetFile { order, ..self })
    }

    fn column(&self, rows: &RecordBatch, field: usize) -> Result<ArrayRef> {
        let stored = rows.column(self.order[field]);
        let data_type = &self.fields[self.order[field]].data_type;
        let is_wanted = self.wanted.get(field).is_some_and(|wanted| wanted.as_ref() == Some(data_type));
        let typed = is_wanted.then(|| typed(stored, data_type)).flatten();
        typed.map_or_else(|| text::texts(stored, *data_type == DataType::Uuid), Ok)
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        loop {
            if let Some(rows) = self.group.as_mut().and_then(Iterator::next).transpose().context(|| DAMAGED)? {
                let columns = (0..self.order.len()).map(|field| self.column(&rows, field));
                let mut chunk = Chunk::of_rows(columns.collect::<Result<_>>()?, self.rows_read);
                chunk.records.file = Some(self.name.clone());
                self.rows_read += rows.num_rows() as u64;
                return Ok(Some(chunk));
            }
            let groups = self.metadata.metadata().row_groups();
            let Some(group) = groups.get(self.next_group) else {
                let declared: i64 = groups.iter().map(|group| group.num_rows()).sum();
                if self.rows_read != declared as u64 {
                    bail!("{DAMAGED}: it gave {} of its {declared} rows", self.rows_read);
                }
                return Ok(None);
            };
            let row_bytes = (group.total_byte_size() / group.num_rows().max(1)).max(1);
            let rows = ((CHUNK_BYTES / row_bytes) as usize).clamp(1, most_records(group.num_columns()));
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone());
            let builder = builder.with_row_groups(vec![self.next_group]).with_batch_size(rows);
            self.group = Some(builder.build().context(|| DAMAGED)?);
            self.next_group += 1;
        }
    }
}

/// The values in their own type, if that holds all of them exactly.
fn typed(stored: &ArrayRef, data_type: &DataType) -> Option<ArrayRef> {
    if matches!(stored.data_type(), Arrow::Timestamp(TimeUnit::Nanosecond, _)) {
        return None;
    }
    // A cast makes NULL of a value that is out of range.
    let cast = arrow_cast::cast(stored, &data_type.arrow()).ok().filter(|it| it.null_count() == stored.null_count())?;
    Fitter::new(Column::new("", data_type.clone())).takes_as_is(&cast).then_some(cast)
}

/// Parquet's own types are used, and not the writer's Arrow types, of which there are many more.
fn metadata(file: &Ranges) -> Result<ArrowReaderMetadata> {
    let plain = ArrowReaderMetadata::load(file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let stored = plain.schema().fields().iter().zip(plain.parquet_schema().root_schema().get_fields());
    // As nanoseconds, which is the library's choice, Spark's timestamps would wrap around outside 1677 to 2262.
    let fields = stored.map(|(field, own)| match field.data_type() {
        Arrow::Timestamp(..) if own.is_primitive() && own.get_physical_type() == Physical::INT96 => {
            Arc::new(field.as_ref().clone().with_data_type(Arrow::Timestamp(TimeUnit::Microsecond, None)))
        }
        // Views share a dictionary's text, where copies of a long, much repeated value would fill the memory.
        Arrow::Utf8 => Arc::new(field.as_ref().clone().with_data_type(Arrow::Utf8View)),
        _ => field.clone(),
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    if schema.fields() == plain.schema().fields() {
        return Ok(plain);
    }
    Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))?)
}

impl FileReader for ParquetFile {
    fn read(&mut self) -> Result<Option<Chunk>> {
        without_panic(DAMAGED, || self.next_chunk())
    }

    fn share_read(&self, _: u64) -> Option<f64> {
        Some(self.rows_read as f64 / self.metadata.metadata().file_metadata().num_rows().max(1) as f64)
    }

    fn set_options(&mut self, options: &ReadOptions) {
        self.wanted.clone_from(&options.types);
    }

    fn skim(&mut self) -> Result<Option<u64>> {
        let Some(group) = self.metadata.metadata().row_groups().get(self.next_group) else { return Ok(None) };
        let rows = u64::from(u32::try_from(group.num_rows()).context(|| DAMAGED)?);
        self.next_group += 1;
        self.rows_read += rows;
        Ok(Some(rows))
    }

    fn seek_point(&self) -> Option<SeekPoint> {
        Some(SeekPoint { offset: self.next_group as u64, line: self.rows_read + 1 })
    }

    fn jump(&mut self, SeekPoint { offset, line }: SeekPoint) -> Result<()> {
        self.next_group = offset as usize;
        self.rows_read = line.saturating_sub(1);
        Ok(())
    }
}
