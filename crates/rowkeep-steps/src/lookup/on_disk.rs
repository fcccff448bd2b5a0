//! A lookup table that is too large for its budget: its rows in order, in the pages of a temporary file.
//! Memory holds a summary of each page, so that a search for a key reads about one.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;

use arrow_array::builder::{BinaryBuilder, UInt32Builder};
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_row::{RowConverter, SortField};
use rowkeep_core::{Context, Result};

use super::in_memory::values_at;
use super::inequality::{Inequality, Passing};
use super::layout::{Layout, Tested};
use super::record::{self, Fields};
use super::table::{Matches, Size, SortedPart};
use crate::Budget;
use crate::spill::{self, READING, WRITING};

/// Pages are larger only if the summaries of so many would pass the budget.
const SMALLEST_PAGE: usize = 2 << 10;
/// Summaries may take this much under any budget, since larger pages slow every search.
const LEAST_FOR_SUMMARIES: usize = 4 << 20;
/// A summary's offsets have 31 bits.
const MOST_FOR_SUMMARIES: usize = 256 << 20;

/// A record is a row's key, its value for each inequality, and its returned columns in Arrow's row format.
pub(super) struct OnDisk {
    file: File,
    /// Where each page begins, and then where the last ends.
    offsets: Vec<u64>,
    first_keys: BinaryArray,
    last_keys: BinaryArray,
    /// Each has, for every page, the value in it that is the most likely to pass.
    bounds: Vec<Inequality>,
    tests: Vec<Vec<Ordering>>,
    /// `None` if no column is returned.
    converter: Option<RowConverter>,
}

/// The page that was read last, since neighbouring rows often want the same.
#[derive(Default)]
struct Page {
    number: Option<u32>,
    bytes: Vec<u8>,
}

impl OnDisk {
    pub fn build(
        layout: &Layout,
        size: &Size,
        parts: impl Iterator<Item = Result<SortedPart>>,
        budget: &Budget,
    ) -> Result<OnDisk> {
        let summary_bytes = 2 * size.tested_bytes / size.rows.max(1) + size_of::<u64>();
        let most_pages = (budget.available() / 8).clamp(LEAST_FOR_SUMMARIES, MOST_FOR_SUMMARIES) / summary_bytes;
        let page_bytes = ((size.tested_bytes + size.returned_bytes) / most_pages.max(1)).max(SMALLEST_PAGE);
        let fields: Vec<_> = layout.returned().iter().map(|data_type| SortField::new(data_type.arrow())).collect();
        let converter = (!fields.is_empty()).then(|| RowConverter::new(fields)).transpose()?;

        let mut pages = PageWriter::new(layout, spill::temporary_file(&budget.folder)?);
        for part in parts {
            let SortedPart { tested, returned } = part?;
            let values = converter.as_ref().map(|converter| converter.convert_columns(&returned)).transpose()?;
            for row in (0..tested.keys.len()).filter(|row| tested.can_match(*row)) {
                pages.add(&tested, row, values.as_ref().map(|values| values.row(row).data()));
                if pages.page.len() >= page_bytes {
                    pages.end_page()?;
                }
            }
        }
        let table = pages.finish(layout, converter)?;
        budget.reserve(table.offsets.len() * summary_bytes);
        Ok(table)
    }

