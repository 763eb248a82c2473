//! Chooses the windows of time that are worth keeping for `SPIKES`.
//!
//! Names come only at the end, so this goes by call sites: a window is odd if one of them was on
//! the stack for much more of it than of the last few seconds. Of a change that lasts, only the
//! beginning and the end are odd. The verdict is given later, by name.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::{Micros, StackId};

use super::digest::Digest;
use super::pool::Pool;
use super::recent::Recent;
use crate::model::stacks::Stacks;

/// The share of all of a window.
pub const WHOLE: u32 = 1 << 12;
/// How many odd and randomly drawn windows are kept. Together they hold a run of 30 seconds whole.
const KEPT_ODD: usize = 256;
const KEPT_USUAL: usize = 160;
const BUCKET_BITS: u32 = 9;
/// The number of windows that a bucket's mean looks back on.
const MEMORY: u32 = 64;
/// How many frames of a stack are looked at, which bounds the work for one sample.
const MOST_FRAMES: usize = 64;
/// An innermost frame counts by the block of this many bytes that it is in.
const LEAF_BLOCK: u32 = 128;

#[derive(Clone, Copy, Default)]
struct Bucket {
    share: u32,
    /// `MEMORY` times the mean share.
    mean: u32,
    /// The shares of the last three windows.
    recent: [u16; 3],
    /// The part that was last counted here, from 1.
    last_part: usize,
}

#[derive(Clone)]
pub struct Windows {
    pub pool: Pool,
    buckets: Vec<Bucket>,
    /// The last window, with its oddness. It waits for the next, because a window beside an odd one
    /// has the edge of the spike, and is worth as much.
    waiting: Option<(Micros, Micros, u32, Digest)>,
    last_oddness: u32,
}

impl Windows {
    pub fn new() -> Self {
        Self {
            pool: Pool::new(KEPT_ODD, KEPT_USUAL).with_gaps(),
            buckets: vec![Bucket::default(); 1 << BUCKET_BITS],
            waiting: None,
            last_oddness: 0,
        }
    }

    pub(super) fn add(&mut self, start: Micros, end: Micros, recent: &Recent, stacks: &Stacks) {
        let (mut digest, mut samples) = (Digest::default(), 0);
        recent.parts(start, end, &mut |part| {
            samples += u32::from(part.is_running());
            digest.add(part);
        });
        // A window that is mostly paused, or beyond the end, would look odd for want of samples.
        let full = match recent.counts_events {
            true => samples >= 16,
            false => digest.running() * 4 >= (end - start) * 3,
        };
        if full {
            let oddness = self.oddness(&digest, end - start, stacks);
            self.offer_waiting(oddness);
            self.waiting = Some((start, end, oddness.max(self.last_oddness), digest));
            self.last_oddness = oddness;
        }
    }

    pub fn finish(&mut self) {
        self.offer_waiting(0);
        self.pool.narrow_draw();
    }

    fn offer_waiting(&mut self, next_oddness: u32) {
        if let Some((start, end, oddness, digest)) = self.waiting.take() {
            self.pool
                .offer(start, end, oddness.max(next_oddness), digest);
        }
    }

    fn oddness(&mut self, digest: &Digest, length: Micros, stacks: &Stacks) -> u32 {
        let running = digest.running().max(1);
        for (number, part) in (1..).zip(&digest.parts) {
            // Waits are sampled more coarsely, so they count for half.
            let whole = if part.is_running() {
                running
            } else {
                2 * length
            };
            let share = (part.amount.min(whole) * u64::from(WHOLE) / whole) as u32;
            let mut count = |site: u32| {
                let hash = (site ^ part.owner.0.rotate_left(21)).wrapping_mul(0x9e37_79b1);
                let bucket = &mut self.buckets[(hash >> (32 - BUCKET_BITS)) as usize];
                if bucket.last_part != number {
                    (bucket.last_part, bucket.share) = (number, WHOLE.min(bucket.share + share));
                }
            };
            count(0);
            let (mut id, mut mask) = (part.stack, !(LEAF_BLOCK - 1));
            for _ in 0..MOST_FRAMES {
                if id == StackId::EMPTY {
                    break;
                }
                let stack = stacks.get(id);
                count(stack.frame.offset & mask ^ stack.frame.module.0.rotate_left(26));
                (id, mask) = (stack.callers, !0);
            }
        }
        let (is_first, mut oddness) = (self.waiting.is_none(), 0);
        for bucket in &mut self.buckets {
            let mean = if is_first {
                bucket.share * MEMORY
            } else {
                bucket.mean
            };
            let [last, second, third] = bucket.recent;
            let lasting = u32::from(last.min(second).min(third));
            let rise = bucket.share.saturating_sub(lasting.max(mean / MEMORY));
            let fall = lasting.saturating_sub(bucket.share.max(mean / MEMORY));
            oddness = oddness.max(rise).max(fall);
            *bucket = Bucket {
                mean: mean - mean / MEMORY + bucket.share,
                recent: [bucket.share as u16, last, second],
                ..Bucket::default()
            };
        }
        oddness
    }
}
