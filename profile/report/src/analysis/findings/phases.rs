//! Judges the phases of a run apart, so that a long game does not hide a slow start.
//!
//! A cause's phase is the stretch in which it exceeds its rule's threshold by the most time. The
//! stretch is found among the samples that are kept with their times, and is then judged by the
//! same rule as the whole run.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_catalogs::Msg;
use hieronymus_recording::Micros;

use super::finding::{Cause, Finding, Phase};
use super::hot_calls::HotCalls;
use super::{off_cpu, running};
use crate::analysis::precision::Precision;
use crate::analysis::query::Query;
use crate::analysis::table::Name;
use crate::analysis::tables::causes::{is_classic_float, is_unoptimised};
use crate::model::profile::history::Drawn;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{State, States};
use crate::text::number::{scale, seconds};

/// Anything shorter is a hitch, which `SPIKES` finds.
const SHORTEST: Micros = 500_000;
/// So many stretches that follow each other this closely, on average, are a rhythm and no phases.
const RHYTHM: u64 = 3;
const LONGEST_PERIOD: Micros = 5_000_000;

/// A stretch that begins and ends with a sample of one cause.
#[derive(Clone, Default)]
struct Stretch {
    span: Range<Micros>,
    /// The cause's weight in it, and all weight.
    part: u64,
    whole: u64,
}

impl Stretch {
    /// By how much the cause's weight exceeds `percent`, in hundredths.
    fn excess(&self, percent: u64) -> u64 {
        (self.part.saturating_mul(100)).saturating_sub(self.whole.saturating_mul(percent))
    }
}

/// Kadane's search for the stretch with the greatest excess, for one cause.
#[derive(Default)]
struct Search {
    /// The stretch that ends with the cause's last sample, and the best beginning of that.
    open: Stretch,
    peak: Stretch,
    best: Stretch,
    /// How many stretches were long enough, and the time from the start of the first to that of the last.
    long: u64,
    starts: Range<Micros>,
    /// All weight up to the cause's last sample, and the cause's part of it.
    passed: u64,
    part: u64,
}

impl Search {
    /// `passed` is all weight before the sample, which lasts for `span`.
    fn add(&mut self, percent: u64, span: Range<Micros>, weight: u64, passed: u64) {
        self.open.whole += passed - self.passed;
        if self.open.excess(percent) == 0 {
            self.close(percent);
            self.open.span.start = span.start;
        }
        self.open.span.end = span.end;
        (self.open.part, self.open.whole) = (self.open.part + weight, self.open.whole + weight);
        (self.passed, self.part) = (passed + weight, self.part + weight);
        if self.open.excess(percent) > self.peak.excess(percent) {
            self.peak = self.open.clone();
        }
    }

    fn close(&mut self, percent: u64) {
        let peak = core::mem::take(&mut self.peak);
        let is_long = peak.span.end >= peak.span.start + SHORTEST;
        // A wait of exactly the shortest length reads a little less as often as not.
        if peak.span.end >= peak.span.start + SHORTEST * 3 / 4 {
            let first = if self.long == 0 {
                &peak.span
            } else {
                &self.starts
            };
            (self.long, self.starts) = (self.long + 1, first.start..peak.span.start);
        }
        if is_long && peak.excess(percent) > self.best.excess(percent) {
            self.best = peak;
        }
        self.open = Stretch::default();
    }

    /// The best stretch, unless chance could have made it from half the threshold, or from the share
    /// that the cause has elsewhere. `all` is all weight, and a sample stands for `step` of it.
    fn finish(mut self, percent: u64, all: u64, step: u64) -> Option<Range<Micros>> {
        self.close(percent);
        let Stretch { span, part, whole } = self.best;
        let as_elsewhere = scale(whole, self.part - part, all - whole);
        let expected = as_elsewhere.max(scale(whole, percent, 200)) / step;
        // A count with that mean reaches this about once in a million times.
        let least = expected + expected.saturating_mul(20).isqrt() + 5;
        let is_rhythm = self.long >= RHYTHM
            && self.starts.end.saturating_sub(self.starts.start) < (self.long - 1) * LONGEST_PERIOD;
        (part / step >= least && !is_rhythm).then_some(span)
    }
}

/// The phase of each cause that has one. `causes` gives those of a sample.
fn search(
    query: &Query,
    samples: &mut dyn Iterator<Item = Drawn>,
    precision: Precision,
    causes: &mut dyn FnMut(&Drawn, &mut Vec<Cause>),
) -> Vec<(Cause, Range<Micros>, Precision)> {
    let (mut searches, mut passed) = (BTreeMap::<Cause, Search>::new(), 0);
    let mut found = Vec::new();
    for drawn in query.resolved.cancel.steps(samples) {
        causes(&drawn, &mut found);
        for cause in found.drain(..) {
            let length = query.resolved.profile.micros(drawn.own_weight);
            let span = drawn.end.saturating_sub(length)..drawn.end;
            let search = searches.entry(cause).or_default();
            search.add(cause.percent(), span, drawn.samples.weight, passed);
        }
        passed += drawn.samples.weight;
    }
    let phase = |(cause, search): (Cause, Search)| {
        let span = search.finish(cause.percent(), passed, precision.step())?;
        Some((cause, span, precision))
    };
    searches.into_iter().filter_map(phase).collect()
}

