//! A workflow's tasks with its worklets laid out, and every name resolved. Task 0 is the workflow itself.

mod layout;

use std::collections::HashMap;

use rowkeep_core::names;
use rowkeep_job::{ControlAction, Email, EmailChoice, Job, Place, Reach, TaskSpec, Timer, Workflow};

pub struct Graph<'j> {
    pub(crate) job: &'j Job,
    /// In the order of the file, each worklet before its own.
    pub(crate) tasks: Vec<Task<'j>>,
}

pub(crate) struct Task<'j> {
    pub name: &'j str,
    /// With the names of the worklets around it.
    pub path: String,
    pub spec: &'j TaskSpec,
    pub place: Place,
    pub parent: Option<usize>,
    pub kind: Kind<'j>,
    pub links: Vec<Link<'j>>,
    pub successors: Vec<usize>,
    /// `--from` and `--only` leave tasks out.
    pub is_selected: bool,
}

pub(crate) enum Kind<'j> {
    Scope(Scope<'j>),
    Session(&'j str),
    Command,
    Assign,
    Decision(&'j str),
    Email,
    FileWatch(&'j str),
    Raise(&'j str),
    /// With the tasks that raise its event.
    Wait(Vec<usize>),
    Timer(&'j Timer),
    Control(ControlAction),
    /// It has a mistake, or is unsupported.
    Unknown,
}

/// A workflow or a worklet.
pub(crate) struct Scope<'j> {
    pub name: &'j str,
    pub workflow: &'j Workflow,
    pub members: Vec<usize>,
    by_name: HashMap<String, usize>,
}

pub(crate) struct Link<'j> {
    pub from: usize,
    /// `None` asks for success.
    pub condition: Option<&'j str>,
    pub place: Place,
}

impl<'j> Graph<'j> {
    /// The names of the tasks, in the order of their positions.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.tasks.iter().map(|task| task.path.as_str())
    }

    pub(crate) fn scope(&self, at: usize) -> &Scope<'j> {
        let Kind::Scope(scope) = &self.tasks[at].kind else { unreachable!("only scopes are parents") };
        scope
    }

    pub(crate) fn members(&self, at: usize) -> &[usize] {
        if let Kind::Scope(scope) = &self.tasks[at].kind { &scope.members } else { &[] }
    }

    /// The worklets around a task from the inside out, and then the workflow.
    pub(crate) fn scopes(&self, at: usize) -> impl Iterator<Item = (usize, &Scope<'j>)> {
        std::iter::successors(self.tasks[at].parent, |at| self.tasks[*at].parent).map(|at| (at, self.scope(at)))
    }

    /// Whether it is neither left out nor disabled, by itself or with a worklet around it.
    pub(crate) fn may_run(&self, at: usize) -> bool {
        let mut own = self.scopes(at).map(|(owner, _)| owner).chain([at]);
        self.tasks[at].is_selected && own.all(|at| !self.tasks[at].spec.disabled)
    }

    pub(crate) fn is_within(&self, at: usize, owner: usize) -> bool {
        self.scopes(at).any(|(own, _)| own == owner)
    }

    /// The emails that a task, or the workflow itself, can name; the nearest first.
    pub(crate) fn emails(&self, at: usize) -> Vec<(&'j String, &'j Email, Place)> {
        let scopes = self.scopes(at).map(|(_, scope)| scope).chain((at == 0).then(|| self.scope(0)));
        let lists = scopes.map(|scope| (&scope.workflow.emails, Place::default().at("workflows").at(scope.name)));
        let lists = lists.chain([(&self.job.emails, Place::default())]);
        lists
            .flat_map(|(list, place)| list.iter().map(move |(name, it)| (name, it, place.at("emails").at(name))))
            .collect()
    }

    /// The email, and its place if that is under `emails`.
    pub(crate) fn email(&self, at: usize, choice: &'j EmailChoice) -> Option<(&'j Email, Option<Place>)> {
        match choice {
            EmailChoice::Given(email) => Some((email, None)),
            EmailChoice::Named(name) => {
                let found = self.emails(at).into_iter().find(|(own, ..)| names::alike(own, name));
                found.map(|(_, email, place)| (email, Some(place)))
            }
        }
    }

    /// What the headings of a parameter file know the task as.
    pub(crate) fn reach(&self, at: usize) -> Reach<'j> {
        let task = &self.tasks[at];
        let own = matches!(task.kind, Kind::Scope(_)).then_some(at);
        let worklets = own.into_iter().chain(self.scopes(at).map(|(owner, _)| owner)).filter(|owner| *owner != 0);
        let mut worklets: Vec<&str> = worklets.map(|owner| self.tasks[owner].name).collect();
        worklets.reverse();
        let session = matches!(task.kind, Kind::Session(_)).then_some(task.name);
        Reach { folder: self.job.folder.as_deref(), workflow: Some(self.tasks[0].name), worklets, session }
    }
}

impl Scope<'_> {
    pub fn member(&self, name: &str) -> Option<usize> {
        self.by_name.get(&names::fold(name)).copied()
    }
}
