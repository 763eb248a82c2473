//! The table `memory`, which is exact.

use super::counts::has_callers;
use super::figures::sum;
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::scenario::{PROGRAM, Start};
use crate::truth::window::Window;
use crate::truth::{Block, Span, function_of};
use crate::verdict::Verdict;
use std::collections::BTreeMap;

const MEMBERS: [&str; 6] = [
    "allocations",
    "allocated",
    "left",
    "blocks",
    "given_back",
    "lost",
];
/// The profiler learns of a program's end within so many seconds.
const NOTICED: f64 = 0.3;
const NEVER: Span = Span {
    start: f64::INFINITY,
    end: f64::INFINITY,
};

type Figures = [Bounds; MEMBERS.len()];

struct Judge<'a> {
    expected: &'a Expected<'a>,
    window: Window,
    /// From when blocks were followed.
    followed: Window,
}

impl Judge<'_> {
    fn allocation(&self, block: &Block) -> Span {
        self.expected.trial.truth.block_changes[block.allocated]
    }

    fn free(&self, block: &Block) -> Span {
        block
            .freed
            .map_or(NEVER, |it| self.expected.trial.truth.block_changes[it])
    }

    /// When the profiler may find that a block's program has ended.
    fn exit(&self, block: &Block) -> Span {
        let trial = self.expected.trial;
        let Some(command) = trial.truth.ancestry(block.task).find(|it| it.is_command) else {
            return NEVER;
        };
        let run = &trial.stage.scenario.run;
        let ends_the_run = run.start == Start::Run
            && command.name == PROGRAM
            && trial.whole.run().number("until") < run.seconds;
        Span::new(
            command.life.end,
            command.life.end + if ends_the_run { 0.0 } else { NOTICED },
        )
    }

    /// 1 if something has happened by the window's end.
    fn by_the_end(&self, span: Span) -> Bounds {
        let closes = self.window.closes;
        Bounds::one(span.start <= closes.end, span.end <= closes.start)
    }

    fn figures(&self, block: &Block) -> Figures {
        let (count, size) = (
            self.window.count(self.allocation(block)),
            f64::from(block.size),
        );
        let left = count * (Bounds::exactly(1.0) - self.by_the_end(self.free(block)));
        let at_exit = left * self.by_the_end(self.exit(block)) * size;
        let (given_back, lost) = (
            at_exit * f64::from(block.is_in_c),
            at_exit * f64::from(!block.is_in_c),
        );
        [count, count * size, left * size, left, given_back, lost]
    }

    /// The most that some blocks have held together within the window.
    fn peak(&self, blocks: &[&Block]) -> Bounds {
        let most_held = |is_sure: bool| {
            let within = if is_sure {
                self.window.inner()
            } else {
                self.window.outer()
            };
            let mut changes = Vec::new();
            for block in blocks {
                let (allocation, mut end) = (self.allocation(block), self.free(block));
                if block.is_in_c && self.exit(block).start < end.start {
                    end = self.exit(block);
                }
                let (count, held) = match is_sure {
                    true => (
                        self.followed.count(allocation).least,
                        Span::new(allocation.end, end.start),
                    ),
                    false => (
                        self.followed.count(allocation).most,
                        Span::new(allocation.start, end.end),
                    ),
                };
                if held.start <= held.end && held.touches(within) {
                    let bytes = count * f64::from(block.size);
                    changes.extend([(held.start, bytes), (held.end, -bytes)]);
                }
            }
            changes.sort_by(|a, b| a.0.total_cmp(&b.0));
            let held = changes.iter().scan(0.0, |held, it| {
                *held += it.1;
                Some(*held)
            });
            held.fold(0.0, f64::max)
        };
        Bounds::new(most_held(true), most_held(false))
    }
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let (trial, report) = (expected.trial, expected.report);
    if trial.stage.scenario.run.option("memory").is_none() {
        return verdict.require(
            "invented.memory",
            !report.has_table("memory"),
            || "there is a table of memory",
        );
    }
    // No generated program stays above the profiler's priority, or fills its table.
    let stop = report.notes().find(|it| it.text("kind") == "memory_ended");
    verdict.require("memory.stop", stop.is_none(), || {
        stop.map_or("", |it| it.text("text"))
    });
    let judge = Judge {
        expected,
        window: expected.window_of("memory"),
        followed: trial.clock.window(0.0, f64::INFINITY),
    };
    let chosen = Vec::from_iter(
        trial
            .truth
            .blocks
            .iter()
            .filter(|it| trial.is_chosen(it.task)),
    );
    let rows = Vec::from_iter(report.rows("memory"));
    let is_whole = |row: &Row| {
        !row.list("callers")
            .iter()
            .any(|it| trial.names.may_be_unknown(it))
    };
    let goes_by_stacks = report.selection.focus.is_some() || expected.filters_by_library();
    let may_lack = goes_by_stacks && !trial.whole.rows("memory").all(|it| is_whole(&it));

    let is_sure = |task: usize| expected.filters_by_library() || expected.keeps_all_of(task);
    let mut stacks = BTreeMap::<(usize, usize), Figures>::new();
    for block in &chosen {
        let sums = stacks.entry((block.task, block.stack)).or_default();
        sums.iter_mut()
            .zip(judge.figures(block))
            .for_each(|(sum, it)| *sum += it * Bounds::one(true, is_sure(block.task)));
    }
    let path = |stack: usize| trial.names.path(&trial.truth.stacks[stack]);
    stacks.retain(|&(task, stack), _| expected.keeps(task, &path(stack)));
    let hold = |what: &str,
                rows: &[Row],
                is_meant: &dyn Fn(usize) -> bool,
                may_lack: bool,
                verdict: &mut Verdict| {
        let meant = Vec::from_iter(stacks.iter().filter(|it| is_meant(it.0.1)).map(|it| it.1));
        for (index, member) in MEMBERS.into_iter().enumerate() {
            let mut truth: Bounds = meant.iter().map(|it| it[index]).sum();
            truth.least *= f64::from(!may_lack);
            verdict.exact(
                &format!("memory.{member}"),
                what,
                sum(rows.iter().copied(), member),
                truth,
            );
        }
    };
    hold("all memory", &rows, &|_| true, may_lack, verdict);

    let is_of = |row: Row, stack: usize| {
        let function = trial.truth.stacks[stack].last().map(|it| function_of(it));
        function == Some(row.text("function").trim_end_matches(" (guess)"))
            && has_callers(expected, row, stack)
    };
    let are_all_whole = rows.iter().all(is_whole);
    for &row in &rows {
        let what = format!(
            "{} < {}",
            row.text("function"),
            row.list("callers").join(" < ")
        );
        let is_true = chosen.iter().any(|it| is_of(row, it.stack));
        verdict.require("invented.allocation", is_true, || {
            format!("{what} has not allocated")
        });
        if is_whole(&row) && report.selection.hide.is_none() {
            // The names of callers have no modules, and several files are copies of one program.
            let is_alike = |it: &Row| {
                ["function", "callers"]
                    .iter()
                    .all(|&member| it.0[member] == row.0[member])
            };
            let alike = Vec::from_iter(rows.iter().copied().filter(is_alike));
            let is_meant =
                |stack| path(stack).len() == row.list("callers").len() + 1 && is_of(row, stack);
            hold(
                &what,
                &alike,
                &is_meant,
                may_lack || !are_all_whole,
                verdict,
            );
        }
    }
    if chosen
        .iter()
        .all(|it| stacks.contains_key(&(it.task, it.stack)) && is_sure(it.task))
        && !may_lack
    {
        verdict.exact(
            "memory.peak",
            "the peak",
            sum(rows.into_iter(), "peak"),
            judge.peak(&chosen),
        );
    }
}
