//! Which recorded intervals of calls and zones a range takes.

use hieronymus_catalogs::English;
use hieronymus_recording::*;
use hieronymus_report::{Bound, Options, Profile, RangeFinder};

use crate::script::{Recording, Script};

const MILLI: Micros = 1000;

/// Intervals of these lengths in milliseconds. Each has a counted call for every millisecond, and
/// one call of a zone that fills it. The program runs in `work` all the time.
fn intervals(lengths: &[u64]) -> Recording {
    let mut script = Script::new();
    let (task, stack) = (script.program("game"), script.stack("main;work", 0));
    script.events.push(Event::Counting(Box::new(Counting {
        count: "some.library".into(),
        ..Counting::default()
    })));
    let mut names = vec![ZoneName {
        task,
        name: "step".into(),
        ..ZoneName::default()
    }];
    for &length in lengths {
        let from = script.now;
        script.run(task, "main;work", length * MILLI);
        let (until, nanos) = (script.now, length * 1_000_000);
        script.events.push(Event::Calls(Box::new(Calls {
            from,
            until,
            counts: vec![CallCount {
                function: CountedId(0),
                task,
                stack,
                calls: length,
            }],
            ..Calls::default()
        })));
        script.events.push(Event::Zones(Box::new(Zones {
            from,
            until,
            names: std::mem::take(&mut names),
            times: vec![ZoneTimes {
                calls: 1,
                total_nanos: nanos,
                whole: CallTimes::of_one(nanos),
                ..ZoneTimes::default()
            }],
            ..Zones::default()
        })));
    }
    script.finish()
}

fn between(recording: &Recording, from: Micros, until: Micros) -> Profile {
    recording.profile(&Options {
        from: Some(from),
        until: Some(until),
        ..Options::default()
    })
}

#[test]
fn a_range_moves_to_the_nearest_ends_and_is_never_left_empty() {
    let recording = intervals(&[250, 10, 240, 250]);
    for (range, span, extremes) in [
        (0..750, 0..750, [10, 250]),
        (250..260, 250..260, [10, 10]),
        (100..600, 0..500, [10, 250]),
        (130..700, 250..750, [10, 250]),
        (270..280, 260..500, [240, 240]),
        (490..550, 500..750, [250, 250]),
    ] {
        let profile = between(&recording, range.start * MILLI, range.end * MILLI);
        let (length, span) = (span.end - span.start, span.start * MILLI..span.end * MILLI);
        assert_eq!(
            [profile.counts().span(), profile.zone_span()],
            [span.clone(), span]
        );
        assert_eq!(profile.counts().calls[0].calls, length);
        assert_eq!(profile.counts().elapsed, length * MILLI);
        let zone = &profile.zones()[0];
        assert_eq!(zone.total_nanos, length * 1_000_000);
        assert_eq!(
            [zone.min_nanos, zone.max_nanos],
            extremes.map(|it| Some(it * 1_000_000))
        );
    }
    assert_eq!(between(&recording, 800 * MILLI, 900 * MILLI).zones(), []);
}

#[test]
fn the_samples_beside_the_counts_are_those_of_the_span() {
    let mut random = Script::new();
    let recording = intervals(&Vec::from_iter((0..12).map(|_| 1 + random.random(250))));
    let end = recording.profile(&Options::default()).elapsed();
    for _ in 0..200 {
        let from = random.random(end);
        let profile = between(&recording, from, from + 1 + random.random(end));
        let span = profile.counts().span();
        let [added, removed] = profile.span_edges().map(|rows| rows.len() as u64);
        let truth = between(&recording, span.start, span.end).samples();
        assert_eq!(
            profile.samples() + added - removed,
            truth,
            "{from} {span:?}"
        );
    }
}

#[test]
fn a_call_that_straddles_intervals_is_timed_only_by_a_range_that_holds_all_of_it() {
    let mut recording = intervals(&[100, 100, 100]);
    let mut zones = Vec::from_iter(recording.0.iter_mut().filter_map(|event| match event {
        Event::Zones(zones) => Some(&mut zones.times[0]),
        _ => None,
    }));
    (zones[1].calls, zones[1].whole) = (0, CallTimes::default());
    let (began, nanos) = (100 * MILLI, 200_000_000);
    (zones[2].whole, zones[2].straddling) = (zones[1].whole, Some(StraddlingCall { began, nanos }));
    for (from, longest) in [(0, Some(nanos)), (100, Some(nanos)), (200, None)] {
        let zones = between(&recording, from * MILLI, 300 * MILLI).zones();
        assert_eq!(zones[0].max_nanos, longest);
        assert_eq!(zones[0].min_nanos.is_some(), longest.is_some());
    }
}

#[test]
fn a_minus_sign_counts_from_the_end() {
    let mut script = Script::new();
    let game = script.program("game");
    for _ in 0..10_000 {
        script.run(game, "main", MILLI);
        let (task, text) = (None, "tick".into());
        script.mark(MarkKind::Label { task, text });
    }
    let recording = script.finish();
    for (from, until, millis) in [
        ("-3", "", (Some(7000), None)),
        (" -30", "-1", (Some(0), Some(9000))),
        ("-7", "tick", (Some(3000), Some(3001))),
    ] {
        let seconds = |text: &str| Some(text.parse::<u64>().ok()? * 1000 * MILLI);
        let bound = |text: &str| (!text.is_empty()).then(|| Bound::parse(text.into(), &seconds));
        let mut finder = RangeFinder::new(bound(from), bound(until));
        assert!(finder.needs_marks());
        recording.0.iter().for_each(|event| finder.add(event));
        let micros = |millis: Option<u64>| millis.map(|it| it * MILLI);
        assert_eq!(
            finder.finish(&English).ok(),
            Some((micros(millis.0), micros(millis.1)))
        );
    }
    assert_eq!(
        Bound::parse("-x".into(), &|_| None),
        Bound::Mark("-x".into())
    );
}
