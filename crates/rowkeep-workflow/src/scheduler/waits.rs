//! Waiting for events. An event has been raised once a task that raises it has succeeded.

use rowkeep_store::{Phase, TaskStatus};

use super::{Scheduler, failure};
use crate::graph::Kind;

impl Scheduler<'_> {
    /// The tasks that wait now, each with those that raise its event.
    fn waits(&self) -> impl Iterator<Item = (usize, &[usize])> {
        let waiting = self.active.iter().filter(|(_, activity)| activity.phase == Phase::Work && !activity.is_pausing);
        waiting.filter_map(|(at, _)| match &self.graph.tasks[*at].kind {
            Kind::Wait(raisers) => Some((*at, &raisers[..])),
            _ => None,
        })
    }

    pub(super) fn end_a_wait(&mut self) -> bool {
        // The raisers that `--from` or `--only` leave out are taken to have run.
        let is_raised = |raisers: &[usize]| {
            raisers.iter().any(|at| self.states[*at].status == TaskStatus::Succeeded)
                || raisers.iter().all(|at| !self.graph.tasks[*at].is_selected)
        };
        let found = self.waits().find(|(_, raisers)| is_raised(raisers));
        found.map(|(at, _)| at).inspect(|at| self.leave(*at, None)).is_some()
    }

    /// Ends a wait that nothing left can end, if there is one.
    pub(super) fn give_up_a_wait(&mut self) -> bool {
        let Some((first, _)) = self.waits().next() else { return false };
        let may_run = self.may_yet_run();
        let is_still = self.active.values().all(|activity| !activity.is_working && activity.due.is_none());
        let hopeless = self.waits().find(|(_, raisers)| !raisers.iter().any(|at| may_run[*at])).map(|(at, _)| at);
        let Some(at) = hopeless.or(is_still.then_some(first)) else { return false };
        if self.has_suspended {
            // Its event may come after the resume.
            let parent = self.graph.tasks[at].parent.unwrap_or(0);
            self.active.remove(&at);
            self.state(at).status = TaskStatus::Suspended;
            let scope = self.activity(parent);
            scope.unfinished -= 1;
            scope.is_suspended = true;
        } else {
            let event = self.graph.tasks[at].spec.wait_for.as_deref().unwrap_or_default();
            self.leave(at, Some(failure(format_args!("nothing is left that could raise '{event}'"))));
        }
        true
    }

    /// For each task, whether some path leads to it from one that runs.
    fn may_yet_run(&self) -> Vec<bool> {
        let mut reached = vec![false; self.states.len()];
        let mut next: Vec<usize> = self.active.keys().chain(&self.queued).copied().collect();
        while let Some(at) = next.pop() {
            if !std::mem::replace(&mut reached[at], true) {
                let task = &self.graph.tasks[at];
                let is_to_open = task.spec.retries > 0 || self.active.get(&at).is_none_or(|it| it.phase < Phase::Work);
                let members = self.graph.members(at).iter().filter(|_| is_to_open);
                next.extend(task.successors.iter().chain(members));
            }
        }
        reached
    }
}
