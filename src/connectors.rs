//! Chooses the driver or format for an address or a file name.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rowkeep_core::fix::Correction;
use rowkeep_core::{Cause, Column, Context, Database, Error, Fault, FileWriter, Operation, Result, Source, bail};
use rowkeep_db::Address;
use rowkeep_files::{DelimitedOptions, Input};
use rowkeep_job::{Format as SourceFormat, SourceSpec};
use rowkeep_plan::{Connectors, Passes, SourcePins};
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
        let opened = |name: &String| {
            let input = input(name, folder);
            match passes == Passes::Two && !input.is_repeatable() {
                true => self.spooled(input).context(|| format!("can't read {name}")),
                false => Ok(input),
            }
        };
        let (inputs, options) = (spec.file.iter().map(opened).collect::<Result<Vec<_>>>()?, options(spec, expected));
        match spec.format() {
            SourceFormat::Delimited => rowkeep_files::read_delimited(&inputs, &options),
            SourceFormat::Bad => rowkeep_files::read_bad(&inputs, &options),
        }
    }

    fn source_files(&self, spec: &SourceSpec, folder: &Path) -> Option<Vec<PathBuf>> {
        spec.file
            .iter()
            .map(|name| Some(input(name, folder)).filter(Input::is_repeatable).map(|input| input.path))
            .collect()
    }

    fn split_record(
        &self,
        spec: &SourceSpec,
        pins: &SourcePins,
        file: &str,
        record: &str,
    ) -> Result<(Operation, Vec<Option<String>>), Fault> {
        let fields: Vec<String> = pins.fields.iter().map(|field| field.name.clone()).collect();
        match (spec.format(), pins.headers.iter().find(|header| header.file == file)) {
            (SourceFormat::Bad, _) => rowkeep_files::split_bad_record(record, fields.len()),
            (_, Some(header)) => {
                Ok((Operation::Insert, rowkeep_files::split_record(record, header, &fields, &options(spec, &[]))?))
            }
            (_, None) => Err(Fault::new(
                Cause::MalformedRecord,
                "the layout of its pipe is unknown; fill in the columns instead",
            )),
        }
    }

    fn read_fixes(&self, path: &Path, columns: &[String]) -> Result<Vec<Correction>> {
        rowkeep_files::read_fixes(&Input { name: path.display().to_string(), path: path.into() }, columns)
    }

    fn without_password(&self, text: &str) -> String {
        address(text).map(|address| address.to_string()).unwrap_or_default()
    }

    fn place_of(&self, text: &str, folder: &Path) -> Option<String> {
        Some(address(text).ok()?.relative_to(folder).to_string())
    }

    fn connect(&self, text: &str, folder: &Path, may_create: bool) -> Result<Box<dyn Database>> {
        address(text)?.relative_to(folder).connect(may_create)
    }

    fn is_typed_file(&self, path: &Path) -> Result<bool> {
        Ok(Format::of_target(path)? == Format::Parquet)
    }

    fn write_file(&self, path: &Path, file: File, columns: &[Column], append: bool) -> Result<Box<dyn FileWriter>> {
        match (Format::of_target(path)?, append) {
            (Format::Csv, false) => rowkeep_files::write_csv(file, columns),
            (Format::Csv, true) => rowkeep_files::extend_csv(path, file, columns),
            (Format::Parquet, false) => rowkeep_files::write_parquet(file, columns),
            (Format::Parquet, true) => rowkeep_files::extend_parquet(path, file, columns),
        }
    }
}

/// An address that must be a database's.
pub fn address(text: &str) -> Result<Address> {
    Address::parse(text)?
        .ok_or_else(|| Error::new("a database is postgres://…, sqlite:PATH, or a file that ends in .db or .sqlite"))
}

fn input(name: &str, folder: &Path) -> Input {
    Input { name: name.into(), path: if name == "-" { name.into() } else { folder.join(name) } }
}

fn options(spec: &SourceSpec, expected: &[String]) -> DelimitedOptions {
    DelimitedOptions {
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
    }
}
