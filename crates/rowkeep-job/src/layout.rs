//! A column's place and spelling in a file, and laying out a fixed-width record from those.

use rowkeep_core::parse::DecimalMark;
use rowkeep_core::picture::{Align, LONGEST_RECORD, Picture, Sign, Slot, Usage, VaryingTable};
use rowkeep_core::{Context, Result, bail, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnList, ColumnSpec, Definition};

pub(crate) const MOST_COLUMNS: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnLayout {
    /// Its type, perhaps with `not null`. A picture has one of its own.
    #[serde(rename = "type")]
    pub definition: Option<Definition>,
    /// Its first byte, from 1; by default the one after the column before.
    #[schemars(range(min = 1))]
    pub at: Option<usize>,
    /// In bytes.
    #[schemars(range(min = 1))]
    pub width: Option<usize>,
    /// A COBOL picture such as `S9(7)V99`, in place of `width`.
    pub picture: Option<String>,
    /// `display` (the default), `packed` or `binary`, or their COBOL names; in a source also `comp-1` and `comp-2`.
    pub usage: Option<String>,
    /// Where a zoned number has its sign; over its last digit by default.
    pub sign: Option<Sign>,
    /// Repeats the column, as `name_1`, `name_2` and so on.
    #[schemars(range(min = 1))]
    pub occurs: Option<usize>,
    /// In a source: `null` makes NULL of a value that can't be read.
    pub on_error: Option<OnError>,
    /// A mask such as `DD/MM/YYYY`.
    pub date_format: Option<String>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// What sets off thousands.
    pub thousands: Option<String>,
    /// In a fixed-width target; numbers go right by default, and all else left.
    pub align: Option<Align>,
    /// The tables of a copybook that have as many items as this column says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub counts: Vec<VaryingTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    Reject,
    Null,
}

impl ColumnLayout {
    fn has_place(&self) -> bool {
        let is_float = self.usage.as_deref().is_some_and(|usage| Usage::named(usage).is_ok_and(Usage::is_float));
        is_float || self.at.is_some() || self.width.is_some() || self.picture.is_some() || self.occurs.is_some()
    }

    fn parsed_picture(&self) -> Result<Option<Picture>> {
        let usage = self.usage.as_deref().map(Usage::named).transpose()?;
        match &self.picture {
            None if usage.is_some_and(Usage::is_float) && self.sign.is_none() => Ok(usage.map(Picture::float)),
            Some(picture) => Picture::parse(picture, usage.unwrap_or_default(), self.sign).map(Some),
            None if usage.is_some() || self.sign.is_some() => bail!("`usage` and `sign` need a `picture`"),
            None => Ok(None),
        }
    }

    /// Its place, once its list has been laid out.
    pub fn slot(&self) -> Result<Slot> {
        let picture = self.parsed_picture()?;
        let width = match (self.width, picture.map(|picture| picture.width())) {
            (Some(given), Some(own)) if given != own => {
                bail!("its width is {given}, but its picture takes {own} bytes")
            }
            (Some(width @ 1..), _) | (None, Some(width @ 1..)) => width,
            _ => bail!("it needs a `width` or a `picture`"),
        };
        let digits = if let Some(Picture::Number(digits)) = picture { Some(digits) } else { None };
        Ok(Slot { start: self.at.unwrap_or(1).saturating_sub(1), width, digits })
    }
}

impl ColumnList {
    /// Whether it describes a fixed-width record.
    pub fn has_places(&self) -> bool {
        self.0.iter().any(|column| column.layout.has_place())
    }

    /// Each repetition as a column of its own, each with its `at`, and each picture's number with its type.
    pub fn laid_out(&self) -> Result<ColumnList> {
        let mut columns = Vec::new();
        let mut next = 0;
        let mut seen = std::collections::HashSet::new();
        for column in &self.0 {
            let ColumnSpec { name, layout, .. } = column;
            let slot = layout.slot().context(|| format!("the column {name}"))?;
            let own_type = slot.digits.map(|digits| Picture::Number(digits).data_type());
            next = layout.at.map_or(next, |_| slot.start);
            for nth in 1..=layout.occurs.unwrap_or(1) {
                let name = layout.occurs.map_or(name.clone(), |_| format!("{name}_{nth}"));
                if next.saturating_add(slot.width) > LONGEST_RECORD || columns.len() == MOST_COLUMNS {
                    bail!("with {name}, the record passes 16 MiB or {} columns", names::grouped(MOST_COLUMNS as u64));
                }
                if !seen.insert(names::fold(&name)) {
                    bail!("the column '{name}' is listed twice");
                }
                columns.push(ColumnSpec {
                    name,
                    data_type: column.data_type.clone().or(own_type.clone()),
                    layout: ColumnLayout { at: Some(next + 1), occurs: None, ..layout.clone() },
                    ..column.clone()
                });
                next += slot.width;
            }
        }
        Ok(ColumnList(columns))
    }
}

/// The decimal mark that is given or follows from `thousands`, and the character of those.
pub fn number_marks(
    decimal: Option<DecimalMark>,
    thousands: Option<&str>,
) -> Result<(Option<DecimalMark>, Option<char>)> {
    let (implied, thousands) = match thousands {
        None | Some("" | "none") => return Ok((decimal, None)),
        Some(",") => (Some(DecimalMark::Point), ','),
        Some(".") => (Some(DecimalMark::Comma), '.'),
        Some(" ") => (decimal, ' '),
        Some("'") => (decimal, '\''),
        Some(other) => bail!("`thousands` is a comma, a point, a blank, an apostrophe or none, not '{other}'"),
    };
    if decimal.is_some() && decimal != implied {
        bail!("`decimal` and `thousands` are the same character");
    }
    Ok((implied, Some(thousands)))
}