    /// The pages that may have matches for one of our rows, in order.
    fn pages(&self, ours: &Tested, position: usize) -> impl DoubleEndedIterator<Item = u32> {
        let key = ours.keys.value(position);
        let all = 0..if ours.can_match(position) { self.first_keys.len() as u32 } else { 0 };
        let start = partition_point(all.clone(), |page| self.last_keys.value(page as usize) < key);
        let begins_by_key = |page: u32| self.first_keys.value(page as usize) <= key;
        // Most keys end in the page in which they begin.
        let near = start..all.end.min(start + 2);
        let end = match partition_point(near.clone(), begins_by_key) {
            end if end < near.end => end,
            end => partition_point(end..all.end, begins_by_key),
        };
        // The first and the last page may hold other keys too, and are searched whatever their bounds.
        let has_other_keys = |page: u32| self.first_keys.value(page as usize) != self.last_keys.value(page as usize);
        let head = start..start + u32::from(start < end && has_other_keys(start));
        let tail = end - u32::from(head.end < end && has_other_keys(end - 1))..end;
        let mut middle = head.end..tail.start;
        let bounds = move || self.bounds.iter().zip(&self.tests).zip(&ours.compared);
        for ((bound, _), values) in bounds() {
            middle = bound.narrow(middle, values.value(position));
        }
        let may_match = move |page: &u32| {
            bounds().all(|((bound, holds_if), values)| {
                Passing::of(holds_if) == Passing::Both || bound.passes(*page, values.value(position))
            })
        };
        head.chain(middle.filter(may_match)).chain(tail)
    }

