//! Compressed bytes as a file of which any range can be read.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use rowkeep_core::storage::StoredFile;

use super::Bytes;

type Opener = Box<dyn Fn() -> io::Result<Bytes> + Send + Sync>;

/// It is streamed as long as reading goes forward. Workbooks and Parquet files are read from their ends, so the
/// first step back unpacks it into a temporary file.
pub struct Unpacked {
    size: u64,
    open: Opener,
    state: Mutex<State>,
}

enum State {
    Streamed { bytes: Bytes, position: u64 },
    Copied(File),
}

impl Unpacked {
    pub fn new(size: u64, open: impl Fn() -> io::Result<Bytes> + Send + Sync + 'static) -> io::Result<Unpacked> {
        let state = Mutex::new(State::Streamed { bytes: open()?, position: 0 });
        Ok(Unpacked { size, open: Box::new(open), state })
    }
}

impl StoredFile for Unpacked {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut state = self.state.lock().expect("no holder panics");
        if matches!(*state, State::Streamed { position, .. } if offset < position) {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut (self.open)()?, &mut copy)?;
            *state = State::Copied(copy);
        }
        match &mut *state {
            State::Copied(copy) => copy.read_at(buffer, offset),
            State::Streamed { bytes, position } => {
                *position += io::copy(&mut bytes.take(offset - *position), &mut io::sink())?;
                let length = bytes.read(buffer)?;
                *position += length as u64;
                Ok(length)
            }
        }
    }
}
