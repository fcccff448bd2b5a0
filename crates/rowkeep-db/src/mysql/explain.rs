//! Describes a refusal. The servers name the constraint or the column only in their message, which the session
//! asks for in English.

use rowkeep_core::{Cause, Fault, Value};

use super::DIALECT;
use super::constraints::{Check, UniqueKey};
use super::errors::Objection;
use super::target::Target;
use crate::driver::{blame_columns, values_in};

pub fn explain(target: &Target, objection: Objection, row: &[Value]) -> Fault {
    let cause = objection.cause();
    let sent = &target.shape.columns;
    let constraints = &target.constraints;
    let mut message = objection.message.as_str();
    // Which row of a statement it was means nothing to the user.
    message = message.strip_suffix(" at row 1").unwrap_or(message);
    let names = || sent.iter().map(|column| column.name.clone());
    let columns = match cause {
        Cause::DuplicateKey => constraints
            .unique_keys
            .iter()
            .find(|key| names_key(target, key, &objection))
            // A trigger's table may have a key of the same name.
            .filter(|key| !constraints.may_have_triggers || repeats_value(target, key, message, row))
            .map(|key| key.columns.clone()),
        Cause::ForeignKey => constraints
            .foreign_keys
            .iter()
            .find(|key| names_foreign_key(&key.name, &objection))
            .map(|key| key.columns.clone()),
        Cause::Check => {
            let check = constraints.checks.iter().find(|check| names_check(target, check, &objection));
            check.map(|check| names().filter(|name| check.clause.contains(&DIALECT.quote(name))).collect())
        }
        Cause::NullNotAllowed => message.split('\'').nth(1).map(|name| vec![name.into()]),
        _ => names()
            .find(|name| message.ends_with(&format!("column '{name}'")) || message.ends_with(&format!(".`{name}`")))
            .map(|name| vec![name]),
    };
    // The value is left out, as one refusal may stand for others of its key.
    let message = match message.rsplit_once("' for key ") {
        Some((_, key)) if cause == Cause::DuplicateKey && columns.is_some() => format!("Duplicate entry for key {key}"),
        _ => message.into(),
    };
    let fault = Fault::new(cause, message).with_code(objection.code.to_string());
    blame_columns(fault, &columns.unwrap_or_default(), sent, row)
}

/// Whether the objection is to a duplicate in this key. MySQL puts the table before its name.
pub fn names_key(target: &Target, key: &UniqueKey, objection: &Objection) -> bool {
    let table = &target.shape.table.name;
    let name = &key.name;
    let endings = [format!(" for key '{name}'"), format!(" for key '{table}.{name}'")];
    objection.cause() == Cause::DuplicateKey && endings.iter().any(|ending| objection.message.ends_with(ending))
}

/// Whether the objection is to a row that lacks its parent by this foreign key.
pub fn names_foreign_key(name: &str, objection: &Objection) -> bool {
    let message = &objection.message;
    objection.cause() == Cause::ForeignKey
        && message.starts_with("Cannot add")
        && message.contains(&format!("CONSTRAINT {}", DIALECT.quote(name)))
}

pub fn names_check(target: &Target, check: &Check, objection: &Objection) -> bool {
    let table = &target.shape.table.name;
    let name = &check.name;
    let spellings =
        [format!("CONSTRAINT `{name}` "), format!("CONSTRAINT `{table}.{name}` "), format!("constraint '{name}' ")];
    objection.cause() == Cause::Check && spellings.iter().any(|spelled| objection.message.contains(spelled))
}

fn repeats_value(target: &Target, key: &UniqueKey, message: &str, row: &[Value]) -> bool {
    let values = values_in(&key.columns, &target.shape.columns, row).unwrap_or_default();
    // The server cuts long values.
    let start = values.first().map(|value| value.to_string().chars().take(16).collect::<String>());
    start.is_some_and(|start| message.starts_with(&format!("Duplicate entry '{start}")))
}
