//! Which build ran: its own file is always used, and no other.

use std::fs;
use std::process::Command;

use hieronymus_tests::{Drawer, Guest, Run, Sim};

use crate::guests::c;

const OLD_SYSTEMS: [&[&str]; 4] = [
    &[],
    &["old-kernel"],
    &["skewed-ranges"],
    &["old-kernel", "skewed-ranges"],
];

/// `hot` loops right after a data word and among instructions that the loader rewrites.
const RELOCATED: &str = "
    .text
    .balign 32
    .long counter - .
    .long counter
    .globl hot
    .type hot, @function
hot:
    lis 9, counter@ha
    lwz 10, counter@l(9)
    addi 10, 10, 1
    stw 10, counter@l(9)
    b hot
    .size hot, . - hot
    .long counter - .
    .data
counter: .long 0
    .section .note.GNU-stack, \"\", @progbits
";

#[test]
fn a_running_file_is_used_whatever_the_loader_has_rewritten() {
    let source = "void hot(void); int main(void) { hot(); }";
    let program = c("port", source).source("hot.s", RELOCATED).build();
    for quirks in OLD_SYSTEMS {
        let sim = quirks.iter().fold(Sim::new(), |sim, it| sim.quirk(it));
        let sim = sim.install(&program).start("port");
        let run = sim.args("profile duration=0.1 format=folded").run();
        let run = run.success();
        assert!(
            run.folded().self_share("port`hot") > 0.95,
            "{quirks:?}: {run}"
        );
    }
}

#[test]
fn a_running_file_is_used_although_its_code_matches_at_several_places() {
    let stub = |n| format!(".globl f{n}\n.type f{n}, @function\nf{n}: blr\n.size f{n}, 4\n");
    let stubs = String::from_iter((0..200).map(stub));
    let stubs = format!(".balign 4\n{stubs}.section .note.GNU-stack\n");
    let stubs = Guest::new("libstubs.so").source("stubs.s", stubs);
    let source = "void f0(void), f199(void); int main(void) { for (;;) f0(), f199(); }";
    let stubs = stubs.shared_object().build();
    let program = c("port", source).link(&stubs).build();
    let sim = Sim::new().install(&program).start("port");
    let run = sim.args("profile duration=0.3 format=folded").run();
    let run = run.success();
    for name in ["libstubs.so`f0", "libstubs.so`f199"] {
        assert!(run.folded().self_share(name) > 0.02, "{run}");
    }
}

#[test]
fn a_program_with_position_independent_code_is_named_on_both_machines() {
    let source = "volatile int total;
        NOINLINE void add(int n) { total += n; }
        NOINLINE void hot(void) { for (int i = 0; i < 1000; i++) add(i); }
        int main(void) { for (;;) hot(); }";
    let drawer = recorded(c("tune", source).flags("-fPIC"));
    cut_off(&drawer);
    for run in [
        drawer.sim().args("report tune.rec format=folded").run(),
        drawer.sim().args("report cut.rec format=folded").run(),
        drawer.host("export cut.rec --format folded -o -".split(' ')),
    ] {
        assert!(
            run.folded().task("tune").total_share("tune`hot") > 0.99,
            "{run}"
        );
    }
}

/// A game with much code that never runs. `mix_audio` takes nearly all of its time.
fn game(flags: &str) -> Guest {
    let source = r#"
        volatile int v;
        NOINLINE void engine(void) { __asm__ volatile(".rept 65536\n nop\n .endr"); v = COLD; }
        #define MIX NOINLINE void mix_audio(void) { for (int i = 0; i < 20000; i++) v += i ^ HOT; }
        #define READ NOINLINE void read_keys(void) { v = v * 3 + 1; v ^= 5; v -= 7; }
        #ifdef SWAPPED
        READ MIX
        #else
        MIX READ
        #endif
        int main(void) { for (;;) { mix_audio(); read_keys(); } }"#;
    let mut guest = c("tune", source).flags("-g -fno-toplevel-reorder");
    for usual in ["-DHOT=3", "-DCOLD=3"] {
        if !flags.contains(&usual[..usual.len() - 1]) {
            guest = guest.flags(usual);
        }
    }
    if flags.is_empty() {
        guest
    } else {
        guest.flags(flags)
    }
}

/// With `tune.rec`, which the Amiga has named.
fn recorded(game: Guest) -> Drawer {
    let drawer = Drawer::new();
    let sim = drawer.install(&game.build()).sim().option("--mips", 20);
    (sim.args("profile run=tune duration=0.6 to=tune.rec").run()).success();
    drawer
}

/// Writes `cut.rec`, which ends before its names.
fn cut_off(drawer: &Drawer) {
    let whole = drawer.read("tune.rec");
    drawer.write("cut.rec", &whole[..whole.len() * 3 / 4]);
}

/// What each machine reports when it is asked for lines.
fn with_lines(drawer: &Drawer, recording: &str) -> [Run; 2] {
    [
        drawer
            .sim()
            .args(&format!("report {recording} lines"))
            .run(),
        drawer.host(["report", recording, "--lines", "--no-cache"]),
    ]
}

