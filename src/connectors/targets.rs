//! A file target's keys as the options of its format's writer.

use std::path::Path;
use std::sync::Arc;

use rowkeep_core::parse::Mask;
use rowkeep_core::{Column, Context, FileFormat, Result, bail};
use rowkeep_files::{OutputColumn, OutputOptions};
use rowkeep_job::{ColumnLayout, Format, LineEnd, Quoting, TargetSpec, number_marks};

pub fn format(spec: &TargetSpec, path: &Path, columns: &[(Column, ColumnLayout)]) -> Result<Arc<dyn FileFormat>> {
    let format = spec.format(path)?;
    let column = |(column, layout): &(Column, ColumnLayout)| {
        output_column(spec, format, column, layout).context(|| format!("the column {}", column.name))
    };
    let is_tsv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
    let options = OutputOptions {
        columns: columns.iter().map(column).collect::<Result<_>>()?,
        delimiter: spec.delimiter.clone().or(is_tsv.then(|| "\t".into())),
        quote: spec.quote.clone(),
        quoting: match spec.quoting {
            Quoting::Needed => rowkeep_files::Quoting::Needed,
            Quoting::Text => rowkeep_files::Quoting::Text,
            Quoting::Never => rowkeep_files::Quoting::Never,
        },
        header: spec.header.or(spec.header_prefix.as_ref().map(|_| true)),
        header_prefix: spec.header_prefix.clone(),
        null: spec.null.clone(),
        null_character: spec.null_character.clone(),
        null_repeats: spec.null_repeats,
        encoding: spec.encoding.clone(),
        line_end: spec.line_end.map(LineEnd::text),
        record_length: spec.record_length,
    };
    match format {
        Format::Delimited => rowkeep_files::delimited_format(&options),
        Format::Fixed => rowkeep_files::fixed_format(&options),
        Format::Jsonl => rowkeep_files::jsonl_format(&options),
        Format::Parquet => {
            Ok(rowkeep_files::parquet_format(&options.columns.into_iter().map(|it| it.column).collect::<Vec<_>>()))
        }
        Format::Bad | Format::Xlsx => bail!("the format {} can be read, but not written", format.name()),
    }
}

fn output_column(spec: &TargetSpec, format: Format, column: &Column, layout: &ColumnLayout) -> Result<OutputColumn> {
    let has_own_marks = layout.decimal.is_some() || layout.thousands.is_some();
    if has_own_marks && matches!(format, Format::Jsonl | Format::Parquet)
        || layout.date_format.is_some() && format == Format::Parquet
    {
        bail!("the format {} has a spelling of its own", format.name());
    }
    if layout.on_error.is_some() {
        bail!("`on_error` is for a source's columns");
    }
    let (decimal, thousands) = match has_own_marks {
        true => number_marks(layout.decimal, layout.thousands.as_deref())?,
        false => number_marks(spec.decimal, spec.thousands.as_deref())?,
    };
    let mask = layout.date_format.as_ref().or(spec.date_format.as_ref().filter(|_| column.data_type.is_date()));
    Ok(OutputColumn {
        column: column.clone(),
        slot: (format == Format::Fixed).then(|| layout.slot()).transpose()?,
        align: layout.align,
        mask: mask.map(|mask| Mask::checked(mask)).transpose().context(|| "date_format")?,
        decimal: decimal.or(spec.decimal).unwrap_or_default(),
        thousands,
    })
}
