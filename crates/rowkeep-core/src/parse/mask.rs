//! `TO_DATE` masks, such as `DD/MM/YYYY HH24:MI`.

use std::fmt;
use std::str::FromStr;

use super::cursor::Cursor;
use super::moment::{self, DayOrder, MONTHS, Moment, NANOS_PER_SECOND, WEEKDAYS};
use super::serial::Serial;
use crate::{Error, Result, bail, calendar};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// The last so many digits of the year.
    Year(usize),
    /// Two digits, in the century that puts them nearest to today.
    NearYear,
    Month,
    MonthAbbreviation,
    MonthName,
    Day,
    DayOfYear,
    Weekday,
    WeekdayAbbreviation,
    WeekdayName,
    Hour12,
    Hour24,
    /// AM or PM.
    Half {
        dotted: bool,
    },
    Minute,
    Second,
    SecondOfDay,
    /// So many decimals of a second.
    Fraction(usize),
    JulianDay,
    Quarter,
    WeekOfMonth,
    WeekOfYear,
    /// `_`, which skips a character.
    Any,
    Literal(String),
}

/// Longer spellings stand before their prefixes.
const TOKENS: &[(&str, Token)] = &[
    ("YYYY", Token::Year(4)),
    ("YYY", Token::Year(3)),
    ("YY", Token::Year(2)),
    ("Y", Token::Year(1)),
    ("RRRR", Token::Year(4)),
    ("RR", Token::NearYear),
    ("MONTH", Token::MonthName),
    ("MON", Token::MonthAbbreviation),
    ("MM", Token::Month),
    ("MI", Token::Minute),
    ("MS", Token::Fraction(3)),
    ("US", Token::Fraction(6)),
    ("NS", Token::Fraction(9)),
    ("DDD", Token::DayOfYear),
    ("DD", Token::Day),
    ("DAY", Token::WeekdayName),
    ("DY", Token::WeekdayAbbreviation),
    ("D", Token::Weekday),
    ("HH24", Token::Hour24),
    ("HH12", Token::Hour12),
    ("HH", Token::Hour12),
    ("A.M.", Token::Half { dotted: true }),
    ("P.M.", Token::Half { dotted: true }),
    ("AM", Token::Half { dotted: false }),
    ("PM", Token::Half { dotted: false }),
    ("SSSSS", Token::SecondOfDay),
    ("SS", Token::Second),
    ("J", Token::JulianDay),
    ("Q", Token::Quarter),
    ("WW", Token::WeekOfYear),
    ("W", Token::WeekOfMonth),
    ("_", Token::Any),
];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mask {
    text: String,
    tokens: Vec<Token>,
    /// Supplies the century for short years.
    this_year: u32,
    /// A count in place of tokens. It can be read, but not written.
    serial: Option<Serial>,
}

#[derive(Default)]
struct Parts {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    julian_day: Option<u32>,
    hour: u32,
    twelve_hours: bool,
    afternoon: Option<bool>,
    minute: u32,
    second: u32,
    extra_nanos: i64,
}

impl Mask {
    /// The Julian day number of 1 January 1970.
    pub const JULIAN_1970: i32 = 2_440_588;

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Parses a mask, and refuses the `HH:mm` of other languages, whose `mm` would be the month here.
    pub fn checked(text: &str) -> Result<Mask> {
        let mask: Mask = text.parse()?;
        let months = mask
            .tokens
            .iter()
            .filter(|token| matches!(token, Token::Month | Token::MonthAbbreviation | Token::MonthName));
        let mut from_hour = mask.tokens.iter().skip_while(|token| !matches!(token, Token::Hour12 | Token::Hour24));
        let is_slip = match [from_hour.next(), from_hour.next(), from_hour.next()] {
            [None, ..] => false,
            [_, Some(Token::Literal(colon)), Some(Token::Month)] if colon == ":" => true,
            _ => months.count() > 1,
        };
        if is_slip && !mask.tokens.contains(&Token::Minute) {
            bail!("MM is the month in the date mask '{text}'; a time is HH24:MI:SS");
        }
        Ok(mask)
    }

    /// A source's date format: a mask, or `excel`, `unix` or `unix-ms`.
    pub fn for_reading(text: &str) -> Result<Mask> {
        Mask::of_serial(text).map_or_else(|| Mask::checked(text), Ok)
    }

