//! Addresses that come from outside the job, and the connections that a mapping needs.

use rowkeep_core::names;
use serde::{Deserialize, Serialize};

use crate::{ErrorLog, Mapping};

/// The connection that `--error-log-connection` makes.
pub const ERROR_LOG_CONNECTION: &str = "error_log";
const ALL_OTHERS: &str = "*";

/// What `--connection` gives: addresses by the names of their connections.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Addresses(pub Vec<(String, String)>);

impl Addresses {
    pub fn named(&self, name: &str) -> Option<&str> {
        let found = |is_it: &dyn Fn(&str) -> bool| self.0.iter().rev().find(|(own, _)| is_it(own));
        found(&|own| own == name).or_else(|| found(&|own| names::alike(own, name))).map(|(_, address)| &**address)
    }

    /// The address for this name, or else that of `*`.
    pub fn covering(&self, name: &str) -> Option<&str> {
        self.named(name).or_else(|| self.named(ALL_OTHERS).filter(|_| name != ERROR_LOG_CONNECTION))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str()).filter(|name| ![ALL_OTHERS, ERROR_LOG_CONNECTION].contains(name))
    }

    /// Takes the addresses of `newer` in place of those that they cover.
    pub fn overlay(&mut self, newer: Addresses) {
        self.0.retain(|(name, _)| newer.covering(name).is_none());
        self.0.extend(newer.0);
    }
}

/// The value of `ROWKEEP_CONNECTION_<NAME>`. A shell's names have no `$`, dots or dashes.
pub fn address_in_environment(connection: &str) -> Option<String> {
    let name = connection.trim_start_matches('$').replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let value = |name: String| std::env::var(format!("ROWKEEP_CONNECTION_{name}")).ok().filter(|it| !it.is_empty());
    value(name.to_uppercase()).or_else(|| value(name))
}

impl Mapping {
    /// The names of the connections that it opens, as it spells them.
    pub fn connections(&self) -> Vec<&str> {
        let lookups = self.steps.values().filter_map(|step| Some(&step.lookup.as_ref()?.source));
        let read = self.sources.values().chain(lookups).filter_map(|source| source.connection.as_deref());
        let called = self.steps.values().filter_map(|step| Some(step.sql.as_ref()?.connection.as_str()));
        let written = self.targets.values().filter_map(|target| target.connection.as_deref());
        let has_tables = matches!(self.errors.error_log, None | Some(ErrorLog::Database));
        let logged = self.errors.error_log_connection.as_deref().filter(|_| has_tables);
        let all: indexmap::IndexSet<&str> = read.chain(called).chain(written).chain(logged).collect();
        all.into_iter().collect()
    }
}
