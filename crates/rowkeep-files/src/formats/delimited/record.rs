//! What splitting gives: records, their cells, and the flaws of those that have none.

use std::ops::Range;

use rowkeep_core::names;
use rowkeep_job::NullTexts;

/// A field as it was written, without its surrounding quotes: two offsets, each under a flag. One word moves
/// in one instruction, and the record limit keeps offsets within 31 bits.
#[derive(Clone, Copy, Default)]
pub struct Cell(u64);

impl Cell {
    const FLAG: u32 = 1 << 31;

    #[inline(always)]
    pub fn new(written: Range<usize>, is_quoted: bool, is_escaped: bool) -> Cell {
        let half = |offset: usize, flag: bool| offset as u64 | u64::from(flag) << 31;
        Cell(half(written.start, is_quoted) | half(written.end, is_escaped) << 32)
    }

    #[inline(always)]
    pub fn span(self) -> Range<usize> {
        (self.0 as u32 & !Cell::FLAG) as usize..((self.0 >> 32) as u32 & !Cell::FLAG) as usize
    }

    #[inline(always)]
    pub fn is_quoted(self) -> bool {
        self.0 as u32 & Cell::FLAG != 0
    }

    /// Whether it holds a doubled quote or an escape, so that its bytes are not its value.
    #[inline(always)]
    pub fn is_escaped(self) -> bool {
        (self.0 >> 32) as u32 & Cell::FLAG != 0
    }

    /// Whether it has no text and no quotes.
    #[inline(always)]
    pub fn is_missing(self) -> bool {
        self.0 as u32 == (self.0 >> 32) as u32 & !Cell::FLAG
    }

    pub fn has_value(self, text: &[u8], markers: &NullTexts) -> bool {
        !self.span().is_empty() && !self.is_null_marker(text, markers)
    }

    /// Without the blanks around its value.
    pub fn trimmed(self, text: &[u8]) -> Cell {
        let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
        let Range { start, end } = self.span();
        let start = start + text[start..end].iter().take_while(is_blank).count();
        let end = end - text[start..end].iter().rev().take_while(is_blank).count();
        Cell::new(start..end, self.is_quoted(), self.is_escaped())
    }

    pub fn is_null_marker(self, text: &[u8], markers: &NullTexts) -> bool {
        !self.is_quoted() && markers.contains(&text[self.span()])
    }
}

pub struct Record {
    /// Its text, without the line end.
    pub span: Range<usize>,
    /// The number of line breaks before it.
    pub line: u64,
    /// Its number of cells, or what kept it from being split.
    pub width: Result<usize, Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// A quote is open at the end of the line, and reading on did not give a record.
    OpenQuote(Sequel),
    TextAfterQuote,
    TooLong,
}

/// What came of reading on beyond a line that ends inside quotes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sequel {
    NotAllowed,
    NotClosed,
    TooLong,
    TooFewCells,
    TooManyCells,
}

impl Flaw {
    pub fn describe(self, max_record: usize) -> String {
        let limit = format!("the record limit of {}; --max-record raises it", names::count(max_record as u64, "byte"));
        let open = "a quote is not closed on this line";
        match self {
            Flaw::OpenQuote(Sequel::NotAllowed) => format!("{open}, and `multiline` is off"),
            Flaw::OpenQuote(Sequel::NotClosed) => format!("{open}, nor properly on a later one"),
            Flaw::OpenQuote(Sequel::TooLong) => format!("{open}, nor within {limit}"),
            Flaw::OpenQuote(Sequel::TooFewCells) => format!("{open}, and reading on gives too few fields"),
            Flaw::OpenQuote(Sequel::TooManyCells) => format!("{open}, and reading on gives too many fields"),
            Flaw::TextAfterQuote => {
                "text follows a closing quote; double the quotes inside a value, or see --escape and --quote".into()
            }
            Flaw::TooLong => format!("the line, of which only the start is kept, passes {limit}"),
        }
    }
}
