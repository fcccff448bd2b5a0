//! The structure of a pattern: alternatives, groups, flags and quantifiers.

use regex_syntax::hir::{Capture, Class, ClassUnicode, Hir, Look, Repetition};

use super::classes::{contains, single};
use super::escapes::Escape;
use super::{FINAL_BREAK, RETURN};
use crate::frame::RowResult;

const DEEPEST: usize = 100;

/// What a search must know of its pattern to give Perl's answer.
#[derive(Default)]
pub struct Facts {
    /// It has `$`, `\Z` or `(?m)^`.
    pub minds_final_break: bool,
    /// It has a lazy quantifier, or an alternative that may be empty before another.
    pub may_prefer_nothing: bool,
    /// Perl ends a loop at the first empty round, and the engine skips that round. So a group in such a loop may hold
    /// something else, and if the loop prefers empty rounds, the match may end elsewhere.
    pub unsure_groups: Vec<usize>,
    pub has_unsure_matches: bool,
    /// The literal characters in which case is ignored, in order.
    pub caseless_letters: String,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ignores_case: bool,
    multiline: bool,
    dot_matches_break: bool,
    ignores_blanks: bool,
}

pub struct Parser<'a> {
    pub rest: &'a str,
    pub flags: Flags,
    pub facts: Facts,
    /// Between `\Q` and `\E`.
    is_quoting: bool,
    has_stand_ins: bool,
    group_count: usize,
    /// How many lazy quantifiers and empty alternatives there have been.
    empty_preferences: usize,
    /// The groups that have a quantifier which allows none of them.
    optional_groups: Vec<usize>,
    depth: usize,
}

/// What a quantifier can follow.
enum Atom {
    /// One character.
    Set(ClassUnicode),
    Other(Hir),
}

#[derive(Clone, Copy, PartialEq)]
enum Appetite {
    Greedy,
    Lazy,
    Possessive,
}

#[derive(Clone, Copy)]
struct Quantifier {
    min: u32,
    max: Option<u32>,
    appetite: Appetite,
}

fn may_be_empty(hir: &Hir) -> bool {
    hir.properties().minimum_len().is_none_or(|length| length == 0)
}

impl<'a> Parser<'a> {
    /// With `has_stand_ins`, the result is for a text in which [`FINAL_BREAK`] and [`RETURN`] are used.
    pub fn parse(pattern: &'a str, has_stand_ins: bool) -> RowResult<(Hir, Facts)> {
        let mut parser = Parser {
            rest: pattern,
            flags: Flags::default(),
            facts: Facts::default(),
            is_quoting: false,
            has_stand_ins,
            group_count: 0,
            empty_preferences: 0,
            optional_groups: Vec::new(),
            depth: 0,
        };
        let hir = parser.alternatives()?;
        if !parser.rest.is_empty() {
            return Err("a ) has no (".into());
        }
        parser.facts.may_prefer_nothing = parser.empty_preferences > 0;
        Ok((hir, parser.facts))
    }

