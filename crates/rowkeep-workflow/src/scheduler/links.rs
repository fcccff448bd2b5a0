//! Links: when a task may start, and what follows its end.

use rowkeep_job::Join;
use rowkeep_store::TaskStatus;

use super::{Action, Scheduler, failure};
use crate::evaluate::{bare_status, is_always};
use crate::graph::{Kind, Link};

impl Scheduler<'_> {
    /// A control goes first, so that what it would halt doesn't start beside it.
    pub(super) fn propose(&mut self, at: usize) {
        match self.graph.tasks[at].kind {
            Kind::Control(_) => self.candidates.push_front(at),
            _ => self.candidates.push_back(at),
        }
    }

    /// Starts the task if its links allow it. Links from tasks that are left out don't count.
    pub(super) fn consider(&mut self, at: usize) {
        let task = &self.graph.tasks[at];
        let graph = self.graph;
        let parent = task.parent.unwrap_or(0);
        let is_open = self.active.get(&parent).is_some_and(|scope| scope.ending.is_none());
        if !is_open
            || !task.is_selected
            || self.states[at].status != TaskStatus::NotStarted
            || self.queued.contains(&at)
        {
            return;
        }
        let mut links = task.links.iter().filter(|link| graph.tasks[link.from].is_selected).peekable();
        let is_true =
            |link: &Link| self.states[link.from].links.as_ref().and_then(|all| all.get(task.name)) == Some(&true);
        let is_allowed = match task.spec.when {
            Join::Any if links.peek().is_some() => links.any(is_true),
            _ => links.all(is_true),
        };
        if !is_allowed {
            return;
        }
        self.activity(parent).unfinished += 1;
        if task.spec.disabled {
            self.finish(at, TaskStatus::Disabled);
        } else if self.takes_slot(at) {
            self.queued.insert(at);
        } else {
            self.begin(at);
        }
    }

    pub(super) fn finish(&mut self, at: usize, status: TaskStatus) {
        let task = &self.graph.tasks[at];
        let now = self.now;
        if self.active.remove(&at).is_some() && self.takes_slot(at) {
            self.free_slots += 1;
        }
        let state = self.state(at);
        state.status = status;
        state.ended = Some(now);
        let why = state.error.as_ref().map(|error| format!(": {}", error.message)).unwrap_or_default();
        self.log(at, format_args!("{status}{why}"));
        let Some(parent) = task.parent else { return };
        self.activity(parent).unfinished -= 1;

        let is_halted = self.activity(parent).ending.is_some();
        let suspends = status == TaskStatus::Failed
            && !is_halted
            && !matches!(task.kind, Kind::Control(_))
            && self.graph.scopes(at).any(|(_, scope)| scope.workflow.suspend_on_error)
            && self
                .graph
                .scopes(at)
                .all(|(owner, _)| self.active[&owner].retries == self.graph.tasks[owner].spec.retries);
        if suspends && !std::mem::replace(&mut self.has_suspended, true) {
            self.actions.push(Action::Suspend(at));
        }
        if suspends || status == TaskStatus::Suspended {
            self.activity(parent).is_suspended = true;
        } else if !is_halted || status == TaskStatus::Succeeded {
            self.follow_links(at);
        }
    }

    /// Judges the task's links that have no verdict yet. A verdict stands, since variables may change after it.
    pub(super) fn follow_links(&mut self, at: usize) {
        let graph = self.graph;
        let mut verdicts = self.state(at).links.take().unwrap_or_default();
        for &next in &graph.tasks[at].successors {
            self.propose(next);
            let link = graph.tasks[next].links.iter().find(|link| link.from == at);
            let (Some(link), false) = (link, verdicts.contains_key(graph.tasks[next].name)) else { continue };
            let mut warnings = Vec::new();
            let verdict = match link.condition {
                None => Ok(Some(self.states[at].status == TaskStatus::Succeeded)),
                Some(condition) if is_always(condition) => Ok(Some(true)),
                Some(condition) => match bare_status(condition) {
                    Some(status) => Ok(Some(self.states[at].status as usize == status)),
                    None => self.names(next).outside().holds(condition, self.now, &mut warnings),
                },
            };
            self.warn(next, warnings);
            match verdict {
                Ok(verdict) => {
                    let name = graph.tasks[next].name;
                    let holds = verdict == Some(true);
                    verdicts.insert(name.into(), holds);
                    if link.condition.is_some() || !holds {
                        self.log(at, format_args!("the link to {name} is {holds}"));
                    }
                }
                Err(error) => self.fail_unstarted(next, format!("its link from {}: {error}", graph.tasks[at].name)),
            }
        }
        self.state(at).links = Some(verdicts);
    }

    /// Its own links aren't followed, since it is not known whether it should have run.
    fn fail_unstarted(&mut self, at: usize, why: String) {
        if self.states[at].status == TaskStatus::NotStarted && !self.queued.contains(&at) {
            self.log(at, format_args!("failed: {why}"));
            let state = self.state(at);
            state.status = TaskStatus::Failed;
            state.error = Some(failure(why));
        }
    }
}
