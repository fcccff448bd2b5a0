//! Functions on numbers.

use rowkeep_core::Value;

use super::{Built, Call, Family, Function, Want};
use crate::node::Node;
use crate::operators::arithmetic;
use crate::syntax::Operator;
use crate::types::Type;
use crate::vector::{decimals, doubles, integers};

pub static FAMILY: Family = Family {
    title: "Numbers",
    introduction: "All but ABS, SIGN and MOD give a double. Angles are in radians.",
    functions: &[
        Function {
            signature: "ABS(number)",
            description: "The number without its sign.",
            examples: &[("ABS(-4.20)", "4.20"), ("ABS(NULL)", "NULL")],
            build: abs,
        },
        Function {
            signature: "SIGN(number)",
            description: "-1, 0 or 1 as the number is negative, zero or positive.",
            examples: &[("SIGN(-0.1)", "-1"), ("SIGN(NULL)", "NULL")],
            build: |call| {
                call.want(&[Want::Double])?.gives(Type::FLAG, |args, frame| {
                    let value = doubles(&args[0]);
                    frame.map(args, |row| Ok(i64::from(value(row) > 0.0) - i64::from(value(row) < 0.0)))
                })
            },
        },
        Function {
            signature: "MOD(number, divisor)",
            description: "The remainder, with the sign of the number; the same as `%`.",
            examples: &[
                ("MOD(-7.5, 2)", "-1.5"),
                ("MOD(7, NULL)", "NULL"),
                ("MOD(7, 0)", "error: division by zero: 7 % 0"),
            ],
            build: |call| {
                let mut call = call.want(&[Want::Number])?;
                Ok(arithmetic(call.take(0), Operator::Remainder, call.take(1), call.context.high_precision))
            },
        },
        Function {
            signature: "POWER(base, exponent)",
            description: "Raises to a power. For a negative base the exponent is rounded to a whole number.",
            examples: &[
                ("POWER(2, 10)", "1024"),
                ("POWER(-2, 2.6)", "-8"),
                ("POWER(NULL, 2)", "NULL"),
                ("POWER(0, -1)", "error: POWER(0, -1) has no finite result"),
            ],
            build: |call| {
                binary(call, |base, exponent| base.powf(if base < 0.0 { exponent.round() } else { exponent }))
            },
        },
        Function {
            signature: "SQRT(number)",
            description: "The square root.",
            examples: &[
                ("SQRT(6.25)", "2.5"),
                ("SQRT(NULL)", "NULL"),
                ("SQRT(-1)", "error: SQRT(-1) has no finite result"),
            ],
            build: |call| unary(call, f64::sqrt),
        },
        Function {
            signature: "EXP(number)",
            description: "e to this power.",
            examples: &[("EXP(0)", "1"), ("EXP(NULL)", "NULL"), ("EXP(1000)", "error: EXP(1000) has no finite result")],
            build: |call| unary(call, f64::exp),
        },
        Function {
            signature: "LN(number)",
            description: "The natural logarithm.",
            examples: &[("LN(1)", "0"), ("LN(NULL)", "NULL"), ("LN(0)", "error: LN(0) has no finite result")],
            build: |call| unary(call, f64::ln),
        },
        Function {
            signature: "LOG(base, number)",
            description: "The logarithm to a base, which comes first.",
            examples: &[
                ("LOG(10, 1000)", "3"),
                ("LOG(2, NULL)", "NULL"),
                ("LOG(1, 5)", "error: LOG(1, 5) has no finite result"),
            ],
            build: |call| {
                binary(call, |base, number| match base {
                    ..=0.0 => f64::NAN,
                    10.0 => number.log10(),
                    _ => number.log2() / base.log2(),
                })
            },
        },
        Function {
            signature: "SIN(angle)",
            description: "The sine.",
            examples: &[("ROUND(SIN(1), 3)", "0.841"), ("SIN(NULL)", "NULL")],
            build: |call| unary(call, f64::sin),
        },
        Function {
            signature: "COS(angle)",
            description: "The cosine.",
            examples: &[("ROUND(COS(1), 3)", "0.54"), ("COS(NULL)", "NULL")],
            build: |call| unary(call, f64::cos),
        },
        Function {
            signature: "TAN(angle)",
            description: "The tangent.",
            examples: &[("ROUND(TAN(1), 3)", "1.557"), ("TAN(NULL)", "NULL")],
            build: |call| unary(call, f64::tan),
        },
        Function {
            signature: "SINH(number)",
            description: "The hyperbolic sine.",
            examples: &[("ROUND(SINH(1), 3)", "1.175"), ("SINH(NULL)", "NULL")],
            build: |call| unary(call, f64::sinh),
        },
        Function {
            signature: "COSH(number)",
            description: "The hyperbolic cosine.",
            examples: &[("ROUND(COSH(1), 3)", "1.543"), ("COSH(NULL)", "NULL")],
            build: |call| unary(call, f64::cosh),
        },
        Function {
            signature: "TANH(number)",
            description: "The hyperbolic tangent.",
            examples: &[("ROUND(TANH(1), 3)", "0.762"), ("TANH(NULL)", "NULL")],
            build: |call| unary(call, f64::tanh),
        },
        Function {
            signature: "RAND([seed])",
            description: "A number from 0 up to 1, new for each row. The same seed gives the same series; with none, \
                          the run's start is the seed. It is not fit for secrets.",
            examples: &[
                ("RAND() < 1", "1"),
                ("RAND(7) = RAND(7)", "1"),
                ("RAND() = RAND()", "0"),
                ("RAND(NULL)", "NULL"),
            ],
            build: random,
        },
    ],
};

