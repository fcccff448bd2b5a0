//! A workflow's tasks as a graph and a timeline, and its mail.

use std::collections::HashMap;

use jiff::Timestamp;
use maud::{Markup, html};
use rowkeep_core::names::{excerpt, grouped};
use rowkeep_store::{SentMail, TaskState, length};

use super::graph::{self, Arrow, Node};
use super::parts;
use crate::secrets::without_passwords;

pub fn tasks(tasks: &[TaskState]) -> Markup {
    let node = |task: &TaskState| Node {
        name: task.name.clone(),
        kind: task.kind.clone(),
        note: parts::in_words(task.status),
        state: task.status.to_string(),
        link: task.session.as_ref().map(|session| format!("/runs/{}", session.run)),
    };
    html! {
        h2 { "Workflow" }
        (graph::draw("The workflow", &tasks.iter().map(node).collect::<Vec<_>>(), &arrows(tasks)))
        h2 { "Timeline" }
        (parts::scrolling("Timeline", &timeline(tasks)))
    }
}

/// A dashed arrow is a link that was false, or leads from a worklet to the tasks that it begins with.
fn arrows(tasks: &[TaskState]) -> Vec<Arrow> {
    let positions: HashMap<&str, usize> = tasks.iter().enumerate().map(|(at, task)| (&*task.name, at)).collect();
    let mut arrows = Vec::new();
    for (to, task) in tasks.iter().enumerate() {
        let own_name = task.name.rsplit('.').next().unwrap_or_default();
        for from in task.after.iter().filter_map(|name| positions.get(&**name).copied()) {
            let is_dashed = tasks[from].links.as_ref().is_some_and(|links| links.get(own_name) == Some(&false));
            arrows.push(Arrow { from, to, label: if is_dashed { "false" } else { "" }.into(), is_dashed });
        }
        let worklet =
            task.name.rsplit_once('.').filter(|_| task.after.is_empty()).and_then(|(name, _)| positions.get(name));
        arrows.extend(worklet.map(|from| Arrow { from: *from, to, label: "holds".into(), is_dashed: true }));
    }
    arrows
}

fn timeline(tasks: &[TaskState]) -> Markup {
    let spans: Vec<_> = tasks.iter().map(TaskState::span).collect();
    let first = spans.iter().flatten().map(|span| span.0).min().unwrap_or_default();
    let last = spans.iter().flatten().map(|span| span.1).max().unwrap_or_default();
    // A hundredth is left for the bar of a last task that took no time.
    let percent = |time: Timestamp| {
        99.0 * time.duration_since(first).as_secs_f64() / last.duration_since(first).as_secs_f64().max(1e-6)
    };
    html! {
        table {
            thead { tr { th { "Task" } th { "Status" } th.wide { "When" } th.number { "Took" } th { "Outcome" } } }
            tbody { @for (task, span) in tasks.iter().zip(spans) { tr {
                td { (task.name) " " span.small.muted { (task.kind) } }
                td { (parts::badge(task.status)) }
                td { @if let Some((start, end)) = span {
                    svg class={ "span " (task.status) } width="100%" height="10" {
                        title { (format!("From {start:.3} to {end:.3}")) }
                        rect x=(format!("{:.2}%", percent(start))) width=(format!("{:.2}%", (percent(end) - percent(start)).max(1.0))) height="10" rx="2" {}
                    }
                } }
                td.number { @if let Some((start, end)) = span { (length(end.duration_since(start))) } }
                td.prose { (outcome(task)) }
            } } }
        }
    }
}

fn outcome(task: &TaskState) -> Markup {
    html! {
        @if let Some(session) = &task.session {
            (parts::run_link(session.run)) ": " (grouped(session.ledger.rows.applied)) " applied, " (grouped(session.ledger.rows.rejected)) " rejected"
        }
        @if let Some(error) = &task.error { div.error { (error.message) } }
        @if let Some(file) = &task.file { span title=(file) { (excerpt(file.rsplit('/').next().unwrap_or(file))) } }
        @if let Some(holds) = task.condition { (holds) }
    }
}

pub fn mails(mails: &[SentMail]) -> Markup {
    html! {
        @if !mails.is_empty() {
            h2 { "Mail" }
            (parts::scrolling("Mail", &html! { table {
                thead { tr { @for title in ["Time", "Task", "To", "Subject", "Outcome"] { th { (title) } } } }
                tbody { @for mail in mails { tr {
                    td.muted { (parts::time(mail.time)) }
                    td { (mail.task) }
                    td { (mail.to.join(", ")) }
                    td.prose { (without_passwords(&mail.subject)) }
                    td.prose { (without_passwords(&mail.outcome)) }
                } } }
            } }))
        }
    }
}
