//! Finding the bytes that can mean something, 64 at a time.

use crate::lines;

const BLOCK: usize = 64;

/// The positions of line breaks and of three more bytes, in order.
pub struct Marks<'a> {
    text: &'a [u8],
    wanted: [u8; 3],
    /// Their first bytes are marks too.
    alternatives: &'a [String],
    block: usize,
    masks: Masks,
}

/// A bit for each byte of a block.
#[derive(Clone, Copy, Default)]
struct Masks {
    /// The marks that have not been given out.
    pending: u64,
    /// Where the first of the wanted bytes stands.
    separators: u64,
}

impl<'a> Marks<'a> {
    /// `wanted` begins with the separator.
    pub fn new(text: &'a [u8], wanted: [u8; 3], alternatives: &'a [String]) -> Marks<'a> {
        Marks { text, wanted, alternatives, block: 0, masks: Masks::default() }
    }

    /// Goes on from `position`, forward or back.
    #[inline(always)]
    pub fn seek(&mut self, position: usize) {
        let rest = self.text.get(position..).unwrap_or_default();
        self.block = position;
        self.masks = match rest.first_chunk() {
            Some(block) => block_masks(block, self.wanted),
            None => masks_by_byte(rest, self.wanted),
        };
        for &initial in self.alternatives.iter().filter_map(|delimiter| delimiter.as_bytes().first()) {
            self.masks.pending |= masks_by_byte(&rest[..rest.len().min(BLOCK)], [initial; 3]).pending;
        }
    }

    /// The next mark and its byte.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(usize, u8)> {
        while self.masks.pending == 0 {
            if self.block + BLOCK >= self.text.len() {
                return None;
            }
            self.seek(self.block + BLOCK);
        }
        let at = self.block + self.masks.pending.trailing_zeros() as usize;
        self.masks.pending &= self.masks.pending - 1;
        Some((at, self.text[at]))
    }

    /// Takes the separators that come before any other mark of this block. It reads no text, and so costs
    /// a fraction of `next`.
    #[inline(always)]
    pub fn separators(&mut self) -> impl Iterator<Item = usize> + use<> {
        let others = self.masks.pending & !self.masks.separators;
        let block = self.block;
        let mut run = self.masks.pending & others.wrapping_sub(1) & !others;
        self.masks.pending &= !run;
        std::iter::from_fn(move || {
            let at = (run != 0).then(|| block + run.trailing_zeros() as usize)?;
            run &= run - 1;
            Some(at)
        })
    }
}

#[cfg_attr(target_arch = "x86_64", cold)]
fn masks_by_byte(bytes: &[u8], wanted: [u8; 3]) -> Masks {
    let mut masks = Masks::default();
    for (at, byte) in bytes.iter().enumerate() {
        masks.pending |= u64::from(wanted.contains(byte) | lines::is_break(*byte)) << at;
        masks.separators |= u64::from(*byte == wanted[0]) << at;
    }
    masks
}

#[cfg(not(target_arch = "x86_64"))]
fn block_masks(block: &[u8; BLOCK], wanted: [u8; 3]) -> Masks {
    masks_by_byte(block, wanted)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn block_masks(block: &[u8; BLOCK], [separator, second, third]: [u8; 3]) -> Masks {
    use std::arch::x86_64::*;

    let mut masks = Masks::default();
    for (index, lane) in block.chunks_exact(16).enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads the 16 bytes of `lane`.
        let (separators, others) = unsafe {
            let bytes = _mm_loadu_si128(lane.as_ptr().cast());
            let equal = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
            let either = |one, other| _mm_or_si128(equal(one), equal(other));
            let others = _mm_or_si128(either(second, third), either(b'\n', b'\r'));
            (_mm_movemask_epi8(equal(separator)) as u64, _mm_movemask_epi8(others) as u64)
        };
        masks.pending |= (separators | others) << (16 * index);
        masks.separators |= separators << (16 * index);
    }
    masks
}