fn abs(call: Call) -> Built {
    let call = call.want(&[Want::Number])?;
    let of = call.of(0);
    call.gives(of, move |args, frame| match of {
        Type::Double => {
            let value = doubles(&args[0]);
            frame.map(args, |row| Ok(value(row).abs()))
        }
        Type::Decimal(..) => {
            let value = decimals(&args[0]);
            frame.map(args, |row| Ok(value(row).saturating_abs()))
        }
        _ => {
            let value = integers(&args[0]);
            frame.map(args, |row| value(row).checked_abs().ok_or_else(|| format!("overflow: ABS({})", value(row))))
        }
    })
}

fn unary(call: Call, compute: impl Fn(f64) -> f64 + Send + 'static) -> Built {
    let name = call.name;
    call.want(&[Want::Double])?.gives(Type::Double, move |args, frame| {
        let value = doubles(&args[0]);
        frame.map(args, |row| match compute(value(row)) {
            result if result.is_finite() => Ok(result),
            _ => Err(format!("{name}({}) has no finite result", Value::Double(value(row)))),
        })
    })
}

fn binary(call: Call, compute: impl Fn(f64, f64) -> f64 + Send + 'static) -> Built {
    let name = call.name;
    call.want(&[Want::Double])?.gives(Type::Double, move |args, frame| {
        let (one, other) = (doubles(&args[0]), doubles(&args[1]));
        frame.map(args, |row| match compute(one(row), other(row)) {
            result if result.is_finite() => Ok(result),
            _ => {
                Err(format!("{name}({}, {}) has no finite result", Value::Double(one(row)), Value::Double(other(row))))
            }
        })
    })
}

/// The output function of SplitMix64.
fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

fn random(call: Call) -> Built {
    call.effects.relates_rows = true;
    let seed = Node::integer(call.context.started ^ scramble(call.random_calls) as i64);
    let mut position = 0u64;
    call.or(0, seed).want(&[Want::Whole])?.gives_each_row(Type::Double, move |args, frame| {
        let seed = integers(&args[0]);
        frame.map(args, |row| {
            position = position.wrapping_add(0x9e37_79b9_7f4a_7c15);
            Ok((scramble(scramble(seed(row) as u64).wrapping_add(position)) >> 11) as f64 / (1u64 << 53) as f64)
        })
    })
}
