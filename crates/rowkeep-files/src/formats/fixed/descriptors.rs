//! Records of variable length, as z/OS stores them. Each follows a descriptor: two bytes of length, which counts the
//! descriptor too, and two of zeros. In a blocked file, each block of records follows one more.

use rowkeep_core::{Result, bail, names};

use crate::input::{Block, Ending, Line, Window};

const DESCRIPTOR: usize = 4;
/// A file is blocked if so many descriptors at its start each cover whole records. One could do that by chance.
const FIRST_BLOCKS: usize = 4;
const REMEDY: &str =
    "the file is damaged, or has lost its descriptors in transfer, or is not `record_format: variable`";

pub struct Descriptors {
    is_blocked: bool,
    left_in_block: usize,
}

fn record_length(descriptor: &[u8]) -> Option<usize> {
    let [high, low, 0, 0, ..] = *descriptor else { return None };
    Some(u16::from_be_bytes([high, low]).into()).filter(|&length| length >= DESCRIPTOR)
}

/// With its first bit set, the other 31 are the length. Tapes have such blocks.
fn block_length(descriptor: &[u8]) -> Option<usize> {
    let length = match u32::from_be_bytes(*descriptor.first_chunk()?) {
        extended @ 0x8000_0000.. => Some(extended as usize & 0x7FFF_FFFF),
        _ => record_length(descriptor),
    };
    length.filter(|&length| length >= 2 * DESCRIPTOR)
}

/// The segments of a spanned record count, so that they are met and refused.
fn holds_whole_records(mut block: &[u8]) -> bool {
    while let [high, low, ..=3, 0, ..] = *block {
        let rest = record_length(&[high, low, 0, 0]).and_then(|length| block.get(length..));
        let Some(rest) = rest else { return false };
        block = rest;
    }
    block.is_empty()
}

/// Says whether the window now has so many bytes.
fn fill(window: &mut Window, bytes: usize) -> Result<bool> {
    while window.text().len() < bytes && !window.at_end() {
        window.extend()?;
    }
    Ok(window.text().len() >= bytes)
}

impl Descriptors {
    pub fn new(window: &mut Window, longest: usize) -> Result<Descriptors> {
        let mut at = 0;
        for _ in 0..FIRST_BLOCKS {
            if !fill(window, at + DESCRIPTOR)? {
                break;
            }
            let length = block_length(&window.text()[at..]).filter(|&length| length <= longest);
            let Some(end) = length.map(|length| at + length) else { return Ok(Descriptors::unblocked()) };
            if !fill(window, end)? {
                break;
            }
            if !holds_whole_records(&window.text()[at + DESCRIPTOR..end]) {
                return Ok(Descriptors::unblocked());
            }
            at = end;
        }
        Ok(Descriptors { is_blocked: at > 0, left_in_block: 0 })
    }

    fn unblocked() -> Descriptors {
        Descriptors { is_blocked: false, left_in_block: 0 }
    }

    /// Whether reading could begin here.
    pub fn is_between_blocks(&self) -> bool {
        self.left_in_block == 0
    }

    /// At least one record and up to `most`, without their descriptors; `None` at the end.
    pub fn next(&mut self, window: &mut Window, most: usize) -> Result<Option<Block>> {
        loop {
            let block = self.split(window, most)?;
            if !block.lines.is_empty() {
                return Ok(Some(block));
            }
            match window.at_end() {
                false => window.extend()?,
                true if window.text().is_empty() && self.is_between_blocks() => return Ok(None),
                true => bail!("it ends inside record {}; it is cut off, or {REMEDY}", window.line()),
            }
        }
    }

    fn split(&mut self, window: &mut Window, most: usize) -> Result<Block> {
        let text = window.text().clone();
        let mut lines = Vec::new();
        let mut at = 0;
        while let Some(descriptor) = text.get(at..at + DESCRIPTOR).filter(|_| lines.len() < most) {
            let number = window.line() + lines.len() as u64;
            let is_of_block = self.is_blocked && self.is_between_blocks();
            let length = if is_of_block { block_length(descriptor) } else { record_length(descriptor) };
            let length = length.filter(|&length| is_of_block || !self.is_blocked || length <= self.left_in_block);
            let Some(length) = length else {
                if let [_, _, 1..=3, 0] = descriptor {
                    bail!("record {number} is spanned over several blocks; copy the data set with RECFM=VB");
                }
                let hex: String = descriptor.iter().map(|byte| format!("{byte:02X}")).collect();
                bail!("X\"{hex}\" before record {} is no descriptor; {REMEDY}", names::grouped(number))
            };
            if is_of_block {
                self.left_in_block = length - DESCRIPTOR;
                at += DESCRIPTOR;
            } else if at + length <= text.len() {
                self.left_in_block = self.left_in_block.saturating_sub(length);
                lines.push(Line { number, span: at + DESCRIPTOR..at + length, ending: Ending::Whole });
                at += length;
            } else {
                break;
            }
        }
        window.advance(at, lines.len() as u64);
        Ok(Block { text, lines })
    }
}
