//! Finding the bytes that can mean something, 64 at a time.

const BLOCK: usize = 64;

/// The positions of line breaks and of three more bytes, in order.
#[derive(Clone, Copy)]
pub struct Marks<'a> {
    text: &'a [u8],
    wanted: [u8; 3],
    block: usize,
    /// A bit for each mark of the block that has not been given out.
    mask: u64,
}

impl<'a> Marks<'a> {
    pub fn new(text: &'a [u8], wanted: [u8; 3]) -> Marks<'a> {
        Marks { text, wanted, block: 0, mask: mask_at(text, 0, wanted) }
    }

    /// The next mark and its byte.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(usize, u8)> {
        while self.mask == 0 {
            if self.block + BLOCK >= self.text.len() {
                return None;
            }
            self.block += BLOCK;
            self.mask = mask_at(self.text, self.block, self.wanted);
        }
        let at = self.block + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some((at, self.text[at]))
    }

    /// Goes on from `position`, forward or back.
    #[inline(always)]
    pub fn seek(&mut self, position: usize) {
        self.block = position;
        self.mask = mask_at(self.text, position, self.wanted);
    }
}

#[inline(always)]
fn mask_at(text: &[u8], start: usize, wanted: [u8; 3]) -> u64 {
    let rest = text.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(block) => block_mask(block, wanted),
        None => mask_by_byte(rest, wanted),
    }
}

#[cfg_attr(target_arch = "x86_64", cold)]
fn mask_by_byte(bytes: &[u8], [one, two, three]: [u8; 3]) -> u64 {
    let is_mark = |byte| (byte == one) | (byte == two) | (byte == three) | (byte == b'\n') | (byte == b'\r');
    bytes.iter().enumerate().fold(0, |mask, (at, &byte)| mask | u64::from(is_mark(byte)) << at)
}

#[cfg(not(target_arch = "x86_64"))]
fn block_mask(block: &[u8; BLOCK], wanted: [u8; 3]) -> u64 {
    mask_by_byte(block, wanted)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn block_mask(block: &[u8; BLOCK], [one, two, three]: [u8; 3]) -> u64 {
    use std::arch::x86_64::*;

    let mut mask = 0;
    for (index, lane) in block.chunks_exact(16).enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads the 16 bytes of `lane`.
        let bits = unsafe {
            let bytes = _mm_loadu_si128(lane.as_ptr().cast());
            let equal = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
            let breaks = _mm_or_si128(equal(b'\n'), equal(b'\r'));
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(equal(one), equal(two)), _mm_or_si128(equal(three), breaks)))
        };
        mask |= (bits as u64) << (16 * index);
    }
    mask
}
