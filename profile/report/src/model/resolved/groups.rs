//! Groups the short-lived processes of one name, such as the runs of a script's command.

use alloc::vec::Vec;

use hieronymus_recording::{TaskId, TaskRole};

use super::{Group, Resolved};

impl Resolved<'_> {
    /// If a task is one of several short-lived processes of one name: the first of them.
    pub fn group(&self, task: TaskId) -> Option<TaskId> {
        let group = self
            .groups
            .get_or_init(|| find(self))
            .get(task.0 as usize)?;
        (group.size > 1).then_some(group.first)
    }

    /// How many tasks a task's group has.
    pub fn group_size(&self, task: TaskId) -> usize {
        let groups = self.groups.get_or_init(|| find(self));
        groups.get(task.0 as usize).map_or(1, |group| group.size)
    }
}

/// The group of each task, by task id.
fn find(resolved: &Resolved) -> Vec<Group> {
    let (profile, ids) = (resolved.profile, (0..resolved.task_count()).map(TaskId));
    let alone = |first| Group { first, size: 1 };
    let mut groups = Vec::from_iter(ids.clone().map(alone));
    let is_grouped = |&id: &TaskId| {
        let task = profile.task(id);
        // Whoever asks for tasks by their name wants to see each of them.
        (task.role == TaskRole::Ordinary && task.process_id != 0)
            && resolved.weights(id).sum() != 0
            && is_short_lived(resolved, id)
            && !resolved.filter.names_task(task)
    };
    let mut grouped = Vec::from_iter(ids.filter(is_grouped));
    // A command is the same in whatever case a script spells it.
    let name = |&id: &TaskId| {
        profile
            .task_name(id)
            .bytes()
            .map(|it| it.to_ascii_lowercase())
    };
    sort::by(&mut grouped, |a, b| name(a).cmp(name(b)));
    for namesakes in grouped.chunk_by(|a, b| name(a).eq(name(b))) {
        for id in namesakes {
            groups[id.0 as usize] = Group {
                first: namesakes[0],
                size: namesakes.len(),
            };
        }
    }
    groups
}

/// Whether a task was there for less than half of the recording.
fn is_short_lived(resolved: &Resolved, task: TaskId) -> bool {
    let profile = resolved.profile;
    let half = profile.clock.end() / 2;
    match profile.lifetime(task) {
        Some(life) => life.end - life.start < half,
        // An older recording tells only whether the task came late, and how much of it was sampled.
        None => {
            let sampled = profile.micros(resolved.unfiltered_weights(task).sum());
            profile.lifetimes.first_seen(task) != 0 && (profile.event().is_some() || sampled < half)
        }
    }
}
