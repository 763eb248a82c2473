//! `STATE`, `HIDE`, `FOCUS` and marks as a range give the same text on the Amiga and on the PC.

use hieronymus_tests::{Run, Sim, with_library_header};

use crate::guests::{assert_near, c, numbers, spinner};

/// Waits through a C library for 0.3 s and 0.2 s, and then draws for 0.3 s.
const GAME: &str = r#"
    #include "hieronymus.h"
    NOINLINE void __fd_hook_entry(int ticks) { IDOS->Delay(ticks); burn(10); }
    NOINLINE void fread(int ticks) { __fd_hook_entry(ticks); burn(10); }
    NOINLINE void read_lump(int ticks) { fread(ticks); burn(10); }
    NOINLINE void textures(void) { read_lump(15); burn(10); }
    NOINLINE void sounds(void) { read_lump(10); burn(20); }
    NOINLINE void span(void) { burn(4000000); }
    NOINLINE void draw(void) { HIERO_BEGIN("draw"); span(); burn(2000000); HIERO_END(); }
    int main(void) {
        HieroOpen(IExec);
        textures();
        sounds();
        HieroSetMark("Level 1");
        draw();
        HieroSetMark("quit");
        IDOS->Delay(5);
        HieroClose(IExec);
        return 0;
    }"#;

#[test]
fn a_task_goes_by_its_name_without_the_blanks_around_it() {
    let source = r#"
        NOINLINE void thread(void) { for (;;) burn(100000); }
        int main(void) {
            IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)thread, NP_Name, (uint32) "pthread id #1      ", NP_Child, TRUE));
            return 0;
        }"#;
    let padded = c("padded", source).build();
    let sim = || {
        Sim::new()
            .install(&padded)
            .start("padded")
            .option("--profiler-at", 0.01)
    };
    for (command, printed) in [
        (
            "profile duration=0.1 format=json",
            "\"task\": \"pthread id #1\"",
        ),
        ("profile duration=0.1 waits", "pthread id #1 (process"),
        ("stacks", "pthread id #1, process"),
        ("stat duration=0.1", "CPU time"),
    ] {
        for task in ["task=pthread id #1", "task=pthread id #1      "] {
            sim()
                .args(command)
                .arg(task)
                .run()
                .success()
                .prints(printed);
        }
    }
    let top = sim().break_at(1.2).args("top").run().success();
    assert_eq!(top.stdout.matches("pthread id #1").count(), 1, "{top}");
}

fn record() -> Run {
    let game = with_library_header(c("game", GAME)).flags("-g -fno-builtin");
    let sim = Sim::new().install(&game.build()).option("--mips", 20);
    let sim = sim.args("profile run=game waits lines to=run.rec");
    sim.run().success()
}

/// Reports on both machines. `options` are as on the Amiga.
#[track_caller]
fn report(recorded: &Run, options: &str) -> Run {
    let line = format!("report run.rec binary=game {options}");
    let sim = recorded.drawer.sim().install(&spinner("other").build());
    let amiga = sim.start("other@99").args(&line).run();
    let words = line.split_whitespace().enumerate();
    let dashed = words.map(|(at, word)| format!("{}{word}", if at < 2 { "" } else { "--" }));
    let pc = recorded.drawer.host(dashed);
    assert_eq!((amiga.code, &amiga.stdout), (pc.code, &pc.stdout), "{pc}");
    amiga
}

#[test]
fn waits_are_charged_to_the_programs_own_functions() {
    let recorded = record();
    let chain = "dos.library`Delay < fread < read_lump < (2 callers)";
    let seconds = numbers(&report(&recorded, "wide"), chain)[0];
    assert_near("the wait", seconds, 0.5, 0.05);
    for (options, row, waiting) in [
        ("tree", " textures", 0.3),
        ("callers=read_lump", " sounds", 0.2),
        ("lines focus=sounds", " read_lump", 0.2),
    ] {
        let seconds = numbers(&report(&recorded, options).success(), row)[2];
        assert_near(options, seconds, waiting, 0.04);
    }
    let hidden = "state=waiting format=folded hide=(kernel|dos.library|fread|__#?)";
    let folded = report(&recorded, hidden).success().folded();
    let share = folded.share(|stack| stack[stack.len() - 2] == "game`read_lump");
    assert_near("its share of the waiting", share, 0.83, 0.06);
}

#[test]
fn marks_choose_a_phase() {
    let recorded = record();
    let phase = report(&recorded, "from=level#? until=QUIT state=all format=folded");
    assert_near("span", phase.folded().self_share("game`span"), 0.62, 0.06);
    let before = report(&recorded, "until=level#? format=folded").success();
    assert!(before.folded().total_share("game`read_lump") > 0.9);
    let unknown = report(&recorded, "from=boss").returns(10);
    unknown.notes("FROM=boss is neither a second nor a mark. The marks are: Level 1, quit.");
}

#[test]
fn a_state_that_will_not_be_sampled_is_refused_before_the_run() {
    let run = Sim::new().args("profile state=waiting").run().returns(10);
    assert!(
        !run.notes("needs a run with WAITS")
            .stderr
            .contains("Sampling")
    );
}
