use hieronymus_capture::{EventPeriod, Pace, Ratio, Schedule};

const SECOND: u32 = 25_000_000;

fn schedule(now: u32, slot: u32, cost: u32) -> Schedule {
    Schedule::new(now, Pace::new(SECOND, slot, cost), Ratio::new(1, 1))
}

#[test]
fn every_slot_has_a_sample_or_is_counted_as_missed_also_when_the_time_base_wraps() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let slot = SECOND / random.u32(10..=20_000);
        let (cost, start) = (random.u32(..slot / 4), random.u32(..));
        let mut schedule = schedule(start, slot, cost);
        let (mut elapsed, mut slots) = (0_u64, 0);
        for _ in 0..2000 {
            let now = start.wrapping_add(elapsed as u32);
            let delay = schedule.next(now, |late| slots += u64::from(late.missed));
            assert!((1..SECOND).contains(&delay), "seed {seed}: {delay}");
            (elapsed, slots) = (elapsed + u64::from(delay), slots + 1);
            assert!(
                (elapsed / u64::from(slot)).abs_diff(slots) <= 5,
                "seed {seed}"
            );
            // Now and then, interrupts are off for up to three seconds.
            elapsed += u64::from(if random.u8(..) == 0 {
                random.u32(..3 * SECOND)
            } else {
                0
            });
        }
    }
}

#[test]
fn a_loop_in_step_with_the_slots_is_sampled_evenly() {
    const SLOT: u32 = SECOND / 1000;
    for cost in [0, SLOT / 100] {
        let (mut schedule, mut now, mut tenths) = (schedule(0, SLOT, cost), 0, [0_u32; 10]);
        for _ in 0..50_000 {
            now += schedule.next(now, |late| assert_eq!(late.missed, 0));
            tenths[(now % SLOT / (SLOT / 10)) as usize] += 1;
        }
        assert!(
            tenths.iter().all(|count| count.abs_diff(5000) < 250),
            "{tenths:?}"
        );
    }
}

#[test]
fn samples_that_take_longer_than_their_slots_leave_time_for_others() {
    const SLOT: u32 = 1000;
    let (mut schedule, mut now, mut others) = (schedule(0, SLOT, 0), 0, 0);
    for _ in 0..1000 {
        let delay = schedule.next(now, |_| ());
        (now, others) = (now + delay + 3 * SLOT, others + delay);
    }
    assert!(others > now / 3, "{others} of {now}");
}

#[test]
fn an_events_period_is_steered_to_the_rate_however_frequent_the_event() {
    const SLOT: u32 = SECOND / 1000;
    for events_a_slot in [30, 1000, 100_000, 2_000_000] {
        let (mut period, mut now) = (EventPeriod::new(0, Pace::new(SECOND, SLOT, 0)), 0);
        let mut sample = || {
            now += (u64::from(period.next(now)) * u64::from(SLOT) / events_a_slot) as u32;
            now
        };
        let times = Vec::from_iter((0..5200).map(|_| sample()));
        let slots = (times[5199] - times[199]) / SLOT;
        assert!(slots.abs_diff(5000) < 250, "{slots} at {events_a_slot}");
    }
}
