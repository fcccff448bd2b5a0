//! Finding the delimiter and the title lines from the start of a file: a function of the bytes alone.

use std::cmp::Reverse;
use std::collections::HashSet;

use rowkeep_core::names;

use super::dialect::{Dialect, Rules};
use super::header::{MOST_COLUMNS, cell_texts};
use super::split::Splitter;
use crate::lines;

/// In the order in which they win a tie.
pub const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];
const SAMPLE_LINES: u64 = 100;
const SAMPLE_BYTES: usize = 1 << 20;
/// Above a table that has fewer rows.
const MOST_TITLES: usize = 10;

pub struct Question<'a> {
    /// At least one, and they differ only in their delimiters.
    pub dialects: Vec<Dialect>,
    pub expected: &'a [String],
    pub has_header: bool,
    pub may_have_titles: bool,
}

pub struct Answer {
    pub dialect: Dialect,
    /// The physical lines before the header, if there are titles among them.
    pub title_lines: u64,
    /// The number of fields that most records have.
    pub usual_width: usize,
    /// The last title could be a header that has blanks.
    pub has_doubtful_title: bool,
}

/// What to say of a doubtful title on this line.
pub fn title_warning(line: u64) -> String {
    format!("line {line} was taken for a title, and the next for the header; --skip {} makes it the header", line - 1)
}

/// The lines above the header of CSV that is all there, and whether the last of them is doubtful.
pub fn title_lines(csv: &str, expected: &[String]) -> (u64, bool) {
    let quote = Some(b'"');
    let rules = Rules::default();
    let dialect = Dialect {
        delimiter: ",".into(),
        alternatives: Vec::new(),
        quote,
        escape: None,
        max_record: SAMPLE_BYTES,
        rules,
    };
    let question = Question { dialects: vec![dialect], expected, has_header: true, may_have_titles: true };
    question.answer(csv.as_bytes(), true).map_or((0, false), |answer| (answer.title_lines, answer.has_doubtful_title))
}

/// What detection needs to know of a record.
struct Row {
    line: u64,
    /// 0 if it could not be split.
    width: usize,
    filled: usize,
    /// The number of expected names in it.
    matches: usize,
    has_number: bool,
    /// It has a number that is no year. Years are common headers.
    has_amount: bool,
    /// A blank follows a delimiter, as in a sentence or an address.
    is_prose: bool,
    has_several_words: bool,
}

impl Question<'_> {
    /// `None` if it takes more text to tell. More text never changes an answer.
    pub fn answer(&self, text: &[u8], at_end: bool) -> Option<Answer> {
        let expected: HashSet<String> = self.expected.iter().map(|name| names::fold(name)).collect();
        let whole = lines::whole(text, at_end);
        let longest = self.dialects[0].max_record;
        let mut sampled = 0;
        for line in 0..SAMPLE_LINES {
            let end = lines::end(text, sampled);
            if sampled >= SAMPLE_BYTES || end - sampled > longest || at_end && sampled == text.len() {
                break;
            }
            if sampled == whole.len() {
                return None;
            }
            // Answering at an unmistakable header spares a slow pipe the wait for a full sample.
            if self.has_header
                && (line == 0 || self.may_have_titles)
                && let Some(answer) = self.if_plainly_header(&text[sampled..end], line, &expected)
            {
                return Some(answer);
            }
            sampled = lines::after(text, end);
        }
        let readings: Vec<_> = self.dialects.iter().map(|dialect| rows(dialect, &text[..sampled], &expected)).collect();
        let (choice, header) = match self.has_header {
            true => self.by_names(&readings, expected.len()).unwrap_or_else(|| self.by_shape(&readings)),
            false => (self.by_width(&readings), 0),
        };
        let dialect = self.dialects[choice].clone();
        let rows = &readings[choice];
        let title_lines = if header == 0 { 0 } else { rows[header].line };
        let is_doubtful = |title: &Row| title.line + 1 == title_lines && title.width > 1 && !title.has_several_words;
        let has_doubtful_title = header > 0 && rows[header].matches == 0 && is_doubtful(&rows[header - 1]);
        Some(Answer { dialect, title_lines, usual_width: usual_width(rows).0, has_doubtful_title })
    }

    fn if_plainly_header(&self, text: &[u8], line: u64, expected: &HashSet<String>) -> Option<Answer> {
        self.dialects.iter().find_map(|dialect| {
            let row = rows(dialect, text, expected).pop()?;
            let is_header = row.matches == expected.len().max(1) || line == 0 && row.matches == row.filled.max(2);
            is_header.then(|| Answer {
                dialect: dialect.clone(),
                title_lines: line,
                usual_width: row.width,
                has_doubtful_title: false,
            })
        })
    }

    /// The reading, and the row in it, that has the most expected names.
    fn by_names(&self, readings: &[Vec<Row>], expected: usize) -> Option<(usize, usize)> {
        let candidates = readings.iter().enumerate().flat_map(|(choice, rows)| {
            let reach = if self.may_have_titles { rows.len() } else { 1 };
            rows.iter().enumerate().take(reach).filter_map(move |(at, row)| {
                // Under a row just as wide, one matching name is more likely a value than a header.
                let is_value = row.matches == 1
                    && expected > 1
                    && rows[..at].iter().any(|row_above| row_above.filled >= row.filled);
                (row.matches > 0 && !is_value).then_some((Reverse(row.matches), row.line, choice, at))
            })
        });
        candidates.min().map(|(_, _, choice, at)| (choice, at))
    }

    /// The reading in which the most rows are as wide as the header, and that header.
    fn by_shape(&self, readings: &[Vec<Row>]) -> (usize, usize) {
        let candidates = readings.iter().enumerate().filter_map(|(choice, rows)| {
            let header = self.may_have_titles.then(|| header_below_titles(rows)).flatten().unwrap_or(0);
            let width = rows.get(header)?.width;
            let agreeing = rows[header..].iter().filter(|row| row.width == width).count();
            (width > 1).then_some((Reverse(agreeing), choice, header))
        });
        candidates.min().map_or((0, 0), |(_, choice, header)| (choice, header))
    }

    /// Without a header: the reading whose rows are as wide as expected, or else agree the most.
    fn by_width(&self, readings: &[Vec<Row>]) -> usize {
        let candidates = readings.iter().enumerate().filter_map(|(choice, rows)| {
            let (width, agreeing) = usual_width(rows);
            let fitting = rows.iter().filter(|row| row.width == self.expected.len().max(2)).count();
            let fitting = if self.expected.is_empty() { 0 } else { fitting };
            ((width > 1 || fitting > 0) && self.expected.len() != 1).then_some((Reverse((fitting, agreeing)), choice))
        });
        candidates.min().map_or(0, |(_, choice)| choice)
    }
}

