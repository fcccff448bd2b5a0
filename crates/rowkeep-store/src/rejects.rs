//! The one record of rejects. A run's ids count from 1, in input order.

use std::fmt;
use std::ops::RangeInclusive;

use rowkeep_core::{Cause, Origin, Reject, Result, bail, names};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{Run, Store, json, variant};

/// The low bits of a key are the reject's id, and the rest the run's number.
pub(crate) const ID_BITS: u32 = 36;
pub(crate) const LAST_ID: u64 = (1 << ID_BITS) - 1;

pub(crate) fn key(run: u64, id: u64) -> u64 {
    run << ID_BITS | id.min(LAST_ID)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RejectState {
    Open,
    Resolved,
    Dismissed,
}

impl fmt::Display for RejectState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredReject {
    pub id: u64,
    pub state: RejectState,
    pub reject: Reject,
}

/// Chooses among a run's rejects; the default chooses all.
#[derive(Clone, Debug, Default)]
pub struct RejectFilter {
    /// By the first fault, as `causes` counts them.
    pub causes: Vec<Cause>,
    pub stage: Option<usize>,
    /// The column of the first fault; the empty name chooses faults of the whole row.
    pub column: Option<String>,
    pub ids: Option<RangeInclusive<u64>>,
    pub only_open: bool,
    /// Text that the record, a value or a reason has, in any case of ASCII letters.
    pub search: Option<String>,
    pub limit: Option<u64>,
}

impl RejectFilter {
    /// The run, or those of its sessions that have the stage, each with its filter. In a workflow, a stage may be
    /// `task.stage`.
    pub fn by_names(
        store: &Store,
        run: &Run,
        causes: &[String],
        stage: Option<&str>,
    ) -> Result<Vec<(Run, RejectFilter)>> {
        fn stages(run: &Run) -> impl Iterator<Item = &str> + Clone {
            run.ledger.stages.iter().map(|stage| stage.name.as_str())
        }
        let runs = store.loads_of(run)?;
        let causes = causes.iter().map(|name| Cause::group(name)).collect::<Result<Vec<_>>>()?.concat();
        let filter = |stage| RejectFilter { causes: causes.clone(), stage, ..RejectFilter::default() };
        let Some(name) = stage else { return Ok(runs.into_iter().map(|run| (run, filter(None))).collect()) };
        let position = |run: &Run| {
            let own = run.details.task.as_ref().and_then(|task| name.strip_prefix(task)?.strip_prefix('.'));
            names::position(own.unwrap_or(name), stages(run))
        };
        let chosen: Vec<_> =
            runs.iter().filter_map(|run| position(run).map(|at| (run.clone(), filter(Some(at))))).collect();
        if chosen.is_empty() {
            let known = Vec::from_iter(runs.iter().flat_map(stages).collect::<std::collections::BTreeSet<_>>());
            bail!("run {} has no stage '{name}'; it has {}", run.number, known.join(", "));
        }
        Ok(chosen)
    }

    /// The end of a query for the chosen rejects. Only an exact group can use the index.
    fn query(&self) -> String {
        let is_group = self.causes.len() == 1 && self.stage.is_some() && self.column.is_some();
        let group = if is_group {
            "INDEXED BY reject_groups WHERE cause = ?3 ->> 0 AND stage = ?4 AND field IS nullif(?5, '')"
        } else {
            "NOT INDEXED WHERE (?3 = '[]' OR cause IN (SELECT value FROM json_each(?3)))
             AND (?4 IS NULL OR stage = ?4) AND (?5 IS NULL OR coalesce(field, '') = ?5)"
        };
        // Looking in the JSON's text first spares parsing most of it.
        let as_in_json = "lower(substr(json_quote(?8), 2, length(json_quote(?8)) - 2))";
        format!(
            "FROM rejects {group} AND key BETWEEN ?1 AND ?2 AND (NOT ?7 OR state = 'open')
             AND (?8 IS NULL OR instr(lower(record), lower(?8))
                 OR instr(lower(cells), {as_in_json})
                     AND EXISTS (SELECT 1 FROM json_each(cells) WHERE instr(lower(value), lower(?8)))
                 OR instr(lower(faults), {as_in_json})
                     AND EXISTS (SELECT 1 FROM json_each(faults) WHERE instr(lower(value ->> 'message'), lower(?8))))"
        )
    }
}

impl Store {
    /// Adds open rejects, with ids from `first_id` on.
    pub fn add_rejects(&self, run: u64, first_id: u64, rejects: &[Reject]) -> Result<()> {
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO rejects (key, state, stage, cause, field, row, operation, file, line, faults, record, cells)
             VALUES (?, 'open', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        for (id, reject) in (first_id..).zip(rejects) {
            insert.execute(params![
                key(run, id),
                reject.stage,
                reject.cause().name(),
                reject.faults[0].column.as_deref().filter(|column| !column.is_empty()),
                reject.row,
                reject.operation.name(),
                reject.origin.file,
                reject.origin.line,
                serde_json::to_string(&reject.faults)?,
                reject.origin.record,
                reject.values.as_ref().map(serde_json::to_string).transpose()?,
            ])?;
        }
        self.count_new_rejects(run, rejects)
    }

    /// Puts the rejects after the first `kept` back in input order, when some were found late.
    pub fn sort_rejects(&self, run: u64, kept: u64) -> Result<()> {
        // Going by way of negative keys keeps old and new ones from colliding.
        let renumber = "UPDATE rejects SET key = -(?1 + sorted.number) FROM (
                SELECT key AS old, row_number() OVER (ORDER BY row, stage, key) AS number
                FROM rejects WHERE key > ?1 AND key <= ?2
            ) AS sorted WHERE key = sorted.old";
        self.connection.execute(renumber, [key(run, kept), key(run, LAST_ID)])?;
        self.connection.execute("UPDATE rejects SET key = -key WHERE key < 0", [])?;
        Ok(())
    }

    /// Forgets the rejects after the first `kept`.
    pub fn drop_rejects(&self, run: u64, kept: u64) -> Result<()> {
        self.connection
            .execute("DELETE FROM rejects WHERE key > ? AND key <= ?", [key(run, kept), key(run, LAST_ID)])?;
        Ok(())
    }

    /// Hands each chosen reject to `visit`, in input order, without holding them all.
    pub fn each_reject(
        &self,
        run: u64,
        filter: &RejectFilter,
        mut visit: impl FnMut(StoredReject) -> Result<()>,
    ) -> Result<()> {
        let columns = "key, state, stage, row, operation, file, line, faults, record, cells";
        let query = format!("SELECT {columns} {} ORDER BY key LIMIT ?6", filter.query());
        let (first, last) = filter.ids.clone().map_or((1, LAST_ID), RangeInclusive::into_inner);
        let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        let causes = serde_json::to_string(&filter.causes)?;
        let mut select = self.connection.prepare_cached(&query)?;
        let mut rows = select.query(params![
            key(run, first),
            key(run, last),
            causes,
            filter.stage,
            filter.column,
            limit,
            filter.only_open,
            filter.search
        ])?;
        while let Some(row) = rows.next()? {
            let file = row.get::<_, Option<String>>(5)?.map(Into::into);
            let reject = Reject {
                stage: row.get(2)?,
                row: row.get(3)?,
                operation: variant(row, 4)?,
                origin: Origin { file, line: row.get(6)?, record: row.get(8)? },
                faults: json(row, 7)?,
                values: json(row, 9)?,
            };
            visit(StoredReject { id: row.get::<_, u64>(0)? & LAST_ID, state: variant(row, 1)?, reject })?;
        }
        Ok(())
    }

    pub fn rejects(&self, run: u64, filter: &RejectFilter) -> Result<Vec<StoredReject>> {
        let mut rejects = Vec::new();
        self.each_reject(run, filter, |reject| {
            rejects.push(reject);
            Ok(())
        })?;
        Ok(rejects)
    }

    pub fn reject(&self, run: u64, id: u64) -> Result<Option<StoredReject>> {
        Ok(self.rejects(run, &RejectFilter { ids: Some(id..=id), ..RejectFilter::default() })?.pop())
    }
}
