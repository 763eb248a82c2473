//! Both answers to each question that the OS's documentation leaves open, and QEMU.

use hieronymus_recording::{Decoder, Event, SampleFlags};
use hieronymus_tests::{Guest, Run, Sim};

use crate::callers::share_right;
use crate::guests::{EXACT, assert_near, c, header, spinner};

/// The run without a quirk, and with it.
fn both_answers(quirk: &str, sim: impl Fn() -> Sim) -> [Run; 2] {
    [sim(), sim().quirk(quirk)].map(|sim| sim.run().success())
}

/// `mode` is that of `hostile/paged.c`.
fn paged(mode: &str) -> Sim {
    let program = Guest::new("paged")
        .file("hostile/hostile.h")
        .file("hostile/paged.c");
    let sim = Sim::new().install(&program.build());
    sim.start(&format!("paged {mode}"))
}

/// Checks that `a.rec` has the 1,500 samples of 0.3 s at 5,000 a second, and that the `found` ones of
/// a task are all that the simulator saw there. The rest have found other tasks.
#[track_caller]
fn assert_all_samples(run: &Run, task: &str, found: u64) {
    let mut all = 0;
    let mut add = |event| {
        if let Event::Sample(sample) = event
            && !(sample.flags).intersects(SampleFlags::WAITING | SampleFlags::READY)
        {
            all += sample.weight;
        }
    };
    (Decoder::new().feed(&run.drawer.read("a.rec"), &mut add)).unwrap();
    let truth = run.truth_samples().task(task).total();
    assert_near("all samples", all.into(), 1500.0, 15.0);
    assert_near("the task's samples", found as f64, truth as f64, 15.0);
}

#[test]
fn a_stack_on_the_disk_costs_a_sample_only_its_outer_frames() {
    let whole = "paged`_start;paged`main;paged`descend;paged`descend;paged`descend;paged`descend;\
                 paged`paged_work";
    for (_, machine) in EXACT {
        let sim = || {
            let sim = paged("stays").machine(machine).quirk("swap");
            let sim = sim.args("profile duration=0.3 samples=5000 format=folded to=a.rec");
            sim.truth_samples()
        };
        let runs = both_answers("page-fault-waits", sim);
        let [in_memory, on_disk] = runs.each_ref().map(Run::folded);
        assert!(in_memory.share(|stack| stack[1..].join(";") == whole) > 0.99);
        let is_inner_part =
            |stack: &[String]| stack[1] == "?`?merged" && whole.ends_with(&stack[2..].join(";"));
        assert!(on_disk.share(is_inner_part) > 0.99, "{on_disk}");
        assert!(on_disk.self_share("paged`paged_work") > 0.99, "{on_disk}");
        assert_all_samples(&runs[1], "paged", on_disk.total());
        // The collector takes 3% to 5% of so short a run, since all code is new to it.
        assert!(on_disk.total() > 1350, "{on_disk}");
    }
}

#[test]
fn tasks_may_end_in_less_time_than_their_pages_take_to_come() {
    for (_, machine) in EXACT {
        let sim = || paged("ends").machine(machine).quirk("page-fault-waits");
        for options in ["", "waits"] {
            let arguments = format!("profile duration=0.3 samples=5000 to=a.rec {options}");
            let run = sim().args(&arguments).truth_samples().run().success();
            assert_eq!(header(&run).lost, 0.0);
            let report = run.drawer.sim().args("report a.rec format=folded").run();
            let is_running = |stack: &[String]| !stack[stack.len() - 1].starts_with('[');
            let running = report.success().folded().task("brief").filter(is_running);
            assert_all_samples(&run, "brief", running.total());
            // The task that starts them takes 9%, and the collector 5%, or 9% with `WAITS`.
            assert!(running.total() > 1200, "{running}");
            assert!(running.self_share("paged`paged_work") > 0.95, "{running}");
        }
        let stacks = sim().option("--profiler-at", 0.05).arg("stacks");
        stacks.run().success().prints("paged`main");
    }
}

#[test]
fn the_monitor_samples_and_counts_whichever_mode_and_node_it_needs() {
    let busy = spinner("busy").build();
    let job = crate::guests::job("job");
    for quirk in ["supervisor-monitor", "native-interrupts"] {
        for options in ["source=monitor", "event=instructions"] {
            let sim = || {
                let sim = Sim::new().install(&busy).start("busy");
                sim.args("profile duration=0.2 format=folded").args(options)
            };
            for run in both_answers(quirk, sim) {
                assert!(run.folded().self_share("busy`busy_work") > 0.95, "{run}");
            }
        }
        // Counting one task needs `Mark` and `Unmark`.
        let sim = || (Sim::new().install(&job).args("stat format=csv")).arg("run=job 50");
        for run in both_answers(quirk, sim) {
            let mut rows = run.stdout.lines();
            let count = rows.find_map(|row| row.strip_prefix("instructions,")?.parse().ok());
            assert_near("the instructions", count.unwrap(), 5e6, 2e5);
        }
    }
}

