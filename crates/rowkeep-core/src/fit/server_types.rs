//! Types that only their database parses. It goes on judging them, but gets no value that it would round or cut.

use std::borrow::Cow;

use super::{Converted, Fitter, Miss, miss, trimmed};
use crate::names::count;
use crate::parse::{DecimalMark, Moment, Spelling};
use crate::{Cause, DataType, ServerType, Value};

impl Fitter {
    pub(super) fn server_parsed<'a>(&self, value: Value<'a>) -> Converted<Cow<'a, str>> {
        if value == Value::Text("") && self.column.rules.takes_empty {
            return Ok(Some("".into()));
        }
        let Some(server_type) = &self.column.rules.server_type else { return self.unparsed(value) };
        let Some(text) = trimmed(value) else { return Ok(None) };
        match server_type {
            ServerType::Money { decimals, mark, symbol } => self.money(value, &text, *decimals, *mark, symbol),
            ServerType::ZonedTime { precision } => self.zoned_time(text, (*precision).into()),
            ServerType::Bits { length } => self.bits(text, *length as usize),
            ServerType::Range(of) => self.range(&text, of),
            ServerType::ObjectId if text.starts_with('-') => {
                miss(Cause::Overflow, self.complaint(&text, "is out of range"), None)
            }
            ServerType::ObjectId => Ok(Some(text)),
            ServerType::Composite(fields) => self.composite(text, fields),
        }
    }

    /// The server passes over separators wherever they stand, so that `80,25` would be 8025.
    fn money<'a>(
        &self,
        value: Value,
        text: &str,
        decimals: u8,
        mark: DecimalMark,
        symbol: &str,
    ) -> Converted<Cow<'a, str>> {
        let is_text = matches!(value, Value::Text(_)) && !self.from.as_ref().is_some_and(DataType::is_number);
        let spelling = match is_text {
            true => Spelling { decimal: self.spelling.decimal.or(Some(mark)), ..self.spelling.clone() },
            false => Spelling::default(),
        };
        let Some(number) = spelling.number(&text.replacen(symbol, "", 1).replacen("- ", "-", 1)) else {
            return miss(Cause::NotANumber, self.complaint(text, "is not an amount"), None);
        };
        let kept = number.rounded(decimals.into(), self.rounding);
        if kept.scaled(decimals.into()).is_none_or(|units| i64::try_from(units).is_err()) {
            return miss(Cause::Overflow, self.complaint(text, "is out of range"), None);
        }
        let spelled = Some(kept.to_string().replace('.', mark.symbol().encode_utf8(&mut [0; 4])).into());
        match u64::try_from(number.decimals()) {
            Ok(has) if has > decimals.into() => {
                miss(Cause::Overflow, self.complaint(text, format_args!("has {}", count(has, "decimal"))), spelled)
            }
            _ => Ok(spelled),
        }
    }

    fn zoned_time<'a>(&self, text: Cow<'a, str>, precision: usize) -> Converted<Cow<'a, str>> {
        // Beside a zone's name, the date is what settles the offset.
        if Moment::parse(&text, None).is_ok() {
            return miss(Cause::NotADate, self.complaint(&text, "is not a time of day"), None);
        }
        let Some((clock, rest)) = text.split_once('.') else { return Ok(Some(text)) };
        let (fraction, zone) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if !clock.contains(':') && clock.len() != "HHMMSS".len() || fraction.trim_end_matches('0').len() <= precision {
            return Ok(Some(text));
        }
        let wrong = format_args!("has more than {precision} decimals of a second");
        let kept = format!("{clock}.{}0{zone}", &fraction[..precision]);
        miss(Cause::Overflow, self.complaint(&text, wrong), Some(kept.into()))
    }

    fn bits<'a>(&self, text: Cow<'a, str>, length: usize) -> Converted<Cow<'a, str>> {
        if text.len() <= length || !text.bytes().all(|bit| matches!(bit, b'0' | b'1')) {
            return Ok(Some(text));
        }
        let wrong = format_args!("has {} bits", text.len());
        miss(Cause::TooLong, self.complaint(&text, wrong), Some(text[..length].to_string().into()))
    }

    /// Fits each bound that it can read, and leaves the others to the server.
    fn range<'a>(&self, text: &str, of: &DataType) -> Converted<Cow<'a, str>> {
        const MARKS: [char; 7] = ['[', ']', '(', ')', '{', '}', ','];
        let mut is_quoted = false;
        let ends_bound = |letter: char| {
            is_quoted ^= letter == '"';
            !is_quoted && MARKS.contains(&letter)
        };
        let mut spelled = String::new();
        let mut loss = None;
        for piece in text.split_inclusive(ends_bound) {
            let bound = piece.strip_suffix(MARKS).unwrap_or(piece);
            let fitted = self.bound(Value::Text(bound.trim().trim_matches('"')), of).unwrap_or_else(|miss| {
                let Miss { cause, message, cut } = *miss;
                loss = loss.take().or(cut.and(Some((cause, message))));
                cut
            });
            spelled += &fitted.map_or(bound.into(), |value| format!("\"{value}\""));
            spelled += &piece[bound.len()..];
        }
        match loss {
            Some((cause, message)) => miss(cause, message, Some(spelled.into())),
            None => Ok(Some(spelled.into())),
        }
    }

    fn bound(&self, value: Value, of: &DataType) -> Converted<Value<'static>> {
        fn shown<T>(converted: Converted<T>, show: fn(T) -> Value<'static>) -> Converted<Value<'static>> {
            converted.map(|kept| kept.map(show)).or_else(|it| miss(it.cause, it.message, it.cut.map(show)))
        }
        match *of {
            DataType::Timestamp { precision, zoned } => {
                shown(self.timestamp(value, precision, zoned), if zoned { Value::Instant } else { Value::Timestamp })
            }
            _ => shown(self.date(value), Value::Date),
        }
    }
}
