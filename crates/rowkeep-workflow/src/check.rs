//! Finds the mistakes in a job's workflows, and in its mappings as their sessions would run them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rowkeep_core::{DataType, Piece, Result, Setting, full_name, names};
use rowkeep_engine::Request;
use rowkeep_job::{Assignments, Cron, EmailChoice, Job, Part, Place, Problem, ShellCommand, TaskSpec, Timer};
use rowkeep_plan::{Purpose, Site};
use rowkeep_store::TaskState;

use crate::choice::outermost;
use crate::evaluate::{is_always, typed};
use crate::graph::{Graph, Kind};
use crate::mail::{Post, recipients};
use crate::names::{Given, Names};
use crate::predefined::{attributes, is_attribute};
use crate::session::mapping_request;
use crate::{Overrides, unsupported};

/// All that the job saves between runs, with the type of each.
pub fn saved_names(job: &Job) -> BTreeMap<String, DataType> {
    let mut saved = rowkeep_plan::saved_names(job);
    for graph in outermost(job).map(|name| Graph::new(job, name, &mut Vec::new())) {
        let variables = (0..graph.tasks.len()).flat_map(|owner| graph.variables(owner));
        saved.extend(variables.filter_map(|variable| variable.saved_as.zip(variable.declared.data_type)));
    }
    saved
}

/// The mistakes in the whole job. `site` has the values of `--set`, and `params` beats each workflow's own file.
pub fn check_job(job: &Job, site: Site, params: Option<&Path>) -> Result<(Vec<Problem>, Vec<String>)> {
    let (mut problems, mut seen, mut warnings) = (unsupported::in_job(job), Vec::new(), Vec::new());
    problems.extend(check_schedules(job));
    let common = Given::new(job, site.home, site.settings, params)?.for_checking();
    let mut filed: Vec<String> = common.file.names().map(String::from).collect();
    // A workflow that is only its own worklet is not among the outermost.
    for name in outermost(job).chain(job.workflows.keys().map(String::as_str)) {
        if seen.contains(&("workflow", name)) {
            continue;
        }
        let graph = Graph::new(job, name, &mut problems);
        let own_file =
            graph.params_file(&common, site.folder).ok().flatten().filter(|path| params.is_none() && path.is_file());
        let own = own_file.map(|path| common.with_file(job, site.home, &path)).transpose()?;
        let given = own.as_ref().unwrap_or(&common);
        let mut found = check_workflow(&graph, given, &Overrides::default(), site, true);
        filed.extend(own.iter().flat_map(|own| own.file.names()).map(String::from));
        // Its file may be written just before each run.
        if own.is_none() && params.is_none() && graph.scope(0).workflow.params_file.is_some() {
            found.retain(|problem| !is_unknown_name(problem));
        }
        problems.extend(found);
        warnings.extend(own.into_iter().flat_map(|own| own.file.warnings));
        seen.extend(graph.tasks.iter().filter_map(|task| match &task.kind {
            Kind::Scope(scope) => Some(("workflow", scope.name)),
            Kind::Session(mapping) => Some(("mapping", *mapping)),
            _ => None,
        }));
    }
    for (name, _) in
        job.mappings.iter().filter(|(name, it)| it.unsupported.is_none() && !seen.contains(&("mapping", name)))
    {
        let request = mapping_request(job, name, &common, &Overrides::default());
        let mut found = check_mapping(request, &Place::default().at("mappings").at(name), site, true);
        // Any session of it is unsupported, and may have had values for it.
        let mut tasks = job.workflows.values().flat_map(|workflow| workflow.tasks.values());
        if tasks.any(|task| task.session.as_ref().is_some_and(|own| names::alike(own, name))) {
            found.retain(|problem| !is_unknown_name(problem));
        }
        problems.extend(found);
    }
    warnings.extend(unset_parameters(job, site.settings, &filed));
    Ok((problems, [warnings, common.file.warnings].concat()))
}

fn is_unknown_name(problem: &Problem) -> bool {
    ["there is no parameter or variable", "there is no connection '$"].iter().any(|it| problem.message.starts_with(it))
}

