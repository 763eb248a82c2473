//! Tries the sources on a loop of our own, since no table of machines can be trusted.

use amiga::system::system;
use hieronymus_recording::{SampleFlags, Source};

use crate::outcome::{Attempts, ProbeResult, Refusal};
use crate::sampler::Sampler;
use crate::source::common::Plan;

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
    let mut attempts = Attempts::new();
    for &source in sources {
        let outcome = probe(sampler, source).and_then(|result| match event {
            Some(_) => sampler.start(source, plan(sampler, event)).map(|()| result),
            None => Ok(result),
        });
        sampler.stop();
        sampler.drain(|_| ());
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
    }
}

fn probe(sampler: &mut Sampler, source: Source) -> Result<ProbeResult, Refusal> {
    sampler.set_forbid_rest(0);
    let before = sampler.counts();
    sampler.start(source, plan(sampler, None))?;
    let (stack_pointer, stolen) = spin(sampler, before.ticks);
    sampler.stop();
    let ticks = sampler.counts().since(before).ticks;

    let (mut ours, mut found, mut forbidden, mut aligned) = (0, 0, 0, 0);
    sampler.drain(|record| {
        let (tick, registers) = (record.tick(), record.registers());
        if tick.task == system().this_task() as u32 {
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
    let nanos = sampler.clock().micros(stolen * 1000) / u64::from(ticks);
    Ok(ProbeResult {
        nanos_per_sample: nanos.min(u32::MAX.into()) as u32,
        has_callers,
        // The spin's entry and exit are blocks too, and may get a sample.
        is_block_aligned: aligned >= ALIGNED_SAMPLES && aligned + 1 >= found,
    })
}

/// Spins in short bursts until there are enough samples. Returns the loop's stack pointer, and the
/// ticks of the time base that the samples took: what their bursts took beyond the quickest.
fn spin(sampler: &Sampler, ticks_before: u32) -> (u32, u64) {
    let clock = sampler.clock();
    let (start, longest) = (clock.now(), clock.ticks(LONGEST_MICROS));
    let (mut last, mut quickest, mut ticks) = (start, u64::MAX, ticks_before);
    let (mut sampled_bursts, mut sampled_time) = (0, 0);
    loop {
        let stack_pointer = ppc_asm::spin(ROUNDS);
        let (now, ticks_now) = (clock.now(), sampler.counts().ticks);
        quickest = quickest.min(now - last);
        if ticks_now != ticks {
            sampled_bursts += 1;
            sampled_time += now - last;
        }
        (last, ticks) = (now, ticks_now);
        if ticks.wrapping_sub(ticks_before) >= SAMPLES || now - start > longest {
            return (stack_pointer, sampled_time - sampled_bursts * quickest);
        }
    }
}
