//! What a value means, whatever its spelling. It shares no code with rowkeep, so it can judge what that wrote.

use serde_json::Value;

/// One spelling for all that mean the same: `true` and `1.0`, a date and its midnight, text and its bytes, a JSON
/// string and its text, a time and its seconds, or a list as JSON and as an array literal.
pub fn meaning(text: &str) -> String {
    let text = text.trim_end();
    if let Some(inner) = text_of_bytes(text) {
        return meaning(&inner);
    }
    if let Some(number) = number(text).or_else(|| seconds(text)) {
        return number;
    }
    match serde_json::from_str(text).ok().or_else(|| array_literal(text)) {
        Some(Value::String(inner)) => meaning(&inner),
        Some(Value::Array(items)) => format!("{:?}", items.iter().map(of_json).collect::<Vec<_>>()),
        Some(Value::Object(members)) if members.is_empty() => "[]".into(),
        Some(Value::Bool(truth)) => meaning(if truth { "1" } else { "0" }),
        Some(other) => other.to_string(),
        None if text == "t" => meaning("1"),
        None if text.get(10..11) == Some(" ") && text.as_bytes()[4] == b'-' => moment(text),
        None => text.into(),
    }
}

fn of_json(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| meaning(&value.to_string()))
}

fn text_of_bytes(text: &str) -> Option<String> {
    let hex = text.strip_prefix("\\x")?;
    let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

/// Its significant digits and their exponent.
fn number(text: &str) -> Option<String> {
    text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |unsigned| ("-", unsigned));
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = format!("{whole}{fraction}");
    let kept = digits.trim_end_matches('0');
    let exponent = exponent.parse::<i64>().ok()? + whole.len() as i64 - kept.len() as i64;
    Some(if kept.is_empty() { "0".into() } else { format!("{sign}{}e{exponent}", kept.trim_start_matches('0')) })
}

fn seconds(text: &str) -> Option<String> {
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |unsigned| ("-", unsigned));
    let (clock, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let parts: Vec<u64> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [hours, minutes, seconds] = parts[..] else { return None };
    number(&format!("{sign}{}.{fraction}", hours * 3600 + minutes * 60 + seconds))
}

/// All of the samples are in UTC, and so are the loads.
fn moment(text: &str) -> String {
    let text = text.strip_suffix("+00:00").or(text.strip_suffix("+00")).unwrap_or(text);
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    text.strip_suffix(" 00:00:00").unwrap_or(text).into()
}

/// No sample has a comma or an escape within an element.
fn array_literal(text: &str) -> Option<Value> {
    let element = |text: &str| if text == "NULL" { Value::Null } else { text.trim_matches('"').into() };
    Some(text.strip_prefix('{')?.strip_suffix('}')?.split(',').map(element).collect())
}

#[test]
fn only_what_means_the_same_is_alike() {
    let groups: &[&[&str]] = &[
        &["true", "t", "1.0", "\"1\"", "\\x31", "00:00:01"],
        &["10", "1e1"],
        &["-10"],
        &["9007199254740993"],
        &["9007199254740992", "9.007199254740992e+15"],
        &["2026-12-25", "2026-12-25 00:00:00.000+00"],
        &["2026-12-25 00:00:00.1"],
        &["{1.50,NULL}", "[1.5, null]"],
        &["{1.5,\"NULL\"}"],
        &["\\x00ff"],
    ];
    let all = || groups.iter().enumerate().flat_map(|(group, texts)| texts.iter().map(move |text| (group, text)));
    for ((group, one), (other_group, other)) in all().flat_map(|one| all().map(move |other| (one, other))) {
        assert_eq!(meaning(one) == meaning(other), group == other_group, "{one} and {other}");
    }
}
