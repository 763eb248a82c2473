//! Whole stacks against the true stack at each sample.

use std::fs;

use hieronymus_recording::{Decoder, Encoder, Event};
use hieronymus_tests::{Folded, Guest, Run, Sim};

use crate::guests::{EXACT, assert_near, c};

/// Short functions of every awkward shape, so that many samples fall on their first and last
/// instructions.
const SHAPES: &str = r#"
    volatile uint32 sink;
    NOINLINE uint32 leaf(uint32 x) { return x * 3; }
    NOINLINE uint32 tail(uint32 x) { return leaf(x + 1); }
    uint32 (*volatile pointer)(uint32) = leaf;
    __asm__(".text; .globl stub; .type stub,@function; stub: lis 12,pointer@ha; lwz 12,pointer@l(12); mtctr 12; bctr; .size stub,.-stub");
    uint32 stub(uint32);
    NOINLINE uint32 table(uint32 x) {
        switch (x & 7) {
        case 0: return leaf(x) + 1; case 1: return x; case 2: return tail(x); case 3: return stub(x) * 5;
        case 4: return x ^ 9; case 5: return leaf(x) + leaf(x + 1); case 6: sink = x; default: return 0;
        }
    }
    NOINLINE uint32 grows(uint32 x) { volatile char *room = __builtin_alloca(16 + (x & 63)); room[0] = leaf(x); return room[0]; }
    NOINLINE uint32 huge(uint32 x) { volatile char room[40000]; room[x & 255] = leaf(x); return room[x & 255]; }
    NOINLINE uint32 saves(uint32 x) {
        uint32 a = leaf(x), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
        return leaf(f) + a + b + c + d + e + f;
    }
    NOINLINE uint32 early(uint32 x) { if (x & 1) return x; return saves(x) + 1; }
    NOINLINE __attribute__((noreturn)) void forever(void) {
        for (uint32 x = 0;; x++) sink = table(x) + grows(x) + huge(x) + early(x) + stub(x);
    }
    const char stack[] = "$STACK:200000";
    int main(void) { forever(); }"#;

/// The share of a task's samples whose whole stack is in the truth as often.
pub fn share_right(run: &Run, task: &str) -> f64 {
    let (ours, truth): (Folded, Folded) = (run.folded().task(task), run.truth_samples().task(task));
    assert!(ours.total() > 5000, "only {} samples", ours.total());
    let right = ours
        .stacks
        .iter()
        .map(|(stack, &count)| count.min(truth.stacks.get(stack).copied().unwrap_or(0)));
    right.sum::<u64>() as f64 / ours.total() as f64
}

fn every_shape(level: &str, flags: &str) {
    let program = c("shapes", SHAPES).opt(level).flags(flags).build();
    for (source, machine) in EXACT {
        let sim = Sim::new()
            .machine(machine)
            .install(&program)
            .start("shapes")
            .truth_samples();
        let run = sim
            .args("profile duration=0.8 samples=10000 format=folded")
            .run()
            .success();
        assert_near(
            &format!("the share of right stacks with the {source} source"),
            share_right(&run, "shapes"),
            1.0,
            0.001,
        );
    }
}

#[test]
fn every_shape_without_optimisation() {
    every_shape("0", "");
}

#[test]
fn every_shape_optimised() {
    every_shape("2", "");
}

#[test]
fn every_shape_with_save_and_restore_helpers() {
    every_shape("s", "-mno-multiple");
}

