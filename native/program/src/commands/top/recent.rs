//! The last minute's samples, which the window can save as a recording.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use hieronymus_recording::{Encoder, Event, Mark, MarkKind, Micros, Run, Sample, Status};
use hieronymus_report::live::{Interval, Live};
use hieronymus_report::{Options, Profile};

use crate::naming;
use crate::shell::Shell;

const LONGEST_TIME: Micros = 60_000_000;
const MOST_SAMPLES: usize = 64_000;

#[derive(Default)]
pub struct Recent(VecDeque<Interval>);

impl Recent {
    /// Keeps an interval that has ended at `now`, and drops those that are too old.
    pub fn push(&mut self, interval: Interval, now: Micros) {
        let intervals = &mut self.0;
        intervals.push_back(interval);
        let mut count: usize = intervals.iter().map(|it| it.samples.len()).sum();
        while intervals.len() > 1
            && (count > MOST_SAMPLES || intervals[1].opening.time + LONGEST_TIME <= now)
        {
            count -= intervals.pop_front().map_or(0, |old| old.samples.len());
        }
    }

    /// A whole recording with its names, up to the present, and how long it is.
    pub fn recording(&self, shell: &Shell, live: &Live) -> (Vec<u8>, Micros) {
        let first = &self.0.front().unwrap_or(live.interval()).opening;
        let (last, profile, options) = (live.status(), live.profile(), Options::default());
        let (mut encoder, mut copy) = (Encoder::new(), Profile::new(&options));
        let mut add = |event: Event| {
            encoder.add(&event);
            copy.add(event);
        };
        if let Some(run) = profile.run() {
            let date = run.date + first.time / 1_000_000;
            add(Event::Run(Box::new(Run {
                date,
                ..run.clone()
            })));
        }
        for info in profile.modules() {
            add(Event::Module(Box::new(info.module.clone())));
            for slots in &info.slots {
                add(Event::Slots(Box::new(slots.clone())));
            }
            for block in &info.code {
                add(Event::Code(Box::new(block.clone())));
            }
        }
        for task in profile.tasks() {
            add(Event::Task(Box::new(task.clone())));
        }
        profile.stacks().map(Event::Stack).for_each(add);
        let intervals = self.0.iter().chain([live.interval()]);
        for sample in intervals.clone().flat_map(|interval| &interval.samples) {
            if sample.time <= last.time {
                let time = sample.time.saturating_sub(first.time);
                encoder.add(&Event::Sample(Sample { time, ..*sample }));
            }
        }
        for &(time, found) in intervals.flat_map(|interval| &interval.stack_uses) {
            if (first.time..=last.time).contains(&time) {
                let (time, kind) = (time - first.time, MarkKind::StackUse(found.into()));
                encoder.add(&Event::Mark(Mark { time, kind }));
            }
        }
        let time = last.time - first.time;
        encoder.add(&Event::Status(Box::new(Status {
            time,
            ticks: last.ticks - first.ticks,
            missed: last.missed - first.missed,
            lost: last.lost - first.lost,
            merged: last.merged - first.merged,
            switches: last.switches - first.switches,
            own_cost: last.own_cost.saturating_sub(first.own_cost),
            rate: last.rate,
            finished: true,
        })));
        naming::name_modules(shell, &mut copy, &options, &mut |names| {
            encoder.add(names);
        });
        (encoder.take(), time)
    }
}
