//! Reading a pipe in large pieces when it is fast, without holding records back when it is slow.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

const BLOCK_BYTES: usize = 64 << 10;
const QUEUED_BLOCKS: usize = 16;
/// How long bytes that have arrived wait for more.
const PATIENCE: Duration = Duration::from_millis(50);

/// A read can't time out, so a thread does the reading. An empty block marks the end.
pub struct Pipe {
    blocks: Receiver<io::Result<Vec<u8>>>,
}

impl Pipe {
    pub fn drain(mut bytes: impl Read + Send + 'static) -> io::Result<Pipe> {
        let (sender, blocks) = sync_channel(QUEUED_BLOCKS);
        thread::Builder::new().name("pipe".into()).spawn(move || {
            let mut buffer = vec![0; BLOCK_BYTES];
            loop {
                let block = match bytes.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                let is_last = !block.as_ref().is_ok_and(|block| !block.is_empty());
                if sender.send(block).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Pipe { blocks })
    }

    /// Waits for one block and appends those that follow promptly, up to about `wanted` bytes.
    /// Says whether the pipe has ended.
    pub fn append(&mut self, out: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        let full = out.len() + wanted;
        let mut block = self.blocks.recv().map_err(io::Error::other)??;
        let deadline = Instant::now() + PATIENCE;
        while !block.is_empty() {
            out.extend_from_slice(&block);
            // Another block might not fit, and growing `out` would copy it.
            if out.len() + BLOCK_BYTES > full {
                return Ok(false);
            }
            match self.blocks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(next) => block = next?,
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }
}