#[test]
fn a_build_with_pg_has_only_true_callers_around_mcount() {
    let source = "volatile int n; NOINLINE void leaf(void) { n++; }
        NOINLINE void middle(void) { leaf(); n++; } int _start(void) { for (;;) middle(); }";
    let mcount = include_str!("../../../xtask/callers/src/mcount.s");
    let program = c("pg", source).bare().source("mcount.s", mcount);
    let sim = Sim::new().install(&program.flags("-pg").build());
    let sim = sim.start("pg").option("--profiler-at", 0.05);
    let run = (sim.truth_samples())
        .args("profile duration=0.3 samples=10000 format=folded")
        .run()
        .success();
    let truth = run.truth_samples().task("pg");
    assert!(truth.total_share("pg`_mcount") > 0.3, "{truth}");
    // While `_mcount` has its return address only in its own frame, its callers are unknown.
    let is_true = |stack: &[String]| {
        let calls = ["pg`_start", "pg`middle", "pg`leaf"];
        let is_outer = |frame: &&String| *frame != "pg`_mcount" && *frame != "?`?caller";
        let before_mcount = stack[1..].iter().take_while(is_outer);
        before_mcount
            .enumerate()
            .all(|(n, frame)| calls.get(n) == Some(&frame.as_str()))
    };
    let ours = run.folded().task("pg");
    assert_eq!(
        (ours.share(is_true), truth.share(is_true)),
        (1.0, 1.0),
        "{ours}"
    );
    // At its other instructions they are right, to the last sample.
    let in_mcount = |stack: &[String]| {
        stack.ends_with(&["pg`_mcount".into()]) && !stack.contains(&"?`?caller".into())
    };
    let known = ours.filter(in_mcount);
    assert!(
        known.total() * 4 > truth.filter(in_mcount).total() * 3,
        "{ours}"
    );
    for (stack, count) in &known.stacks {
        assert!(
            truth.stacks.get(stack) >= Some(count),
            "{stack:?} in {truth}"
        );
    }
    let outside = |folded: &Folded| folded.filter(|stack| !stack.contains(&"pg`_mcount".into()));
    assert!(outside(&ours).total_variation(&outside(&truth)) < 0.01);
}

/// Nothing near its instructions shows whether `interpret` has a frame, and the function before it
/// ends in a call.
const INTERPRETER: &str = r#"
    volatile int v;
    unsigned char code[] = {0, 1, 0, 1, 0, 1, 0, 1, 2};
    NOINLINE void die(void) { for (;;) v++; }
    NOINLINE void check(int x) { if (x) { die(); __builtin_unreachable(); } v--; }
    NOINLINE int interpret(unsigned char *p) {
        static void *op[] = {&&add, &&mix, &&end};
        int x = 0;
        goto *op[*p++];
        add: x += v * 3; v = x; goto *op[*p++];
        mix: x ^= v; v = x >> 1; goto *op[*p++];
        end: return x;
    }
    NOINLINE void run_script(void) { interpret(code); v++; }
    NOINLINE void play(void) { run_script(); v++; }
    int main(void) { for (;;) play(); }"#;

#[test]
fn an_interpreter_with_a_computed_goto_keeps_its_callers() {
    let program = c("vm", INTERPRETER).opt("2").build();
    for (source, machine) in EXACT {
        let sim = Sim::new().machine(machine).install(&program).start("vm");
        let run = (sim.truth_samples())
            .args("profile duration=0.8 samples=10000 format=folded")
            .run()
            .success();
        assert_near(source, share_right(&run, "vm"), 1.0, 0.001);
    }
}

