//! The bulk of rejects, in compressed blocks. A run's rejects are much alike, so together they take little room.

use std::ops::Range;

use rowkeep_core::lineage::Trace;
use rowkeep_core::{Error, Fault, Operation, Origin, Reject, Result};
use rusqlite::params;

use crate::Store;

/// Reading one reject unpacks its whole block, and a page may have one reject from each of its blocks.
const BLOCK_BYTES: usize = 16 << 10;
pub(crate) const COMPRESSION_LEVEL: i32 = 1;

/// A line of a block.
type Body = (Operation, Origin, Vec<Fault>, Option<Vec<Option<String>>>, Option<Box<Trace>>);

/// The block that was read last. Rejects are mostly read in their order.
#[derive(Default)]
pub(crate) struct Unpacked {
    id: i64,
    /// It has the text.
    unpacker: Unpacker,
    lines: Vec<Range<usize>>,
}

/// Compressed bodies, and how many they are.
pub(crate) struct Block {
    packed: Vec<u8>,
    lines: usize,
}

pub(crate) fn pack_bodies<'a>(rejects: impl Iterator<Item = &'a Reject>) -> Result<Vec<Block>> {
    let mut rejects = rejects.peekable();
    let mut blocks = Vec::new();
    let mut text = Vec::new();
    let mut lines = 0;
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    while let Some(Reject { operation, origin, faults, values, trace, .. }) = rejects.next() {
        serde_json::to_writer(&mut text, &(operation, origin, faults, values, trace))?;
        text.push(b'\n');
        lines += 1;
        if text.len() >= BLOCK_BYTES || rejects.peek().is_none() {
            blocks.push(Block { packed: compressor.compress(&text)?, lines });
            text.clear();
            lines = 0;
        }
    }
    Ok(blocks)
}

/// Unpacks many blocks, one after the other, in the same memory.
#[derive(Default)]
pub(crate) struct Unpacker {
    decompressor: zstd::bulk::Decompressor<'static>,
    text: Vec<u8>,
}

impl Unpacker {
    pub fn unpack(&mut self, packed: &[u8]) -> Result<&[u8]> {
        self.text.clear();
        self.text.reserve(2 * BLOCK_BYTES);
        // A block with a very long reject has no room there.
        if self.decompressor.decompress_to_buffer(packed, &mut self.text).is_err() {
            self.text = zstd::decode_all(packed)?;
        }
        Ok(&self.text)
    }
}

impl Store {
    /// Stores the blocks, and gives the block and the line of each body.
    pub(crate) fn add_blocks(&self, run: u64, blocks: &[Block]) -> Result<Vec<(i64, usize)>> {
        let mut insert = self.connection.prepare_cached("INSERT INTO reject_blocks (run, lines) VALUES (?, ?)")?;
        let mut places = Vec::new();
        for Block { packed, lines } in blocks {
            let block = insert.insert(params![run, packed])?;
            places.extend((0..*lines).map(|line| (block, line)));
        }
        Ok(places)
    }

    /// Lets `read` see a line of a block, which is JSON.
    pub(crate) fn with_body<T>(&self, block: i64, line: usize, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let mut unpacked = self.unpacked.borrow_mut();
        if unpacked.id != block {
            let mut select = self.connection.prepare_cached("SELECT lines FROM reject_blocks WHERE id = ?")?;
            let packed: Vec<u8> = select.query_row([block], |row| row.get(0))?;
            // No block has this id, so a failure leaves nothing that looks unpacked.
            unpacked.id = 0;
            let ends = memchr::memchr_iter(b'\n', unpacked.unpacker.unpack(&packed)?);
            unpacked.lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect();
            unpacked.id = block;
        }
        let span = unpacked.lines.get(line).ok_or_else(|| Error::new("a block of rejects is damaged"))?;
        Ok(read(&unpacked.unpacker.text[span.clone()]))
    }

    /// Deletes the blocks that only dropped rejects were in. Those are the run's last.
    pub(crate) fn drop_unused_blocks(&self, run: u64, keys: [crate::RejectKey; 2]) -> Result<()> {
        let delete = "DELETE FROM reject_blocks WHERE run = ?1
            AND id > (SELECT coalesce(max(block), 0) FROM rejects WHERE key BETWEEN ?2 AND ?3)";
        self.connection.execute(delete, params![run, keys[0], keys[1]])?;
        Ok(())
    }
}

pub(crate) fn parse_body(body: &[u8], stage: usize, row: u64) -> Result<Reject> {
    let (operation, origin, faults, values, trace): Body = serde_json::from_slice(body)?;
    Ok(Reject { row, stage, operation, origin, values, faults, trace })
}
