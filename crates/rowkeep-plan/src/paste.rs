//! Pasting the values of names into paths and SQL. A value that came from data stays a value.

use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::parse::{Mask, Moment};
use rowkeep_core::{DataType, ErrorKind, Piece, Result, Setting, SqlDialect, bail, names};
use rowkeep_job::ShellCommand;
use rowkeep_shell::Script;
use rowkeep_sql::Pasted;

use crate::parameters::Parameters;

impl Parameters {
    /// The text with each name replaced by its value.
    pub fn paste(&self, text: &str) -> Result<String> {
        Ok(self.pieces(text, true, None)?.iter().map(Piece::text).collect())
    }

    pub fn script(&self, command: &ShellCommand) -> Result<Script> {
        Script::new(&command.0, self.pieces(&command.0, true, None)?)
    }

    pub fn paste_glob(&self, text: &str) -> Result<Option<String>> {
        Ok(as_glob(&self.pieces(text, true, None)?))
    }

    pub fn paste_sql(&self, sql: &str, dialect: SqlDialect) -> Result<Pasted> {
        // PostgreSQL quotes with `$$` too, and there the closing one is followed by no name.
        let quotes = sql.split("$$").skip(1).any(|after| !after.starts_with(char::is_alphabetic));
        rowkeep_sql::paste(&self.pieces(sql, !quotes, self.sql_date_format.as_ref())?, dialect)
    }

    fn pieces(&self, text: &str, refuses_unknown: bool, dates: Option<&Mask>) -> Result<Vec<Piece>> {
        let spelled = |value: &Setting| dates.and_then(|mask| masked(value, mask)).unwrap_or_else(|| value.clone());
        let pieces = rowkeep_core::pieces(text, &|name| self.values.iter().find(|value| value.is(name)).map(spelled))?;
        if refuses_unknown && self.has_names {
            for piece in &pieces {
                // Within a value it may be part of a password.
                if let Piece::Unknown(word) = piece
                    && text.contains(word)
                    && ["$$", "$InputFile", "$OutputFile", "$BadFile", "$LookupFile"]
                        .iter()
                        .any(|it| word.starts_with(it))
                {
                    let name = word.split('.').next().unwrap_or(word);
                    let known = self.values.iter().map(|it| &*it.name);
                    let suggestion = names::suggestion(name, known);
                    bail!(kind: ErrorKind::UnknownParameter, "there is no parameter or variable '{name}'{suggestion}");
                }
            }
        }
        Ok(pieces)
    }
}

/// A mapping's `date_format`, and its form in SQL, where PowerCenter leaves out the fraction of a second.
pub fn date_formats(text: &str) -> Result<(Mask, Mask)> {
    let mask = Mask::checked(text)?;
    if !mask.has_date() {
        bail!("'{text}' lacks a year or a month; a mask looks like DD/MM/YYYY HH24:MI:SS");
    }
    let is_fraction = |ending: &str| ["MS", "US", "NS"].iter().any(|it| it.eq_ignore_ascii_case(ending));
    let whole_seconds = text.rsplit_once('.').filter(|(_, ending)| is_fraction(ending));
    Ok((mask, whole_seconds.map_or(text, |(start, _)| start).parse()?))
}

/// The setting as the mask spells it, if it is a date.
fn masked(value: &Setting, mask: &Mask) -> Option<Setting> {
    let plain = value.text.as_deref().filter(|_| value.data_type.as_ref().is_some_and(DataType::is_date))?;
    let moment = Moment::parse(plain, None).ok()?;
    let mut text = String::new();
    mask.write(i64::from(moment.days) * MICROS_PER_DAY + moment.nanos / 1000, &mut text);
    Some(Setting { text: Some(text), ..value.clone() })
}

/// The path as a pattern, if the operator's own parts make it one.
pub fn as_glob(pieces: &[Piece]) -> Option<String> {
    let is_glob = pieces.iter().any(|piece| matches!(piece, Piece::Own(text) if text.contains(['*', '?', '['])));
    let spell = |piece: &Piece| match piece {
        Piece::Data { text, .. } => glob::Pattern::escape(text),
        other => other.text().into(),
    };
    is_glob.then(|| pieces.iter().map(spell).collect())
}
