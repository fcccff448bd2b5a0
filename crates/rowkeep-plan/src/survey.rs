//! Settles how each column spells its dates and numbers, from the flags or else from the start of the input.

use arrow_array::cast::AsArray;
use rowkeep_core::names::{self, excerpt};
use rowkeep_core::parse::{DateEvidence, DecimalMark, Mask, NumberEvidence, Spelling, Verdict};
use rowkeep_core::{Context, DataType, Field, Result, bail};
use rowkeep_job::SourceSpec;

use crate::source::OpenSource;

/// So many rows are always looked at.
const FIRST_ROWS: usize = 1_000;
/// While a column is undecided, the look goes on up to these. The rows wait in memory meanwhile.
const MOST_ROWS: usize = 100_000;
const MOST_BYTES: usize = 16 << 20;
/// A pipe that delivers less than this at once is slow, and is waited for only to resolve a doubt.
const TRICKLE_BYTES: usize = 16 << 10;

/// What the values of one column say about its spelling.
#[derive(Clone, Default)]
pub(crate) struct Evidence {
    pub numbers: NumberEvidence,
    pub dates: DateEvidence,
    has_values: bool,
}

/// A text column of the source, and the type that it is to be read as.
pub(crate) struct Reading<'a> {
    pub field: usize,
    pub data_type: &'a DataType,
}

/// The spelling for each reading. What had to be found out is added to `inferred`.
pub(crate) fn spellings(
    source: &mut OpenSource,
    readings: &[Reading],
    inferred: &mut Vec<(String, String)>,
) -> Result<Vec<Spelling>> {
    let masks = given_masks(source.spec, source.fields())?;
    let given_mark = source.spec.decimal;
    let is_open = |reading: &Reading| {
        source.fields()[reading.field].data_type.is_text()
            && (reading.data_type.is_number() && given_mark.is_none()
                || reading.data_type.is_date() && masks[reading.field].is_none())
    };
    let open: Vec<(usize, &Reading)> = readings.iter().enumerate().filter(|(_, reading)| is_open(reading)).collect();
    let evidence = gather(source, &open.iter().map(|(_, reading)| *reading).collect::<Vec<_>>())?;
    let is_shown = |mark| evidence.iter().any(|column| column.numbers.verdict() == Verdict::Settled(mark));
    let (point_shown, comma_shown) = (is_shown(DecimalMark::Point), is_shown(DecimalMark::Comma));

    let given =
        |reading: &Reading| Spelling { decimal: given_mark.unwrap_or_default(), mask: masks[reading.field].clone() };
    let mut spellings: Vec<Spelling> = readings.iter().map(given).collect();
    for ((at, reading), evidence) in open.into_iter().zip(&evidence) {
        let name = &source.fields()[reading.field].name;
        if reading.data_type.is_date() {
            spellings[at].mask = date_mask(name, &evidence.dates)?;
            inferred.extend(spellings[at].mask.iter().map(|mask| ("date-format".into(), format!("{name}={mask}"))));
        } else {
            let whole = matches!(reading.data_type, DataType::Integer { .. });
            spellings[at].decimal = decimal_mark(name, &evidence.numbers, whole, point_shown, comma_shown)?;
        }
    }
    if comma_shown && !point_shown {
        inferred.push(("decimal".into(), ",".into()));
    }
    Ok(spellings)
}

/// The mask that `date_format` gives each field.
pub(crate) fn given_masks(spec: &SourceSpec, fields: &[Field]) -> Result<Vec<Option<Mask>>> {
    let field_names = || fields.iter().map(|field| field.name.as_str());
    let mut for_all = None;
    let mut masks = vec![None; fields.len()];
    for given in &spec.date_format {
        let (column, text) = given.rsplit_once('=').map_or((None, given.as_str()), |(name, mask)| (Some(name), mask));
        let mask: Mask = text.parse().context(|| "--date-format")?;
        if !mask.has_date() {
            bail!("--date-format '{text}' lacks a year or a month; a mask looks like DD/MM/YYYY HH24:MI:SS");
        }
        match column.map(|name| (name, names::position(name, field_names()))) {
            None => for_all = Some(mask),
            Some((_, Some(at))) => masks[at] = Some(mask),
            Some((name, None)) => {
                bail!("--date-format names '{name}', which is no column{}", names::suggestion(name, field_names()))
            }
        }
    }
    Ok(masks.into_iter().map(|mask| mask.or(for_all.clone())).collect())
}

