//! Which stages use each column.

use std::collections::{HashMap, HashSet};

use super::ColumnId;
use crate::{Plan, Stage};

/// The stages that read a column or write it to a target, also after a union has merged it with others.
#[derive(Clone)]
pub(super) struct Uses(HashMap<ColumnId, Vec<usize>>);

impl Uses {
    pub fn of(plan: &Plan) -> Uses {
        let mut users: HashMap<ColumnId, Vec<usize>> = HashMap::new();
        for (at, stage) in plan.stages.iter().enumerate().filter(|(at, _)| !only_orders(plan, *at)) {
            for id in with_parts(plan, stage.facts.reads.iter().copied().chain(sent(stage))) {
                users.entry(id).or_default().push(at);
            }
        }
        Uses(users)
    }

    pub fn users(&self, plan: &Plan, id: ColumnId) -> impl Iterator<Item = usize> {
        with_parts(plan, [id]).into_iter().filter_map(|id| self.0.get(&id)).flatten().copied()
    }

    pub fn significant_columns(&self, plan: &Plan, sink: usize) -> Option<Vec<usize>> {
        let stage = &plan.stages[sink];
        // The inputs of a join have different columns.
        if stage.inputs.len() > 1 && stage.facts.united.is_empty() {
            return None;
        }
        let downstream = plan.downstream_of(sink);
        let matters = |id: &ColumnId| self.users(plan, *id).any(|user| downstream[user]);
        Some(stage.facts.received.iter().enumerate().filter(|(_, id)| matters(id)).map(|(at, _)| at).collect())
    }
}

fn sent(stage: &Stage) -> impl Iterator<Item = ColumnId> {
    let conversions = stage.target().into_iter().flat_map(|target| &target.columns);
    conversions.filter_map(|conversion| stage.facts.received.get(conversion.field?).copied())
}

/// Whether it is a sort whose order changes no value.
fn only_orders(plan: &Plan, at: usize) -> bool {
    let relates =
        |(stage, is_reached): (&Stage, bool)| is_reached && stage.step().is_some_and(|step| step.relates_rows);
    plan.stages[at].step().is_some_and(|step| step.holds)
        && !plan.stages.iter().zip(plan.downstream_of(at)).any(relates)
}

/// The columns, and all that unions have made them of.
fn with_parts(plan: &Plan, ids: impl IntoIterator<Item = ColumnId>) -> HashSet<ColumnId> {
    let mut waiting: Vec<ColumnId> = ids.into_iter().collect();
    let mut all = HashSet::new();
    while let Some(id) = waiting.pop() {
        if all.insert(id) {
            waiting.extend(plan.stages[id.stage].facts.united.get(id.column).into_iter().flatten());
        }
    }
    all
}
