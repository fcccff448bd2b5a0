//! Regular expressions with Perl's syntax and meaning, on an engine that takes linear time.
//!
//! The library's own syntax differs from Perl's in many details, so patterns are parsed here, straight into its
//! intermediate form. What that form can't express is refused: at once if possible, and else for the row.

mod classes;
mod escapes;
mod parser;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use regex_automata::meta::{Config, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, Look};
use rowkeep_core::names::excerpt;

use self::parser::{Facts, Parser};
use crate::frame::RowResult;

/// Perl's `$` also matches before a final line break, and `(?m)^` doesn't match after one. The engine can't tell that
/// break from the others, so it searches a copy of such a text in which this character stands for it.
const FINAL_BREAK: char = '\0';
/// In that copy the other breaks are found by the engine's rule for `\r\n`, from which this hides each `\r`.
const RETURN: char = '\x01';

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The pattern is to match all of the text, and only whether it does is asked.
    WholeText,
    Anywhere,
}

pub struct Pattern {
    text: String,
    extent: Extent,
    facts: Facts,
    plain: Engine,
    for_final_break: OnceCell<RowResult<Engine>>,
}

struct Engine {
    hir: Hir,
    has_stand_ins: bool,
    /// Finds the match that Perl prefers.
    first: Regex,
    longest: OnceCell<RowResult<Regex>>,
}

impl Engine {
    fn new(text: &str, extent: Extent, has_stand_ins: bool) -> RowResult<(Engine, Facts)> {
        let (mut hir, facts) = Parser::parse(text, has_stand_ins)?;
        if extent == Extent::WholeText {
            hir = Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]);
        } else if facts.has_unsure_matches {
            return Err("it repeats a group that may prefer to match nothing".into());
        }
        let first = build(&hir, has_stand_ins, MatchKind::LeftmostFirst)?;
        Ok((Engine { hir, has_stand_ins, first, longest: OnceCell::new() }, facts))
    }
}

fn build(hir: &Hir, has_stand_ins: bool, kind: MatchKind) -> RowResult<Regex> {
    let terminator = if has_stand_ins { FINAL_BREAK as u8 } else { b'\n' };
    let config = Config::new().match_kind(kind).line_terminator(terminator);
    Regex::builder().configure(config).build_from_hir(hir).map_err(|_| "it is too large".into())
}

impl Pattern {
    pub fn new(text: &str, extent: Extent) -> RowResult<Pattern> {
        let (plain, facts) = Engine::new(text, extent, false).map_err(|why| refusal(text, &why))?;
        Ok(Pattern { text: text.into(), extent, facts, plain, for_final_break: OnceCell::new() })
    }

    /// Room for the groups of a match.
    pub fn groups(&self) -> Captures {
        self.plain.first.create_captures()
    }

    /// Gets ready to search one text.
    #[inline]
    pub fn search<'a>(&'a self, text: &'a str) -> RowResult<Search<'a>> {
        if !self.facts.caseless_letters.is_empty() {
            self.check_case_folding(text)?;
        }
        if !self.facts.minds_final_break || !text.ends_with('\n') {
            return Ok(Search { pattern: self, engine: &self.plain, text: text.into() });
        }
        if text.contains([FINAL_BREAK, RETURN]) {
            return Err(refusal(&self.text, "the text ends in a line break and holds CHR(0) or CHR(1)"));
        }
        let engine = self.for_final_break.get_or_init(|| Ok(Engine::new(&self.text, self.extent, true)?.0));
        let engine = engine.as_ref().map_err(|why| refusal(&self.text, why))?;
        let mut copy = text[..text.len() - 1].replace('\r', &RETURN.to_string());
        copy.push(FINAL_BREAK);
        Ok(Search { pattern: self, engine, text: copy.into() })
    }

    /// Where case is ignored, Perl matches one letter with several, such as `ß` with `ss`. The engine doesn't.
    fn check_case_folding(&self, text: &str) -> RowResult<()> {
        let letters = self.facts.caseless_letters.as_str();
        for (one, other) in [(text, letters), (letters, text)] {
            for letter in one.chars().filter(|letter| !letter.is_ascii()) {
                if folded(letter).nth(1).is_none() {
                    continue;
                }
                let several: String = folded(letter).collect();
                let unfolded = other.chars().filter(|it| *it != letter).flat_map(folded).collect::<String>();
                if unfolded.contains(&several) {
                    return Err(refusal(
                        &self.text,
                        &format!("ignoring case, '{letter}' may or may not be '{several}'"),
                    ));
                }
            }
        }
        Ok(())
    }
}

fn folded(letter: char) -> impl Iterator<Item = char> {
    letter.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

fn refusal(pattern: &str, why: &str) -> String {
    format!("the pattern '{}' can't be used: {why}", excerpt(pattern))
}

/// A pattern and a text. Its spans are those of the original text.
pub struct Search<'a> {
    pattern: &'a Pattern,
    engine: &'a Engine,
    text: Cow<'a, str>,
}

impl Search<'_> {
    pub fn is_match(&self) -> bool {
        self.engine.first.is_match(&*self.text)
    }

    /// The first match that starts at or after `from`. It fills in `groups`, if they are wanted.
    pub fn find(&self, from: usize, groups: Option<&mut Captures>) -> Option<Range<usize>> {
        let input = Input::new(&*self.text).range(from..);
        let found = match groups {
            Some(groups) => {
                self.engine.first.search_captures(&input, groups);
                groups.get_match()
            }
            None => self.engine.first.search(&input),
        };
        found.map(|found| found.range())
    }

    /// Where the search for the next match starts, if there can be one.
    pub fn after(&self, found: &Range<usize>) -> RowResult<Option<usize>> {
        if !found.is_empty() {
            return Ok(Some(found.end));
        }
        let Some(next) = self.text[found.end..].chars().next() else { return Ok(None) };
        // After an empty match, Perl takes the next best at the same place. The engine only knows whether there is one.
        if self.pattern.facts.may_prefer_nothing {
            let Engine { hir, has_stand_ins, longest, .. } = self.engine;
            let longest = longest.get_or_init(|| build(hir, *has_stand_ins, MatchKind::All));
            let input = Input::new(&*self.text).range(found.end..).anchored(Anchored::Yes);
            if longest.as_ref()?.search_half(&input).is_some_and(|end| end.offset() > found.end) {
                return Err(refusal(&self.pattern.text, "it prefers to match nothing where it could match something"));
            }
        }
        Ok(Some(found.end + next.len_utf8()))
    }

    pub fn group(&self, groups: &Captures, number: usize) -> RowResult<Option<Range<usize>>> {
        if self.pattern.facts.unsure_groups.contains(&number) {
            return Err(refusal(&self.pattern.text, &format!("group {number} is repeated and may match nothing")));
        }
        Ok((number < groups.group_len()).then(|| groups.get_group(number)).flatten().map(|span| span.range()))
    }
}
