//! Tries the sources on a loop of our own, since no table of machines can be trusted.

use alloc::vec::Vec;

use amiga::system::system;
use hieronymus_capture::{Counts, Prices, Tick, Word};
use hieronymus_recording::{SampleFlags, Source};

use crate::outcome::{Attempts, ProbeResult, Refusal};
use crate::sampler::Sampler;
use crate::source::common::Plan;
use crate::walk::time_walk;

const RATE: u32 = 2000;
const SAMPLES: usize = 10;
/// The machine stands still meanwhile, so a silent source is not waited for long.
const LONGEST_MICROS: u32 = 60_000;
/// Enough that nearly all the time is spent inside the loop.
const ROUNDS: u32 = 250;
/// How many samples on the first of the loop's eight instructions show that interrupts come only
/// between blocks. By chance that happens once in 260,000.
const ALIGNED_SAMPLES: u32 = 6;

/// Tries `sources` in order, until one works. With an `event`, it must be able to count that.
pub fn choose(sampler: &mut Sampler, sources: &[Source], event: Option<u32>) -> Attempts {
    let (mut attempts, prices) = (Attempts::new(), prices(sampler));
    for &source in sources {
        let mut outcome = probe(sampler, source, prices, false);
        // Only now may that source walk a stack, which belongs in its price.
        if source == Source::Stack && outcome.is_ok_and(|result| result.has_callers) {
            outcome = probe(sampler, source, prices, true);
        }
        let outcome = outcome.and_then(|result| match event {
            Some(_) => sampler.start(source, plan(sampler, event)).map(|()| result),
            None => Ok(result),
        });
        sampler.stop();
        sampler.drain(u64::MAX, |_| ());
        if attempts.push((source, outcome)).is_err() || outcome.is_ok() {
            break;
        }
    }
    attempts
}

fn plan(sampler: &Sampler, event: Option<u32>) -> Plan {
    Plan {
        pace: sampler.pace(RATE, 1, 0),
        weight: 1,
        event,
        trusts_stack_pointer: false,
        watches: false,
    }
}

/// Measures all but the price of a tick, which depends on the source.
fn prices(sampler: &Sampler) -> Prices {
    /// The quickest of so many tries has met no interrupt.
    const TRIES: u32 = 4;
    /// A slow time base cannot time one run.
    const RUNS: u32 = 4;
    const FRAMES: [usize; 2] = [2, 62];

    let clock = sampler.clock();
    let picos = |ticks: &dyn Fn() -> u64| {
        let tries = (0..TRIES).map(|_| (0..RUNS).map(|_| ticks()).sum::<u64>());
        clock.nanos(tries.min().unwrap_or(0) * 1000) / u64::from(RUNS)
    };
    let [short, long] = FRAMES.map(|frames| picos(&|| time_walk(frames, || clock.now())));
    let word = long.saturating_sub(short) / (FRAMES[1] - FRAMES[0]) as u64;
    let before = sampler.counts();
    let [bare, reading] = [false, true].map(|is_asked| {
        picos(&|| {
            let start = clock.now();
            sampler.run_sampler_task(is_asked);
            clock.now() - start
        })
    });
    let counts = sampler.counts().since(before);
    let words = counts.words / (TRIES * RUNS);
    let reading = reading.saturating_sub(timed_picos(sampler, counts) / u64::from(TRIES * RUNS));
    sampler.drain(u64::MAX, |_| ());
    Prices {
        tick: 0,
        word: saturated(word),
        sampler_wake: saturated(reading.saturating_sub(u64::from(words) * word)),
        switch: saturated(bare / 2),
    }
}

/// The work that is timed as it is done, and so belongs in no price.
fn timed_picos(sampler: &Sampler, counts: Counts) -> u64 {
    sampler.clock().nanos(u64::from(counts.timed) * 1000)
}

fn saturated(time: u64) -> u32 {
    time.try_into().unwrap_or(u32::MAX)
}

