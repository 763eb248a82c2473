use hieronymus_capture::Budget;

/// The rate after each second, where the profiler took these percentages of them.
fn rates(percentages: &[u64]) -> Vec<u32> {
    let (mut budget, mut cost) = (Budget::new(1000), 0);
    let rate = |(second, percent): (u64, &u64)| {
        cost += percent * 10_000;
        budget.check(second * 1_000_000, cost);
        budget.rate()
    };
    (1..).zip(percentages).map(rate).collect()
}

#[test]
fn only_a_lasting_or_a_very_high_cost_lowers_the_rate() {
    assert_eq!(rates(&[40, 10, 40, 25, 25]), [1000; 5]);
    assert_eq!(rates(&[30, 30, 30, 30]), [1000, 500, 500, 250]);
    assert_eq!(rates(&[60, 10]), [500, 500]);
    assert_eq!(rates(&[100; 10])[9], 15);
}

#[test]
fn a_source_starts_at_the_highest_rate_that_costs_at_most_a_quarter() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let (asked, nanos) = (random.u32(10..=20_000), random.u32(..1_000_000));
        let mut budget = Budget::new(asked);
        budget.expect(nanos);
        let cost = |stride: u32| u64::from(asked / stride) * u64::from(nanos);
        assert!(cost(budget.stride) <= 250_000_000);
        assert!(budget.stride == 1 || cost(budget.stride / 2) > 250_000_000);
    }
}

#[test]
fn beside_zones_the_usual_rate_may_take_only_a_twelfth() {
    for (asked, nanos, rate) in [
        (1000, 80_000, 1000),
        (1000, 120_000, 500),
        (2000, 120_000, 2000),
    ] {
        let mut budget = Budget::new(asked);
        assert_eq!(budget.spare_zones(nanos), rate != asked);
        assert_eq!(budget.rate(), rate);
    }
}
