//! Which part writes a row into its table. Rows that can affect each other must meet in one, which gets them in their
//! order. So they go by the columns that all of the table's keys have in common.

use std::collections::BTreeMap;

use rowkeep_core::schema::{ColumnDefinition, Definition, Index, IndexKind, Other};
use rowkeep_core::{DataType, SqlDialect, Table};
use serde::{Deserialize, Serialize};

use crate::{Plan, TableTarget, Target};

#[derive(Clone, Serialize, Deserialize)]
pub enum Writers {
    /// By a target's stage, what its rows go by. Those of any other target stay in the part with their sender's number.
    ByKeys(BTreeMap<usize, Key>),
    /// The first part writes all rows, for this reason.
    One(String),
}

/// Positions among a target's columns.
pub type Key = Vec<usize>;

impl Writers {
    /// `definitions` has those of the tables that the catalogue knows, and `dialect` is that of their database.
    pub fn new(plan: &Plan, definitions: &[Definition], dialect: SqlDialect) -> Writers {
        Writers::by_keys(plan, definitions, dialect).map_or_else(Writers::One, Writers::ByKeys)
    }

    pub fn are_independent(&self) -> bool {
        matches!(self, Writers::ByKeys(keys) if keys.is_empty())
    }

    fn by_keys(plan: &Plan, definitions: &[Definition], dialect: SqlDialect) -> Result<BTreeMap<usize, Key>, String> {
        let all = Vec::from_iter(plan.targets().filter_map(|(stage, target)| Some((stage, target, target.table()?))));
        let mut scripts = all.iter().filter_map(|(stage, ..)| plan.stages[*stage].once.pre_sql.as_ref());
        if scripts.any(|script| may_define(script, dialect)) {
            return Err("the pre-SQL may add a key".into());
        }
        let mut keys = BTreeMap::new();
        for &(stage, target, own @ TableTarget { table, .. }) in &all {
            let name = &table.name;
            if let Some((.., parent)) = all.iter().find(|(.., other)| table.parents.contains(&other.table.name)) {
                return Err(format!(
                    "{name} refers to {}",
                    if parent.is_same_table(own) { "itself".into() } else { parent.table.name.to_string() }
                ));
            }
            let targets =
                Vec::from_iter(all.iter().filter(|(.., other)| other.is_same_table(own)).map(|(_, target, _)| *target));
            let definition = definitions.iter().find(|definition| definition.name == *name);
            let is_created = all.iter().any(|(at, _, other)| other.is_same_table(own) && plan.stages[*at].once.create);
            let has_unseen_keys = |it: &Definition| it.others.iter().any(|other| other.kind == Other::PARTITION_KEYS);
            if definition.map_or(!is_created, has_unseen_keys) {
                return Err(format!("not all keys of {name} can be known"));
            }
            if let Some(why) = definition.and_then(Definition::order_dependence) {
                return Err(why);
            }
            let shared = shared_columns(table, &targets, definition, dialect)?;
            if shared.is_some() && plan.stages[stage].inputs.iter().any(|port| plan.written_stages()[port.stage]) {
                return Err(format!("{name} has a key, and takes the rejects of another table"));
            }
            keys.extend(shared.map(|names| (stage, names.iter().filter_map(|name| position(target, name)).collect())));
        }
        let has_several_turns =
            plan.reading_order.iter().filter(|turn| plan.course(**turn).reaches_tables(plan)).count() > 1;
        let linked_file =
            plan.targets().find(|(stage, target)| target.table().is_none() && plan.written_stages()[*stage]);
        match linked_file.filter(|_| has_several_turns || !keys.is_empty()) {
            Some((stage, _)) => {
                Err(format!("{} takes their rejects in the order of the input", plan.stages[stage].name))
            }
            None => Ok(keys),
        }
    }
}

/// Whether a statement may give a table a key or a trigger, as a definition or a call can.
fn may_define(script: &str, dialect: SqlDialect) -> bool {
    const HARMLESS: [&str; 9] = ["ANALYZE", "DELETE", "DROP", "INSERT", "LOCK", "MERGE", "SET", "TRUNCATE", "UPDATE"];
    rowkeep_sql::statements(script, dialect).into_iter().any(|statement| {
        let words = rowkeep_sql::words(statement, dialect);
        // Only PostgreSQL lets a function define things.
        let calls = dialect == SqlDialect::Postgres && may_call(&words);
        calls || words.first().is_some_and(|verb| !HARMLESS.contains(&verb.as_str()))
    })
}

