//! The fingerprints of the code that was loaded last. A script runs the same few commands again and
//! again, and a plain sum shows that their code is the same in a quarter of a fingerprint's time.

use hieronymus_recording::Fingerprint;

const KEPT: usize = 16;

/// A sum over all the bits that a fingerprint reads, and some more.
#[derive(Clone, Copy, PartialEq)]
pub struct Sum {
    count: usize,
    sum: u32,
}

impl Sum {
    /// `None` for more words than a fingerprint reads whole: loading them has taken far longer anyway.
    pub fn of(words: &[u32]) -> Option<Self> {
        // The lower half of an instruction may hold an address. The compiler would not unroll a loop.
        let add_row = |sum: u32, row: &[u32; 16]| {
            let add = |sum: u32, at: usize| {
                (sum.rotate_left(5)).wrapping_add(row[at] & 0xffff_0000 | row[at + 1] >> 16)
            };
            let add_eight = |sum, at| add(add(add(add(sum, at), at + 2), at + 4), at + 6);
            add_eight(add_eight(sum, 0), 8).wrapping_mul(0x0100_0193)
        };
        let (rows, rest) = words.as_chunks();
        let add_word = |sum: u32, word: &u32| sum.rotate_left(5) ^ word >> 16;
        (words.len() <= Fingerprint::MOST_WORDS as usize).then(|| Self {
            count: words.len(),
            sum: rest.iter().fold(rows.iter().fold(0, add_row), add_word),
        })
    }
}

/// The oldest comes first. Nothing here allocates.
#[derive(Default)]
pub struct Fingerprints(heapless::Deque<(Sum, Fingerprint), KEPT>);

impl Fingerprints {
    /// The fingerprint of a whole section with this sum. `take` is called if that is not known.
    pub fn of(&mut self, sum: Option<Sum>, take: impl FnOnce() -> Fingerprint) -> Fingerprint {
        if let Some(&(_, known)) = self.0.iter().find(|it| Some(it.0) == sum) {
            return known;
        }
        let new = take();
        if let Some(sum) = sum {
            if self.0.is_full() {
                self.0.pop_front();
            }
            _ = self.0.push_back((sum, new));
        }
        new
    }
}
