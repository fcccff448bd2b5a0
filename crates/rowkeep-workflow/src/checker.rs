//! Finds the mistakes in one task: its keys, expressions, texts and emails.

use rowkeep_core::{DataType, ErrorKind, Piece, full_name, names};
use rowkeep_job::{Assignments, EmailChoice, Highlight, Place, Problem, ShellCommand, TaskSpec, Timer};

use crate::evaluate::{bare_status, is_always, status_for_truth, typed};
use crate::graph::Kind;
use crate::mail::{Post, recipients};
use crate::names::Names;
use crate::predefined::{attributes, is_attribute};

pub(crate) struct Checker<'a> {
    pub names: Names<'a>,
    pub problems: &'a mut Vec<Problem>,
}

impl Checker<'_> {
    pub fn task(&mut self) {
        let names = self.names;
        let task = &self.names.graph.tasks[self.names.task];
        let spec = task.spec;
        let place = &task.place;
        self.misplaced_keys();
        let mut outside = Checker { names: names.outside(), problems: self.problems };
        for link in &task.links {
            link.condition
                .filter(|text| !is_always(text) && bare_status(text).is_none())
                .map(|text| outside.expression(text, true, &link.place));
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
                    let problem = place.at("connections").at(name).unknown_connection(other);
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
        let spec = task.spec;
        let is_session = task.spec.session.is_some();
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

    pub fn expression(&mut self, text: &str, is_condition: bool, place: &Place) -> Option<DataType> {
        if let Some(status) = status_for_truth(text).filter(|_| is_condition) {
            self.problems.push(
                place.problem(format_args!("{status} is compared with nothing here; write $task.Status = {status}")),
            );
        }
        let compiled =
            self.names.compile(text, is_condition).map_err(|error| self.problems.push(place.failure(error))).ok()?;
        let report = |mistake: rowkeep_expr::Mistake| {
            let word = text.get(mistake.span.clone()).unwrap_or_default();
            let is_unknown_name = matches!(
                mistake.kind,
                ErrorKind::UnknownColumn | ErrorKind::UnknownParameter | ErrorKind::UnknownLookup
            );
            let problem = match is_unknown_name {
                true if word.starts_with('$') => self.unknown(word, place),
                true => Problem {
                    help: mistake.help,
                    ..place.problem(format_args!("'{word}' is no constant; a variable is $${word}"))
                },
                // There are no columns here, which the language's own help speaks of.
                false if text.split('\'').skip(1).step_by(2).any(|quoted| bare_status(quoted).is_some()) => Problem {
                    help: Some("a status has no quotes: $task.Status = FAILED".into()),
                    ..place.problem(mistake.message)
                },
                false => Problem { help: mistake.help, ..place.problem(mistake.message) },
            };
            Problem { part: Highlight::Within(mistake.span), ..problem }
        };
        let outcome = compiled.map_err(|mistakes| mistakes.into_iter().map(report).collect::<Vec<_>>());
        outcome.map_err(|problems| self.problems.extend(problems)).ok()
    }

    fn unknown(&self, word: &str, place: &Place) -> Problem {
        let graph = self.names.graph;
        let declared = self.names.declared();
        let Some((task, attribute)) = word[1..].split_once('.').filter(|_| !word.starts_with("$$")) else {
            let name = word.split('.').next().unwrap_or(word);
            let problem = place
                .problem(format_args!("there is no parameter or variable '{name}'"))
                .of_kind(ErrorKind::UnknownParameter);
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
        let pieces = self.names.pieces(text).map_err(|error| self.problems.push(place.failure(error)));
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
                let part = Highlight::Within(at..at + word.len());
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
