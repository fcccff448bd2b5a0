//! Plans a target: finds or drafts its columns, and decides how each is filled.

use std::path::PathBuf;

use rowkeep_core::fit::Fitter;
use rowkeep_core::{Column, Context, DataType, Operation, Result, Table, Writing, bail, names};
use rowkeep_job::{ColumnList, ColumnSpec, TargetSpec};

use crate::matching::Matching;
use crate::planner::Planner;
use crate::source::OpenSource;
use crate::survey::{self, Reading};
use crate::{Conversion, Destination, Purpose, TableTarget, Target, Treatment, operations};

/// What is known of a target before its input is.
pub(crate) struct Shape<'a> {
    place: Place<'a>,
    listed: Option<&'a ColumnList>,
    infers_types: bool,
}

enum Place<'a> {
    Table { connection: usize, table: Table },
    NewTable { connection: usize, name: &'a str },
    File(PathBuf),
}

impl Shape<'_> {
    pub fn known_names(&self) -> Vec<String> {
        match (self.listed, &self.place) {
            (Some(listed), _) => listed.0.iter().map(|column| column.name.clone()).collect(),
            (None, Place::Table { table, .. }) => {
                table.columns.iter().filter(|column| !column.generated).map(|column| column.name.clone()).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn needs_inference(&self) -> bool {
        self.infers_types && self.listed.is_none_or(|listed| listed.0.iter().any(|column| column.data_type.is_none()))
    }
}

impl<'a> Planner<'a> {
    pub fn shape(&mut self, name: &str, spec: &'a TargetSpec) -> Result<Shape<'a>> {
        let (place, infers_types) = match (&spec.file, &spec.connection, &spec.table) {
            (None, Some(connection), Some(name)) => {
                let connection = self.connection(connection, spec.create)?;
                let database = &mut self.databases[connection].1;
                match database.table(name)? {
                    Some(table) => (Place::Table { connection, table }, false),
                    None if spec.create => (Place::NewTable { connection, name }, true),
                    None => {
                        let hint = names::suggestion(name, database.table_names()?.iter().map(String::as_str));
                        bail!("there is no table '{name}'{hint}\n--table names the table, and --create makes it.")
                    }
                }
            }
            (Some(file), None, None) => {
                if spec.pre_sql.is_some() || spec.post_sql.is_some() {
                    bail!("--pre-sql and --post-sql need a database, and {file} is a file");
                }
                let path = self.path(file);
                let is_typed = self.site.connectors.is_typed_file(&path)?;
                if path.is_dir() || !path.parent().is_some_and(|folder| folder.is_dir()) {
                    bail!("can't write {file}: it is a folder, or its folder doesn't exist");
                }
                (Place::File(path), is_typed || spec.create)
            }
            _ => bail!("a target has either a file, or a connection and a table"),
        };
        let pinned = self.purpose.pins().and_then(|pins| pins.columns.get(name));
        let listed = pinned.filter(|_| !matches!(place, Place::Table { .. })).or(spec.columns.as_ref());
        Ok(Shape { place, listed, infers_types })
    }

    pub fn target(
        &mut self,
        name: &str,
        spec: &TargetSpec,
        shape: Shape,
        from: usize,
        source: &mut OpenSource,
    ) -> Result<Target> {
        let (mut destination, columns) = match shape.place {
            Place::Table { connection, table } => {
                let columns = chosen(&table, shape.listed)?;
                if !spec.create
                    && shape.listed.is_some_and(|listed| listed.0.iter().any(|column| column.data_type.is_some()))
                {
                    self.plan.warnings.push(format!("the types in --columns were not used, since {name} has its own"));
                }
                (self.table_target(spec, connection, table, false)?, columns)
            }
            Place::NewTable { connection, name: table } => {
                let (columns, key) = self.declared(name, shape.listed, source, names::fold)?;
                let table = self.databases[connection].1.draft(table, &columns, &key)?;
                let columns = table.columns.clone();
                (self.table_target(spec, connection, table, true)?, columns)
            }
            Place::File(path) => {
                let append = matches!(self.purpose, Purpose::Replay(_));
                (Destination::File { path, append }, self.declared(name, shape.listed, source, str::to_string)?.0)
            }
        };

        let matching =
            Matching { target: name, ignore_extra: spec.ignore_extra.unwrap_or(true), all_columns: spec.all_columns };
        let filled_by = matching.fields_of(&columns, source.fields())?;
        let sent = columns.iter().zip(&filled_by).filter(|(column, field)| field.is_some() && !column.generated);
        let sent: Vec<&str> = sent.map(|(column, _)| column.name.as_str()).collect();
        let (treatments, key) = operations::plan(spec, &mut destination, &sent, source.is_marked())?;
        if treatments == [const { Treatment::Apply(Operation::Insert) }; 3] {
            matching.check_required(&columns, &filled_by)?;
        }
        let mut conversions = Vec::new();
        for (column, field) in columns.into_iter().zip(filled_by) {
            let is_file = matches!(destination, Destination::File { .. });
            if column.generated && field.is_some() {
                self.plan.warnings.push(format!("{} is computed by the database; its input was left out", column.name));
            } else if field.is_some() || is_file {
                if field.is_none() {
                    self.plan.warnings.push(format!("the input has no {}, so that column is all NULL", column.name));
                }
                conversions.push(Conversion {
                    field,
                    is_key: key.contains(&column.name),
                    fitter: self.fitter(column, source),
                });
            }
        }
        self.settle_spellings(&mut conversions, source)?;

        let min_rows = spec.min_rows.unwrap_or(spec.truncate.is_some().into());
        let bad_file = self.bad_file(name, spec.bad_file.as_deref())?;
        Ok(Target { from, columns: conversions, destination, treatments, min_rows, bad_file })
    }

    fn table_target(&self, spec: &TargetSpec, connection: usize, table: Table, create: bool) -> Result<Destination> {
        let script = |given: &Option<String>| match given.as_deref().and_then(|given| given.strip_prefix('@')) {
            Some(file) => std::fs::read_to_string(self.path(file)).map(Some).context(|| format!("can't read {file}")),
            None => Ok(given.clone()),
        };
        let (pre_sql, post_sql) = (script(&spec.pre_sql)?, script(&spec.post_sql)?);
        Ok(Destination::Table(TableTarget {
            connection,
            table,
            writing: Writing::inserts(),
            create,
            truncate: spec.truncate,
            pre_sql,
            post_sql,
        }))
    }

    /// The columns and the primary key of a target without a catalogue: those listed, or else those that arrive.
    fn declared(
        &mut self,
        target: &str,
        listed: Option<&ColumnList>,
        source: &OpenSource,
        spell: fn(&str) -> String,
    ) -> Result<(Vec<Column>, Vec<String>)> {
        let fields = source.fields();
        let arriving = || fields.iter().map(|field| ColumnSpec::new(&spell(&field.name), "")).collect::<Result<_>>();
        let mut specs = listed.cloned().map_or_else(|| arriving().map(ColumnList), Ok)?;
        let is_incomplete = specs.0.iter().any(|spec| spec.data_type.is_none());
        let mut columns = Vec::new();
        for spec in &mut specs.0 {
            let found = names::position(&spec.name, fields.iter().map(|field| field.name.as_str()));
            let data_type = spec.data_type.get_or_insert_with(|| match (found, &source.inference) {
                (Some(at), Some(inference)) => inference[at].data_type(),
                (Some(at), None) => fields[at].data_type.clone(),
                (None, _) => DataType::TEXT,
            });
            columns.push(Column { not_null: spec.not_null, ..Column::new(&spec.name, data_type.clone()) });
        }
        if is_incomplete && source.inference.is_some() {
            self.plan.inferred.push(("columns".into(), specs.to_string()));
        }
        self.plan.pins.columns.insert(target.into(), specs.clone());
        Ok((columns, specs.0.into_iter().filter(|spec| spec.primary_key).map(|spec| spec.name).collect()))
    }

    fn fitter(&self, column: Column, source: &OpenSource) -> Fitter {
        let errors = &self.mapping.errors;
        Fitter {
            time_zone: source.time_zone.clone(),
            policy: errors.policy.unwrap_or_default(),
            rounding: errors.rounding.unwrap_or_default(),
            ..Fitter::new(column)
        }
    }

    fn settle_spellings(&mut self, conversions: &mut [Conversion], source: &mut OpenSource) -> Result<()> {
        let readings: Vec<Reading> = conversions
            .iter()
            .filter_map(|it| Some(Reading { field: it.field?, data_type: &it.fitter.column.data_type }))
            .collect();
        let spellings = survey::spellings(source, &readings, &mut self.plan.inferred)?;
        for (conversion, spelling) in conversions.iter_mut().filter(|it| it.field.is_some()).zip(spellings) {
            conversion.fitter.spelling = spelling;
        }
        Ok(())
    }
}

/// The table's columns, or those of them that are listed, in the table's order.
fn chosen(table: &Table, listed: Option<&ColumnList>) -> Result<Vec<Column>> {
    let Some(listed) = listed else { return Ok(table.columns.clone()) };
    let known = || table.columns.iter().map(|column| column.name.as_str());
    let mut positions = Vec::new();
    for ColumnSpec { name, .. } in &listed.0 {
        let Some(at) = names::position(name, known()) else {
            bail!("--columns lists '{name}', which {} lacks{}", table.name, names::suggestion(name, known()))
        };
        positions.push(at);
    }
    positions.sort();
    Ok(positions.into_iter().map(|at| table.columns[at].clone()).collect())
}
