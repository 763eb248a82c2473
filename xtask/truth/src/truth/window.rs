//! Places the profiler's seconds on the simulator's clock.

use super::{Span, Spell, State, Truth};
use crate::bounds::Bounds;
use crate::scenario::Run;
use anyhow::{Context, Result};

/// The profiler reads its clock within so many instructions of what it dates.
const LATENCY: f64 = 3000.0;
/// It starts a source again within so many instructions of its own. After the probes it takes far more.
const LONGEST_RESTART: f64 = 100_000.0;

/// A range of a run, whose ends are each known to lie within a span.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub opens: Span,
    pub closes: Span,
}

impl Window {
    pub fn exactly(Span { start, end }: Span) -> Self {
        Self {
            opens: Span::new(start, start),
            closes: Span::new(end, end),
        }
    }

    /// What surely lies in it.
    pub fn inner(self) -> Span {
        Span::new(self.opens.end, self.closes.start)
    }

    pub fn outer(self) -> Span {
        Span::new(self.opens.start, self.closes.end)
    }

    /// How much of a span lies in it.
    pub fn overlap(self, span: Span) -> Bounds {
        Bounds::new(self.inner().overlap(span), self.outer().overlap(span))
    }

    /// What is left of it between some pauses, which are in order.
    pub fn without(self, pauses: &[Self]) -> Vec<Self> {
        let (openings, closings) = (
            pauses.iter().map(|it| it.closes),
            pauses.iter().map(|it| it.opens),
        );
        let ends = ([self.opens].into_iter().chain(openings)).zip(closings.chain([self.closes]));
        Vec::from_iter(ends.filter_map(|(opens, closes)| Self { opens, closes }.within(self)))
    }

    /// The part of it that lies in another, if any may.
    pub fn within(self, other: Self) -> Option<Self> {
        let each = |a: Span, b: Span, pick: fn(f64, f64) -> f64| {
            Span::new(pick(a.start, b.start), pick(a.end, b.end))
        };
        let opens = each(self.opens, other.opens, f64::max);
        let closes = each(self.closes, other.closes, f64::min);
        (opens.start <= closes.end).then_some(Self { opens, closes })
    }

    /// The count of something that happened at some instant of a span.
    pub fn count(self, span: Span) -> Bounds {
        Bounds::one(self.outer().touches(span), self.inner().covers(span))
    }
}

#[derive(Clone, Copy)]
pub struct Clock {
    /// When a sampling interrupt was armed, after the probes.
    pub sampled: Span,
    /// The profiler's second 0 lies in this.
    origin: Span,
    /// The length of the run, as the profiler gives it.
    until: f64,
}

impl Clock {
    /// The profiler begins to count in the turn of its task that first arms the interrupt, and has
    /// ended by the time that it disarms it. Nobody else runs meanwhile, so whole runs are exact.
    pub fn new(truth: &Truth, until: f64, run: &Run) -> Result<Self> {
        let last = *truth.sampling.last().context("sampling was never on")?;
        // A source is disarmed and armed again when its rate is lowered.
        let earliest = last.end - until - 0.05;
        let nearness = |span: &&Span| ((span.start - (last.end - until)).abs() * 1e9) as u64;
        let first = truth
            .sampling
            .iter()
            .filter(|it| it.end > earliest)
            .min_by_key(nearness);
        // That may be at once. The main process runs after the probes, and between these two only if an
        // allocation waits.
        let is_mains_turn = |it: &&Spell| {
            let task = &truth.tasks[it.task];
            it.state == State::Running && task.is_profiler && task.is_command
        };
        let mut start = first.map_or(last.start, |it| it.start);
        for earlier in truth.sampling.iter().rev().filter(|it| it.end > earliest) {
            let (gap, mut turns) = (
                Span::new(earlier.end, start),
                truth.spells.iter().filter(is_mains_turn),
            );
            let work = truth.overheads.iter().map(|it| gap.overlap(it.span));
            let is_brief = || work.sum::<f64>() < LONGEST_RESTART * truth.instruction;
            if earlier.end <= start && (!turns.any(|it| it.span.touches(gap)) || is_brief()) {
                start = earlier.start;
            }
        }
        let sampled = Span::new(start, last.end);

        let latency = LATENCY * truth.instruction;
        let is_arming = |it: &&Spell| it.state == State::Running && it.span.end >= sampled.start;
        let turn = truth
            .spells
            .iter()
            .find(is_arming)
            .context("nobody ran")?
            .span;
        // With these quirks that task has several turns, with others' in between.
        let is_broken = run.has_quirk("allocation-waits") || run.has_quirk("page-fault-waits");
        let probes = truth.sampling.iter().rfind(|it| it.end < sampled.start);
        let turn = probes
            .filter(|_| is_broken)
            .map_or(turn, |it| Span::new(it.end, turn.end));
        let before_end = truth.slices_in(Span::new(0.0, sampled.end)).iter().rev();
        let mut in_the_open =
            before_end.filter(|it| it.forbid_ends_in.or(it.disable_ends_in).is_none());
        // The timer of QEMU can be milliseconds late.
        let undisturbed = in_the_open
            .next()
            .filter(|_| run.machine != "qemu" && !is_broken);
        let earliest = undisturbed.map_or(0.0, |slice| slice.span.end - until - latency);
        // A run that ends early is dated after its source has been taken down.
        let latest = match until < run.seconds {
            true => sampled.start,
            false => (sampled.end - until + latency).clamp(turn.start, sampled.start),
        };
        Ok(Self {
            sampled,
            origin: Span::new(earliest.clamp(turn.start, latest), latest),
            until,
        })
    }

    /// The clock of what `LAST` has kept of the run: all but its first so many seconds.
    pub fn without_first(self, forgotten: f64) -> Self {
        if forgotten == 0.0 {
            return self;
        }
        let origin = self.instant(forgotten);
        Self {
            sampled: Span::new(origin.end, self.sampled.end),
            origin,
            until: self.until - forgotten,
        }
    }

    /// Where one of the profiler's seconds lies.
    pub fn instant(self, second: f64) -> Span {
        Span::new(self.origin.start + second, self.origin.end + second)
    }

    /// The profiler's second for something that happened in a span.
    pub fn second(self, span: Span) -> Bounds {
        Bounds::new(span.start - self.origin.end, span.end - self.origin.start)
    }

    pub fn window(self, from: f64, until: f64) -> Window {
        let Span { start, end } = self.sampled;
        let edge = |second: f64| match self.instant(second) {
            _ if second <= 0.0 => Span::new(self.origin.start, start),
            // Samples end with the duration, and counts a moment later.
            span if second >= self.until => Span::new(span.start.min(end), span.end.max(end)),
            span => Span::new(span.start.min(end), span.end.min(end)),
        };
        Window {
            opens: edge(from),
            closes: edge(until),
        }
    }
}
