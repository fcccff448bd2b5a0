//! The keys of a target that its format has taken.

use rowkeep_core::parse::{DecimalMark, Mask};
use rowkeep_core::{Column, Context, Result, bail};
use rowkeep_job::{ColumnLayout, Format, LineEnd, TargetSpec, number_marks};

use super::{OutputColumn, OutputOptions};

/// Options without their columns, and the spellings of the columns that have none of their own.
#[derive(Default)]
pub(crate) struct OutputKeys {
    pub options: OutputOptions,
    date_format: Option<String>,
    decimal: Option<DecimalMark>,
    thousands: Option<String>,
}

impl OutputKeys {
    /// Those of any file that is text.
    pub fn take_for_lines(keys: &mut TargetSpec) -> OutputKeys {
        // The engine runs these.
        keys.header_command = None;
        keys.footer_command = None;
        let options = OutputOptions { line_end: keys.line_end.take().map(LineEnd::text), ..OutputOptions::default() };
        OutputKeys { options, date_format: keys.date_format.take(), ..OutputKeys::default() }
    }

    /// Those of a text file whose fields have no spelling of their own.
    pub fn take_for_fields(keys: &mut TargetSpec) -> OutputKeys {
        let mut taken = OutputKeys::take_for_lines(keys);
        taken.options.header = keys.header.take().or(keys.header_prefix.as_ref().map(|_| true));
        taken.options.header_prefix = keys.header_prefix.take();
        taken.options.encoding = keys.encoding.take();
        taken.decimal = keys.decimal.take();
        taken.thousands = keys.thousands.take();
        taken
    }

    pub fn with_columns(self, format: Format, columns: &[(Column, ColumnLayout)]) -> Result<OutputOptions> {
        let column = |(column, layout): &(Column, ColumnLayout)| {
            self.column(format, column, layout).context(|| format!("the column {}", column.name))
        };
        Ok(OutputOptions { columns: columns.iter().map(column).collect::<Result<_>>()?, ..self.options })
    }

    fn column(&self, format: Format, column: &Column, layout: &ColumnLayout) -> Result<OutputColumn> {
        let has_own_marks = layout.decimal.is_some() || layout.thousands.is_some();
        if has_own_marks && format.keeps_numbers() || layout.date_format.is_some() && format.has_types() {
            bail!("the format {} has a spelling of its own", format.name());
        }
        if layout.on_error.is_some() {
            bail!("`on_error` is for a source's columns");
        }
        let (decimal, thousands) = match has_own_marks {
            true => number_marks(layout.decimal, layout.thousands.as_deref())?,
            false => number_marks(self.decimal, self.thousands.as_deref())?,
        };
        let mask = layout.date_format.as_ref().or(self.date_format.as_ref().filter(|_| column.data_type.is_date()));
        Ok(OutputColumn {
            column: column.clone(),
            slot: format.has_places().then(|| layout.slot()).transpose()?,
            align: layout.align,
            mask: mask.map(|mask| Mask::checked(mask)).transpose().context(|| "date_format")?,
            decimal: decimal.or(self.decimal).unwrap_or_default(),
            thousands,
        })
    }
}
