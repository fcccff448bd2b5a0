//! The SQL of a source in a database: its query, and the scripts before and after it.

use rowkeep_core::{Database, Field, Table, TableName, names};
use rowkeep_job::{ColumnPick, Place, SourceSpec};

use crate::planner::Planner;
use crate::schema::{At, Checked, all, mistake};
use crate::{KeyRanges, Purpose, SourcePins, SourceScript};

pub(crate) struct Query {
    pub connection: String,
    pub sql: String,
    pub pre_sql: Option<String>,
    post_sql: Option<String>,
    pub table: Option<TableName>,
    /// Or why it has none.
    pub ranges: Result<KeyRanges, String>,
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
        let dialect = self.connect(connection, false, &place.at("connection"))?.1.kind().syntax;
        let table = spec.table.as_deref().map(|table| self.table_name(spec.schema.as_deref(), table));
        let table = table.transpose().at(&place.at("table"))?;
        let query = self.sql_script(spec.query.as_deref(), dialect).at(&place.at("query"))?;
        let condition = spec.condition.as_deref().map(|text| self.paste_sql(text, dialect));
        let condition = condition.transpose().at(&place.at("where"))?;
        if table.is_some() == query.is_some() || query.is_some() && condition.is_some() {
            return Err(vec![
                place.key_problem("a source in a database has either `table`, perhaps with `where`, or `query`"),
            ]);
        }
        let is_replay = matches!(self.purpose, Purpose::Replay(_));
        let mut script = |given: &Option<String>, key: &str| {
            self.sql_script(given.as_deref().filter(|_| !is_replay), dialect).at(&place.at(key))
        };
        let pre_sql = script(&spec.pre_sql, "pre_sql")?;
        let post_sql = script(&spec.post_sql, "post_sql")?;
        let (connection, database) = self.connect(connection, false, &place.at("connection"))?;
        let describe = |database: &mut dyn Database| {
            let table = table.as_deref().map(|name| crate::target::existing_table(database, name));
            let table = table.transpose().at(&place.at("table"))?;
            // The line breaks end a comment that the user's SQL may end with.
            let (columns, rows, mut sql) = match &table {
                Some(table) => {
                    let columns = selected(database, table, spec, place)?;
                    let name = database.kind().quotes.table(&table.name);
                    let filter = condition.as_ref().map(|condition| format!(" WHERE ({condition}\n)"));
                    let rows = filter.as_ref().map_or(format!("{name} WHERE"), |filter| format!("{name}{filter} AND"));
                    let filter = condition.as_ref().map(|condition| format!(" WHERE {condition}\n"));
                    let sql = format!("SELECT {columns} FROM {name}{}", filter.unwrap_or_default());
                    (columns, rows, sql)
                }
                None => {
                    let sql = query.clone().unwrap_or_default();
                    let whole = rowkeep_sql::statements(&sql, dialect).join("\n;");
                    ("*".into(), format!("({whole}\n) whole WHERE"), sql)
                }
            };
            // Some types are told from the first rows, which a resume may find changed.
            let fields = pinned.map_or_else(|| database.describe(&sql), |pins| Ok(pins.fields.clone()));
            let fields = fields.at(&place.at(if table.is_some() { "where" } else { "query" }))?;
            let ranges = split_key(spec, table.as_ref(), &fields).map(|key| KeyRanges {
                rows,
                key: database.kind().quotes.name(&key.name),
                is_number: key.data_type.is_number(),
                dialect,
            });
            if let Some(share) = pinned.and_then(|pins| pins.share.as_ref()) {
                let ranges = ranges.as_ref().or_else(|why| mistake(place, why))?;
                sql = format!("SELECT {columns} FROM {}", ranges.of(share));
            }
            let connection = String::new();
            let table = table.map(|table| table.name);
            Ok((Query { connection, sql, pre_sql: None, post_sql: None, table, ranges }, fields))
        };
        let (planned, fields) = match (describe(database), &pre_sql) {
            // The script may make what is read. Planning changes nothing, so this is only a trial.
            (Err(_), Some(script)) => {
                let place = &place.at("pre_sql");
                database.begin().at(place)?;
                let described = database.execute(script).at(place).and_then(|()| describe(database));
                database.rollback().at(place)?;
                described?
            }
            (described, _) => described?,
        };
        Ok((Query { connection, pre_sql, post_sql, ..planned }, fields))
    }

    /// It comes after the targets, so that a connection which only this writes to commits last.
    pub fn plan_source_post_sql(&mut self) {
        let scripts = self.sources.iter().filter_map(|source| {
            let query = source.query.as_ref()?;
            Some((source.stage, query.connection.clone(), query.post_sql.clone()?))
        });
        for (stage, connection, sql) in scripts.collect::<Vec<_>>() {
            let connection = self.written(connection);
            self.plan.source_post_sql.push(SourceScript { stage, connection, sql });
        }
    }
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
fn selected(database: &dyn Database, table: &Table, spec: &SourceSpec, place: &Place) -> Checked<String> {
    let name = &table.name;
    let known = || table.columns.iter().map(|column| column.name.as_str());
    let quoted = |declared: &str| {
        let own = spec.rename.iter().find(|(_, new)| names::alike(new, declared)).map_or(declared, |(old, _)| old);
        let missing = || place.at("columns").at(declared).problem(format_args!("{name} has no column '{own}'"));
        let at = names::position(own, known()).ok_or_else(|| vec![missing().suggesting(own, known())])?;
        Ok(database.kind().quotes.name(&table.columns[at].name))
    };
    Ok(match spec.columns.as_ref().filter(|_| spec.pick == Some(ColumnPick::ByName)) {
        Some(declared) => all(declared.0.iter().map(|column| quoted(&column.name)))?.join(", "),
        None => "*".into(),
    })
}
