//! A reject's one current value: what its run stored, with its history played over it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use rowkeep_core::lineage::{Birth, StageLineage, Way, WayColumn, label};
use rowkeep_core::{Error, Fault, Redaction, Reject, Result, names};
use rusqlite::params;

use crate::history::{AsOf, CellName, Edit, Event, Form, Happening};
use crate::{RejectFilter, RejectKey, RejectState, Run, Store, StoredReject, json};

/// The cells that are shown of the rejects which came to one stage by one way.
pub struct Frame {
    /// The stage's own columns, and then those of its source that it lacks.
    pub cells: Vec<CellName>,
    /// Their names. A source's column whose name a step has given to another is `source.column`.
    pub headings: Vec<String>,
    /// `None` for a run that has no lineage.
    pub way: Option<Way>,
    /// Why its rejects can't be replayed.
    pub obstacle: Option<String>,
}

impl Frame {
    pub(crate) fn without_lineage(run: &Run, stage: usize) -> Frame {
        let own = &run.ledger.stages[stage];
        let form = if own.kind == "source" { Form::Read } else { Form::Received };
        let stage_label = label(&own.kind, &own.name);
        let cell = |(column, name): (usize, &String)| CellName {
            name: name.clone(),
            birth: Birth { stage: stage_label.clone(), column },
            form,
        };
        let headings = run.details.columns[stage].clone();
        Frame { cells: headings.iter().enumerate().map(cell).collect(), headings, way: None, obstacle: None }
    }

    fn of_way(way: &Way, own: &[String], form: Form, obstacle: Option<String>) -> Frame {
        let heading = |column: &WayColumn| match column.birth.stage.split_once(' ') {
            Some((_, stage)) if own.iter().any(|name| names::alike(name, &column.name)) => {
                format!("{stage}.{}", column.name)
            }
            _ => column.name.clone(),
        };
        let headings = own.iter().cloned().chain(way.columns.iter().skip(own.len()).map(heading)).collect();
        let cells = way.columns.iter().map(|it| CellName { name: it.name.clone(), birth: it.birth.clone(), form });
        Frame { cells: cells.collect(), headings, way: Some(way.clone()), obstacle }
    }

    /// The stage that has used the cell's value and isn't run again, so that the cell can't be corrected.
    pub fn used_by(&self, cell: usize) -> Option<&str> {
        self.way.as_ref()?.columns[cell].used_by.as_deref()
    }

    /// Whether one row can have several rejects.
    pub fn forks(&self) -> bool {
        self.way.as_ref().is_some_and(|way| way.forks)
    }

    /// What a replay can't do for its rejects, in words.
    pub fn limits(&self) -> Option<String> {
        if let Some(obstacle) = &self.obstacle {
            return Some(format!("a replay is not possible, since {obstacle}"));
        }
        let used = self.headings.iter().enumerate().filter_map(|(at, name)| Some((name, self.used_by(at)?)));
        let used: Vec<String> = used.map(|(column, user)| format!("{column} (used by {user})")).collect();
        (!used.is_empty()).then(|| format!("a replay can't correct {}", used.join(", ")))
    }
}

/// The frames of one stage: one for each of its ways.
struct StageFrames {
    lineage: Option<StageLineage>,
    frames: Vec<Rc<Frame>>,
}

/// Reads rejects with their histories. It keeps what it has learnt of their runs.
pub struct Casebook<'a> {
    pub store: &'a Store,
    runs: RefCell<HashMap<u64, Rc<Run>>>,
    stages: RefCell<HashMap<(u64, usize), Rc<StageFrames>>>,
}

/// A reject, and all that has happened to it.
pub struct Case {
    pub stored: StoredReject,
    pub frame: Rc<Frame>,
    /// The reject that it is a copy of, or else itself.
    pub first: RejectKey,
    /// The first reject of its row, which has the history of them all.
    pub leader: RejectKey,
    /// Each event with its version.
    pub history: Vec<(u64, Event)>,
}

/// A case as it stands at some version.
pub struct Current {
    /// With a value for each of the frame's cells, and with the latest reasons.
    pub reject: Reject,
    /// The text of a record that could not be split.
    pub record: Option<String>,
    /// The replay that gave those reasons.
    pub refused_in: Option<u64>,
    pub resolved_in: Option<u64>,
    /// That replay loaded nothing of it, since a step filtered it.
    pub was_filtered: bool,
}

/// What the corrections of a row add up to.
#[derive(Default)]
pub struct Corrections {
    pub edits: Vec<Edit>,
    pub record: Option<String>,
    /// The latest changed the record and cells at once, so it is unknown which were meant.
    pub is_ambiguous: bool,
}

impl Store {
    pub fn save_lineage(&self, run: u64, stage: usize, lineage: &StageLineage) -> Result<()> {
        let values = params![run, stage, serde_json::to_string(lineage)?];
        self.connection.execute("REPLACE INTO lineages VALUES (?, ?, ?)", values)?;
        Ok(())
    }

