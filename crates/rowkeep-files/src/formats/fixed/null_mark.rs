//! The byte that stands for NULL in a fixed-width field.

use rowkeep_core::{Result, bail, names};

use crate::charset::Charset;

#[derive(Clone, Copy, Debug)]
pub struct NullMark {
    byte: u8,
    /// It fills the field, rather than begins it.
    repeats: bool,
}

impl NullMark {
    /// `given` is a character, or a byte such as `0x00`.
    pub fn new(given: Option<&str>, repeats: bool, charset: Charset) -> Result<Option<NullMark>> {
        let Some(given) = given else { return Ok(None) };
        let mut bytes = Vec::new();
        let byte = match given.strip_prefix("0x") {
            Some(hex) => u8::from_str_radix(hex, 16).ok(),
            None => charset.encode(given, &mut bytes).ok().and(bytes.pop()).filter(|_| bytes.is_empty()),
        };
        let Some(byte) = byte else {
            let given = names::one_line(given);
            bail!("null_character takes a character of one byte, or a byte such as 0x00, not '{given}'")
        };
        Ok(Some(NullMark { byte, repeats }))
    }

    #[inline(always)]
    pub fn is_in(self, field: &[u8]) -> bool {
        field.first() == Some(&self.byte) && (!self.repeats || field.iter().all(|&byte| byte == self.byte))
    }

    /// `field` is blank.
    pub fn put_in(self, field: &mut [u8]) {
        let marked = if self.repeats { field.len() } else { 1 };
        field[..marked].fill(self.byte);
    }
}