/// A warning that lists the required parameters that neither `--set` nor a parameter file names.
fn unset_parameters(job: &Job, settings: &[Setting], filed: &[String]) -> Option<String> {
    let of_tasks = job.workflows.values().flat_map(|workflow| workflow.tasks.values()).flat_map(|task| &task.params);
    let of_mappings = job.mappings.values().flat_map(|mapping| &mapping.params);
    let required = job
        .params
        .iter()
        .chain(of_mappings)
        .chain(of_tasks)
        .filter_map(|(name, parameter)| parameter.setting(name).lacks);
    let given = || settings.iter().map(|setting| &setting.name).chain(filed);
    let unset: BTreeSet<String> = required.filter(|name| !given().any(|own| own.eq_ignore_ascii_case(name))).collect();
    let list = Vec::from_iter(unset).join(", ");
    (!list.is_empty())
        .then(|| format!("these required parameters have no value yet: {list}; give them with --set or --params"))
}

fn check_schedules(job: &Job) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, workflow) in job.workflows.iter().filter(|(_, workflow)| workflow.unsupported.is_none()) {
        let (Some(schedule), place) = (&workflow.schedule, Place::default().at("workflows").at(name).at("schedule"))
        else {
            continue;
        };
        problems.extend(Cron::parse(&schedule.cron).err().map(|error| place.at("cron").problem(error)));
        problems.extend(schedule.zone().err().map(|error| place.at("time_zone").problem(error)));
    }
    problems
}

fn check_mapping(request: Result<Request>, place: &Place, site: Site, reads_headers: bool) -> Vec<Problem> {
    let prepared = request.map_err(|error| vec![place.key_problem(error)]).and_then(|request| {
        let site = Site { settings: &request.settings, ..site };
        rowkeep_plan::prepare(&request.job, &request.mapping, site, Purpose::Check { reads_headers }).map(drop)
    });
    prepared.err().unwrap_or_default()
}

/// As a run starts, files may be stale or half written, so only `check` itself `reads_headers`.
pub(crate) fn check_workflow(
    graph: &Graph,
    given: &Given,
    overrides: &Overrides,
    site: Site,
    reads_headers: bool,
) -> Vec<Problem> {
    let (mut states, mut problems): (Vec<TaskState>, _) = (graph.states(Vec::new()), Vec::new());
    for (at, task) in graph.tasks.iter().enumerate().filter(|(at, _)| graph.unsupported(*at).is_none()) {
        let mut checker = Checker {
            names: Names { graph, given, states: &states, task: at, sees_own: false },
            problems: &mut problems,
        };
        let before = task.spec.assign_before.iter().map(|(name, expression)| {
            let data_type = checker.expression(&expression.0, false, &task.place.at("assign_before").at(name));
            (
                full_name(name).to_lowercase(),
                Setting::typed(&full_name(name), data_type.unwrap_or(DataType::TEXT), None),
            )
        });
        states[at].given = before.collect();
        let names = Names { graph, given, states: &states, task: at, sees_own: true };
        // The session's own parameter file may be written just before it starts.
        let file = names.own_params_file().and_then(|written| Some(site.folder.join(names.paste(written).ok()?)));
        let own = file
            .as_ref()
            .filter(|path| reads_headers && path.is_file())
            .map(|path| given.with_file(graph.job, site.home, path));
        let own =
            own.and_then(|own| own.map_err(|error| problems.push(task.place.at("params_file").problem(error))).ok());
        let (names, mut found) = (Names { given: own.as_ref().unwrap_or(given), ..names }, Vec::new());
        Checker { names, problems: &mut found }.task();
        if matches!(task.kind, Kind::Session(_)) && !task.spec.disabled && task.is_selected {
            let of_mapping = check_mapping(names.request(overrides), &task.place, site, reads_headers);
            // A file's name may be assigned as the workflow runs.
            found.extend(of_mapping.into_iter().filter(|problem| !problem.message.starts_with("can't tell what")));
        }
        found.retain(|problem| file.is_none() || own.is_some() || !is_unknown_name(problem));
        problems.extend(found);
    }
    problems
}

struct Checker<'a> {
    names: Names<'a>,
    problems: &'a mut Vec<Problem>,
}

