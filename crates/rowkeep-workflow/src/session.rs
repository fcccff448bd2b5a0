//! Sessions: what a workflow asks of the engine, and what it keeps of the answer.

use std::cell::RefCell;
use std::path::Path;

use rowkeep_core::{Result, Setting, bail, full_name, names};
use rowkeep_engine::{Engine, Request};
use rowkeep_job::{Errors, Job, Size, TaskSpec, Workflow};
use rowkeep_store::{RejectFilter, Run, SessionState, Store, TaskError};
use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::evaluate::typed;
use crate::graph::{Graph, Kind};
use crate::names::{Given, Names};
use crate::predefined::{moment, status_type};

/// The flags of `run`, which beat what the job says for each of its sessions. They are stored with the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub errors: Errors,
    pub memory: Option<usize>,
    pub commit_every: Option<u64>,
    /// Addresses by the names of their connections. They may hold passwords, so a resume is given them again.
    #[serde(skip)]
    pub connections: Vec<(String, String)>,
}

/// The request for a mapping that runs without a workflow, as a session of its own name would.
pub fn mapping_request(job: &Job, mapping: &str, given: &Given, overrides: &Overrides) -> Result<Request> {
    let mut job = job.with_only(mapping);
    let tasks = [(mapping.into(), TaskSpec { session: Some(mapping.into()), ..TaskSpec::default() })].into();
    job.workflows.insert(mapping.into(), Workflow { tasks, ..Workflow::default() });
    let graph = &Graph::new(&job, mapping, &mut Vec::new());
    let mut request =
        Names { graph, given, states: &graph.states(Vec::new()), task: 1, sees_own: true }.request(overrides)?;
    // The plan warns of those that nothing uses.
    let unused = given.settings.iter().filter(|set| !request.settings.iter().any(|used| used.is(&set.name)));
    request.settings.extend(unused.cloned().collect::<Vec<_>>());
    Ok(Request { warnings: given.file.warnings.clone(), ..request })
}