    fn lineage(&self, run: u64, stage: usize) -> Result<Option<StageLineage>> {
        let mut select = self.connection.prepare_cached("SELECT lineage FROM lineages WHERE run = ? AND stage = ?")?;
        select.query_and_then(params![run, stage], |row| json(row, 0))?.next().transpose()
    }
}

impl<'a> Casebook<'a> {
    pub fn new(store: &'a Store) -> Casebook<'a> {
        Casebook { store, runs: RefCell::default(), stages: RefCell::default() }
    }

    pub fn run(&self, number: u64) -> Result<Rc<Run>> {
        if let Some(run) = self.runs.borrow().get(&number) {
            return Ok(run.clone());
        }
        let run = self.store.run(number)?.ok_or_else(|| Error::new(format!("there is no run {number}")))?;
        Ok(self.runs.borrow_mut().entry(number).or_insert(Rc::new(run)).clone())
    }

    fn stage(&self, run: u64, stage: usize) -> Result<Rc<StageFrames>> {
        if let Some(known) = self.stages.borrow().get(&(run, stage)) {
            return Ok(known.clone());
        }
        let (record, lineage) = (self.run(run)?, self.store.lineage(run, stage)?);
        let form = if record.ledger.stages[stage].kind == "source" { Form::Read } else { Form::Passed };
        let own = &record.details.columns[stage];
        let frames = match &lineage {
            Some(it) => it.ways.iter().map(|way| Rc::new(Frame::of_way(way, own, form, it.obstacle.clone()))).collect(),
            None => vec![Rc::new(Frame::without_lineage(&record, stage))],
        };
        Ok(self.stages.borrow_mut().entry((run, stage)).or_insert(Rc::new(StageFrames { lineage, frames })).clone())
    }

    /// All that the rejects of a stage can have; at least one.
    pub fn frames(&self, run: u64, stage: usize) -> Result<Vec<Rc<Frame>>> {
        Ok(self.stage(run, stage)?.frames.clone())
    }

    fn frame(&self, run: u64, reject: &Reject) -> Result<Rc<Frame>> {
        let stage = self.stage(run, reject.stage)?;
        Ok(stage.frames[stage.lineage.as_ref().map_or(0, |lineage| lineage.way_of(reject))].clone())
    }

    pub fn stored(&self, key: RejectKey) -> Result<StoredReject> {
        let missing = || Error::new(format!("run {} has no reject {}", key.run, key.id));
        self.store.reject(key.run, key.id)?.ok_or_else(missing)
    }

    /// The rejects that came of one row on its forking way, in order, with this one among them. They are corrected
    /// and replayed as the one row that they are.
    pub fn family(&self, run: u64, own: &StoredReject) -> Result<Vec<StoredReject>> {
        let forking_anchor = |stored: &StoredReject| -> Result<_> {
            let forks = self.frame(run, &stored.reject)?.forks();
            Ok(stored.reject.trace.as_ref().and_then(|trace| trace.anchor.clone()).filter(|_| forks))
        };
        let mut family = vec![own.clone()];
        let Some(anchor) = forking_anchor(own)? else { return Ok(family) };
        // A row's rejects stand together.
        let neighbours: [&mut dyn Iterator<Item = u64>; 2] = [&mut (1..own.id).rev(), &mut (own.id + 1..)];
        for ids in neighbours {
            for id in ids {
                let Some(other) = self.store.reject(run, id)?.filter(|it| it.reject.row == own.reject.row) else {
                    break;
                };
                if other.copy_of.is_none() && forking_anchor(&other)?.as_ref() == Some(&anchor) {
                    family.push(other);
                }
            }
        }
        family.sort_by_key(|member| member.id);
        Ok(family)
    }

    /// The key under which the history of a reject that is no copy is kept.
    pub(crate) fn leader(&self, run: u64, first: &StoredReject) -> Result<RejectKey> {
        let may_have_family = first.reject.trace.is_some();
        Ok(RejectKey { run, id: if may_have_family { self.family(run, first)?[0].id } else { first.id } })
    }

    pub fn case(&self, run: u64, stored: StoredReject, as_of: AsOf) -> Result<Case> {
        let first = stored.copy_of.unwrap_or(RejectKey { run, id: stored.id });
        let leader = match stored.copy_of {
            Some(first) => self.leader(first.run, &self.stored(first)?)?,
            None => self.leader(run, &stored)?,
        };
        let (frame, history) = (self.frame(run, &stored.reject)?, self.store.history(leader, as_of)?);
        Ok(Case { stored, frame, first, leader, history })
    }

    /// Hands each chosen reject to `visit` with its history, in input order.
    pub fn each_case(&self, run: u64, filter: &RejectFilter, mut visit: impl FnMut(Case) -> Result<()>) -> Result<()> {
        self.store.each_reject(run, filter, |stored| visit(self.case(run, stored, AsOf::NOW)?))
    }

    /// What a replay can't do for the open rejects of each of the run's stages, in words.
    pub fn limits(&self, run: u64) -> Result<Vec<String>> {
        let record = self.run(run)?;
        let mut limits = Vec::new();
        for (stage, counts) in record.ledger.stages.iter().enumerate().filter(|(_, counts)| counts.rejected > 0) {
            let first_open =
                RejectFilter { stage: Some(stage), only_open: true, limit: Some(1), ..RejectFilter::default() };
            // Most stages have no limits, and need no search for a reject.
            let frames = self.frames(run, stage)?;
            let has_limits = frames.iter().any(|frame| frame.limits().is_some());
            for stored in if has_limits { self.store.rejects(run, &first_open)? } else { Vec::new() } {
                let own = self.frame(run, &stored.reject)?.limits();
                limits.extend(own.map(|limits| format!("for a reject of {}, {limits}", counts.name)));
            }
        }
        Ok(limits)
    }

    /// The case of the reject that this one is a copy of, or else this one.
    pub fn first_of(&self, case: Case, as_of: AsOf) -> Result<Case> {
        match case.stored.copy_of {
            Some(first) => self.case(first.run, self.stored(first)?, as_of),
            None => Ok(case),
        }
    }
}

impl Case {
    pub fn is_open(&self) -> bool {
        self.stored.state == RejectState::Open
    }

