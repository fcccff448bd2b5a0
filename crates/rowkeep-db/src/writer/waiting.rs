//! Tries rows again whose parents, in their own table, came after them.
//!
//! Passes in input order would take as many passes as a reversed chain has rows. So after the first, the passes are
//! played through on the client, and the rows are sent once, in the order in which they would have been applied.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use rowkeep_core::{Batch, Refusal, Result, Written};

use super::Writer;
use super::fingerprint::fingerprint;
use crate::driver::Driver;

impl<D: Driver> Writer<D> {
    pub fn write_waiting(&mut self, driver: &mut D, batch: &Batch) -> Result<Written> {
        let mut outcome = Written::default();
        let (mut order, mut applied) = (Vec::from_iter(0..batch.len() as u32), Vec::new());
        while !order.is_empty() {
            let mut written = self.write(driver, &batch.take(&order)?)?;
            written.refused.iter_mut().for_each(|refusal| refusal.position = order[refusal.position] as usize);
            let refused: HashSet<_> = written.refused.iter().map(|refusal| refusal.position).collect();
            let goes_on = refused.len() < order.len();
            applied.extend(order.iter().map(|&row| row as usize).filter(|row| !refused.contains(row)));
            let (waiting, settled): (Vec<_>, _) = written.refused.into_iter().partition(|r| goes_on && r.awaits_parent);
            outcome.refused.extend(settled.into_iter().map(|refusal| Refusal { awaits_parent: false, ..refusal }));
            outcome.diverted += written.diverted;
            order = self.parents_first(batch, &waiting, &applied);
        }
        outcome.refused.sort_by_key(|refusal| refusal.position);
        Ok(outcome)
    }

    /// Rows for which no parent is in sight come last, as the database may know better.
    fn parents_first(&self, batch: &Batch, waiting: &[Refusal], applied: &[usize]) -> Vec<u32> {
        let columns = batch.values();
        let key = |places: &[usize], row| fingerprint(&self.shape.columns, &columns, places, row);
        let links = self.traits.self_references.iter().filter_map(|reference| {
            let (child, parent) = (&reference.columns, &reference.parent_columns);
            Some((child.join(", "), self.shape.places(child)?, self.shape.places(parent)?))
        });
        let links: Vec<_> = links.collect();
        let offers =
            |row| links.iter().enumerate().filter_map(move |(link, (.., parent))| Some((link, key(parent, row)?)));
        let present: HashSet<_> = applied.iter().copied().flat_map(offers).collect();
        let coming: HashSet<_> = waiting.iter().flat_map(|refusal| offers(refusal.position)).collect();

        let (mut children, mut parents_lacked) = (HashMap::<_, Vec<usize>>::new(), vec![0; batch.len()]);
        for &Refusal { position, ref fault, .. } in waiting {
            for (link, (name, child, _)) in links.iter().enumerate() {
                let Some(parent) = key(child, position).map(|key| (link, key)) else { continue };
                let is_lacked = fault.column.as_ref() == Some(name) || coming.contains(&parent);
                if is_lacked && !present.contains(&parent) && !offers(position).any(|own| own == parent) {
                    children.entry(parent).or_default().push(position);
                    parents_lacked[position] += 1;
                }
            }
        }

        let rows = || waiting.iter().map(|refusal| refusal.position);
        let mut ready: BinaryHeap<_> =
            rows().filter(|&row| parents_lacked[row] == 0).map(|row| Reverse((0, row))).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse((pass, row))) = ready.pop() {
            order.push(row as u32);
            for child in offers(row).filter_map(|parent| children.remove(&parent)).flatten() {
                parents_lacked[child] -= 1;
                if parents_lacked[child] == 0 {
                    ready.push(Reverse((pass + usize::from(child < row), child)));
                }
            }
        }
        let orphans = order.len();
        order.extend(rows().filter(|&row| parents_lacked[row] > 0).map(|row| row as u32));
        order[orphans..].sort_unstable();
        order
    }
}
