//! Follows rows and columns through a plan, to tell what a reject must keep and where a replay can let it enter.
//!
//! A step is *repeatable* if running it again for one row alone does no harm and gives what a whole run would.
//! Sources and all other steps are *anchors*. A *fragment* is all that an anchor's rows reach through repeatable
//! steps, up to and including the targets and anchors that end it, which are its *sinks*.

mod facts;
mod roles;
mod uses;
mod ways;

use std::sync::{Arc, OnceLock};

use rowkeep_core::lineage::{Anchor, Birth, StageLineage, label};

use crate::{Outlet, Plan, Port};
pub(crate) use facts::identify_link;
pub use facts::{ColumnId, Facts};
pub use roles::{Carried, Role};
use uses::Uses;

/// Most runs have no rejects at most stages, so what is costly is worked out on first use.
#[derive(Clone)]
pub struct Lineage {
    /// By stage.
    pub roles: Vec<Role>,
    labels: Vec<Arc<str>>,
    stages: Vec<OnceLock<StageLineage>>,
    significant: Vec<OnceLock<Option<Vec<usize>>>>,
    uses: OnceLock<Uses>,
}

impl Lineage {
    pub(crate) fn of(plan: &Plan) -> Lineage {
        Lineage {
            roles: roles::of(plan),
            labels: plan.stages.iter().map(|stage| label(stage.kind.name(), &stage.name)).collect(),
            stages: plan.stages.iter().map(|_| OnceLock::new()).collect(),
            significant: plan.stages.iter().map(|_| OnceLock::new()).collect(),
            uses: OnceLock::new(),
        }
    }
}

/// Where a replayed row enters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// As a row that the stage has passed on.
    After(Port),
    /// As a row that the stage receives.
    Before(usize),
}

impl Plan {
    pub fn label(&self, stage: usize) -> &Arc<str> {
        &self.lineage().labels[stage]
    }

    pub fn stage_labelled(&self, label: &str) -> Option<usize> {
        self.lineage().labels.iter().position(|own| **own == *label)
    }

    pub fn birth(&self, id: ColumnId) -> Birth {
        Birth { stage: self.label(id.stage).clone(), column: id.column }
    }

    pub fn column_born(&self, birth: &Birth) -> Option<ColumnId> {
        Some(ColumnId { stage: self.stage_labelled(&birth.stage)?, column: birth.column })
    }

    pub fn anchor(&self, port: Port) -> Option<Anchor> {
        let Outlet::Rows(outlet) = port.outlet else { return None };
        Some(Anchor { stage: self.label(port.stage).clone(), outlet })
    }

    pub fn port_of(&self, anchor: &Anchor) -> Option<Port> {
        Some(Port { stage: self.stage_labelled(&anchor.stage)?, outlet: Outlet::Rows(anchor.outlet) })
    }

    pub fn stage_lineage(&self, stage: usize) -> &StageLineage {
        self.lineage().stages[stage].get_or_init(|| ways::of(self, stage))
    }

    /// The positions of the received columns that matter to a sink or to what follows it; `None` for all.
    pub fn significant_columns(&self, sink: usize) -> Option<&[usize]> {
        self.lineage().significant[sink].get_or_init(|| self.uses().significant_columns(self, sink)).as_deref()
    }

    fn uses(&self) -> &Uses {
        self.lineage().uses.get_or_init(|| Uses::of(self))
    }

    /// Whether each stage is in the fragment of rows that enter there.
    pub fn fragment(&self, entry: Entry) -> Vec<bool> {
        let passes_on = |stage: usize| self.lineage().roles[stage].is_repeatable || self.stages[stage].is_source();
        self.reached(entry, |port| port.outlet != Outlet::Rejects && passes_on(port.stage))
    }

    /// Whether rows that enter there reach each stage, if they leave only by the ports that are `open`.
    fn reached(&self, entry: Entry, open: impl Fn(Port) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = Vec::new();
        for (at, stage) in self.stages.iter().enumerate() {
            let feeds = |port: &Port| entry == Entry::After(*port) || reached[port.stage] && open(*port);
            reached.push(entry == Entry::Before(at) || stage.inputs.iter().any(feeds));
        }
        reached
    }
}
