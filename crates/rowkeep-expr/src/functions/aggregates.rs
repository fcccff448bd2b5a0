//! Functions over the rows of a group.

use std::cmp::Ordering;

use rowkeep_core::DataType;

use super::{Built, Call, Family, Function, Want};
use crate::aggregation::{Accumulator, Aggregate, Pick};
use crate::decimal;
use crate::node::Node;
use crate::types::Type;
use crate::vector::{decimals, doubles};

pub static FAMILY: Family = Family {
    title: "Aggregates",
    introduction: "These work in an aggregate step. They leave out NULLs and the rows that fail the filter; if nothing \
                   is left, COUNT gives 0 and the others NULL. In the examples `n` is 10, NULL, 30 and 20.",
    functions: &[
        Function {
            signature: "COUNT(value [, filter])",
            description: "The number of values. `COUNT(*)` counts rows.",
            examples: &[("COUNT(*)", "4"), ("COUNT(n)", "3"), ("COUNT(*, n > 99)", "0")],
            build: |call| {
                Ok(register(
                    &mut call.want(&[Want::Any, Want::Truth])?,
                    Accumulator::Count(Vec::new()),
                    DataType::BIGINT,
                    Type::BIGINT,
                ))
            },
        },
        Function {
            signature: "SUM(number [, filter])",
            description: "The total.",
            examples: &[("SUM(n)", "60"), ("SUM(n, n > 99)", "NULL")],
            build: |call| {
                let mut call = call.want(&[Want::Number, Want::Truth])?;
                let is_whole = matches!(call.of(0), Type::Integer(_));
                let total = sum(&mut call);
                Ok(if is_whole { total.cast(Type::BIGINT) } else { total })
            },
        },
        Function {
            signature: "AVG(number [, filter])",
            description: "The mean.",
            examples: &[("ROUND(AVG(n), 1)", "20.0"), ("AVG(n, FALSE)", "NULL")],
            build: average,
        },
        Function {
            signature: "MIN(value [, filter])",
            description: "The least number, date or text. Text is ordered by Unicode number.",
            examples: &[("MIN(n)", "10"), ("MIN(n, FALSE)", "NULL")],
            build: |call| pick(call, Pick::Extreme(Ordering::Less)),
        },
        Function {
            signature: "MAX(value [, filter])",
            description: "The greatest number, date or text.",
            examples: &[("MAX(n)", "30"), ("MAX(n, n < 30)", "20")],
            build: |call| pick(call, Pick::Extreme(Ordering::Greater)),
        },
        Function {
            signature: "FIRST(value [, filter])",
            description: "The first value to arrive.",
            examples: &[("FIRST(n)", "10"), ("FIRST(n, n > 10)", "30")],
            build: |call| pick(call, Pick::First),
        },
        Function {
            signature: "LAST(value [, filter])",
            description: "The last value to arrive.",
            examples: &[("LAST(n)", "20"), ("LAST(n, FALSE)", "NULL")],
            build: |call| pick(call, Pick::Last),
        },
        Function {
            signature: "MEDIAN(number [, filter])",
            description: "The middle value, or the mean of the middle two.",
            examples: &[("MEDIAN(n)", "20.00"), ("MEDIAN(n, n > 10)", "25.00")],
            build: |call| percentile(call.want(&[Want::Number, Want::Truth])?, 50),
        },
        Function {
            signature: "PERCENTILE(number, percent [, filter])",
            description: "The value at the position (count + 1) × percent / 100 in order of size, interpolated between \
                          neighbours. The percent is a constant from 0 to 100.",
            examples: &[("PERCENTILE(n, 60)", "24.00"), ("PERCENTILE(n, 100)", "30.00")],
            build: |call| {
                let mut call = call.want(&[Want::Number, Want::Whole, Want::Truth])?;
                let percent = call.constant(1, 0..=100)? as usize;
                call.arguments.remove(1);
                percentile(call, percent)
            },
        },
        Function {
            signature: "VARIANCE(number [, filter])",
            description: "The variance of a sample, as a double; 0 for a single value.",
            examples: &[("VARIANCE(n)", "100"), ("VARIANCE(n, n = 10)", "0")],
            build: variance,
        },
        Function {
            signature: "STDDEV(number [, filter])",
            description: "The square root of VARIANCE.",
            examples: &[("STDDEV(n)", "10"), ("STDDEV(n, FALSE)", "NULL")],
            build: |call| {
                Ok(variance(call)?.then(vec![], Type::Double, |args, frame| {
                    let variance = doubles(&args[0]);
                    frame.map(args, |row| Ok(variance(row).sqrt()))
                }))
            },
        },
    ],
};

