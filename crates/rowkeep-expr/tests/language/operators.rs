//! Operators, precision, columns of each type, and lookups.

use std::sync::Arc;

use arrow_array::ArrayRef;
use rowkeep_core::fit::{Faults, Misfit};
use rowkeep_core::{Cause, DataType, Fault, Result};
use rowkeep_expr::{Context, Expression, Lookup};

use crate::support::*;

#[test]
fn with_high_precision() {
    let cases = [
        ("2 + 3 * 4 - -1", "15"),
        ("NOT 1 = 2", "0"),
        ("1 + 1 || 2 * 2 = '24'", "1"),
        ("0.1 + 0.2 = 0.3", "1"),
        ("1.50 * 1.5", "2.250"),
        ("-2 / 3", "-0.666666666666666667"),
        ("TO_CHAR((100000 / 8) * (100000 / 8) / (1 / 4))", "625000000"),
        ("-7 % 3", "-1"),
        ("9223372036854775807 + 1", "error: overflow: 9223372036854775807 + 1"),
        ("1.5 / 0", "error: division by zero: 1.5 / 0"),
        ("NULL AND FALSE", "0"),
        ("NULL OR 0.5", "1"),
        ("TRUE AND NULL", "NULL"),
        ("FALSE AND 1 / 0", "0"),
        ("NULL || 'a' || NULL // a comment", "a"),
        ("'a' ^= 'a '", "1"),
        ("$$v + DD_REJECT", "18"),
        ("$$$SessStartTime", "03/15/2024 10:30:45.500000"),
    ];
    check(cases.map(|(text, wanted)| (text, wanted, constant(text, &context()))));
}

#[test]
fn without_high_precision() {
    let context = Context { high_precision: false, ..context() };
    let cases = [("0.1 + 0.2", "0.30000000000000004"), ("'' || 0.1 + 0.2", "0.3"), ("7 / 2", "3.5"), ("2 * 3", "6")];
    check(cases.map(|(text, wanted)| (text, wanted, constant(text, &context))));
}

/// Gives its argument back, and faults every row.
struct Echo;

impl Lookup for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn arguments(&self) -> &[DataType] {
        &[DataType::Date]
    }

    fn result(&self) -> &DataType {
        &DataType::Date
    }

    fn call(&self, arguments: &[ArrayRef], rows: usize) -> Result<(ArrayRef, Faults)> {
        let misfit = |position| Misfit { position, fault: Fault::new(Cause::ExpressionError, "no"), cut: false };
        Ok((arguments[0].clone(), Faults { misfits: (0..rows).map(misfit).collect(), ..Faults::default() }))
    }
}

#[test]
fn over_columns() {
    let (fields, batch) = table(&[
        ("Order ID", "integer", "0, 2, NULL"),
        ("price", "numeric(6,2)", "1.25, NULL, -3.50"),
        ("wide", "numeric", "1.5, 2, NULL"),
        ("paid", "boolean", "true, false, NULL"),
        ("day", "date", "2024-01-31, NULL, 2023-12-01"),
    ]);
    let context = Context { lookups: vec![Arc::new(Echo)], ..context() };
    let cases = [
        ("10 % order_id", "!, 0, NULL"),
        ("IIF(order_id = 0, -1, 10 % order_id)", "-1, 0, NULL"),
        ("order_id <> 0 AND 10 / order_id > 1", "0, 1, NULL"),
        ("IIF(1 / order_id, ERROR('a'), ERROR('b'))", "!, !, !"),
        ("DECODE(order_id, NULL, price, 2, 7)", "NULL, 7.00, -3.50"),
        ("price * 2 + paid", "3.50, NULL, NULL"),
        ("wide || ''", "1.5, 2, "),
        ("day", "2024-01-31, NULL, 2023-12-01"),
        ("GET_DATE_PART(day, IIF(paid, 'DD', 'MM'))", "31, NULL, 12"),
        ("ROUND(price, order_id)", "1.00, NULL, NULL"),
        ("TO_INTEGER(price, paid)", "1, NULL, -4"),
        ("IIF(paid, :LKP.echo(day))", "!, NULL, NULL"),
    ];
    check(cases.map(|(text, wanted)| {
        let mut expression = Expression::compile(text, scope(&fields, &context)).unwrap();
        let (array, faults) = expression.evaluate(&batch).unwrap();
        assert_eq!(array.data_type(), &expression.data_type().arrow());
        (text, wanted, show(&array, &faults))
    }));
    let (holds, _) = Expression::compile_condition("price", scope(&fields, &context)).unwrap().holds(&batch).unwrap();
    assert_eq!(holds.iter().collect::<Vec<_>>(), [true, false, true]);
}

#[test]
fn effects_reach_only_the_rows_in_their_branch() {
    let (fields, batch) = table(&[("n", "integer", "20, 99, 30")]);
    let context = context();
    let text = "IIF(n < 50, SETMAXVARIABLE($$V, n), ABORT('n is ' || n))";
    let (_, faults) = Expression::compile(text, scope(&fields, &context)).unwrap().evaluate(&batch).unwrap();
    assert_eq!(faults.abort, Some((1, "n is 99".into())));
    assert_eq!(context.variables.finals(), [("$$V".into(), Some("30".into()))]);
}
