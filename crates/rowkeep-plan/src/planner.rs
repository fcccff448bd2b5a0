//! Walks a mapping's stages in order, opening what it has to look into.

use std::path::{Path, PathBuf};

use rowkeep_core::{Database, Error, Redaction, Result, Source, bail};
use rowkeep_job::{Errors, Job, Mapping};

use crate::source::OpenSource;
use crate::target::Shape;
use crate::{Connectors, Limit, Pins, Plan, Purpose, Stage, StageKind};

/// Where a job runs.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub connectors: &'a dyn Connectors,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// Where reject files go by default.
    pub bad_files: &'a Path,
}

/// A plan, with the sources and connections that were opened to check it.
pub struct Prepared {
    pub plan: Plan,
    /// Each with its stage, in the order of reading.
    pub sources: Vec<(usize, Box<dyn Source>)>,
    /// Each with the name of its connection.
    pub databases: Vec<(String, Box<dyn Database>)>,
}

impl Prepared {
    /// A connection that the plan uses.
    pub fn database(&mut self, connection: &str) -> &mut dyn Database {
        self.databases.iter_mut().find(|(name, _)| name == connection).expect("the plan opened it").1.as_mut()
    }
}

pub(crate) struct Planner<'a> {
    pub site: Site<'a>,
    pub job: &'a Job,
    pub mapping: &'a Mapping,
    pub purpose: Purpose<'a>,
    pub plan: Plan,
    pub databases: Vec<(String, Box<dyn Database>)>,
}

/// Checks the named mapping against its files and tables. It writes nothing.
pub fn prepare(job: &Job, name: &str, site: Site, purpose: Purpose) -> Result<Prepared> {
    let mapping = job.mappings.get(name).ok_or_else(|| Error::new(format!("the job has no mapping '{name}'")))?;
    let files: Option<Vec<_>> =
        mapping.sources.values().map(|spec| site.connectors.source_files(spec, site.folder)).collect();
    let plan = Plan {
        name: name.into(),
        stages: Vec::new(),
        limits: limits(&mapping.errors)?,
        commit_every: mapping.commit.every.filter(|rows| *rows > 0),
        error_log: None,
        redaction: Redaction::default(),
        inputs: files.map(|files| files.concat()),
        pins: Pins::default(),
        inferred: Vec::new(),
        warnings: Vec::new(),
    };
    let mut planner = Planner { site, job, mapping, purpose, plan, databases: Vec::new() };

    // Targets come first, since their columns show where a file's header is.
    let shapes: Vec<Shape> =
        mapping.targets.iter().map(|(name, spec)| planner.shape(name, spec)).collect::<Result<_>>()?;
    let mut sources = Vec::new();
    for (name, spec) in &mapping.sources {
        let fed = || mapping.targets.values().zip(&shapes).filter(|(target, _)| target.from == *name);
        let expected = fed().flat_map(|(_, shape)| shape.known_names()).collect();
        let source =
            OpenSource::open(name, spec, site, purpose, expected, fed().any(|(_, shape)| shape.needs_inference()))?;
        planner.add(name, source.fields().to_vec(), StageKind::Source);
        sources.push(source);
    }
    for ((name, spec), shape) in mapping.targets.iter().zip(shapes) {
        let Some(from) = mapping.sources.get_index_of(&spec.from) else { bail!("no stage is named '{}'", spec.from) };
        let target = planner.target(name, spec, shape, from, &mut sources[from])?;
        planner.add(name, sources[from].fields().to_vec(), StageKind::Target(Box::new(target)));
    }

    planner.plan_outputs()?;
    let Planner { mut plan, databases, .. } = planner;
    plan.inferred.splice(..0, sources.iter().flat_map(OpenSource::inferred));
    plan.pins.sources = mapping.sources.keys().cloned().zip(sources.iter().map(|source| source.pins.clone())).collect();
    Ok(Prepared { plan, sources: sources.into_iter().map(OpenSource::into_source).enumerate().collect(), databases })
}

impl<'a> Planner<'a> {
    fn add(&mut self, name: &str, fields: Vec<rowkeep_core::Field>, kind: StageKind) {
        let policy = self.mapping.errors.policy.unwrap_or_default();
        self.plan.stages.push(Stage { name: name.into(), fields, policy, kind });
    }

    /// The position of the named connection, which is opened on first use.
    pub fn connection(&mut self, name: &str, may_create: bool) -> Result<usize> {
        if let Some(open) = self.databases.iter().position(|(open, _)| open == name) {
            return Ok(open);
        }
        let Some(address) = self.job.connections.get(name) else { bail!("no connection is named '{name}'") };
        self.databases.push((name.into(), self.site.connectors.connect(address, self.site.folder, may_create)?));
        Ok(self.databases.len() - 1)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.site.folder.join(path)
    }
}

fn limits(errors: &Errors) -> Result<Vec<Limit>> {
    // As in PowerCenter, a limit of 0 is no limit.
    let mut limits: Vec<Limit> = errors.abort_after.filter(|count| *count > 0).map(Limit::Count).into_iter().collect();
    match (errors.abort_percent, errors.abort_percent_from) {
        (Some(percent @ 0.0..=100.0), from) => limits.push(Limit::Share { percent, from: from.unwrap_or(1000) }),
        (Some(percent), _) => bail!("--abort-percent takes a number from 0 to 100, not {percent}"),
        (None, Some(_)) => bail!("--abort-percent-from needs --abort-percent"),
        (None, None) => {}
    }
    Ok(limits)
}