/// Adds an aggregate of the arguments, a value and perhaps a filter, and reads its result.
fn register(call: &mut Call, accumulator: Accumulator, result: DataType, of: Type) -> Node {
    let argument = call.take(0);
    let filter = (call.arguments.len() > 1).then(|| call.take(1));
    let round = call.round.as_mut().expect("the binder refuses aggregates outside a round");
    let node = Node::slot(round.len()).import(&result, of);
    round.push(Aggregate { argument, filter, accumulator, result, owner: None });
    node
}

/// The argument in the type that kernels have it in, and not its column's own.
fn computed(call: &mut Call) {
    call.arguments[0].bare = None;
}

fn sum(call: &mut Call) -> Node {
    let of = call.of(0);
    if of == Type::Double {
        computed(call);
        return register(call, Accumulator::double_sum(false), DataType::Double, of);
    }
    // There is room for a million million of the largest values.
    exact_sum(call, Type::decimal(of.whole() + 12, of.scale()), None)
}

fn exact_sum(call: &mut Call, total: Type, mean_factor: Option<i128>) -> Node {
    computed(call);
    let accumulator = Accumulator::ExactSum { sums: Vec::new(), counts: Vec::new(), mean_factor };
    register(call, accumulator, total.data_type(), total).then(vec![], total, move |args, frame| {
        let value = decimals(&args[0]);
        let fits = decimal::fits(total);
        let overflow = || format!("overflow: the total is out of range for {}", total.data_type());
        frame.map(args, |row| Some(value(row)).filter(fits).ok_or_else(overflow))
    })
}

fn average(call: Call) -> Built {
    let mut call = call.want(&[Want::Number, Want::Truth])?;
    if call.of(0) == Type::Double || !call.context.high_precision {
        call.cast(0, Type::Double);
        computed(&mut call);
        return Ok(register(&mut call, Accumulator::double_sum(true), DataType::Double, Type::Double));
    }
    let mean = call.of(0).mean();
    let factor = decimal::power(mean.scale() - call.of(0).scale());
    Ok(exact_sum(&mut call, mean, Some(factor)))
}

fn pick(call: Call, pick: Pick) -> Built {
    let mut call = call.want(&[Want::Any, Want::Truth])?;
    // Such numbers are held as text, whose order is not theirs.
    if matches!((pick, call.arguments[0].data_type()), (Pick::Extreme(_), DataType::Numeric { .. })) {
        computed(&mut call);
    }
    let result = call.arguments[0].data_type();
    let of = call.of(0);
    let slot = call.round.as_ref().map_or(0, |round| round.len());
    let mut node = register(&mut call, Accumulator::pick(pick), result.clone(), of);
    node.bare = Some((slot, result));
    Ok(node)
}

fn percentile(mut call: Call, percent: usize) -> Built {
    let of = call.of(0);
    let is_exact = of != Type::Double && call.context.high_precision;
    let (values, result, accumulator) = if is_exact {
        let scale = of.scale().min(36);
        let whole = of.whole().min(36 - scale);
        (
            Type::decimal(whole, scale),
            Type::decimal(whole, scale + 2),
            Accumulator::ExactPercentile(percent, Vec::new()),
        )
    } else {
        (Type::Double, Type::Double, Accumulator::DoublePercentile(percent, Vec::new()))
    };
    call.cast(0, values);
    computed(&mut call);
    Ok(register(&mut call, accumulator, result.data_type(), result))
}

fn variance(call: Call) -> Built {
    let mut call = call.want(&[Want::Double, Want::Truth])?;
    computed(&mut call);
    Ok(register(&mut call, Accumulator::Variance(Vec::new()), DataType::Double, Type::Double))
}
