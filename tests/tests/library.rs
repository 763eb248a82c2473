//! `hieronymus.library`, its header and its examples.

use hieronymus_tests::{Built, Guest, Image, MACHINES, Run, Sim, guest_file, project_dir};
use hieronymus_tests::{with_library_header, zone_cost};

const E_TO_50: &str = "e = 2.71828182845904523536028747135266249775724709369995";
const E_ENDS: &str = "9655212671546889570350354\n";

fn read(path: &str) -> String {
    std::fs::read_to_string(project_dir().join("native/library").join(path)).unwrap()
}

/// The kit's header stands in for the SDK's.
fn example(file: &str, flags: &str) -> Built {
    let (name, _) = file.split_once('.').unwrap();
    let guest = with_library_header(Guest::new(name))
        .source("proto/exec.h", "#include \"amiga.h\"")
        .source("proto/dos.h", "#include \"amiga.h\"")
        .source("example.h", read("examples/example.h"))
        .source(file, read(&format!("examples/{file}")));
    guest.flags("-Wall -Wextra -Werror").flags(flags).build()
}

fn scenes() -> Built {
    with_library_header(Guest::new("scenes").file("counters/scenes.c")).build()
}

fn play(sim: Sim, scene: &str) -> Run {
    sim.program(&scenes())
        .timeout(20.0)
        .arg(scene)
        .run()
        .success()
}

fn csv(run: &Run, name: &str) -> String {
    String::from_utf8(run.drawer.read(name)).unwrap()
}

/// The words of the row that ends in a zone's name.
fn row<'a>(run: &'a Run, zone: &str) -> Vec<&'a str> {
    let mut rows = run.stdout.lines().rev();
    let row = rows.find(|row| row.ends_with(&format!("  {zone}")) && row.contains("s  "));
    let row = row.unwrap_or_else(|| panic!("no zone {zone} in {run}"));
    row.split_whitespace().collect()
}

#[test]
fn zone_times_are_right_on_every_machine() {
    for machine in MACHINES {
        let run = play(Sim::new().machine(machine), "times").prints("Zones of scenes:");
        let inner = row(&run, "inner");
        assert_eq!(inner[..5], ["12", "3.00", "ms", "3.00", "ms"], "{run}");
    }
    play(Sim::new().quirk("old-kernel"), "times");
}

#[test]
fn a_zone_may_outlast_the_lower_half_of_the_time_base() {
    play(Sim::new().machine("sam460"), "long");
    play(Sim::new().machine("g3").quirk("time-base-wrap"), "long");
}

#[test]
fn each_task_has_its_own_zones() {
    play(Sim::new(), "tasks");
}

#[test]
fn counters_count_their_task_and_its_zones() {
    let run = play(Sim::new(), "counters").prints("(instructions)");
    let heading = "task,zone,calls,self_ns,total_ns,min_ns,mean_ns,max_ns,instructions,branches\n";
    let csv = csv(&run, "zones.csv");
    assert!(csv.starts_with(heading) && csv.contains("\n\"scenes\",\"outer/burn\",200,"));
}

#[test]
fn misuse_is_safe_and_names_stay_text() {
    let run = play(Sim::new(), "misuse")
        .prints("Zones still open: 3\nEnds without a beginning: 2\n")
        .prints("counted in the zone around them: 936\n")
        .prints("  =\"1\",\\x1b[2J\\x9b\n");
    for zone in ["?", "made 0", "made 1"] {
        assert_eq!(row(&run, zone)[0], "1");
    }
    assert!(csv(&run, "zones.csv").contains(",\"'=\"\"1\"\",\\x1b[2J\\x9b\",1,"));
}

