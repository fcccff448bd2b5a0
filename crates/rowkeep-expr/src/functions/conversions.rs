//! Conversions, and the tests that tell whether they would work.

use rowkeep_core::Value;
use rowkeep_core::names::excerpt;
use rowkeep_core::parse::Rounding;

use super::{Built, Call, Family, Function, Want, masks};
use crate::cast::out_of_range;
use crate::frame::lenient;
use crate::node::{Choice, Node};
use crate::types::{GENEROUS_SCALE, Type};
use crate::vector::{integers, texts};
use crate::{Mistake, bind, decimal};

pub static FAMILY: Family = Family {
    title: "Conversions",
    introduction: "Text becomes a number by its leading digits, and 0 if it has none: test it with IS_NUMBER first. \
                   A run counts the conversions that ignore text in this way, and warns of them. \
                   Masks are listed under [Date masks](expressions.md#date-masks).",
    functions: &[
        Function {
            signature: "TO_INTEGER(value [, cut])",
            description: "A 32-bit whole number. It rounds, unless `cut` is true.",
            examples: &[
                ("TO_INTEGER('41.5 kg')", "42"),
                ("TO_INTEGER(41.5, TRUE)", "41"),
                ("TO_INTEGER(NULL)", "NULL"),
                ("TO_INTEGER(3000000000)", "error: 3000000000 is out of range for integer"),
            ],
            build: |call| {
                Ok(whole(call)?.then(vec![], Type::INTEGER, |args, frame| {
                    let value = integers(&args[0]);
                    frame.map(args, |row| match i32::try_from(value(row)) {
                        Ok(_) => Ok(value(row)),
                        Err(_) => Err(format!("{} is out of range for integer", value(row))),
                    })
                }))
            },
        },
        Function {
            signature: "TO_BIGINT(value [, cut])",
            description: "Like TO_INTEGER, with 64 bits.",
            examples: &[
                ("TO_BIGINT('9007199254740992.6')", "9007199254740993"),
                ("TO_BIGINT(NULL)", "NULL"),
                ("TO_BIGINT('9999999999999999999')", "error: 9999999999999999999 is out of range for bigint"),
            ],
            build: whole,
        },
        Function {
            signature: "TO_DECIMAL(value [, scale])",
            description: "A decimal, rounded to a constant scale of up to 28. With none, an exact number keeps its \
                          own, and a double or a column of text gets 18. Without high precision the result is a double.",
            examples: &[
                ("TO_DECIMAL('2.675', 2)", "2.68"),
                ("TO_DECIMAL('n/a', 1)", "0.0"),
                ("TO_DECIMAL(NULL)", "NULL"),
            ],
            build: to_decimal,
        },
        Function {
            signature: "TO_FLOAT(value)",
            description: "A double. Of the conversions, only this one reads an exponent.",
            examples: &[
                ("TO_FLOAT('2.5e3 m')", "2500"),
                ("TO_FLOAT(NULL)", "NULL"),
                ("TO_FLOAT('1e999')", "error: 1e999 is out of range for double precision"),
            ],
            build: to_float,
        },
        Function {
            signature: "TO_CHAR(value [, mask])",
            description: "A number or a date as text; only a date takes a mask. A double gets 15 significant digits. A \
                          decimal gets all of its scale, but no trailing zeros if that is 10 or more, as in a quotient.",
            examples: &[
                ("TO_CHAR(12.50)", "12.50"),
                ("TO_CHAR(7 / 2)", "3.5"),
                ("TO_CHAR(1.5e20)", "1.5e+020"),
                ("TO_CHAR(SYSDATE)", "03/15/2024 10:30:45.500000"),
                ("TO_CHAR(SYSDATE, 'DY DD MONTH YYYY, \"week\" WW')", "Fri 15 March 2024, week 11"),
                ("TO_CHAR(NULL)", "NULL"),
            ],
            build: to_char,
        },
        Function {
            signature: "TO_DATE(text [, mask])",
            description: "Reads a date. With no mask it takes `MM/DD/YYYY`, and a time after it if there is one.",
            examples: &[
                ("TO_DATE('24.12.2023', 'DD.MM.YYYY')", "2023-12-24 00:00:00"),
                ("TO_DATE('12/24/2023 18:00:00')", "2023-12-24 18:00:00"),
                ("TO_DATE(NULL)", "NULL"),
                ("TO_DATE('2023-02-29', 'YYYY-MM-DD')", "error: '2023-02-29' is not a date of the form YYYY-MM-DD"),
            ],
            build: |call| read_date(call, false),
        },
        Function {
            signature: "IS_DATE(text [, mask])",
            description: "1 if TO_DATE would succeed, else 0.",
            examples: &[
                ("IS_DATE('2023-02-29', 'YYYY-MM-DD')", "0"),
                ("IS_DATE('02/28/2023')", "1"),
                ("IS_DATE(NULL)", "NULL"),
            ],
            build: |call| read_date(call, true),
        },
        Function {
            signature: "IS_NUMBER(text)",
            description: "1 if the text is one number, with or without a sign, a point, an exponent and blanks around it.",
            examples: &[("IS_NUMBER(' -1.5e3 ')", "1"), ("IS_NUMBER('1,000')", "0"), ("IS_NUMBER(NULL)", "NULL")],
            build: |call| test(call, |text| !text.trim().is_empty() && float_prefix(text) == text.trim()),
        },
        Function {
            signature: "IS_SPACES(text)",
            description: "1 if the text is not empty and has only blanks, tabs and line breaks.",
            examples: &[("IS_SPACES('  ')", "1"), ("IS_SPACES('')", "0"), ("IS_SPACES(NULL)", "NULL")],
            build: |call| test(call, |text| !text.is_empty() && text.bytes().all(|byte| matches!(byte, b' ' | 9..=13))),
        },
    ],
};

