//! The name that a new table's column gets for a header. The same rule matches later files to that table.

use rowkeep_core::{SqlDialect, names};
use xxhash_rust::xxh3::xxh3_64;

/// PostgreSQL has these in every table.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// The folded header, changed if the database can't take that. A long one ends in a hash of all of it, so it stays
/// unique wherever it stands among its likes.
pub(crate) fn for_header(header: &str, dialect: SqlDialect) -> String {
    let name = names::fold(header);
    let (length, longest) = match dialect {
        SqlDialect::Postgres if SYSTEM_COLUMNS.contains(&name.as_str()) => return name + "_2",
        SqlDialect::Postgres => (name.len(), 63),
        SqlDialect::MySql { .. } => (name.chars().count(), 64),
        SqlDialect::SqlServer => (name.encode_utf16().count(), 128),
        SqlDialect::Oracle | SqlDialect::Db2 => (name.len(), 128),
        SqlDialect::Sqlite | SqlDialect::Generic => return name,
    };
    if length <= longest {
        return name;
    }
    let ending = format!("_{:08x}", xxh3_64(name.as_bytes()) as u32);
    let start = (0..=longest - ending.len()).rev().find_map(|end| name.get(..end)).unwrap_or_default();
    start.trim_end_matches('_').to_string() + &ending
}
