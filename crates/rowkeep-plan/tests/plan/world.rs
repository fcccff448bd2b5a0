//! A probe with fixed answers: every file has the columns `id`, `kind` and `amount`, and so has every table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rowkeep_core::{
    Catalogue, Column, DataType, DatabaseKind, Field, Quotes, Result, Setting, SqlDialect, Table, TableName, bail,
};
use rowkeep_job::{Copybook, Document, Format, SourceSpec, TargetSpec};
use rowkeep_plan::*;

const COLUMNS: [(&str, DataType); 3] =
    [("id", DataType::BIGINT), ("kind", DataType::TEXT), ("amount", DataType::Decimal { precision: 10, scale: 2 })];

/// Plans a mapping, which may use the connections `dw` and `other`. Its mistakes come as their messages.
pub fn try_plan(mapping: &str) -> Result<Plan, Vec<String>> {
    let indented: String = mapping.lines().map(|line| format!("    {line}\n")).collect();
    let text = format!("version: 1\nconnections: {{ dw: one, other: two }}\nmappings:\n  m:\n{indented}");
    let document = Document::parse("job.yaml", &text);
    assert!(document.problems.is_empty(), "{}", document.report(&document.problems, false));
    let folders = ["$PMBadFileDir", "$PMCacheDir"];
    let invocation = Invocation {
        purpose: Purpose::Start,
        folder: Path::new("/jobs"),
        home: Path::new("/home"),
        settings: &[],
        built_in: &folders.map(|name| Setting::typed(name, DataType::TEXT, Some("/home/folder".into()))),
        has_names: true,
        saved: &BTreeMap::new(),
        now: 1_800_000_000_000_000,
    };
    let planned = rowkeep_plan::plan(&document.job.unwrap(), "m", invocation, &mut World);
    planned.map_err(|problems| problems.into_iter().map(|problem| problem.message).collect())
}

#[track_caller]
pub fn planned(mapping: &str) -> Plan {
    try_plan(mapping).unwrap_or_else(|mistakes| panic!("{mistakes:?} in\n{mapping}"))
}

/// A mapping from a file through these steps to the table `t`, which has these further keys.
pub fn chain(steps: &[&str], target: &str) -> String {
    let step = |(at, step): (usize, &&str)| format!("s{}: {{ from: s{at}, {step} }}", at + 1);
    format!(
        "sources: {{ s0: {{ file: in.csv, columns: {{ id: bigint, amount: integer }} }} }}
variables: {{ total: {{ type: bigint, keep: max }} }}
steps: {{ {} }}
targets: {{ t: {{ from: s{}, connection: dw, table: t, {target} }} }}",
        steps.iter().enumerate().map(step).collect::<Vec<_>>().join(", "),
        steps.len()
    )
}

struct World;

impl Catalogue for World {
    fn table(&mut self, name: &str) -> Result<Option<Table>> {
        let columns = COLUMNS.map(|(name, data_type)| Column::new(name, data_type));
        (name != "missing").then(|| self.draft(name, &columns, &["id".into()])).transpose()
    }

    fn table_names(&mut self) -> Result<Vec<String>> {
        Ok(vec!["t".into()])
    }

    fn draft(&mut self, name: &str, columns: &[Column], primary_key: &[String]) -> Result<Table> {
        let name = TableName { schema: None, name: name.into() };
        Ok(Table { name, columns: columns.into(), primary_key: primary_key.into(), parents: Vec::new() })
    }

    fn check_target(&mut self, _: &Table) -> Result<()> {
        Ok(())
    }

    fn describe(&mut self, _: &str) -> Result<Vec<Field>> {
        Ok(COLUMNS.map(|(name, data_type)| Field::new(name, data_type)).into())
    }
}

impl DatabaseProbe for World {
    fn is_same_database(&self, one: &str, other: &str) -> bool {
        one == other
    }

    fn connect(&mut self, _: &str, _: &str, _: bool) -> Result<Option<DatabaseKind>> {
        Ok(Some(DatabaseKind { syntax: SqlDialect::Postgres, quotes: Quotes::STANDARD, takes_several_writers: true }))
    }

    fn catalogue(&mut self, _: &str) -> &mut dyn Catalogue {
        self
    }

    fn begin_trial(&mut self, _: &str, _: &str) -> Result<()> {
        Ok(())
    }

    fn end_trial(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn first_value(&mut self, _: &str, _: &str) -> Result<Option<String>> {
        Ok(None)
    }
}

impl SourceProbe for World {
    fn read_script(&mut self, _: &Path) -> Result<String> {
        bail!("there is no such file")
    }

    fn read_copybook(&mut self, _: &Path) -> Result<Option<Copybook>> {
        bail!("there is no such file")
    }

    fn find_files(&mut self, _: &str, _: &FileSearch) -> Result<Option<Vec<String>>> {
        Ok(Some(vec!["in.csv".into()]))
    }

    fn check_source(&self, _: &SourceSpec) -> Result<()> {
        Ok(())
    }

    fn open(&mut self, _: usize, _: Opening) -> Result<FileFacts> {
        let fields = COLUMNS.map(|(name, _)| Field::new(name, DataType::TEXT)).into();
        Ok(FileFacts { fields, paths: Some(vec!["/jobs/in.csv".into()]), ..FileFacts::default() })
    }

    fn infer(&mut self, _: usize, mut columns: Vec<Inference>) -> Result<Option<Inferred>> {
        columns.iter_mut().for_each(|column| column.see_all([None].into_iter()));
        Ok(Some(Inferred { columns, first_reject: None }))
    }

    fn evidence(&mut self, _: usize, readings: &[Reading]) -> Result<BTreeMap<String, Vec<Evidence>>> {
        Ok([(",".into(), vec![Evidence::default(); readings.len()])].into())
    }
}

impl OutputProbe for World {
    fn check_target(&self, _: &TargetSpec, _: Option<Format>) -> Result<()> {
        Ok(())
    }

    fn check_destination(&self, _: &Path, _: bool) -> Result<()> {
        Ok(())
    }

    fn check_format(&mut self, _: usize, _: &FileTarget) -> Result<()> {
        Ok(())
    }

    fn check_appendable(&self, _: &Path, _: &str) -> Result<()> {
        Ok(())
    }

    fn is_among(&self, path: &Path, others: &[PathBuf]) -> bool {
        others.iter().any(|other| other == path)
    }
}
