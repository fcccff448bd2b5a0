//! Steps through the text of a date.

use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// How many digits come next.
    pub fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// Takes as many digits as `count` allows, at most 9.
    pub fn number(&mut self, count: RangeInclusive<usize>) -> Option<u32> {
        let taken = self.digits_ahead().min(*count.end());
        count.contains(&taken).then(|| {
            let (digits, rest) = self.0.split_at(taken);
            self.0 = rest;
            digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
        })
    }

    /// Takes up to `most` decimals of a second, as nanoseconds.
    pub fn fraction(&mut self, most: usize) -> Option<u32> {
        let taken = self.digits_ahead().min(most);
        Some(self.number(1..=most)? * 10u32.pow(9 - taken as u32))
    }

    /// Takes the next byte if it is one of these.
    pub fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(first)
    }

    pub fn skip(&mut self, bytes: &[u8]) {
        while self.one_of(bytes).is_some() {}
    }

    /// Takes `word` in any letter case.
    pub fn word(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    /// Takes one of `names`, whole or its first three letters, and gives its number from 1.
    pub fn name(&mut self, names: &[&str]) -> Option<u32> {
        let whole = names.iter().position(|name| self.word(name));
        whole.or_else(|| names.iter().position(|name| self.word(&name[..3]))).map(|at| at as u32 + 1)
    }

    /// Takes AM or PM, and says whether it was PM.
    pub fn afternoon(&mut self) -> Option<bool> {
        let halves = [("AM", false), ("A.M.", false), ("PM", true), ("P.M.", true)];
        halves.into_iter().find(|(word, _)| self.word(word)).map(|(_, afternoon)| afternoon)
    }
}