#[test]
fn stacks_through_the_system_are_right_however_dos_tracks_code() {
    let source = r#"
        NOINLINE void ask(void) { IDOS->IoErr(), IExec->FindTask(NULL), burn(40); }
        int main(void) { for (;;) ask(); }"#;
    let caller = c("caller", source).build();
    for quirks in ["", "tracked-kickstart", "skewed-ranges"]
        .into_iter()
        .chain(["tracked-kickstart skewed-ranges old-kernel"])
    {
        let sim = Sim::new().install(&caller).start("caller").truth_samples();
        let sim = quirks.split_whitespace().fold(sim, Sim::quirk);
        let run = sim.args("profile duration=0.3 samples=20000 format=folded");
        let run = run.run().success();
        assert!(run.folded().total_share("dos.library`IoErr") > 0.05);
        assert_near(quirks, share_right(&run, "caller"), 1.0, 0.001);
    }
}

/// A library whose `main` is private. Its `Clone` traps if anyone but a task named `user` calls it.
const PRIVATE_LIBRARY: &str = r#"
    #include "library.h"
    void Spin(struct Interface *self) { burn(100000); }
    static struct Interface *clone(struct Interface *self);
    static const CONST_APTR vectors[] = {interface_obtain, interface_release, NULL, clone, Spin, (APTR)-1};
    static struct Interface *clone(struct Interface *self) {
        if (strcmp(IExec->FindTask(NULL)->tc_Node.ln_Name, "user")) __builtin_trap();
        return IExec->MakeInterface(self->Data.LibBase, TAGS(MIT_Name, (uint32)"main",
            MIT_VectorTable, (uint32)vectors, MIT_Version, 1, MIT_Flags, IFLF_CLONED));
    }
    void MakePrivate(struct Interface *self) {
        self->Clone = (APTR)clone;
        self->Data.Flags |= IFLF_PRIVATE;
    }
    LIBRARY("private.library", 1, Spin, MakePrivate)"#;

#[test]
fn a_private_interface_names_its_library_and_is_never_cloned_by_the_profiler() {
    let user = r#"
        int main(void) {
            IExec->FindTask(NULL)->tc_Node.ln_Name = "user";
            struct Interface *original = open_interface("private.library", 1);
            METHOD(original, 1)(original);
            struct Interface *clone = open_interface("private.library", 1);
            if (clone != original) for (;;) METHOD(clone, 0)(clone);
        }"#;
    let library = Guest::c("private.library", PRIVATE_LIBRARY).library();
    let run = Sim::new()
        .install(&library.strip().build())
        .install(&c("user", user).build())
        .start("user")
        .quirk("allocation-waits")
        .args("profile duration=0.2 format=folded")
        .run()
        .success();
    assert!(!run.stderr.contains("crashed"), "{run}");
    let in_slot = |stack: &[String]| stack[stack.len() - 1].starts_with("private.library`slot ");
    assert!(run.folded().share(in_slot) > 0.95, "{run}");
}

fn is_block_aligned(run: &Run) -> bool {
    let mut answer = None;
    let mut note = |event| {
        if let Event::Run(run) = event {
            answer = Some(run.block_aligned);
        }
    };
    let bytes = run.drawer.read("a.rec");
    Decoder::new().feed(&bytes, &mut note).unwrap();
    answer.unwrap()
}

#[test]
fn the_probe_notices_that_qemu_interrupts_only_between_blocks() {
    let busy = spinner("busy").build();
    for seed in 0..8 {
        for (machine, options) in [("qemu", ""), ("g4", ""), ("g4", "source=timer")] {
            let sim = Sim::new().machine(machine).seed(seed).install(&busy);
            let sim = sim.start("busy").args("profile duration=0.05 to=a.rec");
            let run = sim.args(options).run().success();
            assert_eq!(is_block_aligned(&run), machine == "qemu", "{run}");
        }
    }
}

#[test]
fn under_qemu_the_timer_takes_over_and_stacks_are_right() {
    let program = Guest::new("mixed").file("workloads/mixed.c").opt("2");
    let sim = Sim::new().machine("qemu").install(&program.build());
    let run = (sim.start("mixed").truth_samples())
        .args("profile duration=1.5 samples=5000 format=folded verbose")
        .run()
        .success()
        .notes("its interrupt never comes")
        .notes("The timer source works");
    assert_near("right stacks", share_right(&run, "mixed"), 1.0, 0.001);
}