#[test]
fn zones_that_an_error_has_left_open_are_unwound() {
    let source = r#"#include "amiga.h"
        #include "hieronymus.h"
        int main(void) {
            HieroOpen(IExec);
            HieroUnwindZones(0);
            CHECK(HieroGetZoneDepth() == 0);
            HIERO_BEGIN("outer");
            for (int round = 0; round < 5; round++) {
                unsigned depth = HieroGetZoneDepth();
                for (int level = 0; level < 100; level++)
                    HIERO_BEGIN("inner");
                HieroUnwindZones(1000);
                CHECK(depth == 1 && HieroGetZoneDepth() == 101);
                HieroUnwindZones(depth);
            }
            HIERO_END();
            HieroPrintZones(0);
            /* 1.0 has neither method. */
            HIERO_BEGIN("last");
            ((struct Library *)((struct Interface *)IHieronymus)->Data.LibBase)->lib_Revision = 0;
            CHECK(HieroGetZoneDepth() == 0);
            HieroClose(IExec);
            return 0;
        }"#;
    let guest = with_library_header(Guest::c("unwinds", source)).build();
    let run = Sim::new().program(&guest).run().success();
    assert_eq!([row(&run, "outer")[0], row(&run, "inner")[0]], ["1", "5"]);
    for fault in ["still open", "without a beginning"] {
        assert!(!run.stdout.contains(fault), "{run}");
    }
}

#[test]
fn two_programs_use_it_at_once() {
    play(Sim::new().start("scenes counting"), "second");
}

#[test]
fn it_expunges_with_nothing_left() {
    // In place of the demo, whose allocations would change the free memory.
    let quiet = Guest::c("quiet", "int main(void) { return 0; }").build();
    play(Sim::new().install(&quiet).start("quiet"), "expunge");
}

#[test]
fn the_example_computes_e_with_the_library_and_without() {
    let e = example("e.c", "");
    let run = Sim::new().program(&e).run().success();
    let run = run.prints(E_TO_50).prints(E_ENDS);
    assert_eq!(
        [row(&run, "compute")[0], row(&run, "digit")[0]],
        ["1", "1000"]
    );

    // A file that is no library hides the simulator's own.
    let absent = Sim::new().file("Libs/hieronymus.library", "no library");
    let compiled_away = example("e.c", "-O0 -DHIERONYMUS_DISABLE");
    for run in [absent.program(&e), Sim::new().program(&compiled_away)] {
        assert!(run.run().success().stdout.ends_with(E_ENDS));
    }
}

#[test]
fn disabling_leaves_nothing_behind() {
    for file in ["e.c", "walk.c", "frames.cpp"] {
        let has = |flags, word: &str| {
            String::from_utf8_lossy(&example(file, flags).bytes()).contains(word)
        };
        assert!(has("-O0", "IHieronymus"), "{file}");
        for word in ["IHieronymus", "Hiero", "compute", "loaded"] {
            assert!(!has("-O0 -DHIERONYMUS_DISABLE", word), "{file}: {word}");
        }
    }
}

#[test]
fn any_call_of_the_library_may_fail() {
    for guest in [example("e.c", ""), example("walk.c", "")] {
        let sim = || Sim::new().program(&guest);
        for call in 1..=sim().stats().run().success().stat("fallible_calls") {
            let run = sim().option("--fail-call", call).run();
            assert_ne!(run.code, 70, "{run}");
        }
    }
}

#[test]
fn the_example_counts_misses_or_says_why_not() {
    let walk = example("walk.c", "");
    let run = Sim::new().machine("g4").program(&walk).run().success();
    let misses = |line: &str| line.rsplit(' ').nth(1).unwrap().parse::<u32>().unwrap();
    let misses: Vec<u32> = run.stdout.lines().map(misses).collect();
    // A line of the cache holds eight of the table's 65,536 numbers.
    assert!(misses[0].abs_diff(8192) < 50 && misses[1].abs_diff(65536) < 50);
    for (sim, reason) in [
        (Sim::new().machine("sam440"), "has no performance monitor"),
        (Sim::new().quirk("silent-monitor"), "is silent"),
        (Sim::new().quirk("monitor-busy"), "is in use"),
    ] {
        sim.program(&walk).run().returns(5).prints(reason);
    }
}

#[test]
fn the_rust_guard_measures_zones() {
    let primes = || Sim::new().option("--program", guest_file("Examples/primes").display());
    let run = primes().run().success().prints("(instructions)");
    assert_eq!(row(&run, "strike out")[0], "25");
    let absent = primes().file("Libs/hieronymus.library", "no library");
    assert_eq!(absent.run().success().stdout, "");
}

