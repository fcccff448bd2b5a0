//! Buffers that come back to their reader once no chunk needs their text.
//!
//! A read needs initialised memory, and zeroing a new buffer for each takes a tenth of the work that no other thread
//! can share.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use arrow_buffer::Buffer;
use bytes::Bytes;

const MOST_SPARES: usize = 2;
/// One that has grown for a long record is freed.
const LARGEST_SPARE: usize = 2 << 20;

pub struct Spares {
    sender: SyncSender<Vec<u8>>,
    receiver: Receiver<Vec<u8>>,
}

struct Loan {
    bytes: Vec<u8>,
    length: usize,
    home: SyncSender<Vec<u8>>,
}

impl Spares {
    pub fn new() -> Spares {
        let (sender, receiver) = sync_channel(MOST_SPARES);
        Spares { sender, receiver }
    }

    /// So many bytes, whose values mean nothing.
    pub fn take(&self, size: usize) -> Vec<u8> {
        let spare = self.receiver.try_recv().ok().filter(|spare| spare.capacity() >= size);
        // The next read may have to hold a few more bytes of an unfinished line.
        let mut bytes = spare.unwrap_or_else(|| Vec::with_capacity(size + size / 16));
        bytes.resize(size, 0);
        bytes
    }

    /// The first `length` of the bytes.
    pub fn lend(&self, bytes: Vec<u8>, length: usize) -> Buffer {
        let loan = Loan { bytes, length, home: self.sender.clone() };
        // A few bytes from a slow pipe or a small file should not hold on to megabytes.
        if length < loan.bytes.capacity() / 2 {
            Buffer::from_vec(loan.as_ref().to_vec())
        } else {
            Bytes::from_owner(loan).into()
        }
    }
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.bytes.capacity() <= LARGEST_SPARE {
            // It is freed instead if its reader has enough, or is gone.
            let _ = self.home.try_send(std::mem::take(&mut self.bytes));
        }
    }
}