    fn of_serial(name: &str) -> Option<Mask> {
        Some(Mask { text: name.into(), tokens: Vec::new(), this_year: 0, serial: Some(Serial::named(name)?) })
    }

    /// Whether it reads any number as a date.
    pub fn is_serial(&self) -> bool {
        self.serial.is_some()
    }

    /// Whether it names a year, a month and a day, or the like.
    pub fn has_date(&self) -> bool {
        let has = |wanted: fn(&Token) -> bool| self.tokens.iter().any(wanted);
        let year = has(|token| matches!(token, Token::Year(_) | Token::NearYear));
        let month = has(|token| matches!(token, Token::Month | Token::MonthAbbreviation | Token::MonthName));
        self.is_serial()
            || self.tokens.contains(&Token::JulianDay)
            || year && (month || self.tokens.contains(&Token::DayOfYear))
    }

    /// Which of day and month comes first, if both are numbers and come before the year.
    pub fn order(&self) -> Option<DayOrder> {
        match self.date_numbers()[..] {
            [Token::Day, Token::Month, ..] => Some(DayOrder::DayFirst),
            [Token::Month, Token::Day, ..] => Some(DayOrder::MonthFirst),
            _ => None,
        }
    }

    /// Whether the mask reads what looks like an ISO date as another day.
    pub fn contradicts_iso(&self) -> bool {
        let unspaced = !matches!(self.tokens.get(1), Some(Token::Literal(_)));
        !self.is_serial() && unspaced || matches!(self.date_numbers()[..], [Token::Year(4), Token::Day, ..])
    }

    fn date_numbers(&self) -> Vec<&Token> {
        self.tokens.iter().filter(|token| matches!(token, Token::Day | Token::Month | Token::Year(_))).collect()
    }

    /// Reads text that has every part of the mask and no more.
    pub fn parse(&self, text: &str) -> Option<Moment> {
        self.parse_start(text).filter(|(_, rest)| rest.is_done()).map(|(moment, _)| moment)
    }

    /// Like [`Mask::parse`], but a time in a common spelling may follow a mask that has none.
    pub fn parse_with_any_time(&self, text: &str) -> Option<Moment> {
        let (moment, rest) = self.parse_start(text)?;
        if rest.is_done() {
            return Some(moment);
        }
        let (nanos, offset) =
            moment::time_after_date(rest).filter(|_| moment.nanos == 0 && rest.digits_ahead() == 0)?;
        Some(Moment { nanos, offset, ..moment })
    }