impl Names<'_> {
    /// The session's mapping with its overrides and its values. Where it runs is left to fill in.
    pub fn request(&self, overrides: &Overrides) -> Result<Request> {
        let task = &self.graph.tasks[self.task];
        let Kind::Session(name) = task.kind else { bail!("{} is no session", task.name) };
        let (mut job, settings) = (self.graph.job.with_only(name), self.settings(name)?);
        let mapping = &mut job.mappings[0];
        task.spec.errors.iter().chain([&overrides.errors]).for_each(|errors| mapping.errors.overlay(errors));
        task.spec.commit.iter().for_each(|commit| mapping.commit.overlay(commit));
        mapping.commit.every = overrides.commit_every.or(mapping.commit.every);
        mapping.memory = overrides.memory.map(|bytes| Size(bytes.to_string())).or(mapping.memory.take());
        let threshold = self.paste("$PMSessionErrorThreshold")?.trim().parse().ok().filter(|count| *count > 0);
        mapping.errors.abort_after = mapping.errors.abort_after.or(threshold);
        for (name, variable) in &mut mapping.variables {
            variable.default = self.of_session(&full_name(name)).and_then(|own| own.text).or(variable.default.take());
        }

        job.connections.extend(overrides.connections.iter().cloned());
        let by_name = job.connections.clone();
        let address =
            |name: &str| names::position(name.trim(), by_name.keys().map(String::as_str)).map(|at| &by_name[at]);
        for (name, other) in &task.spec.connections {
            let other = self.paste(other)?;
            let own = names::position(name, by_name.keys().map(String::as_str)).and_then(|at| by_name.get_index(at));
            job.connections.insert(own.map_or(name, |(own, _)| own).clone(), address(&other).cloned().unwrap_or(other));
        }
        // Such a value is the name of a connection.
        let aliases = settings.iter().filter_map(|it| Some((it.name.clone(), address(it.text.as_ref()?)?.clone())));
        job.connections.extend(aliases.collect::<Vec<_>>());
        Ok(Request { job, mapping: name.into(), settings, ..Request::default() })
    }

    /// The values that the mapping names. They are stored with its run, and the others may be passwords.
    fn settings(&self, mapping: &str) -> Result<Vec<Setting>> {
        let (text, named) = (serde_json::to_string(&self.graph.job.mappings[mapping])?, RefCell::new(Vec::new()));
        for word in text.match_indices('$').filter(|(at, _)| !text[..*at].ends_with('$')).map(|(at, _)| &text[at..]) {
            let is_part = |letter: char| letter.is_alphanumeric() || "$_.@".contains(letter);
            let word = word.split(|letter| !is_part(letter)).next().unwrap_or_default();
            // A stand-in keeps the search out of the value itself.
            let note = |name: &str| self.find(name).map(|found| named.borrow_mut().push(found.name));
            rowkeep_core::pieces(word, &|name| note(name).map(|()| Setting::new(name, "")))?;
        }
        let mut named = named.into_inner();
        named.extend(self.graph.variables(self.task).into_iter().map(|variable| variable.declared.name));
        // A script in a file may name anything.
        named.extend(if text.contains("\"@") { self.declared() } else { vec!["$PMBadFileDir".into()] });
        named.sort();
        named.dedup();

        let value = |name: &String| match self.variable(name) {
            // The engine knows its saved value.
            Some(variable) if variable.owner == self.task => self.start_value(self.task, name),
            _ => self.find(name),
        };
        let resolve = |setting: Setting| match setting.data_type == Some(status_type()) {
            true => typed(setting),
            false => self.resolve(setting),
        };
        let started = self.states[0].started.map(|started| moment("WORKFLOWSTARTTIME", Some(started)));
        named.iter().filter_map(value).chain(started).map(resolve).collect()
    }

    /// Makes the `$PM` folders that the job names.
    pub fn make_folders(&self, folder: &Path) -> Result<()> {
        let mut text = serde_json::to_string(self.graph.job)?.to_lowercase();
        text.extend(
            self.declared()
                .iter()
                .filter_map(|name| self.start_value(self.task, name)?.text)
                .map(|it| it.to_lowercase()),
        );
        for (name, _) in rowkeep_plan::FOLDERS.iter().filter(|(name, _)| text.contains(&name.to_lowercase())) {
            if self.start_value(self.task, name).or(self.start_value(self.task, "$PMRootDir")).is_none() {
                let mut builder = std::fs::DirBuilder::new();
                std::os::unix::fs::DirBuilderExt::mode(builder.recursive(true), 0o700)
                    .create(folder.join(self.paste(name)?))?;
            }
        }
        Ok(())
    }
}

/// Runs the session, or goes on with the run that it began earlier. `variables` are the names of the mapping's, each
/// with the name that it is saved under.
pub(crate) fn run(engine: &Engine, request: &Request, variables: &[(String, String)]) -> Result<Outcome> {
    let (store, within) = (Store::open(&engine.home)?, request.within.as_ref().expect("it is a workflow's"));
    let run = match store.last_session(within.run, &within.task)? {
        Some(earlier) => engine.run_again(earlier, request)?,
        None => engine.run(request)?,
    };
    let saved = store.saved_values(&Request::job_key(&request.job, request.file.as_deref()))?;
    let finals = variables.iter().filter(|_| run.error.is_none());
    let finals =
        finals.filter_map(|(name, key)| Some(Setting { is_data: true, ..Setting::new(name, saved.get(key)?) }));
    let row_errors =
        row_error(&store, &run, 1)?.zip(row_error(&store, &run, run.ledger.rows.rejected)?).map(Into::into);
    Ok(Outcome {
        error: run.error.clone().map(|message| TaskError { code: 1, message }),
        warnings: run.details.warnings,
        variables: finals.collect(),
        session: Some(SessionState { run: run.number, ledger: run.ledger, ended: run.ended, row_errors }),
        file: None,
    })
}

fn row_error(store: &Store, run: &Run, id: u64) -> Result<Option<TaskError>> {
    let found = store.rejects(run.number, &RejectFilter { ids: Some(id..=id), ..RejectFilter::default() })?;
    Ok(found.first().map(|stored| {
        let reject = run.details.redaction.reject(&stored.reject, &run.details.columns[stored.reject.stage]);
        let message = format!("{}: {}", reject.origin.place(reject.row), reject.faults[0].describe());
        TaskError { code: rowkeep_engine::error_code(run, &reject).into(), message }
    }))
}