#[test]
fn callers_are_unknown_without_the_file_and_settled_once_it_is_found() {
    let program = c("vm", INTERPRETER).opt("2").build();
    let sim = Sim::new().install(&program).start("vm").truth_samples();
    let run = sim.args("profile duration=0.5 to=vm.rec").run().success();
    let folded = |arguments: &[&str]| {
        let report = ["report", "vm.rec", "--no-cache", "--format", "folded"];
        Folded::parse(
            &run.drawer
                .host(report.iter().chain(arguments))
                .success()
                .stdout,
        )
    };
    let whole = "vm;vm`_start;vm`main;vm`play;vm`run_script;vm`interpret";
    let share = |folded: &Folded| folded.task("vm").share(|stack| stack.join(";") == whole);
    let truth = share(&run.truth_samples());
    assert!(truth > 0.5);
    assert_near(
        "the share by the stored answers",
        share(&folded(&[])),
        truth,
        0.005,
    );

    // A recording that was cut off has no names, and so no answers.
    let mut encoder = Encoder::new();
    let mut keep = |event| match event {
        Event::Names(_) => {}
        other => encoder.add(&other),
    };
    let path = |name: &str| run.drawer.path(name);
    Decoder::new()
        .feed(&fs::read(path("vm.rec")).unwrap(), &mut keep)
        .unwrap();
    fs::write(path("vm.rec"), encoder.take()).unwrap();
    fs::create_dir(path("build")).unwrap();
    fs::rename(path("vm"), path("build/vm")).unwrap();
    let unnamed = folded(&[]).task("vm");
    assert!(unnamed.total_share("?`?caller") > 0.5, "{unnamed}");
    let named = folded(&["--symbols", "build"]);
    assert_near("the share once it is named", share(&named), truth, 0.005);
    // The kernel has no file on the PC, so a sample in another task may stay unsettled.
    assert_eq!(named.task("vm").total_share("?`?caller"), 0.0, "{named}");
}

#[test]
fn a_stripped_program_has_no_caller_left_out_in_silence() {
    let program = c("shapes", SHAPES).opt("2").strip().build();
    let sim = Sim::new().install(&program).start("shapes").truth_samples();
    let run = sim.args("profile duration=0.8 samples=10000 format=folded");
    let run = run.run().success();
    let (ours, truth) = (
        run.folded().task("shapes"),
        run.truth_samples().task("shapes"),
    );
    // Names are of no use here, so stacks are compared by their depth.
    let unknown = ours.total_share("?`?caller");
    for depth in 3..9 {
        let is_known = |stack: &[String]| !stack.contains(&"?`?caller".into());
        let share = |folded: &Folded| folded.share(|it| it.len() == depth && is_known(it));
        assert!(
            share(&ours) <= share(&truth) + 0.001,
            "depth {depth} in {ours}"
        );
    }
    // The stub is settled by the call that leads to it.
    assert!(unknown < 0.01, "{ours}");
}

#[test]
fn a_save_helper_has_its_callers_whether_or_not_r0_still_holds_one() {
    let source = "
        #include <altivec.h>
        vector float lanes[64]; volatile double real[8];
        NOINLINE void leaf(void) { real[0] = 1; }
        NOINLINE void saves_all(void) {
            vector float a = lanes[0], b = lanes[1], c = lanes[2], d = lanes[3];
            double e = real[1], f = real[2], g = real[3], h = real[4];
            leaf();
            lanes[9] = vec_add(vec_add(a, b), vec_add(c, d)); real[5] = e + f + g + h;
        }
        NOINLINE void aligns(void) {
            volatile char room[64] __attribute__((aligned(128)));
            double e = real[1], f = real[2], g = real[3], h = real[4];
            room[0] = 1; leaf(); real[5] = e + f + g + h;
        }
        int main(void) { for (;;) { saves_all(); aligns(); } }";
    let flags = "-mhard-float -maltivec -mabi=altivec -mcpu=7450 -mno-multiple";
    let program = c("saves", source).opt("s").flags(flags).build();
    let sim = Sim::new().machine("g4").install(&program).start("saves");
    let run = (sim.truth_samples())
        .args("profile duration=0.8 samples=10000 format=folded")
        .run()
        .success();
    let in_helper = |stack: &[String]| stack.last().is_some_and(|it| it.contains("`_savefpr"));
    assert!(run.folded().share(in_helper) > 0.03, "{run}");
    assert_near(
        "the share of right stacks",
        share_right(&run, "saves"),
        1.0,
        0.001,
    );
}