    fn parse_start<'a>(&self, text: &'a str) -> Option<(Moment, Cursor<'a>)> {
        if let Some(serial) = self.serial {
            return Some((serial.parse(text)?, Cursor(b"")));
        }
        let mut cursor = Cursor(text.trim().as_bytes());
        let mut parts = Parts::default();
        for (at, token) in self.tokens.iter().enumerate() {
            // Without a separator on either side, only a number's width says where it ends.
            let is_separator = |token: Option<&Token>| matches!(token, Some(Token::Literal(_) | Token::Any));
            let separated = match self.tokens.get(at + 1) {
                None => at == 0 || is_separator(self.tokens.get(at - 1)),
                next => is_separator(next),
            };
            self.read(token, separated, &mut cursor, &mut parts)?;
        }
        Some((self.assemble(parts)?, cursor))
    }

    fn read(&self, token: &Token, separated: bool, cursor: &mut Cursor, parts: &mut Parts) -> Option<()> {
        let number = |cursor: &mut Cursor, width| cursor.number(if separated { 1 } else { width }..=width);
        match token {
            Token::Year(digits) => {
                let unit = 10u32.pow(*digits as u32);
                parts.year = Some(self.this_year / unit * unit + cursor.number(*digits..=*digits)?);
            }
            Token::NearYear => {
                let year = cursor.number(2..=2)?;
                let century = (self.this_year + 50) / 100 * 100;
                parts.year = Some(if year < 50 { century + year } else { century - 100 + year });
            }
            Token::Month => parts.month = Some(number(cursor, 2)?),
            Token::MonthAbbreviation | Token::MonthName => parts.month = Some(cursor.name(&MONTHS)?),
            Token::Day => parts.day = Some(number(cursor, 2)?),
            Token::DayOfYear => parts.day_of_year = Some(number(cursor, 3)?),
            Token::WeekdayAbbreviation | Token::WeekdayName => _ = cursor.name(&WEEKDAYS)?,
            Token::Hour12 | Token::Hour24 => {
                parts.hour = number(cursor, 2)?;
                parts.twelve_hours = *token == Token::Hour12;
            }
            Token::Half { .. } => parts.afternoon = Some(cursor.afternoon()?),
            Token::Minute => parts.minute = number(cursor, 2)?,
            Token::Second => parts.second = number(cursor, 2)?,
            Token::SecondOfDay => {
                parts.extra_nanos += i64::from(number(cursor, 5).filter(|n| *n < 86_400)?) * NANOS_PER_SECOND;
            }
            Token::Fraction(digits) => parts.extra_nanos += i64::from(cursor.fraction(*digits)?),
            Token::JulianDay => parts.julian_day = Some(cursor.number(1..=7)?),
            Token::Weekday | Token::Quarter | Token::WeekOfMonth | Token::WeekOfYear => return None,
            Token::Any => {
                let continuation = cursor.0.get(1..)?.iter().take_while(|byte| *byte & 0xC0 == 0x80).count();
                cursor.0 = &cursor.0[1 + continuation..];
            }
            Token::Literal(text) if text == " " => {
                cursor.one_of(b" ")?;
                cursor.skip(b" ");
            }
            Token::Literal(text) => cursor.word(text).then_some(())?,
        }
        Some(())
    }

    fn assemble(&self, parts: Parts) -> Option<Moment> {
        let year = parts.year.unwrap_or(self.this_year) as i32;
        let days = match (parts.julian_day, parts.day_of_year) {
            (Some(julian), _) => {
                let (year, month, day) = calendar::civil(julian as i32 - Mask::JULIAN_1970);
                calendar::days(year, month, day)?
            }
            (_, Some(day)) => {
                Some(calendar::days(year, 1, 1)? + day as i32 - 1).filter(|days| calendar::civil(*days).0 == year)?
            }
            _ => calendar::days(year, parts.month.unwrap_or(1), parts.day.unwrap_or(1))?,
        };
        let hour = match parts.afternoon {
            Some(afternoon) if parts.twelve_hours || (1..=12).contains(&parts.hour) => {
                moment::hour_of_day(parts.hour, afternoon)?
            }
            None if parts.twelve_hours && parts.hour > 12 => return None,
            _ => parts.hour,
        };
        let nanos = moment::clock(hour, parts.minute, parts.second)? + parts.extra_nanos;
        (nanos < 86_400 * NANOS_PER_SECOND).then_some(Moment { days, nanos, offset: None })
    }
}

impl FromStr for Mask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Mask> {
        let mut tokens = Vec::new();
        let mut rest = text;
        while let Some(letter) = rest.chars().next() {
            let known = TOKENS.iter().find(|(spelling, _)| Cursor(rest.as_bytes()).word(spelling));
            let (token, length) = if let Some((spelling, token)) = known {
                (token.clone(), spelling.len())
            } else if letter == '"' {
                let Some(end) = rest[1..].find('"') else { bail!("the date mask '{text}' has an unclosed quote") };
                (Token::Literal(rest[1..=end].into()), end + 2)
            } else if letter == '%' || letter.is_alphabetic() && letter != 'T' {
                bail!(
                    "'{letter}' means nothing in the date mask '{text}'; masks are made of YYYY, YY, RR, MM, MON, \
                     MONTH, DD, DDD, DY, DAY, HH24, HH12, AM, MI, SS, MS, US and NS, with other text in double quotes"
                )
            } else {
                (Token::Literal(letter.into()), letter.len_utf8())
            };
            tokens.push(token);
            rest = &rest[length..];
        }
        let today = jiff::Timestamp::now().as_second().div_euclid(86_400);
        Ok(Mask { text: text.into(), tokens, this_year: calendar::civil(today as i32).0 as u32, serial: None })
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TryFrom<String> for Mask {
    type Error = Error;

    fn try_from(text: String) -> Result<Mask> {
        Mask::of_serial(&text).map_or_else(|| text.parse(), Ok)
    }
}

impl From<Mask> for String {
    fn from(mask: Mask) -> String {
        mask.text
    }
}
