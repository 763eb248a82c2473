//! `MEMORY`: its tables and findings, and `MEASURE`.

use std::collections::VecDeque;

use hieronymus_recording::*;
use hieronymus_report::{Figure, Format, Options, RenderError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::ledger::{ALL_FREE, Block, Ledger};
use crate::script::{Recording, Script, assert_rows, words};

const INTERVAL: Micros = 250_000;
const MALLOC: &str = "newlib.library`malloc";
const ALLOC_VEC: &str = "kernel`AllocVecTags";
const OBJECT: &str = "kernel`AllocSysObjectTags";

/// A program whose allocations are followed.
struct Game {
    script: Script,
    ledger: Ledger,
    task: TaskId,
}

impl Game {
    fn new() -> Self {
        let mut script = Script::new();
        let (task, ledger) = (script.program("game"), Ledger::default());
        let mut game = Self {
            script,
            ledger,
            task,
        };
        game.end_interval();
        game
    }

    fn allocate(&mut self, callers: &str, function: &str, bytes: u64) -> Block {
        let allocator = match function {
            MALLOC => Allocator::CLibrary,
            OBJECT => Allocator::Object,
            _ => Allocator::Exec,
        };
        let stack = self.script.stack(&format!("{callers} > {function}"), 0);
        self.ledger.allocate(self.task, stack, allocator, bytes)
    }

    fn free(&mut self, block: Block) {
        self.ledger.free(block, false);
    }

    fn end_interval(&mut self) {
        let event = self.ledger.end_interval(self.script.now);
        self.script.events.push(event);
    }

    /// Works until the next interval ends.
    fn tick(&mut self) {
        let rest = INTERVAL - self.script.now % INTERVAL;
        self.script.run(self.task, "main > work", rest);
        self.end_interval();
    }

    fn exit(mut self, given_back: &[Block]) -> Recording {
        given_back.iter().for_each(|&it| self.ledger.free(it, true));
        self.ledger.next.ended.push(self.task);
        self.tick();
        self.script.finish()
    }
}

/// Two levels of a second each. The first keeps a texture until the second has begun.
fn levels() -> Recording {
    let mut game = Game::new();
    let font = game.allocate("main > load_font > newlib.library`strdup", MALLOC, 300);
    let texture = game.allocate("main > load_level > xmalloc", MALLOC, 50_000);
    let mut left = vec![font];
    for quarter in 0..8 {
        let scratch = game.allocate("main > draw > xmalloc", MALLOC, 1000 + 100 * (quarter % 4));
        game.free(scratch);
        left.push(game.allocate("main > update > spawn > xmalloc", MALLOC, 64));
        if quarter == 4 {
            game.free(texture);
            game.allocate("main > play_sound", ALLOC_VEC, 4096);
            game.allocate("main > play_sound", OBJECT, 0);
        }
        game.tick();
    }
    game.exit(&left)
}

/// These members of the one row of `memory` that has this function among its callers.
fn row(json: &Value, caller: &str, function: &str, members: &str) -> Value {
    let rows = json["tables"]["memory"].as_array().unwrap().iter();
    let has_it = |row: &&Value| row["callers"].as_array().unwrap().contains(&json!(caller));
    let rows = Vec::from_iter(rows.filter(has_it).filter(|it| it["function"] == function));
    assert_eq!(rows.len(), 1, "{caller} in {:#}", json["tables"]["memory"]);
    members.split(' ').map(|id| rows[0][id].clone()).collect()
}

fn kinds(recording: &Recording) -> Vec<String> {
    let json = recording.json(|_| {});
    let findings = json["findings"].as_array().unwrap().iter();
    findings
        .map(|it| it["kind"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_table_has_a_row_for_each_stack() {
    let json = levels().json(|_| {});
    let all = "allocations allocated peak left blocks given_back lost lost_blocks";
    // The peak is in the fifth quarter, just before the sound: 300 + 50,000 + 4 * 64 + 1,300.
    for (caller, function, figures) in [
        (
            "load_font",
            "malloc",
            json!([1, 300, 300, 300, 1, 300, 0, 0]),
        ),
        (
            "load_level",
            "malloc",
            json!([1, 50_000, 50_000, 0, 0, 0, 0, 0]),
        ),
        ("draw", "malloc", json!([8, 9200, 1300, 0, 0, 0, 0, 0])),
        ("spawn", "malloc", json!([8, 512, 192, 512, 8, 512, 0, 0])),
        (
            "play_sound",
            "AllocVecTags",
            json!([1, 4096, 0, 4096, 1, 0, 4096, 1]),
        ),
        (
            "play_sound",
            "AllocSysObjectTags",
            json!([1, null, null, null, 1, null, null, 1]),
        ),
    ] {
        assert_eq!(row(&json, caller, function, all), figures, "{caller}");
    }
    assert_eq!(
        row(&json, "spawn", "malloc", "module callers"),
        json!(["newlib.library", ["xmalloc", "spawn", "update", "main"]])
    );
    let run = &json["run"]["memory"];
    let header = ["peak", "left", "lost", "free_at_start", "free_at_end"].map(|id| &run[id]);
    assert_eq!(header, [51_792, 4908, 4096, ALL_FREE, ALL_FREE - 4096]);
}

#[test]
fn text_goes_by_owner() {
    insta::assert_snapshot!(levels().report(|_| {}));
}

#[test]
fn a_range_has_what_was_allocated_in_it_and_is_still_held() {
    let (recording, figures) = (levels(), "allocations peak left lost");
    let first = recording.json(|it| it.until = Some(1_000_000));
    assert_eq!(
        row(&first, "load_level", "malloc", figures),
        json!([1, 50_000, 50_000, 0])
    );
    assert_eq!(
        row(&first, "spawn", "malloc", figures),
        json!([4, 192, 256, 0])
    );
    let second = recording.json(|it| (it.from, it.until) = (Some(1_000_000), Some(2_000_000)));
    // The texture is of the first level, and part of the second one's peak.
    assert_eq!(
        row(&second, "load_level", "malloc", figures),
        json!([0, 50_000, 0, 0])
    );
    assert_eq!(
        row(&second, "spawn", "malloc", figures),
        json!([4, 256, 256, 0])
    );
    assert_eq!(
        row(&second, "play_sound", "AllocVecTags", figures),
        json!([1, 0, 4096, 0])
    );
    assert_eq!(second["run"]["memory"]["free_at_start"], ALL_FREE - 50_556);
}

#[test]
fn hide_and_focus_apply() {
    let report =
        levels().report(|it| (it.hide, it.focus) = (Some("xmalloc".into()), Some("update".into())));
    assert_rows(
        &report,
        &["8 512 192 512 8 spawn (malloc)", "< update < main"],
    );
    assert!(
        !report.contains("draw") && !report.contains("play_sound"),
        "{report}"
    );
}

#[test]
fn what_another_task_frees_later_is_not_lost() {
    let mut game = Game::new();
    let message = game.allocate("main > send", ALLOC_VEC, 100);
    game.ledger.next.ended.push(game.task);
    game.tick();
    game.free(message);
    game.tick();
    let json = game.script.finish().json(|it| it.until = Some(INTERVAL));
    assert_eq!(
        row(&json, "send", "AllocVecTags", "left lost"),
        json!([100, 0])
    );
}

/// A block is allocated in the first quarter, and freed in the third, in which the program ends.
fn with_fault(fault: impl Fn(&mut Vec<Event>, usize)) -> Value {
    let mut game = Game::new();
    let block = game.allocate("main > load", ALLOC_VEC, 100);
    game.tick();
    game.tick();
    game.free(block);
    game.tick();
    let mut events = game.exit(&[]).0;
    let has_free = |it: &Event| matches!(it, Event::Memory(it) if !it.freed.is_empty());
    let at = events.iter().position(has_free).unwrap();
    fault(&mut events, at);
    Recording(events).json(|_| {})
}

#[test]
fn a_lost_free_makes_no_leak() {
    let change = |change: fn(&mut Memory)| {
        with_fault(|events, at| match &mut events[at] {
            Event::Memory(memory) => change(memory),
            _ => unreachable!(),
        })
    };
    let cut_off = with_fault(|events, at| {
        let names = Vec::from_iter(events.extract_if(at.., |it| matches!(it, Event::Names(_))));
        events.splice(at.., names);
    });
    let stopped = change(|it| {
        (it.freed, it.ended) = (vec![], vec![TaskId(0)]);
        (it.until, it.stop) = (it.from, Some(MemoryStop::RingFull));
    });
    for (json, cause) in [
        (with_fault(|events, at| drop(events.remove(at))), "damaged"),
        (change(|it| it.freed[0].age = 9), "damaged"),
        (change(|it| it.freed[0].site = SiteId(1)), "damaged"),
        (cut_off, "cut off"),
        (stopped, "Forbid()"),
    ] {
        assert_eq!(
            row(&json, "load", "AllocVecTags", "left lost"),
            json!([100, 0])
        );
        assert_eq!(json["findings"], json!([]));
        assert_eq!(json["spans"]["memory"]["until"], 0.5);
        assert_eq!(json["run"]["memory"]["complete"], false);
        let mut notes = json["notes"].as_array().unwrap().iter();
        let note = notes.find(|it| it["kind"] == "memory_ended").unwrap();
        let text = note["text"].as_str().unwrap();
        assert!(
            text.contains("as of 0.50 s") && text.contains(cause),
            "{text}"
        );
    }
    assert_eq!(with_fault(|_, _| {})["run"]["memory"]["complete"], true);
}

/// After these, a quarter has only one sample, which saves much time.
const SAMPLED_QUARTERS: u64 = 8;

/// A run of so many quarters, in each of which `step` is given its number and the blocks that it has put by.
fn course(quarters: u64, mut step: impl FnMut(&mut Game, u64, &mut VecDeque<Block>)) -> Recording {
    let (mut game, mut blocks) = (Game::new(), VecDeque::new());
    game.allocate("main > load", MALLOC, 2_000_000);
    for quarter in 0..quarters {
        step(&mut game, quarter, &mut blocks);
        if quarter >= SAMPLED_QUARTERS {
            game.script.skip(INTERVAL - 1000);
        }
        game.tick();
    }
    game.script.finish()
}

const LENGTHS: [u64; 8] = [14, 17, 24, 31, 40, 66, 100, 240];

#[test]
fn growth_is_found_at_twice_its_threshold_and_not_at_half() {
    for quarters in LENGTHS {
        let leak = |bytes| {
            course(quarters, |game, _, blocks| {
                // A far larger block from the same place lives for a while.
                blocks.pop_front().into_iter().for_each(|it| game.free(it));
                let size = 50_000 + game.script.random(200);
                blocks.push_back(game.allocate("main > spawn > xmalloc", MALLOC, size));
                game.allocate("main > spawn > xmalloc", MALLOC, bytes);
            })
        };
        assert_eq!(kinds(&leak(128)), [""; 0], "{quarters}");
        let json = leak(512).json(|_| {});
        let text = json["findings"][0]["text"].as_str().unwrap_or_default();
        assert!(
            text.contains("by 2048 bytes a second") && text.contains("< xmalloc < spawn < main:"),
            "{quarters}: {text}"
        );
        assert_eq!(json["findings"][0]["seconds"], Value::Null);
    }
}

#[test]
fn other_kinds_of_growth_are_found() {
    for quarters in LENGTHS {
        let by_realloc = course(quarters, |game, quarter, blocks| {
            blocks.pop_front().into_iter().for_each(|it| game.free(it));
            blocks.push_back(game.allocate("main > append", MALLOC, 1000 * quarter));
        });
        assert!(
            words(&by_realloc.report(|_| {})).contains("by 4000 bytes a second"),
            "{quarters}"
        );
        let objects = course(quarters, |game, _, _| {
            _ = game.allocate("main > ask", OBJECT, 0)
        });
        assert!(words(&objects.report(|_| {})).contains("objects pile up, by 4 a second"));
    }
    let by_level = course(240, |game, quarter, _| {
        if quarter % 24 == 0 {
            game.allocate("main > next_level", MALLOC, 100_000);
        }
    });
    assert_eq!(kinds(&by_level), ["memory_growth"]);
}

#[test]
fn caches_collectors_and_loading_are_no_leaks() {
    for quarters in LENGTHS {
        let mut runs = Vec::new();
        for percent in [10, 30, 50, 70, 80] {
            let full = quarters * percent / 100;
            runs.push(course(quarters, |game, quarter, _| {
                if quarter < full {
                    game.allocate("main > cache", MALLOC, 10_000);
                }
            }));
            // The oldest entry makes room for each new one.
            runs.push(course(quarters, |game, quarter, blocks| {
                blocks.push_back(game.allocate("main > cache", MALLOC, 10_000));
                if quarter >= full {
                    game.free(blocks.pop_front().unwrap());
                }
            }));
        }
        for period in 2..quarters * 2 / 3 {
            runs.push(course(quarters, |game, quarter, blocks| {
                if quarter % period == 0 {
                    blocks.drain(..).for_each(|it| game.free(it));
                }
                blocks.push_back(game.allocate("main > new_object", MALLOC, 10_000));
            }));
        }
        // One function's entries slowly take the place of another's.
        runs.push(course(quarters, |game, quarter, blocks| {
            for _ in 0..quarters * u64::from(quarter == 0) {
                blocks.push_back(game.allocate("main > preload", MALLOC, 10_000));
            }
            game.free(blocks.pop_front().unwrap());
            game.allocate("main > reload", MALLOC, 10_000);
        }));
        // All that has been built up is freed in the end.
        runs.push(course(quarters, |game, quarter, blocks| {
            blocks.push_back(game.allocate("main > parse", MALLOC, 10_000));
            if quarter + 1 == quarters {
                blocks.drain(..).for_each(|it| game.free(it));
            }
        }));
        for (index, run) in runs.iter().enumerate() {
            assert_eq!(kinds(run), [""; 0], "run {index} of {quarters} quarters");
        }
    }
}

#[test]
fn growth_is_judged_until_the_program_ends() {
    let recording = course(60, |game, quarter, blocks| match quarter {
        ..20 => blocks.push_back(game.allocate("main > spawn", MALLOC, 1000)),
        20 => {
            blocks.drain(..).for_each(|it| game.ledger.free(it, true));
            game.ledger.next.ended.push(game.task);
        }
        _ => {}
    });
    assert_eq!(kinds(&recording), ["memory_growth"]);
}

#[test]
fn what_a_library_keeps_is_no_finding() {
    let mut game = Game::new();
    game.allocate("main > dos.library`Open", ALLOC_VEC, 1000);
    assert_eq!(kinds(&game.exit(&[])), [""; 0]);
}

/// In each quarter, so many milliseconds go to allocating, as many to freeing, and 100 to our stubs.
fn churning(millis: Micros, is_short_lived: bool) -> Recording {
    course(8, |game, quarter, blocks| {
        for _ in 0..300 {
            blocks.push_back(game.allocate("main > draw > make_span", MALLOC, 1));
        }
        if is_short_lived || quarter == 7 {
            blocks.drain(..).for_each(|it| game.free(it));
        }
        for (stack, time) in [
            ("main > draw > make_span > newlib.library`malloc", millis),
            ("main > draw > newlib.library`free", millis),
            (
                "main > draw > make_span > newlib.library`malloc > ?`?counting",
                50,
            ),
            ("main > draw > newlib.library`free > ?`?counting", 40),
            ("main > draw > newlib.library`free > ?`?disable", 10),
        ] {
            game.script.run(game.task, stack, time * 1000);
        }
    })
}

#[test]
fn short_lived_blocks_are_found_by_their_time_without_our_stubs() {
    let is_found = |it: &Recording| kinds(it).contains(&"short_lived".into());
    assert!(!is_found(&churning(3, true)) && !is_found(&churning(15, false)));
    let report = words(&churning(15, true).report(|_| {}));
    let fact =
        "2400 short-lived blocks in newlib.library`malloc < make_span < draw < main takes 12.0%";
    assert!(report.contains(fact), "{report}");
}

#[test]
fn a_measure_takes_the_place_of_time() {
    let recording = levels();
    let folded = |figure| recording.folded(|it| it.measure = Some(figure));
    assert_eq!(
        folded(Figure::Left),
        [
            "game;game`main;game`load_font 300",
            "game;game`main;game`play_sound 4096",
            "game;game`main;game`update;game`spawn;game`xmalloc 512",
        ]
    );
    let sum = |figure| -> u64 {
        let weight = |line: &String| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        folded(figure).iter().map(weight).sum()
    };
    let others = [Figure::Peak, Figure::Allocated, Figure::Allocations];
    assert_eq!(others.map(sum), [51_792, 64_108, 20]);
    insta::assert_snapshot!(recording.report(|it| {
        (it.measure, it.tree, it.lines) = (Some(Figure::Left), true, true);
        it.callers = Some("xmalloc".into());
    }));
    let json = recording.json(|it| it.measure = Some(Figure::Peak));
    assert_eq!(
        json["tables"]["functions"][0],
        json!({"module": "game", "function": "xmalloc", "self": 51_492, "total": 51_492, "file": null})
    );
    assert_eq!(
        [&json["run"]["unit"], &json["run"]["measure"]],
        ["bytes", "peak"]
    );
    assert_eq!(json["tables"]["tasks"][0]["running"], Value::Null);
}

#[test]
fn an_allocator_that_is_named_stays_on_the_stack() {
    let recording = levels();
    let report = recording
        .report(|it| (it.measure, it.callers) = (Some(Figure::Left), Some("malloc".into())));
    assert_rows(
        &report,
        &["10.4% 512 xmalloc", "6.1% 300 newlib.library`strdup"],
    );
    let folded =
        recording.folded(|it| (it.measure, it.focus) = (Some(Figure::Left), Some("strdup".into())));
    assert_eq!(
        folded,
        ["game;game`main;game`load_font;newlib.library`strdup 300"]
    );
}

#[test]
fn a_measure_needs_memory_and_may_find_nothing() {
    let left = |it: &mut Options| it.measure = Some(Figure::Left);
    let Err(RenderError::BadOption(text)) = crate::views::game().finish().try_report(left) else {
        panic!("no error");
    };
    assert!(
        text.starts_with("MEASURE=left needs a run with MEMORY"),
        "{text}"
    );
    let clean = Game::new().exit(&[]);
    assert!(clean.report(left).contains("allocated no memory"));
    assert_eq!(clean.folded(left), [""; 0]);
}

/// Mostly small, but sometimes absurd.
fn number() -> impl Strategy<Value = u64> {
    prop_oneof![60 => 0..2_u64, 6 => 0..3_000_000_u64, 1 => Just(1 << 52), 1 => any::<u64>()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_intervals_give_a_report(all in prop::collection::vec(prop::array::uniform10(number()), 0..40), view in 0..10_usize) {
        let mut game = Game::new();
        game.allocate("main", MALLOC, 10);
        game.allocate("main", OBJECT, 0);
        game.tick();
        for (number, [a, b, c, d, e, f, g, h, i, j]) in (2..).zip(all) {
            let site = SiteId(a as u32 % 2 + (a >> 60) as u32);
            game.script.events.push(Event::Memory(Box::new(Memory {
                number,
                from: b,
                until: (u64::from(number) * INTERVAL).saturating_add(c),
                allocated: vec![Allocated { site, blocks: d, bytes: e }],
                freed: vec![Freed { site, age: (f % 3 + (f >> 60)) as u32, blocks: g, bytes: h, is_given_back: i == 0 }],
                peak: vec![HeldChange { site, bytes: j as i64 }],
                ended: vec![TaskId(i as u32); usize::from(b == 1)],
                ..Memory::default()
            })));
        }
        game.script.finish().report(|options| {
            options.measure = Figure::MEASURES[view / 2].1;
            (options.format, options.from) = [(Format::Json, None), (Format::Text, Some(100))][view % 2];
        });
    }
}
