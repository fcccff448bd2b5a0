//! `rowkeep pmcmd`: PowerCenter's command line, for the scripts that call it.

mod details;
mod failure;
mod line;
mod start;
mod subject;

use std::fmt::Display;
use std::time::Duration;

use clap::Args;
use rowkeep_store::{Halt, Run, Status, Store, TaskStatus};
use rowkeep_workflow::Catalogue;

use self::failure::{Code, PmcmdResult};
use self::line::{Line, Verb};
use self::subject::Subject;
use super::{Global, halt};
use crate::report;

const AFTER_HELP: &str = "\
Commands:
  startworkflow, recoverworkflow, stopworkflow, abortworkflow, waitworkflow, getworkflowdetails WORKFLOW
  starttask, gettaskdetails, getsessionstatistics -w WORKFLOW TASK
  pingservice

Example:
  rowkeep pmcmd startworkflow -f Sales -paramfile prod.prm -wait wf_orders";

/// Stand in for PowerCenter's pmcmd, with the job files under the home's Jobs
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Pmcmd {
    /// A command, its flags, and then a workflow or a task
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "COMMAND")]
    words: Vec<String>,
}

impl Pmcmd {
    /// Gives pmcmd's return code.
    pub fn execute(self, global: &Global) -> u8 {
        let outcome = Line::parse(&self.words).and_then(|line| {
            if global.json {
                return Err(Code::Usage.because("pmcmd prints no JSON; `rowkeep runs --json` does"));
            }
            if line.is_detached {
                return start::serve_caller(&line, global);
            }
            let service = line.service.clone().or_else(rowkeep_probe::service).unwrap_or("rowkeep".into());
            say(format_args!("Connected to Integration Service: [{service}]."));
            carry_out(&line, global)
        });
        outcome.iter().for_each(|()| say("Disconnecting from Integration Service"));
        outcome.map_or_else(|failure| failure.tell(), |()| 0)
    }
}

fn carry_out(line: &Line, global: &Global) -> PmcmdResult {
    let home = global.home()?;
    if line.verb == Verb::PingService {
        Store::open_existing(&home).map_err(|error| Code::Unavailable.because(error))?;
        say("Integration Service is alive.");
        return Ok(());
    }
    let catalogue = Catalogue::read(&home);
    let subject = &Subject::find(&catalogue, line, home)?;
    match line.verb {
        Verb::StopWorkflow => end(subject, Halt::Stop),
        Verb::AbortWorkflow => end(subject, Halt::Abort),
        Verb::WaitWorkflow => {
            let (store, run) = subject.run()?;
            say(format_args!("Waiting for workflow [{}] to complete", subject.workflow.name));
            halt::wait_for_end(&store, run.number, Duration::MAX);
            verdict(subject, &store.run(run.number)?.unwrap_or(run))
        }
        Verb::GetWorkflowDetails => details::of_workflow(subject),
        Verb::GetTaskDetails => details::of_task(subject),
        Verb::GetSessionStatistics => details::of_session(subject),
        _ => start::start(subject, global),
    }
}

fn end(subject: &Subject, how: Halt) -> PmcmdResult {
    let (store, run) = subject.running()?;
    halt::request(&store, &run, how).map_err(|error| Code::Failed.because(error))?;
    let doing = if how == Halt::Stop { "Stopping" } else { "Aborting" };
    say(format_args!("{doing} workflow [{}]", subject.workflow.name));
    if subject.line.waits {
        halt::wait_for_end(&store, run.number, Duration::MAX);
    }
    Ok(())
}

/// Says how the run ended, or the one task that it was to run.
fn verdict(subject: &Subject, run: &Run) -> PmcmdResult {
    let task = subject.task_in(run);
    let what = task.map_or(format!("Workflow [{}]", subject.workflow.name), |task| format!("Task [{}]", task.name));
    let failure = match task.filter(|task| task.status != TaskStatus::Succeeded) {
        Some(task) => Some(task.error.as_ref().map_or(task.status.to_string(), |it| it.message.clone())),
        None => (run.status != Status::Succeeded).then(|| run.error.clone().unwrap_or(run.status.to_string())),
    };
    if let Some(why) = failure {
        return Err(Code::Failed.because(format_args!("{what}: Execution failed.\nRun {}: {why}", run.number)));
    }
    say(format_args!("INFO: {what}: Execution succeeded."));
    Ok(())
}

/// A run goes on, and its return code stands, even if nobody reads what is said of it.
fn say(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(|line| rowkeep_core::names::one_line(line).into()).collect();
    let _ = report::print(|out| Ok(writeln!(out, "{}", lines.join("\n"))?));
}
