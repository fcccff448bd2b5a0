//! The progress bar, on standard error when that is a terminal.

use std::time::Duration;

use indicatif::{ProgressDrawTarget, ProgressStyle};
use rowkeep_core::names::grouped;
use rowkeep_engine::Progress;
use rowkeep_workflow::TaskView;

const STEPS: u64 = 10_000;

pub struct ProgressBar(indicatif::ProgressBar);

impl ProgressBar {
    pub fn new(wanted: bool) -> ProgressBar {
        let target = if wanted { ProgressDrawTarget::stderr_with_hz(10) } else { ProgressDrawTarget::hidden() };
        let bar = indicatif::ProgressBar::with_draw_target(None, target).with_message("looking at the input");
        bar.set_style(style("{spinner:.cyan} {msg} ({elapsed})"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        ProgressBar(bar)
    }

    pub fn show(&self, Progress { rows, share }: Progress) {
        if self.0.is_hidden() {
            return;
        }
        if let Some(share) = share {
            if self.0.length().is_none() {
                self.0.set_length(STEPS);
                self.0.set_style(style("{bar:30.cyan/dim} {percent:>3}%  {msg} ({eta} left)"));
            }
            self.0.set_position((share * STEPS as f64) as u64);
        }
        self.0.set_message(format!("{} read, {} rejected", grouped(rows.read), grouped(rows.rejected)));
    }

    pub fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }

    pub fn show_tasks(&self, tasks: &[TaskView]) {
        self.0.set_style(style("{spinner:.cyan} {elapsed}  {msg}"));
        self.0.set_message(super::tasks::live(tasks));
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constants").progress_chars("━╸─")
}
