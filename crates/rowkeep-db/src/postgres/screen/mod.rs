//! Asks the server which rows of a batch its constraints would refuse, without storing any.

mod constraints;
mod narrowing;
mod stand_ins;
mod statements;

use std::cell::RefCell;
use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, future, stream};
use rowkeep_core::{DataType, Operation, Result};
use tokio_postgres::Client;
use tokio_postgres::error::{DbError, SqlState};

use self::constraints::{Constraint, Rule};
use self::narrowing::Narrowing;
use self::stand_ins::StandIn;
use super::arrays::{self, Arrays};
use super::catalogue::Attribute;
use super::change::Changer;
use super::link::{PIPELINE_DEPTH, Reply};
use super::target::{Facts, Target};
use super::{Postgres, errors, insert, logged};
use crate::driver::Rows;
use crate::key_set::KeySet;
use crate::postgres::DIALECT;
use crate::screening::{Mark, Screening, Test};

pub struct Screen {
    constraints: Vec<Constraint>,
    /// A probe's place here is its test's id.
    probes: Vec<ConstraintProbe>,
    trusted: bool,
    has_failed: bool,
}

struct ConstraintProbe {
    /// The place in `constraints`.
    constraint: usize,
    /// What the rows it is for turn out to be: inserts or updates.
    operation: Operation,
    arrays: Arrays,
    sql: String,
    conclusive: bool,
    /// The places of the constraint's columns among the sent columns.
    places: Vec<usize>,
    narrowing: Option<Narrowing>,
    /// For a foreign key to another table, the parents that have been found.
    parents: Option<RefCell<KeySet>>,
    /// While its constraint is off the table.
    stand_in: Option<StandIn>,
}

#[derive(PartialEq)]
enum Reach {
    /// The rows have no bearing on it.
    Irrelevant,
    Screenable,
    Unscreenable,
}

pub fn screen(db: &mut Postgres, target: &mut Target, rows: Rows) -> Result<Option<Screening>> {
    let Target { facts, changer, screen, .. } = target;
    let screen = match screen {
        Some(screen) => screen,
        None => screen.insert(Screen::new(db, facts)?),
    };
    if screen.has_failed || insert::has_nul(rows.batch) {
        return Ok(None);
    }
    if screen.probes.is_empty() {
        return Ok(Some(Screening { tests: Vec::new(), trusted: false }));
    }
    match db.enquire(async |client| screen.run(client, facts, changer.as_ref(), rows).await)? {
        Ok(tests) => Ok(Some(Screening { tests, trusted: screen.trusted })),
        Err(error) => {
            // Unless a value is to blame, it would fail on every batch. A pipeline may show only the error's aftermath.
            if !errors::is_row_error(&error) && *error.code() != SqlState::IN_FAILED_SQL_TRANSACTION {
                screen.has_failed = true;
            }
            Ok(None)
        }
    }
}

pub fn confirms(target: &Target, test: usize, error: &DbError) -> bool {
    let Some(screen) = &target.screen else { return false };
    let Some(probe) = screen.probes.get(test) else { return false };
    let Constraint { name, rule, .. } = &screen.constraints[probe.constraint];
    let (code, named) = match rule {
        Rule::NotNull => (SqlState::NOT_NULL_VIOLATION, error.column()),
        Rule::Check(_) => (SqlState::CHECK_VIOLATION, error.constraint()),
        Rule::Unique(_) => (SqlState::UNIQUE_VIOLATION, error.constraint()),
        Rule::Reference(_) => (SqlState::FOREIGN_KEY_VIOLATION, error.constraint()),
        Rule::Computed(..) | Rule::Opaque => return false,
    };
    *error.code() == code && named == Some(name) && error.table() == Some(&target.facts.shape.table.name)
}

