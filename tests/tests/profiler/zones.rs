//! The zone in each sample: `ZONES`, running times, and `FOCUS` and `HIDE` on a zone.

use std::sync::LazyLock;

use hieronymus_tests::{Built, Folded, Guest, Run, Sim, with_library_header};
use serde_json::Value;

static ZONED: LazyLock<Built> = LazyLock::new(|| {
    let guest = Guest::new("zoned").file("hostile/hostile.h");
    with_library_header(guest.file("hostile/zoned.c")).build()
});

const SPRITES: &str = "zone`sprites level.lua:7";

fn profile(sim: Sim, scene: &str, arguments: &str) -> Run {
    let sim = sim.install(&ZONED).args("profile to=z.rec");
    let sim = sim.args(arguments).arg(&format!("run=zoned {scene}"));
    sim.run().success()
}

fn on_pc(run: &Run, arguments: &str) -> Run {
    run.drawer.host(arguments.split(' '))
}

fn json(run: &Run, options: &str) -> Value {
    let run = on_pc(run, format!("report z.rec --format json {options}").trim());
    serde_json::from_str(&run.success().stdout).unwrap()
}

fn folded(run: &Run, options: &str) -> Folded {
    let arguments = format!("report z.rec --format folded --zones {options}");
    on_pc(run, arguments.trim()).success().folded()
}

/// The row of the zone with this name.
fn zone<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut rows = report["tables"]["zones"].as_array().unwrap().iter();
    let row = rows.find(|row| row["zone"].as_array().unwrap().last().unwrap() == name);
    row.unwrap_or_else(|| panic!("no zone {name} in {report}"))
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    let found = value.as_f64().unwrap_or(f64::NAN);
    assert!(
        (found - expected).abs() <= 0.012 + expected / 10.0,
        "{value}, not {expected}"
    );
}

#[test]
fn each_zone_has_its_running_time_with_every_source() {
    for (source, machine) in [("monitor", "x5000"), ("timer", "sam460"), ("stack", "g3")] {
        let arguments = format!("source={source} zones format=json");
        let run = profile(Sim::new().machine(machine), "game 100", &arguments);
        assert_eq!(
            on_pc(&run, "report z.rec --zones --format json").stdout,
            run.stdout
        );
        let report = json(&run, "");
        for (name, total, own) in [
            ("frame", 1.1, 0.1),
            ("physics", 0.2, 0.2),
            ("render", 0.8, 0.3),
            ("sprites level.lua:7", 0.5, 0.5),
            ("vsync", 0.0, 0.0),
        ] {
            // The stack source has no PC, but it does have the zone.
            assert_near(&zone(&report, name)["running"], total);
            assert_near(&zone(&report, name)["running_self"], own);
        }
        assert!(zone(&report, "vsync")["total"].as_f64().unwrap() > 0.5);
    }
}

#[test]
fn zones_stand_under_the_task_and_change_nothing_else() {
    let run = profile(Sim::new(), "game 100", "zones")
        .prints("Zones of zoned")
        .prints("  zone`frame\n");
    let stacks = folded(&run, "");
    let line = format!("zoned;zone`frame;zone`render;{SPRITES};zoned`_start;");
    assert!(
        on_pc(&run, "export z.rec --format folded --zones")
            .stdout
            .contains(&line)
    );
    let zoned = stacks.task("zoned");
    assert_near(&zoned.total_share("zone`physics").into(), 2.0 / 12.0);
    assert_near(&zoned.total_share("zone`frame").into(), 11.0 / 12.0);
    assert_eq!(
        zoned.total_share(SPRITES) > 0.4,
        zoned.total_share("zoned`blit") > 0.4
    );

    let (with, without) = (json(&run, "--zones"), json(&run, "--tree"));
    for table in ["tasks", "modules", "functions", "zones"] {
        assert_eq!(with["tables"][table], without["tables"][table]);
    }
    assert!(!without["tables"]["tree"].to_string().contains("physics"));

    let drawn = on_pc(&run, "export z.rec --format flamegraph --zones").success();
    assert!(drawn.stdout.contains("zone`physics ("));
    let firefox = on_pc(&run, "export z.rec --format firefox --zones").success();
    assert!(firefox.stdout.contains(SPRITES));
    let csv = on_pc(&run, "export z.rec --format csv --zones")
        .success()
        .stdout;
    let first = Vec::from_iter(csv.lines().nth(1).unwrap().split(','));
    assert_eq!(
        first[..3],
        ["frame > render > sprites level.lua:7", "zoned", "blit"]
    );
    assert_near(&first[6].parse::<f64>().unwrap().into(), 0.5);
    assert_eq!(csv.matches(",zoned,crunch,").count(), 4, "{csv}");
    on_pc(&run, "export z.rec --format gmon --zones -o gmon.out").notes("Use pprof.");
}

#[test]
fn focus_and_hide_take_a_zone() {
    let run = profile(Sim::new(), "game 100", "count=dos.library/Delay");
    let total = |options: &str| json(&run, options)["run"]["total"].clone();
    assert_near(&total("--focus render"), 0.8);
    assert_near(&total("--focus sprites"), 0.5);
    assert_near(&total("--focus ZONE/(physics|sprites#?)"), 0.7);
    assert_near(&total("--focus zone/"), 1.1);
    // A function comes before a zone.
    assert_near(&total("--focus (blit|physics)"), 0.5);

    let hidden = folded(&run, "--hide render");
    assert_eq!(hidden.total_share("zone`render"), 0.0);
    assert_eq!(
        hidden.total_share(SPRITES),
        folded(&run, "").total_share(SPRITES)
    );

    let report = json(&run, "--focus frame");
    assert!(report["tables"].get("calls").is_none(), "{report}");
    assert!(report["notes"].to_string().contains("counts_have_no_zones"));
    on_pc(&run, "report z.rec --focus zone/never")
        .returns(5)
        .notes("physics");
}

