//! The ways by which the rejects of a stage can enter a replay.

use std::collections::HashMap;

use rowkeep_core::lineage::{StageLineage, Way, WayColumn};

use super::{ColumnId, Entry};
use crate::{Outlet, Plan, Port, Stage, Target};

pub(super) fn of(plan: &Plan, stage: usize) -> StageLineage {
    let anchors = &plan.lineage().roles[stage].anchors;
    let mut ways: Vec<Way> = anchors.iter().map(|anchor| from_anchor(plan, stage, *anchor)).collect();
    ways.push(from_own_input(plan, stage));
    // The replay of a plain load looks for later rows in its input.
    let keyed_target = plan.keyed_target(stage).filter(|_| !plan.is_plain_load()).map(String::from);
    StageLineage { obstacle: obstacle(plan, stage), keyed_target, ways }
}

fn obstacle(plan: &Plan, stage: usize) -> Option<String> {
    let downstream = plan.stages.iter().zip(plan.downstream_of(stage));
    let reached: Vec<&Stage> = downstream.filter_map(|(stage, is_reached)| is_reached.then_some(stage)).collect();
    let relates = |stage: &&&Stage| stage.step().is_some_and(|step| step.relates_rows || step.controls_transactions);
    if let Some(step) = reached.iter().find(relates) {
        return Some(format!("what {} does with a row depends on the other rows", step.name));
    }
    if let Some(meeting) = unseen_meeting(plan, stage) {
        return Some(format!("its reject link has taken the row on to {}", plan.stages[meeting].name));
    }
    if let Some(target) = stand_in_target(plan, stage) {
        return Some(format!("its reject link has put a row in its place in the table of {}", target.name));
    }
    let targets = || reached.iter().filter(|stage| stage.target().is_some() && !stage.under_link);
    let first_group = targets().map(|target| target.facts.group).min()?;
    let later = targets().find(|target| target.facts.group > first_group)?;
    let reads_tables = plan.stages.iter().any(|stage| stage.facts.reads_table);
    reads_tables.then(|| format!("{} may need what an earlier group of the load order commits", later.name))
}

/// Where the rows of the stage's link join its other rows, if a replay can't see what has arrived there.
fn unseen_meeting(plan: &Plan, stage: usize) -> Option<usize> {
    let is_own_link = |port: Port| port == Port { stage, outlet: Outlet::Rejects };
    let by_rows = plan.reached(Entry::Before(stage), |port| !is_own_link(port));
    let by_link = plan.reached(Entry::After(Port { stage, outlet: Outlet::Rejects }), |_| true);
    let has_both = |at: usize| by_rows[at] && by_link[at];
    let is_meeting = |at: &usize| has_both(*at) && !plan.stages[*at].inputs.iter().all(|port| has_both(port.stage));
    let fragment = plan.lineage().roles[stage].is_repeatable.then(|| plan.fragment(Entry::Before(stage)));
    (0..plan.stages.len()).filter(is_meeting).find(|at| !fragment.as_ref().is_some_and(|fragment| fragment[*at]))
}

/// A target that would add the row to a table which the stage's link has written to instead.
fn stand_in_target(plan: &Plan, stage: usize) -> Option<&Stage> {
    let link = Port { stage, outlet: Outlet::Rejects };
    let by_rows = plan.reached(Entry::Before(stage), |port| port.outlet != Outlet::Rejects);
    let by_link = plan.reached(Entry::After(link), |_| true);
    let table = |target: &Target| target.table().map(|it| (it.connection, it.table.name.to_string()));
    let linked = plan.targets().filter(|(at, _)| by_link[*at] && !by_rows[*at]);
    let linked: Vec<_> = linked.filter_map(|(_, target)| table(target)).collect();
    let adds_there = |target: &Target| !target.changes_rows() && table(target).is_some_and(|it| linked.contains(&it));
    plan.targets().find(|(at, target)| by_rows[*at] && adds_there(target)).map(|(at, _)| &plan.stages[at])
}

fn from_own_input(plan: &Plan, stage: usize) -> Way {
    let own = &plan.stages[stage];
    let entry = Entry::Before(stage);
    let columns = own.fields.iter().zip(&own.facts.received).enumerate();
    let columns = columns.map(|(at, (field, id))| (field.name.as_str(), *id, Some(at)));
    Way {
        anchor: None,
        columns: described(plan, entry, columns),
        is_complete: false,
        forks: false,
        relating_sink: None,
    }
}

