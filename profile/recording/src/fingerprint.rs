//! A checksum of code that is the same in memory and in the file.

const BASIS: u32 = 0x811c_9dc5;

/// A checksum of the instructions in `start..start + span` of a segment.
///
/// It leaves out the fields that relocation rewrites, and reads at most [`Self::MOST_WORDS`]
/// evenly spread words, because it is taken while DOS holds its tracking lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// In bytes from the segment's first.
    pub start: u32,
    /// In bytes; 0 if nothing could be read.
    pub span: u32,
    pub hash: u32,
}

impl Fingerprint {
    pub const MOST_WORDS: u32 = 4096;

    /// Takes the checksum. `word` gives the instruction at a distance from the segment's start.
    pub fn of(start: u32, span: u32, mut word: impl FnMut(u32) -> Option<u32>) -> Option<Self> {
        let (mut hash, words) = (BASIS, span / 4);
        for index in (0..words).step_by(stride(words)) {
            hash = mix(hash, word(start.checked_add(index * 4)?)?);
        }
        Some(Self { start, span, hash })
    }

    /// Of `words`, which begin `start` bytes into their segment.
    pub fn of_words(start: u32, words: &[u32]) -> Self {
        let spread = words.iter().copied().step_by(stride(words.len() as u32));
        let (span, hash) = (size_of_val(words) as u32, spread.fold(BASIS, mix));
        Self { start, span, hash }
    }

    /// Whether `code`, a whole section, is what this was taken of.
    pub fn matches(self, code: &[u8]) -> bool {
        let word = |at: u32| Some(u32::from_be_bytes(*code.get(at as usize..)?.first_chunk()?));
        self.span != 0 && Self::of(self.start, self.span, word) == Some(self)
    }
}

fn stride(words: u32) -> usize {
    words.div_ceil(Fingerprint::MOST_WORDS).max(1) as usize
}

#[inline(always)]
fn mix(hash: u32, instruction: u32) -> u32 {
    const BRANCH: u32 = 18;
    let fixed = match instruction >> 26 {
        BRANCH => instruction & 0xfc00_0003,
        _ => instruction & 0xffff_0000,
    };
    (hash ^ fixed).rotate_left(13).wrapping_mul(0x0100_0193)
}
