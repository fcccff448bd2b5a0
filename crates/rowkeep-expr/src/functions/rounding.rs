//! Rounding numbers and dates.

use rowkeep_core::parse::Rounding;

use super::{Built, Call, Family, Function, Want, dates};
use crate::cast::out_of_range;
use crate::decimal::{self, power};
use crate::node::Node;
use crate::types::Type;
use crate::vector::{decimals, doubles, integers};

pub static FAMILY: Family = Family {
    title: "Rounding",
    introduction: "Dates take one of the [units](#dates), which is the day if none is given.",
    functions: &[
        Function {
            signature: "ROUND(value [, places_or_unit])",
            description: "Rounds a number to so many decimals, with halves away from zero; negative places round to \
                          tens, hundreds and so on. A date goes up from July, from the 16th, or from half of a smaller unit.",
            examples: &[
                ("ROUND(-2.345, 2)", "-2.35"),
                ("ROUND(1250, -2)", "1300"),
                ("ROUND(TO_FLOAT('1.005'), 2)", "1.01"),
                ("ROUND(SYSDATE, 'HH')", "2024-03-15 11:00:00"),
                ("ROUND(NULL)", "NULL"),
            ],
            build: |call| round(call, Rounding::HalfUp),
        },
        Function {
            signature: "TRUNC(value [, places_or_unit])",
            description: "Cuts a number toward zero, or a date to the start of its unit.",
            examples: &[
                ("TRUNC(-2.349, 2)", "-2.34"),
                ("TRUNC(SYSDATE, 'MM')", "2024-03-01 00:00:00"),
                ("TRUNC(NULL)", "NULL"),
            ],
            build: |call| round(call, Rounding::Down),
        },
        Function {
            signature: "CEIL(number)",
            description: "The nearest whole number that is not less.",
            examples: &[("CEIL(2.1)", "3"), ("CEIL(-2.9)", "-2"), ("CEIL(NULL)", "NULL")],
            build: |call| toward(call, 1, f64::ceil),
        },
        Function {
            signature: "FLOOR(number)",
            description: "The nearest whole number that is not greater.",
            examples: &[("FLOOR(2.9)", "2"), ("FLOOR(-2.1)", "-3"), ("FLOOR(NULL)", "NULL")],
            build: |call| toward(call, -1, f64::floor),
        },
    ],
};

fn round(mut call: Call, rounding: Rounding) -> Built {
    let of = call.of(0);
    let has_unit = call.arguments.get(1).is_some_and(|second| second.of == Type::Text);
    if of == Type::Moment || has_unit && matches!(of, Type::Null | Type::Text) {
        return dates::round(call, rounding);
    }
    if of == Type::Null && call.arguments.len() == 1 {
        return Ok(call.take(0));
    }
    let mut call = call.or(1, Node::integer(0)).want(&[Want::Number, Want::Whole])?;
    let of = call.of(0);
    if of == Type::Double {
        return call.gives(of, move |args, frame| {
            let value = doubles(&args[0]);
            let places = integers(&args[1]);
            let mut scratch = String::new();
            frame.map(args, |row| Ok(round_double(value(row), places(row), rounding, &mut scratch)))
        });
    }
    let scale = of.scale();
    let constant = call.arguments[1].constant_integer();
    if constant.is_some_and(|places| places >= scale.into()) {
        return Ok(call.take(0));
    }
    let kept = constant.map_or(scale, |places| places.max(0) as u8);
    let result = Type::decimal(of.whole() + 1, kept);
    if constant.is_some_and(|places| places >= 0) {
        return Ok(call.take(0).convert(result, rounding));
    }
    call.cast(0, of.as_decimal());
    let rounded = call.gives(result, move |args, frame| {
        let value = decimals(&args[0]);
        let places = integers(&args[1]);
        let fits = decimal::fits(result);
        frame.map(args, |row| {
            let dropped = i64::from(scale).saturating_sub(places(row)).max(0);
            let Ok(dropped @ ..=38) = u8::try_from(dropped) else { return Ok(0) };
            let digits = decimal::divide(value(row), power(dropped), rounding);
            let digits = decimal::multiply(digits, power(dropped - (scale - kept)));
            digits.filter(fits).ok_or_else(|| out_of_range(decimal::show(value(row), scale), result))
        })
    })?;
    Ok(if matches!(of, Type::Integer(_)) { rounded.cast(Type::BIGINT) } else { rounded })
}

fn round_double(value: f64, places: i64, rounding: Rounding, scratch: &mut String) -> f64 {
    if let Ok(scale @ ..=38) = u8::try_from(places) {
        let digits = decimal::from_double(value, scale, rounding, scratch);
        return digits.map_or(value, |digits| decimal::to_double(digits, scale));
    }
    if places > 0 {
        return value;
    }
    let unit = 10f64.powi(places.unsigned_abs().min(308) as i32);
    (if rounding == Rounding::HalfUp { (value / unit).round() } else { (value / unit).trunc() }) * unit + 0.0
}

fn toward(call: Call, direction: i128, on_double: fn(f64) -> f64) -> Built {
    let mut call = call.want(&[Want::Number])?;
    match call.of(0) {
        Type::Double => call.gives(Type::Double, move |args, frame| {
            let value = doubles(&args[0]);
            frame.map(args, |row| Ok(on_double(value(row)) + 0.0))
        }),
        of @ Type::Decimal(_, scale @ 1..) => call.gives(Type::decimal(of.whole() + 1, 0), move |args, frame| {
            let value = decimals(&args[0]);
            frame.map(args, |row| {
                let whole = decimal::divide(value(row), power(scale), Rounding::Down);
                Ok(if (value(row) - whole * power(scale)).signum() == direction { whole + direction } else { whole })
            })
        }),
        _ => Ok(call.take(0)),
    }
}
