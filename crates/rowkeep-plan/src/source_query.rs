//! The SQL of a source in a database: its query, and the scripts before and after it.

use rowkeep_core::{Catalogue, Column, DatabaseKind, Field, OwnType, Quotes, Result, Table, TableName, names};
use rowkeep_job::{ColumnPick, Place, SourceSpec, TargetSpec};
use rowkeep_translate::Form;

use crate::planner::Planner;
use crate::schema::{At, Checked, Col, all, both, mistake};
use crate::target::Home;
use crate::user_sql::SqlContext;
use crate::{KeyRanges, Probe, SourcePins};

#[derive(Clone)]
pub(crate) struct Query {
    pub connection: String,
    pub kind: DatabaseKind,
    pub sql: String,
    pub table: Option<TableName>,
    /// As [`crate::SourceQuery::is_of_one_table`].
    pub is_of_one_table: bool,
    /// Or why it has none.
    pub ranges: Result<KeyRanges, String>,
    /// By field. They are asked for only if a table is to be created in the same kind of database.
    pub own_types: Vec<Option<OwnType>>,
}

/// What a source asks of its database, with the values of its names.
enum Asked {
    Table { name: String, condition: Option<String> },
    Query(String),
}

impl Planner<'_> {
    /// The query, and the columns that it gives.
    pub fn query(
        &mut self,
        spec: &SourceSpec,
        connection: &str,
        pinned: Option<&SourcePins>,
        place: &Place,
    ) -> Checked<(Query, Vec<Field>)> {
        let (connection, kind) = self.connect(connection, false, &place.at("connection"))?;
        let table = spec.table.as_deref().map(|table| self.table_name(spec.schema.as_deref(), table));
        let table = table.transpose().at(&place.at("table"))?;
        let context = SqlContext { connection: &connection, kind, vendor: spec.sql_dialect };
        let scripts = self.scripts([&spec.pre_sql, &spec.post_sql], context, place);
        let query = self.sql_script(spec.query.as_deref(), context).at(&place.at("query"));
        let condition = spec.condition.as_deref().map(|text| {
            let pasted = self.paste_sql(text, context.syntax())?;
            match &table {
                Some(table) => self.translated(pasted, context, Form::Condition(table)),
                None => Ok(pasted),
            }
        });
        let ((query, condition), ()) = both(both(query, condition.transpose().at(&place.at("where"))), scripts)?;
        let asked = match (table, query, condition) {
            (Some(name), None, condition) => Asked::Table { name, condition },
            (None, Some(query), None) => Asked::Query(query),
            _ => {
                let message = "a source in a database has either `table`, perhaps with `where`, or `query`";
                return Err(place.key_problem(message).into());
            }
        };

        let is_copy = |home: &Home| matches!(home, Home::NewTable { kind: its, .. } if is_same_kind(kind, *its));
        let is_copied = self.shapes.iter().flatten().any(|shape| is_copy(&shape.home));
        let describe = |probe: &mut dyn Probe| {
            let catalogue = probe.catalogue(&connection);
            let (mut query, fields) = asked.describe(catalogue, (&connection, kind), spec, pinned, place)?;
            if is_copied {
                query.own_types = catalogue.own_types(&query.sql, query.table.is_some()).at(place)?;
            }
            Ok((query, fields))
        };
        match (describe(self.probe), &self.current.once.pre_sql) {
            // The script may make what is read. Planning changes nothing, so this is only a trial.
            (Err(_), Some(script)) => {
                let place = &place.at("pre_sql");
                let described =
                    self.probe.begin_trial(&connection, script).at(place).and_then(|()| describe(self.probe));
                self.probe.end_trial(&connection).at(place)?;
                described
            }
            (described, _) => described,
        }
    }

    /// Drafts a target's table. A column that comes unchanged from the same kind of database keeps its type there.
    pub fn draft_table(
        &mut self,
        (connection, kind, name): (&str, DatabaseKind, &str),
        (mut columns, mut key): (Vec<Column>, Vec<String>),
        spec: &TargetSpec,
        offered: &[(usize, Col)],
    ) -> Result<Table> {
        if spec.with_keys {
            self.copy_keys(spec, offered, &mut columns, &mut key)?;
        }
        let own_type = |column: &Column| {
            let listed = spec.columns.iter().flat_map(|list| &list.0).find(|it| names::alike(&it.name, &column.name));
            let at = names::position(&column.name, offered.iter().map(|(_, it)| it.field.name.as_str()))?;
            let id = offered[at].1.id.filter(|_| listed.is_none_or(|it| it.data_type.is_none()))?;
            let source = self.sources.iter().find(|source| source.stage == id.stage && source.lookup.is_none())?;
            let query = source.query.as_ref().filter(|query| is_same_kind(query.kind, kind))?;
            let mut own = query.own_types.get(id.column)?.clone()?;
            // A join may add NULLs, which a domain may refuse.
            if let Some(base) = own.base.take_if(|_| !self.mapping.steps.is_empty()) {
                own.declared = base;
            }
            (source.fields[id.column].data_type == column.data_type).then_some(own)
        };
        columns.iter_mut().for_each(|column| column.own_type = own_type(column));
        let draft = self.probe.catalogue(connection).draft(name, &columns, &key)?;
        for (wanted, drafted) in columns.iter().zip(&draft.columns) {
            if let (Some(OwnType { declared, .. }), None) = (&wanted.own_type, &drafted.own_type) {
                let Column { name, data_type, .. } = drafted;
                self.plan
                    .warnings
                    .push(format!("{name} is created as {data_type}, since it can't be {declared} there"));
            }
        }
        Ok(draft)
    }

    /// It comes after the targets, so that a connection which only a source's `post_sql` writes to commits last.
    pub fn connect_source_scripts(&mut self) {
        let scripted = self.sources.iter().filter(|source| self.plan.stages[source.stage].once.post_sql.is_some());
        let connections: Vec<String> = scripted.filter_map(|it| Some(it.query.as_ref()?.connection.clone())).collect();
        for connection in connections {
            self.written(connection);
        }
    }
}

