//! Decides which targets the mapping allows to be rebuilt. Whether their tables allow it is for the database to say.

use rowkeep_core::SqlDialect;
use serde::{Deserialize, Serialize};

use crate::planner::Planner;
use crate::schema::{Checked, mistake};
use crate::{Plan, Target};

/// Whether a table is loaded without its indexes and foreign keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Rebuild {
    #[default]
    No,
    /// It wasn't asked for, but nothing in the mapping stands in its way.
    Possible,
    Yes,
}

impl Planner<'_> {
    pub fn plan_rebuilds(&mut self) -> Checked<()> {
        for (name, spec) in &self.mapping.targets {
            let is_its = |(at, _): &(usize, &Target)| self.plan.stages[*at].name == *name;
            let Some((stage, target)) = self.plan.targets().find(is_its) else { continue };
            self.plan.stages[stage].once.rebuild = match (self.obstacle_to_rebuild(target), spec.rebuild) {
                (None, true) => Rebuild::Yes,
                (None, false) => Rebuild::Possible,
                (Some(_), false) => Rebuild::No,
                (Some(why), true) => {
                    let place = self.place.at("targets").at(name).at("rebuild");
                    return mistake(&place, format_args!("can't rebuild {name}: {why}"));
                }
            };
        }
        Ok(())
    }

    fn obstacle_to_rebuild(&self, target: &Target) -> Option<&'static str> {
        let plan = &self.plan;
        let Some(own) = target.table() else { return Some("it is not a table") };
        Some(if self.databases[&plan.connections[own.connection]].syntax != SqlDialect::Postgres {
            "only PostgreSQL can do that"
        } else if self.has_parts() {
            "a rebuild is one transaction, and each part commits on its own"
        } else if plan.commit.every.is_some() {
            "a rebuild is one transaction, and --commit-every commits in parts"
        } else if plan.commits_in_parts() {
            "a rebuild is one transaction, and this mapping commits or rolls back in parts"
        } else if target.changes_rows() {
            "updates and deletes need its indexes to find their rows"
        } else if plan.tables().filter(|(_, other)| other.is_same_table(own)).count() > 1 {
            "another target writes the same table"
        } else if may_change_rows(plan) {
            "another target or an `sql` step may change its rows or their parents meanwhile"
        } else {
            return None;
        })
    }
}

fn may_change_rows(plan: &Plan) -> bool {
    plan.stages.iter().any(|stage| stage.calls_database() || stage.target().is_some_and(Target::changes_rows))
}
