//! `hieronymus profile` from start to end, on every machine.

use hieronymus_tests::{MACHINES, Run, Sim};

use crate::guests::{assert_near, c, header, job, json, spinner};

/// Asserts that the rate was achieved to 1%, and that no sample was lost.
#[track_caller]
fn assert_rate(run: &Run, rate: f64, seconds: f64) {
    let header = header(run);
    assert_near(
        "the number of samples",
        header.samples,
        rate * seconds,
        rate * seconds / 100.0,
    );
    assert_near("the time", header.seconds, seconds, 0.011);
    assert_near("the rate", header.rate, rate, rate / 100.0);
    assert_eq!(header.lost, 0.0, "{}", run.stdout);
}

#[test]
fn a_minute_at_ten_thousand_a_second() {
    let run = Sim::new()
        .timeout(100.0)
        .args("profile duration=60 samples=10000")
        .run()
        .success();
    assert_rate(&run, 10_000.0, 60.0);
}

#[test]
fn ten_thousand_a_second_on_the_other_machines() {
    for machine in &MACHINES[1..] {
        let run = Sim::new()
            .machine(machine)
            .args("profile duration=1 samples=10000")
            .run()
            .success();
        assert_rate(&run, 10_000.0, 1.0);
    }
}

#[test]
fn binary_leaves_another_busy_program_out() {
    let busy = spinner("busy").build();
    for machine in MACHINES {
        let sim = Sim::new()
            .machine(machine)
            .install(&busy)
            .start("game")
            .start("busy");
        let run = sim
            .break_at(1.0)
            .args("profile binary=game")
            .run()
            .success()
            .prints("bake_lights");
        assert!(!run.stdout.contains("busy"), "{}", run.stdout);
    }
}

