//! `hieronymus top` in a shell.

use hieronymus_tests::{Guest, Run, Sim};

fn crowd(arguments: &str) -> Sim {
    let crowd = Guest::new("crowd").file("workloads/crowd.c").build();
    let command = format!("crowd {arguments}");
    Sim::new().install(&crowd).start(&command).timeout(100.0)
}

/// One plain frame.
struct Frame<'a>(&'a str);

impl Frame<'_> {
    /// The number after a word above the table.
    fn figure(&self, word: &str) -> f64 {
        let mut words = self.0.split_whitespace().skip_while(|at| *at != word);
        let figure = words.nth(1).unwrap_or_else(|| panic!("{}", self.0));
        figure.trim_end_matches(['%', '/', 's']).parse().unwrap()
    }

    /// The CPU share, priority, stack use and process id of a task, and its hottest function.
    fn row(&self, task: &str) -> ([f64; 4], &str) {
        let rest = |line: &'_ str| {
            line.get(26..)
                .and_then(|rest| rest.strip_prefix(task))
                .is_some()
        };
        let line = self.0.lines().skip(3).find(|line| rest(line));
        let line = line.unwrap_or_else(|| panic!("no {task} in\n{}", self.0));
        let number = |text: &str| {
            text.trim()
                .trim_end_matches('%')
                .parse()
                .unwrap_or(f64::NAN)
        };
        let numbers = [0..6, 6..11, 11..18, 18..24].map(|columns| number(&line[columns]));
        (numbers, line[26 + task.len()..].trim())
    }
}

fn frames(run: &Run) -> Vec<Frame<'_>> {
    let parts = run.stdout.split("\n\n");
    parts
        .filter(|part| part.starts_with("Idle"))
        .map(Frame)
        .collect()
}

fn mean(frames: &[Frame], figure: impl Fn(&Frame) -> f64) -> f64 {
    frames.iter().map(figure).sum::<f64>() / frames.len() as f64
}

#[test]
fn the_shares_of_a_minute_are_within_a_point_of_the_truth() {
    for machine in ["x5000", "sam460"] {
        let run = crowd("").machine(machine).truth().break_at(60.5);
        let run = run.args("top").run().success();
        let (frames, truth) = (frames(&run), run.truth());
        assert_eq!(frames.len(), 60);
        for task in ["crowd", "mixer", "walker", "idle.task"] {
            let shown = mean(&frames, |frame| frame.row(task).0[0]);
            let real = 100.0 * truth.total_share(task);
            assert!(
                (shown - real).abs() < 1.0,
                "{machine} {task}: {shown} {real}"
            );
        }
        let forbid = mean(&frames, |frame| frame.figure("Forbid"));
        let real = 100.0 * truth.self_share("crowd`walk_list");
        assert!((forbid - real).abs() < 1.0, "{machine}: {forbid} {real}");
        let busy = 100.0 - mean(&frames, |frame| frame.figure("Idle"));
        assert!((frames[59].figure("Load") - busy).abs() < 0.11);
    }
}

#[test]
fn a_row_describes_its_task() {
    let run = crowd("")
        .break_at(4.5)
        .args("top interval=2")
        .run()
        .success();
    assert!(!run.stdout.contains('\x1b'));
    let frames = frames(&run);
    assert_eq!(frames.len(), 2);
    let frame = &frames[1];
    assert_eq!(frame.row("crowd").1, "draw_walls (crowd)");
    let ([_, priority, stack, process], function) = frame.row("mixer");
    assert_eq!((priority, function), (2.0, "mix_channels (crowd)"));
    assert!(stack > 0.0 && stack < 5.0, "{stack}");
    assert_eq!(frame.row("walker").0[3], process + 1.0);
    assert!(frame.row("idle.task").0[3].is_nan());
    assert!(frame.0.lines().nth(3).unwrap().contains("crowd"));
    assert_eq!(frame.figure("Tasks") as usize, frame.0.lines().count() - 3);
    assert!(
        (200.0..600.0).contains(&frame.figure("Switches")),
        "{}",
        frame.0
    );
}

