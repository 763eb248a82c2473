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
const SAMPLES: u32 = 10;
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
    // A tick that comes while the source starts or stops may lack a part of its work.
    let before = sampler.counts();
    let (stack_pointer, stolen) = spin(sampler);
    let counts = sampler.counts().since(before);
    sampler.stop();
    let ticks = counts.ticks;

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
    if ticks == 0 {
        return Err(Refusal::Silent);
    } else if ours == 0 || !(has_callers || source == Source::Stack) {
        return Err(Refusal::Wrong);
    }
    // Nobody held `Forbid()`, so if most samples say so, this kernel counts one for the interrupt.
    sampler.set_forbid_rest((forbidden * 2 > ours).into());
    let nanos = sampler.clock().micros(stolen);
    let known = prices.of(counts) + timed_picos(sampler, counts);
    prices.tick = saturated((nanos * 1000).saturating_sub(known / u64::from(ticks)));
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

/// Spins in short bursts until there are enough samples. Returns the loop's stack pointer, and a
/// thousand times the ticks of the time base that a sample takes: what its burst took beyond the
/// quickest.
fn spin(sampler: &Sampler) -> (u32, u64) {
    let (clock, shared) = (sampler.clock(), sampler.shared());
    let samples = || shared.counters.ticks.get();
    // No sample may come between the two readings.
    let read = || loop {
        let (before, now) = (samples(), clock.now());
        if samples() == before {
            break (now, before);
        }
    };
    let (start, longest) = (read(), clock.ticks(LONGEST_MICROS));
    let (mut last, mut quickest) = (start, u64::MAX);
    let mut bursts = heapless::Vec::<(u64, u32), { SAMPLES as usize }>::new();
    let stack_pointer = loop {
        let stack_pointer = ppc_asm::spin(ROUNDS);
        let now = read();
        let (time, count) = (now.0 - last.0, now.1.wrapping_sub(last.1));
        match count {
            0 => quickest = quickest.min(time),
            _ => _ = bursts.push((time, count)),
        }
        last = now;
        if bursts.is_full() || now.0 - start.0 > longest {
            break stack_pointer;
        }
    };
    // On a very slow CPU every burst has a sample, and the quickest must do.
    let quickest = bursts.iter().map(|it| it.0).fold(quickest, u64::min);
    let mut stolen = Vec::from_iter(
        (bursts.iter()).map(|&(time, count)| saturated((time - quickest) * 1000) / count),
    );
    // The first sample wakes the collector, and other interrupts fall into some bursts too.
    stolen.sort_unstable();
    let usual = &stolen[stolen.len() / 4..stolen.len() - stolen.len() / 4];
    (
        stack_pointer,
        usual.iter().copied().map(u64::from).sum::<u64>() / usual.len().max(1) as u64,
    )
}
