//! Lines of `DataTransformError.log`: one for each stop, cut and reject.

use rowkeep_core::fit::Policy;
use rowkeep_core::names::one_line;
use rowkeep_core::{Fault, Reject};
use rowkeep_plan::Stage;
use rowkeep_store::Run;

pub(super) struct TransformLog {
    /// The run's start and number. A time per line would make a resumed run's log differ.
    prefix: String,
}

impl TransformLog {
    pub fn new(run: &Run) -> TransformLog {
        TransformLog { prefix: format!("{:.0} run {}", run.started, run.number) }
    }

    pub fn cut(&self, stage: &str, place: &str, fault: Fault, out: &mut String) {
        self.line("TRUNCATED", stage, place, &[fault], out);
    }

    pub fn reject(&self, stage: &Stage, reject: &Reject, out: &mut String) {
        let stops = stage.policy == Policy::Stop && reject.cause().is_error();
        self.line(
            if stops { "STOPPED" } else { "REJECTED" },
            &stage.name,
            &reject.origin.place(reject.row),
            &reject.faults,
            out,
        );
    }

    fn line(&self, event: &str, stage: &str, place: &str, faults: &[Fault], out: &mut String) {
        let described = faults.iter().map(|Fault { cause, column, value, message, .. }| match (column, value) {
            (Some(column), Some(value)) => format!("{column} = '{value}' [{cause}] {message}"),
            (Some(column), None) => format!("{column} = NULL [{cause}] {message}"),
            (None, _) => format!("[{cause}] {message}"),
        });
        let line = format!("{} {event} {stage} {place} {}", self.prefix, described.collect::<Vec<_>>().join(" | "));
        out.extend([&one_line(&line), "\n"]);
    }
}
