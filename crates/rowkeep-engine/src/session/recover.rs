//! Finding out how far a run got, and getting ready to go on from there.

use rowkeep_core::{Claim, Context, Error, Result, bail};
use rowkeep_plan::{Prepared, Purpose};
use rowkeep_store::{Durability, Recovery, Run, Status, Store};

use super::Session;
use crate::checkpoint::{Checkpoint, random_id};
use crate::fingerprint::Fingerprint;
use crate::recipe::Recipe;
use crate::tally::Tally;
use crate::{Changes, Engine};

impl<'a> Session<'a> {
    /// Takes up a run that no process is working on.
    pub fn reopen(engine: &'a Engine<'a>, number: u64) -> Result<Session<'a>> {
        Store::open_run(&engine.home, number)?;
        let Some(lock) = engine.home.lock_run(number)? else {
            bail!("run {number} is still running, or being replayed")
        };
        // Only now can nobody else change it.
        let (store, run) = Store::open_run(&engine.home, number)?;
        let (recipe, checkpoint, owner) = (store.recipe(number)?, Checkpoint::default(), random_id());
        Ok(Session { engine, store, run, recipe, checkpoint, owner, replayed: None, error_tables: None, _lock: lock })
    }

    pub fn change(&mut self, changes: &Changes) -> Result<()> {
        let addresses = |recipe: &Recipe| recipe.without_passwords(self.engine.connectors).request.job.connections;
        let before = addresses(&self.recipe);
        self.recipe.request.change(changes)?;
        // Only an earlier commit could show that another address is the same database.
        let Recovery { committing, commits, .. } = self.run.recovery;
        if committing && commits == 0 && addresses(&self.recipe) != before {
            bail!("run {} ended while committing, so --to must be its own address with a password", self.run.number);
        }
        Ok(())
    }

    pub fn resume(mut self) -> Result<Run> {
        let prepared = self.recover()?;
        self.engine.control.begin();
        (self.run.status, self.run.error, self.run.ended) = (Status::Running, None, None);
        self.save_recipe()?;
        Ok(self.drive(prepared))
    }

    /// Makes sure of what an earlier replay did: finishes it if it committed, and keeps it from committing if not.
    pub fn settle(mut self) -> Result<()> {
        self.claim(None)?;
        if self.checkpoint.finished {
            return self.drive(None).error.map_or(Ok(()), |error| Err(Error::new(error)));
        }
        self.run.recovery.settled = true;
        self.store.atomically(Durability::Power, || self.store.save_run(&self.run))
    }

    /// A run that commits part of its input has to recognise all of it later.
    pub fn fingerprint_whole_input(&mut self) -> Result<()> {
        self.recipe.inputs.iter_mut().flatten().try_for_each(Fingerprint::complete)?;
        self.save_recipe()
    }

    fn save_recipe(&self) -> Result<()> {
        let stored = self.recipe.without_passwords(self.engine.connectors);
        self.store.atomically(Durability::Process, || self.store.save_recipe(self.run.number, &stored))
    }

    pub(super) fn can_recover(&self) -> bool {
        let is_in_doubt = self.run.recovery.committing;
        let can_reread = self.recipe.inputs.is_some() || self.replayed.is_some();
        (can_reread || self.checkpoint.finished) && !(is_in_doubt && self.recipe.checkpoint.is_none())
    }

    /// Learns the checkpoint, and plans the rest of the run if there is any. It changes nothing in the store.
    pub(super) fn recover(&mut self) -> Result<Option<Prepared>> {
        self.claim(None)?;
        self.error_tables = super::publish::connect(self.engine, &self.recipe)?;
        if self.checkpoint.finished {
            return Ok(None);
        }
        let number = self.run.number;
        let purpose = match (&self.replayed, self.run.replay_of, &self.recipe.inputs) {
            (Some(_), ..) => Purpose::Replay(&self.recipe.pins),
            (None, Some(first), _) => {
                bail!("run {number} was a replay and loaded nothing; run `rowkeep replay {first}` again")
            }
            (None, None, None) => bail!("run {number} read a pipe, which can't be read again"),
            (None, None, Some(inputs)) => {
                inputs.iter().try_for_each(Fingerprint::check)?;
                Purpose::Resume(&self.recipe.pins)
            }
        };
        let mut prepared = self.engine.prepare(&self.recipe.request, purpose)?;
        if let (Some(name), Some(place)) = (&self.run.run_key, &self.recipe.checkpoint)
            && !prepared.database(&place.connection).reserve(&place.key)?
        {
            return Err(Error::transient(format!("a load with the run key '{name}' is running now")));
        }
        // A checkpoint is saved through the connection that claimed it.
        self.claim(Some(&mut prepared))?;
        self.run.ledger = Tally::resumed(&prepared.plan, &self.checkpoint).ledger;
        Ok(Some(prepared).filter(|_| !self.checkpoint.finished))
    }

    fn claim(&mut self, prepared: Option<&mut Prepared>) -> Result<()> {
        let (number, recovery) = (self.run.number, &self.run.recovery);
        let stored = match &self.recipe.checkpoint {
            None if recovery.committing => bail!(
                "run {number} ended while committing and had no checkpoint table, so only a look at its table can \
                 tell whether its rows are there"
            ),
            None => recovery.checkpoint.clone(),
            Some(place) => {
                let mut own;
                let database = match prepared {
                    Some(prepared) => prepared.database(&place.connection),
                    None => {
                        own = self.recipe.request.connect(&place.connection, self.engine.connectors)?;
                        own.as_mut()
                    }
                };
                // Another run may have gone on under the same run key, and must not be disturbed.
                let is_foreign = |stored: &Option<String>| -> Result<bool> {
                    let seen = Checkpoint::parse(stored.as_deref())?;
                    Ok(seen.commits > recovery.commits && seen.run != recovery.id)
                };
                if self.run.run_key.is_some() && is_foreign(&database.read_checkpoint(&place.key())?)? {
                    bail!("another run has gone on with the run key of run {number}");
                }
                match database.claim_checkpoint(&place.key(), &self.owner)? {
                    Claim::Held(stored) if is_foreign(&stored)? => {
                        bail!("another run has gone on with the run key of run {number}")
                    }
                    Claim::Held(stored) => stored,
                    Claim::Denied(why) => bail!("can't use the checkpoint of run {number}: {why}"),
                }
            }
        };
        let checkpoint = Checkpoint::parse(stored.as_deref())?;
        if checkpoint.commits < recovery.commits {
            bail!("the database lacks commits that run {number} made; is it another one, or an older copy?");
        }
        (self.checkpoint, self.run.recovery.committing) = (checkpoint, false);
        Ok(())
    }

    /// Makes the store agree with the checkpoint, and completes what follows a commit. Rejects past the
    /// checkpoint were provisional, and will be found again.
    pub(super) fn rewind(&mut self) -> Result<()> {
        if self.run.recovery.logged > self.checkpoint.rejects() {
            self.unlog_provisional().context(|| "can't write the error tables")?;
        }
        let (number, checkpoint) = (self.run.number, &self.checkpoint);
        if let Some(ledger) = &checkpoint.ledger {
            self.run.ledger = ledger.clone();
        }
        let recovery = &mut self.run.recovery;
        (recovery.commits, recovery.pending, recovery.logged) =
            (checkpoint.commits, 0, recovery.logged.min(checkpoint.rejects()));
        self.store.atomically(Durability::Process, || {
            self.store.drop_rejects(number, checkpoint.rejects())?;
            self.store.drop_appends(number, checkpoint.commits)?;
            self.store.save_run(&self.run)
        })?;
        self.publish()
    }
}