    /// Shows the returned values of a page's matches for one of our rows, in order.
    fn search<'p>(
        &self,
        (page, number): (&'p mut Page, u32),
        (ours, position): (&Tested, usize),
        mut visit: impl FnMut(&'p [u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        if page.number != Some(number) {
            let start = self.offsets[number as usize];
            page.bytes.resize((self.offsets[number as usize + 1] - start) as usize, 0);
            self.file.read_exact_at(&mut page.bytes, start).context(|| READING)?;
            page.number = Some(number);
        }
        let our_key = ours.keys.value(position);
        let mut fields = Fields(&page.bytes).map(Option::unwrap_or_default);
        while let Some(key) = fields.next() {
            let order = key.cmp(our_key);
            let mut is_match = order.is_eq();
            for ((holds_if, ours), theirs) in self.tests.iter().zip(&ours.compared).zip(fields.by_ref()) {
                is_match = is_match && holds_if.contains(&theirs.cmp(ours.value(position)));
            }
            let values = fields.next().unwrap_or_default();
            if order.is_gt() || is_match && visit(values).is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn count(&self, ours: &Tested) -> Result<Vec<usize>> {
        let mut page = Page::default();
        let mut counts = vec![0; ours.keys.len()];
        for (position, count) in counts.iter_mut().enumerate() {
            for number in self.pages(ours, position) {
                self.search((&mut page, number), (ours, position), |_| {
                    *count += 1;
                    ControlFlow::Continue(())
                })?;
            }
        }
        Ok(counts)
    }

    /// Up to `most` matches for each of our rows, or else its last.
    pub fn find(&self, ours: &Tested, most: usize, wants_last: bool) -> Result<Matches> {
        let mut page = Page::default();
        let mut found = Vec::new();
        let mut found_count = 0;
        let mut rows = UInt32Builder::with_capacity(ours.keys.len());
        let mut counts = Vec::with_capacity(ours.keys.len());
        for position in 0..ours.keys.len() {
            let mut pages = self.pages(ours, position);
            let mut count = 0;
            while count < most
                && let Some(number) = if wants_last { pages.next_back() } else { pages.next() }
            {
                let page_start = found.len();
                self.search((&mut page, number), (ours, position), |values| {
                    if wants_last {
                        found.truncate(page_start);
                        count = 0;
                    }
                    record::push(&mut found, Some(values));
                    count += 1;
                    if wants_last || count < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                })?;
            }
            if count == 0 {
                rows.append_null();
            }
            rows.extend((found_count..found_count + count as u32).map(Some));
            found_count += count as u32;
            counts.push(count);
        }
        Ok(Matches { counts, values: values_at(&self.decode(&found)?, rows.finish())? })
    }

    fn decode(&self, found: &[u8]) -> Result<Vec<ArrayRef>> {
        let Some(converter) = &self.converter else { return Ok(Vec::new()) };
        let parser = converter.parser();
        Ok(converter.convert_rows(Fields(found).flatten().map(|bytes| parser.parse(bytes)))?)
    }
}

/// The first page for which `is_before` is false. It must be false for all later ones.
fn partition_point(mut pages: Range<u32>, is_before: impl Fn(u32) -> bool) -> u32 {
    while !pages.is_empty() {
        let middle = pages.start.midpoint(pages.end);
        if is_before(middle) { pages.start = middle + 1 } else { pages.end = middle }
    }
    pages.start
}

struct PageWriter {
    file: BufWriter<File>,
    offsets: Vec<u64>,
    written: u64,
    first_keys: BinaryBuilder,
    last_keys: BinaryBuilder,
    bounds: Vec<BinaryBuilder>,
    passing: Vec<Passing>,
    /// The records of the open page, its last key, and its bounds so far.
    page: Vec<u8>,
    last_key: Vec<u8>,
    page_bounds: Vec<Vec<u8>>,
}

impl PageWriter {
    fn new(layout: &Layout, file: File) -> PageWriter {
        PageWriter {
            file: BufWriter::with_capacity(256 << 10, file),
            offsets: vec![0],
            written: 0,
            first_keys: BinaryBuilder::new(),
            last_keys: BinaryBuilder::new(),
            bounds: layout.inequalities().map(|_| BinaryBuilder::new()).collect(),
            passing: layout.inequalities().map(Passing::of).collect(),
            page: Vec::new(),
            last_key: Vec::new(),
            page_bounds: layout.inequalities().map(|_| Vec::new()).collect(),
        }
    }

    fn add(&mut self, tested: &Tested, row: usize, values: Option<&[u8]>) {
        let is_first = self.page.is_empty();
        let key = tested.keys.value(row);
        if is_first {
            self.first_keys.append_value(key);
        }
        key.clone_into(&mut self.last_key);
        record::push(&mut self.page, Some(key));
        for ((compared, passing), bound) in tested.compared.iter().zip(&self.passing).zip(&mut self.page_bounds) {
            let value = compared.value(row);
            let is_beyond = if *passing == Passing::Low { value < &bound[..] } else { value > &bound[..] };
            if is_first || is_beyond {
                value.clone_into(bound);
            }
            record::push(&mut self.page, Some(value));
        }
        record::push(&mut self.page, Some(values.unwrap_or_default()));
    }

    fn end_page(&mut self) -> Result<()> {
        self.file.write_all(&self.page).context(|| WRITING)?;
        self.written += self.page.len() as u64;
        self.offsets.push(self.written);
        self.last_keys.append_value(&self.last_key);
        for (all, bound) in self.bounds.iter_mut().zip(&self.page_bounds) {
            all.append_value(bound);
        }
        self.page.clear();
        Ok(())
    }

    fn finish(mut self, layout: &Layout, converter: Option<RowConverter>) -> Result<OnDisk> {
        if !self.page.is_empty() {
            self.end_page()?;
        }
        let file = self.file.into_inner().map_err(|error| error.into_error()).context(|| WRITING)?;
        let first_keys = self.first_keys.finish();
        let last_keys = self.last_keys.finish();
        let keys_of = |page: &u32| (first_keys.value(*page as usize), last_keys.value(*page as usize));
        let pages: Vec<u32> = (0..first_keys.len() as u32).collect();
        let groups = || {
            let same_keys = pages.chunk_by(|one, other| keys_of(one) == keys_of(other));
            same_keys.map(|group| group[0]..group[0] + group.len() as u32)
        };
        let bounds = layout.inequalities().zip(&mut self.bounds);
        let bounds = bounds.map(|(holds_if, values)| Inequality::new(holds_if, values.finish(), groups())).collect();
        let tests = layout.inequalities().map(<[_]>::to_vec).collect();
        Ok(OnDisk { file, offsets: self.offsets, first_keys, last_keys, bounds, tests, converter })
    }
}
