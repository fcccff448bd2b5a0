//! Single values that outlive their batch.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{ArrayRef, BinaryViewArray, BooleanArray, PrimitiveArray, StringViewArray};
use arrow_schema::DataType as Arrow;
use rowkeep_core::Value;

use crate::operators::order_doubles;

/// Its owner knows the type.
#[derive(Clone, Debug, Default)]
pub enum Cell {
    #[default]
    Null,
    Exact(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

impl Cell {
    #[inline(always)]
    pub fn new(value: Value) -> Cell {
        match value {
            Value::Null => Cell::Null,
            Value::Boolean(value) => Cell::Exact(value.into()),
            Value::Date(value) => Cell::Exact(value.into()),
            Value::Integer(value) | Value::Time(value) | Value::Timestamp(value) | Value::Instant(value) => {
                Cell::Exact(value.into())
            }
            Value::Decimal(digits, _) => Cell::Exact(digits),
            Value::Real(value) => Cell::Float(value.into()),
            Value::Double(value) => Cell::Float(value),
            Value::Text(text) => Cell::Bytes(text.into()),
            Value::Binary(bytes) => Cell::Bytes(bytes.into()),
        }
    }

    /// It reuses the room that it has.
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        match (self, value) {
            (Cell::Bytes(bytes), Value::Text(text)) => text.as_bytes().clone_into(bytes),
            (cell, _) => *cell = Cell::new(value),
        }
    }

    /// Whether a value that isn't NULL lies on that side of this one. Any does if this is NULL.
    #[inline(always)]
    pub fn is_passed_by(&self, value: Value, side: Ordering) -> bool {
        match (value, self) {
            (Value::Text(text), Cell::Bytes(own)) => text.as_bytes().cmp(own) == side,
            (Value::Binary(bytes), Cell::Bytes(own)) => bytes.cmp(own) == side,
            _ => match (Cell::new(value), self) {
                (Cell::Exact(value), Cell::Exact(own)) => value.cmp(own) == side,
                (Cell::Float(value), Cell::Float(own)) => order_doubles(value, *own) == side,
                _ => true,
            },
        }
    }

    pub fn heap_bytes(&self) -> usize {
        if let Cell::Bytes(bytes) = self { bytes.capacity() } else { 0 }
    }

    pub fn exact(&self) -> Option<i128> {
        if let Cell::Exact(value) = self { Some(*value) } else { None }
    }

    fn float(&self) -> Option<f64> {
        if let Cell::Float(value) = self { Some(*value) } else { None }
    }

    fn bytes(&self) -> Option<&[u8]> {
        if let Cell::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// The cells as an array of the type that they came from.
pub fn array(cells: &[Cell], of: &Arrow) -> ArrayRef {
    fn build<T: ArrowPrimitiveType>(cells: &[Cell], of: &Arrow, get: fn(&Cell) -> Option<T::Native>) -> ArrayRef {
        Arc::new(cells.iter().map(get).collect::<PrimitiveArray<T>>().with_data_type(of.clone()))
    }
    let long = |cell: &Cell| Some(cell.exact()? as i64);
    match of {
        Arrow::Boolean => Arc::new(cells.iter().map(|cell| Some(cell.exact()? != 0)).collect::<BooleanArray>()),
        Arrow::Int64 => build::<Int64Type>(cells, of, long),
        Arrow::Time64(_) => build::<Time64MicrosecondType>(cells, of, long),
        Arrow::Timestamp(..) => build::<TimestampMicrosecondType>(cells, of, long),
        Arrow::Date32 => build::<Date32Type>(cells, of, |cell| Some(cell.exact()? as i32)),
        Arrow::Decimal128(..) => build::<Decimal128Type>(cells, of, Cell::exact),
        Arrow::Float32 => build::<Float32Type>(cells, of, |cell| Some(cell.float()? as f32)),
        Arrow::Float64 => build::<Float64Type>(cells, of, Cell::float),
        Arrow::BinaryView => Arc::new(cells.iter().map(Cell::bytes).collect::<BinaryViewArray>()),
        _ => Arc::new(cells.iter().map(|cell| str::from_utf8(cell.bytes()?).ok()).collect::<StringViewArray>()),
    }
}

/// The array without the buffers that it shares.
pub fn compacted(array: ArrayRef) -> ArrayRef {
    match (array.as_string_view_opt(), array.as_binary_view_opt()) {
        (Some(texts), _) => Arc::new(texts.gc()),
        (_, Some(bytes)) => Arc::new(bytes.gc()),
        _ => array,
    }
}

/// One row, which keeps no other row's text alive.
pub fn detached(array: &ArrayRef, row: usize) -> ArrayRef {
    compacted(if array.len() == 1 { array.clone() } else { array.slice(row, 1) })
}
