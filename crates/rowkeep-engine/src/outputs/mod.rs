//! The files that show a run's rejects and cuts. Their lines are rendered while the load goes on, and reach
//! the files after it has committed or given up.

mod bad_file;
mod error_file;
mod error_rows;
pub(crate) mod session_log;
mod transform_log;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use rowkeep_core::Result;
use rowkeep_core::error_log::ErrorSession;
use rowkeep_core::fit::Policy;
use rowkeep_plan::{ErrorLog, Plan};
use rowkeep_store::{Append, Run};

use crate::parcel::{Cut, Rejected};
use crate::session::Session;
pub use error_rows::error_code;
pub(crate) use error_rows::{error_rows, error_session, error_stages};
use transform_log::TransformLog;

/// Added to a stage's number, it tells the lines of a row's cuts from that of its reject.
const CUT: usize = 1 << 15;

/// One number for a row at a stage.
pub(crate) fn subject(row: u64, stage: usize) -> u64 {
    row << 16 | stage as u64
}

pub(crate) struct Outputs {
    plan: Arc<Plan>,
    session: ErrorSession,
    transform_log: TransformLog,
    transform_log_path: PathBuf,
    /// What the files say already, from before a rollback.
    shown: HashMap<PathBuf, HashSet<u64>>,
}

impl Outputs {
    pub fn new(plan: Arc<Plan>, session: &Session) -> Result<Outputs> {
        Ok(Outputs {
            session: error_session(&session.run, &session.recipe.request, error_stages(&plan)),
            plan,
            transform_log: TransformLog::new(&session.run),
            transform_log_path: session.engine.home.transform_log(),
            shown: session.store.shown(session.run.number)?,
        })
    }

    /// The lines for these rejects and cuts, which are both in input order. `run` has counted them.
    pub fn render(&self, run: &Run, rejects: &[Rejected], cuts: &[Cut]) -> Vec<Append> {
        let mut appends = Appends { shown: &self.shown, appends: Vec::new() };
        let redaction = &run.details.redaction;
        let mut cuts = cuts.iter().peekable();
        let log_cut = |cut: &Cut, appends: &mut Appends| {
            appends.add(&self.transform_log_path, (cut.row, cut.stage | CUT), |out| {
                let stage = &self.plan.stages[cut.stage].name;
                let place = cut.origin.place(cut.row);
                self.transform_log.cut(stage, &place, redaction.fault(&cut.fault, &[]), out);
            });
        };
        for rejected in rejects {
            let reject = &rejected.reject;
            let stage = &self.plan.stages[rejected.reject.stage];
            let subject = (reject.row, reject.stage);
            while let Some(cut) = cuts.next_if(|cut| (cut.row, cut.stage) <= subject) {
                log_cut(cut, &mut appends);
            }
            if let Some(target) = stage.target() {
                appends.add(&target.bad_file, subject, |out| bad_file::write_line(&target.columns, rejected, out));
            }
            if stage.policy != Policy::Reject {
                let masked = redaction.reject(reject, &run.details.columns[reject.stage]);
                appends.add(&self.transform_log_path, subject, |out| self.transform_log.reject(stage, &masked, out));
            }
        }
        cuts.for_each(|cut| log_cut(cut, &mut appends));

        if let Some(ErrorLog::File(path)) = self.plan.error_log.as_ref().filter(|_| !rejects.is_empty()) {
            if run.ledger.rows.rejected == rejects.len() as u64 {
                appends.add(path, (0, 0), |out| error_file::write_header(&self.session, run.number, out));
            }
            for row in error_rows(run, rejects.iter().map(|rejected| &rejected.reject), Timestamp::now()) {
                appends.add(path, (row.row, row.stage), |out| error_file::write_lines(&self.session, &row, out));
            }
        }
        appends.appends
    }
}

struct Appends<'a> {
    shown: &'a HashMap<PathBuf, HashSet<u64>>,
    appends: Vec<Append>,
}

impl Appends<'_> {
    /// Adds lines about a row at a stage, unless the file has them.
    fn add(&mut self, path: &Path, (row, stage): (u64, usize), write: impl FnOnce(&mut String)) {
        let subject = subject(row, stage);
        if !self.shown.is_empty() && self.shown.get(path).is_some_and(|shown| shown.contains(&subject)) {
            return;
        }
        let at =
            self.appends.iter().position(|append| append.path.as_os_str() == path.as_os_str()).unwrap_or_else(|| {
                self.appends.push(Append { path: path.into(), text: String::new(), subjects: Vec::new() });
                self.appends.len() - 1
            });
        self.appends[at].subjects.push(subject);
        write(&mut self.appends[at].text);
    }
}