#[test]
fn a_hitch_in_one_frame_of_fifty_is_named_first() {
    let frames = example("frames.cpp", "");
    for machine in ["x5000", "sam460"] {
        let sim = Sim::new().machine(machine).install(&frames);
        let run = sim.args("profile run=frames to=frames.rec").run().success();
        let run = run.prints("): 299, at").prints("frames: loaded");
        let (_, slowest) = run.stdout.split_once("The slowest 6 ").unwrap();
        let first = slowest.lines().nth(2).unwrap();
        assert!(first.contains("frames: collect_garbage"), "{run}");
        assert!(!run.stdout.contains(" load()"), "not paused: {run}");
        assert_eq!(row(&run, "draw")[0], "300");
        assert!(csv(&run, "frames.csv").contains("\"frame/update\",300,"));

        let saved = run.drawer.host(["report", "frames.rec"]).success();
        assert_eq!(row(&saved.prints(first), "draw"), row(&run, "draw"));
    }
}

#[test]
fn a_profile_gets_the_zones_of_a_program_that_outlives_it() {
    let sim = Sim::new().install(&scenes()).start("scenes counting@0.1");
    let run = sim
        .args("profile source=timer duration=0.5")
        .run()
        .success();
    let run = run.prints("Zones of loader").prints("(instructions)");
    let steps: u32 = row(&run, "step")[0].parse().unwrap();
    assert!((250..400).contains(&steps), "{run}");
}

#[test]
fn a_flood_of_marks_and_zones_loses_none() {
    let sim = Sim::new().install(&scenes()).args("profile top=1000 RUN");
    let run = sim.arg("scenes flood").run().success();
    assert_eq!(run.stdout.matches("scenes: z").count(), 676, "{run}");
    assert_eq!(run.stdout.matches("s  z").count(), 676, "{run}");
}

#[test]
fn a_zone_takes_at_most_100_instructions() {
    for machine in ["x5000", "g3"] {
        let cost = zone_cost(machine);
        println!("{machine}: {cost}");
        assert!((20.0..=100.0).contains(&cost), "{machine}: {cost}");
    }
}

#[test]
fn nothing_in_the_library_can_panic() {
    let library = Image::open(guest_file("Libs/hieronymus.library.debug"));
    let mut names = Vec::from_iter(library.functions().into_values());
    assert!(names.iter().any(|name| name.ends_with("api::save_zones")));
    names.retain(|name| name.contains("panic") || name.contains("rust_begin_unwind"));
    assert_eq!(names, [""; 0]);
}

#[test]
fn the_header_the_description_and_the_autodoc_agree() {
    let (xml, autodoc) = (
        read("include/hieronymus.xml"),
        read("include/hieronymus.doc"),
    );
    let mut source = String::from("#include \"amiga.h\"\n#include \"hieronymus.h\"\n");
    let mut same = |ours: &str, theirs: &str| {
        source += &format!("_Static_assert(offsetof(struct {ours}) == {theirs}, \"\");\n");
    };
    for (slot, method) in xml.split("<method name=\"").skip(1).enumerate() {
        let (name, _) = method.split_once('"').unwrap();
        let offset = format!("sizeof(struct InterfaceData) + 4 * {slot}");
        same(&format!("HieroMethods, {name}"), &offset);
        assert!(slot < 4 || autodoc.contains(&format!("\t{name} -- ")));
    }
    same(
        "HieroMethods, base",
        "offsetof(struct InterfaceData, LibBase)",
    );
    for (ours, theirs) in [("version", "lib_Version"), ("revision", "lib_Revision")] {
        let offset = format!("offsetof(struct Library, {theirs})");
        same(&format!("HieroLibrary, {ours}"), &offset);
    }
    for (ours, theirs) in [
        ("open_library", "OpenLibrary"),
        ("close_library", "CloseLibrary"),
        ("get_interface", "GetInterface"),
        ("drop_interface", "DropInterface"),
    ] {
        let offset = format!("offsetof(struct ExecIFace, {theirs})");
        same(&format!("HieroExec, {ours}"), &offset);
    }
    source += "int main(void) { return !HieroOpen(IExec); }";
    // A second source shows that the header defines nothing twice.
    with_library_header(Guest::c("layout", &source))
        .source("other.c", "#include \"hieronymus.h\"")
        .build();
}
