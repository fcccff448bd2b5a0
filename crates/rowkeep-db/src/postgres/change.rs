//! Updates and deletes rows by a key: all in one statement, or in a pipeline of statements for one row each.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, future, stream};
use rowkeep_core::{Operation, Result};
use tokio_postgres::{Client, Statement};

use super::arrays::{self, Arrays};
use super::insert::{Inserter, insertion};
use super::keyed::{self, Keyed};
use super::link::{PIPELINE_DEPTH, Reply};
use super::target::Facts;
use super::{DIALECT, Postgres, errors, logged};
use crate::driver::{Applied, Rows};

/// Carries a finder's answer to the INSERT that follows it in the pipeline.
const FOUND: &str = "rowkeep.found";

pub struct Changer {
    pub keyed: Keyed,
    /// Changes nothing.
    search: Bulk,
    update: Option<Change>,
    delete: Option<Change>,
    /// Tells a row that a trigger or a rule left unchanged from one that doesn't exist.
    finder: Option<Step>,
    /// Inserts the row if the update found none.
    fallback: Option<Step>,
    bulk_plans: Steering,
    single_plans: Steering,
}

struct Change {
    bulk: Bulk,
    single: Step,
}

/// A statement that gives the places of the rows that found a match.
#[derive(Clone)]
struct Bulk {
    arrays: Arrays,
    sql: String,
}

struct Step {
    arrays: Arrays,
    statement: Statement,
}

/// Planner settings that are off while our statements run. Statistics are often stale during a load, and would
/// have the whole table read for every batch.
struct Steering(&'static [&'static str]);

impl Changer {
    pub fn new(db: &mut Postgres, facts: &Facts) -> Result<Changer> {
        let Facts { shape, sent, .. } = facts;
        let keyed = keyed::read(db, facts)?;
        let updated = if shape.does(Operation::Update) { facts.updated() } else { Vec::new() };
        check_privileges(facts, &keyed, &updated)?;

        let table = format!("{} AS target", DIALECT.quote_table(&shape.table));
        let pairs = |places: &[usize], alias: &str| -> Vec<_> {
            let name = |place: usize| DIALECT.quote(&sent[place].column.name);
            places.iter().map(|&place| format!("{alias}{} = {}", name(place), arrays::value(sent, place))).collect()
        };
        let matches = pairs(&shape.key, "target.").join(" AND ");
        let set = pairs(&updated, "").join(", ");
        let exists = format!("EXISTS (SELECT FROM {table} WHERE {matches})");
        let all = Arrays::new(sent, 0..sent.len());
        let key = Arrays::new(sent, shape.key.iter().copied());
        let search = format!("SELECT array_agg(place) FROM {} WHERE {exists}", key.relation());
        let search = Bulk { arrays: key.clone(), sql: search };
        let finding = |condition: &str| format!("SELECT FROM {} WHERE {condition}", key.single_row());

        let update = match shape.does(Operation::Update) {
            false => None,
            true if updated.is_empty() => {
                Some(Change { bulk: search.clone(), single: Step::new(db, &key, &finding(&exists))? })
            }
            true => Some(Change::new(db, &all, &format!("UPDATE {table} SET {set} FROM"), &matches)?),
        };
        let delete = format!("DELETE FROM {table} USING");
        let delete = shape.does(Operation::Delete).then(|| Change::new(db, &key, &delete, &matches)).transpose()?;
        let finder = finding(&format!("set_config('{FOUND}', {exists}::text, true)::boolean"));
        let finder = keyed.hides_matches.then(|| Step::new(db, &key, &finder)).transpose()?;
        let found = if finder.is_some() { format!("current_setting('{FOUND}')::boolean") } else { exists };
        let fallback = format!("{} WHERE NOT {found}", insertion(facts, &all.single_row()));
        let fallback = shape.update_else_insert.then(|| Step::new(db, &all, &fallback)).transpose()?;

        // Triggers' own queries are planned under these too, and must keep their ways to join.
        let single_plans = Steering(if keyed.indexed { &["jit", "enable_seqscan"] } else { &["jit"] });
        let bulk_plans = match keyed.indexed && !keyed.has_statement_triggers {
            true => Steering(&["jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin"]),
            false => Steering(single_plans.0),
        };
        Ok(Changer { keyed, search, update, delete, finder, fallback, bulk_plans, single_plans })
    }

    /// Applies the updates and deletes, whose keys all differ. Gives the rows that changed nothing, inserts included.
    pub async fn together(&self, client: &Client, rows: Rows<'_>) -> Reply<Vec<usize>> {
        let mut matched = HashSet::new();
        for (operation, change) in [(Operation::Delete, &self.delete), (Operation::Update, &self.update)] {
            let positions = rows.marked(operation);
            if let Some(change) = change.as_ref().filter(|_| !positions.is_empty()) {
                let work = change.bulk.matches(client, Rows { positions: &positions, ..rows });
                matched.extend(self.bulk_plans.around(client, work).await?);
            }
        }
        Ok(rows.positions.iter().copied().filter(|position| !matched.contains(position)).collect())
    }

