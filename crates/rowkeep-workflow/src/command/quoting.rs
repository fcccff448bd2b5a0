//! Puts values into a shell command. One that came from data goes through the environment, so the shell never
//! parses it. How the reference is quoted only decides whether it stays one word.

use rowkeep_core::{Piece, Result, bail};

pub(crate) struct Script {
    /// As in the job, without any value.
    pub written: String,
    pub text: String,
    pub values: Vec<(String, String)>,
}

/// What is open at some point of a command.
#[derive(Clone, PartialEq)]
enum Open {
    /// `(`, `$(` or a backtick, with what closes it.
    Code(char),
    Arithmetic,
    /// A quotation, and whether it is the script of another shell.
    Quote(char, bool),
    Comment,
    /// A here-document, with its last line, and whether the shell replaces names in it.
    Document(String, bool),
}

impl Script {
    pub fn new(written: &str, pieces: Vec<Piece>) -> Result<Script> {
        let mut script = Script { written: written.trim().into(), text: String::new(), values: Vec::new() };
        for piece in pieces {
            match piece {
                Piece::Data(value) if value.parse::<u64>().is_err() => script.refer_to(value)?,
                other => script.text.push_str(other.text()),
            }
        }
        Ok(script)
    }

    fn refer_to(&mut self, value: String) -> Result<()> {
        let name = format!("ROWKEEP_VALUE_{}", self.values.len() + 1);
        let command = self.text.rsplit(['\n', ';', '|', '&', '(']).next().unwrap_or_default();
        let is_plain = value.chars().all(|letter| letter.is_alphanumeric() || "-_./:".contains(letter));
        if command.split_whitespace().any(|word| word == "eval" || word == "ssh") && !is_plain {
            bail!("a value from data would be parsed by eval or ssh; pass it on standard input instead");
        }
        self.text.push_str(&match open_at_end(&self.text) {
            None | Some(Open::Code(_)) | Some(Open::Quote('\'', true)) => format!("\"${{{name}}}\""),
            Some(Open::Quote('\'', false)) => format!("'\"${{{name}}}\"'"),
            Some(Open::Quote(_, true)) => format!("\\\"\\${{{name}}}\\\""),
            Some(Open::Quote(..) | Open::Comment | Open::Document(_, true)) => format!("${{{name}}}"),
            Some(Open::Arithmetic) if value.parse::<i64>().is_ok() => format!("${{{name}}}"),
            Some(Open::Arithmetic) => bail!("a value from data in shell arithmetic must be a whole number"),
            Some(Open::Document(..)) => bail!("a value from data can't stand in a here-document with a quoted end"),
        });
        self.values.push((name, value.replace('\0', "\u{fffd}")));
        Ok(())
    }
}

fn open_at_end(text: &str) -> Option<Open> {
    let (mut open, mut document, mut at) = (Vec::new(), None, 0);
    while let Some(letter) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        at += letter.len_utf8();
        match (open.last(), letter) {
            (Some(Open::Document(end, _)), '\n') if before.rsplit('\n').next().map(str::trim) == Some(end) => {
                _ = open.pop()
            }
            (Some(Open::Comment), '\n') => _ = open.pop(),
            (Some(Open::Quote(quote, _) | Open::Code(quote)), _) if letter == *quote => _ = open.pop(),
            (Some(Open::Quote('\'', _) | Open::Comment | Open::Document(_, false)), _) => {}
            (_, '\\') => at += text[at..].chars().next().map_or(0, char::len_utf8),
            (Some(Open::Arithmetic), ')') => _ = open.pop(),
            (Some(Open::Arithmetic), '(') => open.push(Open::Arithmetic),
            (_, '$') if rest.starts_with("$((") => {
                open.push(Open::Arithmetic);
                at += 1;
            }
            (_, '(') if before.ends_with('$') => open.push(Open::Code(')')),
            (_, '`') => open.push(Open::Code('`')),
            (Some(Open::Quote(..) | Open::Document(..) | Open::Arithmetic), _) => {}
            (_, '(') => open.push(Open::Code(')')),
            (_, '\'' | '"') => open.push(Open::Quote(letter, starts_script(before))),
            (_, '#') if before.is_empty() || before.ends_with(char::is_whitespace) => open.push(Open::Comment),
            (_, '<') if rest.starts_with("<<") => {
                let end = rest[2..].trim_start_matches('-').split_whitespace().next().unwrap_or_default();
                let bare = end.trim_matches(['\'', '"', '\\']);
                document = Some(Open::Document(bare.into(), bare == end));
            }
            (_, '\n') => open.extend(document.take()),
            _ => {}
        }
    }
    open.pop()
}

/// Whether it ends with something like `sh -c`.
fn starts_script(before: &str) -> bool {
    let mut words = before.split_whitespace().rev();
    words.next().is_some_and(|flags| flags.starts_with('-') && flags.ends_with('c'))
        && words.find(|word| !word.starts_with('-')).is_some_and(|program| program.ends_with("sh"))
}
