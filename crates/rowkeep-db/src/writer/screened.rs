//! Applies rows in the light of a screening.
//!
//! The database has the last word: a constraint's first suspect is attempted in its turn, and only that refusal
//! lets later suspects be refused unsent. Once anything goes otherwise than foreseen, findings are only hints.

use std::collections::HashMap;

use rowkeep_core::{Fault, Result};

use super::Tactics;
use super::trial::Trial;
use crate::driver::{Driver, Manner};
use crate::screening::{Screening, Test};

/// Hints are dropped once this many more were wrong than right, as when a trigger mends the rows.
const TOLERATED_MISSES: i64 = 16;

/// By test, the database's refusal of a row that failed it.
pub type Proofs = HashMap<usize, Fault>;

type Suspects<'a> = [(usize, &'a Test)];

pub fn apply<D: Driver>(
    trial: &mut Trial<D>,
    tactics: &mut Tactics,
    screening: &Screening,
    mut positions: &[usize],
    manner: Manner,
) -> Result<()> {
    let suspects = screening.suspects();
    if screening.trusted {
        positions = apply_as_foreseen(trial, &mut tactics.proofs, &suspects, positions, manner)?;
    }
    let mut misses = 0;
    for &(suspect, _) in &suspects {
        let Ok(place) = positions.binary_search(&suspect) else { continue };
        tactics.isolator.apply(trial, &positions[..place], manner)?;
        positions = &positions[place + 1..];
        match trial.attempt(&[suspect], manner)? {
            Some(objection) => {
                let fault = trial.explain(suspect, objection)?;
                trial.refuse(suspect, fault);
                misses -= 1;
            }
            None if misses >= TOLERATED_MISSES => break,
            None => misses += 1,
        }
    }
    tactics.isolator.apply(trial, positions, manner)
}

/// Stops at the first surprise, and gives the rows that are still undecided.
pub fn apply_as_foreseen<'a, D: Driver>(
    trial: &mut Trial<D>,
    proofs: &mut Proofs,
    mut suspects: &Suspects,
    mut positions: &'a [usize],
    manner: Manner,
) -> Result<&'a [usize]> {
    loop {
        let proof = |test: &Test| proofs.get(&test.id).filter(|_| test.conclusive);
        let proven =
            suspects.iter().map_while(|&(row, test)| Some((row, test, test.verdict.as_ref().or(proof(test))?)));
        let proven: Vec<_> = proven.collect();
        let unproven = suspects.get(proven.len());
        let (run, rest) =
            positions.split_at(positions.partition_point(|&row| unproven.is_none_or(|next| row < next.0)));
        let mut left_out = proven.iter().peekable();
        let sent: Vec<_> =
            run.iter().copied().filter(|&row| left_out.next_if(|next| next.0 == row).is_none()).collect();
        if !sent.is_empty() && trial.attempt(&sent, Manner::Together)?.is_some() {
            return Ok(positions);
        }
        for &(row, test, fault) in &proven {
            trial.refuse(row, trial.blame(row, fault.clone(), &test.columns));
        }
        let (Some(&(row, test)), [_, rest @ ..]) = (unproven, rest) else { return Ok(&[]) };
        suspects = &suspects[proven.len() + 1..];
        positions = rest;
        let Some(objection) = trial.attempt(&[row], manner)? else { return Ok(positions) };
        let is_proof = D::confirms(trial.target, test.id, &objection);
        let fault = trial.explain(row, objection)?;
        if is_proof {
            proofs.insert(test.id, fault.clone());
        }
        trial.refuse(row, fault);
    }
}
