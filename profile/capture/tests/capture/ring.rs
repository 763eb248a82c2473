use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;

use hieronymus_capture::{Ending, Record, Registers, Ring, RingSize, Tick, Word};

/// Writes a record whose words all follow from its time. Returns its chain's length, and whether
/// the consumer is to be woken.
pub fn produce<W: Word + Default>(
    ring: &Ring<W>,
    time: u32,
    frames: usize,
) -> Option<(usize, bool)> {
    let tick = Tick {
        time: time.into(),
        weight: time + 1,
        ..Tick::default()
    };
    let record = ring.room()?.write(tick, Registers::default(), |chain| {
        let words = chain.iter().take(frames).zip(time..);
        let length = words.map(|(word, value)| word.set(value)).count();
        (
            length,
            if length < frames {
                Ending::Cut
            } else {
                Ending::Whole
            },
        )
    });
    Some((record.chain.len(), ring.commit(record)))
}

/// Checks a record's words, and returns its time and its chain's length.
pub fn check<W: Word>(record: Record<W>) -> (u32, usize) {
    let tick = record.tick();
    assert_eq!(u64::from(tick.weight), tick.time + 1);
    assert!((record.chain.iter().zip(tick.time as u32..)).all(|(word, value)| word.get() == value));
    (tick.time as u32, record.chain.len())
}

fn memory(size: RingSize) -> Vec<AtomicU32> {
    (0..size.words()).map(|_| AtomicU32::new(0)).collect()
}

#[test]
fn two_rings_give_every_record_once_whole_and_in_order_of_time() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let depth = random.u32(..40);
        let size = RingSize::new(random.u32(..600), Record::words_for(depth));
        let memories = [memory(size), memory(size)];
        let rings = memories.each_ref().map(|memory| Ring::new(memory, size));
        let mut expected = VecDeque::new();
        for time in 0..2000 {
            let written = produce(&rings[random.usize(..2)], time, random.usize(..50));
            assert!(written.is_some() || !expected.is_empty());
            expected.extend(written.map(|(length, _)| (time, length)));
            if random.u8(..30) == 0 {
                let latest = time.saturating_sub(random.u32(..3));
                Ring::drain_both(rings.each_ref(), latest.into(), |record| {
                    assert!(record.time() <= latest.into());
                    assert_eq!(Some(check(record)), expected.pop_front());
                });
                assert!(expected.front().is_none_or(|next| next.0 > latest));
            }
        }
    }
}

#[test]
fn short_of_room_a_deep_sample_loses_frames_and_is_lost_no_sooner_than_a_flat_one() {
    let size = RingSize::new(32 * 1024, Record::words_for(1000));
    let memory = memory(size);
    let ring = Ring::new(&memory, size);
    let written = (0..).map_while(|time| produce(&ring, time, [500, 4][time as usize % 2]));
    let written = Vec::from_iter(written);
    // The second half is all short records, and the first has 60 or so.
    let short = 16 * 1024 / (Record::HEAD_WORDS + 4);
    assert!(written.len() > short + 50, "{}", written.len());
    assert_eq!(produce(&ring, 0, 0), None);
    let first_wake = written.iter().position(|&(_, wakes)| wakes).unwrap();
    let first_cut = written
        .iter()
        .step_by(2)
        .position(|&(length, _)| length < 500);
    assert!(first_wake + 20 < 2 * first_cut.unwrap());
}
