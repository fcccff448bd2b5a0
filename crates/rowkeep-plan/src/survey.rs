//! Settles how each column spells its dates and numbers, from the flags or else from the start of the input.

use std::collections::BTreeMap;

use rowkeep_core::names::{self, excerpt};
use rowkeep_core::parse::{DateEvidence, DecimalMark, Mask, NumberEvidence, Spelling, Verdict};
use rowkeep_core::{Context, DataType, Field, Result, bail};
use rowkeep_job::SourceSpec;

use crate::source::PlannedSource;
use crate::{Plan, Probe};

/// What the values of one column say about its spelling.
#[derive(Clone, Default)]
pub struct Evidence {
    pub(crate) numbers: NumberEvidence,
    pub(crate) dates: DateEvidence,
    has_values: bool,
}

/// A text column of the source, and the type that it is to be read as.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub field: usize,
    pub data_type: &'a DataType,
    /// What the source's keys say of its spelling.
    pub given: &'a Spelling,
}

impl Reading<'_> {
    fn is_whole(&self) -> bool {
        matches!(self.data_type, DataType::Integer { .. })
    }
}

/// What a file shows of its decimal mark, in columns that can hold decimals.
#[derive(Clone, Copy)]
struct Signs {
    point: bool,
    comma: bool,
    semicolons: bool,
}

/// The spelling for each reading. What had to be found out is added to the plan.
pub(crate) fn spellings(
    source: &mut PlannedSource,
    readings: &[Reading],
    probe: &mut dyn Probe,
    plan: &mut Plan,
) -> Result<Vec<Spelling>> {
    if !source.is_pinned {
        settle(source, readings, probe, plan)?;
    }
    Ok(readings.iter().map(|reading| source.pins.spellings[reading.field].clone()).collect())
}

fn settle(source: &mut PlannedSource, readings: &[Reading], probe: &mut dyn Probe, plan: &mut Plan) -> Result<()> {
    let Plan { inferred, warnings, .. } = plan;
    let masks = given_masks(&source.spec, &source.fields)?;
    let format = source.spec.format();
    for ((spelling, mask), field) in source.pins.spellings.iter_mut().zip(masks).zip(&source.fields) {
        let mask = mask.filter(|_| !format.has_types() || !field.data_type.is_date());
        let decimal = spelling.decimal.or(source.spec.decimal);
        *spelling = Spelling { decimal, mask: mask.or(spelling.mask.take()), ..source.spec.spelling() };
    }
    check_text_numbers(source, readings)?;
    // A file that is named .xls may turn out to be delimited text.
    let is_text = format.is_workbook() && source.seen.as_ref().is_some_and(|seen| seen.text_numbers.is_empty());
    let has_numbers_and_text = format.has_numbers_and_text() && !is_text;
    let is_open = |reading: &&Reading| {
        let Spelling { decimal, mask, .. } = &source.pins.spellings[reading.field];
        // A decimal comma that some text showed would turn the number 1.250 into 1250.
        let is_unmarked = decimal.is_none() && !has_numbers_and_text;
        source.seen.is_some()
            && (reading.data_type.is_number() && is_unmarked || reading.data_type.is_date() && mask.is_none())
    };
    let open: Vec<Reading> = readings.iter().filter(is_open).copied().collect();
    if open.is_empty() {
        return Ok(());
    }
    let names: Vec<String> = open.iter().map(|reading| source.fields[reading.field].name.clone()).collect();

    let mut settled = vec![Spelling::default(); open.len()];
    for (delimiter, evidence) in evidence_by_delimiter(source, &open, probe)? {
        let shows = |mark| {
            let mut fractional = open.iter().zip(&evidence).filter(|(reading, _)| !reading.is_whole());
            fractional.any(|(_, column)| column.numbers.verdict() == Verdict::Settled(mark))
        };
        let signs = Signs {
            point: shows(DecimalMark::Point),
            comma: shows(DecimalMark::Comma),
            semicolons: delimiter.trim_end() == ";",
        };
        for (((reading, name), evidence), spelling) in open.iter().zip(&names).zip(&evidence).zip(&mut settled) {
            let agrees = if reading.data_type.is_date() {
                let mask = date_mask(name, &evidence.dates)?;
                mask.is_none_or(|mask| spelling.mask.get_or_insert(mask.clone()).order() == mask.order())
            } else {
                let mark = decimal_mark(name, &evidence.numbers, reading.is_whole(), signs)?;
                if let Verdict::Doubtful(value) = evidence.numbers.verdict()
                    && signs.semicolons
                    && !(signs.point || signs.comma)
                {
                    let value = excerpt(&value);
                    warnings.push(format!(
                        "'{value}' in {name} was read as having decimals; --decimal , makes them thousands"
                    ));
                }
                if let Some(value) = evidence.numbers.comma_example()
                    && mark == Some(DecimalMark::Comma)
                    && delimiter.trim_end() == ","
                {
                    let value = excerpt(value);
                    warnings.push(format!(
                        "'{value}' in {name} was read as having a decimal comma, although commas also separate the \
                         fields; --decimal . says that it is no number"
                    ));
                }
                mark.is_none_or(|mark| *spelling.decimal.get_or_insert(mark) == mark)
            };
            if !agrees {
                bail!(
                    "the files spell {name} in different ways; load them one by one, or give --decimal or --date-format"
                );
            }
        }
    }

    let uses = |mark| settled.iter().any(|spelling| spelling.decimal == Some(mark));
    let only_comma = uses(DecimalMark::Comma) && !uses(DecimalMark::Point);
    for ((reading, name), found) in open.iter().zip(names).zip(settled) {
        inferred.extend(found.mask.iter().map(|mask| ("date-format".into(), format!("{name}={mask}"))));
        let spelling = &mut source.pins.spellings[reading.field];
        spelling.decimal = found.decimal.or(spelling.decimal);
        spelling.mask = found.mask.or(spelling.mask.take());
    }
    inferred.extend(only_comma.then(|| ("decimal".into(), ",".into())));
    Ok(())
}

