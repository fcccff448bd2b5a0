//! The list of runs.

use maud::{Markup, html};
use rowkeep_store::{Run, RunFilter, Status};

use super::{Frame, chart, parts};
use crate::choice::{self, STATUSES};
use crate::exchange::Answer;
use crate::routes::Visit;

const PAGE: usize = 40;

pub fn runs(visit: &Visit) -> Answer {
    let store = &visit.store;
    let request = visit.request;
    let filter = RunFilter { limit: Some(PAGE as u64 + 1), ..choice::runs(request)? };
    let mut runs = visit.runs(&filter)?;
    let older = (runs.len() > PAGE).then(|| runs[PAGE - 1].number.to_string());
    runs.truncate(PAGE);
    let jobs = store.jobs()?;
    let job = filter.job.as_deref();
    let running = store.runs(&RunFilter { status: Some(Status::Running), limit: Some(1), ..RunFilter::default() })?;

    Frame { title: "Runs", section: "/", live: (!running.is_empty()).then_some(request) }.reply(&html! {
        div.heading {
            h1 { "Runs" @if let Some(job) = job { " of " (job) } }
            @if !jobs.is_empty() {
                form.bar action="/" {
                    (menu("Job", "job", jobs.iter().map(String::as_str), job))
                    (menu("Status", "status", STATUSES.into_iter(), request.text("status")))
                    button { "Filter" }
                }
            }
        }
        @if let Some(job) = job { (chart::of_job(store, job)?.map_or(html! {}, |chart| html! { div.card.padded { (chart) } })) }
        @if jobs.is_empty() {
            (parts::empty("No runs yet", &html! {
                "Load a file with " code { "rowkeep load orders.csv shop.db --create" } ", or start a workflow under "
                a href="/jobs" { "Jobs" } ". This monitor shows " code { (store.home().path().display()) } "."
            }))
        } @else if runs.is_empty() {
            (parts::empty("No run matches", &html! { a href="/" { "Show all runs" } }))
        } @else {
            (parts::scrolling("Runs", &table(&runs)))
        }
        nav.bar aria-label="Pages" {
            @if filter.before.is_some() { a.button href=(request.with(&[("before", "")])) { "Newest" } }
            @if let Some(older) = &older { a.button href=(request.with(&[("before", older)])) { "Older" } }
        }
    })
}

fn menu<'a>(label: &str, name: &str, options: impl Iterator<Item = &'a str>, chosen: Option<&str>) -> Markup {
    html! {
        label { (label) " "
            select name=(name) {
                option value="" { "any" }
                @for option in options { option value=(option) selected[chosen == Some(option)] { (option) } }
            }
        }
    }
}

fn table(runs: &[Run]) -> Markup {
    html! {
        table {
            thead { tr {
                th { "Run" } th { "Status" } th { "Job" } th { "Started" }
                @for title in ["Took", "Read", "Applied", "Rejected"] { th.number { (title) } }
            } }
            tbody { @for run in runs {
                @let rows = run.ledger.rows;
                tr {
                    td { a.strong href={ "/runs/" (run.number) } { "#" (run.number) } }
                    td { (parts::status(run)) }
                    td { (parts::job_link(&run.details.job)) div.small.muted.clipped { (run.title) } }
                    td.muted { (parts::time(run.started)) }
                    td.number { (parts::took(run)) }
                    (parts::count_cell(rows.read))
                    (parts::count_cell(rows.applied))
                    @if rows.rejected == 0 { (parts::count_cell(0)) } @else {
                        td.number { a.warning href={ "/runs/" (run.number) "/rejects" } { (rowkeep_core::names::grouped(rows.rejected)) } }
                    }
                }
            } }
        }
    }
}
