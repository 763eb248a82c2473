//! Samples the chosen tasks while they do not run.
//!
//! In a snapshot each chosen task is running, ready or waiting, so its three times add up. The time
//! that a task stays in one state and place becomes one sample. That of a ready task also ends when
//! another task gets the CPU, because a report gives all of it to the task that ran at its end.

use alloc::vec::Vec;
use core::mem;
use core::ops::RangeInclusive;

use hieronymus_recording::{Micros, Sample, SampleFlags, StackId, TaskId, TaskRole};

use crate::intake::Intake;
use crate::machine::{Machine, TimeBase};
use crate::record::Record;
use crate::wait_reader::{Place, Present, Reading, Seen, WaitReader};
use crate::watch::Watch;

/// How often snapshots are taken. Each costs something for every task, so with more than eight
/// tasks there are fewer.
const SNAPSHOTS_A_SECOND: RangeInclusive<u32> = 10..=1000;
const TASK_SNAPSHOTS_A_SECOND: u32 = 8000;
/// Their pace holds for so long, unless the tasks double. If it followed each command that comes and goes, the
/// weight of the ticks with no snapshot would go to the times between those.
const PACE_HOLDS: Micros = 200_000;
/// The longest time that one sample covers. It is short for a ready task, because a report pairs
/// that time with the samples of whoever ran.
const LONGEST_WAITING: Micros = 1_000_000;
const READY_SAMPLES_A_SECOND: u32 = 200;

pub struct Waits {
    reader: WaitReader,
    /// For each of the reader's tasks, the stretch so far, which has not been written. Its time is that
    /// of its first snapshot. It has no flags while the task runs, or its state is not known.
    stretches: Vec<Sample>,
    /// The highest id of a watched task, so that later ones are known to be new.
    newest: Option<TaskId>,
    /// The time of the last snapshot that was added.
    time: Micros,
    /// The time of the last snapshot, added or not, and how much had counted by then.
    last: Micros,
    counted: Micros,
    /// The stretches that the last snapshot has turned from waiting to ready, in the same place.
    woken: Vec<usize>,
    /// The address of the task that was running then.
    running: Option<u32>,
    /// How much weight makes a second, and the longest sample of a ready task.
    rate: u32,
    longest_ready: u32,
    /// When the pace was set, and for how many tasks.
    paced: Option<(Micros, u32)>,
}

impl Waits {
    pub fn new(rate: u32) -> Self {
        Self {
            reader: WaitReader::new(rate),
            stretches: Vec::new(),
            newest: None,
            time: 0,
            last: 0,
            counted: 0,
            woken: Vec::new(),
            running: None,
            rate,
            longest_ready: (rate / READY_SAMPLES_A_SECOND).max(1),
            paced: None,
        }
    }

    /// Follows the tasks that have come and gone. All snapshots that were read must have been added.
    /// It comes several times a second, and no stack goes unread for longer than that.
    pub fn update(&mut self, watch: &Watch, intake: &mut Intake<impl Machine>) {
        for task in &intake.chosen.tasks {
            if Some(task.id) > self.newest && task.role == TaskRole::Ordinary {
                self.newest = Some(task.id);
                (self.reader.tasks).push(Seen::new(task.address, intake.clock.now()));
                self.stretches.push(Sample {
                    time: 0,
                    task: task.id,
                    stack: StackId::EMPTY,
                    weight: 0,
                    flags: SampleFlags::empty(),
                });
            }
        }
        self.woken.clear();
        for index in (0..self.stretches.len()).rev() {
            let stretch = &mut self.stretches[index];
            let is_there = (intake.tasks).is_at(stretch.task, self.reader.tasks[index].address());
            if !is_there || stretch.time + LONGEST_WAITING * 3 / 4 < self.time {
                write(stretch, self.time, intake);
            }
            if !is_there {
                self.stretches.swap_remove(index);
                self.reader.tasks.swap_remove(index);
            } else if intake.resolver.has_unloaded(stretch.stack) {
                // A wait may have begun before its file was known to be there.
                self.reader.tasks[index].forget_stack();
            }
        }
        self.reader.expire();
        let count = self.stretches.len().max(1) as u32;
        let holds = |(since, tasks)| self.time < since + PACE_HOLDS && count < 2 * tasks;
        if self.paced.is_some_and(holds) {
            return;
        }
        self.paced = Some((self.time, count));
        let snapshots = (TASK_SNAPSHOTS_A_SECOND / count)
            .clamp(*SNAPSHOTS_A_SECOND.start(), *SNAPSHOTS_A_SECOND.end());
        watch.set_pace(self.rate.div_ceil(snapshots), self.longest_ready);
    }

    /// Has every stack read again, since the recording is about to forget them.
    pub fn renew(&mut self) {
        self.reader.tasks.iter_mut().for_each(Seen::forget_stack);
        self.reader.expire();
    }

    /// Reads the stacks for the snapshots up to the present. It must come first whenever the collector
    /// wakes. `switches` gives the present count of the kind that the snapshots have.
    pub fn read(
        &mut self,
        watch: &Watch,
        switches: &dyn Fn() -> u32,
        intake: &mut Intake<impl Machine>,
    ) {
        let (clock, inspector) = (&intake.clock, &mut intake.inspector);
        let age = |time| clock.micros(clock.now().saturating_sub(time));
        let present = Present {
            switches,
            age: &age,
        };
        watch.drain(|snapshot| self.reader.read(snapshot, &present, inspector));
    }

    /// Whether so much has been read that it should be added now.
    pub fn is_full(&self) -> bool {
        self.reader.is_full()
    }

