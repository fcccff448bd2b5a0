//! What a session says about its mapping. A mapping without one gets PowerCenter's defaults.

use crate::estate::Estate;
use crate::types::Habits;
use crate::xml::{Element, Layers};

const DEFAULT_DATE_FORMAT: &str = "MM/DD/YYYY HH24:MI:SS.US";

#[derive(Default)]
pub struct Session<'a> {
    /// Its instance in a workflow, and then itself.
    pub own: Layers<'a>,
    /// Those, and then its configuration.
    pub settings: Layers<'a>,
}

impl<'a> Session<'a> {
    pub fn new(estate: &Estate<'a>, folder: &str, instance: Option<&'a Element>, session: &'a Element) -> Session<'a> {
        let own = Layers(instance.into_iter().chain([session]).collect());
        let references: Vec<_> = own.0.iter().filter_map(|layer| layer.first("CONFIGREFERENCE")).collect();
        // The default configuration is not always exported.
        let config = references.iter().find_map(|it| estate.find("CONFIG", it.get("REFOBJECTNAME"), folder, "").ok());
        let layers = own.0.iter().copied().chain(references).chain(config.map(|config| config.element));
        Session { settings: Layers(layers.collect()), own }
    }

    pub fn exists(&self) -> bool {
        !self.own.0.is_empty()
    }

    pub fn habits(&self) -> Habits<'a> {
        let format = self.settings.get("DateTime Format String");
        Habits {
            high_precision: self.settings.is_on("Enable high precision"),
            date_format: if format.eq_ignore_ascii_case(DEFAULT_DATE_FORMAT) { "" } else { format },
        }
    }

    /// The elements that override the settings of an instance, the strongest first.
    pub fn overrides(&self, name: &str, kind: &str) -> Vec<&'a Element> {
        // A source and a target may have one name.
        let is_its = |it: &&Element| {
            let theirs = it.get("TRANSFORMATIONTYPE");
            let is_alike = theirs.is_empty()
                || theirs == kind
                || !theirs.ends_with(" Definition") && !kind.ends_with(" Definition");
            it.is("SINSTANCENAME", name) && is_alike
        };
        let found = self.own.0.iter().flat_map(|layer| &layer.children).filter(is_its);
        found.flat_map(|it| it.first("PARTITION").into_iter().chain([it])).collect()
    }

    /// The one connection that all of its relational readers, or all of its writers, use.
    pub fn sole_connection(&self, role: &str) -> Option<&'a str> {
        let extensions =
            self.own.0.iter().flat_map(|layer| layer.all("SESSIONEXTENSION")).filter(|it| it.is("TYPE", role));
        let references = extensions.filter_map(|extension| extension.first("CONNECTIONREFERENCE"));
        let mut names = references.map(referred).filter(|name| !["", "$Source", "$Target"].contains(name));
        let first = names.next()?;
        names.all(|name| name == first).then_some(first)
    }
}

/// The connection's name, or the variable that holds it.
pub fn referred(reference: &Element) -> &str {
    [reference.get("VARIABLE"), reference.get("CONNECTIONNAME")]
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}