fn deep(frames: u32, frame_bytes: u32) -> Sim {
    let source = format!(
        "const char stack[] = \"$STACK:200000\"; NOINLINE void bottom(void) {{ burn(1000000); }}
        NOINLINE void down(int left) {{ volatile char room[{frame_bytes}]; if (left) down(left - 1); else bottom(); room[0] = 0; }}
        int main(void) {{ for (;;) down({frames} - 1); }}"
    );
    Sim::new()
        .install(&c("deep", &source).build())
        .start("deep")
        .args("profile duration=0.3")
}

fn commonest(run: Run) -> String {
    let folded = run.success().folded();
    let (stack, count) = folded
        .stacks
        .iter()
        .max_by_key(|(_, count)| **count)
        .unwrap();
    assert!(*count * 100 > folded.total() * 98, "{folded:?}");
    stack.join(";")
}

#[test]
fn a_stack_deeper_than_depth_keeps_its_leaf_end() {
    let run = |depth: u32| {
        deep(5, 8)
            .args(&format!("depth={depth} format=folded"))
            .run()
    };
    let downs = "deep`down;".repeat(5);
    assert_eq!(
        commonest(run(8)),
        format!("deep;deep`_start;deep`main;{downs}deep`bottom")
    );
    assert_eq!(
        commonest(run(7)),
        format!("deep;?`?cut;deep`main;{downs}deep`bottom")
    );
    assert_eq!(commonest(run(1)), "deep;?`?cut;deep`bottom");
    assert_eq!(
        commonest(deep(300, 8).args("depth=2 format=folded").run()),
        "deep;?`?cut;deep`down;deep`bottom"
    );
}

#[test]
fn recursion_counts_once_in_a_total() {
    let total = crate::guests::numbers(
        &deep(20, 8).args("binary=deep top=0").run().success(),
        " down",
    )[2];
    assert_near("the total share", total, 100.0, 0.5);
}

#[test]
fn stacks_that_may_be_paged_out_are_still_whole() {
    let whole = format!(
        "deep;deep`_start;deep`main;{}deep`bottom",
        "deep`down;".repeat(10)
    );
    for (_, machine) in EXACT {
        assert_eq!(
            commonest(
                deep(10, 3000)
                    .machine(machine)
                    .quirk("swap")
                    .args("format=folded")
                    .run()
            ),
            whole
        );
    }
}

#[test]
fn optimised_c_has_its_callers_right() {
    let program = Guest::new("mixed")
        .file("workloads/mixed.c")
        .opt("2")
        .build();
    let sim = Sim::new().install(&program).start("mixed").truth_samples();
    let run = sim
        .args("profile duration=0.8 samples=10000 format=folded")
        .run()
        .success();
    assert_near(
        "the share of right stacks",
        share_right(&run, "mixed"),
        1.0,
        0.001,
    );
}

#[test]
fn at_the_memory_limit_rare_stacks_are_merged_and_nothing_is_dropped() {
    let source = "
        volatile uint32 seed = 1;
        NOINLINE void early(void) { burn(20000000); }
        NOINLINE void bottom(void) { burn(5000); }
        NOINLINE void down(int left) {
            seed = seed * 1664525 + 1013904223;
            if (!left) bottom(); else if (seed >> 31) { down(left - 1); seed += 2; } else { down(left - 1); seed += 4; }
        }
        int main(void) { early(); for (;;) down(55); }";
    let sim = Sim::new()
        .install(&c("maze", source).opt("0").build())
        .start("maze")
        .stats();
    let run = sim
        .args("profile duration=9 samples=2000")
        .run()
        .success()
        .prints("stacks lost callers");
    let seconds = |function| crate::guests::numbers(&run, function)[1];
    assert_near("the early function's time", seconds(" early"), 0.2, 0.02);
    assert!(seconds(" bottom") > 2.5, "{}", run.stdout);
    assert_eq!(crate::guests::header(&run).lost, 0.0);
    assert!(run.stat("peak_bytes") < 16_000_000, "{}", run.stats());
}
