//! What the buttons do. Each runs a command, and then leads to the page that shows its effect.

use std::ffi::OsString;
use std::io::Write;

use hyper::StatusCode;
use rowkeep_core::{Error, names};
use rowkeep_files::FixFormat;
use rowkeep_store::Run;
use rowkeep_workflow::Catalogue;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::choice::REJECT_FIELDS;
use crate::corrections::Corrections;
use crate::exchange::{Answer, Failure, Reply, address};
use crate::routes::Visit;
use crate::{commands, corrections};

fn conflict(error: Error) -> Failure {
    Failure::new(StatusCode::CONFLICT, error)
}

fn to_run(number: u64) -> Answer {
    Ok(Reply::redirect(format!("/runs/{number}")))
}

pub fn start(visit: &Visit) -> Answer {
    let home = &visit.monitor.home;
    let request = visit.request;
    let catalogue = Catalogue::read(home);
    let workflow = catalogue
        .workflows()
        .find(|it| {
            request.text("workflow") == Some(it.name) && request.text("file") == Some(&it.file.path.to_string_lossy())
        })
        .ok_or_else(|| Failure::missing("that workflow is not under Jobs"))?;
    let newest = || Some(workflow.last_run(&visit.store).ok()??.number);
    let before = newest();
    let ended = commands::start_workflow(home, workflow)?.wait(|| newest() > before).map_err(conflict)?;
    match ended.and_then(|summary| summary["run"].as_u64()).or(newest().filter(|number| Some(*number) > before)) {
        Some(number) => to_run(number),
        None => Ok(Reply::redirect(address("/", [("job", workflow.name)]))),
    }
}

pub fn halt(visit: &Visit, run: &Run, verb: &str) -> Answer {
    let home = &visit.monitor.home;
    let started = commands::start(home, &[verb, &run.number.to_string()], None)?;
    started.wait(|| home.requested_halt(run.number).is_some()).map_err(conflict)?;
    to_run(run.number)
}

pub fn resume(visit: &Visit, run: &Run) -> Answer {
    let started = commands::start(&visit.monitor.home, &["resume", &run.number.to_string()], None)?;
    // Holding the lock is not yet running: a resume can still be refused then.
    let is_running =
        || visit.find_run(run.number).is_ok_and(|now| now.is_some_and(|now| now.ended.is_none() && now != *run));
    started.wait(is_running).map_err(conflict)?;
    to_run(run.number)
}

pub fn replay(visit: &Visit, run: &Run) -> Answer {
    replay_file(visit, run, None)
}

pub fn correct(visit: &Visit, run: &Run) -> Answer {
    let Corrections { columns, rows, .. } = corrections::of_form(visit, run)?;
    if rows.is_empty() {
        return Err(Failure::refused("no open row was changed or ticked, so there is nothing to replay"));
    }
    let mut file = scratch_file(visit, ".csv")?;
    let mut writer = rowkeep_files::write_fixes(FixFormat::Csv, &mut file, &columns)?;
    rows.iter().try_for_each(|row| writer.push(row))?;
    writer.finish()?;
    replay_file(visit, run, Some((file, "the page of rejects")))
}

pub fn upload(visit: &Visit, run: &Run) -> Answer {
    let Some((name, content)) = visit.request.upload.as_ref().filter(|(name, _)| !name.is_empty()) else {
        return Err(Failure::refused("choose a corrected xlsx or csv file first"));
    };
    let mut file = scratch_file(visit, if name.to_ascii_lowercase().ends_with(".xlsx") { ".xlsx" } else { ".csv" })?;
    file.write_all(content)?;
    replay_file(visit, run, Some((file, name)))
}

pub fn dismiss(visit: &Visit, run: &Run) -> Answer {
    let ids: Vec<String> = corrections::ticked(visit.request)?.iter().map(u64::to_string).collect();
    if ids.is_empty() {
        return Err(Failure::refused("tick the rows to dismiss first"));
    }
    if corrections::of_form(visit, run)?.has_changes {
        return Err(Failure::refused(
            "dismissing would lose the cells that you changed; replay those first, or reload the page",
        ));
    }
    let words = ["rejects", &run.number.to_string(), "--dismiss", &ids.join(",")];
    commands::start(&visit.monitor.home, &words, None)?.wait(|| false).map_err(conflict)?;
    back_to_rejects(visit, run, None)
}

fn scratch_file(visit: &Visit, suffix: &str) -> Answer<NamedTempFile> {
    Ok(tempfile::Builder::new().prefix(".fix-").suffix(suffix).tempfile_in(visit.monitor.home.path())?)
}

/// `fixed` comes with the name that messages give it.
fn replay_file(visit: &Visit, run: &Run, fixed: Option<(NamedTempFile, &str)>) -> Answer {
    let (file, name) = fixed.unzip();
    let path = file.as_ref().map(|file| file.path().to_path_buf());
    let mut words: Vec<OsString> = vec!["replay".into(), run.number.to_string().into()];
    words.extend(path.clone().map(Into::into));
    words.extend(name.map(|name| format!("--fixed-name={}", names::one_line(name)).into()));
    let renamed = |error: Error| match path.as_ref().zip(name) {
        Some((path, name)) => Error::new(error.to_string().replace(&*path.to_string_lossy(), name)),
        None => error,
    };
    match commands::start(&visit.monitor.home, &words, file)?.wait(|| false).map_err(renamed).map_err(conflict)? {
        Some(summary) => back_to_rejects(visit, run, Some(&summary)),
        None => Ok(Reply::redirect(address("/", [("job", run.details.job.as_str())]))),
    }
}

fn back_to_rejects(visit: &Visit, run: &Run, replay: Option<&Value>) -> Answer {
    let replay = replay.map(|summary| summary["run"].to_string()).unwrap_or_default();
    let view = REJECT_FIELDS.map(|name| (name, visit.request.text(name).unwrap_or_default()));
    Ok(Reply::redirect(address(
        &format!("/runs/{}/rejects", run.number),
        view.into_iter().chain([("notice", &*replay)]),
    )))
}