fn probe(
    sampler: &mut Sampler,
    source: Source,
    mut prices: Prices,
    trusts_stack_pointer: bool,
) -> Result<ProbeResult, Refusal> {
    sampler.set_forbid_rest(0);
    let plan = Plan {
        trusts_stack_pointer,
        ..plan(sampler, None)
    };
    sampler.start(source, plan)?;
    let (stack_pointer, bursts) = spin(sampler);
    sampler.stop();

    let (mut ours, mut found, mut forbidden, mut aligned) = (0, 0, 0, 0);
    sampler.drain(u64::MAX, |record| {
        let (tick, registers) = (record.tick(), record.registers());
        if tick.task == system().this_task() as u32 && !tick.flags.contains(Tick::SKIPPED) {
            ours += 1;
            forbidden += u32::from(tick.flags.contains(SampleFlags::FORBID));
            aligned += u32::from(registers.pc.0 == ppc_asm::spin_loop_start());
            found += u32::from(match source {
                Source::Stack => registers.sp == stack_pointer,
                _ => ppc_asm::spin_code().contains(&registers.pc.0),
            });
        }
    });
    let has_callers = found * 2 > ours;
    if bursts.is_empty() {
        return Err(Refusal::Silent);
    } else if ours == 0 || !(has_callers || source == Source::Stack) {
        return Err(Refusal::Wrong);
    }
    // Nobody held `Forbid()`, so if most samples say so, this kernel counts one for the interrupt.
    sampler.set_forbid_rest((forbidden * 2 > ours).into());
    let nanos = usual(&bursts, &|it| it.picos) / 1000;
    // Each has its own counts: a tick that comes during another's capture needs none.
    let known = |it: &Burst| prices.of(it.counts) + timed_picos(sampler, it.counts);
    prices.tick = saturated(usual(&bursts, &|it| it.picos.saturating_sub(known(it))));
    // With swap, a stack that is longer than ours may need the sampler task as well.
    let may_defer = source == Source::Monitor && !sampler.shared().paging.is_off();
    let deferring = (u64::from(prices.sampler_wake) + u64::from(prices.switch)) / 1000;
    Ok(ProbeResult {
        prices,
        nanos_per_sample: saturated(nanos + u64::from(may_defer) * deferring),
        has_callers,
        // The spin's entry and exit are blocks too, and may get a sample.
        is_block_aligned: aligned >= ALIGNED_SAMPLES && aligned + 1 >= found,
    })
}

/// A short stretch of spinning that has had samples.
struct Burst {
    /// What it has taken beyond the quickest.
    picos: u64,
    counts: Counts,
}

/// The usual part of a sample in a figure of the bursts. The first sample wakes the collector, and
/// other interrupts fall into some bursts too.
fn usual(bursts: &[Burst], figure: &dyn Fn(&Burst) -> u64) -> u64 {
    let each = bursts
        .iter()
        .map(|it| figure(it) / u64::from(it.counts.ticks));
    let mut each = Vec::from_iter(each.map(saturated));
    each.sort_unstable();
    let middle = &each[each.len() / 4..each.len() - each.len() / 4];
    middle.iter().copied().map(u64::from).sum::<u64>() / middle.len().max(1) as u64
}

/// Spins in bursts until there are enough samples. Also returns the loop's stack pointer.
fn spin(sampler: &Sampler) -> (u32, heapless::Vec<Burst, SAMPLES>) {
    let (clock, shared) = (sampler.clock(), sampler.shared());
    // No sample may come between the readings.
    let read = || loop {
        let before = shared.counters.ticks.get();
        let (now, counts) = (clock.now(), sampler.counts());
        if shared.counters.ticks.get() == before {
            break (now, counts);
        }
    };
    let (start, longest) = (read(), clock.ticks(LONGEST_MICROS));
    let (mut last, mut quickest) = (start, u64::MAX);
    let mut bursts = heapless::Vec::<(u64, Counts), SAMPLES>::new();
    let stack_pointer = loop {
        let stack_pointer = ppc_asm::spin(ROUNDS);
        let now = read();
        let (time, counts) = (now.0 - last.0, now.1.since(last.1));
        // On a very slow CPU every burst has a sample, and the quickest must do.
        quickest = quickest.min(time);
        if counts.ticks != 0 {
            _ = bursts.push((time, counts));
        }
        last = now;
        if bursts.is_full() || now.0 - start.0 > longest {
            break stack_pointer;
        }
    };
    let bursts = bursts.into_iter().map(|(time, counts)| Burst {
        picos: clock.nanos((time - quickest) * 1000),
        counts,
    });
    (stack_pointer, bursts.collect())
}
