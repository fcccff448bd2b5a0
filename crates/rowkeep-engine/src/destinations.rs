//! The writing side of a run: its transactions, and its files until they get their names.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rowkeep_core::{Column, Context, Database, FileWriter, Result, TableWriter, Written};
use rowkeep_plan::{Connectors, Destination, Plan, TableTarget, Target};

use crate::parcel::{Cut, Delivery, Event, Parcel, Received};

pub(crate) struct Destinations<'a> {
    plan: &'a Plan,
    databases: Vec<Box<dyn Database>>,
    /// By stage.
    writers: Vec<Option<Writer<'a>>>,
    drafts: Vec<Draft>,
}

enum Writer<'a> {
    Table { connection: usize, writer: TableWriter },
    File { path: &'a Path, writer: Box<dyn FileWriter> },
}

/// A file under a temporary name beside its own. It is deleted unless it has been renamed.
struct Draft {
    file: File,
    temporary: PathBuf,
    path: PathBuf,
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After the rename there is nothing to remove.
        let _ = fs::remove_file(&self.temporary);
    }
}

impl<'a> Destinations<'a> {
    pub fn new(plan: &'a Plan, databases: Vec<Box<dyn Database>>) -> Self {
        Destinations { plan, databases, writers: plan.stages.iter().map(|_| None).collect(), drafts: Vec::new() }
    }

    /// Begins the transactions, and does what is to be done before the first row.
    pub fn open(&mut self, connectors: &dyn Connectors) -> Result<()> {
        self.databases.iter_mut().try_for_each(|database| database.begin())?;
        for (stage, target) in self.plan.targets() {
            let columns: Vec<Column> = target.columns.iter().map(|it| it.fitter.column.clone()).collect();
            self.writers[stage] = Some(match &target.destination {
                Destination::Table(table) => self.open_table(table, &columns)?,
                Destination::File(path) => {
                    self.open_file(path, &columns, connectors).context(|| format!("can't write {}", path.display()))?
                }
            });
        }
        Ok(())
    }

    fn open_table(&mut self, target: &TableTarget, columns: &[Column]) -> Result<Writer<'a>> {
        let database = &mut self.databases[target.connection];
        if target.create {
            database.create(&target.table)?;
        }
        if let Some(script) = &target.pre_sql {
            database.execute(script).context(|| "--pre-sql")?;
        }
        if let Some(how) = target.truncate {
            database.truncate(&target.table, how).context(|| "--truncate")?;
        }
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        Ok(Writer::Table { connection: target.connection, writer: database.writer(&target.table, &names)? })
    }

    fn open_file(&mut self, path: &'a Path, columns: &[Column], connectors: &dyn Connectors) -> Result<Writer<'a>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let temporary = path.with_file_name(format!(".{name}.{:016x}.part", fastrand::u64(..)));
        let file = File::create_new(&temporary)?;
        let handle = file.try_clone();
        self.drafts.push(Draft { file, temporary, path: path.into() });
        Ok(Writer::File { path, writer: connectors.write_file(path, handle?, columns)? })
    }

    /// Writes the parcel's deliveries, and enters in it what became of them.
    pub fn write(&mut self, parcel: &mut Parcel) -> Result<()> {
        for delivery in std::mem::take(&mut parcel.deliveries) {
            let written = match &mut self.writers[delivery.stage] {
                _ if delivery.fitted.is_empty() => Written::default(),
                Some(Writer::Table { connection, writer }) => {
                    self.databases[*connection].write(*writer, &delivery.fitted)?
                }
                Some(Writer::File { path, writer }) => {
                    writer.write(&delivery.fitted).context(|| format!("can't write {}", path.display()))?;
                    Written::default()
                }
                None => unreachable!("only open targets get deliveries"),
            };
            account(delivery, written, parcel);
        }
        Ok(())
    }

    /// Does what is to be done after the last row, short of committing.
    pub fn finish(&mut self) -> Result<()> {
        for (_, Target { destination, .. }) in self.plan.targets() {
            if let Destination::Table(TableTarget { connection, post_sql: Some(script), .. }) = destination {
                self.databases[*connection].execute(script).context(|| "--post-sql")?;
            }
        }
        for writer in self.writers.drain(..) {
            if let Some(Writer::File { path, writer }) = writer {
                writer.finish().context(|| format!("can't write {}", path.display()))?;
            }
        }
        self.drafts
            .iter()
            .try_for_each(|draft| draft.file.sync_all().context(|| format!("can't write {}", draft.path.display())))
    }

    /// Commits, and then gives the files their names, which are returned.
    pub fn commit(&mut self) -> Result<Vec<PathBuf>> {
        self.databases.iter_mut().try_for_each(|database| database.commit())?;
        for Draft { temporary, path, .. } in &self.drafts {
            fs::rename(temporary, path).context(|| format!("can't write {}", path.display()))?;
        }
        Ok(self.drafts.drain(..).map(|draft| draft.path.clone()).collect())
    }

    pub fn roll_back(&mut self) {
        // A connection that can't roll back is lost, and its server rolls back by itself.
        self.databases.iter_mut().for_each(|database| _ = database.rollback());
    }
}

/// Sorts a delivery's rows into those that the target took, refused and diverted.
fn account(delivery: Delivery, written: Written, parcel: &mut Parcel) {
    let Delivery { stage, received, fitted, positions, mut cuts } = delivery;
    let mut taken = fitted.rows().clone();
    if !written.refused.is_empty() {
        let mut refused = written.refused.iter().map(|refusal| refusal.position).peekable();
        taken = (0..taken.len()).filter(|at| refused.next_if_eq(at).is_none()).map(|at| taken[at]).collect();

        let view = Received::new(&received);
        let mut pending = std::mem::take(&mut cuts).into_iter().peekable();
        for refusal in written.refused {
            let position =
                positions.as_ref().map_or(refusal.position, |positions| positions[refusal.position] as usize);
            cuts.extend(std::iter::from_fn(|| pending.next_if(|(at, _)| *at < position)));
            let own_cuts = std::iter::from_fn(|| pending.next_if(|(at, _)| *at == position)).map(|(_, fault)| fault);
            parcel.reject(stage, &view, position, vec![refusal.fault], own_cuts.collect());
        }
        cuts.extend(pending);
    }
    if written.diverted > 0 {
        // The database tells only how many, so the last rows stand for them.
        let (stayed, diverted) = taken.split_at(taken.len().saturating_sub(written.diverted as usize));
        parcel.enter(stage, Event::Filtered, diverted.into());
        taken = stayed.into();
    }
    parcel.enter(stage, Event::Passed, taken);

    let truncated = cuts.chunk_by(|one, other| one.0 == other.0).map(|same_row| received.rows()[same_row[0].0]);
    parcel.enter(stage, Event::Truncated, truncated.collect());
    for (position, fault) in cuts {
        let row = received.rows()[position];
        parcel.cuts.push(Cut { row, stage, origin: parcel.origins.place_of(row), fault });
    }
}
