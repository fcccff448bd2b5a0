//! Reading numbers and dates by the rules that a source's files are read by.

use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::names::excerpt;
use rowkeep_core::parse::{DecimalMark, Mask, Percent, Spelling};

use super::{Built, Call, Family, Function, Want};
use crate::frame::RowResult;
use crate::node::Node;
use crate::types::Type;
use crate::vector::texts;
use crate::{Mistake, decimal};

pub static FAMILY: Family = Family {
    title: "Parsing",
    introduction: "These read text in the [spellings that a load reads](loading.md#numbers-and-dates). A source's own \
                   `decimal` or `date_format` doesn't reach text that an expression has made, so give it here. \
                   Unlike the conversions they use all of the text, or fail. Blank text is NULL.",
    functions: &[
        Function {
            signature: "PARSE_NUMBER(text, scale [, mark [, unit]])",
            description: "A decimal with a constant scale of up to 28, which is never rounded. The decimal `mark` is \
                          `'.'` or `','`. The `unit` is a currency sign, or `'%'` for a percentage that becomes a fraction.",
            examples: &[
                ("PARSE_NUMBER('1.234,5', 2, ',')", "1234.50"),
                ("PARSE_NUMBER('($1,200)', 0, '.', '$')", "-1200"),
                ("PARSE_NUMBER('12.5%', 3, '.', '%')", "0.125"),
                ("PARSE_NUMBER(NULL, 2)", "NULL"),
                ("PARSE_NUMBER('1,234', 2)", "error: '1,234' is not a number, or its decimal mark has to be given"),
                ("PARSE_NUMBER('0.125', 2)", "error: '0.125' doesn't fit a scale of 2"),
            ],
            build: parse_number,
        },
        Function {
            signature: "PARSE_DATE(text [, format])",
            description: "A date in any spelling that leaves no doubt, or else in the `format`: a mask, `'excel'`, \
                          `'unix'` or `'unix-ms'`. A time with an offset is moved to UTC.",
            examples: &[
                ("PARSE_DATE('25 Dec 2026 14:05+01:00')", "2026-12-25 13:05:00"),
                ("PARSE_DATE('03/04/2026', 'DD/MM/YYYY')", "2026-04-03 00:00:00"),
                ("PARSE_DATE(45292.5, 'excel')", "2024-01-01 12:00:00"),
                ("PARSE_DATE(NULL)", "NULL"),
                ("PARSE_DATE('03/04/2026')", "error: '03/04/2026' is not a date, or its format has to be given"),
            ],
            build: parse_date,
        },
    ],
};

/// An argument that says how to read, unless it was left out.
fn setting(call: &Call, at: usize) -> Result<Option<String>, Mistake> {
    let constant = |node: &Node| {
        node.constant_text().map(String::from).ok_or_else(|| call.mistake(at, "this has to be a constant text"))
    };
    call.arguments.get(at).map(constant).transpose()
}

fn parse_number(mut call: Call) -> Built {
    if call.of(0).is_number() && call.of(0) != Type::Null {
        return Err(call.mistake(0, "PARSE_NUMBER needs text, and this is a number already"));
    }
    call = call.want(&[Want::Text, Want::Whole, Want::Text])?;
    let scale = call.constant(1, 0..=28)? as u8;
    let decimal = match setting(&call, 2)?.as_deref() {
        None => None,
        Some(".") => Some(DecimalMark::Point),
        Some(",") => Some(DecimalMark::Comma),
        Some(_) => return Err(call.mistake(2, "the decimal mark is '.' or ','")),
    };
    let spelling = match setting(&call, 3)? {
        Some(unit) if unit == "%" => Spelling { decimal, percent: Some(Percent::Fraction), ..Spelling::default() },
        Some(unit) if !Spelling::is_currency(&unit) => {
            return Err(call.mistake(3, "the unit is '%', or a sign such as '$'"));
        }
        currency => Spelling { decimal, currency, ..Spelling::default() },
    };
    let to = Type::Decimal(38, scale);
    let fits = decimal::fits(to);
    let is_exact = call.context.high_precision;
    let read = move |text: &str| -> RowResult<i128> {
        let shown = excerpt(text);
        let unread = || format!("'{shown}' is not a number, or its decimal mark has to be given");
        let number = spelling.number(text).ok_or_else(unread)?;
        let digits = number.scaled(scale.into()).filter(|digits| fits(digits) && number.decimals() <= scale.into());
        digits.ok_or_else(|| format!("'{shown}' doesn't fit a scale of {scale}"))
    };
    let number = call.take(0).then(vec![], to, move |args, frame| {
        let text = texts(&args[0]);
        frame.map_optional(args, |row| Some(text(row).trim()).filter(|text| !text.is_empty()).map(&read).transpose())
    });
    Ok(if is_exact { number } else { number.cast(Type::Double) })
}

fn parse_date(mut call: Call) -> Built {
    if call.of(0) == Type::Moment {
        return Err(call.mistake(0, "PARSE_DATE needs text, and this is a date already"));
    }
    call = call.want(&[Want::Text])?;
    let mask = setting(&call, 1)?.map(|text| Mask::for_reading(&text)).transpose();
    let mask = mask.map_err(|error| call.mistake(1, error.to_string()))?;
    if mask.as_ref().is_some_and(|mask| !mask.has_date()) {
        return Err(call.mistake(1, "the mask lacks a year or a month"));
    }
    let spelling = Spelling { mask, ..Spelling::default() };
    let read = move |text: &str| -> RowResult<i64> {
        let unread = || format!("'{}' is not a date, or its format has to be given", excerpt(text));
        let moment = spelling.moment(text).map_err(|_| unread())?;
        if moment.nanos % 1000 != 0 {
            return Err(format!("'{}' has more than 6 decimals of a second", excerpt(text)));
        }
        let offset = i64::from(moment.offset.unwrap_or(0)) * 1_000_000;
        Ok(i64::from(moment.days) * MICROS_PER_DAY + moment.nanos / 1000 - offset)
    };
    Ok(call.take(0).then(vec![], Type::Moment, move |args, frame| {
        let text = texts(&args[0]);
        frame.map_optional(args, |row| Some(text(row).trim()).filter(|text| !text.is_empty()).map(&read).transpose())
    }))
}
