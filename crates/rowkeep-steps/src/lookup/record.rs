//! Rows on disk, as byte strings that each follow their length. The files never outlive the process.

const NULL: u32 = u32::MAX;

pub(super) fn push(record: &mut Vec<u8>, field: Option<&[u8]>) {
    record.extend(field.map_or(NULL, |bytes| bytes.len() as u32).to_le_bytes());
    record.extend_from_slice(field.unwrap_or_default());
}

/// Reads what [`push`] wrote, up to the end of the bytes.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = Option<&'a [u8]>;

    fn next(&mut self) -> Option<Self::Item> {
        let (length, rest) = self.0.split_first_chunk()?;
        let length = u32::from_le_bytes(*length);
        if length == NULL {
            self.0 = rest;
            return Some(None);
        }
        let (field, rest) = rest.split_at_checked(length as usize)?;
        self.0 = rest;
        Some(Some(field))
    }
}
