//! The run of a mapping whose parts exchange rows. Its fragments run in rounds, and only send on the rows for tables.
//! Once those rounds have passed the limits, the run commits what comes before the first row, and the writers begin.
//!
//! Exchanged rows don't outlast their attempt. A resume runs all fragments again, and lets the writers go on only if
//! they are sent the same rows.

mod account;
mod rounds;

use rowkeep_core::{Context, Error, Result, bail, failpoint};
use rowkeep_plan::fragments::{Layout, Writers};
use rowkeep_store::Halt;
use tempfile::TempDir;

use super::Attempt;
use crate::parts::{Division, Exchanges, Goal, NoteStore};
use crate::tally::Tally;
use account::Account;
use rounds::Rounds;

impl Attempt<'_, '_> {
    /// How the rows for the tables are to be shared among the parts.
    /// It also tells whether a query may see what they write.
    pub(super) fn writers(&mut self) -> Result<(Writers, bool)> {
        let plan = self.plan;
        let Some((_, target)) = plan.tables().next() else { return Ok((Writers::ByKeys(Default::default()), false)) };
        let database = &mut self.destinations.databases[target.connection];
        let dialect = database.kind().syntax;
        Ok(match database.schema() {
            Ok(schema) => {
                (Writers::new(plan, &schema.tables, dialect), plan.may_read_own_writes(&schema.tables, dialect))
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => (Writers::One(format!("their keys could not be read: {error}")), true),
        })
    }

    pub(super) fn gather_fragments(
        &mut self,
        division: Division,
        writers: Writers,
        notes: &mut NoteStore,
    ) -> Result<Option<Halt>> {
        let plan = self.plan;
        let layout =
            Layout::new(plan, writers, &|stage| division.rows_of(&plan.stages[stage].name).unwrap_or(u64::MAX));
        layout.notes(plan).into_iter().for_each(|note| self.session.warn(note));
        let folder = self.folder_of_exchanges()?;
        let mut rounds = Rounds::new(plan, layout, division, folder.path());
        let mut account = Account::new(plan);

        let loaded = self.load_in_rounds(&mut rounds, &mut account, notes);
        failpoint::reach("before gathering the parts")?;
        let so_far = std::mem::replace(&mut self.tally, Tally::new(plan));
        let breach = self.take_over_account(&account, notes).inspect_err(|_| self.tally = so_far);
        let has_finished = loaded.as_ref().is_ok_and(|has_finished| *has_finished);
        let has_written = rounds.division.exchanges.is_some() && plan.tables().next().is_some();
        let with_aftermath = |error: Error| match has_written && !error.is_transient() {
            true => Error::new(format!(
                "{error}\nThe parts commit on their own, so a truncation stays, and so do the rows of each part that finished."
            )),
            false => error,
        };
        match (breach, self.session.engine.control.halt()) {
            (Ok(None), _) if has_finished => {
                self.warn_of_changed_sources(&rounds.division);
                self.destinations.pieces.iter_mut().zip(account.pieces()).for_each(|(all, more)| all.extend(more));
                self.begin().and_then(|()| self.end_group()).map(|()| None).map_err(with_aftermath)
            }
            (Ok(_), halt @ Some(_)) => Ok(halt),
            (Ok(Some(breach)), _) => Err(with_aftermath(Error::new(breach))),
            (breach, _) => {
                let renumbered = |error: Error| {
                    if error.is_transient() {
                        error
                    } else {
                        Error::new(account.numbering().in_text(&error.to_string()))
                    }
                };
                loaded.map_err(renumbered).and(breach).and_then(|_| bail!("a part ended without finishing"))
            }
        }
    }

    /// Each attempt has its own, since the parts of a killed one may still be writing.
    fn folder_of_exchanges(&self) -> Result<TempDir> {
        let all = self.session.cache().join("exchanges");
        // What can't be removed now goes with the run's cache.
        std::fs::remove_dir_all(&all).ok();
        rowkeep_steps::spill::make_private(&self.session.cache())?;
        let made = std::fs::create_dir_all(&all).and_then(|()| tempfile::tempdir_in(&all));
        made.context(|| format!("can't make a folder in {}", all.display()))
    }

    /// It says whether all parts have finished.
    fn load_in_rounds(&mut self, rounds: &mut Rounds, account: &mut Account, notes: &mut NoteStore) -> Result<bool> {
        for fragment in 0..rounds.task.layout.fragments.len() {
            self.run_fragment(rounds, fragment, account, notes)?;
        }
        rounds.task.fragment = rounds.task.layout.fragments.len();
        let has_tables = self.plan.tables().next().is_some();
        if has_tables && self.plan.has_limits() {
            let reports = self.run_task(rounds, Goal::Trial, account, notes)?;
            account.add_trial(reports)?;
        }
        self.judge_account(account, notes)?;
        account.forget_trial();
        self.open_for_writers(rounds, account)?;
        if !has_tables {
            return Ok(true);
        }

        rounds.task.goal = Goal::Write;
        let order = self.order(&rounds.division, Some(&rounds.task))?;
        let flow = rounds.flow(self.plan);
        let loaded = self.have_parts_loaded(&order, &flow, &account.tally(), notes);
        let ends = self.ends_of_parts(&rounds.division, notes)?;
        let have_finished = ends.iter().all(|end| end.as_ref().is_some_and(|end| end.has_finished));
        account.add_writers(ends.into_iter().flatten());
        if have_finished { Ok(true) } else { loaded.map(|()| false) }
    }

    /// Commits what comes before the first row, unless an earlier attempt has.
    fn open_for_writers(&mut self, rounds: &mut Rounds, account: &Account) -> Result<()> {
        self.tally = Tally::new(self.plan);
        rounds.end_sequences(self.state);
        let sent = account.digest_of_tables();
        match &rounds.division.exchanges {
            Some(committed) if committed.sent != sent => bail!(
                "the mapping no longer gives the rows that its parts have begun to write, so nothing more was written.\n\
                 Restore what the mapping reads, and resume again. Or take the committed rows out of their tables, and \
                 start anew without the old run key."
            ),
            Some(_) => self.open_group().and_then(|()| self.destinations.roll_back()),
            None => {
                rounds.division.exchanges = Some(Exchanges { writers: rounds.task.layout.writers.clone(), sent });
                self.open_for_parts(&rounds.division)
            }
        }
    }
}
