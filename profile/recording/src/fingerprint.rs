//! A quick checksum of loaded code.

const BASIS: u32 = 0x811c_9dc5;

/// A checksum of the instructions in `start..start + span` of a segment.
///
/// It reads at most [`Self::MOST_WORDS`] evenly spread words, because it is taken while DOS holds
/// its tracking lock, and leaves out the bits of an instruction that relocation may rewrite. So
/// another build can have the same one, and relocated data among the code can change it. It serves
/// to recognise a restarted program and to place a section whose start is uncertain. It decides
/// which file ran only for a segment that has no [`CodeBlock`](crate::CodeBlock).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// Where the checksum begins, in bytes from the segment's start.
    pub start: u32,
    /// How many bytes it covers; 0 if nothing could be read.
    pub span: u32,
    pub hash: u32,
}

impl Fingerprint {
    pub const MOST_WORDS: u32 = 4096;

    /// Takes the checksum. `word` gives the instruction at a distance from the segment's start.
    pub fn of(start: u32, span: u32, mut word: impl FnMut(u32) -> Option<u32>) -> Option<Self> {
        let step = 4 * (span / 4).div_ceil(Self::MOST_WORDS);
        let (mut hash, mut at, end) = (BASIS, start, start.checked_add(span & !3)?);
        while at < end {
            hash = mix(hash, word(at)?);
            at = at.saturating_add(step);
        }
        Some(Self { start, span, hash })
    }

    /// The same of `words`, which begin at `start`. It takes less than half as long.
    pub fn of_words(start: u32, words: &[u32]) -> Self {
        let step = words.len().div_ceil(Self::MOST_WORDS as usize);
        let hash = match step {
            0 | 1 => words.iter().copied().fold(BASIS, mix),
            _ => words.iter().copied().step_by(step).fold(BASIS, mix),
        };
        let span = size_of_val(words) as u32;
        Self { start, span, hash }
    }

    /// Whether `code`, a whole section, is what this was taken of.
    pub fn matches(self, code: &[u8]) -> bool {
        let word = |at: u32| Some(u32::from_be_bytes(*code.get(at as usize..)?.first_chunk()?));
        self.span != 0 && Self::of(self.start, self.span, word) == Some(self)
    }
}

#[inline]
fn mix(hash: u32, instruction: u32) -> u32 {
    const BRANCH: u32 = 18;
    let fixed = match instruction >> 26 {
        BRANCH => instruction & 0xfc00_0003,
        _ => instruction & 0xffff_0000,
    };
    (hash ^ fixed).rotate_left(13).wrapping_mul(0x0100_0193)
}