fn running_phases(query: &Query) -> Vec<(Cause, Range<Micros>, Precision)> {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let (functions, history) = (&resolved.functions, &profile.running_history);
    // Where a filter keeps little of the time, a phase has less weight than its length.
    let least = scale(SHORTEST / 20, profile.rate().into(), 1_000_000);
    let mut calls = HotCalls::new(query, least);
    let emulates_floats = running::emulates_floats(query);
    let mut causes = |Drawn { samples, .. }: &Drawn, causes: &mut Vec<Cause>| {
        if resolved.is_idle(samples.task) {
            return;
        }
        let frame = profile.stacks.get(samples.stack).frame;
        let module = || functions.first_of_name(frame.module);
        if is_unoptimised(profile, frame) {
            causes.push(Cause::Unoptimised(module()));
        }
        if emulates_floats && is_classic_float(profile, frame) {
            causes.push(Cause::ClassicFloat(module()));
        }
        if samples.forbid {
            causes.extend(resolved.task_key(samples.task).task().map(Cause::Forbid));
        }
        causes.extend(calls.causes(samples.stack));
    };
    let mut kept = (history.iter()).filter(|it| resolved.keeps(it.samples.task, it.samples.stack));
    let precision = query.precision(States::Only(State::Running));
    search(
        query,
        &mut kept,
        precision.in_a_draw(history.step()),
        &mut causes,
    )
}

fn off_cpu_phases(query: &Query) -> Vec<(Cause, Range<Micros>, Precision)> {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let subject = resolved.has_off_cpu_samples().then(|| resolved.subject());
    let Some(busiest) = subject.iter().flatten().next() else {
        return Vec::new();
    };
    let (task, histories) = (
        resolved.task_key(busiest.task),
        [&profile.running_history, &profile.off_cpu_history],
    );
    let mut own = Vec::from_iter(histories.iter().flat_map(|history| history.iter()));
    own.retain(|it| resolved.task_key(it.samples.task) == task);
    sort::ascending(&mut own, |it| it.end);
    // The waits are on few stacks.
    let mut holds_up = BTreeMap::new();
    for Drawn { samples, .. } in own.iter().filter(|it| it.samples.state == State::Waiting) {
        holds_up.entry(samples.stack).or_insert_with(|| {
            let path = resolved.path(samples.stack, Inlining::Shown);
            off_cpu::holds_up(query, true, samples.task, samples.stack, &path)
        });
    }
    let mut causes = |Drawn { samples, .. }: &Drawn, causes: &mut Vec<Cause>| match samples.state {
        State::Ready => causes.push(Cause::Ready),
        State::Waiting if holds_up[&samples.stack] => causes.push(Cause::Waiting),
        State::Waiting | State::Running => {}
    };
    let step = histories[0].step().max(histories[1].step());
    let precision = query.precision(States::All).in_a_draw(step);
    search(query, &mut own.iter().copied(), precision, &mut causes)
}

/// The findings on phases, for the causes that have none in `of_whole`.
pub fn find(query: &Query, of_whole: &[Finding]) -> Vec<Finding> {
    let (mut findings, mut phases) = (Vec::new(), running_phases(query));
    phases.extend(off_cpu_phases(query));
    phases.retain(|&(cause, ..)| !of_whole.iter().any(|it| it.cause() == Some(cause)));
    for (cause, span, precision) in phases {
        // The ends are those that the sentence gives, so that the same range can be asked for.
        let whole_run = query.span();
        let span = (span.start / 10_000 * 10_000).max(whole_run.start)
            ..span.end.next_multiple_of(10_000).min(whole_run.end);
        let resolved = query.resolved.phase(&span);
        let in_phase = Query::new(&resolved, query.catalog);
        let found = match cause {
            Cause::Waiting | Cause::Ready => off_cpu::find(&in_phase),
            _ => running::find(&in_phase),
        };
        let Some((mut finding, share)) = (found.into_iter())
            .find(|it| it.cause() == Some(cause))
            .and_then(|it| it.share.map(|share| (it, share)))
        else {
            continue;
        };
        let [from, until] = [span.start, span.end].map(seconds);
        finding.fact = query.text(Msg::FindingInPhase, &[&from, &until, &finding.fact]);
        if finding.advises_option {
            finding.advice = query.text(Msg::AdviceInPhase, &[&from, &until, &finding.advice]);
        }
        let number = Name::Number(findings.len() as u64 + 1);
        finding.evidence.key = [Name::Text(finding.kind.into()), number].into();
        (finding.evidence.table, finding.evidence.column) = ("phases", "time");
        finding.phase = Some(Phase {
            span,
            time: precision.estimate(share.part),
            total: precision.estimate(share.whole),
        });
        findings.push(finding);
    }
    findings
}
