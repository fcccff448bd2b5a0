//! Sets of characters: classes in brackets, POSIX classes and Unicode properties, as Perl reads them in Unicode text.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::escapes::Escape;
use super::parser::Parser;
use crate::frame::RowResult;

pub const HORIZONTAL_SPACE: &str = r"[\t\p{Zs}]";

/// In the library's syntax.
const POSIX_CLASSES: [(&str, &str); 14] = [
    ("alpha", r"\p{Alphabetic}"),
    ("alnum", r"[\p{Alphabetic}\d]"),
    ("ascii", r"\p{ASCII}"),
    ("blank", HORIZONTAL_SPACE),
    ("cntrl", r"\p{Cc}"),
    ("digit", r"\d"),
    ("graph", r"[^\s\p{Cc}\p{Cn}]"),
    ("lower", r"\p{Lowercase}"),
    ("print", r"[^\p{Cc}\p{Cn}]"),
    ("punct", r"[\p{P}[:punct:]]"),
    ("space", r"\s"),
    ("upper", r"\p{Uppercase}"),
    ("word", r"\w"),
    ("xdigit", r"\p{Hex_Digit}"),
];

pub fn single(letter: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(letter, letter)])
}

pub fn contains(set: &ClassUnicode, letter: char) -> bool {
    set.iter().any(|range| (range.start()..=range.end()).contains(&letter))
}

pub fn negated_if(is_negated: bool, mut set: ClassUnicode) -> ClassUnicode {
    if is_negated {
        set.negate();
    }
    set
}

/// Reads a class in the library's syntax.
pub fn set(class: &str) -> RowResult<ClassUnicode> {
    let found = match regex_syntax::parse(class).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(set))) => Some(set),
        Ok(HirKind::Literal(bytes)) => String::from_utf8_lossy(&bytes.0).chars().next().map(single),
        _ => None,
    };
    found.ok_or_else(|| format!("{class} is unknown"))
}

fn posix_class(name: &str, ignores_case: bool) -> Option<&'static str> {
    if ignores_case && matches!(name, "upper" | "lower") {
        return Some(r"\p{Cased}");
    }
    POSIX_CLASSES.iter().find(|(known, _)| *known == name).map(|(_, class)| *class)
}

/// The characters of `\p{name}`.
pub fn property(name: &str, ignores_case: bool) -> RowResult<ClassUnicode> {
    let positive = name.trim().trim_start_matches('^');
    let is_negated = name.trim().starts_with('^');
    let plain = positive.to_ascii_lowercase().replace([' ', '_', '-'], "").replace(':', "=");
    let plain = plain.strip_prefix("is").unwrap_or(&plain);
    let value = plain.strip_prefix("gc=").or(plain.strip_prefix("generalcategory=")).unwrap_or(plain);
    let found = match value {
        _ if value == "l&" || positive == "L_" => set(r"\p{LC}"),
        "lu" | "ll" | "uppercaseletter" | "lowercaseletter" if ignores_case => set(r"\p{LC}"),
        "lt" | "titlecaseletter" | "uppercase" | "lowercase" if ignores_case => set(r"\p{Cased}"),
        _ if value.contains('!') => Err(format!(r"\p{{{name}}} is unknown")),
        // Unlike the POSIX class, this has no symbols.
        "punct" => set(r"\p{P}"),
        _ => match posix_class(value, ignores_case) {
            Some(class) => set(class),
            // The name of a script also covers the characters that it shares with others.
            None => set(&format!(r"\p{{scx={plain}}}")).or_else(|_| set(&format!(r"\p{{{positive}}}"))),
        },
    };
    Ok(negated_if(is_negated, found?))
}

impl Parser<'_> {
    /// A range of literal characters, with their other cases if case is ignored.
    pub fn letters(&mut self, first: char, last: char) -> ClassUnicode {
        let mut set = ClassUnicode::new([ClassUnicodeRange::new(first, last)]);
        if self.flags.ignores_case {
            set.case_fold_simple();
            self.facts.caseless_letters.extend((first == last).then_some(first));
        }
        set
    }

    /// Reads what follows a `[`.
    pub fn bracketed_class(&mut self) -> RowResult<ClassUnicode> {
        let is_negated = self.eat("^");
        let mut all = ClassUnicode::empty();
        // The first member may be a `]`.
        loop {
            let member = match self.member()? {
                Escape::Set(set) => {
                    // A dash after a set makes no range.
                    if self.eat("-") {
                        all.union(&single('-'));
                    }
                    set
                }
                Escape::Letter(first) => self.range_from(first)?,
            };
            all.union(&member);
            if self.eat("]") {
                return Ok(negated_if(is_negated, all));
            }
        }
    }

    fn range_from(&mut self, first: char) -> RowResult<ClassUnicode> {
        if self.rest.starts_with("-]") || !self.eat("-") {
            return Ok(self.letters(first, first));
        }
        match self.member()? {
            Escape::Letter(last) if last < first => Err(format!("the range {first}-{last} runs backward")),
            Escape::Letter(last) => Ok(self.letters(first, last)),
            Escape::Set(mut set) => {
                // A dash before a set makes no range.
                set.union(&self.letters(first, first));
                set.union(&single('-'));
                // Neither does a dash after the set.
                self.eat("-");
                Ok(set)
            }
        }
    }

    fn member(&mut self) -> RowResult<Escape> {
        match self.take().ok_or("a ] is missing")? {
            '\\' => self.escape(true),
            '[' => Ok(self.posix_member()?.map_or(Escape::Letter('['), Escape::Set)),
            letter => Ok(Escape::Letter(letter)),
        }
    }

    /// Reads `:name:]`, if that follows.
    fn posix_member(&mut self) -> RowResult<Option<ClassUnicode>> {
        let Some((inside, rest)) = self.rest.split_once(']') else { return Ok(None) };
        let Some(mark) = inside.chars().next().filter(|mark| ":=.".contains(*mark)) else { return Ok(None) };
        let Some(name) = inside[1..].strip_suffix(mark) else { return Ok(None) };
        let class = posix_class(name.strip_prefix('^').unwrap_or(name), self.flags.ignores_case);
        let class = class.filter(|_| mark == ':').ok_or_else(|| format!("[{inside}] is no POSIX class"))?;
        self.rest = rest;
        Ok(Some(negated_if(name.starts_with('^'), set(class)?)))
    }
}
