//! Tries a source on a loop of our own, since no table of machines can be trusted.

use amiga::system::system;
use hieronymus_recording::{SampleFlags, Source};

use super::record::{Reach, Record};
use super::source::Sampler;
use crate::{Proof, Refusal};

const RATE: u32 = 2000;
const SAMPLES: u32 = 10;
/// The machine stands still meanwhile, so a silent source is not waited for long.
const LONGEST_MICROS: u32 = 60_000;
/// Enough that nearly all the time is spent inside the loop.
const ROUNDS: u32 = 1000;

/// What the spinning saw.
struct Spun {
    stack_pointer: u32,
    /// The ticks of the time base that others took from it.
    stolen: u64,
}

impl Sampler {
    /// Finds out whether `source` works, and sets the rig up for it. Leaves it stopped.
    pub fn probe(&mut self, source: Source) -> Result<Proof, Refusal> {
        // A stack pointer that may be stale is not followed.
        self.rig.reach.set(Reach::NONE);
        self.rig.forbid_rest.set(system().forbid_count().into());
        self.reset();
        let before = self.books();
        self.start(source, RATE, 1, 0)?;
        let spun = self.spin(before.ticks);
        self.stop();
        let ticks = self.books().since(before).ticks;

        let (mut ours, mut found, mut forbidden) = (0, 0, 0);
        let mut count = |record: Record| {
            let (tick, registers) = (record.head.tick, record.head.registers);
            if tick.task == system().this_task() as u32 {
                ours += 1;
                forbidden += u32::from({ tick.flags }.contains(SampleFlags::FORBID));
                found += u32::from(match source {
                    Source::Stack => registers.sp == spun.stack_pointer,
                    _ => ppc_asm::spin_code().contains(&registers.pc),
                });
            }
            Some(())
        };
        self.drain(&mut |records, _| records.pass_while(&mut count));
        let has_callers = found * 2 > ours;
        if ticks == 0 {
            return Err(Refusal::Silent);
        } else if ours == 0 || !(has_callers || source == Source::Stack) {
            return Err(Refusal::Wrong);
        }
        // Nobody held `Forbid()`: this kernel counts one for the interrupt itself.
        if forbidden * 2 > ours {
            self.rig.forbid_rest.set(self.rig.forbid_rest.get() + 1);
        }
        if has_callers {
            self.rig.reach.set(self.reach);
        }
        let nanos = self.rig.clock.micros(spun.stolen * 1000) / u64::from(ticks);
        Ok(Proof {
            nanos_per_sample: nanos.min(u32::MAX.into()) as u32,
            has_callers,
        })
    }

    /// Spins in short bursts until there are enough samples. What a burst takes beyond the
    /// quickest was taken by a sample, if one came.
    fn spin(&self, ticks_before: u32) -> Spun {
        let clock = &self.rig.clock;
        let (start, longest) = (clock.now(), clock.ticks(LONGEST_MICROS));
        let (mut last, mut quickest, mut ticks) = (start, u64::MAX, ticks_before);
        let (mut sampled_bursts, mut sampled_time) = (0, 0);
        loop {
            let stack_pointer = ppc_asm::spin(ROUNDS);
            let (now, ticks_now) = (clock.now(), self.books().ticks);
            quickest = quickest.min(now - last);
            if ticks_now != ticks {
                sampled_bursts += 1;
                sampled_time += now - last;
            }
            (last, ticks) = (now, ticks_now);
            if ticks.wrapping_sub(ticks_before) >= SAMPLES || now - start > longest {
                return Spun {
                    stack_pointer,
                    stolen: sampled_time - sampled_bursts * quickest,
                };
            }
        }
    }
}
