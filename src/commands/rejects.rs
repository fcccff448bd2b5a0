//! `rowkeep rejects`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rowkeep_core::{Cause, Context, Result, bail, names};
use rowkeep_store::{RejectFilter, Run, Store};

use super::{Exit, Global};
use crate::report;

const EXAMPLES: &str = "\
Examples:
  rowkeep rejects 12
  rowkeep rejects 12 --cause duplicate-key --all
  rowkeep rejects 12 --out rejects.jsonl";

/// Show or export a run's rejects with their reasons
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Rejects {
    /// The run's number
    run: u64,
    /// Only rejects whose first fault has one of these causes; sql-error stands for the database's
    #[arg(long, value_delimiter = ',')]
    cause: Vec<String>,
    /// Only the rejects of this stage
    #[arg(long)]
    stage: Option<String>,
    /// Show every reject in the table, not the first few of each group
    #[arg(long)]
    all: bool,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// [default: by the extension of --out, else table]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Jsonl,
    /// One JSON list, as under --json
    Json,
}

impl Rejects {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let (store, run) = global.find_run(self.run)?;
        let filter = self.filter(&run)?;
        let extension = self.out.as_ref().and_then(|out| Format::from_str(out.extension()?.to_str()?, true).ok());
        let format = self.format.or(extension).unwrap_or(if global.json { Format::Json } else { Format::Table });
        let write = |out: &mut dyn Write| match format {
            Format::Table => report::reject_table(out, &store, &run, &filter, self.all || self.out.is_some()),
            Format::Jsonl => {
                write_json(out, &store, &run, &filter, "\n").and_then(|any| Ok(out.write_all(&b"\n"[..any.into()])?))
            }
            Format::Json => {
                out.write_all(b"[")?;
                write_json(out, &store, &run, &filter, ",\n")?;
                Ok(out.write_all(b"]\n")?)
            }
        };
        match &self.out {
            None => report::print(write)?,
            Some(path) => {
                console::set_colors_enabled(false);
                let save = || -> Result<()> {
                    let mut file = BufWriter::new(File::create(path)?);
                    write(&mut file)?;
                    Ok(file.flush()?)
                };
                save().context(|| format!("can't write {}", path.display()))?;
                if global.json {
                    report::print_json(&serde_json::json!({ "run": run.number, "files": [path] }))?;
                }
            }
        }
        Ok(Exit::Clean)
    }

    fn filter(&self, run: &Run) -> Result<RejectFilter> {
        let causes = self.cause.iter().map(|name| Cause::group(name)).collect::<Result<Vec<_>>>()?.concat();
        let stages: Vec<&str> = run.ledger.stages.iter().map(|stage| stage.name.as_str()).collect();
        let stage = match self.stage.as_deref().map(|name| (name, names::position(name, stages.iter().copied()))) {
            Some((name, None)) => bail!("run {} has no stage '{name}'; it has {}", run.number, stages.join(", ")),
            found => found.and_then(|(_, at)| at),
        };
        Ok(RejectFilter { causes, stage, ..RejectFilter::default() })
    }
}

/// Writes the rejects with `separator` between them, and says whether there were any.
fn write_json(out: &mut dyn Write, store: &Store, run: &Run, filter: &RejectFilter, separator: &str) -> Result<bool> {
    let mut any = false;
    store.each_reject(run.number, filter, |reject| {
        if std::mem::replace(&mut any, true) {
            out.write_all(separator.as_bytes())?;
        }
        Ok(serde_json::to_writer(&mut *out, &reject.view(run))?)
    })?;
    Ok(any)
}