fn test(call: Call, passes: impl Fn(&str) -> bool + Send + 'static) -> Built {
    call.want(&[Want::Text])?.gives(Type::FLAG, move |args, frame| {
        let text = texts(&args[0]);
        frame.map(args, |row| Ok(i64::from(passes(text(row)))))
    })
}

fn text_or_number(call: &Call) -> Result<(), Mistake> {
    if call.of(0) == Type::Text { Ok(()) } else { bind::number(call.of(0), call.span_of(0), call.name) }
}

/// Reads text as a decimal by its leading digits, and notes the rows in which that is not all of the text.
fn read_if_text(value: Node, function: &'static str, to: Type, rounding: Rounding) -> Node {
    if value.of != Type::Text {
        return value;
    }
    let fits = decimal::fits(to);
    let scale = to.scale();
    value.then(vec![], to, move |args, frame| {
        let text = texts(&args[0]);
        let mut noted = Vec::new();
        let numbers = frame.map(args, |row| {
            let (digits, is_lenient) = decimal::from_text(text(row), scale, rounding);
            let digits = digits.filter(fits).ok_or_else(|| out_of_range(text(row), to))?;
            if is_lenient {
                noted.push(lenient(row, function, text(row), &decimal::show(digits, scale)));
            }
            Ok(digits)
        });
        frame.faults.lenient.append(&mut noted);
        numbers
    })
}

fn whole(call: Call) -> Built {
    text_or_number(&call)?;
    let mut call = call.or(1, Node::integer(0)).want(&[Want::Any, Want::Truth])?;
    let value = call.take(0);
    let cut = call.take(1);
    let converted = |value: Node, cut| {
        let rounding = if cut { Rounding::Down } else { Rounding::HalfUp };
        read_if_text(value, call.name, Type::Decimal(38, 0), rounding).convert(Type::BIGINT, rounding)
    };
    if let Some(cut) = cut.constant_integer() {
        return Ok(converted(value, cut != 0));
    }
    let way = |cut| converted(Node::subject(value.of), cut);
    let arms = vec![(cut, way(true))];
    let otherwise = way(false);
    Ok(Node::choice(Choice { subject: Some(value), arms, otherwise }))
}

