//! Functions on dates.

use rowkeep_core::Value;
use rowkeep_core::calendar::days_in_month;
use rowkeep_core::parse::Rounding;

use super::units::{Civil, Unit};
use super::{Built, Call, Family, Function, Want};
use crate::node::Node;
use crate::types::Type;
use crate::vector::{self, integers, texts};

pub static FAMILY: Family = Family {
    title: "Dates",
    introduction: "A unit is the year (`Y`, `YY`, `YYY`, `YYYY`), the month (`MM`, `MON`, `MONTH`), the day of the \
                   month (`D`, `DD`, `DDD`, `DY`, `DAY`), the hour from 0 to 23 (`HH`, `HH12`, `HH24`), or `MI`, `SS`, \
                   `MS`, `US` or `NS`.",
    functions: &[
        Function {
            signature: "ADD_TO_DATE(date, unit, amount)",
            description: "Moves a date by whole units. If the new month is too short, it lands on the last day.",
            examples: &[
                ("ADD_TO_DATE(MAKE_DATE_TIME(2024, 3, 31), 'MM', -1)", "2024-02-29 00:00:00"),
                ("ADD_TO_DATE(NULL, 'DD', 1)", "NULL"),
                (
                    "ADD_TO_DATE(SYSDATE, 'YY', 8000)",
                    "error: adding 8000 to the YY of 2024-03-15 10:30:45.5 gives no date",
                ),
            ],
            build: |call| change(call, Unit::add, ["adding", "to"]),
        },
        Function {
            signature: "SET_DATE_PART(date, unit, value)",
            description: "Replaces one part of a date.",
            examples: &[
                ("SET_DATE_PART(SYSDATE, 'HH', 23)", "2024-03-15 23:30:45.5"),
                ("SET_DATE_PART(SYSDATE, 'DD', NULL)", "NULL"),
                (
                    "SET_DATE_PART(SYSDATE, 'DD', 32)",
                    "error: putting 32 in the DD of 2024-03-15 10:30:45.5 gives no date",
                ),
            ],
            build: |call| change(call, Unit::set, ["putting", "in"]),
        },
        Function {
            signature: "GET_DATE_PART(date, unit)",
            description: "One part of a date, as a whole number.",
            examples: &[
                ("GET_DATE_PART(SYSDATE, 'YY')", "2024"),
                ("GET_DATE_PART(SYSDATE, 'MS')", "500"),
                ("GET_DATE_PART(NULL, 'MM')", "NULL"),
            ],
            build: |call| {
                let call = call.want(&[Want::Moment, Want::Text])?;
                let mut unit = call.parsed(1, Unit::parse)?;
                call.gives(Type::Integer(9), move |args, frame| {
                    let moment = integers(&args[0]);
                    let units = texts(&args[1]);
                    frame.map(args, |row| unit.get(units, row)?.get(moment(row)))
                })
            },
        },
        Function {
            signature: "DATE_DIFF(later, earlier, unit)",
            description: "The time between two dates, as a double with a fraction. Months and years go by the calendar, \
                          and a part of a month by the length of the first date's month.",
            examples: &[
                ("DATE_DIFF(MAKE_DATE_TIME(2024, 1, 3, 12), MAKE_DATE_TIME(2024, 1, 1), 'DD')", "2.5"),
                ("DATE_DIFF(MAKE_DATE_TIME(2024, 4, 16), MAKE_DATE_TIME(2024, 1, 1), 'MM')", "3.5"),
                ("DATE_DIFF(SYSDATE, NULL, 'DD')", "NULL"),
            ],
            build: |call| {
                let call = call.want(&[Want::Moment, Want::Moment, Want::Text])?;
                let mut unit = call.parsed(2, Unit::parse)?;
                call.gives(Type::Double, move |args, frame| {
                    let later = integers(&args[0]);
                    let earlier = integers(&args[1]);
                    let units = texts(&args[2]);
                    frame.map(args, |row| unit.get(units, row)?.difference(later(row), earlier(row)))
                })
            },
        },
        Function {
            signature: "DATE_COMPARE(one, other)",
            description: "-1, 0 or 1 as the first date is before, at or after the second.",
            examples: &[("DATE_COMPARE(TRUNC(SYSDATE), SYSDATE)", "-1"), ("DATE_COMPARE(SYSDATE, NULL)", "NULL")],
            build: |call| {
                call.want(&[Want::Moment])?.gives(Type::FLAG, |args, frame| {
                    let (one, other) = (integers(&args[0]), integers(&args[1]));
                    frame.map(args, |row| Ok(one(row).cmp(&other(row)) as i64))
                })
            },
        },
        Function {
            signature: "LAST_DAY(date)",
            description: "The same time on the last day of the month.",
            examples: &[("LAST_DAY(SYSDATE)", "2024-03-31 10:30:45.5"), ("LAST_DAY(NULL)", "NULL")],
            build: |call| {
                call.want(&[Want::Moment])?.gives(Type::Moment, |args, frame| {
                    let moment = integers(&args[0]);
                    frame.map_optional(args, |row| {
                        let civil = Civil::new(moment(row))?;
                        Ok(Civil { day: days_in_month(civil.year, civil.month), ..civil }.moment())
                    })
                })
            },
        },
        Function {
            signature: "MAKE_DATE_TIME(year, month, day [, hour, minute, second, nanosecond])",
            description: "A date from its parts. Those left out are 0.",
            examples: &[
                ("MAKE_DATE_TIME(2024, 2, 29, 8)", "2024-02-29 08:00:00"),
                ("MAKE_DATE_TIME(2024, NULL, 1)", "NULL"),
                ("MAKE_DATE_TIME(2023, 2, 29)", "error: no date has the parts [2023, 2, 29]"),
            ],
            build: make,
        },
        Function {
            signature: "SYSTIMESTAMP([unit])",
            description: "When the run started, cut to a unit such as `SS` or `MS`.",
            examples: &[("SYSTIMESTAMP()", "2024-03-15 10:30:45.5"), ("SYSTIMESTAMP('SS')", "2024-03-15 10:30:45")],
            build: |call| {
                let mut call = call.or(0, Node::text("US")).want(&[Want::Text])?;
                call.parsed(0, Unit::parse)?;
                call.arguments.insert(0, Node::constant(Type::Moment, vector::scalar(call.context.started)));
                round(call, Rounding::Down)
            },
        },
    ],
};

