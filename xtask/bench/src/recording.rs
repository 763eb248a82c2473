//! What a run wrote with `TO=`.

use hieronymus_recording::{Decoder, Event, Sample, SampleFlags, Status, TaskRole};
use hieronymus_report::text::{folded_frame, folded_task};
use hieronymus_report::{Inlining, Options, Profile, Resolved};
use hieronymus_tests::{Run, Sim};
use std::collections::HashMap;
use std::rc::Rc;

/// The argument that makes a run write what this module reads.
pub const TO: &str = "to=run.hier";

pub fn bytes(run: &Run) -> Vec<u8> {
    run.drawer.read("run.hier")
}

fn read(run: &Run, sink: &mut dyn FnMut(Event)) {
    decode(&bytes(run), sink);
}

pub fn decode(recording: &[u8], mut sink: &mut dyn FnMut(Event)) {
    let mut decoder = Decoder::new();
    (decoder.feed(recording, &mut sink))
        .and_then(|()| decoder.finish(&mut sink))
        .expect("the profiler writes a recording");
    assert!(decoder.take_warnings().is_empty(), "a damaged recording");
}

/// The event that begins a real recording at 1,000 samples a second.
pub fn some_run() -> Event {
    let sim = Sim::new().args("profile duration=0.1").arg(TO);
    let mut first = None;
    read(&sim.run().success(), &mut |event| {
        if matches!(event, Event::Run(_)) {
            first = Some(event);
        }
    });
    first.expect("a recording describes its run")
}

/// The sampler's counters at the end.
pub fn status(run: &Run) -> Status {
    let mut last = Status::default();
    read(run, &mut |event| {
        if let Event::Status(status) = event {
            last = *status;
        }
    });
    assert!(last.finished, "the recording was cut off");
    last
}

pub struct Recording {
    profile: Profile,
    pub samples: Vec<Sample>,
}

impl Recording {
    pub fn of(run: &Run) -> Self {
        let (mut profile, mut samples) = (Profile::new(&Options::default()), Vec::new());
        read(run, &mut |event| {
            if let Event::Sample(sample) = event {
                samples.push(sample);
            }
            profile.add(event);
        });
        Self { profile, samples }
    }

    /// The names of the profiler's own tasks.
    pub fn own_tasks(&self) -> Vec<String> {
        let tasks = self.profile.tasks();
        let own = tasks.filter(|task| task.role == TaskRole::Profiler);
        own.map(|task| folded_task(&task.name)).collect()
    }

    /// The folded stack at each tick, in order. A sample that stands for several is repeated.
    pub fn stacks(&self) -> Vec<Rc<str>> {
        let resolved = Resolved::new(&self.profile, &Options::default());
        let mut known = HashMap::new();
        let mut stacks = Vec::new();
        for sample in &self.samples {
            let line: &Rc<str> = known.entry((sample.task, sample.stack)).or_insert_with(|| {
                let mut line = folded_task(self.profile.task_name(sample.task));
                for function in resolved.path(sample.stack, Inlining::Hidden) {
                    line.push(';');
                    line += &folded_frame(&resolved.functions.qualified_name(function));
                }
                line.into()
            });
            // Other samples are heavy because the rate was lowered.
            let is_several = sample.flags.contains(SampleFlags::DEFERRED);
            let ticks = if is_several { sample.weight } else { 1 };
            stacks.extend(std::iter::repeat_n(line.clone(), ticks as usize));
        }
        stacks
    }
}
