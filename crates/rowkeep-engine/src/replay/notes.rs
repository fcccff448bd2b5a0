//! Warnings that are each about many rejects.

use std::collections::BTreeMap;

use rowkeep_core::names::count;
use rowkeep_store::RejectKey;

/// A warning names no more rejects than this.
const MOST_NAMED: usize = 5;

/// Some rejects: how many, and the first few.
#[derive(Default)]
struct Sample {
    count: u64,
    named: Vec<String>,
}

impl Sample {
    fn add(&mut self, reject: RejectKey) {
        self.count += 1;
        if self.named.len() < MOST_NAMED {
            self.named.push(reject.to_string());
        }
    }

    fn described(&self) -> String {
        let more = if self.count > self.named.len() as u64 { ", …" } else { "" };
        format!("{} ({}{more})", count(self.count, "reject"), self.named.join(", "))
    }
}

/// Warnings, by their words before and after the rejects that they are about.
#[derive(Default)]
pub(super) struct Notes(BTreeMap<(String, String), Sample>);

impl Notes {
    pub fn add(&mut self, before: impl Into<String>, reject: RejectKey, after: impl Into<String>) {
        self.0.entry((before.into(), after.into())).or_default().add(reject);
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.0.into_iter().map(|((before, after), sample)| format!("{before}{}{after}", sample.described())).collect()
    }
}
