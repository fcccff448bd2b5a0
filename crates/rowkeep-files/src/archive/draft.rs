//! A draft that is compressed as it is written.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rowkeep_core::storage::{Draft, FileCursor, StoredFile};
use rowkeep_core::{Context, Error, Result, bail};

use super::unpacked::Unpacked;
use super::{Codec, DAMAGED};

const BUFFER_BYTES: usize = 256 << 10;

/// Its writers get a pipe, so the rows and the output of header and footer commands all join one stream.
pub struct PackedDraft {
    draft: Box<dyn Draft>,
    codec: Codec,
    /// `None` once the stream has been ended.
    packing: Option<(File, JoinHandle<io::Result<()>>)>,
}

impl PackedDraft {
    pub fn new(draft: Box<dyn Draft>, codec: Codec) -> Result<PackedDraft> {
        let mut packed = PackedDraft { draft, codec, packing: None };
        packed.begin_stream()?;
        Ok(packed)
    }

    fn begin_stream(&mut self) -> Result<()> {
        let (outlet, inlet) = io::pipe()?;
        let file = self.draft.file()?;
        let codec = self.codec;
        let packer = thread::Builder::new().name("packer".into()).spawn(move || {
            let mut plain = BufReader::with_capacity(BUFFER_BYTES, outlet);
            let outcome = codec.encode(&mut plain, file);
            // Otherwise a writer would report a broken pipe, in place of the full disk.
            io::copy(&mut plain, &mut io::sink())?;
            outcome.map(drop)
        })?;
        self.packing = Some((OwnedFd::from(inlet).into(), packer));
        Ok(())
    }

    fn end_stream(&mut self) -> Result<()> {
        let Some((inlet, packer)) = self.packing.take() else { return Ok(()) };
        drop(inlet);
        Ok(packer.join().map_err(|_| Error::new("a thread ended unexpectedly"))??)
    }

    fn unpacked(&self, file: Arc<dyn StoredFile>) -> Result<Arc<dyn StoredFile>> {
        if file.size() == 0 {
            return Ok(file);
        }
        let codec = self.codec;
        let open = move || codec.decoder(Box::new(FileCursor::new(file.clone(), 0)));
        let size = io::copy(&mut open()?, &mut io::sink()).context(|| format!("can't add to it: {DAMAGED}"))?;
        Ok(Arc::new(Unpacked::new(size, open)?))
    }
}

impl Draft for PackedDraft {
    fn file(&self) -> Result<File> {
        let Some((inlet, _)) = &self.packing else { bail!("it has been finished") };
        Ok(inlet.try_clone()?)
    }

    fn extended(&self) -> Result<Option<Arc<dyn StoredFile>>> {
        self.draft.extended()?.map(|file| self.unpacked(file)).transpose()
    }

    fn write_behind(&mut self) {
        self.draft.write_behind();
    }

    fn finish(&mut self) -> Result<()> {
        self.end_stream()?;
        self.draft.finish()
    }

    fn start_over(&mut self) -> Result<Arc<dyn StoredFile>> {
        self.end_stream()?;
        let held = self.draft.start_over()?;
        self.begin_stream()?;
        self.unpacked(held)
    }

    fn temporary_path(&self) -> &Path {
        self.draft.temporary_path()
    }

    fn final_path(&self) -> &Path {
        self.draft.final_path()
    }

    fn set_kept(&mut self, is_kept: bool) {
        self.draft.set_kept(is_kept);
    }
}
