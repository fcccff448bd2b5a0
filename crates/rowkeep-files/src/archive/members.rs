//! The members of a zip archive.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deflate64::Deflate64Decoder;
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use rowkeep_core::storage::{FileCursor, MOST_FILES, StoredFile};
use rowkeep_core::{Error, Result, bail, names};
use zip::{CompressionMethod, ZipArchive};

use super::unpacked::Unpacked;
use super::{Bytes, Codec, DAMAGED, check_growth};

/// Without the entries for folders.
pub struct Members(pub BTreeMap<PathBuf, Member>);

#[derive(Clone)]
pub struct Member {
    pub size: u64,
    start: u64,
    packed_size: u64,
    method: CompressionMethod,
    checksum: u32,
    is_encrypted: bool,
}

fn damaged(error: impl Into<Error>) -> Error {
    error.into().within(DAMAGED).of_broken_input()
}

impl Members {
    /// `None` if the file is no archive of data: something else, or a workbook.
    pub fn of(file: Arc<dyn StoredFile>) -> Result<Option<Members>> {
        let mut start = Vec::new();
        FileCursor::new(file.clone(), 0).take(2).read_to_end(&mut start)?;
        if start != b"PK" {
            return Ok(None);
        }
        let mut archive = ZipArchive::new(BufReader::new(FileCursor::new(file.clone(), 0))).map_err(damaged)?;
        if ["[Content_Types].xml", "mimetype"].iter().any(|name| archive.index_for_name(name).is_some()) {
            return Ok(None);
        }
        if archive.len() > MOST_FILES {
            bail!("an archive may have {}; unpack it", names::count(MOST_FILES as u64, "member"));
        }
        let mut has_namesakes = archive.has_duplicate_names();
        let mut members = BTreeMap::new();
        for at in 0..archive.len() {
            let entry = archive.by_index_raw(at).map_err(damaged)?;
            if entry.is_dir() {
                continue;
            }
            // Some programs write paths as Windows does.
            let name = entry.name().map_err(damaged)?.replace('\\', "/");
            let path: PathBuf = name.split('/').filter(|part| !["", "."].contains(part)).collect();
            let member = Member {
                size: entry.size(),
                start: entry.data_start().ok_or_else(|| Error::new(DAMAGED).of_broken_input())?,
                packed_size: entry.compressed_size(),
                method: entry.compression(),
                checksum: entry.crc32(),
                is_encrypted: entry.encrypted(),
            };
            has_namesakes |= members.insert(path, member).is_some();
        }
        if has_namesakes {
            bail!("two of its members have the same name; unpack the one that is meant");
        }
        check_growth(file.size(), members.values().fold(0, |sum, member| member.size.saturating_add(sum)))?;
        Ok(Some(Members(members)))
    }

    /// The paths below a folder of the archive, from there on.
    pub fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.0.keys().filter_map(move |path| path.strip_prefix(folder).ok())
    }
}

impl Member {
    pub fn open(self, archive: Arc<dyn StoredFile>) -> Result<Arc<dyn StoredFile>> {
        if self.is_encrypted {
            bail!("it is protected by a password; unpack it");
        }
        Ok(Arc::new(Unpacked::new(self.size, move || self.bytes(archive.clone()))?))
    }

    /// The library's own reader borrows the archive, so it can't be handed to a source.
    fn bytes(&self, archive: Arc<dyn StoredFile>) -> io::Result<Bytes> {
        let packed: Bytes = Box::new(FileCursor::new(archive, self.start).take(self.packed_size));
        let plain = match self.method {
            CompressionMethod::STORE => packed,
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed)),
            CompressionMethod::DEFLATE64 => Box::new(Deflate64Decoder::new(packed)),
            CompressionMethod::BZIP2 => Codec::Bzip2.decoder(packed)?,
            CompressionMethod::ZSTD => Codec::Zstd.decoder(packed)?,
            CompressionMethod::XZ => Codec::Xz.decoder(packed)?,
            _ => return Err(io::Error::other("it is compressed by a method that can't be read; unpack it")),
        };
        Ok(Box::new(Checked { plain: CrcReader::new(plain), left: self.size, checksum: self.checksum }))
    }
}

/// Holds a member to the size and the checksum that the archive declares.
struct Checked {
    plain: CrcReader<Bytes>,
    left: u64,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let damage = |cause: &str| io::Error::new(io::ErrorKind::InvalidData, format!("{DAMAGED}: {cause}"));
        let length = match self.plain.read(out) {
            Err(error) if error.raw_os_error().is_none() => return Err(damage(&error.to_string())),
            length => length?,
        };
        let is_short = length == 0 && !out.is_empty() && self.left > 0;
        let left = self.left.checked_sub(length as u64).filter(|_| !is_short);
        self.left = left.ok_or_else(|| damage("the member doesn't have its declared size"))?;
        if self.left == 0 && self.plain.crc().sum() != self.checksum {
            return Err(damage("the member's checksum is wrong"));
        }
        Ok(length)
    }
}
