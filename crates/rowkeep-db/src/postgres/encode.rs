//! Rows in COPY's binary and text formats, a piece at a time.

use bytes::Bytes;
use rowkeep_core::Value;
use rowkeep_core::calendar::MICROS_PER_DAY;

use super::numeric;
use super::types::Wire;
use crate::driver::Rows;

/// The signature, no flags and no extension.
pub const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const BINARY_TRAILER: &[u8] = &[0xff, 0xff];

/// Small enough that the server starts early, large enough that system calls don't count.
const PIECE_BYTES: usize = 64 << 10;

/// PostgreSQL counts from 2000.
pub const EPOCH_DAYS: i32 = 10_957;
pub const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * MICROS_PER_DAY;

fn pieces(positions: &[usize], mut put_row: impl FnMut(usize, &mut Vec<u8>)) -> impl Iterator<Item = Bytes> {
    let mut positions = positions.iter().peekable();
    std::iter::from_fn(move || {
        positions.peek()?;
        let mut piece = Vec::with_capacity(PIECE_BYTES + PIECE_BYTES / 8);
        while let Some(&position) = positions.next_if(|_| piece.len() < PIECE_BYTES) {
            put_row(position, &mut piece);
        }
        Some(piece.into())
    })
}

pub fn binary(wires: &[Wire], rows: Rows) -> impl Iterator<Item = Bytes> {
    pieces(rows.positions, move |position, out| {
        out.extend_from_slice(&(wires.len() as u16).to_be_bytes());
        for (column, &wire) in rows.columns.iter().zip(wires) {
            put_binary(column.get(position), wire, out);
        }
    })
}

#[inline(always)]
pub fn put_binary(value: Value, wire: Wire, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(&(-1_i32).to_be_bytes()),
        Value::Boolean(value) => put_field(&[value.into()], out),
        Value::Integer(value) => match (wire, i16::try_from(value), i32::try_from(value)) {
            (Wire::Int2, Ok(narrow), _) => put_field(&narrow.to_be_bytes(), out),
            (Wire::Int4, _, Ok(narrow)) => put_field(&narrow.to_be_bytes(), out),
            _ => put_field(&value.to_be_bytes(), out),
        },
        Value::Decimal(digits, scale) => numeric::put_decimal(digits, scale, out),
        Value::Real(value) => put_field(&value.to_be_bytes(), out),
        Value::Double(value) => put_field(&value.to_be_bytes(), out),
        Value::Text(text) => match wire {
            Wire::Numeric => numeric::put_digits(text, out),
            Wire::Uuid => put_uuid(text, out),
            Wire::Jsonb => {
                const VERSION: u8 = 1;
                out.extend_from_slice(&(text.len() as u32 + 1).to_be_bytes());
                out.push(VERSION);
                out.extend_from_slice(text.as_bytes());
            }
            _ => put_field(text.as_bytes(), out),
        },
        Value::Date(infinite @ (i32::MIN | i32::MAX)) => put_field(&infinite.to_be_bytes(), out),
        Value::Date(days) => put_field(&days.wrapping_sub(EPOCH_DAYS).to_be_bytes(), out),
        Value::Time(micros) => put_field(&micros.to_be_bytes(), out),
        Value::Timestamp(micros) | Value::Instant(micros) => match micros {
            i64::MIN | i64::MAX => put_field(&micros.to_be_bytes(), out),
            _ => put_field(&micros.wrapping_sub(EPOCH_MICROS).to_be_bytes(), out),
        },
        Value::Binary(bytes) => put_field(bytes, out),
    }
}

#[inline(always)]
fn put_field(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn put_uuid(text: &str, out: &mut Vec<u8>) {
    let nibbles = text.bytes().filter_map(|digit| char::from(digit).to_digit(16));
    put_field(&nibbles.fold(0, |bits, nibble| bits << 4 | u128::from(nibble)).to_be_bytes(), out);
}

pub fn text(rows: Rows) -> impl Iterator<Item = Bytes> {
    let mut spelling = String::new();
    pieces(rows.positions, move |position, out| {
        for column in rows.columns {
            match column.get(position) {
                Value::Null => out.extend_from_slice(b"\\N"),
                Value::Text(text) => put_escaped(text, out),
                value => {
                    spelling.clear();
                    value.write(&mut spelling);
                    put_escaped(&spelling, out);
                }
            }
            out.push(b'\t');
        }
        out.pop();
        out.push(b'\n');
    })
}

fn put_escaped(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            b'\\' => out.extend_from_slice(b"\\\\"),
            b'\t' => out.extend_from_slice(b"\\t"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            _ => out.push(byte),
        }
    }
}
