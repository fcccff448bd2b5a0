//! Lines of PowerCenter's reject file: the row's indicator, then each value followed by its own.

use rowkeep_core::{Cause, Value};
use rowkeep_plan::Conversion;

use crate::parcel::Rejected;

pub(super) fn write_line(columns: &[Conversion], rejected: &Rejected, out: &mut String) {
    let first_of_three = match rejected.reject.cause() {
        Cause::RolledBack => b'4',
        Cause::PartlyCommitted => b'7',
        _ => b'0',
    };
    out.push(char::from(first_of_three + rejected.reject.operation as u8));
    out.push_str(",D");
    for column in columns {
        let (indicator, value) = cell(column, rejected);
        out.push(',');
        match value.as_deref() {
            Some(text) if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) => {
                out.extend(["\"", &text.replace('"', "\"\""), "\""]);
            }
            text => out.push_str(text.unwrap_or_default()),
        }
        out.extend([',', indicator]);
    }
    out.push('\n');
}

/// A column's indicator, and its value uncut.
fn cell(column: &Conversion, rejected: &Rejected) -> (char, Option<String>) {
    let Rejected { reject, cuts, computed, .. } = rejected;
    let received = column.field.and_then(|field| reject.values.iter().flatten().chain(computed).nth(field)?.as_deref());
    let Some(text) = received.and_then(|text| column.fitter.plain_text(Value::Text(text))) else { return ('N', None) };
    let name = Some(column.fitter.column.name.as_str());
    let fault = reject.faults.iter().chain(cuts).find(|fault| fault.column.as_deref() == name);
    (indicator(fault.map(|fault| fault.cause)), Some(text))
}

/// The indicator of a value that isn't NULL, by what is wrong with it.
pub(super) fn indicator(cause: Option<Cause>) -> char {
    match cause {
        Some(Cause::TooLong) => 'T',
        Some(Cause::Overflow | Cause::NotANumber | Cause::NotADate | Cause::InvalidValue) => 'O',
        _ => 'D',
    }
}
