//! Writing JSON Lines.

use std::sync::Arc;

use rowkeep_core::fit::{Nesting, Room};
use rowkeep_core::{FileFormat, Result, Value, Values, bail};

use crate::output::{OutputColumn, OutputOptions, RecordWriter, TextFormat};

/// An object per row, with every key. Numbers have all their digits; JSON and lists are nested;
/// whatever JSON has no type for is a string.
pub fn jsonl_format(options: &OutputOptions) -> Result<Arc<dyn FileFormat>> {
    let line_end = options.line_end.unwrap_or("\n");
    if line_end.is_empty() {
        bail!("JSON Lines need a line end");
    }
    let keyed = |column: &OutputColumn| Ok((serde_json::to_string(column.name())? + ":", column.clone()));
    let columns = options.columns.iter().map(keyed).collect::<Result<_>>()?;
    let room = |it: &OutputColumn| it.column.data_type.is_list().then(|| Arc::new(Nesting::Json) as Arc<dyn Room>);
    let records = JsonRecords { columns, line_end, scratch: String::new() };
    Ok(Arc::new(TextFormat {
        header: Vec::new(),
        line_end: line_end.into(),
        record_bytes: None,
        rooms: options.columns.iter().map(room).collect(),
        records,
    }))
}

#[derive(Clone)]
struct JsonRecords {
    columns: Vec<(String, OutputColumn)>,
    line_end: &'static str,
    scratch: String,
}

impl RecordWriter for JsonRecords {
    fn write(&mut self, columns: &[Values], row: usize, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        for (at, ((key, column), values)) in self.columns.iter().zip(columns).enumerate() {
            out.extend((at > 0).then_some(b','));
            out.extend(key.as_bytes());
            let value = values.get(row);
            let text = if value.is_null() { "null" } else { column.spelled(value, &mut self.scratch) };
            // NaN and Infinity are no numbers in JSON.
            let is_number = column.column.data_type.is_number() && text.ends_with(|last: char| last.is_ascii_digit());
            if is_number || matches!(value, Value::Null | Value::Boolean(_)) {
                out.extend(text.as_bytes());
            } else if column.column.data_type.is_json() || column.column.data_type.is_list() {
                // JSON has line breaks only between its tokens.
                text.trim_ascii().split(['\n', '\r']).for_each(|line| out.extend(line.as_bytes()));
            } else {
                serde_json::to_writer(&mut *out, text)?;
            }
        }
        out.push(b'}');
        out.extend(self.line_end.as_bytes());
        Ok(())
    }
}
