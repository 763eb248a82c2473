//! Programs that fill the sampler's room, or on which its caches help least.

use hieronymus_tests::{Guest, Run, Sim};

use crate::guests::{EXACT, assert_near, c, header, numbers};

#[test]
fn deep_stacks_keep_their_share() {
    let source = "
        NOINLINE void deep_work(void) { burn(20000000); }
        NOINLINE void flat_work(void) { burn(20000000); }
        volatile int calls;
        NOINLINE void down(int levels) { levels ? down(levels - 1) : deep_work(); calls++; }
        int main(void) { for (;;) { down(500); flat_work(); } }";
    let program = c("deep", source).build();
    for (source, machine) in EXACT {
        let sim = Sim::new().machine(machine).install(&program).start("deep");
        let run = sim.args("profile duration=2 depth=1000 format=folded");
        let run = run.truth().run().success();
        let [ours, truth] = [run.folded(), run.truth()].map(|it| it.total_share("deep`deep_work"));
        assert!(truth > 0.4, "{truth} in {run}");
        assert_near(source, ours, truth, 0.02);
    }
}

/// The collector cannot run during the `Forbid()`, so the ring fills.
#[test]
fn a_full_ring_costs_outer_frames_and_no_weight() {
    let source = "
        NOINLINE void deep_work(void) { burn(40000000); }
        volatile int calls;
        NOINLINE void down(int levels) { levels ? down(levels - 1) : deep_work(); calls++; }
        int main(void) { IExec->Forbid(); down(500); IExec->Permit(); return 0; }";
    let sim = || Sim::new().install(&c("deep", source).build());
    let line = "profile run=deep depth=1000";
    assert_eq!(header(&sim().args(line).run().success()).lost, 0.0);
    let folded = (sim().args(line).args("format=folded").run().success()).folded();
    let work = folded.filter(|stack| stack.iter().any(|frame| frame == "deep`deep_work"));
    assert_near("the samples", work.total() as f64, 400.0, 20.0);
    assert_eq!(work.total_share("deep`down"), 1.0);
    assert!(work.total_share("?`?merged") > 0.5, "{work:?}");
}

#[test]
fn a_hot_stack_keeps_its_callers_after_the_table_has_filled() {
    let source = r#"
        static unsigned seed = 1;
        volatile int calls;
        extern void (*const parsers[4])(int);
        #define PARSER(n) NOINLINE void parse##n(int levels) { \
            levels ? parsers[(seed = seed * 1664525 + 1013904223) >> 30](levels - 1) : burn(20000); \
            calls += n; }
        PARSER(1) PARSER(2) PARSER(3) PARSER(4)
        void (*const parsers[4])(int) = {parse1, parse2, parse3, parse4};
        NOINLINE void blit(void) { burn(100000); }
        NOINLINE void render(void) { blit(); blit(); calls++; }
        int main(void) {
            for (int i = 0; i < 9000; i++) parse1(240);
            for (int i = 0; i < 2000; i++) render();
            return 0;
        }"#;
    let sim = Sim::new().install(&c("late", source).build());
    let run = sim.args("profile run=late depth=300 format=folded");
    let folded = run.run().success().folded();
    assert!(folded.total_share("?`?merged") > 0.05, "the table had room");
    let blit = folded.filter(|stack| stack.iter().any(|frame| frame == "late`blit"));
    assert!(blit.total() > 3600, "{blit:?}");
    assert!(blit.total_share("late`render") > 0.98, "{blit:?}");
}

/// From a cold start, with the program given a second to prepare.
fn profile_cheaply(name: &str) -> Run {
    let program = Guest::new(name).file(format!("bench/{name}.c")).build();
    let sim = Sim::new().install(&program).start(name);
    let run = sim.option("--profiler-at", 1).args("profile duration=3");
    let run = run.run().success();
    let header = header(&run);
    assert_eq!(header.lost, 0.0, "{run}");
    assert_near("the rate", header.rate, 1000.0, 10.0);
    assert!(numbers(&run, "own cost was").last() < Some(&5.0), "{run}");
    run
}

#[test]
fn unrolled_code_is_cheap_to_sample() {
    profile_cheaply("unrolled").prints("mix").prints("stir");
}

#[test]
fn generated_code_beside_many_files_is_cheap_to_sample() {
    profile_cheaply("generated").prints("?untracked");
}

/// On so slow a CPU, reading the code takes longer than a source may be silent.
#[test]
fn a_source_is_not_given_up_because_the_collector_was_busy() {
    let program = Guest::new("unrolled").file("bench/unrolled.c").build();
    let sim = Sim::new().install(&program).start("unrolled@0.2");
    let run = sim
        .option("--mips", 4)
        .args("profile samples=200 duration=2");
    run.run().success().prints("Source   monitor");
}