#[test]
fn ctrl_c_stops_within_a_tenth_of_a_second_and_prints_the_report() {
    for machine in MACHINES {
        let run = Sim::new()
            .machine(machine)
            .break_at(2.0)
            .args("profile")
            .run()
            .success();
        let run = run
            .notes("Sampling for 30 s. Ctrl-C stops")
            .prints("raster.library")
            .prints("(idle)");
        assert_near("the time sampled", header(&run).seconds, 2.0, 0.1);
        assert!(
            run.stdout.lines().all(|line| line.chars().count() < 80),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_second_ctrl_c_stops_the_printing() {
    let run = Sim::new()
        .break_at(1.0)
        .break_at(1.01)
        .args("profile")
        .run()
        .success()
        .notes("***Break");
    assert_eq!(run.stdout, "");
}

#[test]
fn only_a_console_shows_the_time_left() {
    Sim::new()
        .quirk("console")
        .args("profile duration=2")
        .run()
        .success()
        .notes("2 s left")
        .notes("1 s left");
    let redirected = Sim::new().args("profile duration=1").run().success();
    assert_eq!(
        redirected.stderr,
        "Sampling for 1 s. Ctrl-C stops and prints the report.\n"
    );
}

#[test]
fn run_samples_a_command_from_its_start_to_its_end() {
    for machine in ["x5000", "sam440"] {
        let sim = Sim::new()
            .machine(machine)
            .install(&job("job"))
            .args("profile format=folded")
            .arg("run=job 300");
        let folded = sim.run().success().notes("job is done").folded();
        assert_near(
            "the command's samples",
            folded.task("job").total() as f64,
            310.0,
            15.0,
        );
        assert!(
            folded.stacks.contains_key(
                &["job", "job`_start", "job`main", "job`job_work"].map(String::from)[..]
            ),
            "{folded:?}"
        );
    }
}

#[test]
fn a_command_that_outlasts_the_profiler_needs_nothing_of_it() {
    let run = Sim::new()
        .install(&spinner("busy").build())
        .args("profile duration=0.2 run=busy")
        .run();
    run.success().prints("busy_work");
}

const TELLS_ITS_STACK: &str = r#"int main(void) {
    struct Task *self = SysBase->ThisTask;
    print("priority %d, stack %d.\n", self->tc_Node.ln_Pri, (char *)self->tc_SPUpper - (char *)self->tc_SPLower);
    burn(1000000);
    return 0;
}"#;

#[test]
fn the_command_gets_the_shells_priority_and_stack() {
    let tell = c("tell", TELLS_ITS_STACK).build();
    for bytes in [8192, 65536, 1 << 20] {
        let sim = || Sim::new().option("--stack", bytes);
        let alone = sim().program(&tell).run().success();
        let alone = alone.prints(&format!("stack {bytes}.")).stdout;
        for line in ["profile run=tell", "stat run=tell"] {
            let run = sim().install(&tell).args(line).run();
            run.success().notes(&alone);
        }
    }
}

#[test]
fn stack_sets_the_commands_stack_unless_its_file_asks_for_more() {
    let asking = format!("const char stack[] = \"$STACK:100000\"; {TELLS_ITS_STACK}");
    let (tell, asks) = (c("tell", TELLS_ITS_STACK), c("asks", &asking));
    let (tell, asks) = (tell.build(), asks.build());
    let run = |line| Sim::new().install(&tell).install(&asks).args(line).run();
    for (line, told) in [
        ("profile run=tell stack=16384", "stack 16384."),
        ("stat run=tell stack=500000", "stack 500000."),
        ("profile run=asks stack=16384", "stack 100000."),
    ] {
        run(line).success().notes(told);
    }
    for (line, told) in [
        ("profile stack=16384", "Add RUN"),
        ("stat stack=16384", "Add RUN"),
        ("profile run=tell stack=64K", "STACK=65536"),
        ("profile run=tell stack=100", "8192"),
    ] {
        assert_eq!(run(line).notes(told).code, 10);
    }
}

#[test]
fn delay_leaves_the_start_out() {
    let source =
        "NOINLINE void early(void) { burn(30000000); } NOINLINE void late(void) { burn(60000000); }
        int main(void) { early(); late(); return 0; }";
    let sim = Sim::new().install(&c("phases", source).build());
    let folded = sim
        .args("profile delay=0.5 run=phases format=folded")
        .run()
        .success()
        .folded();
    assert_eq!(folded.self_share("phases`early"), 0.0);
    assert_near(
        "the late samples",
        folded.task("phases").total() as f64,
        410.0,
        20.0,
    );
}

#[test]
fn paused_time_is_in_no_share() {
    let source = r#"
        NOINLINE void shown(void) { burn(20000000); }
        NOINLINE void hidden(void) { burn(50000000); }
        static int32 tell(struct Hook *hook, uint32 signals, struct Process *process) {
            if (process->pr_ProcessID != ((struct Process *)SysBase->ThisTask)->pr_ParentID) return 0;
            IExec->Signal(&process->pr_Task, signals);
            return 1;
        }
        static void press(uint32 key) {
            struct Hook hook = { .h_Entry = (APTR)tell };
            CHECK(IDOS->ProcessScan(&hook, (APTR)key, 0));
        }
        int main(void) {
            shown(); press(SIGBREAKF_CTRL_D); hidden(); press(SIGBREAKF_CTRL_E); press(SIGBREAKF_CTRL_F); shown();
            return 0;
        }"#;
    let run = Sim::new()
        .install(&c("keys", source).build())
        .args("profile run=keys")
        .run()
        .success();
    let run = run
        .notes("Paused.")
        .notes("Sampling again.")
        .prints("Ctrl-F 1")
        .prints("shown");
    assert!(!run.stdout.contains("hidden"), "{}", run.stdout);
    assert_near("the time sampled", header(&run).seconds, 0.45, 0.05);
}

/// It has no console to fall back on.
#[test]
fn the_command_has_an_error_stream() {
    let source = r#"int main(void) { burn(2000000); IDOS->Write(IDOS->ErrorOutput(), "alas\n", 5); return 0; }"#;
    let sim = Sim::new().install(&c("moaner", source).build());
    let run = sim.args("profile run=moaner").run().success().notes("alas");
    assert!(!run.stdout.contains("alas"), "{run}");
}

#[test]
fn a_busy_program_of_higher_priority_that_starts_meanwhile_does_not_starve_the_start() {
    let source =
        "int main(void) { IExec->SetTaskPri(SysBase->ThisTask, 3); burn(60000000); return 0; }";
    // Naming the slots of dos.library takes longer than this on so slow a CPU.
    let run = Sim::new()
        .option("--mips", 20)
        .install(&c("busy", source).build())
        .start("busy@0.1")
        .args("profile duration=0.3 count=dos.library format=json")
        .run()
        .success();
    assert_eq!(json(&run)["tables"]["tasks"][0]["task"], "busy");
}
