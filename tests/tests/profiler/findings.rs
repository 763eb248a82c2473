//! Each finding, on a guest that has the fault and on one that nearly has.

use hieronymus_tests::{Guest, Run, Sim};

use crate::guests::{c, spinner};

fn profile(sim: Sim, guest: Guest, arguments: &str) -> Run {
    let sim = sim.install(&guest.build()).start("game");
    let sim = sim.args("profile delay=0.05 duration=0.3 binary=game");
    sim.args(arguments).run().success()
}

#[track_caller]
fn assert_finds(run: &Run, parts: &[&str]) {
    let found = run.findings();
    let has_all = |finding: &String| parts.iter().all(|part| finding.contains(part));
    assert!(found.len() == 1 && has_all(&found[0]), "{run}");
    assert!(run.stdout.lines().all(|line| line.len() < 80), "{run}");
}

#[track_caller]
fn assert_finds_nothing(run: &Run) {
    assert!(run.findings().is_empty(), "{run}");
}

const BLEND: &str = "
    unsigned char row[4096];
    NOINLINE int blend(unsigned char *pixels, int count, int alpha) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += pixels[i] = (pixels[i] * alpha + i) >> 8;
        return sum;
    }
    int main(void) { for (;;) blend(row, sizeof row, 77); }";

#[test]
fn unoptimised_code() {
    let run = |guest| profile(Sim::new(), guest, "");
    assert_finds(
        &run(c("game", BLEND).opt("0")),
        &[
            "of game that was compiled without optim",
            "all blend: ",
            "-O2",
        ],
    );
    assert_finds(&run(c("game", BLEND).opt("0").strip()), &["without optim"]);
    // A frame pointer is no sign of it, and cold code does not matter.
    let with_frame_pointer = c("game", BLEND).opt("1").flags("-fno-omit-frame-pointer");
    assert_finds_nothing(&run(with_frame_pointer));
    let hot_part_optimised = BLEND.replace("NOINLINE", "__attribute__((noipa, optimize(2)))");
    assert_finds_nothing(&run(c("game", &hot_part_optimised).opt("0")));
}

#[test]
fn alloca_is_no_sign_of_unoptimised_code() {
    for body in [
        "volatile int sum = 0; for (int i = 0; i < n; i++) sum += room[i] = i; return sum;",
        "room[0] = 1; volatile int left = 5000; while (left--); return 0;",
        "double sum = 0; for (int i = 0; i < n; i++) sum += room[i]; return sum;",
    ] {
        let source = format!(
            "NOINLINE int work(int n) {{ volatile int *room = __builtin_alloca(4 * n); {body} }}
            int main(void) {{ for (;;) work(200); }}"
        );
        let run = |level| {
            let guest = c("game", &source).opt(level).flags("-mhard-float");
            profile(Sim::new(), guest, "")
        };
        assert_finds(&run("0"), &["without optim"]);
        assert_finds_nothing(&run("2"));
    }
}

#[test]
fn findings_are_in_the_recording() {
    let live = profile(Sim::new(), c("game", BLEND).opt("0"), "to=run.rec");
    std::fs::remove_file(live.drawer.path("game")).unwrap();
    let on_pc = live.drawer.host(["report", "run.rec", "--binary", "game"]);
    assert_finds(&on_pc, &["without optimisation"]);
    assert_eq!(on_pc.stdout, live.stdout);
}

#[test]
fn a_c_library_function_with_a_large_share() {
    let run = |other_work: u32| {
        let source = format!(
            "char screen[2000], back[2000];
            NOINLINE void flip(int size) {{ memcpy(screen, back, size); burn({other_work}); }}
            NOINLINE void save(int size) {{ memcpy(back, screen, size); burn(10); }}
            int main(void) {{ for (;;) {{ flip(2000); save(100); }} }}"
        );
        profile(Sim::new(), c("game", &source), "to=run.rec")
    };
    let hot = run(5000);
    let advice = "CALLERS=game/memcpy";
    assert_finds(&hot, &["C library's memcpy takes", "for flip", advice]);
    let followed = hot.drawer.sim().args("report run.rec").arg(advice).run();
    followed.success().prints("flip").prints("save");
    assert_finds_nothing(&run(70_000));
}

#[test]
fn busy_waiting() {
    let run = |body: &str| {
        let source = format!(
            "NOINLINE void next_event(struct MsgPort *port) {{ for (;;) {{ {body} }} }}
            int main(void) {{ next_event(IExec->AllocSysObject(ASOT_PORT, NULL)); }}"
        );
        profile(Sim::new(), c("game", &source), "")
    };
    let (port, clock) = (
        "IExec->GetMsg(port);",
        "struct DateStamp now; IDOS->DateStamp(&now);",
    );
    assert_finds(&run(port), &["game polls kernel`GetMsg < next_event"]);
    assert_finds(&run(clock), &["DateStamp < next_event", "Delay()"]);
    // One sleeps between its bursts of polling, and one polls once for each piece of work.
    let bursts = format!("for (int i = 0; i < 20000; i++) {port} IDOS->Delay(1);");
    assert_finds_nothing(&run(&bursts));
    assert_finds_nothing(&run(&format!("{port} burn(5000);")));
}