fn gather(source: &mut OpenSource, readings: &[&Reading]) -> Result<Vec<Evidence>> {
    if let Some(whole) = &source.inference {
        return Ok(readings.iter().map(|reading| whole[reading.field].evidence(reading.data_type)).collect());
    }
    let mut evidence = vec![Evidence::default(); readings.len()];
    let mut watched: Vec<usize> = (0..readings.len()).collect();
    let is_pipe = source.is_pipe();
    let (mut rows, mut bytes, mut position) = (0, 0, 0);
    while !watched.is_empty() && rows < MOST_ROWS && bytes < MOST_BYTES {
        let Some(chunk) = source.peek(position)? else { break };
        let (mut start, end) = (0, chunk.records.len() - chunk.skipped.len());
        while start < end && rows < MOST_ROWS {
            // Columns are judged at round row numbers, so the verdict doesn't depend on where chunks end.
            let length = (end - start).min(FIRST_ROWS - rows % FIRST_ROWS);
            for &at in &watched {
                let values = chunk.columns[readings[at].field].as_string_view().slice(start, length);
                values.iter().flatten().for_each(|text| evidence[at].see(text, readings[at].data_type));
            }
            (start, rows) = (start + length, rows + length);
            if rows % FIRST_ROWS == 0 {
                watched.retain(|&at| evidence[at].is_doubtful() || evidence[at].is_silent(readings[at].data_type));
            }
        }
        let size: usize = chunk.records.spans.iter().map(|span| span.len()).sum();
        if is_pipe && size < TRICKLE_BYTES {
            watched.retain(|&at| evidence[at].is_doubtful());
        }
        (bytes, position) = (bytes + size, position + 1);
    }
    Ok(evidence)
}

impl Evidence {
    fn see(&mut self, text: &str, data_type: &DataType) {
        self.has_values |= !text.is_empty();
        if data_type.is_date() { self.dates.see(text) } else { self.numbers.see(text) }
    }

    fn is_doubtful(&self) -> bool {
        fn is_open<T>(verdict: Verdict<T>) -> bool {
            matches!(verdict, Verdict::Doubtful(_) | Verdict::Contradictory(..))
        }
        is_open(self.numbers.verdict()) || is_open(self.dates.verdict())
    }

    /// Whether the column has yet to show the kind of value that could settle it.
    fn is_silent(&self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Integer { .. } => false,
            DataType::Date | DataType::Timestamp { .. } => !self.has_values,
            _ => self.numbers.verdict() == Verdict::Indifferent,
        }
    }
}

fn date_mask(column: &str, evidence: &DateEvidence) -> Result<Option<Mask>> {
    let flag = |mask: &str| format!("--date-format '{column}={mask}'");
    if let Some(value) = evidence.short_years() {
        bail!(
            "{column} has years of two digits, as in '{}'; say where the year stands, for example with {} \
             (RR is 1950 to 2049, YY is this century)",
            excerpt(value),
            flag("DD/MM/RR")
        );
    }
    let remedy = format!("give {} or {}", flag("DD/MM/YYYY"), flag("MM/DD/YYYY"));
    match evidence.verdict() {
        Verdict::Indifferent => Ok(None),
        Verdict::Settled(mask) => Ok(Some(mask)),
        Verdict::Doubtful(value) => {
            bail!(
                "{column} has dates such as '{}', and none shows whether day or month comes first; {remedy}",
                excerpt(&value)
            )
        }
        Verdict::Contradictory(one, other) => {
            bail!(
                "{column} has the day first in '{}' and the month first in '{}'; {remedy}",
                excerpt(&one),
                excerpt(&other)
            )
        }
    }
}

/// `point_shown` and `comma_shown` say which marks the file's other columns use.
fn decimal_mark(
    column: &str,
    own: &NumberEvidence,
    whole: bool,
    point_shown: bool,
    comma_shown: bool,
) -> Result<DecimalMark> {
    const REMEDY: &str = "give --decimal . or --decimal ,";
    let only_comma = comma_shown && !point_shown;
    Ok(match own.verdict() {
        Verdict::Settled(mark) => mark,
        Verdict::Indifferent if only_comma => DecimalMark::Comma,
        Verdict::Indifferent => DecimalMark::Point,
        Verdict::Doubtful(_) if only_comma => DecimalMark::Comma,
        Verdict::Doubtful(value) if !comma_shown && (point_shown || whole || !value.contains(',')) => {
            DecimalMark::Point
        }
        Verdict::Doubtful(value) => bail!(
            "{column} has numbers such as '{}', and none shows whether that sets off decimals or thousands; {REMEDY}",
            excerpt(&value)
        ),
        Verdict::Contradictory(one, other) => {
            bail!(
                "{column} has a decimal point in '{}' and a decimal comma in '{}'; {REMEDY}",
                excerpt(&one),
                excerpt(&other)
            )
        }
    })
}
