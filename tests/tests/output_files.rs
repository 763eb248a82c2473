//! `TO=` and top's Save never lose a file.

use hieronymus_tests::{Built, Drawer, Guest, Run, with_library_header};

fn program(name: &str, body: &str) -> Built {
    let source = format!("#include \"amiga.h\"\nint main(void) {{ {body} }}");
    Guest::c(name, &source).split_debug().build()
}

fn with_game() -> Drawer {
    let drawer = Drawer::new();
    drawer.install(&program("p", "burn(2000000); return 0;"));
    drawer
}

fn profile(drawer: &Drawer, run: &str, rest: &str) -> Run {
    let sim = drawer.sim().option("--mips", 20).args("profile");
    sim.arg(&format!("run={run}")).args(rest).run()
}

fn files(drawer: &Drawer) -> Vec<(String, Vec<u8>)> {
    let entries = std::fs::read_dir(drawer.root()).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut files = Vec::from_iter(names.map(|name| (name.clone(), drawer.read(&name))));
    files.sort();
    files
}

#[test]
fn programs_inputs_and_consoles_are_refused_before_the_start() {
    let drawer = with_game();
    drawer.write("old68k", b"\0\0\x03\xf3\0\0\0\0");
    drawer.write("level", "data").write("p.map", "a map");
    let before = files(&drawer);
    for (run, rest, message) in [
        ("p", "to=p", "p is a program"),
        ("p", "to=Work:P.DEBUG", "is a program or a debug file"),
        ("p", "to=old68k", "is a program"),
        ("p level", "to=Work:Level", "is also an input"),
        ("p <level", "to=level", "is also an input"),
        ("p", "to=p.map", "is a program or a debug file"),
        ("p", "symbols=level to=level", "is also an input"),
        ("p", "to=*", "is a console"),
        ("p", "to=console:", "is a console"),
        ("p", "to=CON:0/0/640/200/x", "is a console"),
    ] {
        let run = profile(&drawer, run, rest).returns(10).notes(message);
        assert!(!run.stderr.contains("Sampling"), "{run}");
        assert!(files(&drawer) == before, "a file has changed in {run}");
    }
}

#[test]
fn a_recording_is_replaced_and_any_other_file_is_kept() {
    let drawer = with_game();
    drawer.write("notes", "HIERONYMUS notes");
    let run = profile(&drawer, "p", "to=notes").success();
    run.notes("The earlier notes is now notes.old.");
    let first = drawer.read("notes");

    let count = files(&drawer).len();
    let run = profile(&drawer, "p", "to=notes samples=2000").success();
    assert!(!run.stderr.contains("earlier"), "{run}");
    assert_ne!(drawer.read("notes"), first);
    assert_eq!(files(&drawer).len(), count);

    drawer.write("notes", "more");
    profile(&drawer, "p", "to=notes").notes("is now notes.old2.");
    assert_eq!(drawer.read("notes.old"), b"HIERONYMUS notes");
    assert_eq!(drawer.read("notes.old2"), b"more");
}

#[test]
fn a_run_that_fails_to_start_leaves_every_file() {
    let drawer = with_game();
    let needy = r#"return IExec->OpenLibrary("absent.library", 0) ? 0 : 20;"#;
    drawer.install(&program("needy", needy));
    drawer.write("text", "no program");
    profile(&drawer, "p", "to=p.rec").success();
    let before = files(&drawer);
    for (run, rest, code, message) in [
        ("absent", "to=p.rec", 10, "absent"),
        ("text", "to=p.rec", 10, "has failed at its start"),
        ("needy", "to=p.rec", 10, "at its start, with return code 20"),
        ("needy", "to=text", 10, "at its start"),
        ("needy", "to=p.rec delay=1", 10, "return code 20"),
        ("p", "to=p.rec delay=1", 5, "ended"),
        ("p", "to=new.rec delay=1", 5, "ended"),
        ("p", "to=p.rec stream=nonsense", 10, "STREAM"),
    ] {
        let run = profile(&drawer, run, rest).returns(code).notes(message);
        assert!(files(&drawer) == before, "a file has changed in {run}");
    }
}