#[test]
fn waiting_is_in_the_zone_that_waits() {
    let run = profile(Sim::new(), "game 100", "waits");
    let waiting = folded(&run, "--state waiting");
    assert!(waiting.task("zoned").total_share("zone`vsync") > 0.95);
    let elapsed = zone(&json(&run, ""), "vsync")["total"].as_f64().unwrap();
    assert_near(
        &json(&run, "--focus vsync --state all")["run"]["total"],
        elapsed,
    );
}

#[test]
fn a_range_and_the_flight_recorder_have_the_zones_of_their_own_time() {
    let run = profile(Sim::new(), "game", "duration=6.1 last=1");
    for options in ["", "--from 0.3 --until 0.7"] {
        let report = json(&run, options);
        let sprites = zone(&report, "sprites level.lua:7");
        assert_near(&sprites["running"], sprites["total"].as_f64().unwrap());
    }
    assert!(folded(&run, "").task("zoned").total_share(SPRITES) > 0.35);
    assert_eq!(folded(&run, "").total_share("zone`?zone"), 0.0);
}

#[test]
fn a_profiler_that_starts_late_finds_the_zones() {
    let sim = Sim::new()
        .install(&ZONED)
        .start("zoned game")
        .option("--profiler-at", 0.5);
    let run = sim
        .args("profile duration=1 zones format=folded")
        .run()
        .success();
    assert_near(
        &run.folded().task("zoned").total_share("zone`frame").into(),
        11.0 / 12.0,
    );
}

#[test]
fn what_samples_cannot_tell_is_unknown() {
    let timer = || Sim::new().machine("sam460");
    let report = json(&profile(timer(), "forbidden 50", ""), "");
    assert_near(&zone(&report, "alone")["running"], 0.5);

    let run = profile(timer(), "mixed 50", "");
    assert_eq!(zone(&json(&run, ""), "first")["running"], Value::Null);
    assert!(folded(&run, "").task("zoned").total_share("zone`?zone") > 0.9);
    let report = json(&profile(Sim::new(), "mixed 50", ""), "");
    assert_near(&zone(&report, "first")["running"], 0.25);

    let report = json(&profile(Sim::new(), "paused 1", ""), "");
    assert_eq!(zone(&report, "unseen")["running"], Value::Null);

    let report = json(&profile(Sim::new(), "twice 1", ""), "");
    assert_near(&zone(&report, "inner")["running"], 0.6);
    assert_eq!(zone(&report, "outer")["running"], Value::Null);

    let report = json(
        &profile(Sim::new().machine("g4"), "game 20", "event=instructions"),
        "",
    );
    assert_eq!(zone(&report, "physics")["running"], Value::Null);
    profile(Sim::new(), "plain 100", "zones").prints("No sample was in a zone.");
}

#[test]
fn zones_that_have_gone_are_in_no_later_sample() {
    for machine in ["x5000", "sam460"] {
        let run = profile(
            Sim::new().machine(machine),
            "churn 30",
            "waits samples=3000",
        );
        let stacks = folded(&run, "--state running");
        assert!(stacks.task("leaver").total_share("zone`left open") > 0.5);
        assert!(stacks.task("stranger").total() > 200);
        let lines = on_pc(&run, "report z.rec --format folded --zones").stdout;
        let is_wrong = |it: &&str| {
            it.contains("zone`")
                && (it.contains("blit") || it.contains("?zone") && !it.contains("?forbid"))
        };
        assert_eq!(lines.lines().find(is_wrong), None);
        assert_near(&json(&run, "--focus deeper")["run"]["total"], 0.06);
    }
}

#[test]
fn a_zone_that_a_command_has_abandoned_is_not_the_next_ones() {
    for head_start in [0.0, 0.4] {
        let sim = Sim::new().install(&ZONED).file("other", ZONED.bytes());
        let sim = sim
            .start("zoned script")
            .option("--profiler-at", head_start);
        let run = sim.args("profile duration=1 to=z.rec").run().success();
        let lines = on_pc(&run, "report z.rec --format folded --zones").stdout;
        assert!(lines.contains("blit"), "{lines}");
        assert!(
            !lines
                .lines()
                .any(|it| it.contains("abandoned") && it.contains("blit")),
            "{lines}"
        );
        let report = json(&run, "");
        for row in report["tables"]["zones"].as_array().into_iter().flatten() {
            assert!(row["total"].as_f64().unwrap() < 0.15, "{row}");
        }
    }
}

#[test]
fn a_program_that_ends_soon_after_the_start_keeps_its_zones() {
    let source = r#"#include "amiga.h"
        #include <hieronymus.h>
        int main(void) {
            HieroOpen(IExec);
            for (int i = 0; i < 15; i++) { HIERO_BEGIN("step"), burn(100000), HIERO_END(); IDOS->Delay(1); }
            return 0;
        }"#;
    let brief = with_library_header(Guest::c("brief", source)).build();
    let sim = Sim::new().install(&brief).start("brief");
    let sim = sim.option("--profiler-at", 0.2);
    let run = sim.args("profile duration=0.5 to=z.rec").run().success();
    assert_eq!(zone(&json(&run, ""), "step")["task"], "brief");
}