fn from_anchor(plan: &Plan, stage: usize, anchor: Port) -> Way {
    let own = &plan.stages[stage];
    let entry = Entry::After(anchor);
    let fragment = plan.fragment(entry);
    let outputs = &plan.stages[anchor.stage].facts.outputs;
    let entering: HashMap<ColumnId, usize> = outputs.iter().enumerate().rev().map(|(at, (id, _))| (*id, at)).collect();
    let mut unions = Unions { plan, anchor, fragment: &fragment, resolved: HashMap::new() };
    let received: Vec<ColumnId> = own.facts.received.iter().map(|id| unions.resolve(*id)).collect();

    let mut columns: Vec<(&str, ColumnId, Option<usize>)> = Vec::new();
    let mut is_received = vec![false; outputs.len()];
    for (field, id) in own.fields.iter().zip(&received) {
        let position = entering.get(id).copied();
        position.inspect(|at| is_received[*at] = true);
        columns.push((&field.name, *id, position));
    }
    for (at, (id, field)) in outputs.iter().enumerate() {
        if entering[id] == at && !is_received[at] {
            columns.push((&field.name, *id, Some(at)));
        }
    }

    let members = || (0..plan.stages.len()).filter(|at| fragment[*at]);
    let roles = &plan.lineage().roles;
    // What leaves a sink is another fragment's, but for the rows that come back by its link.
    let branches = |at: usize| match (roles[at].is_repeatable, plan.stages[at].target()) {
        (true, _) => roles[at].exits > 1,
        (false, Some(_)) => roles[at].exits > 0,
        (false, None) => false,
    };
    let forks = roles[anchor.stage].exits > 1 || members().any(branches);
    let relates = |sink: &&Stage| sink.step().is_some_and(|step| step.relates_rows);
    let has_all_values = columns.len() == own.fields.len();
    Way {
        anchor: plan.anchor(anchor),
        is_complete: has_all_values && !forks && roles[stage].anchors.len() == 1,
        columns: described(plan, entry, columns.into_iter()),
        forks,
        relating_sink: members().map(|at| &plan.stages[at]).find(relates).map(|sink| sink.name.clone()),
    }
}

fn described<'a>(
    plan: &Plan,
    entry: Entry,
    columns: impl Iterator<Item = (&'a str, ColumnId, Option<usize>)>,
) -> Vec<WayColumn> {
    let runs_again = plan.reached(entry, |_| true);
    let describe = |(name, id, entering): (&str, ColumnId, Option<usize>)| {
        let maker = &plan.stages[id.stage];
        let user = plan.uses().users(plan, id).filter(|user| !runs_again[*user] && entering.is_some()).min();
        WayColumn {
            name: name.into(),
            birth: plan.birth(id),
            entering,
            is_derived: !(maker.is_source() || id.is_of_link() || entering.is_some() && !maker.facts.united.is_empty()),
            used_by: user.map(|user| plan.stages[user].name.clone()),
        }
    };
    columns.map(describe).collect()
}

/// Sees through the unions of a fragment, for the rows of one anchor.
struct Unions<'a> {
    plan: &'a Plan,
    anchor: Port,
    fragment: &'a [bool],
    resolved: HashMap<ColumnId, ColumnId>,
}

impl Unions<'_> {
    /// The column that a union's column is for those rows, unless that depends on the input by which a row came.
    fn resolve(&mut self, id: ColumnId) -> ColumnId {
        let maker = &self.plan.stages[id.stage];
        let Some(parts) = maker.facts.united.get(id.column).filter(|_| self.fragment[id.stage]) else { return id };
        if let Some(known) = self.resolved.get(&id) {
            return *known;
        }
        let mut candidates = Vec::new();
        for (port, part) in maker.inputs.iter().zip(parts) {
            if *port == self.anchor || self.fragment[port.stage] && self.plan.lineage().roles[port.stage].is_repeatable
            {
                candidates.push(self.resolve(*part));
            }
        }
        candidates.dedup();
        let resolved = if let [only] = candidates[..] { only } else { id };
        self.resolved.insert(id, resolved);
        resolved
    }
}
