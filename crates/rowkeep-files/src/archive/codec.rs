//! The kinds of compression that a file's name can show.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rowkeep_core::storage::FileCursor;

use super::{Bytes, check_growth};

/// The most that `xz -9` needs is 65 MiB.
const XZ_MEMORY: u64 = 128 << 20;
const XZ_LEVEL: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Codec {
    pub fn of(path: &Path) -> Option<Codec> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Codec::Gzip),
            "zst" => Some(Codec::Zstd),
            "bz2" => Some(Codec::Bzip2),
            "xz" => Some(Codec::Xz),
            _ => None,
        }
    }

    /// Streams that follow each other are read as one.
    pub fn decoder(self, packed: Bytes) -> io::Result<Bytes> {
        Ok(match self {
            Codec::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Codec::Zstd => Box::new(zstd::Decoder::new(packed)?),
            Codec::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(packed)),
            Codec::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(XZ_MEMORY, liblzma::stream::CONCATENATED)?;
                Box::new(liblzma::read::XzDecoder::new_stream(packed, stream))
            }
        })
    }

    /// The decoder of an input. `file` tells how much of `packed` has been read, unless that is a pipe.
    pub fn limited_decoder(self, packed: Bytes, file: Option<FileCursor>) -> io::Result<Bytes> {
        let plain = self.decoder(packed)?;
        // The first release read gzip and zstd without a limit.
        Ok(match file.filter(|_| matches!(self, Codec::Bzip2 | Codec::Xz)) {
            Some(file) => Box::new(Limited { plain, file, given: 0 }),
            None => plain,
        })
    }

    /// Writes all of `plain` as one stream, since some readers stop after the first.
    pub fn encode(self, plain: &mut impl Read, file: File) -> io::Result<File> {
        fn filled<W: Write>(mut encoder: W, plain: &mut impl Read) -> io::Result<W> {
            io::copy(plain, &mut encoder).map(|_| encoder)
        }
        match self {
            Codec::Gzip => filled(flate2::write::GzEncoder::new(file, Default::default()), plain)?.finish(),
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                filled(encoder, plain)?.finish()
            }
            Codec::Bzip2 => filled(bzip2::write::BzEncoder::new(file, Default::default()), plain)?.finish(),
            Codec::Xz => filled(liblzma::write::XzEncoder::new(file, XZ_LEVEL), plain)?.finish(),
        }
    }
}

struct Limited {
    plain: Bytes,
    file: FileCursor,
    given: u64,
}

impl Read for Limited {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.plain.read(out)?;
        self.given += length as u64;
        check_growth(self.file.position(), self.given).map(|()| length)
    }
}