/// Whether a bracket follows a name that may be a function's.
fn may_call(words: &[String]) -> bool {
    const NO_FUNCTIONS: [&str; 12] =
        ["AND", "ANY", "AS", "EXISTS", "FROM", "IN", "NOT", "ON", "OR", "USING", "VALUES", "WHERE"];
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let is_symbol =
        |word: &str| word != "'" && word != "_" && word.len() == 1 && !word.starts_with(char::is_alphabetic);
    (0..words.len()).filter(|at| words[*at] == "(").any(|at| match words[..at] {
        [] | [.., "INTO", _] | [.., "INTO", _, ".", _] => false,
        [.., ".", _] => true,
        [.., name] => !is_symbol(name) && !NO_FUNCTIONS.contains(&name),
    })
}

fn position(target: &Target, name: &str) -> Option<usize> {
    target.columns.iter().position(|conversion| conversion.fitter.column.name == name)
}

/// The columns that rows go by, or `None` if no row can affect another.
fn shared_columns(
    table: &Table,
    targets: &[&Target],
    definition: Option<&Definition>,
    dialect: SqlDialect,
) -> Result<Option<Vec<String>>, String> {
    let name = &table.name;
    let writings = || targets.iter().filter(|target| target.changes_rows()).filter_map(|target| target.table());
    if writings().any(|table| table.update.is_some()) {
        return Err(format!("a statement of the job's own updates {name}"));
    }
    let mut keys = Vec::from_iter(writings().map(|table| table.writing.key.clone()));
    let indexes = definition.iter().flat_map(|definition| &definition.indexes).filter(|it| it.kind != IndexKind::Plain);
    let unique =
        indexes.map(compared_columns).chain([table.primary_key.clone()].into_iter().filter(|key| !key.is_empty()));
    let is_drawn = |column: &String| {
        let mut defined = definition.iter().flat_map(|definition| &definition.columns);
        defined.any(|it| it.name == *column && gets_new_values(it))
            && targets.iter().all(|target| position(target, column).is_none())
    };
    keys.extend(unique.filter(|key| !key.iter().any(is_drawn)));
    let Some(mut shared) = keys.pop() else { return Ok(None) };
    shared.retain(|column| {
        let is_sent = targets.iter().all(|target| position(target, column).is_some());
        is_sent
            && keys.iter().all(|key| key.contains(column))
            && is_compared_exactly(table, definition, column, dialect)
    });
    match shared.is_empty() {
        true => Err(format!(
            "the keys of {name} have no column in common that the mapping writes and the database compares exactly, \
             without a collation, a prefix or an expression"
        )),
        false => Ok(Some(shared)),
    }
}

/// Whether the database gives each row another value, if it is left to.
fn gets_new_values(column: &ColumnDefinition) -> bool {
    let draws = |default: &String| ["nextval", "uuid"].iter().any(|word| default.to_lowercase().contains(word));
    column.identity.is_some() || column.default.as_ref().is_some_and(draws)
}

/// Those whose values are equal in any two rows that the index refuses together.
fn compared_columns(index: &Index) -> Vec<String> {
    let is_plain = index.kind.is_unique() && !index.has_own_collation;
    let parts = index.parts.iter().filter(|part| is_plain && !part.is_expression && part.prefix.is_none());
    parts.map(|part| part.text.clone()).collect()
}

/// Whether values that the database takes for equal are equal here too, once text has lost the blanks at its end.
fn is_compared_exactly(table: &Table, definition: Option<&Definition>, name: &str, dialect: SqlDialect) -> bool {
    let Some(column) = table.columns.iter().find(|column| column.name == name) else { return false };
    let defined = definition.and_then(|definition| definition.columns.iter().find(|column| column.name == name));
    match column.data_type {
        DataType::Text { .. } => match (dialect, defined) {
            (SqlDialect::Postgres, Some(defined)) => !defined.ignores_case,
            (SqlDialect::Postgres, None) => column.own_type.is_none(),
            (_, defined) => defined.and_then(|it| it.collation.as_ref()).is_some_and(|name| name.ends_with("_bin")),
        },
        DataType::Json { .. } | DataType::Interval { .. } | DataType::List(_) | DataType::Other(_) => false,
        _ => true,
    }
}