    /// The rows whose keys the table has.
    pub async fn search(&self, client: &Client, rows: Rows<'_>) -> Reply<Vec<usize>> {
        self.bulk_plans.around(client, self.search.matches(client, rows)).await
    }

    pub async fn in_order(&self, client: &Client, inserter: Option<&Inserter>, rows: Rows<'_>) -> Reply<Applied> {
        let requests = rows.positions.chunks(1).flat_map(|positions| {
            let steps = self.steps(rows.operation(positions[0]), inserter).into_iter().flatten();
            steps.map(move |(arrays, statement)| arrays.execute(client, statement, Rows { positions, ..rows }))
        });
        let counts = stream::iter(requests).buffered(PIPELINE_DEPTH).try_collect::<Vec<_>>();
        let mut counts = self.single_plans.around(client, counts).await?.into_iter();
        let mut applied = Applied::default();
        for &position in rows.positions {
            let operation = rows.operation(position);
            let steps = self.steps(operation, inserter);
            let [found, changed, inserted] = steps.map(|step| step.and_then(|_| counts.next()).map(|count| count > 0));
            match (found, changed, inserted) {
                (_, Some(true), _) | (.., Some(true)) => {}
                (Some(true), ..) | (Some(false), _, Some(false)) | (_, None, _) => applied.diverted += 1,
                _ => applied.unmatched.push(position),
            }
        }
        Ok(applied)
    }

    /// Runs an operation's statements on no rows, which fires its statement triggers alone.
    pub async fn dry_fire(&self, client: &Client, operation: Operation, no_rows: Rows<'_>) -> Reply<()> {
        for (arrays, statement) in self.steps(operation, None).into_iter().flatten() {
            arrays.execute(client, statement, no_rows).await?;
        }
        Ok(())
    }

    /// The statements that find, change and insert one row.
    fn steps<'a>(
        &'a self,
        operation: Operation,
        inserter: Option<&'a Inserter>,
    ) -> [Option<(&'a Arrays, &'a Statement)>; 3] {
        let parts = |step: &'a Step| (&step.arrays, &step.statement);
        let single = |change: &'a Option<Change>| change.as_ref().map(|change| parts(&change.single));
        let finder = self.finder.as_ref().map(parts);
        match operation {
            Operation::Update => [finder, single(&self.update), self.fallback.as_ref().map(parts)],
            Operation::Delete => [finder, single(&self.delete), None],
            _ => [None, None, inserter.map(|inserter| (&inserter.arrays, &inserter.statement))],
        }
    }
}

fn check_privileges(facts: &Facts, keyed: &Keyed, updated: &[usize]) -> Result<()> {
    if let Some(&place) = facts.shape.key.iter().find(|&&place| !facts.sent[place].may_select) {
        return Err(errors::lacking("SELECT", &facts.sent[place].column.name));
    }
    if let Some(&place) = updated.iter().find(|&&place| !facts.sent[place].may_update) {
        return Err(errors::lacking("UPDATE", &facts.sent[place].column.name));
    }
    if facts.shape.does(Operation::Delete) && !keyed.may_delete {
        return Err(errors::denied("this user lacks the DELETE privilege on the table"));
    }
    Ok(())
}

impl Change {
    fn new(db: &mut Postgres, arrays: &Arrays, start: &str, matches: &str) -> Result<Change> {
        let changing = format!("{start} {} WHERE {matches} RETURNING sent.place", arrays.relation());
        let sql = format!("WITH changed AS ({changing}) SELECT array_agg(place) FROM changed");
        let single = Step::new(db, arrays, &format!("{start} {} WHERE {matches}", arrays.single_row()))?;
        Ok(Change { bulk: Bulk { arrays: arrays.clone(), sql }, single })
    }
}

impl Bulk {
    async fn matches(&self, client: &Client, rows: Rows<'_>) -> Reply<Vec<usize>> {
        let places = arrays::gathered(&self.arrays.fetch(client, &self.sql, rows).await?, 0)?;
        Ok(places.into_iter().filter_map(|place| arrays::position(rows, place)).collect())
    }
}

impl Step {
    fn new(db: &mut Postgres, arrays: &Arrays, sql: &str) -> Result<Step> {
        Ok(Step { arrays: arrays.clone(), statement: db.prepare(sql)? })
    }
}

impl Steering {
    /// If the work fails, rolling its savepoint back restores the settings.
    async fn around<T>(&self, client: &Client, work: impl Future<Output = Reply<T>>) -> Reply<T> {
        let set = |value| self.0.iter().map(|name| format!("SET LOCAL {name} TO {value};")).collect::<String>();
        let (steered, done) = future::join(client.batch_execute(logged(&set("off"))), work).await;
        let done = steered.and(done)?;
        client.batch_execute(logged(&set("DEFAULT"))).await.map(|()| done)
    }
}
