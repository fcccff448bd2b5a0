//! Finding and replacing plain text.

use std::ops::Range;

use super::text::{length, offset};
use super::{Built, Call, Family, Function, Want};
use crate::node::Node;
use crate::operators::append;
use crate::types::Type;
use crate::vector::{integers, texts, texts_or_empty, truths};

pub static FAMILY: Family = Family {
    title: "Searching and replacing",
    introduction: "Where `match_case` is 0 or NULL, case is ignored. A NULL or empty replacement deletes.",
    functions: &[
        Function {
            signature: "INSTR(text, search [, start, occurrence, comparison])",
            description: "The position of an occurrence, by default the first, or 0 if there is none. A negative start \
                          counts from the end and searches backward. `comparison` changes nothing: characters must be equal.",
            examples: &[
                ("INSTR('a.b.c', '.', 1, 2)", "4"),
                ("INSTR('a.b.c', '.', -1)", "4"),
                ("INSTR(NULL, '.')", "NULL"),
                ("INSTR('a', 'a', 1, 0)", "error: the occurrence for INSTR must be 1 or more, not 0"),
            ],
            build: position,
        },
        Function {
            signature: "REPLACECHR(match_case, text, characters, replacement)",
            description: "Turns each of the characters into the first character of the replacement.",
            examples: &[
                ("REPLACECHR(1, '(030) 12', '() ', NULL)", "03012"),
                ("REPLACECHR(0, 'Anna', 'a', '*')", "*nn*"),
                ("REPLACECHR(1, NULL, 'a', 'b')", "NULL"),
            ],
            build: replace_characters,
        },
        Function {
            signature: "REPLACESTR(match_case, text, search [, ...], replacement)",
            description: "Replaces every occurrence of each search, the earlier searches first. What was put in is not \
                          searched again.",
            examples: &[
                ("REPLACESTR(0, 'Main ST', 'st', 'Street')", "Main Street"),
                ("REPLACESTR(1, 'abc', 'bc', 'ab', '-')", "a-"),
                ("REPLACESTR(1, NULL, 'a', 'b')", "NULL"),
            ],
            build: replace_texts,
        },
    ],
};

fn position(call: Call) -> Built {
    let call = call.or(2, Node::integer(1)).or(3, Node::integer(1)).want(&[Want::Text, Want::Text, Want::Whole])?;
    call.gives(Type::INTEGER, |args, frame| {
        let text = texts(&args[0]);
        let search = texts(&args[1]);
        let start = integers(&args[2]);
        let nth = integers(&args[3]);
        frame.map(args, |row| match nth(row) {
            nth @ 1.. => {
                Ok(find(text(row), search(row), start(row), nth).map_or(0, |at| length(&text(row)[..at]) as i64 + 1))
            }
            nth => Err(format!("the occurrence for INSTR must be 1 or more, not {nth}")),
        })
    })
}

/// The byte at which the occurrence starts. Occurrences may overlap.
fn find(text: &str, search: &str, start: i64, occurrence: i64) -> Option<usize> {
    let (first, last) = (search.chars().next()?, search.chars().next_back()?);
    if start >= 0 {
        let mut from = offset(text, (start as usize).saturating_sub(1));
        for _ in 0..occurrence {
            let rest = &text[from..];
            from += if search.len() == 1 { rest.find(first) } else { rest.find(search) }? + first.len_utf8();
        }
        return Some(from - first.len_utf8());
    }
    let latest_start = length(text).checked_sub(start.unsigned_abs() as usize)?;
    let mut end = offset(text, latest_start + length(search));
    let mut found = 0;
    for _ in 0..occurrence {
        found = text[..end].rfind(search)?;
        end = found + search.len() - last.len_utf8();
    }
    Some(found)
}

fn alike(one: char, other: char) -> bool {
    if one.is_ascii() && other.is_ascii() {
        one.eq_ignore_ascii_case(&other)
    } else {
        one.to_lowercase().eq(other.to_lowercase())
    }
}

fn replace_characters(call: Call) -> Built {
    call.want(&[Want::Truth, Want::Text])?.gives(Type::Text, |args, frame| {
        let match_case = truths(&args[0], frame.rows());
        let text = texts(&args[1]);
        let set = texts_or_empty(&args[2]);
        let replacement = texts_or_empty(&args[3]);
        frame.map_text(&args[1..2], |row, out| {
            let set = set(row);
            let replacement = replacement(row).chars().next();
            let match_case = match_case.value(row);
            let is_in_set = |letter| set.chars().any(|other| other == letter || !match_case && alike(letter, other));
            out.extend(
                text(row).chars().filter_map(|letter| if is_in_set(letter) { replacement } else { Some(letter) }),
            );
            Ok(())
        })
    })
}

fn next_match(text: &str, search: &str, match_case: bool) -> Option<Range<usize>> {
    if match_case {
        return text.find(search).map(|at| at..at + search.len());
    }
    text.char_indices().find_map(|(at, _)| {
        let mut rest = text[at..].chars();
        let matches = search.chars().all(|wanted| rest.next().is_some_and(|letter| alike(letter, wanted)));
        matches.then(|| at..text.len() - rest.as_str().len())
    })
}

fn replace_texts(call: Call) -> Built {
    call.want(&[Want::Truth, Want::Text])?.gives(Type::Text, |args, frame| {
        let match_case = truths(&args[0], frame.rows());
        let longest = frame.longest_value;
        let text = texts(&args[1]);
        let replacement = texts_or_empty(&args[args.len() - 1]);
        let searches: Vec<_> = args[2..args.len() - 1].iter().map(texts_or_empty).collect();
        // The stretches of the text that stay; a replacement goes between each two.
        let mut kept = Vec::new();
        let mut split = Vec::new();
        frame.map_text(&args[1..2], |row, out| {
            kept.clear();
            kept.push(text(row));
            for search in searches.iter().map(|search| search(row)).filter(|search| !search.is_empty()) {
                for mut rest in kept.drain(..) {
                    while let Some(found) = next_match(rest, search, match_case.value(row)) {
                        split.push(&rest[..found.start]);
                        rest = &rest[found.end..];
                    }
                    split.push(rest);
                }
                std::mem::swap(&mut kept, &mut split);
            }
            kept.iter().enumerate().try_for_each(|(at, stretch)| {
                append(out, if at == 0 { "" } else { replacement(row) }, longest)?;
                append(out, stretch, longest)
            })
        })
    })
}