    /// Comes before the collector sleeps, with the present count of switches.
    pub fn rest(&mut self, watch: &Watch, switches: u32) {
        self.reader.rest(watch, switches);
    }

    /// Adds the snapshots that have been read. `add_records` is to add the samples up to a reading of
    /// the time base, so that all is resolved in order of time.
    pub fn add<M: Machine>(
        &mut self,
        intake: &mut Intake<M>,
        add_records: impl Fn(u64, &mut Intake<M>),
    ) {
        while let Some(reading) = self.reader.readings.pop_front() {
            add_records(reading.time, intake);
            let time = intake.time_of(reading.time);
            let held_back =
                (intake.held_back).filter(|it| Some(it.time) == time && !reading.is_skipped);
            let is_overdue = held_back.is_some_and(|it| it.is_overdue);
            if is_overdue {
                self.count(&reading, true, intake);
            }
            if reading.running.is_some() && reading.running != self.running {
                self.running = reading.running;
                let is_ready = |it: &&mut Sample| it.flags == SampleFlags::READY;
                for stretch in self.stretches.iter_mut().filter(is_ready) {
                    write(stretch, self.time, intake);
                }
            }
            if !reading.is_skipped {
                self.woken.clear();
            }
            for change in self.reader.changes.drain(..reading.changes) {
                let stretch = &mut self.stretches[change.task];
                if !(intake.tasks).is_at(stretch.task, self.reader.tasks[change.task].address()) {
                    // A command has been found late, so what was read at this address may be its own.
                    write(stretch, self.time, intake);
                    stretch.flags = SampleFlags::empty();
                    continue;
                }
                let (record, otherwise) = match change.place {
                    Place::Same => (None, stretch.stack),
                    Place::Copied(at) => (Record::read(&self.reader.words[at..]), stretch.stack),
                    Place::Unknown => (None, StackId::EMPTY),
                };
                let stack = record.map_or(otherwise, |record| intake.resolve(record));
                if let Some((record, time)) = record.zip(time)
                    && intake.stream.last_counted(time) == time
                {
                    intake.deepest.add(record, stretch.task, stack, time);
                    intake.deepest.forget_task();
                }
                if (stack, change.flags) != (stretch.stack, stretch.flags) {
                    if stack == stretch.stack
                        && stretch.flags == SampleFlags::WAITING
                        && change.flags == SampleFlags::READY
                    {
                        self.woken.push(change.task);
                    }
                    write(stretch, self.time, intake);
                    (stretch.stack, stretch.flags) = (stack, change.flags);
                }
            }
            if !is_overdue {
                self.count(&reading, reading.is_skipped || held_back.is_some(), intake);
            }
        }
        self.reader.words.clear();
    }

    /// Adds a snapshot's weight to the stretches. If its instants were under a `Disable()`, the tasks that
    /// have just been found woken were still waiting: a timer wakes its task only at the end of that.
    fn count(&mut self, reading: &Reading, was_disabled: bool, intake: &mut Intake<impl Machine>) {
        let time = intake.time_of(reading.time).unwrap_or(0);
        let weight = self.counted_weight(reading, time, intake);
        if weight != 0 {
            if was_disabled {
                self.set_woken(SampleFlags::WAITING, intake);
            }
            self.extend(intake.stream.last_counted(time), weight, intake);
            if was_disabled {
                self.set_woken(SampleFlags::READY, intake);
            }
        }
        // No stretch goes on across a pause.
        if weight != reading.weight {
            self.flush(intake);
        }
    }

    /// The part of a snapshot's weight that lies in no pause, and before the end.
    fn counted_weight(
        &mut self,
        reading: &Reading,
        time: Micros,
        intake: &mut Intake<impl Machine>,
    ) -> u32 {
        let counts = intake.stream.advance(time);
        let counted = intake.stream.counted_until(time).max(self.counted);
        let part = counted - mem::replace(&mut self.counted, counted);
        let whole = time.saturating_sub(mem::replace(&mut self.last, time));
        match reading.weight {
            weight if part >= whole => weight * u32::from(counts || part != 0),
            // A look at the scheduler stands for its instant, and so do the slots that were skipped before it.
            weight if reading.running.is_some() || reading.is_skipped => weight * u32::from(counts),
            weight => ((u64::from(weight) * part + whole / 2) / whole) as u32,
        }
    }

    fn set_woken(&mut self, flags: SampleFlags, intake: &mut Intake<impl Machine>) {
        for &index in &self.woken {
            write(&mut self.stretches[index], self.time, intake);
            self.stretches[index].flags = flags;
        }
    }

    /// Adds `weight`, up to `time`, to each task that is not running.
    fn extend(&mut self, time: Micros, weight: u32, intake: &mut Intake<impl Machine>) {
        for stretch in self.stretches.iter_mut().filter(|it| !it.flags.is_empty()) {
            if stretch.flags == SampleFlags::READY && stretch.weight + weight > self.longest_ready {
                write(stretch, self.time, intake);
            }
            if stretch.weight == 0 {
                stretch.time = time;
            }
            stretch.weight += weight;
        }
        self.time = time;
    }

    /// Writes every stretch so far.
    pub fn flush(&mut self, intake: &mut Intake<impl Machine>) {
        for stretch in &mut self.stretches {
            write(stretch, self.time, intake);
        }
    }
}

/// Writes a stretch that ends at `time`, unless it is empty, and begins the next.
fn write(stretch: &mut Sample, time: Micros, intake: &mut Intake<impl Machine>) {
    let sample = Sample { time, ..*stretch };
    stretch.weight = 0;
    match sample.weight {
        0 => {}
        _ if intake.stream.is_full() => intake.lost += 1,
        _ => intake.stream.out.add_sample(&sample),
    }
}
