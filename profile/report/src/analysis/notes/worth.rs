//! Which notes are worth the reader's time.

/// A note on a part of the run is left out unless that part is 1% of the whole.
pub fn shows(part: u64, whole: u64) -> bool {
    part != 0 && part.saturating_mul(100) >= whole
}
