//! Rejects in the terms of PowerCenter's row error log.

use std::borrow::Borrow;
use std::collections::HashMap;

use jiff::Timestamp;
use rowkeep_core::error_log::{ErrorKind, ErrorRow, ErrorSession, ErrorStage, LoggedError, SourceRow};
use rowkeep_core::{Cause, Fault, Operation, Reject, names};
use rowkeep_plan::{Plan, Stage, StageKind};
use rowkeep_store::Run;

use super::bad_file::indicator;
use crate::Request;

/// Where one input row is rejected several times at a stage, its ids lie this far apart.
const REPEAT_STEP: u64 = 1_000_000_000_000;

pub(crate) fn error_session(run: &Run, request: &Request, stages: Vec<ErrorStage>) -> ErrorSession {
    let within = request.within.as_ref();
    ErrorSession {
        run_id: within.map_or(&run.recovery.id, |within| &within.run_id).clone(),
        instance: within.map_or(1, |_| run.number as _),
        started: run.started,
        repository: request.job.repository.clone().unwrap_or("rowkeep".into()),
        folder: request.job.folder.clone().unwrap_or("default".into()),
        workflow: within.map_or(&request.mapping, |within| &within.workflow).clone(),
        name: within.map_or(&run.title, |within| &within.task).clone(),
        mapping: request.mapping.clone(),
        stages,
    }
}

pub(crate) fn error_stages(plan: &Plan) -> Vec<ErrorStage> {
    let columns = |stage: &Stage| {
        let described = stage.fields.iter().enumerate().map(|(at, field)| {
            let conversion = stage.target().and_then(|target| target.columns.iter().find(|it| it.field == Some(at)));
            format!("{}:{}", field.name, conversion.map_or(&field.data_type, |it| &it.fitter.column.data_type))
        });
        described.collect::<Vec<_>>().join(", ")
    };
    let sources = plan.stages.iter().enumerate().filter(|(_, stage)| matches!(stage.kind, StageKind::Source));
    let reaches: Vec<_> = sources.map(|(at, source)| (source, plan.downstream_of(at))).collect();
    let describe = |(at, stage): (usize, &Stage)| {
        let mut own =
            reaches.iter().filter(|(_, reached)| reached[at]).map(|(source, _)| (source.name.clone(), columns(source)));
        ErrorStage {
            name: stage.name.clone(),
            columns: columns(stage),
            source: own.next().filter(|_| own.next().is_none()),
        }
    };
    plan.stages.iter().enumerate().map(describe).collect()
}

pub(crate) fn error_rows(
    run: &Run,
    rejects: impl IntoIterator<Item = impl Borrow<Reject>>,
    at: Timestamp,
) -> Vec<ErrorRow> {
    let mut repeats: HashMap<(u64, usize), u64> = HashMap::new();
    let convert = |reject: &Reject, repeat: u64| {
        let columns = &run.details.columns[reject.stage];
        let reject = run.details.redaction.reject(reject, columns);
        let kind = error_kind(run, &reject);
        let logged = |fault: &Fault| LoggedError {
            at,
            code: code(fault, kind, reject.operation),
            message: fault.describe(),
            kind,
        };
        ErrorRow {
            stage: reject.stage,
            row: reject.row + repeat * REPEAT_STEP,
            data: row_data(&reject, columns, &reject.faults),
            source: source_row(run, &reject),
            errors: reject.faults.iter().map(logged).collect(),
        }
    };
    let rows = rejects.into_iter().map(|reject| {
        let reject = reject.borrow();
        convert(reject, *repeats.entry((reject.row, reject.stage)).and_modify(|repeat| *repeat += 1).or_default())
    });
    rows.collect()
}

/// The values that were read, where the stage received just those; else the record as one value. After a step
/// that holds rows, only the source's line is known.
fn source_row(run: &Run, reject: &Reject) -> Option<SourceRow> {
    let line = reject.origin.line?;
    let columns = &run.details.columns[reject.stage];
    let stages = &run.ledger.stages;
    let is_renumbered =
        stages.iter().filter(|stage| stage.kind == "source").count() > 1 || reject.row > run.ledger.rows.read;
    let data = match stages.len() == 2 || stages[reject.stage].kind == "source" {
        true => row_data(reject, columns, &[]),
        false => format!("D:{}", String::from_utf8_lossy(&reject.origin.record)),
    };
    Some(SourceRow { row: if is_renumbered { line } else { reject.row }, operation: reject.operation, data })
}

/// `D:12|N:|T:text`; a record that could not be split is one `U` value.
fn row_data(reject: &Reject, columns: &[String], faults: &[Fault]) -> String {
    let Some(values) = &reject.values else { return format!("U:{}", String::from_utf8_lossy(&reject.origin.record)) };
    let faulty: Vec<(Option<usize>, Cause)> = faults
        .iter()
        .filter_map(|fault| {
            Some((names::position(fault.column.as_ref()?, columns.iter().map(String::as_str)), fault.cause))
        })
        .collect();
    let mut data = String::new();
    for (at, value) in values.iter().enumerate() {
        let cause = faulty.iter().find(|(column, _)| *column == Some(at)).map(|(_, cause)| *cause);
        data.push_str(if at == 0 { "" } else { "|" });
        data.extend([if value.is_none() { 'N' } else { indicator(cause) }, ':']);
        data.push_str(value.as_deref().unwrap_or_default());
    }
    data
}

fn error_kind(run: &Run, reject: &Reject) -> ErrorKind {
    match run.ledger.stages[reject.stage].kind.as_str() {
        "source" => ErrorKind::Reader,
        "target" => ErrorKind::Writer,
        _ => ErrorKind::Transformation,
    }
}

/// The code that the error tables give the reject's first fault.
pub fn error_code(run: &Run, reject: &Reject) -> u32 {
    code(&reject.faults[0], error_kind(run, reject), reject.operation)
}

/// The number of PowerCenter's nearest message.
fn code(fault: &Fault, kind: ErrorKind, operation: Operation) -> u32 {
    match (fault.cause, kind) {
        (Cause::NotADate, ErrorKind::Reader) => 3067,
        (_, ErrorKind::Reader) => 3065,
        (_, ErrorKind::Transformation) => 11019,
        (Cause::Overflow, _) => 1075,
        (Cause::OperationNotAllowed, _) => 8117 + operation as u32,
        (Cause::Flagged, _) => 8120,
        (Cause::RolledBack, _) => 8371,
        (Cause::PartlyCommitted, _) => 8372,
        _ => 8229,
    }
}