impl Screen {
    pub fn new(db: &mut Postgres, facts: &Facts) -> Result<Screen> {
        let Facts { shape, sent, behaviour, .. } = facts;
        let may_be_refused = |attribute: &&Attribute| {
            attribute.server_judges || (!behaviour.stores_any_text && attribute.column.data_type.is_text())
        };
        let doubtful: Vec<_> = sent.iter().filter(may_be_refused).collect();
        // A function takes at most 100 arguments.
        let mut constraints: Vec<_> = doubtful.chunks(100).map(Constraint::of_types).collect();
        constraints.extend(db.without_search_path(|db| constraints::read(db, facts))?);

        // A cast cuts such a value to size, where storing it fails.
        let is_sized = |attribute: &&Attribute| matches!(attribute.column.data_type.element(), DataType::Other(name) if name.contains('('));
        let mut screen = Screen { constraints, probes: Vec::new(), trusted: behaviour.foreseeable, has_failed: false };
        let conclusive = !doubtful.iter().any(is_sized);
        if shape.may_insert() {
            screen.add_probes(facts, Operation::Insert, conclusive);
        }
        if shape.does(Operation::Update) && !facts.updated().is_empty() {
            screen.add_probes(facts, Operation::Update, conclusive);
        }
        // An unscreened reference to the table itself could be met by a later row of the same statement.
        let is_screened_link = |probe: &&ConstraintProbe| {
            let rule = &screen.constraints[probe.constraint].rule;
            probe.operation == Operation::Insert && matches!(rule, Rule::Reference(reference) if reference.to_itself)
        };
        screen.trusted &= screen.probes.iter().filter(is_screened_link).count() == facts.self_references.len();
        Ok(screen)
    }

    fn add_probes(&mut self, facts: &Facts, operation: Operation, mut conclusive: bool) {
        let only = if facts.behaviour.is_partitioned { "" } else { "ONLY " };
        let table = format!("{only}{}", DIALECT.quote_table(&facts.shape.table));
        for (place, constraint) in self.constraints.iter().enumerate() {
            let mut columns = constraint.columns.clone();
            if let Rule::Reference(reference) = &constraint.rule
                && reference.to_itself
            {
                columns.extend(&reference.parent_columns);
            }
            let reach = match operation {
                Operation::Insert => reach_of_insert(facts, constraint, &columns),
                _ => reach_of_update(facts, constraint, &columns),
            };
            conclusive &= reach != Reach::Unscreenable;
            if reach == Reach::Screenable {
                let places: Vec<_> =
                    (0..facts.sent.len()).filter(|&at| columns.contains(&facts.sent[at].number)).collect();
                let arrays = Arrays::new(&facts.sent, places.iter().copied());
                let sql = statements::statement(constraint, &table, &candidates(facts, &columns, &arrays));
                let has_parents = matches!(&constraint.rule, Rule::Reference(reference) if !reference.to_itself);
                self.probes.push(ConstraintProbe {
                    constraint: place,
                    operation,
                    arrays,
                    sql,
                    conclusive,
                    narrowing: Narrowing::new(facts, constraint, &table),
                    parents: has_parents.then(|| RefCell::new(KeySet::new(places.clone()))),
                    places,
                    stand_in: None,
                });
            }
        }
    }

    async fn run(&self, client: &Client, facts: &Facts, changer: Option<&Changer>, rows: Rows<'_>) -> Reply<Vec<Test>> {
        let mut updates = rows.marked(Operation::Update);
        if let Some(changer) = changer.filter(|_| !updates.is_empty()) {
            updates = changer.search(client, Rows { positions: &updates, ..rows }).await?;
        }
        let matched: HashSet<_> = updates.iter().collect();
        let is_new = |row: &usize| facts.inserts(rows.operation(*row)) && !matched.contains(row);
        let inserts: Vec<_> = rows.positions.iter().copied().filter(is_new).collect();
        let tests = self.probes.iter().enumerate().filter_map(|(id, probe)| {
            let positions = if probe.operation == Operation::Insert { &inserts } else { &updates };
            let may_fail = match (&self.constraints[probe.constraint].rule, probe.places.first()) {
                (Rule::NotNull, Some(place)) => rows.batch.columns()[*place].logical_null_count() > 0,
                _ => true,
            };
            (may_fail && !positions.is_empty()).then(|| self.test(client, facts, id, Rows { positions, ..rows }))
        });
        let tests = stream::iter(tests).buffered(PIPELINE_DEPTH).try_collect();
        let (planned, tests) = future::join(client.batch_execute(logged(statements::PLANS)), tests).await;
        planned.and(tests)
    }

    async fn test(&self, client: &Client, facts: &Facts, id: usize, rows: Rows<'_>) -> Reply<Test> {
        let probe = &self.probes[id];
        let Constraint { name, rule, .. } = &self.constraints[probe.constraint];
        let marks = match probe.stand_in.as_ref().and_then(|stand_in| stand_in.duplicates(rows)) {
            Some(marks) => marks,
            None => probe.ask(client, rule, rows).await?,
        };
        let table = &facts.shape.table;
        let key = [table.schema.clone().unwrap_or_default(), table.name.clone(), name.clone()];
        let columns = match rule {
            Rule::NotNull => vec![name.clone()],
            _ => facts.constraints.get(&key).cloned().unwrap_or_default(),
        };
        let verdict = probe.stand_in.as_ref().map(|stand_in| stand_in.verdict.clone());
        Ok(Test { id, columns, conclusive: probe.conclusive, verdict, marks })
    }
}

