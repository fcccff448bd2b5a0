//! One evaluation over a batch: which rows are live, which have failed, and the loops that kernels run in.

use std::sync::Arc;

use arrow_array::{ArrayRef, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use rowkeep_core::fit::{Faults, Lenient, Misfit};
use rowkeep_core::names::excerpt;
use rowkeep_core::{Cause, Fault, Operation, Result, bail};

use crate::vector::{Native, text_builder, valid_among};

pub const LONGEST_VALUE: usize = 100 << 20;
/// Stops a batch of huge values before it takes all the memory.
const LARGEST_COLUMN: usize = 2 << 30;

/// A row's value, or the message of its error.
pub type RowResult<T> = std::result::Result<T, String>;

/// A column that expressions can read.
#[derive(Clone)]
pub struct Slot {
    pub array: ArrayRef,
    /// Rows that were rejected while computing it. They fail their readers without a second error.
    pub failed: Option<BooleanBuffer>,
}

impl Slot {
    pub fn new(array: ArrayRef) -> Slot {
        Slot { array, failed: None }
    }

    pub fn all(arrays: &[ArrayRef]) -> Vec<Slot> {
        arrays.iter().cloned().map(Slot::new).collect()
    }
}

pub struct Frame<'a> {
    pub slots: &'a [Slot],
    pub operations: &'a [Operation],
    /// The rows that took the branch being evaluated.
    pub branch: BooleanBuffer,
    pub failed: Option<BooleanBuffer>,
    pub faults: Faults,
    /// The first arguments of the DECODEs being evaluated.
    pub subjects: Vec<ArrayRef>,
    pub longest_value: usize,
}

pub fn row_error(position: usize, message: String) -> Misfit {
    Misfit { position, fault: Fault::new(Cause::ExpressionError, message), cut: false }
}

#[cold]
pub fn lenient(position: usize, function: &'static str, text: &str, result: &str) -> Lenient {
    Lenient { position, function, text: excerpt(text).to_string(), result: excerpt(result).to_string() }
}

pub fn too_long() -> String {
    "the result is longer than the limit of 100 MB".into()
}

pub fn bitmap(rows: usize, positions: impl IntoIterator<Item = usize>) -> BooleanBuffer {
    let mut bits = BooleanBufferBuilder::new(rows);
    bits.append_n(rows, false);
    positions.into_iter().for_each(|position| bits.set_bit(position, true));
    bits.finish()
}

impl<'a> Frame<'a> {
    pub fn new(slots: &'a [Slot], operations: &'a [Operation]) -> Frame<'a> {
        Frame {
            slots,
            operations,
            branch: BooleanBuffer::new_set(operations.len()),
            failed: None,
            faults: Faults::default(),
            subjects: Vec::new(),
            longest_value: LONGEST_VALUE,
        }
    }

    pub fn rows(&self) -> usize {
        self.operations.len()
    }

    /// The rows in the branch that haven't failed.
    pub fn live(&self) -> BooleanBuffer {
        self.failed.as_ref().map_or_else(|| self.branch.clone(), |failed| &self.branch & &!failed)
    }

    /// The live rows in which none of `required` is NULL.
    pub fn live_with(&self, required: &[ArrayRef]) -> BooleanBuffer {
        required.iter().fold(self.live(), valid_among)
    }

    pub fn fail_silently(&mut self, rows: BooleanBuffer) {
        self.failed = Some(self.failed.as_ref().map_or_else(|| rows.clone(), |failed| failed | &rows));
    }

    pub fn report(&mut self, misfits: Vec<Misfit>) {
        if misfits.iter().any(|misfit| !misfit.cut) {
            let rejected = misfits.iter().filter(|misfit| !misfit.cut).map(|misfit| misfit.position);
            self.fail_silently(bitmap(self.rows(), rejected));
        }
        self.faults.misfits.extend(misfits);
    }

    pub fn read(&mut self, slot: usize) -> Result<ArrayRef> {
        let Some(slot) = self.slots.get(slot) else { bail!("a batch lacks a column that an expression reads") };
        if let Some(failed) = &slot.failed {
            self.fail_silently(failed & &self.branch);
        }
        Ok(slot.array.clone())
    }

    /// Computes a number for each live row, in order; it is NULL where one of `required` is.
    #[inline(always)]
    pub fn map<T: Native>(
        &mut self,
        required: &[ArrayRef],
        mut compute: impl FnMut(usize) -> RowResult<T>,
    ) -> Result<ArrayRef> {
        self.map_optional(required, |row| compute(row).map(Some))
    }

    #[inline(always)]
    pub fn map_optional<T: Native>(
        &mut self,
        required: &[ArrayRef],
        mut compute: impl FnMut(usize) -> RowResult<Option<T>>,
    ) -> Result<ArrayRef> {
        let mut valid = self.live_with(required);
        let mut values = vec![T::default(); self.rows()];
        let mut absent = Vec::new();
        let mut misfits = Vec::new();
        for (start, end) in valid.set_slices() {
            for (value, row) in values[start..end].iter_mut().zip(start..) {
                match compute(row) {
                    Ok(Some(computed)) => *value = computed,
                    Ok(None) => absent.push(row),
                    Err(message) => {
                        absent.push(row);
                        misfits.push(row_error(row, message));
                    }
                }
            }
        }
        if !absent.is_empty() {
            valid = &valid & &!&bitmap(self.rows(), absent);
            self.report(misfits);
        }
        let nulls = Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
        Ok(Arc::new(PrimitiveArray::<T::Arrow>::new(values.into(), nulls)))
    }

    /// Like [`Frame::map`] for text, which `write` appends to an empty string.
    #[inline(always)]
    pub fn map_text(
        &mut self,
        required: &[ArrayRef],
        mut write: impl FnMut(usize, &mut String) -> RowResult<()>,
    ) -> Result<ArrayRef> {
        self.map_optional_text(required, |row, out| write(row, out).map(|()| true))
    }

    /// `write` gives `false` for NULL.
    #[inline(always)]
    pub fn map_optional_text(
        &mut self,
        required: &[ArrayRef],
        mut write: impl FnMut(usize, &mut String) -> RowResult<bool>,
    ) -> Result<ArrayRef> {
        let mut builder = text_builder(self.rows());
        let mut text = String::new();
        let mut misfits = Vec::new();
        let mut bytes = 0;
        for (row, is_live) in self.live_with(required).iter().enumerate() {
            text.clear();
            match if is_live { write(row, &mut text) } else { Ok(false) } {
                Ok(true) if text.len() <= self.longest_value => {
                    bytes += text.len();
                    if bytes > LARGEST_COLUMN {
                        bail!("an expression makes more than 2 GB of text from one batch of rows");
                    }
                    builder.append_value(&text);
                    continue;
                }
                Ok(true) => misfits.push(row_error(row, too_long())),
                Ok(false) => {}
                Err(message) => misfits.push(row_error(row, message)),
            }
            builder.append_null();
        }
        self.report(misfits);
        Ok(Arc::new(builder.finish()))
    }
}
