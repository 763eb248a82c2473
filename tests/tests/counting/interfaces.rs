//! Interfaces that are made, or written over, while calls are counted.

use hieronymus_tests::{Built, Guest, Sim};

use crate::functions::counts;
use crate::guests::{library, machine, prose};

fn user(name: &str, body: &str) -> Built {
    let source =
        format!("#include \"probe.h\"\nint main(int argc, char **argv) {{ {body} return 0; }}");
    Guest::c(name, &source).file("counting/probe.h").build()
}

/// Calls a `...Tags` function of the slot at `position`, with one tag.
const CALL_TAGS: &str = r#"
    APTR call_tags(APTR self, APTR a, APTR b, int c, int position);
    __asm__(".pushsection .text.call_tags, \"ax\"; call_tags: stwu 1,-32(1); mflr 0; stw 0,36(1); lis 0,0x8000; stw 0,8(1);"
            "li 0,640; stw 0,12(1); li 0,0; stw 0,16(1); lwzx 0,3,7; mtctr 0; bctrl;"
            "lwz 0,36(1); mtlr 0; addi 1,1,32; blr; .popsection");"#;

#[test]
fn a_clone_that_is_made_during_the_delay_or_by_get_interface_tags_is_counted() {
    let body = r#"APTR plain = open_interface("ogles2.library", 1), base = ((struct Interface *)plain)->Data.LibBase;
        APTR tagged = call_tags(IExec, base, "main", 1, (char *)&(IExec->GetInterface) - (char *)IExec + 4);
        call_next(plain, 5000), IDOS->Delay(30), call_next(plain, 9000), call_next(tagged, 700);"#;
    let sim = machine().install(&library("ogles2.library", "-DCLONED"));
    let sim = sim.install(&user("gl", &format!("{CALL_TAGS} {body}")));
    let run = sim
        .args("profile run=gl delay=0.3 count=ogles2.library format=json")
        .run()
        .success();
    assert_eq!(Vec::from_iter(counts(&run).into_values()), [9700], "{run}");
}

#[test]
fn minigls_contexts_are_counted_and_end_frames_whether_or_not_it_lists_their_like() {
    let body = r#"APTR minigl = open_interface("minigl.library", 2);
        if (argc > 1 && IS(argv[1], "list")) return METHOD(minigl, 2)(minigl), close_interface(minigl), 0;
        APTR first = (APTR)METHOD(minigl, 0)(minigl, TAGS(0x80000000, 640)), second = call_tags(minigl, 0, 0, 0, 80);
        for (int frame = 0; frame < 60; frame++)
            METHOD(first, 18)(first), METHOD(second, 18)(second), METHOD(second, 235)(second);
        METHOD(first, 1)(first), METHOD(second, 1)(second), close_interface(minigl);"#;
    let minigl = Guest::new("minigl.library")
        .file("counting/minigl.c")
        .library()
        .build();
    let gl = user("gl", &format!("{CALL_TAGS} {body}"));
    for start in ["gl list", "gl"] {
        let sim = Sim::new()
            .install(&minigl)
            .install(&gl)
            .start(start)
            .option("--profiler-at", 0.1);
        let run = sim
            .args("profile run=gl count=minigl.library frame=auto to=a.rec")
            .run()
            .success();
        assert!(
            prose(&run).contains("each call of minigl.library/MGLWaitGL"),
            "{run}"
        );
        assert!(!run.stdout.contains("too low"), "{run}");
        let run = run.prints("): 59, at ");
        let counts = counts(&run.drawer.host(["report", "a.rec", "--format", "json"]));
        assert_eq!(
            [
                "GLBegin",
                "CreateContext",
                "CreateContextTags",
                "DeleteContext"
            ]
            .map(|it| counts[it]),
            [120, 1, 1, 2]
        );
    }
}

fn with_clib4() -> Sim {
    let clib4 = Guest::new("clib4.library")
        .file("counting/clib4.c")
        .flags("-fno-builtin -fno-ipa-icf");
    let body = r#"APTR clib4 = open_interface("clib4.library", 2);
        for (int round = 0; round < number(argv[1]); round++) call_next(clib4, 3000), IDOS->Delay(1);
        close_interface(clib4);"#;
    (Sim::new().install(&clib4.library().split_debug().build()))
        .install(&user("port", body))
        .install(&user("other", body))
}

#[test]
fn clib4_keeps_its_stubs_when_another_program_starts_and_is_named_by_its_debug_file() {
    for (start, is_doubtful) in [("other 0", false), ("other 1@0.3", true)] {
        let sim = with_clib4()
            .start(start)
            .stats()
            .arg("profile")
            .arg("run=port 30");
        let run = sim
            .args("count=clib4.library/#?strlen format=json")
            .run()
            .success();
        assert_eq!(counts(&run)["fast_strlen"], 90_000, "{run}");
        assert_eq!(run.stdout.contains("too low"), is_doubtful, "{run}");
    }
}

#[test]
fn clib4_is_not_opened_in_our_process() {
    let drawer = with_clib4().arg("help").run().drawer;
    let sim = drawer
        .sim()
        .option("--truth-timeline", drawer.path("timeline").display());
    sim.args("profile count=clib4.library")
        .arg("run=port 2")
        .run()
        .success();
    let timeline = drawer.read("timeline");
    let lines = Vec::from_iter(str::from_utf8(&timeline).unwrap().lines());
    let ours = lines
        .iter()
        .find(|it| it.ends_with(" profiler hieronymus"))
        .unwrap();
    let lowered = format!("priority {} -9", ours.split(' ').nth(1).unwrap());
    assert!(lines.iter().any(|it| it.ends_with(" -9")) && !lines.contains(&lowered.as_str()));
}
