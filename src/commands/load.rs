//! `rowkeep load`: turns its flags into a mapping with one source and one target.

use std::path::Path;

use clap::{Args, ValueHint};
use rowkeep_core::{Result, Truncation, bail};
use rowkeep_db::Address;
use rowkeep_engine::Request;
use rowkeep_job::{ColumnList, Job, Mapping, TargetSpec};

use super::execution::Execution;
use super::flags::{ErrorFlags, ReadingFlags, one_of, parsed};
use super::{Exit, Global};

const EXAMPLES: &str = "\
Examples:
  rowkeep load orders.csv postgres://host/db --table orders
  rowkeep load 2026-*.csv.gz shop.db --table orders --create
  rowkeep load orders.csv shop.db --table orders --truncate --abort-percent 5
  rowkeep load orders.csv orders.parquet --columns 'id bigint not null, amount decimal(10,2)'";

const MAPPING: &str = "load";
const CONNECTION: &str = "destination";

/// Load files into a table or a file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Load {
    /// Delimited files, also as .gz or .zst; - is standard input
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<String>,
    /// postgres://…, sqlite:PATH, or a file that ends in .db, .sqlite, .parquet or .csv
    #[arg(value_name = "DEST", value_hint = ValueHint::FilePath)]
    destination: String,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    errors: ErrorFlags,
    /// The reject file [default: BadFiles/<table>.bad in the home]
    #[arg(long, value_name = "FILE", help_heading = "Bad rows", value_hint = ValueHint::FilePath)]
    bad_file: Option<String>,
    #[command(flatten)]
    execution: Execution,
}

#[derive(Args)]
#[command(next_help_heading = "Target")]
struct TargetFlags {
    /// The table, with or without its schema [default: the first file's name]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Create the table if it is missing, with types from --columns or else from the whole input
    #[arg(long)]
    create: bool,
    /// The columns to write, as in "id bigint not null, amount decimal(10,2)"
    #[arg(long, value_name = "LIST", value_parser = parsed::<ColumnList>)]
    columns: Option<ColumnList>,
    /// Refuse a file that lacks any of the table's columns
    #[arg(long)]
    all_columns: bool,
    /// Empty the table first, inside the load's transaction
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "truncate")]
    #[arg(value_parser = one_of::<Truncation>(&["truncate", "delete"]))]
    truncate: Option<Truncation>,
    /// Fail if fewer rows are applied [default: 1 under --truncate]
    #[arg(long, value_name = "N")]
    min_rows: Option<u64>,
    /// Statements to run before the first row, inside the transaction
    #[arg(long, value_name = "SQL|@FILE", allow_hyphen_values = true)]
    pre_sql: Option<String>,
    /// Statements to run after the last row, inside the transaction
    #[arg(long, value_name = "SQL|@FILE", allow_hyphen_values = true)]
    post_sql: Option<String>,
}

impl Load {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let Load { files, destination, target, reading, errors, bad_file, execution } = self;
        // A database among the files would be named, with its password, in an error or in the run's title.
        if files.iter().any(|file| file.contains("://")) {
            bail!("the files come first and the database last: rowkeep load FILE... DEST");
        }
        let mut job = Job { version: Job::VERSION, ..Job::default() };
        let mut spec = TargetSpec {
            columns: target.columns,
            create: target.create,
            ignore_extra: Some(reading.ignore_extra),
            all_columns: target.all_columns,
            truncate: target.truncate,
            min_rows: target.min_rows,
            pre_sql: target.pre_sql,
            post_sql: target.post_sql,
            bad_file,
            ..TargetSpec::default()
        };
        let (name, shown) = if Address::parse(&destination)?.is_some() {
            let table = match target.table {
                Some(table) => table,
                None if files[0] != "-" => stem(&files[0]),
                None => bail!("give --table, since standard input has no name to take the table's from"),
            };
            job.connections.insert(CONNECTION.into(), destination);
            (spec.connection, spec.table) = (Some(CONNECTION.into()), Some(table.clone()));
            (unqualified(&table), table)
        } else {
            refuse_as_file(&destination, &files, target.table.is_some())?;
            spec.file = Some(destination.clone());
            (stem(&destination), destination)
        };
        let title = match files.len() {
            1 => format!("load {} into {shown}", files[0]),
            count => format!("load {} and {} more into {shown}", files[0], count - 1),
        };
        spec.from = if name.eq_ignore_ascii_case("input") { "source" } else { "input" }.into();
        let mapping = Mapping {
            sources: [(spec.from.clone(), reading.into_spec(files))].into(),
            targets: [(name, spec)].into(),
            errors: errors.into_spec(),
        };
        job.mappings.insert(MAPPING.into(), mapping);
        let request = Request { title, job, mapping: MAPPING.into(), folder: std::env::current_dir()? };
        execution.carry_out(global, |engine| engine.run(&request))
    }
}

/// Guards against a forgotten DEST, which would make the last input the file to overwrite.
fn refuse_as_file(destination: &str, files: &[String], has_table: bool) -> Result<()> {
    if has_table {
        bail!("--table needs a database as the last argument, such as postgres://host/db or shop.db");
    }
    let real = |path: &str| std::fs::canonicalize(path).ok();
    if real(destination).is_some() && files.iter().any(|file| real(file) == real(destination)) {
        bail!("{destination} is both read and written; choose another destination");
    }
    Ok(())
}

/// `orders` of `in/orders.csv.gz`.
fn stem(file: &str) -> String {
    let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
    name.split('.').find(|part| !part.is_empty()).unwrap_or("output").into()
}

/// `Orders` of `sales."Orders"`.
fn unqualified(table: &str) -> String {
    match table.strip_suffix('"') {
        Some(rest) => {
            rest.rsplit_once(".\"").map_or(rest.trim_start_matches('"'), |(_, name)| name).replace("\"\"", "\"")
        }
        None => table.rsplit('.').next().unwrap_or(table).into(),
    }
}
