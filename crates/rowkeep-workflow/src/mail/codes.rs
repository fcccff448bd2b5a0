//! The `%` codes of an email's subject and text.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rowkeep_store::{Home, TaskState, TaskStatus};

use super::{Attachment, plain};
use crate::graph::Kind;
use crate::names::Names;

pub(super) struct Codes<'a> {
    pub names: Names<'a>,
    pub folder: &'a Path,
    pub home: &'a Home,
    pub attachments: Vec<Attachment>,
}

impl Codes<'_> {
    /// One pass, so that what a code gives is never taken for another.
    pub fn expand(&mut self, mut rest: &[(char, bool)]) -> String {
        let mut text = String::new();
        while let Some((letter, _)) = rest.first() {
            let end_of_path = || rest.iter().position(|own| *own == ('>', true));
            let (length, expansion) = match rest {
                [('%', true), ('a', true), ('<', true), ..] => {
                    end_of_path().map_or((1, None), |end| (end + 1, Some(self.attach(&rest[3..end]))))
                }
                [('%', true), (code, true), ..] => (2, self.code(*code)),
                [('\\', true), ('n', true), ..] => (2, Some("\n".into())),
                [('\\', true), ('t', true), ..] => (2, Some("\t".into())),
                _ => (1, None),
            };
            rest = &rest[if expansion.is_some() { length } else { 1 }..];
            text.push_str(&expansion.unwrap_or(letter.to_string()));
        }
        text
    }

    /// The sessions that the mail is about: its own, or else all that have ended, the last one last.
    fn sessions(&self) -> Vec<usize> {
        let Names { graph, states, task, .. } = self.names;
        let is_session = |at: &usize| matches!(graph.tasks[*at].kind, Kind::Session(_));
        if is_session(&task) {
            return vec![task];
        }
        let has_ended = |at: &usize| states[*at].ended.is_some() && states[*at].status != TaskStatus::Disabled;
        let mut ended: Vec<usize> = (0..states.len()).filter(is_session).filter(has_ended).collect();
        ended.sort_by_key(|at| states[*at].ended);
        ended
    }

    fn add(&mut self, attachment: Attachment) {
        if !self.attachments.contains(&attachment) {
            self.attachments.push(attachment);
        }
    }

    fn attach(&mut self, path: &[(char, bool)]) -> String {
        if plain(path).trim().eq_ignore_ascii_case("rejects") && path.iter().all(|(_, is_own)| *is_own) {
            let states = self.names.states;
            for state in self.sessions().into_iter().map(|at| &states[at]) {
                let Some(session) = state.session.as_ref().filter(|it| it.ledger.rows.rejected > 0) else { continue };
                self.add(Attachment::Rejects(session.run, format!("{}-rejects.xlsx", state.name)));
            }
        } else {
            let path = self.folder.join(plain(path).trim());
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            self.add(Attachment::File(path, name));
        }
        String::new()
    }

    fn code(&mut self, code: char) -> Option<String> {
        let names = self.names;
        let session = self.sessions().pop();
        let named = |name: &str| names.paste(name).ok();
        let of_session =
            |name: &str| session.map_or(Some(String::new()), |task| Names { task, ..names }.paste(name).ok());
        let state = session.map(|at| &names.states[at]);
        let rows =
            state.and_then(|state| state.session.as_ref()).map(|session| session.ledger.rows).unwrap_or_default();
        let times = state.and_then(times);
        let clock = |time: Timestamp| time.to_zoned(TimeZone::system()).strftime("%a %b %d %T %Y").to_string();
        Some(match code {
            '%' => "%".into(),
            'b' => times.map(|(start, _)| clock(start)).unwrap_or_default(),
            'c' => times.map(|(_, end)| clock(end)).unwrap_or_default(),
            'd' => named("$PMRepositoryServiceName")?,
            'e' => state.map_or("", |state| if state.error.is_some() { "Failed" } else { "Succeeded" }).into(),
            'g' => {
                let (path, name) = match state.and_then(|state| Some((state.session.as_ref()?.run, &state.name))) {
                    Some((run, name)) => (self.home.session_log(run), name),
                    // It was refused before it had a log of its own.
                    None => (self.home.workflow_log(names.given.run), &names.states[0].name),
                };
                self.add(Attachment::File(path, format!("{name}.log")));
                String::new()
            }
            'i' => times.map_or(String::new(), |(start, end)| {
                let seconds = end.duration_since(start).as_secs();
                format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            }),
            'l' => rows.applied.to_string(),
            'm' => of_session("$PMMappingName")?,
            'n' => named("$PMFolderName")?,
            'r' => rows.rejected.to_string(),
            's' => of_session("$PMSessionName")?,
            't' => state.map(table).unwrap_or_default(),
            'u' => named("$PMRepositoryUserName")?,
            'v' => named("$PMIntegrationServiceName")?,
            'w' => named("$PMWorkflowName")?,
            'y' => named("$PMSessionRunMode")?,
            'z' => named("$PMWorkflowRunInstanceName")?,
            _ => return None,
        })
    }
}

fn times(state: &TaskState) -> Option<(Timestamp, Timestamp)> {
    let end = state.session.as_ref().and_then(|session| session.ended).or(state.ended).unwrap_or_else(Timestamp::now);
    state.started.map(|start| (start, end.max(start)))
}

fn table(state: &TaskState) -> String {
    let seconds = times(state).map_or(1.0, |(start, end)| end.duration_since(start).as_secs_f64().max(0.001));
    let mut lines = vec![format!("{:>12} {:>12} {:>12}  Name", "Rows", "Rejected", "Rows/s")];
    let stages = state.session.iter().flat_map(|session| &session.ledger.stages);
    for stage in stages.filter(|stage| ["source", "target"].contains(&stage.kind.as_str())) {
        let rate = stage.received as f64 / seconds;
        lines.push(format!("{:>12} {:>12} {rate:>12.0}  {} ({})", stage.out, stage.rejected, stage.name, stage.kind));
    }
    lines.join("\n")
}