#[test]
fn classic_floating_point_on_an_a1222() {
    let run = |machine, integer_work: u32| {
        let source = format!(
            "float points[256];
            NOINLINE void rotate(float by) {{
                for (int i = 0; i < 256; i++) points[i] = points[i] * by + by;
                burn({integer_work});
            }}
            int main(void) {{ for (;;) rotate(0.5f); }}"
        );
        let guest = c("game", &source).flags("-mhard-float");
        profile(Sim::new().machine(machine), guest, "")
    };
    let parts = ["classic floating-point instructions of game", "in rotate"];
    assert_finds(&run("a1222", 0), &parts);
    assert_finds_nothing(&run("x5000", 0));
    // The hot function has such instructions, but its time is elsewhere.
    assert_finds_nothing(&run("a1222", 50_000));
}

#[test]
fn a_program_that_mostly_waits() {
    let run = |work: u32, ticks: u32| {
        let source = format!(
            "NOINLINE void pace(void) {{ IDOS->Delay({ticks}); burn(10); }}
            int main(void) {{ for (;;) {{ burn({work}); pace(); }} }}"
        );
        let sim = Sim::new().install(&c("game", &source).build());
        let sim = sim.option("--mips", 20).start("game");
        sim.args("profile duration=6 binary=game waits")
            .run()
            .success()
    };
    let parts = ["game waits for", "Delay < pace", "TREE STATE=waiting"];
    assert_finds(&run(500_000, 25), &parts);
    assert_finds_nothing(&run(26_000_000, 25));
    // A game may sleep for most of each frame.
    assert_finds_nothing(&run(40_000, 1));
}

#[test]
fn a_slow_start_is_found_although_play_outweighs_it() {
    let source = "char from[2000], to[2000];
        NOINLINE void load(int size) { memcpy(to, from, size); burn(1000); }
        NOINLINE void play(void) { burn(100000); }
        int main(void) { for (int i = 0; i < 2000; i++) load(sizeof to); for (;;) play(); }";
    let sim = Sim::new().install(&c("game", source).build());
    let sim = sim
        .option("--mips", 20)
        .args("profile run=game duration=12 to=run.rec");
    let run = sim.run().success();
    assert_finds(&run, &["From 0.0", "memcpy takes", "for load"]);
    // The finding is from a draw of the samples. All of them give the share while it loads.
    let loading = "report run.rec --until 1 --format folded".split(' ');
    let of_all = 100.0 * run.drawer.host(loading).folded().total_share("game`memcpy");
    let finding = run.findings().remove(0);
    let share = finding.split("takes ").nth(1).unwrap().split('%').next();
    let share: f64 = share.unwrap().parse().unwrap();
    assert!(
        of_all > 85.0 && (share - of_all).abs() < 4.0,
        "{of_all}: {finding}"
    );
    let on_pc = run.drawer.host(["report", "run.rec"]).success();
    assert_eq!(on_pc.findings(), run.findings());
}

#[test]
fn a_programs_own_function_may_have_a_name_of_the_c_librarys() {
    for function in [
        "static NOINLINE void select",
        "NOINLINE void select",
        "static NOINLINE void puts",
    ] {
        let name = function.rsplit(' ').next().unwrap();
        let source = format!(
            "NOINLINE void paint(void) {{ burn(100000); }}
            {function}(void) {{ paint(); burn(10); }}
            int main(void) {{ for (;;) {name}(); }}"
        );
        let guest = c("game", &source).flags("-fno-builtin");
        assert_finds_nothing(&profile(Sim::new(), guest, "top=0").prints(name));
    }
}

#[test]
fn a_program_that_is_kept_from_the_cpu() {
    let run = |work: u32| {
        let source = format!(
            "int main(void) {{
                IExec->SetTaskPri(SysBase->ThisTask, 1);
                for (;;) {{ burn({work}); IDOS->Delay(1); }}
            }}"
        );
        let sim = Sim::new().install(&c("indexer", &source).build());
        profile(sim.start("indexer"), spinner("game"), "waits")
    };
    assert_finds(&run(3_000_000), &["game is kept from the", "by indexer"]);
    assert_finds_nothing(&run(250_000));
}

#[test]
fn a_long_time_under_forbid() {
    for machine in ["x5000", "sam460"] {
        let run = |held: u32| {
            let source = format!(
                "NOINLINE void sort_list(void) {{
                    IExec->Forbid(); burn({held}); IExec->Permit(); burn(10);
                }}
                int main(void) {{ for (;;) {{ sort_list(); burn(1000000); }} }}"
            );
            profile(Sim::new().machine(machine), c("game", &source), "")
        };
        assert_finds(&run(1_000_000), &["game holds Forbid()", "in sort_list"]);
        assert_finds_nothing(&run(50_000));
    }
}
