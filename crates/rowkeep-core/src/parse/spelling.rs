//! How one column spells its numbers and dates, and finding that out from its first values.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{DayOrder, DecimalMark, Mask, Moment, NoMoment, Number, plain_number, short_year_masks};

/// Settled once per column, so that no row is read by a rule of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spelling {
    /// `None` if nothing showed it: then it is the point, but `1,234` is too doubtful to read.
    pub decimal: Option<DecimalMark>,
    pub mask: Option<Mask>,
    /// A sign that may stand before or after a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent: Option<Percent>,
}

/// What becomes of `12%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Percent {
    /// 12.
    Whole,
    /// 0.12.
    Fraction,
}

impl Spelling {
    #[inline(always)]
    pub fn mark(&self) -> DecimalMark {
        self.decimal.unwrap_or_default()
    }

    pub fn number(&self, text: &str) -> Option<Number> {
        let is_doubtful =
            self.decimal.is_none() && text.contains(',') && self.number_with(text, DecimalMark::Comma).is_some();
        self.number_with(text, self.mark()).filter(|_| !is_doubtful)
    }

    /// Whether taking this sign off a number can't change the number.
    pub fn is_currency(sign: &str) -> bool {
        let is_of_number = |letter: char| letter.is_ascii_digit() || "()+-−%".contains(letter);
        !sign.contains(is_of_number) && !sign.trim_matches([' ', '.', ',', '\'', 'e', 'E']).is_empty()
    }

    /// The number as it reads with this decimal mark.
    pub fn number_with(&self, text: &str, mark: DecimalMark) -> Option<Number> {
        let number = Number::parse(&self.without_unit(text), mark)?;
        let is_fraction = self.percent == Some(Percent::Fraction) && text.contains('%');
        Some(if is_fraction { number.divided_by_100() } else { number })
    }

