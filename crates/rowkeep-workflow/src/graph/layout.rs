//! Makes a graph of a workflow, and finds the mistakes in its shape.

use std::collections::HashMap;
use std::sync::LazyLock;

use rowkeep_core::names;
use rowkeep_job::{After, Job, Place, Problem, TaskSpec, Workflow};

use super::{Graph, Kind, Link, Scope, Task};

const MOST_TASKS: usize = 20_000;
const DEEPEST: usize = 16;

impl<'j> Graph<'j> {
    /// Lays out the named workflow as far as its mistakes allow.
    pub fn new(job: &'j Job, name: &str, problems: &mut Vec<Problem>) -> Graph<'j> {
        static PLAIN: LazyLock<TaskSpec> = LazyLock::new(TaskSpec::default);
        let (name, workflow) = job.workflows.get_key_value(name).expect("it was chosen from the job");
        let mut graph = Graph { job, tasks: Vec::new() };
        graph.push(name, &PLAIN, Place::default().at("workflows").at(name), None);
        graph.lay_out(0, name, workflow, problems);
        for at in 0..graph.tasks.len() {
            graph.find_raisers(at, problems);
        }
        graph
    }

    fn push(&mut self, name: &'j str, spec: &'j TaskSpec, place: Place, parent: Option<usize>) -> usize {
        let path = match parent {
            None | Some(0) => name.into(),
            Some(parent) => format!("{}.{name}", self.tasks[parent].path),
        };
        let links = Vec::new();
        let successors = Vec::new();
        self.tasks.push(Task {
            name,
            path,
            spec,
            place,
            parent,
            kind: Kind::Unknown,
            links,
            successors,
            is_selected: true,
        });
        self.tasks.len() - 1
    }

    fn lay_out(&mut self, owner: usize, name: &'j str, workflow: &'j Workflow, problems: &mut Vec<Problem>) {
        let place = Place::default().at("workflows").at(name).at("tasks");
        self.tasks[owner].kind = Kind::Scope(Scope { name, workflow, members: Vec::new(), by_name: HashMap::new() });
        if workflow.unsupported.is_some() {
            return;
        }
        problems.extend(workflow.tasks.is_empty().then(|| place.key_problem("the workflow has no tasks")));
        let mut members = Vec::new();
        let mut by_name = HashMap::new();
        for (name, spec) in &workflow.tasks {
            if self.tasks.len() > MOST_TASKS {
                let message = format_args!("a workflow may have {MOST_TASKS} tasks, those of its worklets included");
                problems.push(self.tasks[0].place.key_problem(message));
                return;
            }
            let at = self.push(name, spec, place.at(name), Some(owner));
            if by_name.insert(names::fold(name), at).is_some() || name.contains('.') {
                problems.push(place.at(name).key_problem("a task needs a name of its own, without a dot"));
            }
            members.push(at);
            let mistake = self.settle_kind(at, problems).err();
            problems.extend(mistake.map(|mistake| *mistake));
        }
        self.tasks[owner].kind = Kind::Scope(Scope { name, workflow, members: members.clone(), by_name });
        members.iter().for_each(|at| self.link(*at, problems));
        problems.extend(self.cycle(&members));
    }

    fn settle_kind(&mut self, at: usize, problems: &mut Vec<Problem>) -> Result<(), Box<Problem>> {
        let job = self.job;
        let spec = self.tasks[at].spec;
        let place = self.tasks[at].place.clone();
        let named = |key: &str, what: &str, name: &str, known: Vec<&'j str>| match names::position(name, known.clone())
        {
            Some(at) => Ok(known[at]),
            None => Err(Box::new(
                place.at(key).problem(format_args!("there is no {what} '{name}'")).suggesting(name, known),
            )),
        };
        if spec.unsupported.is_some() {
            return Ok(());
        }
        if let [first, second, ..] = spec.kinds()[..] {
            let message = format_args!("this task has `{first}` already; make `{second}` a task of its own");
            return Err(place.at(second).key_problem(message).into());
        }
        self.tasks[at].kind = match spec {
            TaskSpec { session: Some(name), .. } => {
                Kind::Session(named("session", "mapping", name, job.mappings.keys().map(String::as_str).collect())?)
            }
            TaskSpec { worklet: Some(name), .. } => {
                let name = named("worklet", "workflow", name, job.workflows.keys().map(String::as_str).collect())?;
                if self.scopes(at).any(|(_, scope)| scope.name == name) || self.scopes(at).count() > DEEPEST {
                    let message =
                        format_args!("{name} would contain itself, or worklets would nest over {DEEPEST} deep");
                    return Err(place.at("worklet").problem(message).into());
                }
                self.lay_out(at, name, &job.workflows[name], problems);
                return Ok(());
            }
            TaskSpec { command: Some(_), .. } => Kind::Command,
            TaskSpec { assign: Some(_), .. } => Kind::Assign,
            TaskSpec { decision: Some(condition), .. } => Kind::Decision(&condition.0),
            TaskSpec { email: Some(_), .. } => Kind::Email,
            TaskSpec { wait_for_file: Some(path), .. } => Kind::FileWatch(path),
            TaskSpec { raise: Some(event), .. } => Kind::Raise(event),
            TaskSpec { wait_for: Some(_), .. } => Kind::Wait(Vec::new()),
            TaskSpec { timer: Some(timer), .. } => Kind::Timer(timer),
            TaskSpec { control: Some(action), .. } => Kind::Control(*action),
            _ => {
                return Err(place
                    .key_problem(format_args!("a task needs one of {}", TaskSpec::KINDS.join(", ")))
                    .into());
            }
        };
        Ok(())
    }

    fn link(&mut self, at: usize, problems: &mut Vec<Problem>) {
        let spec = self.tasks[at].spec;
        let parent = self.tasks[at].parent.unwrap_or(0);
        for (nth, after) in spec.after.iter().enumerate() {
            let pairs: Vec<(&String, Option<&str>)> = match after {
                After::Succeeded(name) => vec![(name, None)],
                After::Conditions(all) => all.iter().map(|(name, condition)| (name, Some(&*condition.0))).collect(),
            };
            for (name, condition) in pairs {
                let place = self.tasks[at].place.at("after").at(nth).at(name);
                let scope = self.scope(parent);
                let problem = |message: String| {
                    if condition.is_some() { place.key_problem(message) } else { place.problem(message) }
                };
                match scope.member(name) {
                    None => {
                        let known = scope.workflow.tasks.keys().map(String::as_str);
                        problems.push(problem(format!("there is no task '{name}'")).suggesting(name, known));
                    }
                    Some(from) if self.tasks[from].successors.last() == Some(&at) => {
                        problems.push(problem(format!("{name} stands here twice; join the conditions with AND or OR")));
                    }
                    Some(from) => {
                        self.tasks[at].links.push(Link { from, condition, place });
                        self.tasks[from].successors.push(at);
                    }
                }
            }
        }
    }

    fn cycle(&self, members: &[usize]) -> Option<Problem> {
        let mut waiting: HashMap<usize, usize> = members.iter().map(|at| (*at, self.tasks[*at].links.len())).collect();
        let mut free: Vec<usize> = members.iter().copied().filter(|at| waiting[at] == 0).collect();
        while let Some(at) = free.pop() {
            waiting.remove(&at);
            for next in &self.tasks[at].successors {
                let left = waiting.entry(*next).or_default();
                *left -= 1;
                free.extend((*left == 0).then_some(*next));
            }
        }
        // Each task that is left has a link from another, so going back must come round.
        let mut trail = Vec::new();
        let mut at = *waiting.keys().min()?;
        while !trail.contains(&at) {
            trail.push(at);
            at = self.tasks[at].links.iter().map(|link| link.from).find(|from| waiting.contains_key(from))?;
        }
        let circle = trail.iter().skip_while(|own| **own != at).chain([&at]).map(|own| self.tasks[*own].name);
        let message = format!("the links form a cycle: {}", circle.collect::<Vec<_>>().join(" after "));
        Some(self.tasks[at].place.at("after").key_problem(message))
    }

    /// An event belongs to the innermost workflow or worklet around the wait in which something raises it.
    fn find_raisers(&mut self, at: usize, problems: &mut Vec<Problem>) {
        let (Kind::Wait(_), Some(event)) = (&self.tasks[at].kind, &self.tasks[at].spec.wait_for) else { return };
        let raised = |task: &Task<'j>| if let Kind::Raise(event) = task.kind { Some(event) } else { None };
        let raises = |other: &usize| raised(&self.tasks[*other]).is_some_and(|own| names::alike(own, event));
        let all: Vec<usize> = (0..self.tasks.len()).filter(raises).collect();
        let within = |(owner, _)| all.iter().copied().filter(|other| self.is_within(*other, owner)).collect::<Vec<_>>();
        let raisers = self.scopes(at).map(within).find(|raisers| !raisers.is_empty());
        if raisers.is_none() {
            let problem =
                self.tasks[at].place.at("wait_for").problem(format_args!("no task raises the event '{event}'"));
            problems.push(problem.suggesting(event, self.tasks.iter().filter_map(raised)));
        }
        self.tasks[at].kind = Kind::Wait(raisers.unwrap_or_default());
    }
}
