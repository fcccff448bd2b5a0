//! What splitting gives: records, their cells, and the flaws of those that have none.

use std::ops::Range;

use rowkeep_core::names;

/// A field as it was written, without its surrounding quotes.
#[derive(Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub end: u32,
    pub is_quoted: bool,
    /// It holds a doubled quote or an escape, so its bytes are not its value.
    pub is_escaped: bool,
}

impl Cell {
    #[inline(always)]
    pub fn written<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..self.end as usize]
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
