//! The SQL of a source in a database: its query, and the scripts before and after it.

use rowkeep_core::{Database, Field, names};
use rowkeep_job::{ColumnPick, Place, SourceSpec};

use crate::planner::Planner;
use crate::schema::{At, Checked, all};
use crate::sql_syntax::Syntax;
use crate::{Purpose, SourcePins, SourceScript};

pub(crate) struct Query {
    pub connection: String,
    pub sql: String,
    pub pre_sql: Option<String>,
    post_sql: Option<String>,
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
        let syntax = Syntax::of(self.connect(connection, false, &place.at("connection"))?.1);
        let paste = |text: &Option<String>, key: &str| {
            text.as_deref().map(|text| self.parameters.paste_sql(text, syntax)).transpose().at(&place.at(key))
        };
        let table = spec.table.as_deref().map(|table| self.table_name(spec.schema.as_deref(), table));
        let table = table.transpose().at(&place.at("table"))?;
        let (query, condition) = (paste(&spec.query, "query")?, paste(&spec.condition, "where")?);
        if table.is_some() == query.is_some() || query.is_some() && condition.is_some() {
            return Err(vec![
                place.key_problem("a source in a database has either `table`, perhaps with `where`, or `query`"),
            ]);
        }
        let is_replay = matches!(self.purpose, Purpose::Replay(_));
        let script = |given: &Option<String>, key: &str| {
            self.sql_script(given.as_deref().filter(|_| !is_replay), syntax).at(&place.at(key))
        };
        let (pre_sql, post_sql) = (script(&spec.pre_sql, "pre_sql")?, script(&spec.post_sql, "post_sql")?);
        let (connection, database) = self.connect(connection, false, &place.at("connection"))?;
        let describe = |database: &mut dyn Database| {
            let (sql, place) = match &table {
                None => (query.clone().unwrap_or_default(), place.at("query")),
                Some(name) => (table_query(database, name, condition.as_deref(), spec, place)?, place.at("where")),
            };
            // Some types are told from the first rows, which a resume may find changed.
            let fields = pinned.map_or_else(|| database.describe(&sql), |pins| Ok(pins.fields.clone())).at(&place)?;
            Ok((sql, fields))
        };
        let (sql, fields) = match (describe(database), &pre_sql) {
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
        Ok((Query { connection, sql, pre_sql, post_sql }, fields))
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

fn table_query(
    database: &mut dyn Database,
    name: &str,
    condition: Option<&str>,
    spec: &SourceSpec,
    place: &Place,
) -> Checked<String> {
    let table = crate::target::existing_table(database, name).at(&place.at("table"))?;
    let known = || table.columns.iter().map(|column| column.name.as_str());
    let quoted = |declared: &str| {
        let own = spec.rename.iter().find(|(_, new)| names::alike(new, declared)).map_or(declared, |(old, _)| old);
        let missing = || place.at("columns").at(declared).problem(format_args!("{name} has no column '{own}'"));
        let at = names::position(own, known()).ok_or_else(|| vec![missing().suggesting(own, known())])?;
        Ok(database.quote(&table.columns[at].name))
    };
    let columns = match spec.columns.as_ref().filter(|_| spec.pick == Some(ColumnPick::ByName)) {
        Some(declared) => all(declared.0.iter().map(|column| quoted(&column.name)))?.join(", "),
        None => "*".into(),
    };
    // The line break ends a comment that the condition may end with.
    let condition = condition.map(|condition| format!(" WHERE {condition}\n")).unwrap_or_default();
    Ok(format!("SELECT {columns} FROM {}{condition}", database.quote_table(&table.name)))
}
