//! One task's way through its phases, with its retries and its timeout.

use jiff::SignedDuration;
use rowkeep_core::{Context, Result, Setting, bail, full_name};
use rowkeep_job::{Assignments, Period};
use rowkeep_store::{Phase, TaskError, TaskStatus};

use super::{Action, Activity, Ending, Scheduler, TaskOutcome, failure};
use crate::evaluate::typed;
use crate::graph::Kind;

fn after(phase: Phase) -> Option<Phase> {
    use Phase::*;
    let success = [AssignBefore, PreCommand, Work, DeleteFile, SuccessCommand, SuccessAssign, SuccessMail];
    let order = if phase <= SuccessMail { &success[..] } else { &[FailureCommand, FailureAssign, FailureMail] };
    order.iter().copied().find(|next| *next > phase)
}

fn length(period: &Option<Period>) -> Option<SignedDuration> {
    period.as_ref()?.duration().ok()
}

impl Scheduler<'_> {
    pub(super) fn begin(&mut self, at: usize) {
        let now = self.now;
        let is_again = self.states[at].started.is_some();
        // Timers count from these starts, so a resume keeps them.
        let keeps_start = matches!(self.graph.tasks[at].kind, Kind::Scope(_) | Kind::Timer(_));
        let state = self.state(at);
        state.status = TaskStatus::Running;
        state.ended = None;
        state.started = state.started.filter(|_| keeps_start).or(Some(now));
        self.active.insert(at, Activity::default());
        self.log(at, if is_again { "started again" } else { "started" });
        self.try_anew(at);
    }

    fn try_anew(&mut self, at: usize) {
        self.state(at).error = None;
        self.set_deadline(at);
        self.enter(at, Some(self.states[at].phase));
    }

    pub(super) fn set_deadline(&mut self, at: usize) {
        let timeout = length(&self.graph.tasks[at].spec.timeout).filter(|timeout| !timeout.is_zero());
        self.activity(at).deadline = timeout.map(|timeout| self.now + timeout);
    }

    /// A timer, or the pause before a retry, has ended.
    pub(super) fn wake(&mut self, at: usize) {
        let activity = self.activity(at);
        activity.due = None;
        if std::mem::take(&mut activity.is_pausing) { self.try_anew(at) } else { self.leave(at, None) }
    }

    /// Goes through the phases from this one, until one takes time.
    fn enter(&mut self, at: usize, phase: Option<Phase>) {
        let Some(phase) = phase else {
            let status = match (&self.states[at].error, self.active[&at].ending) {
                (None, _) => TaskStatus::Succeeded,
                (_, Some(Ending::Stop)) => TaskStatus::Stopped,
                (_, Some(Ending::Abort)) => TaskStatus::Aborted,
                _ => TaskStatus::Failed,
            };
            return self.finish(at, status);
        };
        self.activity(at).phase = phase;
        if phase <= Phase::SuccessMail {
            self.state(at).phase = phase;
        }
        let task = &self.graph.tasks[at];
        let is_halted = self.active[&at].ending > Some(Ending::Timeout);
        let has_work = match phase {
            Phase::PreCommand => !task.spec.pre_command.is_empty(),
            Phase::Work => matches!(task.kind, Kind::Session(_) | Kind::Command | Kind::Email | Kind::FileWatch(_)),
            Phase::DeleteFile => task.spec.delete,
            Phase::SuccessCommand => !task.spec.on_success_command.is_empty(),
            Phase::SuccessMail => task.spec.on_success_email.is_some(),
            // It would take rows that are in for rows that are not.
            Phase::FailureCommand if is_halted || self.states[at].phase > Phase::Work => false,
            Phase::FailureCommand => !task.spec.on_failure_command.is_empty(),
            Phase::FailureMail => task.spec.on_failure_email.is_some(),
            _ => false,
        };
        if is_halted && phase < Phase::SuccessMail && (has_work || phase == Phase::Work) {
            self.leave(at, Some(failure("")));
        } else if has_work {
            self.activity(at).is_working = true;
            self.actions.push(Action::Start(at, phase));
        } else {
            match self.carry_out(at, phase) {
                Ok(false) => {}
                done => self.leave(at, done.err().map(failure)),
            }
        }
    }

    /// Does a phase that has no effects outside the run, and says whether it is over.
    fn carry_out(&mut self, at: usize, phase: Phase) -> Result<bool> {
        let task = &self.graph.tasks[at];
        match (phase, &task.kind) {
            (Phase::AssignBefore, _) => self.assign_before(at)?,
            (Phase::SuccessAssign, _) => self.assign(at, &task.spec.assign_on_success)?,
            (Phase::FailureAssign, _) => self.assign(at, &task.spec.assign_on_failure)?,
            (Phase::Work, Kind::Assign) => task.spec.assign.iter().try_for_each(|all| self.assign(at, all))?,
            (Phase::Work, Kind::Decision(condition)) => {
                let mut warnings = Vec::new();
                let holds = self.names(at).holds(condition, self.now, &mut warnings)?.unwrap_or(false);
                self.warn(at, warnings);
                self.state(at).condition = Some(holds);
                self.log(at, format_args!("its condition is {holds}"));
            }
            (Phase::Work, Kind::Timer(timer)) => {
                let due = self.names(at).due(timer)?;
                self.log(at, format_args!("waits until {due:.0}"));
                self.activity(at).due = Some(due).filter(|due| *due > self.now);
                return Ok(due <= self.now);
            }
            (Phase::Work, Kind::Control(action)) => return self.control(at, *action).map(|()| false),
            (Phase::Work, Kind::Scope(_)) => {
                self.open_scope(at);
                return Ok(false);
            }
            (Phase::Work, Kind::Wait(_)) => return Ok(false),
            _ => {}
        }
        Ok(true)
    }

    fn assign_before(&mut self, at: usize) -> Result<()> {
        let mut given = self.carried_values(at);
        let mut warnings = Vec::new();
        for (name, expression) in &self.graph.tasks[at].spec.assign_before {
            given.push(
                self.names(at).outside().evaluate(name, &expression.0, self.now, &mut warnings).context(|| name)?,
            );
        }
        self.warn(at, warnings);
        self.state(at).given = given.into_iter().map(|value| (value.name.to_lowercase(), value)).collect();
        Ok(())
    }

    /// Makes all of the assignments or none, so that a retry makes none twice.
    fn assign(&mut self, at: usize, assignments: &Assignments) -> Result<()> {
        let mut undo = Vec::new();
        let mut warnings = Vec::new();
        let outcome = assignments.iter().try_for_each(|(name, expression)| {
            let names = self.names(at);
            let Some(variable) = names.outside().variable(&full_name(name)) else { bail!("{name} is no variable") };
            let value = names.evaluate(name, &expression.0, self.now, &mut warnings).context(|| name)?;
            let value = typed(Setting { data_type: variable.declared.data_type, ..value })?;
            let key = value.name.to_lowercase();
            undo.push((variable.owner, key.clone(), self.state(variable.owner).assigned.insert(key, value)));
            Ok(())
        });
        self.warn(at, warnings);
        if outcome.is_err() {
            for (owner, key, old) in undo.into_iter().rev() {
                let assigned = &mut self.states[owner].assigned;
                assigned.remove(&key);
                assigned.extend(old.map(|old| (key, old)));
            }
        }
        outcome
    }

    pub(super) fn take_outcome(
        &mut self,
        at: usize,
        TaskOutcome { error, warnings, session, variables, file }: TaskOutcome,
    ) {
        self.activity(at).is_working = false;
        self.warn(at, warnings);
        let state = self.state(at);
        state.session = session.or(state.session.take());
        state.file = file.or(state.file.take());
        state.assigned.extend(variables.into_iter().map(|value| (value.name.to_lowercase(), value)));
        self.leave(at, error);
    }

    /// Ends the present phase.
    pub(super) fn leave(&mut self, at: usize, error: Option<TaskError>) {
        let spec = self.graph.tasks[at].spec;
        let now = self.now;
        let Activity { phase, ending, retries, .. } = *self.activity(at);
        self.activity(at).ending.take_if(|ending| *ending == Ending::Timeout);
        let Some(mut error) = error else { return self.enter(at, after(phase)) };
        match (ending, &spec.timeout) {
            (Some(Ending::Timeout), Some(timeout)) => error.message = format!("it timed out after {}", timeout.0),
            (Some(Ending::Stop), _) if error.message.is_empty() => error.message = "it was asked to stop".into(),
            (Some(Ending::Abort), _) if error.message.is_empty() => error.message = "it was asked to abort".into(),
            _ => {}
        }
        if phase >= Phase::SuccessMail {
            let what = match phase {
                Phase::SuccessMail => "on_success_email",
                Phase::FailureCommand => "on_failure_command",
                Phase::FailureAssign => "assign_on_failure",
                _ => "on_failure_email",
            };
            self.actions.push(Action::Warn(at, format!("{what} failed: {}", error.message)));
            return self.enter(at, after(phase));
        }
        if phase == Phase::PreCommand || phase == Phase::SuccessCommand {
            let what = if phase == Phase::PreCommand { "pre_command" } else { "on_success_command" };
            error.message = format!("{what}: {}", error.message);
        }
        // What comes before the work is done again, unless the work has begun to build on it.
        let has_begun = self.states[at].session.is_some() || matches!(self.graph.tasks[at].kind, Kind::Scope(_));
        if phase < Phase::Work || phase == Phase::Work && !has_begun {
            self.state(at).phase = Phase::AssignBefore;
        }
        if retries < spec.retries && ending <= Some(Ending::Timeout) {
            self.log(
                at,
                format_args!("try {} of {} failed: {}", retries + 1, u64::from(spec.retries) + 1, error.message),
            );
            let due = Some(now + length(&spec.retry_delay).unwrap_or(SignedDuration::from_secs(1)));
            *self.activity(at) = Activity { due, is_pausing: true, retries: retries + 1, ..Activity::default() };
        } else {
            self.state(at).error = Some(error);
            self.enter(at, Some(Phase::FailureCommand));
        }
    }

    pub(super) fn interrupt(&mut self, at: usize, ending: Ending) {
        let Some(activity) = self.active.get_mut(&at).filter(|activity| activity.ending < Some(ending)) else { return };
        activity.ending = Some(ending);
        activity.due = None;
        let phase = activity.phase;
        let was_pausing = std::mem::take(&mut activity.is_pausing);
        if activity.is_working {
            // A mail takes a moment, and may be the only word that anybody gets.
            if ending != Ending::Stop || ![Phase::SuccessMail, Phase::FailureMail].contains(&phase) {
                self.actions.push(Action::Interrupt(at, ending));
            }
        } else if was_pausing {
            self.activity(at).phase = self.states[at].phase;
            self.leave(at, Some(failure("")));
        } else if matches!(self.graph.tasks[at].kind, Kind::Scope(_)) {
            self.halt_members(at, if ending == Ending::Stop { ending } else { Ending::Abort });
        } else {
            self.leave(at, Some(failure("")));
        }
    }
}
