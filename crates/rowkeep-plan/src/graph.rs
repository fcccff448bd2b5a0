//! Puts a mapping's stages in order, and finds what is wrong with how they are linked.

use rowkeep_core::names;
use rowkeep_job::{Mapping, Place, Problem, SourceSpec, StepSpec, TargetSpec};

use crate::Outlet;
use crate::reading_order::Wait;

pub(crate) struct Node<'a> {
    pub name: &'a str,
    pub place: Place,
    pub spec: Spec<'a>,
    /// The feeding nodes' positions; `None` for a link that has a mistake.
    pub inputs: Vec<Option<(usize, Outlet)>>,
    pub group: usize,
    pub wait: Wait,
}

impl Node<'_> {
    /// Whether the rows of this input are held back in a stage of their own.
    pub fn waits_after(&self, input: &Node) -> bool {
        input.group < self.group || self.wait != Wait::No
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Spec<'a> {
    Source(&'a SourceSpec),
    Step(&'a StepSpec),
    Target(&'a TargetSpec),
}

impl<'a> Spec<'a> {
    fn from(self) -> &'a [String] {
        match self {
            Spec::Source(_) => &[],
            Spec::Step(step) => &step.from,
            Spec::Target(target) => std::slice::from_ref(&target.from),
        }
    }

    /// The names of its outputs other than `rejects`; the empty name for the only one.
    fn outlets(self) -> Vec<&'a str> {
        match self {
            Spec::Step(StepSpec { router: Some(groups), .. }) => {
                groups.keys().map(String::as_str).chain(["default"]).collect()
            }
            Spec::Step(step) if step.from.is_empty() => Vec::new(),
            Spec::Target(_) => Vec::new(),
            _ => vec![""],
        }
    }
}

/// The nodes, and an order of them in which each comes after its inputs and otherwise as in the file.
pub(crate) fn nodes<'a>(
    mapping: &'a Mapping,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> (Vec<Node<'a>>, Vec<usize>) {
    let node = |section: &str, name: &'a String, spec| Node {
        name,
        place: place.at(section).at(name),
        spec,
        inputs: Vec::new(),
        group: 0,
        wait: Wait::No,
    };
    let mut nodes: Vec<Node> =
        mapping.sources.iter().map(|(name, spec)| node("sources", name, Spec::Source(spec))).collect();
    // Lookups without `from` come before every step that may call them.
    let (called, fed): (Vec<_>, Vec<_>) = mapping.steps.iter().partition(|(_, step)| step.from.is_empty());
    nodes.extend(called.into_iter().chain(fed).map(|(name, spec)| node("steps", name, Spec::Step(spec))));
    nodes.extend(mapping.targets.iter().map(|(name, spec)| node("targets", name, Spec::Target(spec))));
    for (section, is_empty) in [("sources", mapping.sources.is_empty()), ("targets", mapping.targets.is_empty())] {
        problems.extend(is_empty.then(|| place.key_problem(format_args!("the mapping has no {section}"))));
    }
    for at in 0..nodes.len() {
        if nodes[..at].iter().any(|earlier| earlier.name == nodes[at].name)
            && !matches!(nodes[at].spec, Spec::Target(_))
        {
            problems.push(nodes[at].place.key_problem(format_args!("another stage is named '{}' too", nodes[at].name)));
        }
        let links = nodes[at]
            .spec
            .from()
            .iter()
            .enumerate()
            .map(|(nth, from)| resolve(&nodes, at, from, &nodes[at].place.at("from").at(nth)));
        nodes[at].inputs = links.map(|link| link.map_err(|problem| problems.push(*problem)).ok()).collect();
    }
    let order = order(&mut nodes, problems);
    assign_groups(mapping, &mut nodes, &order, place, problems);
    (nodes, order)
}