    /// The text without its currency or percent sign, if only a number's own sign stands beyond that.
    #[inline]
    pub fn without_unit<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let is_edge = |edge: &str| edge.chars().all(|it| it.is_whitespace() || "()+-−".contains(it));
        let units = self.currency.as_deref().into_iter().chain(self.percent.map(|_| "%"));
        // The point in `Rs.500` ends an abbreviation.
        let sides = |unit: &str| {
            text.split_once(unit).filter(|(_, after)| !(unit.ends_with(char::is_alphabetic) && after.starts_with('.')))
        };
        let mut sides = units.filter_map(sides);
        match sides.find(|(before, after)| is_edge(before) || is_edge(after)) {
            Some((before, after)) => [before.trim_end(), after.trim_start()].concat().into(),
            None => text.into(),
        }
    }

    /// Reads by the mask. Spellings that leave no doubt are read too, so one mask can serve a whole file.
    #[inline(always)]
    pub fn moment(&self, text: &str) -> Result<Moment, NoMoment> {
        let Some(mask) = &self.mask else { return Moment::parse(text, None) };
        match mask.parse_with_any_time(text) {
            Some(moment) => Ok(moment),
            None if mask.contradicts_iso() => Err(NoMoment::Unreadable),
            None => Moment::parse(text, mask.order()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<T> {
    /// No value depends on the choice.
    Indifferent,
    Settled(T),
    /// Some values depend on it, such as this one, and nothing says which way.
    Doubtful(String),
    /// These two values point opposite ways, and neither is a stray.
    Contradictory(String, String),
}

/// Counts the values that only one of two readings explains.
#[derive(Clone, Debug, Default)]
struct Votes {
    counts: [u64; 2],
    examples: [Option<String>; 2],
    doubtful: Option<String>,
}

impl Votes {
    /// The losing side is dirt, to be rejected, while it is outnumbered this many times.
    const CLEAR_MAJORITY: u64 = 3;

    fn cast(&mut self, side: usize, text: &str) {
        self.counts[side] += 1;
        self.examples[side].get_or_insert_with(|| text.into());
    }

    fn doubt(&mut self, text: &str) {
        self.doubtful.get_or_insert_with(|| text.into());
    }

    fn verdict<T: Copy>(&self, sides: [T; 2]) -> Verdict<T> {
        let wins = |side: usize| self.counts[side] >= (Self::CLEAR_MAJORITY * self.counts[1 - side]).max(1);
        match (&self.examples, &self.doubtful) {
            _ if wins(0) => Verdict::Settled(sides[0]),
            _ if wins(1) => Verdict::Settled(sides[1]),
            ([Some(one), Some(other)], _) => Verdict::Contradictory(one.clone(), other.clone()),
            (_, Some(value)) => Verdict::Doubtful(value.clone()),
            _ => Verdict::Indifferent,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct NumberEvidence(Votes);

impl NumberEvidence {
    pub fn see(&mut self, text: &str) {
        if !text.contains(['.', ',']) {
            return;
        }
        let reads = |mark| plain_number(text, mark).is_some() || Number::parse(text, mark).is_some();
        match (reads(DecimalMark::Point), reads(DecimalMark::Comma)) {
            (true, false) => self.0.cast(0, text),
            (false, true) => self.0.cast(1, text),
            (true, true) => {
                // `1,234` is the graver doubt, since `1.234` has a default reading.
                self.0.doubtful.take_if(|earlier| !earlier.contains(',') && text.contains(','));
                self.0.doubt(text);
            }
            (false, false) => {}
        }
    }

    pub fn verdict(&self) -> Verdict<DecimalMark> {
        self.0.verdict([DecimalMark::Point, DecimalMark::Comma])
    }

    /// The first value that only a decimal comma explains.
    pub fn comma_example(&self) -> Option<&str> {
        self.0.examples[1].as_deref()
    }
}

#[derive(Clone, Debug, Default)]
pub struct DateEvidence {
    votes: Votes,
    whole_years: u64,
    short_years: u64,
    short_year_example: Option<String>,
    /// Those that read all the dates with short years, but for strays that none of them reads.
    short_year_masks: Vec<Mask>,
}

impl DateEvidence {
    pub fn see(&mut self, text: &str) {
        match Moment::parse(text, None) {
            Ok(_) => self.whole_years += 1,
            Err(NoMoment::TwoDigitYear) => {
                self.short_years += 1;
                self.see_short_year(text);
            }
            Err(NoMoment::OrderUnknown) => {
                self.whole_years += 1;
                let reads = |order| Moment::parse(text, Some(order)).is_ok();
                match (reads(DayOrder::DayFirst), reads(DayOrder::MonthFirst)) {
                    (true, false) => self.votes.cast(0, text),
                    (false, true) => self.votes.cast(1, text),
                    (true, true) => self.votes.doubt(text),
                    (false, false) => {}
                }
            }
            Err(_) => {}
        }
    }

    fn see_short_year(&mut self, text: &str) {
        let reads = |mask: &Mask| mask.parse_with_any_time(text).is_some();
        if self.short_year_masks.is_empty() {
            self.short_year_masks = short_year_masks(text);
            self.short_year_example = Some(text.into());
        } else if self.short_year_masks.len() > 1 && self.short_year_masks.iter().any(reads) {
            self.short_year_masks.retain(reads);
        }
    }

    pub fn short_year_masks(&self) -> &[Mask] {
        &self.short_year_masks
    }

    /// An example, if most dates have a year of two digits, whose century and place only a mask can tell.
    pub fn short_years(&self) -> Option<&str> {
        self.short_year_example.as_deref().filter(|_| self.short_years > self.whole_years)
    }

    /// Whether one order of day and month explains every date.
    pub fn is_unanimous(&self) -> bool {
        self.votes.counts.contains(&0)
    }

    /// A date that has its day first and one that has its month first, if there are both.
    pub fn contradiction(&self) -> Option<(String, String)> {
        let [day_first, month_first] = self.votes.examples.clone();
        day_first.zip(month_first)
    }

    /// The mask that fits, with the separator that the column uses.
    pub fn verdict(&self) -> Verdict<Mask> {
        let (side, parts) = match self.votes.verdict([(0, ["DD", "MM", "YYYY"]), (1, ["MM", "DD", "YYYY"])]) {
            Verdict::Settled(winner) => winner,
            Verdict::Indifferent => return Verdict::Indifferent,
            Verdict::Doubtful(value) => return Verdict::Doubtful(value),
            Verdict::Contradictory(one, other) => return Verdict::Contradictory(one, other),
        };
        let separator = self.votes.examples[side].iter().find_map(|text| text.matches(['/', '.', '-']).next());
        Verdict::Settled(parts.join(separator.unwrap_or("/")).parse().expect("these parts make a mask"))
    }
}
