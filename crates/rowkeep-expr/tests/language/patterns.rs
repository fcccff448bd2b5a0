//! Patterns mean what they do in Perl, or are refused.

use crate::support::*;

/// Each line has a call, ` ¦ ` and its result. `␊` is a line feed and `␍` a carriage return.
const CASES: &str = include_str!("patterns.txt");

#[test]
fn each_pattern_gives_perls_answer_or_is_refused() {
    let context = context();
    let cases = CASES.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")).map(|line| {
        let (call, wanted) = line.rsplit_once(" ¦ ").unwrap();
        let found = constant(&call.replace('␊', "\n").replace('␍', "\r"), &context);
        let found = if found.contains("can't be used") { "refused".into() } else { found };
        (call, wanted, found.replace('\n', "␊").replace('\r', "␍"))
    });
    check(cases);
}