impl Checker<'_> {
    fn task(&mut self) {
        let (names, task) = (self.names, &self.names.graph.tasks[self.names.task]);
        let (spec, place) = (task.spec, &task.place);
        self.misplaced_keys();
        let mut outside = Checker { names: names.outside(), problems: self.problems };
        for link in &task.links {
            link.condition.filter(|text| !is_always(text)).map(|text| outside.expression(text, true, &link.place));
        }
        let commands: [(&str, &[ShellCommand]); 4] = [
            ("command", spec.command.as_deref().unwrap_or_default()),
            ("pre_command", &spec.pre_command),
            ("on_success_command", &spec.on_success_command),
            ("on_failure_command", &spec.on_failure_command),
        ];
        for (key, list) in commands {
            list.iter().enumerate().for_each(|(nth, command)| self.text(&command.0, &place.at(key).at(nth)));
        }
        self.email(&spec.email, &place.at("email"));
        self.email(&spec.on_success_email, &place.at("on_success_email"));
        self.email(&spec.on_failure_email, &place.at("on_failure_email"));
        spec.assign.iter().for_each(|assignments| self.assignments(assignments, &place.at("assign")));
        self.assignments(&spec.assign_on_success, &place.at("assign_on_success"));
        self.assignments(&spec.assign_on_failure, &place.at("assign_on_failure"));
        match &task.kind {
            Kind::Decision(condition) => _ = self.expression(condition, true, &place.at("decision")),
            Kind::FileWatch(path) => self.text(path, &place.at("wait_for_file")),
            Kind::Timer(Timer::Full { at: Some(at), .. }) if at.contains('$') => {
                self.text(at, &place.at("timer").at("at"))
            }
            Kind::Timer(timer) => {
                self.problems.extend(names.due(timer).err().map(|it| place.at("timer").key_problem(it)))
            }
            Kind::Session(_) => {
                let known = || names.graph.job.connections.keys().map(String::as_str);
                for (name, other) in spec.connections.iter().filter(|(_, other)| !other.contains([':', '.', '$'])) {
                    let problem =
                        place.at("connections").at(name).problem(format_args!("there is no connection '{other}'"));
                    self.problems
                        .extend(names::position(other, known()).is_none().then(|| problem.suggesting(other, known())));
                }
            }
            Kind::Scope(scope) => {
                let own = Place::default().at("workflows").at(scope.name);
                if names.task == 0 {
                    self.email(&scope.workflow.suspension_email, &own.at("suspension_email"));
                }
                for (name, variable) in scope.workflow.variables.keys().zip(names.graph.variables(names.task)) {
                    let start = names.resolve(names.value_of(&variable)).and_then(typed);
                    self.problems.extend(start.err().map(|error| own.at("variables").at(name).key_problem(error)));
                }
                for name in spec.assign_before.keys().filter(|name| !name.starts_with('$') || name.starts_with("$$")) {
                    self.variable(name, names, &place.at("assign_before").at(name));
                }
            }
            _ => {}
        }
    }

    fn misplaced_keys(&mut self) {
        let task = &self.names.graph.tasks[self.names.task];
        let (spec, is_session) = (task.spec, task.spec.session.is_some());
        let keys = [
            ("errors", "`session`", spec.errors.is_some() && !is_session),
            ("commit", "`session`", spec.commit.is_some() && !is_session),
            ("params", "`session`", !spec.params.is_empty() && !is_session),
            ("params_file", "`session`", spec.params_file.is_some() && !is_session),
            ("connections", "`session`", !spec.connections.is_empty() && !is_session),
            (
                "assign_before",
                "`session` or `worklet`",
                !spec.assign_before.is_empty() && !is_session && spec.worklet.is_none(),
            ),
            ("delete", "`wait_for_file`", spec.delete && spec.wait_for_file.is_none()),
            ("settle", "`wait_for_file`", spec.settle.is_some() && spec.wait_for_file.is_none()),
        ];
        // A resume judges a control task anew, which would repeat all that hangs on it.
        let plain = TaskSpec {
            after: spec.after.clone(),
            when: spec.when,
            control: spec.control,
            fail_parent: spec.fail_parent,
            fail_parent_if_skipped: spec.fail_parent_if_skipped,
            disabled: spec.disabled,
            ..TaskSpec::default()
        };
        if spec.kinds() == ["control"] && *spec != plain {
            self.problems
                .push(task.place.key_problem("a control task has no commands, emails, assignments or retries"));
        }
        for (key, owner, _) in keys.into_iter().filter(|(.., is_misplaced)| *is_misplaced) {
            self.problems.push(task.place.at(key).key_problem(format_args!("`{key}` belongs beside {owner}")));
        }
    }

    fn expression(&mut self, text: &str, is_condition: bool, place: &Place) -> Option<DataType> {
        let compiled =
            self.names.compile(text, is_condition).map_err(|error| self.problems.push(place.problem(error))).ok()?;
        let report = |mistake: rowkeep_expr::Mistake| {
            let word = text.get(mistake.span.clone()).unwrap_or_default();
            let problem = match mistake.message.starts_with("there is no") && !mistake.message.contains("function") {
                true if word.starts_with('$') => self.unknown(word, place),
                true => Problem {
                    help: mistake.help,
                    ..place.problem(format_args!("'{word}' is no constant; a variable is $${word}"))
                },
                false => Problem { help: mistake.help, ..place.problem(mistake.message) },
            };
            Problem { part: Part::Within(mistake.span), ..problem }
        };
        let outcome = compiled.map_err(|mistakes| mistakes.into_iter().map(report).collect::<Vec<_>>());
        outcome.map_err(|problems| self.problems.extend(problems)).ok()
    }

    fn unknown(&self, word: &str, place: &Place) -> Problem {
        let (graph, declared) = (self.names.graph, self.names.declared());
        let Some((task, attribute)) = word[1..].split_once('.').filter(|_| !word.starts_with("$$")) else {
            let name = word.split('.').next().unwrap_or(word);
            let problem = place.problem(format_args!("there is no parameter or variable '{name}'"));
            return problem.suggesting(name, declared.iter().map(String::as_str));
        };
        match self.names.task_named(task) {
            Some(at) => {
                let problem = place.problem(format_args!("{task} has no variable '{attribute}'"));
                problem.suggesting(attribute, attributes(&graph.tasks[at].kind))
            }
            None => {
                let known: Vec<&str> =
                    self.names.owners().flat_map(|it| graph.members(it)).map(|at| graph.tasks[*at].name).collect();
                place.problem(format_args!("there is no task '{task}'")).suggesting(task, known)
            }
        }
    }

    /// In a command, a name with one `$` may be the shell's own.
    fn text(&mut self, text: &str, place: &Place) {
        let pieces = self.names.pieces(text).map_err(|error| self.problems.push(place.problem(error)));
        for piece in pieces.into_iter().flatten() {
            let Piece::Unknown(word) = piece else { continue };
            let word = word.trim_end_matches('.');
            let is_meant = word[1..].split_once('.').is_some_and(|(task, attribute)| {
                let known = self.names.task_named(task).map(|at| attributes(&self.names.graph.tasks[at].kind));
                is_attribute(attribute) || known.is_some_and(|known| names::nearest(attribute, known).is_some())
            });
            let is_parameter =
                ["$$", "$Param", "$InputFile", "$OutputFile", "$BadFile"].iter().any(|it| word.starts_with(it));
            // Within a value it may be part of a password.
            if let Some(at) = text.find(word).filter(|_| is_meant || is_parameter) {
                let part = Part::Within(at..at + word.len());
                self.problems.push(Problem { part, ..self.unknown(word, place) });
            }
        }
    }

    fn variable(&mut self, name: &str, names: Names, place: &Place) -> Option<DataType> {
        let found = names.variable(&full_name(name));
        if found.is_none() {
            let known: Vec<String> = names.variables().map(|variable| variable.declared.name).collect();
            let problem =
                place.key_problem(format_args!("there is no variable '{name}'; declare it under `variables`"));
            self.problems.push(problem.suggesting(&full_name(name), known.iter().map(String::as_str)));
        }
        found?.declared.data_type
    }

    fn assignments(&mut self, assignments: &Assignments, place: &Place) {
        for (name, expression) in assignments {
            let place = &place.at(name);
            let types =
                (self.variable(name, self.names.outside(), place), self.expression(&expression.0, false, place));
            if let (Some(wanted), Some(given)) = types
                && (wanted.is_date() && given.is_number() || wanted.is_number() && given.is_date())
            {
                self.problems.push(place.problem(format_args!("{name} is {wanted}, and this gives {given}")));
            }
        }
    }

    fn email(&mut self, choice: &Option<EmailChoice>, place: &Place) {
        let (Some(choice), Names { graph, task, .. }) = (choice, self.names) else { return };
        let Some((email, own_place)) = graph.email(task, choice) else {
            let (EmailChoice::Named(name), known) = (choice, graph.emails(task)) else { return };
            let problem = place.problem(format_args!("there is no email '{name}'"));
            return self.problems.push(problem.suggesting(name, known.iter().map(|(name, ..)| name.as_str())));
        };
        self.problems.extend(Post::new(&graph.job.mail).err().map(|error| place.key_problem(error)));
        let place = own_place.as_ref().unwrap_or(place);
        self.text(&email.subject, &place.at("subject"));
        self.text(&email.text, &place.at("text"));
        for (key, list) in [("to", &email.to), ("cc", &email.cc)] {
            for (nth, addresses) in list.iter().enumerate() {
                let place = &place.at(key).at(nth);
                self.text(addresses, place);
                let mut faults = Vec::new();
                if !addresses.contains('$') && recipients(&self.names, &list[nth..=nth], &mut faults).is_ok() {
                    self.problems.extend(faults.iter().map(|fault| place.problem(fault)));
                }
            }
        }
    }
}