impl ConstraintProbe {
    /// Has the server try the rows that can't be cleared without it.
    async fn ask(&self, client: &Client, rule: &Rule, rows: Rows<'_>) -> Reply<Vec<(usize, Mark)>> {
        let positions = match (&self.narrowing, &self.parents) {
            (Some(narrowing), _) => &narrowing.may_collide(client, rows).await?,
            (_, Some(parents)) => &parents.borrow().unknown(rows),
            _ => rows.positions,
        };
        if positions.is_empty() {
            return Ok(Vec::new());
        }
        let rows = Rows { positions, ..rows };
        let fetched = self.arrays.fetch(client, &self.sql, rows).await?;
        let found = arrays::gathered(&fetched, 0)?.into_iter().zip(arrays::gathered(&fetched, 1)?);
        let marks =
            found.filter_map(|(place, mark)| Some((arrays::position(rows, place)?, statements::mark(rule, mark))));
        let marks: Vec<_> = marks.collect();
        if let Some(parents) = &self.parents {
            parents.borrow_mut().add_parents(rows, &marks);
        }
        Ok(marks)
    }
}

fn numbered<'a>(attributes: &'a [Attribute], number: &i64) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.number == *number)
}

fn reach_of_insert(facts: &Facts, constraint: &Constraint, columns: &[i64]) -> Reach {
    let unsent = |number| numbered(&facts.unsent, number).filter(|attribute| !attribute.column.generated);
    let is_known = |number| {
        numbered(&facts.sent, number).is_some() || unsent(number).is_some_and(|attribute| !attribute.column.has_default)
    };
    if columns.iter().all(is_known) && !matches!(constraint.rule, Rule::Opaque) {
        Reach::Screenable
    } else if columns.iter().all(|number| unsent(number).is_some()) {
        Reach::Irrelevant
    } else {
        Reach::Unscreenable
    }
}

/// An update keeps the other columns, which are unknown here; and a foreign key looks only at values that change.
fn reach_of_update(facts: &Facts, constraint: &Constraint, columns: &[i64]) -> Reach {
    let numbers = |places: &[usize]| places.iter().map(|&place| facts.sent[place].number).collect::<Vec<_>>();
    let set = numbers(&facts.updated());
    let key = numbers(&facts.shape.key);
    let is_kept = |number| {
        let attribute = numbered(&facts.sent, number).or(numbered(&facts.unsent, number));
        !set.contains(number) && attribute.is_some_and(|attribute| !attribute.column.generated)
    };
    // A stored key is equal to the sent one, but a number's may have other decimals, and a zero another sign.
    let is_exact = |number| {
        let data_type = numbered(&facts.sent, number).map(|attribute| &attribute.column.data_type);
        !matches!(data_type, Some(DataType::Numeric { .. } | DataType::Real | DataType::Double))
    };
    let is_known = |number| set.contains(number) || (key.contains(number) && is_exact(number));
    match &constraint.rule {
        _ if constraint.validated && columns.iter().all(is_kept) => Reach::Irrelevant,
        _ if !columns.iter().all(is_known) => Reach::Unscreenable,
        Rule::NotNull | Rule::Check(_) | Rule::Computed(..) => Reach::Screenable,
        Rule::Reference(reference) if constraint.validated && !reference.to_itself => Reach::Screenable,
        _ => Reach::Unscreenable,
    }
}

/// The rows as the table would hold them, in the columns with these numbers.
fn candidates(facts: &Facts, columns: &[i64], arrays: &Arrays) -> String {
    let sent = facts.sent.iter().enumerate().map(|(place, attribute)| (arrays::value(&facts.sent, place), attribute));
    let unsent = facts.unsent.iter().map(|attribute| ("NULL".to_string(), attribute));
    let values = sent.chain(unsent).filter(|(_, attribute)| columns.contains(&attribute.number));
    let values = values.map(|(value, Attribute { declared, collation, column, .. })| {
        format!(", {value}::{declared}{collation} AS {}", DIALECT.quote(&column.name))
    });
    format!("SELECT sent.place AS ctid{} FROM {}", values.collect::<String>(), arrays.relation())
}
