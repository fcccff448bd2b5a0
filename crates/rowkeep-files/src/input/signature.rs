//! Telling the user what a file is when it isn't text.

use rowkeep_core::{Result, bail};

pub fn refuse_other_formats(first_line: &[u8]) -> Result<()> {
    match first_line {
        [b'P', b'K', 3, 4, ..] => {
            bail!("it is a workbook (xlsx) or a zip archive, not text; give --format xlsx, or unpack it")
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => bail!("it is a workbook (xls), not text; save it as CSV"),
        [b'P', b'A', b'R', b'1', 0x15, ..] => bail!("it is a Parquet file, not text; give --format parquet"),
        [0x1F, 0x8B, ..] => bail!("it is compressed with gzip; end its name in .gz, or unpack it"),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => bail!("it is compressed with zstd; end its name in .zst, or unpack it"),
        [1..=255, 0, 1..=255, 0, ..] => {
            bail!("it looks like UTF-16 without a byte order mark; pass --encoding utf-16le")
        }
        [0, 1..=255, 0, 1..=255, ..] => {
            bail!("it looks like UTF-16 without a byte order mark; pass --encoding utf-16be")
        }
        _ => Ok(()),
    }
}
