//! Inserts rows by `LOAD DATA LOCAL`, or by statements of many rows.

use rowkeep_core::DataType;

use super::catalogue::Oddities;
use super::errors::{Objection, Verdict};
use super::target::{Target, send_in_pieces, send_strictly};
use super::{DIALECT, MySql, spelling};
use crate::driver::Rows;
use crate::shape::Shape;

/// Fewer rows go faster in a statement, which also gives a refusal its true cause.
const FEWEST_ROWS_TO_LOAD: usize = 128;
const BYTES_PER_LOAD: usize = 8 << 20;
/// The server, or a proxy before it, doesn't allow local loading.
const LOADING_IS_OFF: [u16; 3] = [1148, 3948, 4166];

pub fn load_statement(shape: &Shape, oddities: &Oddities) -> String {
    let mut fields = Vec::new();
    let mut conversions = Vec::new();
    for (place, column) in shape.columns.iter().enumerate() {
        let name = DIALECT.quote(&column.name);
        let variable = format!("@rowkeep_{place}");
        let conversion = match column.data_type {
            DataType::Binary => Some(format!("UNHEX({variable})")),
            // The type would take digits for bytes.
            _ if oddities.bit_columns.contains(&column.name) => Some(format!("CAST({variable} AS UNSIGNED)")),
            _ => None,
        };
        conversions.extend(conversion.iter().map(|conversion| format!("{name} = {conversion}")));
        fields.push(if conversion.is_some() { variable } else { name });
    }
    let set = if conversions.is_empty() { String::new() } else { format!(" SET {}", conversions.join(", ")) };
    let table = DIALECT.quote_table(&shape.table);
    let fields = fields.join(", ");
    format!("LOAD DATA LOCAL INFILE 'rowkeep' INTO TABLE {table} CHARACTER SET utf8mb4 ({fields}){set}")
}

pub fn insert(db: &mut MySql, target: &Target, mut rows: Rows) -> Verdict<()> {
    while let Some(statement) = &target.load
        && db.loads_local
        && rows.positions.len() >= FEWEST_ROWS_TO_LOAD
    {
        let (file, count) = file_of(rows, db.longest_statement);
        if count == 0 {
            break;
        }
        match db.upload(statement, file.into_bytes()) {
            // A local load turns errors into warnings, and then clamps, cuts or skips.
            Ok(done) if done.iter().all(|done| done.warnings == 0 && done.rows == count as u64) => {
                rows.positions = &rows.positions[count..];
            }
            Ok(_) => return Ok(Err(Objection::unlisted_warnings())),
            Err(mysql::Error::MySqlError(error)) if LOADING_IS_OFF.contains(&error.code) => db.loads_local = false,
            Err(error) => return Objection::of(error).map(Err),
        }
    }
    let write = |position, out: &mut String| {
        for (place, column) in rows.columns.iter().enumerate() {
            out.push(if place == 0 { '(' } else { ',' });
            spelling::literal(column.get(position), out);
        }
        out.push(')');
    };
    send_in_pieces(db, [&target.insert, ","], rows.positions, write, |db, sql| Ok(send_strictly(db, sql)?.map(drop)))
}

/// The first of the rows as a file, and how many they are. It ends before a row that may be too long for a
/// statement, so that its fate doesn't depend on the way it is sent.
fn file_of(rows: Rows, longest_statement: usize) -> (String, usize) {
    let mut file = String::new();
    let mut count = 0;
    for &position in rows.positions {
        let start = file.len();
        for column in rows.columns {
            spelling::field(column.get(position), &mut file);
            file.push('\t');
        }
        file.pop();
        file.push('\n');
        if file.len() - start > longest_statement / 2 {
            file.truncate(start);
            break;
        }
        count += 1;
        if file.len() >= BYTES_PER_LOAD {
            break;
        }
    }
    (file, count)
}
