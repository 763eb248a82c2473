//! The library's warnings about zones reach the profiler's report.

use hieronymus_tests::{Guest, Sim, with_library_header};

/// The report on a program that does `body` with the library open.
fn report(body: &str) -> serde_json::Value {
    let source = format!(
        r#"#include "amiga.h"
        #include "hieronymus.h"
        NOINLINE int ender(void) {{ HIERO_END(); IDOS->Delay(20); return 0; }}
        NOINLINE int beginner(void) {{ HIERO_BEGIN("job"); IDOS->Delay(20); return 0; }}
        void thread(int (*start)(void)) {{
            CHECK(IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)start, NP_Name, (uint32)"thread")));
        }}
        int main(void) {{
            HieroOpen(IExec);
            HIERO_BEGIN("first"); burn(200000); HIERO_END();
            {body}
            IDOS->Delay(2);
            HieroClose(IExec);
            return 0;
        }}"#
    );
    let guest = with_library_header(Guest::c("p", &source)).build();
    let sim = Sim::new().option("--mips", 20).install(&guest);
    let run = sim
        .args("profile run=p duration=1 format=json to=p.rec")
        .run()
        .success();
    let on_pc = run.drawer.host(["report", "p.rec", "--format", "json"]);
    assert_eq!(on_pc.stdout, run.stdout);
    serde_json::from_str(&run.stdout).unwrap()
}

/// The first sentence of each note on the program's use of zones.
fn notes(body: &str) -> Vec<String> {
    let report = report(body);
    let notes = report["notes"].as_array().unwrap().iter();
    // That the collector has lengthened a zone is no fault of the program's.
    let is_fault = |kind: &str| kind.starts_with("zones_") && kind != "zones_lengthened";
    let on_zones = notes.filter(|it| is_fault(it["kind"].as_str().unwrap()));
    let first_sentence = |text: &str| text.split(". ").next().unwrap().to_owned();
    (on_zones.map(|it| first_sentence(it["text"].as_str().unwrap()))).collect()
}

#[test]
fn a_zone_that_another_task_ends_is_noted_for_both() {
    assert_eq!(
        notes(r#"HIERO_BEGIN("job"); thread(ender); IDOS->Delay(30);"#),
        [
            "Zones still open when p ended or closed the library: 1",
            "Ends of zones without a beginning in thread: 1"
        ]
    );
}

#[test]
fn a_zone_that_is_only_under_way_is_no_fault_unless_its_task_has_ended() {
    assert!(notes(r#"HIERO_BEGIN("long"); IDOS->Delay(100); HIERO_END();"#).is_empty());
    assert_eq!(
        notes("thread(beginner); IDOS->Delay(100);"),
        ["Zones still open when thread ended or closed the library: 1"]
    );
}

#[test]
fn calls_past_the_limits_are_counted_whatever_the_program_resets() {
    let body = r#"for (int i = 0; i < 70; i++) HIERO_BEGIN("deep");
        for (int i = 0; i < 72; i++) HIERO_END();
        HieroResetZones();"#;
    assert_eq!(
        notes(body),
        [
            "Ends of zones without a beginning in p: 2",
            "Calls of zones past the limits in p, counted in the zone around them: 6"
        ]
    );
}

#[test]
fn a_zone_that_is_left_open_ends_with_its_task() {
    let report = report("thread(beginner); IDOS->Delay(100);");
    let mut zones = report["tables"]["zones"].as_array().unwrap().iter();
    let job = zones.find(|zone| zone["task"] == "thread").unwrap();
    assert!((job["total"].as_f64().unwrap() - 0.4).abs() < 0.03, "{job}");
}

#[test]
fn time_that_was_reported_is_not_taken_from_the_next_interval() {
    // The program loses the CPU across the end of the first interval, as a rule on the library's slow
    // path. Each head start moves the place.
    let source = r#"#include "amiga.h"
        #include "hieronymus.h"
        volatile int has_had_turn;
        int hog(void) { IDOS->Delay(2); burn(7000000); has_had_turn = 1; IDOS->Delay(100); return 0; }
        int main(int argc, char **argv) {
            HieroOpen(IExec);
            HIERO_BEGIN("all");
            CHECK(IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)hog, NP_Priority, 1)));
            burn(number(argv[1]));
            while (!has_had_turn) {
                HieroBeginZoneCopy("a name that takes long to copy and to compare, on the slow path");
                HIERO_END();
            }
            for (;;) burn(100000);
        }"#;
    let guest = with_library_header(Guest::c("p", source)).build();
    for head_start in [100, 500] {
        let sim = Sim::new().option("--mips", 20).install(&guest);
        let run = sim
            .args("profile duration=0.8 to=p.rec")
            .arg(&format!("run=p {head_start}"))
            .run()
            .success();
        let range = "report p.rec --format json --from 0.5 --until 0.75";
        let report = run.drawer.host(range.split(' ')).success();
        let report: serde_json::Value = serde_json::from_str(&report.stdout).unwrap();
        let total = report["tables"]["zones"][0]["total"].as_f64().unwrap();
        assert!(total > 0.24, "{total}");
    }
}
