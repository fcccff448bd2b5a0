//! The counts of a run, and the law that they obey.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Cause, Result, bail};

/// A run's totals. This is public JSON, and stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub read: u64,
    /// Committed.
    pub applied: u64,
    pub rejected: u64,
    pub filtered: u64,
    /// Good rows that were undone because the run failed.
    pub rolled_back: u64,
    /// Applied rows of which a value was cut.
    pub truncated: u64,
}

impl std::ops::AddAssign for Rows {
    fn add_assign(&mut self, more: Rows) {
        self.read += more.read;
        self.applied += more.applied;
        self.rejected += more.rejected;
        self.filtered += more.filtered;
        self.rolled_back += more.rolled_back;
        self.truncated += more.truncated;
    }
}

/// One stage's counts. This is public JSON, and stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageRows {
    pub name: String,
    pub kind: String,
    #[serde(rename = "in")]
    pub received: u64,
    /// For a target, the rows that it took, committed or not.
    pub out: u64,
    pub rejected: u64,
    pub filtered: u64,
    pub truncated: u64,
    /// Rows that it gave beyond those that it got, as a router or a normalizer may.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub added: u64,
    /// Rows that it holds, or that became part of others in an aggregate or a join.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub folded: u64,
}

impl std::ops::AddAssign<&StageRows> for StageRows {
    fn add_assign(&mut self, more: &StageRows) {
        self.received += more.received;
        self.out += more.out;
        self.rejected += more.rejected;
        self.filtered += more.filtered;
        self.truncated += more.truncated;
        self.added += more.added;
        self.folded += more.folded;
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    pub rows: Rows,
    /// Each reject counts once, by its first fault.
    pub causes: BTreeMap<Cause, u64>,
    pub stages: Vec<StageRows>,
}

impl Ledger {
    /// Fails unless every row is accounted for. `pending` rows have reached a target and wait for the commit.
    /// `straight` says that each row read meets exactly one fate.
    pub fn check(&self, pending: u64, straight: bool) -> Result<()> {
        const BUG: &str = "the ledger does not balance, so nothing more was committed; this is a fault in rowkeep";
        for stage in &self.stages {
            if stage.received + stage.added != stage.out + stage.rejected + stage.filtered + stage.folded {
                bail!("{BUG}: {stage:?}");
            }
        }
        let Rows { read, applied, rejected, filtered, rolled_back, .. } = self.rows;
        if rejected != self.causes.values().sum::<u64>()
            || straight && read != applied + pending + rejected + filtered + rolled_back
        {
            bail!("{BUG}: {:?} with {pending} pending", self.rows);
        }
        Ok(())
    }
}
