//! Tries rows again whose parents, in their own table, came after them.
//!
//! Passes in input order would take as many passes as a reversed chain has rows. So after the first, the passes are
//! played through on the client, and the rows are sent once, in the order in which they would have been applied.
//! Of each row only a few words are in memory meanwhile.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rowkeep_core::{Batch, Refusal, Result, WaitingRows};

use super::Writer;
use super::fingerprint::fingerprint;
use crate::driver::Driver;
use crate::shape::Shape;

const NO_KEY: u64 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Applied,
    Waiting,
    Refused,
}

/// A reference of the table to itself.
struct Link {
    /// As a fault names its columns.
    name: String,
    child: Vec<usize>,
    parent: Vec<usize>,
}

/// Who refers to whom. A *slot* is one link of one row.
struct Kinship {
    links: Vec<Link>,
    states: Vec<State>,
    /// By slot: the key that the row refers to, and the key by which others can refer to it.
    wants: Vec<u64>,
    offers: Vec<u64>,
    /// By slot: the database said that this parent is missing.
    is_blamed: Vec<bool>,
}

impl<D: Driver> Writer<D> {
    pub fn write_waiting(
        &mut self,
        driver: &mut D,
        rows: &mut dyn WaitingRows,
        refuse: &mut dyn FnMut(Refusal) -> Result<()>,
    ) -> Result<u64> {
        let links = self.traits.self_references.iter().filter_map(|reference| {
            let child = self.shape.places(&reference.columns)?;
            let parent = self.shape.places(&reference.parent_columns)?;
            Some(Link { name: reference.columns.join(", "), child, parent })
        });
        let mut kinship = Kinship::new(links.collect(), rows.count());
        let mut order = Vec::from_iter(0..rows.count() as u32);
        let mut diverted = 0;
        // Only the end of a pass shows that it applied nothing, so one more gives the rows their final refusals.
        let mut is_last = false;
        while !order.is_empty() {
            let mut sent = 0;
            let mut has_applied = false;
            rows.each_batch(&order, &mut |batch| {
                let positions = &order[sent..sent + batch.len()];
                sent += batch.len();
                let written = self.write(driver, batch)?;
                diverted += written.diverted;
                has_applied |= written.refused.len() < batch.len();
                kinship.note_sent(&self.shape, batch, positions);
                for refusal in written.refused {
                    let position = positions[refusal.position] as usize;
                    if refusal.awaits_parent && !is_last {
                        kinship.note_waiting(position, refusal.fault.column.as_ref());
                    } else {
                        kinship.states[position] = State::Refused;
                        refuse(Refusal { position, awaits_parent: false, ..refusal })?;
                    }
                }
                Ok(())
            })?;
            is_last = !has_applied;
            order = kinship.parents_first();
        }
        Ok(diverted)
    }
}

impl Kinship {
    fn new(links: Vec<Link>, rows: usize) -> Kinship {
        let slots = rows * links.len();
        let wants = vec![NO_KEY; slots];
        let offers = vec![NO_KEY; slots];
        Kinship { links, states: vec![State::Waiting; rows], wants, offers, is_blamed: vec![false; slots] }
    }

    fn slots(&self, row: usize) -> std::ops::Range<usize> {
        row * self.links.len()..(row + 1) * self.links.len()
    }

    fn row(&self, slot: u32) -> usize {
        slot as usize / self.links.len()
    }

    /// Takes the rows' keys, and counts them as applied until they are refused.
    fn note_sent(&mut self, shape: &Shape, batch: &Batch, positions: &[u32]) {
        let columns = batch.values();
        for (at, row) in positions.iter().map(|row| *row as usize).enumerate() {
            self.states[row] = State::Applied;
            for ((nth, link), slot) in self.links.iter().enumerate().zip(self.slots(row)) {
                // Equal keys of two links are different parents.
                let key =
                    |places| fingerprint(&shape.columns, &columns, places, at).map(|it| it.rotate_left(nth as u32) | 1);
                self.wants[slot] = key(&link.child).unwrap_or(NO_KEY);
                self.offers[slot] = key(&link.parent).unwrap_or(NO_KEY);
            }
        }
    }

    fn note_waiting(&mut self, row: usize, blamed: Option<&String>) {
        self.states[row] = State::Waiting;
        for (link, slot) in self.links.iter().zip(self.slots(row)) {
            self.is_blamed[slot] = blamed == Some(&link.name);
        }
    }

    fn waiting(&self) -> impl Iterator<Item = usize> {
        (0..self.states.len()).filter(|row| self.states[*row] == State::Waiting)
    }

    /// The slots of the waiting rows whose parents are not in the table, sorted by the keys that they want.
    fn lacking(&self) -> Vec<u32> {
        let is_in_sight =
            |slot: &u32| self.offers[*slot as usize] != NO_KEY && self.states[self.row(*slot)] != State::Refused;
        let mut offering: Vec<u32> = (0..self.offers.len() as u32).filter(is_in_sight).collect();
        offering.sort_unstable_by_key(|slot| (self.offers[*slot as usize], self.states[self.row(*slot)]));
        let parent = |key: u64| {
            let first = offering.get(offering.partition_point(|slot| self.offers[*slot as usize] < key))?;
            (self.offers[*first as usize] == key).then(|| self.states[self.row(*first)])
        };
        let lacks = |slot: &usize| match self.wants[*slot] {
            NO_KEY => false,
            key if key == self.offers[*slot] => false,
            key => parent(key).map_or(self.is_blamed[*slot], |state| state == State::Waiting),
        };
        let mut lacking: Vec<u32> =
            self.waiting().flat_map(|row| self.slots(row)).filter(lacks).map(|it| it as u32).collect();
        lacking.sort_unstable_by_key(|slot| self.wants[*slot as usize]);
        lacking
    }

    /// The waiting rows. Those for which no parent is in sight come last, as the database may know better.
    fn parents_first(&self) -> Vec<u32> {
        let lacking = self.lacking();
        let mut is_served = vec![false; lacking.len()];
        let mut parents_lacked = vec![0u16; self.states.len()];
        lacking.iter().for_each(|slot| parents_lacked[self.row(*slot)] += 1);

        let ready = self.waiting().filter(|row| parents_lacked[*row] == 0);
        let mut ready: BinaryHeap<Reverse<(u32, u32)>> = ready.map(|row| Reverse((0, row as u32))).collect();
        let mut order = Vec::with_capacity(self.waiting().count());
        while let Some(Reverse((pass, row))) = ready.pop() {
            order.push(row);
            for key in self.slots(row as usize).map(|slot| self.offers[slot]) {
                let first = lacking.partition_point(|slot| self.wants[*slot as usize] < key);
                let mut children =
                    lacking[first..].iter().take_while(|slot| self.wants[**slot as usize] == key).peekable();
                if children.peek().is_none() || std::mem::replace(&mut is_served[first], true) {
                    continue;
                }
                for child in children.map(|slot| self.row(*slot)) {
                    parents_lacked[child] -= 1;
                    if parents_lacked[child] == 0 {
                        ready.push(Reverse((pass + u32::from(child < row as usize), child as u32)));
                    }
                }
            }
        }
        order.extend(self.waiting().filter(|row| parents_lacked[*row] > 0).map(|row| row as u32));
        order
    }
}
