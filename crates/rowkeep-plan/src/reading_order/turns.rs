//! Finds a mapping's turns, and in which of them rows reach each of its nodes.

use std::collections::HashMap;

use super::Wait;
use super::precedence::Precedence;
use crate::Outlet;
use crate::graph::{Node, Spec};

/// A source or a holding step giving all of its rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Turn {
    pub node: usize,
    /// Which of the node's inputs the rows have waited on, if they are not the node's own.
    pub waiting_input: Option<usize>,
    /// It is taken on the writing thread, after all of its group's other turns.
    pub is_late: bool,
}

pub(super) struct Turns {
    /// In the order that they have without foreign keys: the sources, the early holders and the late holders.
    pub all: Vec<Turn>,
    /// A holder comes after the turns that feed it, and rows that meet in a union keep their order.
    pub needs: Precedence,
    /// By node, the positions of the turns in which it gets rows.
    reaching: Vec<Vec<usize>>,
}

impl Turns {
    /// In `order`, each node comes after its inputs.
    pub fn of(nodes: &[Node], order: &[usize]) -> Turns {
        let all = list(nodes, order);
        let positions: HashMap<_, _> = all.iter().zip(0..).map(|(it, at)| ((it.node, it.waiting_input), at)).collect();
        let position = |node: usize, waiting_input: Option<usize>| positions.get(&(node, waiting_input)).copied();
        let mut needs = Precedence::new(all.len());
        let mut reaching: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
        for &at in order {
            let mut arriving = Vec::new();
            for (nth, &(input, outlet)) in nodes[at].inputs.iter().flatten().enumerate() {
                // A holder passes rows on in its own turn, but rejects them as they arrive too.
                let holder = position(input, None);
                let passes_at_once = holder.is_none() || outlet == Outlet::Rejects;
                let feeding = reaching[input].iter().copied().filter(|_| passes_at_once).chain(holder);
                match position(at, Some(nth)) {
                    Some(wait) => {
                        feeding.for_each(|turn| needs.add(turn, wait));
                        arriving.push(wait);
                    }
                    None => arriving.extend(feeding),
                }
            }
            arriving.sort();
            arriving.dedup();
            if matches!(nodes[at].spec, Spec::Step(step) if step.union.is_some()) {
                needs.chain(&arriving);
            }
            if let Some(own_turn) = position(at, None) {
                arriving.iter().for_each(|turn| needs.add(*turn, own_turn));
            }
            reaching[at] = arriving;
        }
        Turns { all, needs, reaching }
    }

    /// The positions of the turns in which any of these nodes gets rows, ascending.
    pub fn reaching_any(&self, nodes: &[usize]) -> Vec<usize> {
        let mut turns: Vec<usize> = nodes.iter().flat_map(|node| &self.reaching[*node]).copied().collect();
        turns.sort();
        turns.dedup();
        turns
    }
}

fn list(nodes: &[Node], order: &[usize]) -> Vec<Turn> {
    let mut turns = Vec::new();
    let mut is_late = vec![false; nodes.len()];
    for &at in order {
        let node = &nodes[at];
        let inputs = || node.inputs.iter().flatten().map(|(input, _)| *input);
        let gives_late = |input: usize| is_late[input] || matches!(nodes[input].spec, Spec::Target(_));
        let is_fed_late = node.wait == Wait::Late || inputs().any(gives_late);
        for (nth, (input, _)) in node.inputs.iter().flatten().enumerate() {
            if node.waits_after(&nodes[*input]) {
                turns.push(Turn {
                    node: at,
                    waiting_input: Some(nth),
                    is_late: node.wait == Wait::Late || gives_late(*input),
                });
            }
        }
        is_late[at] = is_fed_late || matches!(node.spec, Spec::Step(step) if step.sql.is_some());
        if matches!(node.spec, Spec::Source(_)) || matches!(node.spec, Spec::Step(step) if step.holds()) {
            turns.push(Turn { node: at, waiting_input: None, is_late: is_late[at] });
        }
    }
    turns.sort_by_key(|turn| (turn.is_late, !matches!(nodes[turn.node].spec, Spec::Source(_))));
    turns
}