    fn events(&self, version: u64) -> impl Iterator<Item = &Happening> {
        self.history.iter().take_while(move |(own, _)| *own <= version).map(|(_, event)| &event.what)
    }

    pub fn corrections(&self, version: u64) -> Corrections {
        let mut sum = Corrections::default();
        for event in self.events(version) {
            let Happening::Corrected(correction) = event else { continue };
            if correction.record.is_some() {
                sum.record.clone_from(&correction.record);
                sum.edits.clear();
            }
            sum.is_ambiguous = correction.record.is_some() && !correction.edits.is_empty();
            sum.edits.retain(|old| !correction.edits.iter().any(|new| new.cell.is(&old.cell)));
            sum.edits.extend(correction.edits.iter().cloned());
        }
        sum
    }

    /// A value for each of the frame's cells, as its run had them.
    fn stored_values(&self) -> Vec<Option<String>> {
        let reject = &self.stored.reject;
        let mut values = reject.values.clone().unwrap_or_default();
        let lacking = self.frame.way.iter().flat_map(|way| &way.columns).skip(values.len());
        let of_anchor = |at: Option<usize>| reject.trace.as_ref()?.values.get(at?)?.clone();
        values.extend(lacking.map(|column| of_anchor(column.entering)));
        values.resize(self.frame.cells.len(), None);
        values
    }

    pub fn now(&self) -> Current {
        self.at(u64::MAX)
    }

    pub fn at(&self, version: u64) -> Current {
        let mut values = self.stored_values();
        let mut faults: &[Fault] = &self.stored.reject.faults;
        let (mut refused_in, mut resolved_in, mut was_filtered) = (None, None, false);
        let mut last_seen = version;
        for event in self.events(version) {
            let outcome = match event {
                Happening::Corrected(_) => continue,
                Happening::Conflict { reject, fault, .. } => {
                    faults = if *reject == self.first.id { std::slice::from_ref(fault) } else { faults };
                    continue;
                }
                Happening::Refused { run, reject, faults: own, outcome } if *reject == self.first.id => {
                    faults = own;
                    refused_in = Some(*run);
                    outcome
                }
                Happening::Resolved { run, reject, version, outcome } if *reject == self.first.id => {
                    last_seen = *version;
                    resolved_in = Some(*run);
                    was_filtered = outcome.is_filtered;
                    outcome
                }
                Happening::Refused { .. } | Happening::Resolved { .. } => continue,
            };
            for (cell, value) in self.frame.cells.iter().zip(&mut values).filter(|(cell, _)| cell.form == Form::Passed)
            {
                if let Some((_, derived)) = outcome.derived.iter().find(|(birth, _)| *birth == cell.birth) {
                    value.clone_from(derived);
                }
            }
        }
        let Corrections { edits, record, .. } = self.corrections(last_seen);
        for edit in &edits {
            for (_, value) in self.frame.cells.iter().zip(&mut values).filter(|(cell, _)| cell.is(&edit.cell)) {
                value.clone_from(&edit.value);
            }
        }

        let stored = &self.stored.reject;
        let as_read = || String::from_utf8_lossy(&stored.origin.record).into_owned();
        let has_values = stored.values.is_some() || !edits.is_empty();
        let reject = Reject {
            values: has_values.then_some(values),
            faults: faults.to_vec(),
            origin: stored.origin.clone(),
            trace: None,
            ..*stored
        };
        let record = stored.values.is_none().then(|| record.unwrap_or_else(as_read));
        Current { reject, record, refused_in, resolved_in, was_filtered }
    }

    /// The current value with the run's sensitive columns masked.
    pub fn redacted(&self, run: &Run) -> Current {
        let (mut current, redaction) = (self.now(), &run.details.redaction);
        if redaction.0.is_empty() {
            return current;
        }
        current.reject = redaction.reject(&current.reject, &self.frame.headings).into_owned();
        // A hidden column may have been computed from any of the source's, as from the record.
        let own = run.details.columns[self.stored.reject.stage].len();
        for text in current.reject.values.iter_mut().flatten().skip(own).chain([&mut current.record]).flatten() {
            *text = Redaction::MASK.into();
        }
        current
    }
}
