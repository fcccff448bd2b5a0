//! The files that show a run's rejects and cuts. Their lines are rendered while the load goes on, and reach
//! the files after it has committed or given up.

mod bad_file;
mod transform_log;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowkeep_core::fit::Policy;
use rowkeep_plan::Plan;
use rowkeep_store::{Append, Run};

use crate::parcel::{Cut, Rejected};
use transform_log::TransformLog;

pub(crate) struct Outputs {
    plan: Arc<Plan>,
    transform_log: TransformLog,
    transform_log_path: PathBuf,
}

impl Outputs {
    pub fn new(plan: Arc<Plan>, run: &Run, transform_log_path: PathBuf) -> Outputs {
        Outputs { plan, transform_log: TransformLog::new(run), transform_log_path }
    }

    /// The lines for these rejects and cuts, which are both in input order.
    pub fn render(&self, rejects: &[Rejected], cuts: &[Cut]) -> Vec<Append> {
        let mut appends = Appends::default();
        let mut cuts = cuts.iter().peekable();
        let log_cut = |cut: &Cut, appends: &mut Appends| {
            self.transform_log.cut(&self.plan.stages[cut.stage].name, cut, appends.to(&self.transform_log_path));
        };
        for rejected in rejects {
            let reject = &rejected.reject;
            while let Some(cut) = cuts.next_if(|cut| (cut.row, cut.stage) <= (reject.row, reject.stage)) {
                log_cut(cut, &mut appends);
            }
            let stage = &self.plan.stages[reject.stage];
            if let Some(target) = stage.target() {
                bad_file::write_line(&target.columns, rejected, appends.to(&target.bad_file));
            }
            if stage.policy != Policy::Reject {
                self.transform_log.reject(stage, reject, appends.to(&self.transform_log_path));
            }
        }
        cuts.for_each(|cut| log_cut(cut, &mut appends));
        appends.0
    }
}

#[derive(Default)]
struct Appends(Vec<Append>);

impl Appends {
    fn to(&mut self, path: &Path) -> &mut String {
        let at = self.0.iter().position(|append| append.path.as_os_str() == path.as_os_str()).unwrap_or_else(|| {
            self.0.push(Append { path: path.into(), text: String::new() });
            self.0.len() - 1
        });
        &mut self.0[at].text
    }
}
