//! Which stretches of time were the profiler's.

use hieronymus_capture::{Moment, OwnTime};

#[test]
fn a_stretch_counts_only_if_no_other_program_can_have_run_in_it() {
    // Whether it began with a call that may sleep, its switches, and its runs of the sampler task.
    for (may_sleep, switches, sampler_wakes, is_ours) in [
        (false, 0, 0, true),
        (true, 0, 0, true),
        // One of our tasks hands over to another, or preempts it.
        (true, 1, 0, true),
        (false, 1, 0, true),
        (false, 6, 3, true),
        (false, 2, 0, false),
        (false, 8, 3, false),
        (true, 2, 0, false),
        // Ours, the sampler task, another program, the sampler task, ours.
        (true, 4, 2, false),
    ] {
        let (own, start) = (OwnTime::default(), u32::MAX - 1);
        own.add(Moment {
            time_base: 1000,
            switches: start,
            sampler_wakes: start,
            may_sleep,
        });
        own.add(Moment {
            time_base: 1300,
            switches: start.wrapping_add(switches),
            sampler_wakes: start.wrapping_add(sampler_wakes),
            may_sleep: false,
        });
        let expected = if is_ours { (300, 1000) } else { (0, 1300) };
        let case = (may_sleep, switches, sampler_wakes);
        assert_eq!((own.busy(), own.others_ran_until()), expected, "{case:?}");
    }
}
