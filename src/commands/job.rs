//! `rowkeep run` and `rowkeep check`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use rowkeep_core::{Error, Result, bail, names};
use rowkeep_engine::Request;
use rowkeep_job::{Document, Job, Part, Place, Problem, Setting, Size};
use rowkeep_plan::{Purpose, Site};
use serde_json::json;

use super::execution::Execution;
use super::flags::{LimitFlags, LogFlags, PolicyFlags, setting, size};
use super::{Exit, Global};
use crate::connectors::AllConnectors;
use crate::report;

#[derive(Args)]
pub struct JobFile {
    /// A job file, in YAML
    #[arg(value_hint = ValueHint::FilePath)]
    pub job: PathBuf,
}

impl JobFile {
    /// The file's real path, which names what its runs save, and its folder.
    pub fn place(&self) -> Result<(PathBuf, PathBuf)> {
        let folder = std::path::absolute(&self.job)?.parent().unwrap_or(Path::new("/")).to_path_buf();
        Ok((self.job.canonicalize()?, folder))
    }

    /// The mistakes in the file itself, and those that its mappings show without a database.
    fn problems(&self, document: &Document, settings: &[Setting], global: &Global) -> Result<Vec<Problem>> {
        let (home, (_, folder)) = (global.home()?, self.place()?);
        let site = Site {
            connectors: &AllConnectors::default(),
            folder: &folder,
            home: home.path(),
            settings,
            has_names: true,
            saved: &Default::default(),
        };
        let mut problems = document.problems.clone();
        let Some(job) = &document.job else { return Ok(problems) };
        if job.mappings.is_empty() && problems.is_empty() {
            problems.push(Place::default().at("mappings").key_problem("the job has no mappings"));
        }
        for name in job.mappings.keys() {
            // A stage that lost a key to a mistake would only show what follows from that.
            let stage_of = |problem: &Problem| problem.place.0.iter().take(4).cloned().collect::<Vec<_>>();
            let is_new = |found: &Problem| {
                !document.problems.iter().any(|known| {
                    stage_of(known) == stage_of(found)
                        && !matches!(found.part, Part::Within(_))
                        && !found.message.starts_with("there is no connection")
                        || known.place.0.first().is_some_and(|it| it == "connections")
                            && found.message.contains("connection")
                })
            };
            problems.extend(
                rowkeep_plan::prepare(job, name, site, Purpose::Check).err().into_iter().flatten().filter(is_new),
            );
        }
        Ok(problems)
    }

    /// The job, unless the file has a mistake.
    pub fn read(&self, settings: &[Setting], global: &Global) -> Result<Job> {
        let document = Document::read(&self.job)?;
        match &document.job {
            Some(job) if document.problems.is_empty() => Ok(job.clone()),
            _ => Err(Error::new(document.report(&self.problems(&document, settings, global)?, false))),
        }
    }
}

/// Report every mistake in a job file, without touching a database
#[derive(Args)]
#[command(after_help = "Example:\n  rowkeep check job.yaml")]
pub struct Check {
    #[command(flatten)]
    file: JobFile,
    /// Give a parameter or a variable a value; repeat it for several
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<Setting>,
}

impl Check {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let document = Document::read(&self.file.job)?;
        let problems = self.file.problems(&document, &self.settings, global)?;
        if !problems.is_empty() {
            report::complain(&document.report(&problems, false));
        }
        global.show(&json!({ "valid": problems.is_empty(), "problems": document.locate(&problems) }), |out| {
            if let Some(job) = document.job.as_ref().filter(|_| problems.is_empty()) {
                let mappings = names::count(job.mappings.len() as u64, "mapping");
                writeln!(
                    out,
                    "{} has no mistakes in its {mappings}. Tables are checked as each run starts.",
                    self.file.job.display()
                )?;
            }
            Ok(())
        })?;
        Ok(if problems.is_empty() { Exit::Clean } else { Exit::Refused })
    }
}

/// Run a mapping of a job file
#[derive(Args)]
#[command(
    after_help = "Examples:\n  rowkeep run job.yaml\n  rowkeep run job.yaml m_orders --set Region=EU --abort-after 100"
)]
pub struct Run {
    #[command(flatten)]
    file: JobFile,
    /// The mapping, where the job has several
    name: Option<String>,
    /// Give a parameter or a variable a value; repeat it for several
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<Setting>,
    /// What sorts, aggregates and joins may keep before they spill to disk [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// Commit after each N source rows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    commit_every: Option<u64>,
    /// Name the run in its database, so that repeating the command loads nothing twice
    #[arg(long, value_name = "TEXT", conflicts_with = "dry_run")]
    run_key: Option<String>,
    /// Do everything but commit
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    logs: LogFlags,
    #[command(flatten)]
    execution: Execution,
}

impl Run {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let mut job = self.file.read(&self.settings, global)?;
        let known = || job.mappings.keys().map(String::as_str);
        let at = match &self.name {
            Some(name) => names::position(name, known()),
            None => (job.mappings.len() == 1).then_some(0),
        };
        let Some(at) = at else {
            bail!("name one of the mappings of {}: {}", self.file.job.display(), known().collect::<Vec<_>>().join(", "))
        };
        let mut errors = self.logs.into_spec(&mut job);
        self.policy.apply(&mut errors);
        self.limits.apply(&mut errors);
        let (name, mapping) = job.mappings.get_index_mut(at).expect("it was found");
        mapping.errors.overlay(&errors);
        mapping.memory = self.memory.map(|bytes| Size(bytes.to_string())).or(mapping.memory.take());
        mapping.commit.every = self.commit_every.or(mapping.commit.every);

        let (title, mapping) = (format!("run {name} of {}", self.file.job.display()), name.clone());
        let ((file, folder), dry_run) = (self.file.place()?, self.dry_run);
        let request = Request {
            title,
            job,
            mapping,
            folder,
            dry_run,
            run_key: self.run_key,
            file: Some(file),
            settings: self.settings,
        };
        self.execution.carry_out(global, |engine| engine.run(&request))
    }
}