#[test]
fn a_rebuild_with_any_other_byte_of_code_is_refused() {
    let drawer = recorded(game(""));
    for flags in ["-DSWAPPED", "-DHOT=5", "-DCOLD=5"] {
        drawer.install(&game(flags).build());
        for run in with_lines(&drawer, "tune.rec") {
            let run = run.success().prints("another build").prints("mix_audio");
            assert!(!run.stdout.contains("tune.c:"), "{flags}: {run}");
        }
    }
    drawer.install(&game("").build());
    for run in with_lines(&drawer, "tune.rec") {
        run.success().prints("tune.c:");
    }
}

#[test]
fn a_recording_that_was_cut_off_refuses_a_rebuild_of_its_sampled_code() {
    let drawer = recorded(game(""));
    cut_off(&drawer);
    for run in with_lines(&drawer, "cut.rec") {
        run.prints("mix_audio").prints("tune.c:");
    }
    for flags in ["-DSWAPPED", "-DHOT=5"] {
        drawer.install(&game(flags).build());
        for run in with_lines(&drawer, "cut.rec") {
            let run = run.prints("another build");
            assert!(!run.stdout.contains("read_keys"), "{flags}: {run}");
        }
    }
}

#[test]
fn the_unstripped_file_names_what_ran_stripped_and_a_stale_one_does_not() {
    let drawer = recorded(game("").strip());
    for (flags, is_used) in [("-DCOLD=5", false), ("", true)] {
        drawer.write(
            "tune.debug",
            fs::read(game(flags).build().unstripped()).unwrap(),
        );
        for run in with_lines(&drawer, "tune.rec") {
            assert_eq!(run.stdout.contains("mix_audio"), is_used, "{run}");
        }
    }
}

#[test]
fn debug_data_without_code_is_refused_if_functions_have_changed_places() {
    let drawer = recorded(game(""));
    fs::remove_file(drawer.path("tune")).unwrap();
    for (flags, is_used) in [("-DSWAPPED", false), ("", true)] {
        let mut objcopy = Command::new("powerpc-linux-gnu-objcopy");
        objcopy
            .arg("--only-keep-debug")
            .arg(game(flags).build().unstripped());
        drawer.run(objcopy.arg("tune.debug")).success();
        for run in with_lines(&drawer, "tune.rec") {
            assert_eq!(run.stdout.contains("tune.c:"), is_used, "{run}");
        }
    }
}

/// The same code as ever, with its loop on `line`.
fn with_loop_on(line: usize) -> Guest {
    let code = "volatile int v; int main(void) { for (;;) v++; }";
    Guest::c("tune", &("\n".repeat(line - 1) + code)).flags("-g")
}

#[test]
fn of_two_files_with_the_same_code_each_run_gets_its_own() {
    let (drawer, later) = (recorded(with_loop_on(10)), with_loop_on(20).build());
    let lines = |recording| drawer.host(["report", recording, "--lines"]).success();
    drawer.host(["report", "tune.rec"]).success();
    drawer.install(&later);
    lines("tune.rec").prints("tune.c:10");

    let sim = drawer.sim().option("--profiler-at", 2);
    (sim.args("profile run=tune duration=0.1 to=later.rec").run()).success();
    lines("later.rec").prints("tune.c:20");
    drawer.write("copy.rec", drawer.read("tune.rec"));
    lines("copy.rec").prints("tune.c:10");
    fs::remove_file(drawer.path("tune")).unwrap();
    lines("later.rec").prints("tune.c:20");
    lines("tune.rec").prints("tune.c:10");
}

#[test]
fn an_earlier_build_is_not_taken_for_the_runs_because_some_code_has_no_name() {
    let drawer = Drawer::new();
    for line in [10, 20] {
        // Every file with this code is searched for the name of the loop that `main` calls.
        let code = r#"void (*volatile hidden)(void); volatile int v;
            __asm__(".text; .Lloop: nop; nop; nop; nop; blr; .data; address: .long .Lloop; .text");
            extern void *address; int main(void) { for (hidden = address;; hidden()) v++; }"#;
        let source = "\n".repeat(line - 3) + code;
        let sim = drawer
            .install(&Guest::c("tune", &source).flags("-g").build())
            .sim();
        (sim.args("profile run=tune duration=0.1 to=tune.rec").run()).success();
        for _ in 0..2 {
            let report = drawer.host(["report", "tune.rec", "--lines"]).success();
            report.prints("?+0x").prints(&format!("tune.c:{line}"));
        }
    }
}

#[test]
fn a_recording_that_is_made_again_after_a_rebuild_gets_the_new_lines() {
    let drawer = Drawer::new();
    for line in [10, 20] {
        let sim = drawer.install(&with_loop_on(line).build()).sim();
        (sim.args("profile run=tune duration=0.1 to=tune.rec").run()).success();
        let run = drawer.host(["report", "tune.rec", "--lines"]);
        run.success().prints(&format!("tune.c:{line}"));
    }
}
