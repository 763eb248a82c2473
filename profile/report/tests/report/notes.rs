//! Every note, where it applies and where it nearly does.

use hieronymus_recording::*;
use hieronymus_report::Options;

use crate::script::{IDLE, Recording, Script, words};

/// The report, or the reason why there is none.
fn text(recording: &Recording, options: impl FnOnce(&mut Options)) -> String {
    words(&(recording.try_report(options)).unwrap_or_else(|error| error.to_string()))
}

/// `make` gives a run to which the note applies, or one to which it nearly does.
#[track_caller]
fn only_where_due(note: &str, options: fn(&mut Options), make: impl Fn(bool) -> Script) {
    for applies in [true, false] {
        let text = text(&make(applies).finish(), options);
        assert_eq!(text.contains(note), applies, "`{note}` in: {text}");
    }
}

/// A second of `game` in `stack`.
fn busy(stack: &str, change: impl FnOnce(&mut Run)) -> Script {
    let mut script = Script::with(change);
    let game = script.program("game");
    script.run(game, stack, 1_000_000);
    script
}

fn plain() -> Script {
    busy("main", |_| {})
}

const GAME: TaskId = TaskId(0);
const USUAL: fn(&mut Options) = |_| {};
const LINES: fn(&mut Options) = |options| options.lines = true;

#[test]
fn a_sound_run_has_only_the_note_on_its_error() {
    assert_eq!(text(&plain().finish(), USUAL).matches("Note").count(), 1);
}

#[test]
fn notes_on_the_source() {
    only_where_due("cannot see the running function", USUAL, |applies| {
        let source = if applies {
            Source::Stack
        } else {
            Source::Timer
        };
        busy("main", |run| run.source = source)
    });
    only_where_due("as under QEMU", LINES, |applies| {
        busy("main", |run| {
            (run.source, run.block_aligned) = (Source::Timer, applies)
        })
    });
    only_where_due("start of the recording is missing", USUAL, |applies| {
        let mut script = plain();
        script.events.drain(..usize::from(applies));
        script
    });
    only_where_due("took no callers", USUAL, |applies| {
        busy("main", |run| run.depth = u32::from(!applies))
    });
    only_where_due("50.0% was under Forbid().", USUAL, |applies| {
        let (mut script, mut flags) = (plain(), SampleFlags::empty());
        flags.set(SampleFlags::FORBID, applies);
        script.run_with(GAME, "main", 1_000_000, 1, flags);
        script
    });
    for (note, stack) in [
        (
            "is ?forbid: the timer source cannot see",
            "main > ?`?forbid",
        ),
        ("is ?disable: no source can see", "main > ?`?disable"),
    ] {
        only_where_due(note, USUAL, |applies| {
            busy(if applies { stack } else { "main" }, |_| {})
        });
    }
}

#[test]
fn notes_on_the_samplers_counts() {
    type Change = fn(&mut Status, bool);
    let cases: [(&str, Change); 3] = [
        ("rate was lowered to 999", |status, applies| {
            status.rate = 1000 - u32::from(applies)
        }),
        // A note needs 1% of the 4,000 slots.
        ("passed with no sample", |status, applies| {
            status.missed = if applies { 41 } else { 39 }
        }),
        ("came faster than", |status, applies| {
            status.lost = if applies { 41 } else { 39 }
        }),
    ];
    for (note, change) in cases {
        only_where_due(note, USUAL, |applies| {
            let mut script = plain();
            script.run(GAME, "main", 3_000_000);
            change(&mut script.status, applies);
            script
        });
    }
    only_where_due("1 events were malformed", USUAL, |applies| {
        let mut script = plain();
        script.events.push(Event::Sample(Sample {
            time: script.now,
            task: GAME,
            stack: StackId(if applies { 1000 } else { 1 }),
            weight: 1,
            flags: SampleFlags::empty(),
        }));
        script
    });
}

/// Whatever is missing may all belong to one row: here a fifth of the run.
#[test]
fn every_kind_of_loss_widens_the_error() {
    let error = |change: fn(&mut Script)| {
        let mut script = plain();
        change(&mut script);
        let text = text(&script.finish(), USUAL);
        let points = text.split("right to within ").nth(1).unwrap();
        points.split(' ').next().unwrap().to_owned()
    };
    assert_eq!(error(|_| {}), "3.1");
    assert_eq!(error(|script| script.status.missed = 250), "23.1");
    assert_eq!(error(|script| script.status.ticks += 250), "23.1");
    let lose = |script: &mut Script| (script.status.ticks, script.status.lost) = (1250, 250);
    assert_eq!(error(lose), "23.1");
}

