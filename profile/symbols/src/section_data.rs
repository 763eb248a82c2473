//! The contents of one ELF section, whether or not the file has them compressed.

use alloc::boxed::Box;
use alloc::format;
use core::ops::Range;

use crate::elf::Elf;
use crate::fault::Fault;
use crate::system::File;

/// A range of a file, as a file.
struct Part<'a>(&'a dyn File, Range<u32>);

impl File for Part<'_> {
    fn size(&self) -> u32 {
        self.1.end - self.1.start
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        let is_inside =
            (self.size().checked_sub(at)).is_some_and(|left| into.len() <= left as usize);
        is_inside && self.0.read_at(self.1.start + at, into)
    }
}

/// The section called `name`, as a file. That is empty if there is no such section.
pub fn open<'a>(elf: &'a Elf, name: &str) -> Result<Box<dyn File + 'a>, Fault> {
    // The older form of compression renames `.debug_line` to `.zdebug_line`.
    let renamed = || elf.section(&format!(".z{}", &name[1..]));
    let found = match elf.section(name) {
        Some(section) => Some((section, section.is_compressed())),
        None => renamed().map(|section| (section, true)),
    };
    match found {
        Some((section, _)) if section.is_lost() => Err(Fault::Damaged),
        Some((section, is_compressed)) => {
            let part = Part(&*elf.file, section.bytes.clone().unwrap_or_default());
            match is_compressed {
                true => expand(&part),
                false => Ok(Box::new(part)),
            }
        }
        None => Ok(Box::new(Part(&*elf.file, 0..0))),
    }
}

#[cfg(not(feature = "inlined"))]
fn expand(_: &Part) -> Result<Box<dyn File>, Fault> {
    Err(Fault::Compressed)
}

#[cfg(feature = "inlined")]
fn expand(part: &Part) -> Result<Box<dyn File>, Fault> {
    use crate::reader::{load_whole, word};
    use alloc::vec::Vec;
    use object::elf::{CompressionHeader32, ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD};
    use object::{BigEndian, pod};

    const LARGEST: usize = 1 << 30;

    let bytes = load_whole(part)?;
    let (header, packed): (&CompressionHeader32<BigEndian>, _) =
        pod::from_bytes(&bytes).map_err(|()| Fault::Damaged)?;
    // The older form has a header of the same length: `ZLIB`, and the size in eight bytes.
    let (method, size) = match bytes.starts_with(b"ZLIB") {
        true => (ELFCOMPRESS_ZLIB, word(&bytes, 8)),
        false => (header.ch_type.get(BigEndian), header.ch_size.get(BigEndian)),
    };
    let size = Some(size as usize).filter(|&size| size <= LARGEST);
    let size = size.ok_or(Fault::Damaged)?;
    let expanded = match method {
        ELFCOMPRESS_ZLIB => {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size).ok()
        }
        ELFCOMPRESS_ZSTD => {
            let mut expanded = Vec::with_capacity(size);
            let mut decoder = ruzstd::decoding::FrameDecoder::new();
            let result = decoder.decode_all_to_vec(packed, &mut expanded);
            result.ok().map(|()| expanded)
        }
        _ => None,
    };
    Ok(Box::new(expanded.ok_or(Fault::Damaged)?))
}
