//! The states of rejects. A row that fails again in a replay is a reject of that run too, and such copies always
//! have the state of the first.

use rowkeep_core::{Reject, Result};
use rusqlite::{OptionalExtension, params};

use crate::rejects::{ID_BITS, LAST_ID, key};
use crate::{Run, Store};

impl Store {
    pub fn replays_of(&self, run: u64) -> Result<Vec<Run>> {
        self.runs_where("replay_of = ? ORDER BY number", [run])
    }

    /// Notes which of `of`'s rejects the replay's rows are, in order from row 1.
    pub fn note_replayed(&self, replay: u64, of: u64, ids: &[u64]) -> Result<()> {
        let mut insert = self.connection.prepare(
            "INSERT INTO replayed (run, row, reject) VALUES (?1, ?2, coalesce(
                (SELECT reject FROM replayed WHERE run = ?3 AND NOT branched AND row = (SELECT row FROM rejects WHERE key = ?4)), ?4))",
        )?;
        for (row, id) in (1u64..).zip(ids) {
            insert.execute(params![replay, row, of, key(of, *id)])?;
        }
        Ok(())
    }

    pub fn note_branched(&self, replay: u64, row: u64) -> Result<()> {
        self.connection.execute("UPDATE replayed SET branched = 1 WHERE run = ? AND row = ?", [replay, row])?;
        Ok(())
    }

    /// Resolves the rejects that a committed replay did not reject again.
    pub fn resolve_replayed(&self, replay: &Run) -> Result<()> {
        let resolve = "UPDATE rejects SET state = 'resolved' WHERE state = 'open' AND key IN (
            SELECT reject FROM replayed WHERE run = ?1
                AND (branched OR row NOT IN (SELECT row FROM rejects WHERE key BETWEEN ?2 AND ?3)))";
        self.connection.execute(resolve, [replay.number, key(replay.number, 0), key(replay.number, LAST_ID)])?;
        self.update_copies(replay)
    }

    /// The reject's last replay, and what that made of the row, if it refused it too.
    pub fn last_refusal(&self, run: u64, id: u64) -> Result<Option<(u64, Reject)>> {
        let last = "SELECT run, row FROM replayed WHERE reject = ? AND NOT branched ORDER BY run DESC LIMIT 1";
        let found = self.connection.prepare_cached(last)?.query_row([key(run, id)], |row| row.try_into()).optional()?;
        let Some((replay, row)): Option<(u64, u64)> = found else { return Ok(None) };
        // Rejects are in input order, so the search ends at the row or just past it.
        let first = "SELECT key FROM rejects WHERE key BETWEEN ? AND ? AND row >= ? ORDER BY key LIMIT 1";
        let bounds = [key(replay, 0), key(replay, LAST_ID), row];
        let found: Option<u64> =
            self.connection.prepare_cached(first)?.query_row(bounds, |row| row.get(0)).optional()?;
        let Some(id) = found.map(|key| key & LAST_ID) else { return Ok(None) };
        let again = self.reject(replay, id)?;
        Ok(again.filter(|again| again.reject.row == row).map(|again| (replay, again.reject)))
    }

    /// Gives up on the open rejects with these ids, and says how many those were.
    pub fn dismiss(&self, run: &Run, ids: &[u64]) -> Result<u64> {
        let dismiss = "UPDATE rejects SET state = 'dismissed' WHERE state = 'open' AND key IN (
            SELECT coalesce(reject, key) FROM rejects AS own LEFT JOIN replayed ON run = ?1 AND replayed.row = own.row AND NOT branched
            WHERE key = ?2)";
        let mut count = 0;
        for id in ids {
            count += self.connection.prepare_cached(dismiss)?.execute([run.number, key(run.number, *id)])? as u64;
        }
        self.update_copies(run)?;
        Ok(count)
    }

    fn update_copies(&self, relative: &Run) -> Result<()> {
        let update = format!(
            "UPDATE rejects AS copy SET state = first.state FROM replayed JOIN rejects AS first ON first.key = reject
             WHERE copy.key BETWEEN ?1 << {ID_BITS} AND ?1 << {ID_BITS} | {LAST_ID}
               AND run = ?1 AND replayed.row = copy.row AND NOT branched AND first.state <> copy.state"
        );
        for replay in self.replays_of(relative.replay_of.unwrap_or(relative.number))? {
            self.connection.execute(&update, [replay.number])?;
        }
        Ok(())
    }
}