#[test]
fn a_recording_that_is_cut_off_or_of_no_work_does_not_replace_the_earlier_one() {
    let drawer = with_game();
    drawer.install(&program("asks", "IDOS->Delay(75); return 20;"));
    profile(&drawer, "p", "to=p.rec").success();
    let earlier = drawer.read("p.rec");

    let run = profile(&drawer, "asks", "to=p.rec").success();
    run.notes("has failed with return code 20")
        .notes("The earlier p.rec is now p.rec.previous.");
    assert!(drawer.read("p.rec.previous") == earlier);

    drawer.write("p.rec", &earlier);
    let sim = drawer
        .sim()
        .option("--mips", 20)
        .option("--disk-space", 200);
    let run = sim.args("profile run=p to=p.rec").run().success();
    run.notes("full").notes("is now p.rec.previous2.");
    assert!(drawer.read("p.rec.previous2") == earlier);
}

#[test]
fn nobody_else_gets_the_name_while_a_run_waits_to_begin() {
    let drawer = Drawer::new();
    let tries = r#"CHECK(!IDOS->Open("p.rec", MODE_NEWFILE) && IDOS->IoErr() == ERROR_OBJECT_IN_USE);
                   burn(20000000); return 0;"#;
    drawer.install(&program("other", tries));
    // If its check fails, the command is over before sampling begins, which is an error.
    profile(&drawer, "other", "to=p.rec delay=0.5").success();
    drawer.sim().args("report p.rec").run().success();
}

#[test]
fn tops_save_leaves_a_program_alone() {
    let drawer = with_game();
    let before = files(&drawer);
    let sim = drawer.sim().option("--mips", 20).timeout(10.0);
    let sim = sim.option("--user", "click Save...@1.3");
    let sim = sim
        .option("--user", "close@2")
        .option("--save-as", "Work:p");
    sim.args("top gui").run().success().notes("is a program");
    assert!(files(&drawer) == before);
}

#[test]
fn a_serial_capture_opens_and_a_gzipped_file_is_named_as_such() {
    let drawer = with_game();
    let live = profile(&drawer, "p", "to=p.rec format=folded").success();
    let lead = b"[kernel] HIER is debug output\r\n".repeat(2000);
    drawer.write("capture", [lead, drawer.read("p.rec")].concat());
    let report = |file: &str| drawer.sim().args("report format=folded").arg(file).run();
    assert_eq!(report("capture").success().stdout, live.stdout);

    drawer.write("long", [vec![b'x'; 2 << 20], drawer.read("p.rec")].concat());
    report("long")
        .returns(10)
        .notes("not a Hieronymus recording");
    drawer.write("p.rec.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    report("p.rec.gz").returns(10).notes("compressed with gzip");
}

#[test]
fn save_zones_leaves_a_program_alone_and_keeps_any_other_file() {
    let source = r#"
        #include "amiga.h"
        #include "hieronymus.h"
        int main(void) {
            HieroOpen(IExec);
            CHECK(HieroSaveZones("p") == HIERO_ERROR_FILE);
            CHECK(HieroSaveZones("zones.csv") == HIERO_OK);
            CHECK(HieroSaveZones("zones.csv") == HIERO_OK);
            HieroClose(IExec);
            return 0;
        }"#;
    let drawer = with_game();
    let before = drawer.read("p");
    drawer.write("zones.csv", "earlier");
    drawer.write("zones.csv.old", "older");
    let saver = with_library_header(Guest::c("saver", source)).build();
    drawer.sim().program(&saver).run().success();
    assert!(drawer.read("p") == before);
    assert!(drawer.read("zones.csv").starts_with(b"task,zone,"));
    assert_eq!(drawer.read("zones.csv.old"), b"older");
    assert_eq!(drawer.read("zones.csv.old2"), b"earlier");
    assert!(!drawer.path("zones.csv.old3").exists());
}
