//! Chooses the driver or format for an address or a file name.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;

use rowkeep_core::{Column, Context, Database, FileWriter, Result, Source, bail};
use rowkeep_db::Address;
use rowkeep_files::{DelimitedOptions, Input};
use rowkeep_job::SourceSpec;
use rowkeep_plan::{Connectors, Passes};
use tempfile::NamedTempFile;

#[derive(Default)]
pub struct AllConnectors {
    /// Copies of the pipes that are read twice, by name.
    spools: Mutex<HashMap<String, NamedTempFile>>,
}

#[derive(PartialEq)]
enum Format {
    Csv,
    Parquet,
}

impl Format {
    fn of_target(path: &Path) -> Result<Format> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" => Ok(Format::Csv),
            "parquet" => Ok(Format::Parquet),
            _ => bail!(
                "can't tell what {} is; a destination is postgres://…, sqlite:PATH, or a file that ends in .db, \
                 .sqlite, .parquet or .csv",
                path.file_name().unwrap_or_default().display()
            ),
        }
    }
}

impl AllConnectors {
    fn spooled(&self, input: Input) -> Result<Input> {
        let mut spools = self.spools.lock().expect("no holder panics");
        if !spools.contains_key(&input.name) {
            let mut pipe: Box<dyn Read> =
                if input.name == "-" { Box::new(io::stdin()) } else { Box::new(File::open(&input.path)?) };
            let mut spool = NamedTempFile::with_suffix(input.path.file_name().unwrap_or_default())?;
            io::copy(&mut pipe, &mut spool)?;
            spools.insert(input.name.clone(), spool);
        }
        Ok(Input { path: spools[&input.name].path().into(), name: input.name })
    }
}

impl Connectors for AllConnectors {
    fn open_source(
        &self,
        spec: &SourceSpec,
        folder: &Path,
        expected: &[String],
        passes: Passes,
    ) -> Result<Box<dyn Source>> {
        let input = |name: &String| {
            let input = Input { name: name.clone(), path: if name == "-" { name.into() } else { folder.join(name) } };
            match passes == Passes::Two && !input.is_repeatable() {
                true => self.spooled(input).context(|| format!("can't read {name}")),
                false => Ok(input),
            }
        };
        let options = DelimitedOptions {
            delimiter: spec.delimiter.clone(),
            quote: spec.quote.clone(),
            escape: spec.escape.clone(),
            skip: spec.skip,
            no_header: spec.no_header,
            null: spec.null.clone(),
            encoding: spec.encoding.clone(),
            max_record: spec.max_record,
            expected: expected.to_vec(),
            ignore_extra: spec.ignore_extra,
            chunk_bytes: None,
        };
        rowkeep_files::read_delimited(&spec.file.iter().map(input).collect::<Result<Vec<_>>>()?, &options)
    }

    fn connect(&self, address: &str, folder: &Path, may_create: bool) -> Result<Box<dyn Database>> {
        match Address::parse(address)? {
            Some(address) => address.relative_to(folder).connect(may_create),
            None => bail!("a connection is postgres://…, sqlite:PATH, or a file that ends in .db or .sqlite"),
        }
    }

    fn is_typed_file(&self, path: &Path) -> Result<bool> {
        Ok(Format::of_target(path)? == Format::Parquet)
    }

    fn write_file(&self, path: &Path, file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
        match Format::of_target(path)? {
            Format::Csv => rowkeep_files::write_csv(file, columns),
            Format::Parquet => rowkeep_files::write_parquet(file, columns),
        }
    }
}