fn to_decimal(call: Call) -> Built {
    text_or_number(&call)?;
    let mut call = call.want(&[Want::Any, Want::Whole])?;
    let of = call.of(0);
    let is_exact = matches!(of, Type::Integer(_) | Type::Decimal(..));
    let scale = match (call.arguments.len(), call.arguments[0].constant_text()) {
        (2, _) => call.constant(1, 0..=28)? as u8,
        _ if of == Type::Double && !call.context.high_precision => return Ok(call.take(0)),
        (_, Some(text)) => {
            let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
            fraction.bytes().take_while(u8::is_ascii_digit).take(28).count() as u8
        }
        _ if is_exact => of.scale(),
        _ => GENEROUS_SCALE,
    };
    let whole = if is_exact { of.whole() + u8::from(scale < of.scale()) } else { 28u8.saturating_sub(scale).max(20) };
    let to = Type::decimal(whole, scale);
    let decimal = read_if_text(call.take(0), call.name, to, Rounding::HalfUp).cast(to);
    Ok(if call.context.high_precision { decimal } else { decimal.cast(Type::Double) })
}

/// The number that the text starts with, after any blanks.
fn float_prefix(text: &str) -> &str {
    let text = text.trim_start();
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let after = |at: usize, marks: &[char]| at + usize::from(text[at..].starts_with(marks));
    let start = after(0, &['+', '-']);
    let point = start + digits(start);
    let fraction = after(point, &['.']);
    let end = fraction + digits(fraction);
    if point == start && end == fraction {
        return "";
    }
    let exponent = after(after(end, &['e', 'E']), &['+', '-']);
    let has_exponent = text[end..].starts_with(['e', 'E']) && digits(exponent) > 0;
    &text[..if has_exponent { exponent + digits(exponent) } else { end }]
}

fn to_float(call: Call) -> Built {
    if call.of(0) != Type::Text {
        return Ok(call.want(&[Want::Double])?.take(0));
    }
    call.gives(Type::Double, |args, frame| {
        let text = texts(&args[0]);
        let mut noted = Vec::new();
        let numbers = frame.map(args, |row| {
            let text = text(row);
            let number = float_prefix(text);
            let value = number.parse::<f64>().unwrap_or(0.0);
            if !value.is_finite() {
                return Err(out_of_range(text, Type::Double));
            }
            if number.is_empty() || number.len() < text.len() && number != text.trim() {
                noted.push(lenient(row, "TO_FLOAT", text, &Value::Double(value).to_string()));
            }
            Ok(value)
        });
        frame.faults.lenient.append(&mut noted);
        numbers
    })
}

fn to_char(call: Call) -> Built {
    if call.arguments.len() == 1 {
        return Ok(call.want(&[Want::Text])?.take(0));
    }
    if call.of(0).is_number() && call.of(0) != Type::Null {
        return Err(call.mistake(1, "TO_CHAR takes no mask for a number").help("shape it with ROUND and LPAD"));
    }
    let call = call.want(&[Want::Moment, Want::Text])?;
    let mut mask = call.parsed(1, masks::parse)?;
    call.gives(Type::Text, move |args, frame| {
        let moment = integers(&args[0]);
        let masks = texts(&args[1]);
        frame.map_text(args, |row, out| masks::write(moment(row), mask.get(masks, row)?, out))
    })
}

fn read_date(call: Call, only_test: bool) -> Built {
    if call.of(0) == Type::Moment {
        return Err(call.mistake(0, format!("{} needs text, and this is a date already", call.name)));
    }
    let own = call.context.date_format.as_ref().filter(|_| call.arguments.len() == 1);
    // Without a mask, the time may be left out or cut short.
    let any_time = call.arguments.len() == 1 && own.is_none();
    let date_part = own.and_then(masks::date_part);
    let default = own.map_or(masks::DEFAULT_DATE.into(), ToString::to_string);
    let call = call.or(1, Node::text(&default)).want(&[Want::Text])?;
    let mut mask = call.parsed(1, masks::parse_readable)?;
    call.gives(if only_test { Type::FLAG } else { Type::Moment }, move |args, frame| {
        let text = texts(&args[0]);
        let masks = texts(&args[1]);
        frame.map(args, |row| {
            let mask = mask.get(masks, row)?;
            match masks::read(text(row), mask, any_time).or_else(|| masks::read(text(row), date_part.as_ref()?, true)) {
                moment if only_test => Ok(i64::from(moment.is_some())),
                moment => moment.ok_or_else(|| format!("'{}' is not a date of the form {mask}", excerpt(text(row)))),
            }
        })
    })
}
