//! The first law, on random files: whatever the batch size, the outcome is that of a plain model.

use std::collections::BTreeSet;

use proptest::prelude::*;
use rowkeep_testkit::Kind;
use serde_json::json;

use crate::sandbox::{Sandbox, seeded};

#[derive(Clone, Copy, Debug)]
enum Line {
    Good(u8),
    TooLong(u8),
    NotANumber,
    Ragged,
    BrokenQuote,
}

fn line() -> impl Strategy<Value = Line> {
    prop_oneof![
        12 => (0..60u8).prop_map(Line::Good),
        2 => (0..60u8).prop_map(Line::TooLong),
        1 => Just(Line::NotANumber),
        1 => Just(Line::Ragged),
        1 => Just(Line::BrokenQuote),
    ]
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_ledger_balances_for_every_batch_size(
        lines in prop::collection::vec(line(), 0..80),
        kind in prop::sample::select(&Kind::END_TO_END[..]),
        cutting: bool,
        limit in prop_oneof![Just(0usize), 1..30usize],
    ) {
        let mut ids = BTreeSet::new();
        let mut causes = Vec::new();
        let mut truncated = 0;
        let mut read = 0;
        let mut file = String::from("id,note\n");
        for line in &lines {
            file += &match line {
                Line::Good(id) => format!("{id},ok\n"),
                Line::TooLong(id) => format!("{id},far too long\n"),
                Line::NotANumber => "x,ok\n".into(),
                Line::Ragged => "1,2,3\n".into(),
                Line::BrokenQuote => "1,\"a\"b\n".into(),
            };
            if limit > 0 && causes.len() == limit {
                continue;
            }
            read += 1;
            let cause = match *line {
                Line::TooLong(_) if !cutting => "too-long",
                Line::Good(id) | Line::TooLong(id) if ids.insert(id) => {
                    truncated += usize::from(matches!(line, Line::TooLong(_)));
                    continue;
                }
                Line::Good(_) | Line::TooLong(_) => "duplicate-key",
                Line::NotANumber => "not-a-number",
                Line::Ragged => "field-count",
                Line::BrokenQuote => "malformed-record",
            };
            causes.push(format!("{} {cause}", read + 1));
        }
        let fails = limit > 0 && causes.len() == limit;
        let (applied, rolled_back, truncated) = if fails { (0, ids.len(), 0) } else { (ids.len(), 0, truncated) };
        let rows = json!({
            "read": read, "applied": applied, "rejected": causes.len(), "filtered": 0,
            "rolled_back": rolled_back, "truncated": truncated,
        });

        for batch_rows in [1, 3, 16, 1000] {
            let sandbox = Sandbox::new(kind).with("ROWKEEP_BATCH_ROWS", batch_rows);
            sandbox.db.run("create table t (id integer primary key, note varchar(3))");
            sandbox.write("t.csv", &file);
            let policy = if cutting { "truncate-or-reject" } else { "reject" };
            let summary = sandbox.rowkeep(&format!("load t.csv $DB --policy {policy} --abort-after {limit} --json")).json();
            prop_assert_eq!(&summary["rows"], &rows);
            prop_assert_eq!(&sandbox.causes(1), &causes);
            let kept: Vec<String> = ids.iter().filter(|_| !fails).map(u8::to_string).collect();
            prop_assert_eq!(sandbox.db.rows("select id from t order by id"), kept);
        }
    }
}
