//! Tells the repeatable steps from the anchors.

use std::collections::HashMap;

use super::ColumnId;
use crate::{Outlet, Plan, Port, Stage};

#[derive(Clone, Default)]
pub struct Role {
    pub is_repeatable: bool,
    /// The anchors that its rows can come from. Below a reject link or at a join, there are none.
    pub anchors: Vec<Port>,
    /// How many ways lead on from it. A link counts only if its rows join those of the mapping again.
    pub(super) exits: usize,
    /// For a repeatable step that holds rows and gives them new numbers: what has to go through it with them.
    pub carried: Vec<Carried>,
}

/// The rows of an anchor, or the numbers of a sequence.
#[derive(Clone)]
pub struct Carried {
    pub stage: usize,
    /// For each column, its position among those that the holding step receives. The others are added to those.
    pub columns: Vec<Option<usize>>,
}

pub(super) fn of(plan: &Plan) -> Vec<Role> {
    let mut roles: Vec<Role> = plan.stages.iter().map(|_| Role::default()).collect();
    let mut rejoins = vec![false; plan.stages.len()];
    for (at, stage) in plan.stages.iter().enumerate().rev() {
        rejoins[at] |= !stage.under_link;
        for port in &stage.inputs {
            rejoins[port.stage] |= rejoins[at];
            roles[port.stage].exits += usize::from(port.outlet != Outlet::Rejects || rejoins[at]);
        }
    }
    for (at, stage) in plan.stages.iter().enumerate() {
        let anchors = anchors(plan, &roles, stage);
        let holds = stage.step().is_some_and(|step| step.holds);
        let has_effects = |step: &crate::Step| step.relates_rows || step.controls_transactions || step.call.is_some();
        let is_plain = stage.step().is_some_and(|step| !has_effects(step))
            && !stage.facts.multiplies
            && !would_find_own_row(plan, at);
        let carried = if is_plain && holds { carried(plan, &roles, at) } else { None };
        roles[at].is_repeatable = is_plain && anchors.is_some() && (!holds || carried.is_some());
        roles[at].anchors = anchors.unwrap_or_default();
        roles[at].carried = carried.unwrap_or_default();
    }
    roles
}

/// Whether it looks into a table that may have taken a row which another table refused.
fn would_find_own_row(plan: &Plan, lookup: usize) -> bool {
    let facts = &plan.stages[lookup].facts;
    if facts.table.is_none() {
        return false;
    }
    let after_lookup = plan.downstream_of(lookup);
    let reaches = |stage: usize, own: bool| {
        let reached = plan.downstream_of(stage);
        let mut targets = plan.targets().map(|(at, _)| (at, &plan.stages[at])).filter(|(_, it)| !it.under_link);
        targets.any(|(at, target)| reached[at] && facts.looks_into(&target.facts) == own)
    };
    if !reaches(lookup, true) {
        return false;
    }
    // A router sends a row one way as a rule, whereas an output with two readers copies every row.
    let mut readers: HashMap<Port, Vec<usize>> = HashMap::new();
    for (at, stage) in plan.stages.iter().enumerate() {
        for port in stage.inputs.iter().filter(|port| after_lookup[port.stage]) {
            readers.entry(*port).or_default().push(at);
        }
    }
    let mut forks = readers.values().filter(|stages| stages.len() > 1);
    forks.any(|stages| [true, false].into_iter().all(|own| stages.iter().any(|stage| reaches(*stage, own))))
}

/// `None` if it can't be told by which of its inputs a row came.
fn anchors(plan: &Plan, roles: &[Role], stage: &Stage) -> Option<Vec<Port>> {
    let of_input = |port: &Port| match port.outlet {
        Outlet::Rejects => Vec::new(),
        Outlet::Rows(_) if roles[port.stage].is_repeatable => roles[port.stage].anchors.clone(),
        Outlet::Rows(_) => vec![*port],
    };
    let by_input: Vec<Vec<Port>> = stage.inputs.iter().map(of_input).collect();
    if by_input.len() < 2 {
        return Some(by_input.concat());
    }
    let mut anchors = Vec::new();
    for port in by_input.iter().flatten() {
        if !anchors.contains(port) {
            anchors.push(*port);
        }
    }
    // Only one of the stages that number rows can have given a row its number.
    let is_clear = anchors.len() == 1 || anchors.iter().all(|port| numbers_rows(&plan.stages[port.stage]));
    let is_union = !stage.facts.united.is_empty();
    (is_union && is_clear && by_input.iter().all(|anchors| !anchors.is_empty())).then_some(anchors)
}

fn numbers_rows(stage: &Stage) -> bool {
    stage.is_source() || stage.step().is_some_and(|step| step.holds)
}

/// A holding step is repeatable only if one straight way leads to it, so that no other sink has a share in its rows.
fn carried(plan: &Plan, roles: &[Role], holder: usize) -> Option<Vec<Carried>> {
    let received = &plan.stages[holder].facts.received;
    let carry = |stage: usize, is_wanted: &dyn Fn(ColumnId) -> bool| {
        let outputs = plan.stages[stage].facts.outputs.iter().filter(|(id, _)| is_wanted(*id));
        let columns = outputs.map(|(id, _)| received.iter().position(|own| own == id));
        Carried { stage, columns: columns.collect() }
    };
    let mut carried = Vec::new();
    let mut at = holder;
    loop {
        let [Port { stage, outlet: Outlet::Rows(_) }] = plan.stages[at].inputs[..] else { return None };
        if roles[stage].exits > 1 {
            return None;
        }
        if !roles[stage].is_repeatable {
            carried.push(carry(stage, &|_| true));
            return numbers_rows(&plan.stages[stage]).then_some(carried);
        }
        if plan.stages[stage].draws_numbers() {
            carried.push(carry(stage, &|id| id.stage == stage));
        }
        at = stage;
    }
}
