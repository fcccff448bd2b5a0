//! The writing side of a run: its transactions, and its files until they get their names.

mod account;
mod draft;

use std::mem;
use std::path::Path;
use std::sync::Arc;

use rowkeep_core::{Batch, Column, Context, Database, FileWriter, Result, TableWriter, Written, bail};
use rowkeep_plan::{Connectors, Destination, Plan, TableTarget, Target};

use crate::checkpoint::Rename;
use crate::parcel::{Origins, Parcel};
use account::Waiting;
use draft::Draft;

pub(crate) struct Destinations<'a> {
    plan: &'a Plan,
    databases: Vec<(String, Box<dyn Database>)>,
    /// By stage.
    writers: Vec<Option<Writer<'a>>>,
    waiting: Vec<Waiting>,
    drafts: Vec<Draft>,
}

enum Writer<'a> {
    Table { connection: usize, writer: TableWriter },
    File { path: &'a Path, writer: Box<dyn FileWriter> },
}

fn writing(path: &Path) -> String {
    format!("can't write {}", path.display())
}

impl<'a> Destinations<'a> {
    pub fn new(plan: &'a Plan, databases: Vec<(String, Box<dyn Database>)>) -> Self {
        let (writers, waiting) = plan.stages.iter().map(|_| (None, Waiting::default())).unzip();
        Destinations { plan, databases, writers, waiting, drafts: Vec::new() }
    }

    pub fn has_files(&self) -> bool {
        !self.drafts.is_empty()
    }

    pub fn has_databases(&self) -> bool {
        !self.databases.is_empty()
    }

    pub fn database(&mut self, connection: &str) -> &mut dyn Database {
        self.databases.iter_mut().find(|(name, _)| name == connection).expect("the plan opened it").1.as_mut()
    }

    pub fn cancellers(&self) -> Vec<Arc<dyn Fn() + Send + Sync>> {
        self.databases.iter().map(|(_, database)| database.canceller()).collect()
    }

    pub fn begin(&mut self) -> Result<()> {
        self.databases.iter_mut().try_for_each(|(_, database)| database.begin())
    }

    /// Gets the writers ready. In the run's `first` transaction, it also does what comes before the first row.
    pub fn open(&mut self, connectors: &dyn Connectors, run_id: &str, first: bool) -> Result<()> {
        for (stage, target) in self.plan.targets() {
            let columns: Vec<Column> = target.columns.iter().map(|it| it.fitter.column.clone()).collect();
            self.writers[stage] = Some(match &target.destination {
                Destination::Table(table) => self.open_table(table, &columns, first)?,
                Destination::File { path, append } => {
                    let draft = Draft::create(path, run_id, *append).context(|| writing(path))?;
                    let writer = connectors
                        .write_file(path, draft.file.try_clone()?, &columns, *append)
                        .context(|| writing(path))?;
                    self.drafts.push(draft);
                    Writer::File { path, writer }
                }
            });
        }
        Ok(())
    }

    fn open_table(&mut self, target: &TableTarget, columns: &[Column], first: bool) -> Result<Writer<'a>> {
        let database = &mut self.databases[target.connection].1;
        match (target.create, first) {
            (true, true) => database.create(&target.table)?,
            (true, false) => bail!("{} has been dropped since the run committed to it", target.table.name),
            (false, _) => {}
        }
        if let Some(script) = target.pre_sql.as_ref().filter(|_| first) {
            database.execute(script).context(|| "--pre-sql")?;
        }
        if let Some(how) = target.truncate.filter(|_| first) {
            database.truncate(&target.table, how).context(|| "--truncate")?;
        }
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        Ok(Writer::Table {
            connection: target.connection,
            writer: database.writer(&target.table, &names, &target.writing)?,
        })
    }

    /// Writes the parcel's deliveries, and enters in it what became of them.
    pub fn write(&mut self, parcel: &mut Parcel) -> Result<()> {
        for delivery in mem::take(&mut parcel.deliveries) {
            let (stage, rows) = (delivery.stage, &delivery.fitted);
            let written = match &mut self.writers[stage] {
                _ if rows.is_empty() => Written::default(),
                Some(Writer::Table { connection, writer }) => self.databases[*connection].1.write(*writer, rows)?,
                Some(Writer::File { path, writer }) => {
                    writer.write(rows).map(|()| Written::default()).context(|| writing(path))?
                }
                None => unreachable!("only open targets get deliveries"),
            };
            account::account(delivery, written, &mut self.waiting[stage], parcel)?;
        }
        Ok(())
    }

    /// Tries the waiting rows for the last time. The parcel has no input rows of its own, and ends at `through`.
    pub fn write_waiting(&mut self, through: u64) -> Result<Option<Parcel>> {
        let mut parcel = None;
        for (stage, writer) in self.writers.iter().enumerate() {
            let Waiting { batches, rejects } = mem::take(&mut self.waiting[stage]);
            if let Some(Writer::Table { connection, writer }) = writer.as_ref().filter(|_| !batches.is_empty()) {
                let written = self.databases[*connection].1.write_waiting(*writer, &Batch::concat(&batches)?)?;
                let parcel = parcel.get_or_insert_with(|| Parcel::new(through + 1..=through, Origins::none(), None));
                account::account_waiting(stage, rejects, written, parcel);
                parcel.sort();
            }
        }
        Ok(parcel)
    }

    /// Does what is to be done after the last row, short of committing.
    pub fn finish(&mut self) -> Result<()> {
        for (_, Target { destination, .. }) in self.plan.targets() {
            if let Destination::Table(TableTarget { connection, post_sql: Some(script), .. }) = destination {
                self.databases[*connection].1.execute(script).context(|| "--post-sql")?;
            }
        }
        for writer in self.writers.drain(..) {
            if let Some(Writer::File { path, writer }) = writer {
                writer.finish().context(|| writing(path))?;
            }
        }
        self.drafts.iter().try_for_each(|draft| draft.file.sync_all().context(|| writing(&draft.path)))
    }

    pub fn renames(&self) -> Vec<Rename> {
        self.drafts.iter().map(|draft| Rename::new(&draft.temporary, &draft.path)).collect()
    }

    /// From now on a checkpoint may name the drafts.
    pub fn keep_drafts(&mut self) {
        self.drafts.iter_mut().for_each(|draft| draft.keep = true);
    }

    pub fn commit(&mut self) -> Result<()> {
        self.databases.iter_mut().try_for_each(|(_, database)| database.commit())
    }

    pub fn roll_back(&mut self) {
        // A connection that can't roll back is lost, and its server rolls back by itself.
        self.databases.iter_mut().for_each(|(_, database)| _ = database.rollback());
    }
}
