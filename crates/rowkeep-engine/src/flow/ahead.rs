//! Reads a source on a thread of its own, so that splitting records overlaps with the work on their values.

use std::sync::mpsc::{Receiver, sync_channel};

use rowkeep_core::{Chunk, Error, Field, Result, Source};

/// A chunk, and how far the source had come with it.
type Read = (Result<Option<Chunk>>, Option<f64>);

pub(crate) struct ReadAhead {
    /// It starts at the first read, so that only one source at a time holds chunks.
    waiting: Option<Box<dyn Source>>,
    chunks: Option<Receiver<Read>>,
    progress: Option<f64>,
}

impl ReadAhead {
    pub fn new(source: Box<dyn Source>) -> ReadAhead {
        ReadAhead { waiting: Some(source), chunks: None, progress: None }
    }
}

impl Source for ReadAhead {
    fn fields(&self) -> &[Field] {
        &[]
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        if let Some(mut source) = self.waiting.take() {
            let (sender, receiver) = sync_channel(1);
            self.chunks = Some(receiver);
            std::thread::spawn(move || {
                loop {
                    let chunk = source.read();
                    let is_last = !matches!(chunk, Ok(Some(_)));
                    if sender.send((chunk, source.progress())).is_err() || is_last {
                        break;
                    }
                }
            });
        }
        let next = self.chunks.as_ref().and_then(|chunks| chunks.recv().ok());
        let (chunk, progress) = next.ok_or_else(|| Error::new("reading ended before the input did"))?;
        self.progress = progress;
        chunk
    }

    fn progress(&self) -> Option<f64> {
        self.progress
    }
}
