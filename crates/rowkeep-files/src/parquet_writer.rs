//! Writing Parquet with plain logical types, which every reader knows.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, RecordBatch};
use arrow_schema::{DataType as Arrow, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use rowkeep_core::{Batch, Column, DataType, Error, FileWriter, Result};

/// A row group is held in memory until it is complete.
const ROW_GROUP_BYTES: usize = 24 << 20;

/// Writes snappy-compressed Parquet. Integers have their declared width, and `not_null` columns are required.
pub fn write_parquet(file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    let field = |column: &Column| Field::new(&column.name, stored_type(&column.data_type), !column.not_null);
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    // Arrow's own schema is left out: it would name view types, which many readers refuse.
    let options = ArrowWriterOptions::new().with_properties(properties(&schema)).with_skip_arrow_metadata(true);
    let writer = ArrowWriter::try_new_with_options(file, schema.clone(), options).map_err(explain)?;
    Ok(Box::new(ParquetWriter { writer, schema }))
}

fn stored_type(data_type: &DataType) -> Arrow {
    match data_type {
        DataType::Integer { bits: 8 } => Arrow::Int8,
        DataType::Integer { bits: 16 } => Arrow::Int16,
        DataType::Integer { bits: 32 } => Arrow::Int32,
        other => other.arrow(),
    }
}

/// Deltas are a third quicker to write than plain or dictionary-coded integers, and about as small or smaller.
/// The least and greatest value cost little for numbers, but nearly double the time for text.
fn properties(schema: &Schema) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(false);
    for field in schema.fields() {
        let path = || ColumnPath::from(field.name().as_str());
        properties = match field.data_type() {
            Arrow::Utf8View | Arrow::BinaryView => properties
                .set_column_dictionary_enabled(path(), *field.data_type() == Arrow::Utf8View)
                .set_column_statistics_enabled(path(), EnabledStatistics::None),
            stored if stored.is_integer() || stored.is_temporal() || matches!(stored, Arrow::Decimal128(..=18, _)) => {
                properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED)
            }
            _ => properties,
        };
    }
    properties.build()
}

struct ParquetWriter {
    writer: ArrowWriter<File>,
    schema: SchemaRef,
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let columns = batch.columns().iter().zip(self.schema.fields()).map(|(array, field)| match field.data_type() {
            Arrow::Int8 => narrow::<Int8Type>(array, field),
            Arrow::Int16 => narrow::<Int16Type>(array, field),
            Arrow::Int32 => narrow::<Int32Type>(array, field),
            _ => Ok(array.clone()),
        });
        let rows = RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_>>()?)?;
        self.writer.write(&rows).map_err(explain)?;
        if self.writer.memory_size() >= ROW_GROUP_BYTES {
            self.writer.flush().map_err(explain)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.close().map_err(explain)?;
        Ok(())
    }
}

fn narrow<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let narrowed = array.as_primitive::<Int64Type>().try_unary::<_, T, _>(|wide| wide.try_into().map_err(|_| wide));
    Ok(Arc::new(narrowed.map_err(|wide| Error::new(format!("{wide} doesn't fit the column {}", field.name())))?))
}

/// Shows a full disk as itself, without the library's label.
fn explain(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => Error::new(cause.to_string()),
        other => other.into(),
    }
}