    pub fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    /// Takes the text up to `closer`, and that too.
    pub fn take_until(&mut self, closer: char) -> RowResult<&'a str> {
        let (inside, rest) = self.rest.split_once(closer).ok_or_else(|| format!("a {closer} is missing"))?;
        self.rest = rest;
        Ok(inside)
    }

    /// Passes comments, ignored blanks, and the marks that start and end quoting.
    fn skip_ignored(&mut self) -> RowResult<()> {
        let is_blank =
            |letter| matches!(letter, '\t'..='\r' | ' ' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}');
        loop {
            if self.eat(r"\E") {
                self.is_quoting = false;
            } else if self.is_quoting {
                return Ok(());
            } else if self.eat(r"\Q") {
                self.is_quoting = true;
            } else if self.eat("(?#") {
                self.take_until(')')?;
            } else if self.flags.ignores_blanks && self.rest.starts_with(is_blank) {
                self.take();
            } else if self.flags.ignores_blanks && self.eat("#") {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else {
                return Ok(());
            }
        }
    }

    fn alternatives(&mut self) -> RowResult<Hir> {
        let mut all = vec![self.sequence()?];
        while self.eat("|") {
            self.empty_preferences += usize::from(all.last().is_some_and(may_be_empty));
            all.push(self.sequence()?);
        }
        // The library takes a shared start out of alternatives, which reorders them if that start can match in
        // several ways. It leaves them alone if one of them is no sequence.
        if all.len() > 1 && all.iter().any(|it| it.properties().minimum_len() != it.properties().maximum_len()) {
            all.push(Hir::fail());
        }
        Ok(Hir::alternation(all))
    }

    fn sequence(&mut self) -> RowResult<Hir> {
        const POSSESSIVE: &str = "a possessive quantifier must be on one character, which can't match what follows it";
        let mut items = Vec::new();
        // The characters of a possessive quantifier just before. It is a greedy one if giving them back never helps.
        let mut kept: Option<ClassUnicode> = None;
        loop {
            self.skip_ignored()?;
            if self.rest.is_empty() || !self.is_quoting && self.rest.starts_with(['|', ')']) {
                return if kept.is_some() && self.depth > 0 { Err(POSSESSIVE.into()) } else { Ok(Hir::concat(items)) };
            }
            let first_group = self.group_count + 1;
            let empty_preferences = self.empty_preferences;
            let Some(atom) = self.atom()? else { continue };
            let quantifier = self.quantifier()?;
            if let Some(mut shared) = kept.take() {
                match &atom {
                    Atom::Set(next) if quantifier.is_none_or(|it| it.min > 0) => shared.intersect(next),
                    _ => return Err(POSSESSIVE.into()),
                }
                if !shared.ranges().is_empty() {
                    return Err(POSSESSIVE.into());
                }
            }
            if quantifier.is_some_and(|it| it.appetite == Appetite::Possessive) {
                let Atom::Set(set) = &atom else { return Err(POSSESSIVE.into()) };
                kept = Some(set.clone());
            }
            let hir = match atom {
                Atom::Set(set) => self.one_of(set),
                Atom::Other(hir) => hir,
            };
            items.push(match quantifier {
                Some(quantifier) => self.repeat(hir, quantifier, first_group, empty_preferences),
                None => hir,
            });
        }
    }

    /// `first_group` and `empty_preferences` are as they were before `hir`.
    fn repeat(&mut self, hir: Hir, quantifier: Quantifier, first_group: usize, empty_preferences: usize) -> Hir {
        let Quantifier { min, max, appetite } = quantifier;
        let groups = first_group..=self.group_count;
        if max.is_none_or(|max| max > 1) {
            let has_empty_rounds = may_be_empty(&hir);
            // Perl forgets some optional groups in a round that lacks them.
            let is_unsure = |group: &usize| has_empty_rounds || self.optional_groups.contains(group);
            self.facts.unsure_groups.extend(groups.clone().filter(is_unsure));
            self.facts.has_unsure_matches |= has_empty_rounds && self.empty_preferences > empty_preferences;
        }
        if min == 0 {
            self.optional_groups.extend(groups);
        }
        self.empty_preferences += usize::from(appetite == Appetite::Lazy && min == 0);
        Hir::repetition(Repetition { min, max, greedy: appetite != Appetite::Lazy, sub: Box::new(hir) })
    }

    fn quantifier(&mut self) -> RowResult<Option<Quantifier>> {
        self.skip_ignored()?;
        let Some((min, max)) = self.bounds()? else { return Ok(None) };
        self.skip_ignored()?;
        let appetite = if !self.is_quoting && self.eat("?") {
            Appetite::Lazy
        } else if !self.is_quoting && self.eat("+") {
            Appetite::Possessive
        } else {
            Appetite::Greedy
        };
        self.skip_ignored()?;
        if self.bounds()?.is_some() {
            return Err("a quantifier follows another; put the first in brackets".into());
        }
        Ok(Some(Quantifier { min, max, appetite }))
    }

    /// Takes `*`, `+`, `?` or counts in braces. Any other brace is an ordinary character.
    pub fn bounds(&mut self) -> RowResult<Option<(u32, Option<u32>)>> {
        if self.is_quoting {
            return Ok(None);
        }
        for (mark, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(mark) {
                return Ok(Some(bounds));
            }
        }
        let Some((counts, rest)) = self.rest.strip_prefix('{').and_then(|it| it.split_once('}')) else {
            return Ok(None);
        };
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        let [min, max] = [min, max].map(|count| count.trim_matches([' ', '\t']));
        if min.is_empty() && max.is_empty() || !min.bytes().chain(max.bytes()).all(|byte| byte.is_ascii_digit()) {
            return Ok(None);
        }
        self.rest = rest;
        let count = |digits: &str| (!digits.is_empty()).then(|| digits.parse::<u32>()).transpose();
        match (count(min), count(max)) {
            (Ok(min), Ok(max)) if max.is_none() || min <= max => Ok(Some((min.unwrap_or(0), max))),
            _ => Err(format!("{{{counts}}} is no range of counts")),
        }
    }

    /// `None` for a change of flags.
    fn atom(&mut self) -> RowResult<Option<Atom>> {
        let Some(letter) = self.take() else { return Ok(None) };
        Ok(Some(match letter {
            _ if self.is_quoting => self.literal(letter),
            '(' => return Ok(self.group()?.map(Atom::Other)),
            '[' => Atom::Set(self.bracketed_class()?),
            '.' => {
                let mut set = if self.flags.dot_matches_break { ClassUnicode::empty() } else { single('\n') };
                set.negate();
                Atom::Set(set)
            }
            '^' if self.flags.multiline => {
                self.facts.minds_final_break = true;
                Atom::Other(Hir::look(if self.has_stand_ins { Look::StartCRLF } else { Look::StartLF }))
            }
            '^' => Atom::Other(Hir::look(Look::Start)),
            '$' if self.flags.multiline && self.has_stand_ins => {
                Atom::Other(Hir::alternation(vec![Hir::look(Look::EndLF), Hir::look(Look::EndCRLF)]))
            }
            '$' if self.flags.multiline => Atom::Other(Hir::look(Look::EndLF)),
            '$' => self.end_of_last_line(),
            '*' | '+' | '?' => return Err(format!("{letter} follows nothing that can be repeated")),
            '\\' if self.eat("Z") => self.end_of_last_line(),
            '\\' if self.eat("A") => Atom::Other(Hir::look(Look::Start)),
            '\\' if self.eat("z") => Atom::Other(Hir::look(Look::End)),
            '\\' if self.eat("b{") || self.eat("B{") => return Err(r"\b{…} is not supported".into()),
            '\\' if self.eat("b") => Atom::Other(Hir::look(Look::WordUnicode)),
            '\\' if self.eat("B") => Atom::Other(Hir::look(Look::WordUnicodeNegate)),
            '\\' => match self.escape(false)? {
                Escape::Letter(letter) => self.literal(letter),
                Escape::Set(set) => Atom::Set(set),
            },
            _ => self.literal(letter),
        }))
    }

    fn end_of_last_line(&mut self) -> Atom {
        self.facts.minds_final_break = true;
        Atom::Other(Hir::look(if self.has_stand_ins { Look::EndLF } else { Look::End }))
    }

    fn literal(&mut self, letter: char) -> Atom {
        Atom::Set(self.letters(letter, letter))
    }

    fn one_of(&self, mut set: ClassUnicode) -> Hir {
        if self.has_stand_ins {
            for (real, stand_in) in [('\n', FINAL_BREAK), ('\r', RETURN)] {
                if contains(&set, real) { set.union(&single(stand_in)) } else { set.difference(&single(stand_in)) }
            }
        }
        Hir::class(Class::Unicode(set))
    }

    /// Reads what follows a `(`. It gives `None` for flags that hold until the enclosing group ends.
    fn group(&mut self) -> RowResult<Option<Hir>> {
        let outer = self.flags;
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.rest.starts_with(start)) {
            return Err("look-around is not supported".into());
        }
        let mut captures = true;
        if self.eat("?<") || self.eat("?P<") {
            self.take_until('>')?;
        } else if self.eat("?'") {
            self.take_until('\'')?;
        } else if self.eat("?") {
            self.change_flags()?;
            if self.eat(")") {
                return Ok(None);
            }
            self.eat(":");
            captures = false;
        }
        self.group_count += usize::from(captures);
        let index = self.group_count as u32;
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("its groups are nested more than {DEEPEST} deep"));
        }
        let hir = self.alternatives()?;
        if !self.eat(")") {
            return Err("a ) is missing".into());
        }
        self.depth -= 1;
        self.flags = outer;
        Ok(Some(if captures { Hir::capture(Capture { index, name: None, sub: Box::new(hir) }) } else { hir }))
    }

    /// Reads flags up to a `:` or a `)`.
    fn change_flags(&mut self) -> RowResult<()> {
        if self.eat("^") {
            self.flags = Flags::default();
        }
        let mut is_on = true;
        while !self.rest.starts_with([':', ')']) {
            match self.take() {
                Some('-') if is_on => is_on = false,
                Some('i') => self.flags.ignores_case = is_on,
                Some('m') => self.flags.multiline = is_on,
                Some('s') => self.flags.dot_matches_break = is_on,
                Some('x') if !self.rest.starts_with('x') => self.flags.ignores_blanks = is_on,
                Some('u') if is_on => {}
                _ => return Err("after (? there may be only a name, or the flags i, m, s, u and x".into()),
            }
        }
        Ok(())
    }
}
