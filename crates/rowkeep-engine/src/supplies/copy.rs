//! The run's own copy of what a query or a lookup gave.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rowkeep_core::{Chunk, Field, Result, Skip, Source, bail};
use rowkeep_steps::spill::{self, Reader, Writer};
use rowkeep_store::Halt;

use crate::Control;
use crate::session::Session;

/// A source that keeps a copy of the rows that it gives. Its clones share their place in it.
#[derive(Clone)]
pub(crate) struct Copying(Arc<Mutex<State>>);

struct State {
    source: Box<dyn Source>,
    /// `None` once the source has ended or failed.
    writer: Option<Writer>,
    /// The copy, once it is whole.
    file: Option<File>,
    /// Some rows went only into the copy, so the rest can't be given.
    has_skipped: bool,
}

impl Copying {
    pub fn start(session: &Session, source: Box<dyn Source>, path: &Path) -> Result<Copying> {
        spill::make_private(&session.cache())?;
        // An attempt that has failed may still be writing its copy, so this one gets another file.
        if path.exists() {
            std::fs::remove_file(path)?;
        }
        let writer = Some(Writer::to(session.engine.home.create_private(path)?));
        Ok(Copying(Arc::new(Mutex::new(State { source, writer, file: None, has_skipped: false }))))
    }

    /// Copies all the rows that have not been read yet. `is_durable` has the copy survive a power failure.
    pub fn complete(&self, control: &Control, is_durable: bool) -> Result<()> {
        let mut state = self.0.lock().expect("no holder panics");
        while state.copy_next()?.is_some() {
            state.has_skipped = true;
            if control.halt() == Some(Halt::Abort) {
                bail!("the run was aborted");
            }
        }
        Ok(state.file.iter().filter(|_| is_durable).try_for_each(File::sync_all)?)
    }
}

impl State {
    fn copy_next(&mut self) -> Result<Option<Chunk>> {
        let Some(mut writer) = self.writer.take() else {
            return if self.file.is_some() { Ok(None) } else { bail!("its rows could not all be read") };
        };
        let Some(chunk) = self.source.read()? else {
            self.file = Some(writer.finish()?);
            return Ok(None);
        };
        // A lookup that lacks a row would give wrong values without a word.
        if let Some((record, Skip::Rejected(fault))) = chunk.skipped.iter().find(|(_, skip)| *skip != Skip::Filtered) {
            let file = chunk.records.file.as_deref().unwrap_or_default();
            bail!("{file}:{}: {}", chunk.records.lines[*record], fault.message);
        }
        writer.write(&chunk.columns)?;
        self.writer = Some(writer);
        Ok(Some(chunk))
    }
}

impl Source for Copying {
    fn fields(&self) -> &[Field] {
        &[]
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        let mut state = self.0.lock().expect("no holder panics");
        if state.has_skipped {
            bail!("the run has stopped reading");
        }
        state.copy_next()
    }

    fn progress(&self) -> Option<f64> {
        None
    }
}

pub(super) fn read(path: &Path) -> Result<Box<dyn Source>> {
    Ok(Box::new(Copied { parts: spill::read(File::open(path)?)?, rows: 0 }))
}

struct Copied {
    parts: Reader,
    rows: u64,
}

impl Source for Copied {
    fn fields(&self) -> &[Field] {
        &[]
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        let chunk = self.parts.next().transpose()?.map(|columns| Chunk::of_rows(columns, self.rows));
        self.rows += chunk.as_ref().map_or(0, |chunk| chunk.records.len() as u64);
        Ok(chunk)
    }

    fn progress(&self) -> Option<f64> {
        None
    }
}
