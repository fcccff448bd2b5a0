//! Functions that remember earlier rows.

use std::cmp::Ordering;
use std::collections::VecDeque;

use rowkeep_core::Column;
use rowkeep_core::fit::Fitter;
use rowkeep_core::{Operation, Values, names};

use super::{Built, Call, Family, Function, Want};
use crate::cell::{self, Cell};
use crate::node::Node;
use crate::syntax::Form;
use crate::types::Type;
use crate::vector::{self, Native, index_mask, numbers, truths, validity};
use crate::{Mistake, bind, decimal};

pub static FAMILY: Family = Family {
    title: "Running values and mapping variables",
    introduction: "The examples run over four rows in which `n` is 10, NULL, 30 and 20, and show each row's result. \
                   `$$V` is a whole number that starts at 15. A row that fails the filter counts as NULL.",
    functions: &[
        Function {
            signature: "CUME(number [, filter])",
            description: "The total so far. A NULL adds nothing.",
            examples: &[("CUME(n)", "10, 10, 40, 60"), ("CUME(n, n > 10)", "NULL, NULL, 30, 50")],
            build: |call| running(call.or(1, Node::integer(1)).want(&[Want::Number, Want::Truth])?, None, false),
        },
        Function {
            signature: "MOVINGSUM(number, rows [, filter])",
            description: "The total of the last so many rows, or NULL until there have been that many.",
            examples: &[("MOVINGSUM(n, 2)", "NULL, 10, 30, 50")],
            build: |call| moving(call, false),
        },
        Function {
            signature: "MOVINGAVG(number, rows [, filter])",
            description: "Like MOVINGSUM, but the mean of the values that aren't NULL.",
            examples: &[("ROUND(MOVINGAVG(n, 2), 1)", "NULL, 10.0, 30.0, 25.0")],
            build: |call| moving(call, true),
        },
        Function {
            signature: "SETVARIABLE(variable, value)",
            description: "Sets a mapping variable, in rows to insert or update, and gives its current value. NULL changes \
                          nothing. `$$V` by itself stays at the start value for the whole run.",
            examples: &[("SETVARIABLE($$V, n)", "10, 10, 30, 20")],
            build: |call| set(call, None),
        },
        Function {
            signature: "SETMAXVARIABLE(variable, value)",
            description: "Raises the variable to the value, in rows to insert, and gives its current value.",
            examples: &[("SETMAXVARIABLE($$V, n)", "15, 15, 30, 30")],
            build: |call| set(call, Some(Ordering::Greater)),
        },
        Function {
            signature: "SETMINVARIABLE(variable, value)",
            description: "Lowers the variable to the value, in rows to insert, and gives its current value.",
            examples: &[("SETMINVARIABLE($$V, n)", "10, 10, 10, 10")],
            build: |call| set(call, Some(Ordering::Less)),
        },
        Function {
            signature: "SETCOUNTVARIABLE(variable)",
            description: "Adds 1 for a row to insert, takes 1 off for a row to delete, and gives the count.",
            examples: &[("SETCOUNTVARIABLE($$V)", "16, 17, 18, 19")],
            build: count,
        },
    ],
};

trait Summand: Native {
    /// Whether a value can be taken out of a total again without a trace.
    const IS_EXACT: bool;
    fn plus(self, other: Self, sign: i8) -> Option<Self>;
    fn over(self, count: usize, factor: i128) -> Option<Self>;
}

impl Summand for i128 {
    const IS_EXACT: bool = true;

    fn plus(self, other: i128, sign: i8) -> Option<i128> {
        if sign < 0 { self.checked_sub(other) } else { self.checked_add(other) }
    }

    fn over(self, count: usize, factor: i128) -> Option<i128> {
        decimal::multiply_divide(self, factor, count as i128)
    }
}

impl Summand for f64 {
    const IS_EXACT: bool = false;

    fn plus(self, other: f64, sign: i8) -> Option<f64> {
        Some(self + other * f64::from(sign)).filter(|sum| sum.is_finite())
    }

    fn over(self, count: usize, _: i128) -> Option<f64> {
        Some(self / count as f64)
    }
}

#[derive(Default)]
struct Window<T> {
    /// `None` keeps every row, and so needs none of their values.
    size: Option<usize>,
    values: VecDeque<Option<T>>,
    total: T,
    count: usize,
}

impl<T: Summand> Window<T> {
    /// `None` on an overflow, which leaves the total as it was.
    fn push(&mut self, value: Option<T>) -> Option<()> {
        let is_full = self.size == Some(self.values.len());
        let leaving = self.values.front().copied().flatten().filter(|_| is_full);
        let staying = match leaving {
            None => self.total,
            Some(leaving) if T::IS_EXACT => self.total.plus(leaving, -1)?,
            Some(_) => self.values.iter().skip(1).flatten().try_fold(T::default(), |sum, value| sum.plus(*value, 1))?,
        };
        self.total = staying.plus(value.unwrap_or_default(), 1)?;
        self.count = self.count + usize::from(value.is_some()) - usize::from(leaving.is_some());
        if is_full {
            self.values.pop_front();
        }
        self.values.extend(self.size.map(|_| value));
        Some(())
    }
}