fn change(
    call: Call,
    apply: impl Fn(Unit, i64, i64) -> Option<i64> + Send + 'static,
    words: [&'static str; 2],
) -> Built {
    let call = call.want(&[Want::Moment, Want::Text, Want::Whole])?;
    let mut unit = call.parsed(1, Unit::parse)?;
    call.gives(Type::Moment, move |args, frame| {
        let moment = integers(&args[0]);
        let units = texts(&args[1]);
        let amount = integers(&args[2]);
        frame.map(args, |row| {
            apply(*unit.get(units, row)?, moment(row), amount(row)).ok_or_else(|| {
                let [verb, preposition] = words;
                let date = Value::Timestamp(moment(row));
                format!("{verb} {} {preposition} the {} of {date} gives no date", amount(row), units(row))
            })
        })
    })
}

fn make(call: Call) -> Built {
    use Unit::*;
    call.want(&[Want::Whole])?.gives(Type::Moment, |args, frame| {
        let parts: Vec<_> = args.iter().map(integers).collect();
        frame.map(args, |row| {
            let values = parts.iter().map(|part| part(row));
            let mut parts = [Year, Month, Day, Hour, Minute, Second, Nanosecond].into_iter().zip(values.clone());
            let moment = parts.try_fold(0, |moment, (unit, value)| unit.set(moment, value));
            moment.ok_or_else(|| format!("no date has the parts {:?}", values.collect::<Vec<_>>()))
        })
    })
}

pub fn round(call: Call, rounding: Rounding) -> Built {
    let call = call.or(1, Node::text("DD")).want(&[Want::Moment, Want::Text])?;
    let mut unit = call.parsed(1, Unit::parse)?;
    call.gives(Type::Moment, move |args, frame| {
        let moment = integers(&args[0]);
        let units = texts(&args[1]);
        frame.map(args, |row| unit.get(units, row)?.round(moment(row), rounding))
    })
}