/// The sampler goes on counting while a program pauses the recording, but not while the user does.
#[test]
fn a_pause_changes_neither_the_rate_nor_the_error() {
    for ticks_go_on in [true, false] {
        let mut script = plain();
        script.mark(MarkKind::Pause);
        script.skip(500_000);
        script.status.ticks += if ticks_go_on { 500 } else { 0 };
        script.mark(MarkKind::Resume);
        script.run(GAME, "main", 1_000_000);
        let text = text(&script.finish(), USUAL);
        for part in [
            "2.00 s at 1000.0 samples a second",
            "within 2.2 points",
            "own cost was 0.8%",
            "paused for 0.50 s",
        ] {
            assert!(text.contains(part), "`{part}` in: {text}");
        }
    }
}

#[test]
fn notes_on_stacks_need_a_share_of_one_percent() {
    for (note, reason) in [
        ("Raise DEPTH", "cut"),
        ("memory was short", "merged"),
        ("could not be followed", "bad-stack"),
        ("damaged part", "lost"),
        ("DOS does not track", "untracked"),
        ("68k code", "68k"),
    ] {
        only_where_due(note, USUAL, |applies| {
            let mut script = plain();
            script.run(GAME, "main", 3_000_000);
            let time = if applies { 43_000 } else { 38_000 };
            script.run(GAME, &format!("?`?{reason} > draw"), time);
            script
        });
    }
}

#[test]
fn depth_is_to_be_raised_only_while_it_can_be() {
    for (note, due, near) in [
        ("Raise DEPTH", 999, 1000),
        ("the most that can be taken", 1000, 999),
    ] {
        only_where_due(note, USUAL, |applies| {
            busy("?`?cut > draw", |run| {
                run.depth = if applies { due } else { near }
            })
        });
    }
}

/// A run in which a library has this source of names and this problem.
fn named(module: &str, source: NameSource, problem: Option<NameProblem>) -> Script {
    let mut script = busy(&format!("{module}`work"), |_| {});
    script.names[0].source = source;
    script.names[0].problems.extend(problem);
    script
}

#[test]
fn each_problem_with_names_has_its_own_note_and_no_other() {
    type Problem = fn(String) -> NameProblem;
    let cases: [(&str, Problem); 10] = [
        ("Could not open", NameProblem::NotFound),
        ("No symbols in", NameProblem::Stripped),
        ("another build", NameProblem::OtherBuild),
        ("Could not read all", NameProblem::Damaged),
        ("Compile with -g", NameProblem::NoLines),
        ("go by their slots", NameProblem::NoInterface),
        ("Not enough memory", NameProblem::OutOfMemory),
        ("a fault of its own", NameProblem::Bug),
        ("is compressed", NameProblem::Compressed),
        ("was split off", NameProblem::NoDebugFile),
    ];
    for (due, problem) in cases {
        let source = match due {
            "No symbols in" => NameSource::Code,
            _ => NameSource::SymbolTable,
        };
        let script = named("game", source, Some(problem("game".into())));
        let text = text(&script.finish(), LINES);
        for (note, _) in cases {
            assert_eq!(text.contains(note), note == due, "`{note}` in: {text}");
        }
    }
}

#[test]
fn advice_on_lines_is_given_only_where_it_can_help() {
    let no_lines = |module: &str, source| {
        named(module, source, Some(NameProblem::NoLines(module.into()))).finish()
    };
    let advises = |recording, options| text(&recording, options).contains("-g");
    assert!(advises(no_lines("game", NameSource::SymbolTable), LINES));
    assert!(!advises(no_lines("game", NameSource::SymbolTable), USUAL));
    assert!(!advises(no_lines("game", NameSource::Code), LINES));
    for module in ["hieronymus.library", "kernel"] {
        assert!(!advises(no_lines(module, NameSource::SymbolTable), LINES));
    }
}

#[test]
fn notes_on_names_that_are_missing_or_guessed() {
    only_where_due("Only public functions", USUAL, |applies| {
        let source = [NameSource::DebugFile, NameSource::Interfaces][usize::from(applies)];
        named("z.library", source, None)
    });
    only_where_due("name marked (guess)", USUAL, |applies| {
        let mut script = named("z.library", NameSource::Interfaces, None);
        let kind = [FunctionKind::Public, FunctionKind::Guess][usize::from(applies)];
        script.names[0].functions[0].kind = kind;
        script
    });
    // A module that no kept sample is in needs no names.
    let only_game = |options: &mut Options| options.task = Some("game".into());
    only_where_due("has no names for z.library", only_game, |applies| {
        let mut script = plain();
        let other = script.program("other");
        script.run(if applies { GAME } else { other }, "z.library`f", 20_000);
        script.names.pop();
        script
    });
    only_where_due("Only public functions", USUAL, |applies| {
        let mut script = plain();
        script.run(GAME, "z.library`f", if applies { 13_000 } else { 8000 });
        script
    });
    let hide = |options: &mut Options| options.hide = Some("draw".into());
    only_where_due("nothing is hidden", hide, |applies| {
        busy(if applies { "main" } else { "main > draw" }, |_| {})
    });
}

