//! The run of a mapping whose rows other processes load, in parts.

use std::path::Path;

use rowkeep_core::names::{count, grouped};
use rowkeep_core::parts::Flow;
use rowkeep_core::storage::{is_remote, split_url};
use rowkeep_core::{Context, Result, bail, failpoint};
use rowkeep_job::MOST_PARTS;
use rowkeep_plan::Destination;
use rowkeep_probe::Readers;
use rowkeep_store::Halt;

use super::Attempt;
use crate::checkpoint::Checkpoint;
use crate::destinations::Phase;
use crate::parts::{Division, Ending, Findings, Gathering, NoteStore, Offsets, Order, Part, Task, seal};
use crate::tally::Tally;
use crate::{limits, supplies};

impl<'a> Attempt<'_, 'a> {
    pub(super) fn gather_parts(&mut self, readers: Readers) -> Result<Option<Halt>> {
        self.destinations.phase = Phase::Live;
        let division = match self.session.checkpoint.division.clone() {
            Some(division) => division,
            None => self.divide(readers)?,
        };
        self.all_rows = division.rows();
        let mut note_store = self.open_note_store(&division)?;
        let is_new = self.session.checkpoint.division.is_none();
        if let Some(writers) = division.exchanges.as_ref().map(|exchanges| exchanges.writers.clone()) {
            return self.gather_fragments(division, writers, &mut note_store);
        }
        if is_new {
            let (writers, may_be_seen) = self.writers()?;
            let is_remote = division.gathering.iter().flat_map(|it| &it.folder).any(is_remote);
            if self.plan.relates_parts() || may_be_seen || !writers.are_independent() || is_remote {
                return self.gather_fragments(division, writers, &mut note_store);
            }
            self.check_least_rows(&division)?;
            self.open_for_parts(&division)?;
        } else {
            self.open_group().and_then(|()| self.destinations.roll_back())?;
        }

        let flow = Flow { parts: division.parts, ..Flow::default() };
        let loaded =
            self.have_parts_loaded(&self.order(&division, None)?, &flow, &Tally::new(self.plan), &mut note_store);
        failpoint::reach("before gathering the parts")?;
        let so_far = std::mem::replace(&mut self.tally, Tally::new(self.plan));
        let gathered = self.take_over(&division, &mut note_store).inspect_err(|_| self.tally = so_far);
        match (gathered, self.session.engine.control.halt()) {
            (Ok((_, Some(breach))), None) => bail!("{breach}"),
            (Ok((true, None)), _) => {
                self.warn_of_changed_sources(&division);
                self.begin().and_then(|()| self.end_group()).map(|()| None)
            }
            (Ok(_), halt @ Some(_)) => Ok(halt),
            (gathered, _) => loaded.and(gathered).and_then(|_| bail!("a part ended without finishing")),
        }
    }

    fn open_note_store(&mut self, division: &Division) -> Result<NoteStore<'a>> {
        let Some(gathering) = &division.gathering else { bail!("its checkpoint is that of a load under --split") };
        let request = &mut self.session.recipe.request;
        match &gathering.seal {
            None => request.note_secret = None,
            Some(seal) if request.note_secret.as_deref().map(seal::fingerprint).as_ref() == Some(seal) => {}
            Some(_) => {
                bail!("its parts' rejects are sealed for the sake of --redact; go on from the home that began it")
            }
        }
        self.session.recipe.gathering = Some(gathering.clone());
        self.session.save_recipe()?;
        for folder in gathering.folder.iter().filter(|folder| !is_remote(folder)) {
            std::fs::create_dir_all(folder).context(|| format!("can't make the folder {}", folder.display()))?;
        }
        Ok(NoteStore::new(gathering, &self.session.recipe.request, self.session.engine.connectors))
    }

    pub(super) fn order(&self, division: &Division, task: Option<&Task>) -> Result<String> {
        let read_connections = self.plan.inputs.iter().filter_map(|input| Some(&input.query()?.connection));
        let used: Vec<String> = self.plan.connections.iter().chain(read_connections).cloned().collect();
        Ok(serde_json::to_string(&Order::new(self.session, self.plan, division, &used, task)?)?)
    }

    /// Each part runs a query anew, and nothing but the count can show that it gave other rows.
    pub(super) fn warn_of_changed_sources(&mut self, division: &Division) {
        for stage in &self.tally.ledger.stages {
            if let Some(rows) = division.rows_of(&stage.name).filter(|rows| *rows != stage.received) {
                self.session.warn(format!(
                    "{} had {} when it was split, and its parts read {}; if its keys changed, rows are missing or doubled",
                    stage.name,
                    count(rows, "row"),
                    grouped(stage.received)
                ));
            }
        }
    }

    fn divide(&mut self, readers: Readers) -> Result<Division> {
        if self.plan.is_indivisible {
            bail!("its mapping can no longer be split into parts; start it anew");
        }
        supplies::run_pre_sql(self.session, self.plan, 0)?;
        let own = self.session.launcher()?.size().clamp(1, MOST_PARTS);
        let request = &self.session.recipe.request;
        let connectors = self.session.engine.connectors;
        let mut division =
            Division::of(self.plan, readers, request.mapping().parallel.jobs.unwrap_or(own), request, connectors)?;
        division.gathering = Some(self.gathering());
        Ok(division)
    }

    fn check_least_rows(&self, division: &Division) -> Result<()> {
        let emptied = self.plan.stages.iter().filter(|stage| stage.once.truncate.is_some());
        if let Some(least) = emptied.map(|stage| stage.once.min_rows).find(|least| division.rows() < *least) {
            let rows = count(division.rows(), "row");
            bail!("the input has {rows}, and --min-rows asks for {least} (it is 1 by default under --truncate)");
        }
        Ok(())
    }

    /// Commits the division with all that comes before the first row.
    pub(super) fn open_for_parts(&mut self, division: &Division) -> Result<()> {
        self.open_group()?;
        self.session.checkpoint.division = Some(division.clone());
        self.commit(false)
    }

    fn gathering(&self) -> Gathering {
        let plan = self.plan;
        let id = self.session.run.recovery.id.clone();
        let connection =
            plan.targets().find_map(|(_, target)| Some(plan.connections[target.table()?.connection].clone()));
        let files = plan.targets().filter_map(|(_, target)| match &target.destination {
            Destination::File(file) if !file.is_discarded() => Some(file),
            _ => None,
        });
        // A command's input is in the home, which is the last place that other machines would see.
        let beside =
            files.min_by_key(|file| (file.command.is_some(), !is_remote(&file.path))).map(|file| file.path.as_path());
        // Executors that share no disk can all reach an object store. Writers keep their pieces as local drafts.
        let written = plan.written_stages();
        let has_written_file = plan.targets().any(|(stage, target)| written[stage] && target.table().is_none());
        let request = &self.session.recipe.request;
        let takes_pieces = |file: &Path| {
            let is_object = file.to_str().and_then(split_url).is_some_and(|(scheme, _)| scheme != "sftp");
            !is_remote(file) || is_object && request.mapping().parallel.is_on_spark() && !has_written_file
        };
        let place =
            |file: &Path| if takes_pieces(file) { file.parent().map(Into::into) } else { Some(self.session.cache()) };
        let parent = beside.and_then(place).or(connection.is_none().then(|| self.session.cache()));
        let folder = parent.map(|parent| parent.join(format!(".rowkeep-{}.parts", &id[..12])));
        Gathering { folder, id, connection, seal: request.note_secret.as_deref().map(seal::fingerprint) }
    }

    /// Makes the parts' counts and rejects the run's own. It says whether all have finished, and gives the first breach
    /// of a limit.
    fn take_over(&mut self, division: &Division, note_store: &mut NoteStore) -> Result<(bool, Option<String>)> {
        let ends = self.ends_of_parts(division, note_store)?;
        let have_finished = ends.iter().all(|end| end.as_ref().is_some_and(|end| end.has_finished));
        let mut breach = None;
        for (part, PartEnd { tally, pages, .. }) in (1..).zip(ends).filter_map(|(part, end)| Some((part, end?))) {
            let offsets = Offsets::new(division.rows_before(part), &self.tally, &tally);
            self.tally.add_part(&tally.without_rejects());
            Findings::read(note_store, pages.into_iter(), &mut |findings| {
                let parcel = offsets.renumber(findings);
                breach = breach.take().or_else(|| limits::breach_among_all(self.plan, &self.tally, &parcel));
                self.count(parcel, false)
            })?;
        }
        Ok((have_finished, breach))
    }

    /// How far each part has come, if it has begun. It notes their pieces of files, and lets none of them commit again.
    pub(super) fn ends_of_parts(
        &mut self,
        division: &Division,
        note_store: &mut NoteStore,
    ) -> Result<Vec<Option<PartEnd>>> {
        let mut ends = Vec::new();
        for part in 1..=division.parts {
            let checkpoint = note_store.checkpoint(part, Some(&self.session.owner))?;
            let ending: Option<Ending> = note_store.get(&Ending::note(part))?;
            let ending = ending.filter(|ending| ending.commits == checkpoint.commits);
            let pages =
                Part::pages(part, &checkpoint).chain(ending.iter().flat_map(|ending| ending.pages.clone())).collect();
            let tally = ending.map(|ending| ending.tally).or(checkpoint.tally.clone());
            ends.push(tally.map(|tally| PartEnd { tally, pages, has_finished: checkpoint.finished }));
            division
                .gathering
                .iter()
                .try_for_each(|it| self.note_pieces(&checkpoint, it))
                .context(|| format!("part {part}"))?;
        }
        Ok(ends)
    }

    fn note_pieces(&mut self, checkpoint: &Checkpoint, gathering: &Gathering) -> Result<()> {
        if let Some(piece) = checkpoint.missing_draft(self.session.engine.storage()) {
            bail!(
                "its rows are committed, and its piece of a file, {}, is gone; put that back, or take the run's \
                 rows out of its tables and start anew",
                piece.display()
            );
        }
        for (stage, _) in self.plan.targets() {
            let own = checkpoint.renames.iter().filter(|rename| Some(&rename.path) == gathering.piece(stage).as_ref());
            self.destinations.pieces[stage].extend(own.map(|rename| rename.draft.clone()));
        }
        Ok(())
    }
}

/// What a part that writes has come to, committed or not.
pub(super) struct PartEnd {
    pub tally: Tally,
    /// The names of the notes with its rejects.
    pub pages: Vec<String>,
    pub has_finished: bool,
}
