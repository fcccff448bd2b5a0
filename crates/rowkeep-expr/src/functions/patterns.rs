//! Regular expressions.

use regex_automata::util::captures::Captures;

use super::{Built, Call, Family, Function, Want};
use crate::frame::RowResult;
use crate::node::Node;
use crate::operators::append;
use crate::pattern::{Extent, Pattern, Search};
use crate::types::Type;
use crate::vector::{integers, texts, texts_or_empty};

pub static FAMILY: Family = Family {
    title: "Regular expressions",
    introduction: "Patterns are Perl's, without look-around and back-references, so that none can take exponential \
                   time. Write a backslash once. [Patterns](expressions.md#patterns) has the details.",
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
                let mut pattern = call.parsed(1, |text| Pattern::new(text, Extent::WholeText))?;
                call.gives(Type::FLAG, move |args, frame| {
                    let text = texts(&args[0]);
                    let patterns = texts(&args[1]);
                    frame.map(args, |row| Ok(i64::from(pattern.get(patterns, row)?.search(text(row))?.is_match())))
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

fn compile(pattern: &str) -> RowResult<Pattern> {
    Pattern::new(pattern, Extent::Anywhere)
}

fn extract(call: Call) -> Built {
    let call = call.or(2, Node::integer(1)).or(3, Node::integer(1));
    let call = call.want(&[Want::Text, Want::Text, Want::Whole, Want::Truth])?;
    let mut pattern = call.parsed(1, compile)?;
    call.gives(Type::Text, move |args, frame| {
        let text = texts(&args[0]);
        let patterns = texts(&args[1]);
        let group = integers(&args[2]);
        let from_start = integers(&args[3]);
        let mut reusable = pattern.constant.as_ref().map(Pattern::groups);
        frame.map_optional_text(args, |row, out| {
            let pattern = pattern.get(patterns, row)?;
            let mut own = None;
            let groups = reusable.as_mut().unwrap_or_else(|| own.insert(pattern.groups()));
            let search = pattern.search(text(row))?;
            let is_found = search.find(0, Some(groups)).is_some_and(|found| from_start(row) == 0 || found.start == 0);
            let span = match usize::try_from(group(row)) {
                Ok(number) if is_found => search.group(groups, number)?,
                _ => None,
            };
            Ok(span.map(|span| out.push_str(&text(row)[span])).is_some())
        })
    })
}

/// Appends the replacement, with what the groups matched in `text`.
fn expand(
    mut replacement: &str,
    (text, search, groups): (&str, &Search, &Captures),
    out: &mut String,
    longest: usize,
) -> RowResult<()> {
    while let Some((before, after)) = replacement.split_once('$') {
        append(out, before, longest)?;
        let (inserted, used) = match after.bytes().next() {
            Some(digit @ b'0'..=b'9') => {
                (search.group(groups, usize::from(digit - b'0'))?.map_or("", |it| &text[it]), 1)
            }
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
        let text = texts(&args[0]);
        let patterns = texts(&args[1]);
        let replacement = texts_or_empty(&args[2]);
        let count = integers(&args[3]);
        let longest = frame.longest_value;
        frame.map_text(&[args[0].clone(), args[1].clone(), args[3].clone()], |row, out| {
            let pattern = pattern.get(patterns, row)?;
            let text = text(row);
            let replacement = replacement(row);
            let count = if count(row) > 0 { count(row) as usize } else { usize::MAX };
            let search = pattern.search(text)?;
            let mut groups = replacement.contains('$').then(|| pattern.groups());
            let mut done = 0;
            let mut latest = None;
            for _ in 0..count {
                let from = latest.as_ref().map_or(Ok(Some(0)), |latest| search.after(latest))?;
                let Some(found) = from.and_then(|from| search.find(from, groups.as_mut())) else { break };
                append(out, &text[done..found.start], longest)?;
                match &groups {
                    Some(groups) => expand(replacement, (text, &search, groups), out, longest)?,
                    None => append(out, replacement, longest)?,
                }
                done = found.end;
                latest = Some(found);
            }
            append(out, &text[done..], longest)
        })
    })
}