fn resolve(nodes: &[Node], own: usize, from: &str, place: &Place) -> Result<(usize, Outlet), Box<Problem>> {
    if from.is_empty() {
        return Err(place.key_problem("`from` is missing").into());
    }
    let stages = || nodes.iter().map(|node| node.name);
    let find = |name: &str| names::position(name, stages());
    let split = || from.rsplit_once('.').and_then(|(stage, outlet)| Some((find(stage)?, outlet)));
    let Some((stage, outlet)) = find(from).map(|stage| (stage, "")).or_else(split) else {
        let others = stages().filter(|name| *name != nodes[own].name);
        return Err(place.problem(format_args!("there is no stage '{from}'")).suggesting(from, others).into());
    };
    let outlets = nodes[stage].spec.outlets();
    match names::position(outlet, outlets.iter().copied()) {
        Some(at) => Ok((stage, Outlet::Rows(at))),
        None if names::alike(outlet, "rejects") && !(outlets.is_empty() && nodes[stage].spec.from().is_empty()) => {
            Ok((stage, Outlet::Rejects))
        }
        None => {
            let name = nodes[stage].name;
            let spell = |outlet: &str| if outlet.is_empty() { name.into() } else { format!("{name}.{outlet}") };
            let known: Vec<String> = outlets.into_iter().chain(["rejects"]).map(spell).collect();
            let help = Some(format!("its outputs are {}", known.join(", ")));
            Err(Problem { help, ..place.problem(format_args!("'{from}' is not an output of {name}")) }.into())
        }
    }
}

fn order(nodes: &mut [Node], problems: &mut Vec<Problem>) -> Vec<usize> {
    let mut order = Vec::new();
    let mut placed = vec![false; nodes.len()];
    while let Some(first) = placed.iter().position(|placed| !placed) {
        let waits_for =
            |at: usize| nodes[at].inputs.iter().flatten().map(|(input, _)| *input).find(|input| !placed[*input]);
        let next = (first..nodes.len()).find(|at| !placed[*at] && waits_for(*at).is_none()).unwrap_or_else(|| {
            // Going back far enough from any stage that waits ends inside a circle.
            (0..nodes.len()).fold(first, |at, _| waits_for(at).unwrap_or(at))
        });
        if waits_for(next).is_some() {
            problems.push(
                nodes[next].place.at("from").problem(format_args!("'{}' is fed by its own output", nodes[next].name)),
            );
            nodes[next].inputs.fill(None);
        }
        placed[next] = true;
        order.push(next);
    }
    order
}

/// A target that `load_order` leaves out goes with the stage whose rejects it takes, or else last.
fn assign_groups(mapping: &Mapping, nodes: &mut [Node], order: &[usize], place: &Place, problems: &mut Vec<Problem>) {
    let first_target = nodes.len() - mapping.targets.len();
    let mut listed = vec![None; nodes.len()];
    for (group, members) in mapping.load_order.iter().enumerate() {
        for (nth, name) in members.iter().enumerate() {
            let place = place.at("load_order").at(group).at(nth);
            let targets = mapping.targets.keys().map(String::as_str);
            match names::position(name, targets.clone()) {
                Some(at) if listed[first_target + at].replace(group).is_none() => {}
                Some(_) => problems.push(place.problem(format_args!("'{name}' is listed twice"))),
                None => {
                    problems.push(place.problem(format_args!("there is no target '{name}'")).suggesting(name, targets))
                }
            }
        }
    }
    let last = mapping.load_order.len().saturating_sub(1);
    let mut after_targets: Vec<Option<usize>> = vec![None; nodes.len()];
    for &at in order {
        let inherited = nodes[at].inputs.iter().flatten().filter_map(|(input, _)| after_targets[*input]).max();
        nodes[at].group =
            if at < first_target { last } else { listed[at].or(inherited).unwrap_or(last).max(inherited.unwrap_or(0)) };
        after_targets[at] = if at < first_target { inherited } else { Some(nodes[at].group) };
    }
    for &at in order.iter().rev() {
        for (input, _) in nodes[at].inputs.clone().into_iter().flatten().filter(|(input, _)| *input < first_target) {
            nodes[input].group = nodes[input].group.min(nodes[at].group);
        }
    }
}