#[test]
fn a_task_that_idles_for_a_load_meter_counts_as_idle() {
    let run = crowd("uuno").break_at(2.5).args("top").run().success();
    let frame = &frames(&run)[1];
    let ([share, ..], function) = frame.row("Uuno");
    assert!(
        share > 40.0 && function == "(counts as idle)",
        "{}",
        frame.0
    );
    assert_eq!(frame.figure("Idle"), share);
}

#[test]
fn a_command_that_has_ended_is_shown_once_and_its_name_stays_text() {
    let source = r#"
        #include "amiga.h"
        static void child(void) { IDOS->Delay(500); }
        int main(int argc, char **argv) {
            if (argc > 1)
                IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)child, NP_Child, TRUE,
                                         NP_Name, (uint32) "odd\x1b[2J\x9b"));
            else
                burn(30000000);
            return 0;
        }
    "#;
    let sim = Sim::new().install(&Guest::c("brief", source).build());
    let sim = sim.start("brief@1.5").start("brief odd");
    let run = sim.break_at(3.5).args("top").run().success();
    let run = run.prints("odd\\x1b[2J\\x9b");
    let rows = |frame: &Frame| {
        frame
            .0
            .lines()
            .filter(|line| line.contains(" brief"))
            .count()
    };
    let frames = frames(&run);
    assert_eq!(Vec::from_iter(frames.iter().map(rows)), [1, 2, 1]);
    assert!((frames[1].row("brief").0[0] - 30.0).abs() < 2.0);
}

#[test]
fn a_console_is_redrawn_in_place_and_never_overfilled() {
    let run = crowd("").quirk("console").break_at(2.5).args("top");
    let run = run.run().success();
    let screens = Vec::from_iter(run.stdout.split("\x1b[H").skip(1));
    assert_eq!(screens.len(), 2);
    for screen in screens {
        let lines = Vec::from_iter(screen.split("\x1b[K\n"));
        assert_eq!((lines.len(), lines[lines.len() - 1]), (25, "\x1b[J"));
        assert!(lines.iter().all(|line| line.len() < 80));
    }
}

#[test]
fn tequilas_arguments_work_and_profile_ends_with_the_report() {
    let line = "top SAMPLES=999 INTERVAL=1 DEBUG PROFILE SHOWTASKDISPLAY CUSTOMRENDERING";
    let run = crowd("").break_at(2.5).args(line).run().success();
    assert_eq!(frames(&run)[1].figure("Samples"), 999.0);
    let report = run.stdout.rsplit_once("\nMachine ").unwrap().1;
    assert!(report.contains("draw_sprites"), "{}", run.stdout);
    let help = Sim::new().args("help top").run().success();
    assert_eq!(help.stdout.matches("no effect").count(), 2);
    let bad = Sim::new().args("top interval=0").run();
    bad.returns(10).notes("from 1 to 60");
}

#[test]
fn memory_does_not_grow_with_the_tasks_that_have_come_and_gone() {
    let source = r#"
        #include "amiga.h"
        static void child(void) { IDOS->Delay(2); }
        int main(void) {
            for (;; IDOS->Delay(1))
                for (int i = 0; i < 4; i++)
                    IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)child, NP_Child, TRUE));
        }
    "#;
    let churn = Guest::c("churn", source).build();
    let [short, long] = [1.5, 300.5].map(|seconds| {
        let sim = Sim::new().install(&churn).start("churn").stats();
        let run = sim
            .break_at(seconds)
            .args("top samples=100")
            .run()
            .success();
        assert!(frames(&run).len() as f64 > seconds - 4.0);
        run.stat("peak_bytes")
    });
    // A full session takes about 300 KB more than a fresh one. With 60,000 tasks in 30 sessions, a
    // leak of four bytes a task breaks the bound.
    assert!(long < short + 500_000, "{short} and then {long}");
}
