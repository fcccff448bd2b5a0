//! A page of rejects as a table whose cells can be corrected.

use maud::{Markup, html};
use rowkeep_core::Reject;
use rowkeep_core::names::{self, excerpt};
use rowkeep_store::fixes::Layout;
use rowkeep_store::{RejectState, Run, StoredReject};

use super::parts;
use crate::corrections::{Draft, TICK, as_shown, field};

/// In bytes. A longer value is shown in part, and corrected in a file.
const LONGEST_VALUE: usize = 2000;

fn reasons(reject: &Reject) -> String {
    reject.faults.iter().map(|fault| fault.describe()).collect::<Vec<_>>().join("; ")
}

pub fn table(run: &Run, rows: Vec<Draft>, can_replay: bool) -> Markup {
    let layout = Layout::new(run);
    html! {
        table.rejects {
            thead { tr { th { "Reject" } @for column in &layout.columns { th { (column) } } } }
            @for draft in rows { (row(run, &layout, draft, can_replay)) }
        }
    }
}

fn row(run: &Run, layout: &Layout, Draft { stored, replay, elsewhere }: Draft, can_replay: bool) -> Markup {
    let StoredReject { id, state, reject } = stored;
    let (own_columns, redaction) = (&run.details.columns[reject.stage], &run.details.redaction);
    let reject = redaction.reject(&reject, own_columns).into_owned();
    let (cause, why, place) = (reject.cause(), reasons(&reject), reject.origin.place(reject.row));
    let record =
        String::from_utf8_lossy(&reject.origin.record[..reject.origin.record.len().min(LONGEST_VALUE)]).into_owned();
    let is_cut = reject.origin.record.len() > LONGEST_VALUE;
    let exported = layout.export(StoredReject { id, state, reject });
    let is_open = can_replay && state == RejectState::Open;
    // Columns that share a name would share a field.
    let is_editable = |column: &str| {
        own_columns.iter().filter(|own| own.eq_ignore_ascii_case(column)).count() == 1
            && !redaction.0.iter().any(|hidden| names::alike(hidden, column))
    };
    html! {
        tbody id={ "reject-" (id) } {
            tr {
                th rowspan="2" scope="rowgroup" {
                    label { @if is_open { input type="checkbox" name=(TICK) value=(id); " " } "#" (id) }
                    div { (parts::badge(state)) }
                }
                @if let Some(whole) = &exported.record {
                    td.faulty colspan=(layout.columns.len().max(1)) { (cell(id, None, Some(whole), is_open && redaction.0.is_empty(), true)) }
                } @else {
                    @for (at, (column, value)) in layout.columns.iter().zip(&exported.cells).enumerate() {
                        @let is_faulty = exported.faulty.contains(&at);
                        td.faulty[is_faulty] { (cell(id, Some(column), value.as_deref(), is_open && is_editable(column), is_faulty)) }
                    }
                }
            }
            tr { td.reason colspan=(layout.columns.len().max(1)) {
                div { strong { (parts::plain_words(cause)) ": " } (why) }
                @if let Some(replay) = replay { div.error {
                    "Refused again in " (parts::run_link(replay))
                    @if let Some(again) = &elsewhere {
                        ": " (reasons(&redaction.reject(again, &run.details.columns[again.stage]))) ". The cells here are the original ones; go on from "
                        a href={ "/runs/" (replay) "/rejects" } { "that run's rejects" } "."
                    } @else { ", with these values." }
                } }
                div.small.muted { (place) " " code { (record) @if is_cut { "…" } } }
            } }
        }
    }
}

fn cell(id: u64, column: Option<&str>, value: Option<&str>, is_editable: bool, is_faulty: bool) -> Markup {
    let text = value.unwrap_or_default();
    if !is_editable || text.len() > LONGEST_VALUE {
        return html! { span.value { @if is_faulty { mark { (excerpt(text)) } } @else { (excerpt(text)) } } };
    }
    let (text, name, invalid) = (as_shown(text), field(id, column), is_faulty.then_some("true"));
    let label = format!("{} of reject {id}", column.unwrap_or("The record"));
    html! {
        @if text.contains('\n') {
            // Browsers drop the first line end of a textarea.
            textarea name=(name) aria-label=(label) aria-invalid=[invalid] rows="2" spellcheck="false" { "\n" (text) }
        } @else {
            input name=(name) value=(text) size=(text.chars().count().clamp(6, 28)) aria-label=(label) aria-invalid=[invalid]
                placeholder=[value.is_none().then_some("NULL")] spellcheck="false";
        }
    }
}
