//! Which of some numbered things must come before which.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// For each thing, those that follow it directly.
#[derive(Clone, Default)]
pub(super) struct Precedence(Vec<Vec<usize>>);

impl Precedence {
    pub fn new(count: usize) -> Precedence {
        Precedence(vec![Vec::new(); count])
    }

    pub fn add(&mut self, earlier: usize, later: usize) {
        self.0[earlier].push(later);
    }

    pub fn chain(&mut self, in_order: &[usize]) {
        in_order.windows(2).for_each(|pair| self.add(pair[0], pair[1]));
    }

    /// Adds the rule unless that would close a circle, and says whether it did.
    pub fn try_add(&mut self, earlier: usize, later: usize) -> bool {
        let is_possible = !self.following(later)[earlier];
        if is_possible {
            self.add(earlier, later);
        }
        is_possible
    }

    /// Whether each thing is this one or must come after it.
    pub fn following(&self, first: usize) -> Vec<bool> {
        let mut reached = vec![false; self.0.len()];
        let mut open = vec![first];
        while let Some(at) = open.pop() {
            if !std::mem::replace(&mut reached[at], true) {
                open.extend(&self.0[at]);
            }
        }
        reached
    }

    /// All of them, each time the lowest number that waits for no other. The rules must have no circle.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        let mut awaited = vec![0; self.0.len()];
        self.0.iter().flatten().for_each(|later| awaited[*later] += 1);
        let mut ready: BinaryHeap<_> = (0..awaited.len()).filter(|at| awaited[*at] == 0).map(Reverse).collect();
        std::iter::from_fn(move || {
            let Reverse(next) = ready.pop()?;
            for &later in &self.0[next] {
                awaited[later] -= 1;
                ready.extend((awaited[later] == 0).then_some(Reverse(later)));
            }
            Some(next)
        })
    }
}
