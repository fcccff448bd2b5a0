//! A workflow's tasks: as they run, and in its summary.

use std::io::Write;

use console::{Style, Term};
use rowkeep_core::Result;
use rowkeep_core::names::{grouped, one_line};
use rowkeep_store::{TaskState, TaskStatus, length};
use rowkeep_workflow::TaskView;

/// A summary of more tasks shows only the sessions, and what went wrong.
const MOST_LISTED: usize = 40;

fn line(task: &TaskState, width: usize, detail: &str) -> String {
    let (colour, sign) = match task.status {
        TaskStatus::Succeeded => (Style::new().green(), '✓'),
        TaskStatus::Running => (Style::new().cyan(), '▸'),
        TaskStatus::NotStarted | TaskStatus::Disabled => (Style::new().dim(), '·'),
        _ => (Style::new().red(), '✗'),
    };
    let took = task.span().map(|(start, end)| length(end.duration_since(start))).unwrap_or_default();
    let name = one_line(&task.name);
    let status = colour.apply_to(task.status);
    let line =
        format!("  {} {name:<width$}  {:<13}  {status:<11} {took:>9}  {detail}", colour.apply_to(sign), task.kind);
    line.trim_end().into()
}

fn width<'a>(tasks: impl Iterator<Item = &'a TaskState>) -> usize {
    tasks.map(|task| task.name.chars().count()).max().unwrap_or(0)
}

fn detail(task: &TaskState) -> String {
    let of_session = task.session.as_ref().map(|session| {
        let rows = session.ledger.rows;
        format!("run {}: {} applied, {} rejected", session.run, grouped(rows.applied), grouped(rows.rejected))
    });
    let error = task.error.as_ref().map(|error| error.message.lines().next().unwrap_or_default().to_string());
    let found = task.file.clone().or(task.condition.map(|holds| holds.to_string()));
    one_line(&of_session.or(error).or(found).unwrap_or_default()).into()
}

pub fn table(out: &mut dyn Write, tasks: &[TaskState]) -> Result<()> {
    let is_listed = |task: &&TaskState| {
        tasks.len() <= MOST_LISTED
            || task.session.is_some()
            || task.error.is_some()
            || task.status == TaskStatus::Running
    };
    let listed: Vec<&TaskState> = tasks.iter().filter(is_listed).collect();
    let width = width(listed.iter().copied());
    writeln!(out)?;
    listed.iter().try_for_each(|task| writeln!(out, "{}", line(task, width, &detail(task))))?;
    if listed.len() < tasks.len() {
        writeln!(out, "  {}; --json lists all", tally(tasks.iter()))?;
    }
    Ok(())
}

fn tally<'a>(tasks: impl Iterator<Item = &'a TaskState> + Clone) -> String {
    let succeeded = tasks.clone().filter(|task| task.status == TaskStatus::Succeeded).count();
    format!("{} of {} tasks have succeeded", grouped(succeeded as u64), grouped(tasks.count() as u64))
}

/// As many tasks as the terminal has room for, those that run or have failed first.
pub fn live(tasks: &[TaskView]) -> String {
    let (rows, columns) = Term::stderr().size();
    let mut shown: Vec<(usize, &TaskView)> = tasks.iter().enumerate().collect();
    shown.sort_by_key(|(_, it)| {
        (it.state.status != TaskStatus::Running, it.state.error.is_none(), std::cmp::Reverse(it.state.ended))
    });
    shown.truncate(usize::from(rows).saturating_sub(3));
    shown.sort_by_key(|(at, _)| *at);
    let width = width(shown.iter().map(|(_, task)| task.state));
    let lines = shown.iter().map(|(_, TaskView { state, progress })| {
        let detail = match progress.filter(|_| state.status == TaskStatus::Running) {
            Some(progress) => {
                let share = progress.share.map(|share| format!("{:.0}%, ", share * 100.0)).unwrap_or_default();
                format!("{share}{} read, {} rejected", grouped(progress.rows.read), grouped(progress.rows.rejected))
            }
            None => detail(state),
        };
        console::truncate_str(&line(state, width, &detail), usize::from(columns).saturating_sub(1), "…").into_owned()
    });
    [tally(tasks.iter().map(|task| task.state))].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}