fn rows(dialect: &Dialect, sample: &[u8], expected: &HashSet<String>) -> Vec<Row> {
    let mut splitter = Splitter::new(dialect, sample, true, 1..=MOST_COLUMNS);
    let mut rows = Vec::new();
    let is_number = |text: &str| text.trim_start_matches(['-', '+']).starts_with(char::is_numeric);
    while let Some(record) = splitter.next() {
        let width = record.width.unwrap_or(0);
        let texts = cell_texts(splitter.cells(width), sample, dialect);
        let filled = || texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        // Folding a value of megabytes would only find that it is no name.
        let folded = filled().filter(|text| text.len() <= 1024 && !expected.is_empty()).map(names::fold);
        rows.push(Row {
            line: record.line,
            width,
            filled: filled().count(),
            matches: folded.filter(|name| expected.contains(name)).collect::<HashSet<_>>().len(),
            has_number: filled().any(is_number),
            has_amount: filled()
                .any(|text| is_number(text) && !text.parse().is_ok_and(|year| (1900..2200).contains(&year))),
            is_prose: texts.iter().skip(1).any(|text| text.starts_with(' ')),
            has_several_words: filled().any(|text| text.contains(' ')),
        });
    }
    rows
}

/// The commonest width, the earliest on a tie, and the number of rows that have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let widths = || rows.iter().map(|row| row.width).filter(|&width| width > 0);
    let counted = widths().map(|width| (width, widths().filter(|&other| other == width).count()));
    counted.min_by_key(|&(_, count)| Reverse(count)).unwrap_or((0, 0))
}

/// The header's row if what stands above it is clearly titles. Skipping a real header would lose rows
/// unseen, whereas a title that is left in shows at once, so doubt means no.
fn header_below_titles(rows: &[Row]) -> Option<usize> {
    let (width, agreeing) = table_under_titles(rows).unwrap_or_else(|| usual_width(rows));
    let fullest = rows.iter().filter(|row| row.width == width).map(|row| row.filled).max()?;
    let at = rows.iter().position(|row| row.width == width && row.filled > 1 && row.filled * 2 > fullest)?;
    let titles = &rows[..at];
    let header = &rows[at];
    let below = &rows[at + 1..];
    let is_set_apart = header.line > titles.last()?.line + 1;
    let is_title = |row: &Row| {
        row.filled <= 1
            || row.filled * 2 < header.filled
            || row.filled < header.filled && (is_set_apart || row.is_prose)
    };
    let has_values = if is_set_apart || titles[0].has_several_words { header.has_amount } else { header.has_number };
    let looks_like_names = !has_values && !header.is_prose;
    let heads_numbers = below.iter().any(|row| row.width == width && row.has_number);
    let is_wide_under_title =
        width > 2 && titles[0].filled == 1 && (titles[0].has_several_words || titles[0].width == width);
    let is_clear = is_set_apart || heads_numbers || is_wide_under_title;
    (agreeing > 1 && titles.iter().all(is_title) && looks_like_names && is_clear).then_some(at)
}

/// The width and the length of a table that has fewer rows than there are titles above it. A column of single values
/// with a few delimiters at its end looks alike, so the first title has to be a phrase, or a gap has to follow the last.
fn table_under_titles(rows: &[Row]) -> Option<(usize, usize)> {
    let width = rows.last()?.width;
    let (titles, table) = rows.split_at(rows.iter().rposition(|row| row.width != width)? + 1);
    let is_set_apart = table[0].line > titles.last()?.line + 1;
    let are_titles = titles.iter().all(|title| title.width < width) && (titles[0].has_several_words || is_set_apart);
    (are_titles && table.len() > 1 && titles.len() <= MOST_TITLES).then_some((width, table.len()))
}
