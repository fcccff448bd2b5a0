//! Regular expressions.

use regex::{Captures, Regex};
use rowkeep_core::names::excerpt;

use super::{Built, Call, Family, Function, Want};
use crate::frame::Outcome;
use crate::node::Node;
use crate::operators::append;
use crate::types::Type;
use crate::vector::{integers, texts, texts_or_empty};

pub static FAMILY: Family = Family {
    title: "Regular expressions",
    introduction: "Patterns are in Perl's style, without look-around and back-references, so that none can take \
                   exponential time. Write a backslash once.",
    functions: &[
        Function {
            signature: "REG_MATCH(text, pattern)",
            description: "1 if the pattern matches all of the text, else 0.",
            examples: &[
                (r"REG_MATCH('AB-12', '[A-Z]+-\d+')", "1"),
                (r"REG_MATCH('AB-12', '\d+')", "0"),
                ("REG_MATCH(NULL, 'a')", "NULL"),
            ],
            build: |call| {
                let call = call.want(&[Want::Text])?;
                let mut pattern =
                    call.parsed(1, |text| compile(text).and_then(|_| compile(&format!(r"\A(?:{text})\z"))))?;
                call.gives(Type::FLAG, move |args, frame| {
                    let (text, patterns) = (texts(&args[0]), texts(&args[1]));
                    frame.map(args, |row| Ok(i64::from(pattern.get(patterns, row)?.is_match(text(row)))))
                })
            },
        },
        Function {
            signature: "REG_EXTRACT(text, pattern [, group, from_start])",
            description: "What a group matched, by default the first, or NULL. Group 0 is the whole match. The match \
                          must begin at the start of the text unless `from_start` is 0.",
            examples: &[
                (r"REG_EXTRACT('AB-12', '(\w+)-(\d+)', 2)", "12"),
                (r"REG_EXTRACT('AB-12', '(\d+)')", "NULL"),
                (r"REG_EXTRACT('AB-12', '(\d+)', 1, 0)", "12"),
            ],
            build: extract,
        },
        Function {
            signature: "REG_REPLACE(text, pattern, replacement [, count])",
            description: "Replaces every match, or the first `count` if that is positive. `$1` to `$9` in the \
                          replacement stand for groups, and a NULL replacement deletes.",
            examples: &[
                (r"REG_REPLACE('Lee, Ann', '(\w+), (\w+)', '$2_$1')", "Ann_Lee"),
                ("REG_REPLACE('a-b-c', '-', '', 1)", "ab-c"),
                ("REG_REPLACE(NULL, 'a', 'b')", "NULL"),
            ],
            build: replace,
        },
    ],
};

fn compile(pattern: &str) -> Outcome<Regex> {
    Regex::new(pattern).map_err(|error| {
        // The lines before the last only draw the pattern again.
        let error = error.to_string();
        let why = error.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        format!("the pattern '{}' can't be used: {why}", excerpt(pattern))
    })
}

fn extract(call: Call) -> Built {
    let call = call.or(2, Node::integer(1)).or(3, Node::integer(1));
    let call = call.want(&[Want::Text, Want::Text, Want::Whole, Want::Truth])?;
    let mut pattern = call.parsed(1, compile)?;
    call.gives(Type::Text, move |args, frame| {
        let (text, patterns, group, from_start) =
            (texts(&args[0]), texts(&args[1]), integers(&args[2]), integers(&args[3]));
        let mut reusable = pattern.constant.as_ref().map(Regex::capture_locations);
        frame.map_optional_text(args, |row, out| {
            let (pattern, mut own) = (pattern.get(patterns, row)?, None);
            let groups = reusable.as_mut().unwrap_or_else(|| own.insert(pattern.capture_locations()));
            let found =
                pattern.captures_read(groups, text(row)).filter(|found| from_start(row) == 0 || found.start() == 0);
            let span =
                found.and_then(|_| groups.get(usize::try_from(group(row)).ok().filter(|at| *at < groups.len())?));
            Ok(span.map(|(start, end)| out.push_str(&text(row)[start..end])).is_some())
        })
    })
}

fn expand(mut replacement: &str, groups: &Captures, out: &mut String, longest: usize) -> Outcome<()> {
    while let Some((before, after)) = replacement.split_once('$') {
        append(out, before, longest)?;
        let (inserted, used) = match after.bytes().next() {
            Some(digit @ b'0'..=b'9') => (groups.get(usize::from(digit - b'0')).map_or("", |it| it.as_str()), 1),
            _ => ("$", 0),
        };
        append(out, inserted, longest)?;
        replacement = &after[used..];
    }
    append(out, replacement, longest)
}

fn replace(call: Call) -> Built {
    let call = call.or(3, Node::integer(0)).want(&[Want::Text, Want::Text, Want::Text, Want::Whole])?;
    let mut pattern = call.parsed(1, compile)?;
    call.gives(Type::Text, move |args, frame| {
        let (text, patterns, replacement) = (texts(&args[0]), texts(&args[1]), texts_or_empty(&args[2]));
        let (count, longest) = (integers(&args[3]), frame.longest_value);
        frame.map_text(&[args[0].clone(), args[1].clone(), args[3].clone()], |row, out| {
            let (pattern, text, replacement) = (pattern.get(patterns, row)?, text(row), replacement(row));
            let count = if count(row) > 0 { count(row) as usize } else { usize::MAX };
            let mut done = 0;
            if replacement.contains('$') {
                for groups in pattern.captures_iter(text).take(count) {
                    let found = groups.get(0).map_or(done..done, |found| found.range());
                    append(out, &text[done..found.start], longest)?;
                    expand(replacement, &groups, out, longest)?;
                    done = found.end;
                }
            } else {
                for found in pattern.find_iter(text).take(count) {
                    append(out, &text[done..found.start()], longest)?;
                    append(out, replacement, longest)?;
                    done = found.end();
                }
            }
            append(out, &text[done..], longest)
        })
    })
}