fn moving(call: Call, averages: bool) -> Built {
    let mut call = call.or(2, Node::integer(1)).want(&[Want::Number, Want::Whole, Want::Truth])?;
    let size = call.constant(1, 1..=1_000_000)? as usize;
    call.arguments.remove(1);
    running(call, Some(size), averages)
}

fn running(mut call: Call, size: Option<usize>, averages: bool) -> Built {
    call.effects.relates_rows = true;
    let of = call.of(0);
    if of == Type::Double || averages && !call.context.high_precision {
        call.cast(0, Type::Double);
        return totals::<f64>(call, Type::Double, size, averages.then_some(1), |_| true);
    }
    call.cast(0, of.as_decimal());
    if averages {
        let mean = of.mean();
        return totals(call, mean, size, Some(decimal::power(mean.scale() - of.scale())), decimal::fits(mean));
    }
    let sum = Type::Decimal(38, of.scale());
    let total = totals(call, sum, size, None, decimal::fits(sum))?;
    Ok(if matches!(of, Type::Integer(_)) { total.cast(Type::BIGINT) } else { total })
}

/// With `mean_factor`, it gives means, whose digits are the total's times that.
fn totals<T: Summand>(
    call: Call,
    of: Type,
    size: Option<usize>,
    mean_factor: Option<i128>,
    fits: impl Fn(&T) -> bool + Send + 'static,
) -> Built {
    let name = call.name;
    let mut window = Window::<T> { size, ..Window::default() };
    call.gives_each_row(of, move |args, frame| {
        let value = numbers::<T>(&args[0]);
        let is_valid = validity(&args[0]);
        let passes = truths(&args[1], frame.rows());
        let overflow = || format!("overflow: the total of {name} is too large");
        frame.map_optional(&[], |row| {
            window.push((is_valid(row) && passes.value(row)).then(|| value(row))).ok_or_else(overflow)?;
            if window.count == 0 || size.is_some_and(|size| window.values.len() < size) {
                return Ok(None);
            }
            let result = mean_factor.map_or(Some(window.total), |factor| window.total.over(window.count, factor));
            result.filter(&fits).map(Some).ok_or_else(overflow)
        })
    })
}

/// The position and type of the variable that the first argument names.
fn variable(call: &mut Call) -> Result<(usize, Type), Mistake> {
    call.effects.relates_rows = true;
    call.effects.sets_variable = true;
    let declared = call.context.variables.declared();
    let found = match call.trees[0].form {
        Form::Name(name) => names::position(name, declared.iter().map(|variable| variable.name.as_str())),
        _ => None,
    };
    let found = found.map(|at| (at, declared[at].of()));
    found.ok_or_else(|| call.mistake(0, format!("{} needs a mapping variable here, such as $$Name", call.name)))
}

fn set(mut call: Call, side: Option<Ordering>) -> Built {
    let (at, of) = variable(&mut call)?;
    if of != Type::Text || call.of(1) == Type::Binary {
        bind::common(call.of(1), of, call.span_of(1), "mix")?;
    }
    // A value that the variable can't hold would be saved as another.
    let declared = &call.context.variables.declared()[at];
    let fitter = Fitter::new(Column::new(&declared.name, declared.data_type.clone()));
    let value = if of == Type::Text { call.take(1).into_text(call.context) } else { call.take(1) };
    let given = value.of;
    call.arguments[1] = value.then_each_row(vec![], given, move |args, frame| {
        let live = frame.live();
        let mut misfits = fitter.fit(&vector::export(args[0].clone(), given, frame.rows())?).misfits;
        misfits.retain(|misfit| live.value(misfit.position));
        frame.report(misfits);
        Ok(args[0].clone())
    });
    call.cast(1, of);
    let variables = call.context.variables.clone();
    let high_precision = call.context.high_precision;
    let current = call.gives_each_row(of, move |args, frame| {
        let values = Values::new(args[1].as_ref());
        let mask = index_mask(&args[1]);
        let mut cells = variables.current();
        let mut results = vec![Cell::Null; frame.rows()];
        for row in frame.live().set_indices() {
            let value = values.get(row & mask);
            let operation = frame.operations[row];
            let acts = match side {
                None => matches!(operation, Operation::Insert | Operation::Update),
                Some(side) => operation == Operation::Insert && cells[at].is_passed_by(value, side),
            };
            if acts && !value.is_null() {
                cells[at].set(value);
            }
            results[row] = cells[at].clone();
        }
        Ok(cell::array(&results, vector::null(of).data_type()))
    })?;
    Ok(if matches!(of, Type::Decimal(..)) && !high_precision { current.cast(Type::Double) } else { current })
}

fn count(mut call: Call) -> Built {
    let (at, of) = variable(&mut call)?;
    if !matches!(of, Type::Integer(_)) {
        return Err(call.mistake(0, "SETCOUNTVARIABLE needs a variable of an integer type"));
    }
    let variables = call.context.variables.clone();
    call.gives_each_row(Type::BIGINT, move |_, frame| {
        let operations = frame.operations;
        let mut cells = variables.current();
        frame.map(&[], |row| {
            let step =
                i128::from(operations[row] == Operation::Insert) - i128::from(operations[row] == Operation::Delete);
            let count = cells[at].exact().unwrap_or(0) + step;
            let count = i64::try_from(count).map_err(|_| format!("overflow: the count is {count}"))?;
            cells[at] = Cell::Exact(count.into());
            Ok(count)
        })
    })
}
