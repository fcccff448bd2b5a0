//! Lays a session's errors out as rows of the PMERR tables.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::{Int64Builder, StringViewBuilder};
use arrow_array::types::{Decimal128Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, StringViewArray};
use jiff::Timestamp;
use rowkeep_core::error_log::{ErrorRow, ErrorSession, ErrorStage};
use rowkeep_core::{Batch, Column, DataType, POWERS_OF_TEN, Result, bail};

use self::Cell::{Number, Text, Time};

const LINE_BYTES: usize = 2000;
const LONGEST_NAME: usize = 240;

const NO_MAPPLET: Cell = Text(Some("n/a"));
const GROUP: Cell = Text(Some("input"));
const PARTITION: Cell = Number(1);
const NO_WORKLET: Cell = Number(0);
const UNKNOWN_NUMBER: i64 = -1;
const UNKNOWN_TEXT: &str = "N/A";

#[derive(Clone, Copy)]
enum Cell<'a> {
    Number(i64),
    Time(Timestamp),
    Text(Option<&'a str>),
}

enum Cells {
    Numbers(Int64Builder),
    Times(Int64Builder),
    Texts(StringViewBuilder),
}

/// Rows for one of the tables.
pub struct Entries<'a> {
    session: &'a ErrorSession,
    run_id: Cow<'a, str>,
    workflow_run: i64,
    columns: Vec<Cells>,
}

impl<'a> Entries<'a> {
    pub fn new(session: &'a ErrorSession, workflow_run: i64) -> Entries<'a> {
        Entries { session, run_id: name(&session.run_id), workflow_run, columns: Vec::new() }
    }

    pub fn add_session(&mut self) {
        let ErrorSession { started, repository, folder, workflow, name: task, mapping, .. } = self.session;
        let names = [repository, folder, workflow, task, mapping].map(|text| name(text));
        let mut cells = vec![Time(*started), Number(started.as_second())];
        cells.extend(names.iter().map(|name| Text(Some(name))));
        self.add(&cells, 1);
    }

    pub fn add_stage(&mut self, stage: &ErrorStage) {
        let (source, source_columns) = match &stage.source {
            Some((source, columns)) => (name(source), columns.as_str()),
            None => (UNKNOWN_TEXT.into(), UNKNOWN_TEXT),
        };
        let stage_name = name(&stage.name);
        let source = Text(Some(&source));
        in_lines([&stage.columns, source_columns], |line, [own, of_source]| {
            self.add(&[NO_MAPPLET, Text(Some(&stage_name)), GROUP, own, NO_MAPPLET, source, of_source], line);
        });
    }

    pub fn add_data(&mut self, stage_name: &str, row: &ErrorRow) {
        let (source_row, operation, source_data) = match &row.source {
            Some(source) => (source.row as i64, source.operation as i64, source.data.as_str()),
            None => (UNKNOWN_NUMBER, UNKNOWN_NUMBER, UNKNOWN_TEXT),
        };
        let stage = Text(Some(stage_name));
        let id = Number(row.row as i64);
        let source_row = Number(source_row);
        let operation = Number(operation);
        in_lines([&row.data, source_data], |line, [data, source_data]| {
            self.add(&[NO_MAPPLET, stage, GROUP, PARTITION, id, data, source_row, operation, source_data], line);
        });
    }

    pub fn add_messages(&mut self, stage_name: &str, row: &ErrorRow) {
        let stage = Text(Some(stage_name));
        let id = Number(row.row as i64);
        for (sequence, error) in (1..).map(Number).zip(&row.errors) {
            let at = Time(error.at);
            let seconds = Number(error.at.as_second());
            let code = Number(error.code.into());
            let kind = Number(error.kind as i64);
            in_lines([&error.message], |line, [text]| {
                self.add(&[NO_MAPPLET, stage, GROUP, PARTITION, id, sequence, at, seconds, code, text, kind], line);
            });
        }
    }

    fn add(&mut self, own: &[Cell], line: i64) {
        let instance = Number(self.session.instance as i64);
        let first = [Text(Some(&self.run_id)), Number(self.workflow_run), NO_WORKLET, instance];
        let last = Number(line);
        let cells = first.iter().chain(own).chain([&last]);
        if self.columns.is_empty() {
            self.columns.extend(cells.clone().map(|cell| match cell {
                Number(_) => Cells::Numbers(Int64Builder::new()),
                Time(_) => Cells::Times(Int64Builder::new()),
                Text(_) => Cells::Texts(StringViewBuilder::new()),
            }));
        }
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            match (column, *cell) {
                (Cells::Numbers(numbers), Number(number)) => numbers.append_value(number),
                (Cells::Times(times), Time(time)) => times.append_value(time.as_microsecond()),
                (Cells::Texts(texts), Text(text)) => texts.append_option(text),
                _ => unreachable!("the rows of a table are all laid out alike"),
            }
        }
    }

    pub fn into_batch(self, columns: &[Column]) -> Result<Batch> {
        let arrays = self.columns.into_iter().zip(columns).map(|(cells, column)| cells.into_array(column));
        Ok(Batch::of_inserts(arrays.collect::<Result<_>>()?))
    }
}

impl Cells {
    /// Tables that an administrator made may have other types of numbers and times than ours.
    fn into_array(self, column: &Column) -> Result<ArrayRef> {
        let arrow = column.data_type.arrow();
        Ok(match (self, &column.data_type) {
            (Cells::Texts(mut texts), DataType::Text { .. }) => Arc::new(texts.finish()),
            (Cells::Times(mut times), DataType::Timestamp { .. }) => {
                Arc::new(times.finish().reinterpret_cast::<TimestampMicrosecondType>().with_data_type(arrow))
            }
            (Cells::Numbers(mut numbers), DataType::Integer { .. }) => Arc::new(numbers.finish()),
            (Cells::Numbers(mut numbers), DataType::Decimal { scale, .. }) => {
                let digits = |number| i128::from(number).saturating_mul(POWERS_OF_TEN[usize::from(*scale)]);
                Arc::new(numbers.finish().unary::<_, Decimal128Type>(digits).with_data_type(arrow))
            }
            (Cells::Numbers(mut numbers), DataType::Numeric { .. }) => {
                Arc::new(StringViewArray::from_iter_values(numbers.finish().values().iter().map(i64::to_string)))
            }
            (_, other) => bail!("its column {} can't be of the type {other}; see `rowkeep ddl`", column.name),
        })
    }
}

/// The text as a column of names takes it.
pub fn name(text: &str) -> Cow<'_, str> {
    match without_nul(text) {
        text if text.len() > LONGEST_NAME => text.chars().take(LONGEST_NAME).collect(),
        text => text,
    }
}

fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\\0").into() } else { text.into() }
}

/// Continues the texts side by side over as many lines as the longest needs.
fn in_lines<const N: usize>(texts: [&str; N], mut add: impl FnMut(i64, [Cell; N])) {
    let texts = texts.map(without_nul);
    let mut rests = texts.each_ref().map(|text| Some(&**text));
    for line in 1.. {
        add(line, rests.each_mut().map(|rest| Text(take_line(rest))));
        if rests.iter().all(Option::is_none) {
            break;
        }
    }
}

fn take_line<'a>(rest: &mut Option<&'a str>) -> Option<&'a str> {
    let text = rest.take()?;
    let (line, more) = (0..=LINE_BYTES.min(text.len())).rev().find_map(|end| text.split_at_checked(end))?;
    *rest = Some(more).filter(|more| !more.is_empty());
    Some(line)
}
