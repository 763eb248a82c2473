//! The stacks that tasks have at this moment, with names.

use alloc::vec::Vec;

use hieronymus_recording::{Event, Sample, SampleFlags};
use hieronymus_report::{Options, Profile};
use hieronymus_sampler::TaskState;

use crate::failure::Outcome;
use crate::naming;
use crate::shell::Shell;

/// Returns the tasks that are `wanted`, and a profile with one sample of each.
pub fn take(
    shell: &Shell,
    depth: u32,
    options: &Options,
    wanted: impl Fn(&TaskState) -> bool,
) -> Outcome<(Vec<TaskState>, Profile)> {
    let (states, mut profile) = take_without_names(depth, options, &wanted)?;
    naming::name_modules(shell, &mut profile, options, &mut |_| ());
    Ok((states, profile))
}

/// The same, but it reads no file.
pub fn take_without_names(
    depth: u32,
    options: &Options,
    wanted: &dyn Fn(&TaskState) -> bool,
) -> Outcome<(Vec<TaskState>, Profile)> {
    let mut snapshot = hieronymus_sampler::snapshot(depth)?;
    snapshot.states.retain(wanted);
    let mut profile = Profile::new(options);
    for event in snapshot.events {
        profile.add(event);
    }
    for TaskState { task, stack, .. } in &snapshot.states {
        profile.add(Event::Sample(Sample {
            time: 0,
            task: task.id,
            stack: *stack,
            weight: 1,
            flags: SampleFlags::empty(),
        }));
    }
    Ok((snapshot.states, profile))
}
