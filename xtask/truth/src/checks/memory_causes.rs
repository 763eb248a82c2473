//! How strong the causes of the findings on memory are, in thresholds.

use super::findings::{running, sees_all};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::names::INSIDE;
use crate::scenario::{MEMORY_CAUSE, PROGRAM, Start};
use crate::truth::{Block, Span, UNTRACKED, function_of};
use std::collections::HashMap;

const BYTES_A_SECOND: f64 = 1024.0;
const OBJECTS_A_SECOND: f64 = 2.0;
/// Growth is due in a run of this length, if each of so many parts has it.
const LONG_ENOUGH: f64 = 3.2;
const PARTS: u32 = 4;
const MANY_BLOCKS: f64 = 1000.0;
/// A block that lives this long may count as short-lived.
const SHORT_LIFE: f64 = 0.6;

const HEAP_CALLS: &str = "AllocVec FreeVec AllocMem FreeMem CreatePool AllocPooled DeletePool \
    AllocSysObject FreeSysObject malloc realloc free";

/// A block, and the time in which it was held.
struct Held<'a> {
    block: &'a Block,
    life: Span,
    /// When its program ended.
    exit: f64,
}

/// Those that were followed, and that the filters keep.
fn blocks<'a>(expected: &Expected<'a>) -> Vec<Held<'a>> {
    let (trial, truth) = (expected.trial, &expected.trial.truth);
    let is_kept = |it: &&Block| {
        trial.stage.scenario.run.option("memory").is_some()
            && trial.is_chosen(it.task)
            && expected.keeps_all_of(it.task)
    };
    let time = |change: usize| truth.block_changes[change].end;
    Vec::from_iter(truth.blocks.iter().filter(is_kept).map(|block| {
        let command = truth.ancestry(block.task).find(|it| it.is_command);
        Held {
            block,
            life: Span::new(
                time(block.allocated),
                block.freed.map_or(f64::INFINITY, time),
            ),
            exit: command.map_or(f64::INFINITY, |it| it.life.end),
        }
    }))
}

/// Other themes have too much else going on for a finding to be due.
fn is_planted(expected: &Expected) -> bool {
    expected.trial.stage.scenario.theme == MEMORY_CAUSE
}

/// It may be as strong as the rise in the last third, and surely is as strong as in its weakest part.
pub fn growth(expected: &Expected, span: Span) -> Bounds {
    let all = blocks(expected);
    let first = all.iter().map(|it| it.life.start).fold(f64::MAX, f64::min);
    let last = all.iter().map(|it| it.exit).fold(0.0, f64::max);
    let span = Span::new(span.start.max(first), span.end.min(last));
    let rise = |from: f64, until: f64, is_wanted: &dyn Fn(&Held) -> bool| {
        let mut stacks = HashMap::<usize, f64>::new();
        for it in all.iter().filter(|it| is_wanted(it)) {
            let is_held = |time| f64::from(it.life.start <= time && time < it.life.end);
            let size = match it.block.size {
                0 => 1.0 / OBJECTS_A_SECOND,
                size => f64::from(size) / BYTES_A_SECOND,
            };
            *stacks.entry(it.block.stack).or_default() += (is_held(until) - is_held(from)) * size;
        }
        stacks.into_values().map(|it| it.max(0.0)).sum::<f64>()
            / (until - from).max(f64::MIN_POSITIVE)
    };
    let at = |part: u32| span.start + span.length() * f64::from(part) / f64::from(PARTS);
    let parts = (0..PARTS).map(|it| rise(at(it), at(it + 1), &|it| it.block.freed.is_none()));
    let is_sure = is_planted(expected) && span.length() >= LONG_ENOUGH;
    let least = parts.fold(f64::MAX, f64::min) * f64::from(is_sure);
    let most = rise(span.end - span.length() / 3.0, span.end, &|_| true);
    Bounds::new(least, most.max(least))
}

/// Any block is enough.
pub fn lost(expected: &Expected, span: Span) -> Bounds {
    let mut all = blocks(expected);
    all.retain(|it| !it.block.is_in_c && it.block.freed.is_none() && it.exit <= span.end + 0.25);
    let is_sure = is_planted(expected)
        && expected.report.selection.is_whole_run()
        && expected.trial.stage.scenario.run.start == Start::Run
        && (all.iter())
            .any(|it| expected.task_name(it.block.task) == PROGRAM && it.exit <= span.end);
    Bounds::one(!all.is_empty(), is_sure) * 2.0
}

pub fn short_lived(expected: &Expected, span: Span) -> Bounds {
    let is_in_heap = |stack: &[String]| {
        let is_heap_call = |name: &str| HEAP_CALLS.split(' ').any(|it| it == name);
        stack
            .iter()
            .any(|it| is_heap_call(function_of(it).trim_end_matches(INSIDE)))
    };
    let is_stub = |stack: &[String]| stack.last().is_some_and(|it| it == UNTRACKED);
    let time = running(expected, span, 0.1, |_, it| {
        (is_in_heap(it) && !is_stub(it)).then_some(())
    });
    let stubs = running(expected, span, 1.0, |_, it| is_stub(it).then_some(()));
    let count = |longest: f64| {
        let is_short = |it: &&Held| span.covers(it.life) && it.life.length() < longest;
        blocks(expected).iter().filter(is_short).count() as f64 / MANY_BLOCKS
    };
    let is_sure = is_planted(expected) && sees_all(expected);
    Bounds::new(
        time.least.min(count(0.1)) * f64::from(is_sure),
        (time.most / (1.0 - stubs.most)).min(count(SHORT_LIFE)),
    )
}
