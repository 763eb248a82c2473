//! `--measure` in every command.

use hieronymus_recording::{Allocator, MarkKind, MemoryStop};
use hieronymus_tests::Drawer;
use serde_json::Value;

use crate::ledger::Ledger;
use crate::readers::read;
use crate::script::{GAME, Script};
use crate::{host, row};

/// Two levels of two seconds. In each quarter of a second `draw` has 10,000 bytes for a moment, and `think`
/// leaks so many bytes: four times as many in the second level. The library's one function stands for `malloc`.
pub fn leaking(bytes: u64) -> Script {
    let (mut script, mut ledger) = (Script::new(), Ledger::default());
    let stacks = ["draw", "think"].map(|it| script.stack(&format!("main;frame;{it}+16;Delay")));
    script.add(ledger.end_interval(0));
    for quarter in 0..16 {
        if quarter == 8 {
            let (task, text) = (None, "level2".into());
            script.mark(MarkKind::Label { task, text });
        }
        let block = ledger.allocate(GAME, stacks[0], Allocator::CLibrary, 10_000);
        ledger.free(block, false);
        if bytes != 0 {
            let size = if quarter < 8 { bytes } else { 4 * bytes };
            ledger.allocate(GAME, stacks[1], Allocator::CLibrary, size);
        }
        script.spend("main;frame;draw", 250);
        let interval = ledger.end_interval(script.time);
        script.add(interval);
    }
    script
}

#[test]
fn every_export_takes_a_measure() {
    let drawer = leaking(100).drawer();
    let export = |format: &str, measure: &str| {
        let command = format!(
            "export run.rec --format {format} --measure {measure} --symbols build -o out.{format}"
        );
        host(&drawer, &command).success().notes("not of time");
        String::from_utf8_lossy(&drawer.read(&format!("out.{format}"))).into_owned()
    };
    assert_eq!(
        export("folded", "left"),
        "game;game`main;game`frame;game`think 4000\n"
    );
    assert!(export("flamegraph", "peak").contains("Held at the peak: 13600 bytes"));
    assert!(export("csv", "allocations").contains("game.c,50.000,50.000,16,16,allocations,,"));

    let firefox: Value = serde_json::from_str(&export("firefox", "allocated")).unwrap();
    let samples = &firefox["threads"][0]["samples"];
    let weights = samples["weight"].as_array().unwrap().iter();
    assert_eq!(weights.filter_map(Value::as_u64).sum::<u64>(), 164_000);
    assert_eq!(samples["weightType"], "bytes");

    export("pprof", "allocated");
    let top = read(&drawer, "go tool pprof -top -unit=B out.pprof");
    assert_eq!(row(&top, "game`think")[0], "4000B");
    export("gmon", "left");
    let flat = read(&drawer, "powerpc-linux-gnu-gprof -b -p build/game out.gmon");
    assert_eq!(row(&flat, "think")[..3], ["100.00", "4000.00", "4000.00"]);
    export("gperftools", "allocations");
    let text = read(&drawer, "google-pprof --text build/game out.gperftools");
    assert_eq!(row(&text, "think")[..2], ["16", "50.0%"]);
}

#[test]
fn annotate_and_lines_put_bytes_at_the_call() {
    let drawer = leaking(100).drawer();
    let options = "--measure left --from level2 --symbols build";
    let listing = host(&drawer, &format!("annotate run.rec think {options}")).success();
    let listing = listing.prints("100.0% self, 100.0% total (3200 bytes)");
    let lines = host(&drawer, &format!("report run.rec --lines {options}")).success();
    let place = lines
        .stdout
        .split_whitespace()
        .find(|it| it.starts_with("game.c:"));
    assert_eq!(
        row(&listing.stdout, place.unwrap())[..2],
        ["100.0%", "100.0%"]
    );
}

#[test]
fn a_measure_that_cannot_apply_says_why() {
    let (plain, clean) = (Script::usual().drawer(), leaking(0).drawer());
    for command in [
        "report run.rec",
        "view run.rec",
        "export run.rec --format folded",
        "annotate run.rec draw",
        "diff run.rec run.rec",
    ] {
        host(&plain, &format!("{command} --measure peak"))
            .returns(10)
            .notes("Add MEMORY");
        host(&plain, &format!("{command} --measure time")).success();
    }
    host(&clean, "export run.rec --format flamegraph --measure left")
        .returns(5)
        .notes("finds 0 bytes");
    host(&clean, "report run.rec --measure peak --callers think")
        .returns(10)
        .notes("finds nothing in");
    host(&clean, "report run.rec --measure peak --state all")
        .returns(10)
        .notes("about time");
}

fn pair(before: &Script, after: &Script) -> Drawer {
    let drawer = after.drawer();
    drawer.write("old.rec", before.bytes());
    drawer
}

#[test]
fn diff_compares_bytes_exactly() {
    let diff = |drawer: &Drawer, options: &str, code| {
        let run = host(
            drawer,
            &format!("diff old.rec run.rec --format json {options}"),
        )
        .returns(code);
        serde_json::from_str::<Value>(&run.stdout).unwrap()
    };
    // As samples, 40 and 80 would differ by little more than chance.
    let grown = pair(&leaking(1), &leaking(2));
    let json = diff(&grown, "--measure left --flamegraph diff.svg", 1);
    let think = &json["tables"]["functions"][0];
    assert_eq!(
        [&think["function"], &think["self_verdict"]],
        ["think", "slower"]
    );
    assert_eq!([&think["self_before"], &think["self"]], [40, 80]);
    assert_eq!(think["self_noise"], 0.8);
    assert_eq!(diff(&grown, "--measure allocations", 0)["verdict"], "same");
    // By time, memory fails no build.
    let owners = &diff(&grown, "", 0)["tables"]["memory_owners"];
    assert_eq!(owners[0]["left_verdict"], "more");

    let (mended, broken) = (
        pair(&leaking(100), &leaking(0)),
        pair(&leaking(0), &leaking(100)),
    );
    assert_eq!(diff(&mended, "--measure left", 0)["verdict"], "faster");
    assert_eq!(diff(&broken, "--measure left", 1)["verdict"], "slower");
    assert_eq!(
        diff(&pair(&leaking(0), &leaking(0)), "--measure left", 0)["verdict"],
        "same"
    );
}

#[test]
fn diff_refuses_memory_that_was_not_followed_to_the_end() {
    let (mut stopped, mut ledger) = (Script::new(), Ledger::default());
    ledger.next.stop = Some(MemoryStop::RingFull);
    let interval = ledger.end_interval(0);
    stopped.add(interval).spend("main;frame;draw", 4000);
    host(
        &pair(&leaking(100), &stopped),
        "diff old.rec run.rec --measure left",
    )
    .returns(10)
    .notes("known only until 0.00 s");
}
