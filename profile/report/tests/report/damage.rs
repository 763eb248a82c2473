//! Recordings that have been through a file, that are damaged, or that make no sense.

use std::collections::{BTreeMap, BTreeSet};

use hieronymus_recording::*;
use hieronymus_report::{Format, Inlining, Options, Resolved};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::script::{Recording, Script};
use crate::views::game;

#[test]
fn a_file_reports_what_the_live_run_did() {
    let live = game().finish();
    let (saved, warnings) = Recording::decode(&live.encode());
    assert_eq!(warnings, []);
    assert_eq!(saved.report(|_| {}), live.report(|_| {}));
}

#[test]
fn losing_the_first_chunk_costs_only_its_samples_and_stacks() {
    let mut bytes = game().finish().encode();
    bytes[60] ^= 1;
    let (saved, warnings) = Recording::decode(&bytes);
    assert!(matches!(warnings[..], [Warning::Damaged { .. }]));
    let report = saved.report(|_| {});
    assert!(
        report.contains("X5000") && report.contains("9750 taken") && report.contains("lost frames"),
        "{report}"
    );
    assert!(
        saved
            .folded(|_| {})
            .contains(&"player;player`_start;player`mix 500".into())
    );
    assert!(
        saved
            .folded(|_| {})
            .contains(&"game;?`?lost;game`main;game`update;game`move(Ship&) 300".into())
    );
}

/// Mostly small, so that events meet, but sometimes at a limit.
fn number() -> impl Strategy<Value = u32> + Clone {
    prop_oneof![20 => 0..6_u32, 1 => Just(u32::MAX), 1 => Just(1 << 16), 1 => any::<u32>()]
}

fn any_event() -> impl Strategy<Value = Event> {
    let time = prop_oneof![30 => 0..4_000_000_u64, 1 => Just(limits::TIME - 1), 1 => any::<u64>()];
    let text = "[a#?(<>`;\u{1b}\u{9b}\n \u{e9}]{0,6}";
    (0..16, [number(), number(), number(), number()], time, text).prop_map(
        |(kind, [a, b, c, d], time, text)| {
            let (task, module) = (TaskId(a), ModuleId(a));
            let mark = |kind| Event::Mark(Mark { time, kind });
            match kind {
                0 => Script::with(|run| {
                    (run.rate, run.waits, run.machine) = (a.clamp(1, 20_000), true, text)
                })
                .events
                .remove(0),
                1 => Event::Task(Box::new(Task {
                    id: task,
                    name: text,
                    parent: Some(TaskId(b)),
                    ..Task::default()
                })),
                2 => Event::Module(Box::new(Module {
                    id: module,
                    path: text,
                    kind: ModuleKind::File,
                    segments: vec![],
                })),
                3 => {
                    let function = |start, kind| Function {
                        start,
                        size: c,
                        kind,
                        name: text.clone(),
                        file: Some(d),
                    };
                    let functions = vec![
                        function(b, FunctionKind::Public),
                        function(c, FunctionKind::Unnamed),
                    ];
                    let inlined = vec![Inlined {
                        offset: d,
                        name: text,
                        call_file: None,
                        call_line: 0,
                    }];
                    let lines = vec![Line {
                        offset: b,
                        file: c,
                        line: d,
                    }];
                    Event::Names(Box::new(Names {
                        module,
                        functions,
                        inlined,
                        lines,
                        ..Names::default()
                    }))
                }
                4..=6 => Event::Stack(Stack {
                    id: StackId(b),
                    callers: StackId(c / 2),
                    frame: Frame { module, offset: d },
                }),
                7 => Event::Status(Box::new(Status {
                    time,
                    ticks: time,
                    missed: !time,
                    own_cost: time,
                    ..Status::default()
                })),
                8 => mark(
                    [MarkKind::Pause, MarkKind::Resume, MarkKind::Resume][b as usize % 3].clone(),
                ),
                9 => mark(MarkKind::FrameEnd(task)),
                10 => mark(MarkKind::Label {
                    task: Some(task),
                    text: text.into(),
                }),
                11 => Event::Zone(Box::new(Zone {
                    task,
                    path: vec![text; b as usize % 3],
                    total_nanos: time,
                    ..Zone::default()
                })),
                _ => {
                    let flags =
                        SampleFlags::from_bits_truncate((time % 64).saturating_sub(32) as u8);
                    Event::Sample(Sample {
                        time,
                        task,
                        stack: StackId(b),
                        weight: c,
                        flags,
                    })
                }
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_events_give_plain_text_or_an_error(events in prop::collection::vec(any_event(), 0..80), view in 0..6) {
        let result = Recording(events).try_report(|options| match view {
            0 => options.format = Format::Folded,
            1 => (options.tree, options.lines, options.spikes) = (true, true, true),
            2 => options.callers = Some("?".into()),
            3 => (options.binary, options.from) = (Some("#?".into()), Some(1000)),
            _ => {}
        });
        let text = result.unwrap_or_else(|error| error.to_string());
        prop_assert!(!text.contains(|character: char| character.is_control() && character != '\n'));
    }

    /// The single pass must agree with naming each stack by itself.
    #[test]
    fn tables_and_folded_stacks_agree_with_the_plain_method(
        stacks in prop::collection::vec((0..2_usize, prop::collection::vec(0..6_usize, 0..7)), 1..40),
    ) {
        const FRAMES: [&str; 6] = ["a", "b", "x.library`P", "x.library`Q", "x.library`?u", "?`?cut"];
        let mut script = Script::new();
        let tasks = [script.program("one"), script.program("two")];
        for (task, frames) in stacks {
            script.run(tasks[task], &frames.iter().map(|&at| FRAMES[at]).collect::<Vec<_>>().join(" > "), 3000);
        }
        let recording = script.finish();
        let profile = recording.profile(&Options::default());
        let resolved = Resolved::new(&profile, &Options::default());
        let (mut shares, mut lines) = (BTreeMap::<_, (u64, u64)>::new(), BTreeMap::<_, u64>::new());
        resolved.visit(&mut |row| {
            let path = resolved.path(row.stack, Inlining::Hidden);
            shares.entry(path[path.len() - 1]).or_default().0 += row.weight;
            BTreeSet::from_iter(&path).into_iter().for_each(|&id| shares.entry(id).or_default().1 += row.weight);
            let frames: Vec<_> = path.iter().map(|&id| resolved.functions.qualified_name(id)).collect();
            *lines.entry(format!("{};{}", profile.task_name(row.task), frames.join(";"))).or_default() += row.weight;
        });
        let table = resolved.shares(Inlining::Hidden).functions;
        prop_assert_eq!(BTreeMap::from_iter(table.iter().map(|share| (share.id, (share.own, share.total)))), shares);
        let lines = BTreeSet::from_iter(lines.iter().map(|(line, weight)| format!("{line} {weight}")));
        prop_assert_eq!(recording.folded(|_| {}), Vec::from_iter(lines));
    }
}
