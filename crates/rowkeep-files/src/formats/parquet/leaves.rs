//! What the values at the leaves of a schema mean, where the library's Arrow types don't tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType as Arrow, TimeUnit};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use rowkeep_core::{Column, DataType, Result};

/// The key of a file's metadata under which rowkeep lists the columns whose types Parquet can't tell.
const OWN_TYPES: &str = "rowkeep.types";

#[derive(Clone, Debug, PartialEq)]
pub enum Leaf {
    /// As its Arrow type says.
    Plain,
    Uuid,
    Json,
    /// A count of this unit. Only the writer's Arrow schema tells it from a number.
    Duration(TimeUnit),
    /// Months, days and milliseconds, in four bytes each.
    Interval,
    /// Bytes without an annotation, which older writers use for text too.
    Unmarked,
    /// Those, if the first rows are text.
    UnmarkedText,
    /// Rowkeep wrote it, and named its type.
    Named(DataType),
}

/// For each field, its leaves in their order.
pub fn of_file(file: &FileMetaData) -> Vec<Vec<Leaf>> {
    let schema = file.schema_descr();
    let mut hints = Vec::new();
    if let Ok(hinted) = parquet_to_arrow_schema(schema, file.key_value_metadata()) {
        hinted.fields().iter().for_each(|field| add_leaf_types(field.data_type(), &mut hints));
    }
    hints.resize(schema.num_columns(), Arrow::Null);
    let listed = file.key_value_metadata().into_iter().flatten().find(|pair| pair.key == OWN_TYPES);
    let named: BTreeMap<String, DataType> =
        listed.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok()).unwrap_or_default();

    let mut fields = vec![Vec::new(); schema.root_schema().get_fields().len()];
    for (at, (column, hint)) in schema.columns().iter().zip(hints).enumerate() {
        let named = named.get(schema.get_column_root(at).name()).map(DataType::element);
        let is_bytes = matches!(hint, Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView);
        let is_bytes = is_bytes || matches!(&hint, Arrow::Dictionary(_, of) if **of == Arrow::Binary);
        fields[schema.get_column_root_idx(at)].push(match (column.converted_type(), hint, named) {
            _ if column.logical_type_ref() == Some(&LogicalType::Uuid) => Leaf::Uuid,
            (ConvertedType::JSON, ..) => Leaf::Json,
            (ConvertedType::INTERVAL, ..) => Leaf::Interval,
            (ConvertedType::UTF8, _, Some(interval @ DataType::Interval { .. })) => Leaf::Named(interval.clone()),
            (_, Arrow::Duration(unit), _) => Leaf::Duration(unit),
            (ConvertedType::NONE | ConvertedType::ENUM, _, None) if is_bytes => Leaf::Unmarked,
            _ => Leaf::Plain,
        });
    }
    fields
}

fn add_leaf_types(data_type: &Arrow, leaves: &mut Vec<Arrow>) {
    match data_type {
        Arrow::List(of) | Arrow::LargeList(of) | Arrow::FixedSizeList(of, _) | Arrow::Map(of, _) => {
            add_leaf_types(of.data_type(), leaves)
        }
        Arrow::Struct(fields) => fields.iter().for_each(|field| add_leaf_types(field.data_type(), leaves)),
        leaf => leaves.push(leaf.clone()),
    }
}

/// Names the types of the columns that are stored as plain text or bytes, and could be taken for the other.
pub fn naming(columns: &[Column]) -> Option<Vec<KeyValue>> {
    let is_named = |it: &&Column| matches!(it.data_type.element(), DataType::Binary | DataType::Interval { .. });
    let named: BTreeMap<_, _> = columns.iter().filter(is_named).map(|it| (&it.name, &it.data_type)).collect();
    let value = serde_json::to_string(&named).ok().filter(|_| !named.is_empty())?;
    Some(vec![KeyValue::new(OWN_TYPES.into(), value)])
}

/// The arrays that a nested one is made of; none for a leaf.
pub fn children(array: &ArrayRef) -> Vec<&ArrayRef> {
    match array.data_type() {
        Arrow::List(_) => vec![array.as_list::<i32>().values()],
        Arrow::Map(..) => vec![array.as_map().keys(), array.as_map().values()],
        Arrow::Struct(_) => array.as_struct().columns().iter().collect(),
        _ => Vec::new(),
    }
}

/// Marks the unmarked leaves of a field that hold only text in `sample`, and gives one such text.
pub fn find_text<'a>(sample: &ArrayRef, leaves: &mut impl Iterator<Item = &'a mut Leaf>) -> Option<String> {
    if sample.data_type().is_nested() {
        return children(sample).into_iter().fold(None, |found, child| found.or(find_text(child, leaves)));
    }
    let leaf = leaves.next().filter(|leaf| **leaf == Leaf::Unmarked)?;
    let is_printable = |text: &&str| !text.contains(|letter: char| letter.is_control() && !letter.is_whitespace());
    let texts =
        sample.as_binary_opt::<i32>()?.iter().flatten().map(|bytes| str::from_utf8(bytes).ok().filter(is_printable));
    let example = texts.collect::<Option<Vec<_>>>()?.into_iter().find(|text| !text.is_empty())?;
    *leaf = Leaf::UnmarkedText;
    Some(example.into())
}

/// The schema with another annotation, or with none, at the leaves for which `change` says so.
pub fn annotated(
    schema: &SchemaDescriptor,
    change: impl Fn(usize) -> Option<Option<LogicalType>>,
) -> Result<SchemaDescriptor> {
    fn copy(own: &TypePtr, changes: &mut dyn Iterator<Item = Option<Option<LogicalType>>>) -> Result<TypePtr> {
        Ok(Arc::new(match &**own {
            Type::GroupType { basic_info, fields } => Type::GroupType {
                basic_info: basic_info.clone(),
                fields: fields.iter().map(|field| copy(field, changes)).collect::<Result<_>>()?,
            },
            Type::PrimitiveType { basic_info, physical_type, type_length, .. } => match changes.next().flatten() {
                None => return Ok(own.clone()),
                Some(annotation) => Type::primitive_type_builder(own.name(), *physical_type)
                    .with_repetition(basic_info.repetition())
                    .with_length(*type_length)
                    .with_logical_type(annotation)
                    .build()?,
            },
        }))
    }
    Ok(SchemaDescriptor::new(copy(&schema.root_schema_ptr(), &mut (0..schema.num_columns()).map(change))?))
}