impl Asked {
    fn describe(
        &self,
        catalogue: &mut dyn Catalogue,
        (connection, kind): (&str, DatabaseKind),
        spec: &SourceSpec,
        pinned: Option<&SourcePins>,
        place: &Place,
    ) -> Checked<(Query, Vec<Field>)> {
        // The line breaks end a comment that the user's SQL may end with.
        let (table, columns, rows, mut sql) = match self {
            Asked::Table { name, condition } => {
                let table = crate::target::existing_table(catalogue, name).at(&place.at("table"))?;
                let columns = selected(kind.quotes, &table, spec, place)?;
                let name = kind.quotes.table(&table.name);
                let (rows, filter) = match condition {
                    Some(condition) => (format!("{name} WHERE ({condition}\n) AND"), format!(" WHERE {condition}\n")),
                    None => (format!("{name} WHERE"), String::new()),
                };
                let sql = format!("SELECT {columns} FROM {name}{filter}");
                (Some(table), columns, rows, sql)
            }
            Asked::Query(sql) => {
                let whole = rowkeep_sql::statements(sql, kind.syntax).join("\n;");
                (None, "*".into(), format!("({whole}\n) whole WHERE"), sql.clone())
            }
        };
        // Some types are told from the first rows, which a resume may find changed.
        let fields = pinned.map_or_else(|| catalogue.describe(&sql), |pins| Ok(pins.fields.clone()));
        let fields = fields.at(&place.at(if table.is_some() { "where" } else { "query" }))?;
        let ranges = split_key(spec, table.as_ref(), &fields).map(|key| KeyRanges {
            rows,
            key: kind.quotes.name(&key.name),
            tie_breakers: table.iter().flat_map(|it| &it.primary_key).map(|name| kind.quotes.name(name)).collect(),
            is_number: key.data_type.is_number(),
            dialect: kind.syntax,
        });
        if let Some(share) = pinned.and_then(|pins| pins.share.as_ref()) {
            let ranges = ranges.as_ref().or_else(|why| mistake(place, why))?;
            sql = format!("SELECT {columns} FROM {}", ranges.of(share));
        }
        // A view has no primary key, and a subquery or a call has a bracket.
        let is_of_one_table = table.as_ref().is_some_and(|table| !table.primary_key.is_empty())
            && !matches!(self, Asked::Table { condition: Some(condition), .. } if condition.contains('('));
        let table = table.map(|table| table.name);
        let connection = connection.into();
        Ok((Query { connection, kind, sql, table, is_of_one_table, ranges, own_types: Vec::new() }, fields))
    }
}

fn is_same_kind(one: DatabaseKind, other: DatabaseKind) -> bool {
    std::mem::discriminant(&one.syntax) == std::mem::discriminant(&other.syntax)
}

/// The column by whose ranges the rows can be split, or why there is none.
fn split_key(spec: &SourceSpec, table: Option<&Table>, fields: &[Field]) -> Result<Field, String> {
    let of_table = |table: &Table| table.columns.iter().map(|it| Field::new(&it.name, it.data_type.clone())).collect();
    let columns: Vec<Field> = table.map_or_else(|| fields.to_vec(), of_table);
    let Some(name) = spec.split_key.as_ref().or(table.and_then(|table| table.primary_key.first())) else {
        return Err("it has no primary key; --split-key names a column to go by".into());
    };
    let known = || columns.iter().map(|column| column.name.as_str());
    let missing = || format!("--split-key names '{name}', which is no column{}", names::suggestion(name, known()));
    names::position(name, known()).map(|at| columns[at].clone()).ok_or_else(missing)
}

/// What stands between SELECT and FROM.
fn selected(quotes: Quotes, table: &Table, spec: &SourceSpec, place: &Place) -> Checked<String> {
    let name = &table.name;
    let known = || table.columns.iter().map(|column| column.name.as_str());
    let quoted = |declared: &str| {
        let own = spec.rename.iter().find(|(_, new)| names::alike(new, declared)).map_or(declared, |(old, _)| old);
        let missing = || place.at("columns").at(declared).problem(format_args!("{name} has no column '{own}'"));
        let at = names::position(own, known()).ok_or_else(|| missing().suggesting(own, known()))?;
        Ok(quotes.name(&table.columns[at].name))
    };
    Ok(match spec.columns.as_ref().filter(|_| spec.pick == Some(ColumnPick::ByName)) {
        Some(declared) => all(declared.0.iter().map(|column| quoted(&column.name)))?.join(", "),
        None => "*".into(),
    })
}