/// Refuses a workbook's column whose numbers are typed as text in a spelling that stays in doubt.
fn check_text_numbers(source: &PlannedSource, readings: &[Reading]) -> Result<()> {
    let columns = source.seen.as_ref().map_or(&[][..], |seen| &seen.text_numbers);
    let numbers = || {
        let readings = readings.iter().filter(|reading| reading.data_type.is_number());
        readings.filter_map(|reading| Some((reading, columns.get(reading.field)?)))
    };
    let comma = numbers().any(|(_, column)| column.verdict() == Verdict::Settled(DecimalMark::Comma));
    // Its reader has given the number cells with a point, so no other column can settle this one on a comma.
    let signs = Signs { point: false, comma, semicolons: false };
    numbers().try_for_each(|(reading, column)| {
        decimal_mark(&source.fields[reading.field].name, column, false, signs).map(drop)
    })
}

pub fn check_currency(sign: &str) -> Result<()> {
    if !Spelling::is_currency(sign) {
        bail!("--currency takes a sign such as $, € or EUR, not '{}'", names::one_line(sign));
    }
    Ok(())
}

/// Files with one delimiter are taken to come from one program, and so to spell alike.
fn evidence_by_delimiter(
    source: &PlannedSource,
    readings: &[Reading],
    probe: &mut dyn Probe,
) -> Result<BTreeMap<String, Vec<Evidence>>> {
    let Some(whole) = &source.inference else { return probe.evidence(source.stage, readings) };
    let delimiter = source.pins.headers.first().map(|header| header.delimiter.clone()).unwrap_or_default();
    // The fields that come from a file's path have no inference.
    let evidence = |it: &Reading| whole.get(it.field).map(|column| column.evidence(it.data_type)).unwrap_or_default();
    Ok([(delimiter, readings.iter().map(evidence).collect())].into())
}

/// The mask that `date_format` gives each field.
pub fn given_masks(spec: &SourceSpec, fields: &[Field]) -> Result<Vec<Option<Mask>>> {
    let field_names = || fields.iter().map(|field| field.name.as_str());
    let mut for_all = None;
    let mut masks = vec![None; fields.len()];
    for given in &spec.date_format {
        let (column, text) = given.rsplit_once('=').map_or((None, given.as_str()), |(name, mask)| (Some(name), mask));
        let mask = Mask::for_reading(text).context(|| "--date-format")?;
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

impl Evidence {
    pub fn see(&mut self, text: &str, Reading { data_type, given, .. }: Reading) {
        self.has_values |= !text.is_empty();
        if data_type.is_date() { self.dates.see(text) } else { self.numbers.see(&given.without_unit(text)) }
    }

    pub fn is_doubtful(&self) -> bool {
        fn is_open<T>(verdict: Verdict<T>) -> bool {
            matches!(verdict, Verdict::Doubtful(_) | Verdict::Contradictory(..))
        }
        is_open(self.numbers.verdict()) || is_open(self.dates.verdict())
    }

    /// Whether the column has yet to show the kind of value that could settle it.
    pub fn is_silent(&self, data_type: &DataType) -> bool {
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
        let flags: Vec<String> = evidence.short_year_masks().iter().map(|mask| flag(&mask.to_string())).collect();
        let remedy = if flags.is_empty() { "--date-format".into() } else { flags.join(" or ") };
        bail!(
            "{column} has years of two digits, as in '{}'; say where the year stands with {remedy} \
             (RR is 1950 to 2049, YY is this century)",
            excerpt(value),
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

/// Other columns can settle whole numbers, and columns that show nothing; but a guess at `1.250` in a column with
/// decimals could be wrong by a factor of a thousand.
fn decimal_mark(column: &str, own: &NumberEvidence, whole: bool, signs: Signs) -> Result<Option<DecimalMark>> {
    const REMEDY: &str = "give --decimal . or --decimal ,";
    let shown = match (signs.point, signs.comma) {
        (true, false) => Some(DecimalMark::Point),
        (false, true) => Some(DecimalMark::Comma),
        _ => None,
    };
    Ok(match own.verdict() {
        Verdict::Settled(mark) => Some(mark),
        Verdict::Indifferent => shown,
        Verdict::Doubtful(_) if shown == Some(DecimalMark::Point) || whole && shown.is_some() => shown,
        Verdict::Doubtful(value) if !(value.contains(',') || signs.comma || whole && signs.semicolons) => {
            Some(DecimalMark::Point)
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
