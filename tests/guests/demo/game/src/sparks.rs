//! The `LEAK` fault: a spark is thrown in every frame, and those that hit a wall are never freed.

use crate::os::{Memory, Os, Result};

/// How many frames a spark lives for.
const LIFE: usize = 12;
/// One spark in so many hits a wall.
const HITS: usize = 4;

/// The pixels of a spark's trail.
type Trail = [u8; 2048];

#[derive(Default)]
pub struct Sparks([Option<Memory<Trail>>; LIFE]);

#[inline(never)]
pub fn update_sparks(os: &Os, sparks: &mut Sparks, frame: u32) -> Result<()> {
    let spark = throw_spark(os, frame)?;
    let oldest = sparks.0[frame as usize % LIFE].replace(spark);
    if (frame as usize).is_multiple_of(HITS) {
        core::mem::forget(oldest);
    }
    Ok(())
}

#[inline(never)]
fn throw_spark(os: &Os, frame: u32) -> Result<Memory<Trail>> {
    let mut trail = Memory::<Trail>::new(os)?;
    trail[0] = frame as u8;
    Ok(trail)
}