#[test]
fn waits_is_advised_only_where_the_cpu_was_not_the_limit() {
    let with_idle = |millis: u64, change: fn(&mut Run)| {
        let mut script = busy("main", change);
        let idle = script.role("idle.task", TaskRole::Idle);
        script.run(idle, IDLE, millis * 1000);
        script
    };
    only_where_due("CPU was mostly idle", USUAL, |applies| {
        with_idle(if applies { 3100 } else { 2900 }, |_| {})
    });
    only_where_due("To see what it waits for", USUAL, |applies| {
        let millis = if applies { 1100 } else { 900 };
        with_idle(millis, |run| run.command = "game".into())
    });
    let only_game = |options: &mut Options| options.binary = Some("game".into());
    only_where_due("Unless it began late", only_game, |applies| {
        with_idle(if applies { 1100 } else { 900 }, |_| {})
    });
    only_where_due("To see what it waits for", USUAL, |applies| {
        let mut script = Script::with(|run| run.command = "game".into());
        let (_, idle) = (script.program("game"), script.role("idle", TaskRole::Idle));
        for _ in 0..50 {
            script.run(GAME, "main", 4000);
            script.run(idle, IDLE, if applies { 96_000 } else { 16_000 });
            script.mark(MarkKind::FrameEnd(GAME));
        }
        script
    });
    for change in [
        |run: &mut Run| run.waits = true,
        |run: &mut Run| run.unit = Unit::Event("cycles".into()),
    ] {
        let text = text(&with_idle(9000, change).finish(), only_game);
        assert!(!text.contains("add WAITS"), "{text}");
    }
}

/// `game` shares the CPU with a busy task of this priority.
fn beside(priority: i8, waits: bool) -> Script {
    let mut script = busy("main", |run| run.waits = waits);
    let other = script.task(Task {
        name: "other".into(),
        priority,
        ..Task::default()
    });
    script.run(other, "other`main", 1_000_000);
    script
}

#[test]
fn times_that_sampling_lengthens_say_so() {
    let note = "puts game behind the other busy tasks of priority 0 (other)";
    only_where_due(note, USUAL, |applies| {
        let mut script = beside(i8::from(!applies), false);
        script.events.push(Event::Zone(Box::new(Zone {
            task: GAME,
            path: vec!["draw".into()],
            calls: 1,
            ..Zone::default()
        })));
        script
    });
    only_where_due(note, USUAL, |applies| {
        let mut script = beside(i8::from(!applies), false);
        for _ in 0..10 {
            script.run(GAME, "main", 20_000);
            script.mark(MarkKind::FrameEnd(GAME));
        }
        script
    });
    only_where_due(note, USUAL, |applies| {
        let mut script = beside(i8::from(!applies), true);
        script.heavy(GAME, "main", 100_000, SampleFlags::READY);
        script
    });
    // Shares are not affected.
    assert!(!text(&beside(0, false).finish(), USUAL).contains("too long"));
}

#[test]
fn an_empty_report_names_its_real_cause() {
    let why = |change: fn(&mut Script), options| {
        let mut script = Script::new();
        change(&mut script);
        text(&script.finish(), options)
    };
    let only_game = |options: &mut Options| options.binary = Some("game".into());
    assert!(why(|_| {}, USUAL).contains("Sample for longer"));
    let damaged = why(|script| script.status.ticks = 5000, USUAL);
    assert!(damaged.contains("text mode") && !damaged.contains("longer"));

    let elsewhere = |script: &mut Script| {
        let other = script.program("other");
        script.run(other, "other`main", 10_000);
    };
    assert!(why(elsewhere, only_game).contains("These ran: other"));
    let mut brief = Script::with(|run| run.command = "Work:game fast".into());
    elsewhere(&mut brief);
    let brief = text(&brief.finish(), only_game);
    assert!(brief.contains("If it ends at once") && !brief.contains("never"));
}

#[test]
fn a_program_is_not_taken_to_wait_before_it_began_or_after_it_ended() {
    let only_game = |options: &mut Options| options.binary = Some("game".into());
    only_where_due("game ran for only 25.0% of", only_game, |applies| {
        let mut script = Script::new();
        let (_, idle) = (script.program("game"), script.role("idle", TaskRole::Idle));
        script.run(idle, IDLE, 1_000_000);
        script.mark(MarkKind::TaskStart(GAME));
        script.run(GAME, "main", 1_000_000);
        script.run(idle, IDLE, if applies { 3_000_000 } else { 0 });
        script.mark(MarkKind::TaskEnd(GAME));
        script.run(idle, IDLE, 2_000_000);
        script
    });
}

#[test]
fn the_error_of_a_total_has_the_cut_stacks_that_it_may_lack() {
    for stack in ["?`?cut > walk", "start > ?`?caller > walk"] {
        let mut script = plain();
        script.run(GAME, stack, 500_000);
        let report = script.finish().json(|_| {});
        let error = |name: &str| {
            let mut rows = report["tables"]["functions"].as_array().unwrap().iter();
            rows.find(|row| row["function"] == name).unwrap()["total_error"]
                .as_f64()
                .unwrap()
        };
        assert!((0.5..0.55).contains(&error("main")) && error("walk") < 0.05);
    }
}
