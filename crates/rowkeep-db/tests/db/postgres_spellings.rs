//! rowkeep reads intervals and arrays as the server does.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rowkeep_core::fit::Fitter;
use rowkeep_core::{Column, Values};
use rowkeep_testkit::{Kind, TestDb};

/// What rowkeep takes, the server must take for the same value. It gives those that only the server takes.
fn compare(data_type: &str, texts: &[String]) -> Vec<String> {
    let db = TestDb::new(Kind::Postgres);
    db.run(&format!(
        "create function read(text) returns text language plpgsql as $$
         declare own text; begin execute format('select %L::{data_type}::text', $1) into own; return own;
         exception when others then return null; end $$"
    ));
    let mut column = Column::new("c", data_type.parse().unwrap());
    column.rules.array_literals = true;
    let fitted = Fitter::new(column).fit_texts(texts.iter().map(|text| Some(text.as_str())));
    let rows: Vec<String> = texts.iter().map(|text| format!("($${text}$$)")).collect();
    let theirs = db.rows(&format!("select read(column1) from (values {}) given", rows.join(",")));
    let mut refused = Vec::new();
    for (at, (text, theirs)) in texts.iter().zip(theirs).enumerate() {
        match fitted.misfits.iter().any(|misfit| misfit.position == at) {
            true => refused.extend((theirs != "<null>").then(|| text.clone())),
            false => assert_eq!(Values::new(&fitted.array).get(at).to_string(), theirs, "{text} as {data_type}"),
        }
    }
    refused
}

fn texts_like(pattern: &'static str) -> Vec<String> {
    let mut runner = TestRunner::deterministic();
    (0..500).map(|_| pattern.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn intervals() {
    for pattern in [
        r"(@ )?(-?[0-9]{1,3}(\.5)? ?(y|years) )?([+-]?[0-9]{1,2}(\.25)? mons? )?(-?[0-9] weeks )?-?[0-9]{1,4}(\.125)? days?( ago)?",
        r"(-?[0-9]{1,3} (days )?)?[+-]?[0-9]{1,4}:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?",
        r"(-?[0-9]{1,3}(\.5)? ?(h|hours) )?([0-9]{1,3} ?(m|min) )?-?[0-9]{1,3}(\.[0-9]{1,3})? ?(s|secs|ms)",
        r"P(-?[0-9]{1,2}Y)?([0-9]{1,2}M)?([0-9]W)?-?[0-9]{1,2}(\.5)?D(T([0-9]{1,2}H)?([0-9]{1,2}M)?-?[0-9]{1,2}(\.25)?S)?",
        r"-?[0-9]{1,3}-[0-9]( -?[0-9] [0-9]:[0-5][0-9])?|P000[0-9]-0[0-9]-[0-2][0-9]T0[0-9]:[0-5][0-9]:00|-?[0-9]{1,6}(\.[0-9]{1,6})?",
    ] {
        assert_eq!(compare("interval", &texts_like(pattern)), [""; 0]);
    }
    for (data_type, pattern) in [
        ("interval year", "-?[0-9]{1,3}"),
        ("interval day to hour", "([0-9] )?[0-9]{1,2}"),
        ("interval hour to minute", "[0-9]{1,2}(:[0-5][0-9])?"),
        ("interval minute to second", r"[0-5]?[0-9](:[0-5][0-9](\.5)?)?"),
    ] {
        assert_eq!(compare(data_type, &texts_like(pattern)), [""; 0]);
    }
}

#[test]
fn arrays() {
    let elements = r#"\{( ?(NULL|null|"NULL"|[aø]( ?([aø]|\\[ ,"\\{]))*|"([aø ,{}]|\\["\\a])*") ?,){0,3}(a|"")\}"#;
    assert_eq!(compare("text[]", &texts_like(elements)), [""; 0]);
    compare("text[]", &texts_like(r#"\{[{}{},,a"\\ ]{0,8}\}"#));
}
