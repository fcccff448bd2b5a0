//! Gives the connections of a session their addresses.

use rowkeep_core::{Result, names};
use rowkeep_engine::Request;
use rowkeep_job::{Addresses, address_in_environment};

use crate::names::Names;
use crate::needs::Lack;

/// What a connection's name comes to.
enum Meaning {
    Connection(String),
    /// One that the session spells out.
    Address(String),
}

impl Names<'_> {
    /// Fills in the request's connections, and tells which of those that it uses have no address.
    pub(crate) fn address_connections(&self, request: &mut Request, flags: &Addresses) -> Result<Vec<Lack>> {
        let declared = &self.graph.job.connections;
        let job = &mut request.job;
        let known = || declared.keys().map(String::as_str);
        let spelled =
            |name: &str| names::position(name, known()).and_then(|at| known().nth(at)).unwrap_or(name).to_string();
        let address = |name: &str| {
            let own = declared.get(name).map(String::as_str).filter(|address| !address.trim().is_empty());
            flags.covering(name).or(own).map(String::from).or_else(|| address_in_environment(name))
        };
        job.connections.iter_mut().for_each(|(name, own)| *own = address(name).unwrap_or_default());
        let mut lacks = Vec::new();
        for name in job.mappings[0].connections().into_iter().map(spelled).collect::<Vec<_>>() {
            let (meaning, parameter) = self.meaning(&name, flags)?;
            let meant = match meaning {
                Meaning::Connection(meant) => spelled(&meant),
                Meaning::Address(own) => {
                    job.connections.insert(name.clone(), flags.covering(&name).map_or(own, String::from));
                    continue;
                }
            };
            let found = address(&meant);
            if found.is_none() {
                let is_declared = declared.contains_key(&meant);
                if !is_declared && meant == name && self.find(&name).is_none() {
                    // The plan reports it, with its place.
                    continue;
                }
                let hint = if is_declared { String::new() } else { names::suggestion(&meant, known()) };
                let variable =
                    meant.trim_start_matches('$').replace(|it: char| !it.is_ascii_alphanumeric(), "_").to_uppercase();
                let quote = if meant.contains([' ', '$']) { "'" } else { "" };
                let message = format!(
                    "the connection {meant} has no address; set ROWKEEP_CONNECTION_{variable}, \
                     or give `rowkeep run` --connection {quote}{meant}=URL{quote}{hint}"
                );
                lacks.push(Lack { error: rowkeep_core::Error::new(message), names: parameter.into_iter().collect() });
            }
            request.aliases.extend((meant != name).then(|| (name.clone(), meant)));
            job.connections.insert(name, found.unwrap_or_default());
        }
        Ok(lacks)
    }

    /// Follows the session's `connections`, and then a parameter that holds a connection's name, which is given too.
    fn meaning(&self, name: &str, flags: &Addresses) -> Result<(Meaning, Option<String>)> {
        let is_address = |text: &str| text.contains([':', '/', '.']) && !self.graph.job.connections.contains_key(text);
        let is_word = |text: &str| text.chars().all(|letter| letter.is_alphanumeric() || "$_".contains(letter));
        let swap = self.graph.tasks[self.task].spec.connections.iter().find(|(own, _)| names::alike(own, name));
        let meant = swap.map_or(name, |(_, other)| other.trim());
        let parameter = (meant.starts_with('$') && is_word(meant)).then(|| meant.to_string());
        let meant = match &parameter {
            Some(_) if flags.named(meant).is_some() => meant.into(),
            Some(_) => {
                let value = self.find(meant).map(|value| self.resolve(value)).transpose()?.and_then(|value| value.text);
                value.map(|text| text.trim().to_string()).filter(|text| !text.is_empty()).unwrap_or(meant.into())
            }
            None if swap.is_some() => self.paste(meant)?,
            None => meant.into(),
        };
        Ok(match swap {
            Some(_) if is_address(&meant) && flags.named(&meant).is_none() => (Meaning::Address(meant), parameter),
            // The value may hold a password, so it is not shown.
            None if parameter.is_some() && meant.contains([':', '/']) && !self.given.is_checking => {
                rowkeep_core::bail!("{name} holds an address, and must hold the name of a connection")
            }
            _ => (Meaning::Connection(meant), parameter),
        })
    }
}
