//! Finds, from the whole input, the narrowest type that holds every value of a column unchanged.

use rowkeep_core::parse::{DayOrder, DecimalMark, Mask, Moment, NoMoment, Number, Spelling, plain_number, time_of_day};
use rowkeep_core::{DataType, Field, Result};
use rowkeep_job::SourceSpec;

use crate::survey::{Evidence, given_masks};

/// Decimal columns get room for larger values than those at hand; up to here it costs nothing.
const ROOMY_PRECISION: i32 = 15;

/// What one column could still be. A possibility is `None` once a value has ruled it out.
pub struct Inference {
    declared: DataType,
    has_values: bool,
    boolean: bool,
    time_of_day: bool,
    /// Read with a decimal point, and with a decimal comma.
    numbers: [Option<Digits>; 2],
    dates: Option<Clock>,
    spelling: Spelling,
    evidence: Evidence,
}

#[derive(Clone, Copy, Default)]
struct Digits {
    whole: i32,
    decimals: i32,
    beyond_bigint: bool,
    exponent: bool,
    significant: usize,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    time: bool,
    offset: bool,
}

/// For each field, an inference that has seen no value.
pub(crate) fn start(fields: &[Field], spec: &SourceSpec) -> Result<Vec<Inference>> {
    let possible = |mark| spec.decimal.is_none_or(|given| given == mark).then(Digits::default);
    let start = |(field, mask): (&Field, Option<Mask>)| Inference {
        declared: field.data_type.clone(),
        has_values: false,
        boolean: true,
        time_of_day: true,
        numbers: [possible(DecimalMark::Point), possible(DecimalMark::Comma)],
        dates: Some(Clock::default()),
        spelling: Spelling { mask, ..Spelling::default() },
        evidence: Evidence::default(),
    };
    Ok(fields.iter().zip(given_masks(spec, fields)?).map(start).collect())
}

impl Inference {
    pub fn see_all<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        for text in texts {
            let can_only_be_text =
                !(self.boolean || self.time_of_day) && self.dates.is_none() && self.numbers.iter().all(Option::is_none);
            if can_only_be_text {
                break;
            }
            self.see(text.trim());
        }
    }

    fn see(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.has_values = true;
        self.boolean &= text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        self.time_of_day = self.time_of_day
            && text.matches(':').count() == 2
            && time_of_day(text).is_some_and(|nanos| nanos % 1000 == 0);
        // The first value that only one mark explains is the last that has anything to say.
        if self.numbers.iter().all(Option::is_some) {
            self.evidence.numbers.see(text);
        }
        for (digits, mark) in self.numbers.iter_mut().zip([DecimalMark::Point, DecimalMark::Comma]) {
            *digits = digits.and_then(|digits| digits.widened(text, mark));
        }
        if let Some(clock) = self.dates {
            self.evidence.dates.see(text);
            self.dates = self.moment(text).filter(|moment| moment.nanos % 1000 == 0).map(|moment| Clock {
                time: clock.time || moment.nanos != 0 || text.contains(':'),
                offset: clock.offset || moment.offset.is_some(),
            });
        }
    }

    fn moment(&self, text: &str) -> Option<Moment> {
        match self.spelling.moment(text) {
            Err(NoMoment::OrderUnknown) => [DayOrder::DayFirst, DayOrder::MonthFirst]
                .into_iter()
                .find_map(|order| Moment::parse(text, Some(order)).ok()),
            other => other.ok(),
        }
    }

    /// What the whole column says about its spelling as this type.
    pub fn evidence(&self, data_type: &DataType) -> Evidence {
        let mut evidence = Evidence::default();
        if data_type.is_date() {
            evidence.dates = self.evidence.dates.clone();
        } else {
            evidence.numbers = self.evidence.numbers.clone();
        }
        evidence
    }

    pub fn data_type(&self) -> DataType {
        let numbers = match self.numbers {
            // Until other columns settle the mark, leave room for either reading.
            [Some(point), Some(comma)] => Some(point.union(comma)),
            [point, comma] => point.or(comma),
        };
        let is_mixed = !self.evidence.dates.is_unanimous();
        match (numbers, self.dates) {
            _ if !self.has_values => self.declared.clone(),
            _ if self.boolean => DataType::Boolean,
            _ if self.time_of_day => DataType::Time { precision: 6 },
            (Some(digits), dates) if dates.is_none() || self.spelling.mask.is_none() => digits.data_type(),
            (_, Some(_)) if is_mixed && self.spelling.mask.is_none() => DataType::TEXT,
            (_, Some(Clock { time: false, .. })) => DataType::Date,
            (_, Some(Clock { offset, .. })) => DataType::Timestamp { precision: 6, zoned: offset },
            _ => DataType::TEXT,
        }
    }
}

impl Digits {
    /// With room for one more value, unless it is no number or its spelling would be lost: `007`, `+4712345678`.
    fn widened(self, text: &str, mark: DecimalMark) -> Option<Digits> {
        if matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+' | b'(', ..] | [.., b'-']) {
            return None;
        }
        if let Some((digits, decimals)) = plain_number(text, mark) {
            let length = digits.unsigned_abs().checked_ilog10().map_or(0, |log| log as i32 + 1);
            let decimals = i32::from(decimals);
            let significant = length as usize;
            return Some(self.union(Digits { whole: length - decimals, decimals, significant, ..Digits::default() }));
        }
        // Codes such as `12E45`, `123 456 789` and `192.168.100.200` are not numbers unless something more says so.
        let exponent = text.contains(['e', 'E']);
        let is_code = exponent || text.contains(' ') || text.matches('.').count() > 1;
        if is_code && !text.contains([mark.symbol(), '+', '-']) {
            return None;
        }
        let number = Number::parse(text, mark)?;
        Some(self.union(Digits {
            whole: number.whole_digits(),
            decimals: number.written_decimals(),
            beyond_bigint: number.scaled(0).is_none_or(|whole| i64::try_from(whole).is_err()),
            exponent,
            significant: number.significant_digits(),
        }))
    }

    fn union(self, other: Digits) -> Digits {
        Digits {
            whole: self.whole.max(other.whole),
            decimals: self.decimals.max(other.decimals),
            beyond_bigint: self.beyond_bigint || other.beyond_bigint,
            exponent: self.exponent || other.exponent,
            significant: self.significant.max(other.significant),
        }
    }

    fn data_type(self) -> DataType {
        let precision = self.whole + self.decimals;
        if self.decimals == 0 && !self.beyond_bigint {
            DataType::BIGINT
        } else if precision <= DataType::MAX_PRECISION.into() {
            DataType::exact(precision.max(ROOMY_PRECISION) as u16, self.decimals as i16)
        } else if self.exponent && self.significant <= 17 && self.whole.max(self.decimals) < 300 {
            DataType::Double
        } else {
            DataType::TEXT
        }
    }
}
