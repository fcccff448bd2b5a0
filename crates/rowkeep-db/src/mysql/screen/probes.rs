//! Which of a table's constraints can be tried on rows beforehand, and how far each finding can be trusted.

use std::cell::RefCell;

use rowkeep_core::{SqlDialect, TableName};

use crate::key_set::KeySet;
use crate::mysql::DIALECT;
use crate::mysql::catalogue::Oddities;
use crate::mysql::constraints::{Constraints, PRIMARY};
use crate::mysql::target::compares_exactly;
use crate::shape::Shape;

pub struct Probes {
    /// A probe's place here is its test's id.
    pub all: Vec<ConstraintProbe>,
    /// They find exactly the rows that the server would refuse, though not which of two constraints it would name.
    pub are_exact: bool,
}

/// How one constraint is tested.
pub struct ConstraintProbe {
    pub subject: Subject,
    /// The places of the constraint's columns among the sent columns.
    pub places: Vec<usize>,
    /// The server judges it before anything else.
    pub is_judged_first: bool,
}

pub enum Subject {
    /// Its place among the table's checks.
    Check(usize),
    /// Its place among the table's unique keys.
    UniqueKey(usize),
    Parent {
        name: String,
        table: TableName,
        columns: Vec<String>,
        /// The parents that have been found.
        known: RefCell<KeySet>,
    },
}

impl Probes {
    pub fn new(shape: &Shape, constraints: &Constraints, oddities: &Oddities) -> Probes {
        let Constraints { unique_keys, foreign_keys, keys_have_parents_types, checks, may_have_triggers } = constraints;
        // Values that the server finds unfit are refused before any constraint is looked at.
        let has_only_constraints = !may_have_triggers && !oddities.may_refuse_values;
        let mut all = Vec::new();
        for (at, check) in checks.iter().enumerate() {
            let is_mentioned = |&place: &usize| check.clause.contains(&DIALECT.quote(&shape.columns[place].name));
            let places: Vec<_> = (0..shape.columns.len()).filter(is_mentioned).collect();
            // Literals of other types would not behave as their columns do.
            let is_number =
                |&place: &usize| compares_exactly(&shape.columns[place]) && shape.columns[place].data_type.is_number();
            if !places.is_empty() && places.iter().all(is_number) {
                all.push(ConstraintProbe { subject: Subject::Check(at), places, is_judged_first: false });
            }
        }
        // A hashed key may be judged first, so one refusal by another key can't stand for the rest.
        let has_hashed_key = unique_keys.iter().any(|key| key.is_hashed);
        for (at, key) in unique_keys.iter().enumerate().filter(|(_, key)| key.is_plain && !has_hashed_key) {
            let Some(places) = shape.places(&key.columns) else { continue };
            let is_first_key = key.name == PRIMARY || unique_keys.len() == 1;
            let is_judged_first = has_only_constraints && checks.is_empty() && foreign_keys.is_empty() && is_first_key;
            all.push(ConstraintProbe { subject: Subject::UniqueKey(at), places, is_judged_first });
        }
        for key in foreign_keys.iter().filter(|key| key.parent != shape.table) {
            let Some(places) = shape.places(&key.columns) else { continue };
            let known = RefCell::new(KeySet::new(places.clone()));
            let subject = Subject::Parent {
                name: key.name.clone(),
                table: key.parent.clone(),
                columns: key.parent_columns.clone(),
                known,
            };
            all.push(ConstraintProbe { subject, places, is_judged_first: false });
        }
        let is_exact = |probe: &ConstraintProbe| {
            let mut columns = probe.places.iter().map(|place| &shape.columns[*place]);
            match probe.subject {
                Subject::Check(at) => only_compares(&checks[at].clause),
                Subject::UniqueKey(_) => columns.all(compares_exactly),
                Subject::Parent { .. } => *keys_have_parents_types && columns.all(compares_exactly),
            }
        };
        let are_exact = has_only_constraints
            && all.len() == checks.len() + unique_keys.len() + foreign_keys.len()
            && all.iter().all(is_exact);
        Probes { all, are_exact }
    }
}

/// Whether a check only compares columns and plain numbers. Arithmetic and functions may tell a column from a literal
/// with its value, by its sign or its padding.
fn only_compares(clause: &str) -> bool {
    const ALLOWED: [&str; 17] =
        ["AND", "OR", "NOT", "BETWEEN", "IN", "IS", "NULL", "<", ">", "=", "<=", ">=", "<>", "<=>", "(", ")", ","];
    let words = rowkeep_sql::words(clause, SqlDialect::MySql { ansi_quotes: false });
    // A quoted name stands there as one quote.
    let is_operand = |word: &str| word == "'" || word.chars().all(|it| it.is_ascii_digit() || it == '.');
    let is_sign = |at: usize| words[..at].last().is_some_and(|before| !is_operand(before) && before != ")");
    let is_allowed = |(at, word): (usize, &String)| {
        is_operand(word) || word == "-" && is_sign(at) || ALLOWED.contains(&word.as_str())
    };
    !clause.contains("<<") && !clause.contains(">>") && words.iter().enumerate().all(is_allowed)
}
