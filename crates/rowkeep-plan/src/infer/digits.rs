//! The size of a column's numbers.

use rowkeep_core::parse::{DecimalMark, Number, plain_number};
use rowkeep_core::{DataType, SqlDialect};

/// Up to so many digits, a decimal costs no database anything.
const FLOAT_DIGITS: i32 = 15;
/// Tomorrow's values may have this many more whole digits than today's.
const SPARE_DIGITS: i32 = 4;
const MONEY_DECIMALS: i32 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Digits {
    whole: i32,
    pub decimals: i32,
    /// `None` until there is a value.
    fewest_decimals: Option<i32>,
    beyond_bigint: bool,
    exponent: bool,
    significant: usize,
}

impl Digits {
    /// With room for one more value, unless it is no number or its spelling would be lost: `007`, `+4712345678`.
    pub fn widened(self, text: &str, mark: DecimalMark, may_be_code: bool) -> Option<Digits> {
        if matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+' | b'(', ..] | [.., b'-']) {
            return None;
        }
        if let Some((digits, decimals)) = plain_number(text, mark) {
            let length = digits.unsigned_abs().checked_ilog10().map_or(0, |log| log as i32 + 1);
            let decimals = i32::from(decimals);
            let significant = length as usize;
            return Some(self.union(Digits {
                whole: length - decimals,
                decimals,
                fewest_decimals: Some(decimals),
                significant,
                ..Digits::default()
            }));
        }
        // Codes such as `12E45`, `123 456 789` and `192.168.100.200` are not numbers unless something more says so.
        let exponent = text.contains(['e', 'E']);
        let is_code = exponent || text.contains(' ') || text.matches('.').count() > 1;
        if may_be_code && is_code && !text.contains([mark.symbol(), '+', '-']) {
            return None;
        }
        let number = Number::parse(text, mark)?;
        Some(self.union(Digits {
            whole: number.whole_digits(),
            decimals: number.written_decimals(),
            fewest_decimals: Some(number.written_decimals()),
            beyond_bigint: number.scaled(0).is_none_or(|whole| i64::try_from(whole).is_err()),
            exponent,
            significant: number.significant_digits(),
        }))
    }

    /// With room for a value that had a currency or percent sign. That shows that it is no code, however it is spelled.
    pub fn widened_by_amount(self, text: &str, mark: DecimalMark, is_fraction: bool) -> Option<Digits> {
        let number = Number::parse(text, mark).filter(|_| !text.contains(['e', 'E']))?;
        let mut own = Digits::default().widened(&number.to_string(), DecimalMark::Point, false)?;
        own.decimals += if is_fraction { 2 } else { 0 };
        own.fewest_decimals = Some(own.decimals);
        Some(self.union(own))
    }

    pub fn union(self, other: Digits) -> Digits {
        Digits {
            whole: self.whole.max(other.whole),
            decimals: self.decimals.max(other.decimals),
            fewest_decimals: self.fewest_decimals.into_iter().chain(other.fewest_decimals).min(),
            beyond_bigint: self.beyond_bigint || other.beyond_bigint,
            exponent: self.exponent || other.exponent,
            significant: self.significant.max(other.significant),
        }
    }

    pub fn data_type(self, dialect: Option<SqlDialect>) -> DataType {
        let precision = self.whole + self.decimals;
        if self.decimals == 0 && !self.beyond_bigint {
            DataType::BIGINT
        } else if precision <= DataType::MAX_PRECISION.into() {
            self.roomy(dialect)
        } else if self.exponent && self.significant <= 17 && self.whole.max(self.decimals) < 300 {
            DataType::Double
        } else {
            DataType::TEXT
        }
    }

    /// An exact type with room for larger values than those at hand.
    fn roomy(self, dialect: Option<SqlDialect>) -> DataType {
        let needed = self.whole + self.decimals;
        let wanted =
            (self.whole.max(1) + SPARE_DIGITS + self.decimals).clamp(FLOAT_DIGITS, DataType::MAX_PRECISION.into());
        // Measurements have as many decimals as each happens to need, and tomorrow's may need more.
        let is_measured = self.decimals > MONEY_DECIMALS && self.fewest_decimals != Some(self.decimals);
        match dialect {
            Some(SqlDialect::Postgres) if is_measured => DataType::Numeric { limits: None },
            // SQLite holds a wider decimal as text, and any narrower one as a double.
            Some(SqlDialect::Sqlite) if needed <= FLOAT_DIGITS && wanted > FLOAT_DIGITS => {
                let has_room = FLOAT_DIGITS - self.decimals > self.whole.max(1) + 1;
                if has_room { DataType::exact(FLOAT_DIGITS as u16, self.decimals as i16) } else { DataType::Double }
            }
            _ => DataType::exact(wanted as u16, self.decimals as i16),
        }
    }
}
