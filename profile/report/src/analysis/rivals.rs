//! Who had the CPU while a task was ready.

use alloc::vec::Vec;

use hieronymus_recording::{TaskId, TaskRole};

use crate::model::resolved::Resolved;
use crate::model::series::{Contest, Rivalry};
use crate::text::number::scale;

impl Resolved<'_> {
    /// Shares out each task's ready weight among the tasks that ran instead.
    pub(crate) fn rivals(&self) -> Vec<(Contest, u64)> {
        let seen = self.series().into_iter().flat_map(|it| it.rivals.iter());
        let mut seen = Vec::from_iter(seen.filter(|(contest, _)| self.is_rival(contest.running)));
        if self.is_phase() {
            // The contests are those of the whole run, but no task wins more than it ran in the phase.
            for (contest, micros) in &mut seen {
                *micros = (*micros).min(self.profile.micros(self.unfiltered(contest.running)));
            }
        }
        let mut rivals = Vec::new();
        for of_task in seen.chunk_by(|a, b| a.0.ready == b.0.ready) {
            let ready = self.weights(of_task[0].0.ready).ready;
            let all = of_task.iter().map(|&(_, micros)| micros).sum();
            let shared =
                (of_task.iter()).map(|&(contest, micros)| (contest, scale(ready, micros, all)));
            rivals.extend(shared.filter(|&(_, weight)| weight != 0));
        }
        rivals
    }

    /// The terms that the table `rivals` is summed from, in order of time. There are none unless the
    /// profile was made with [`Options::rivalries`](crate::Options::rivalries).
    pub fn rivalries(&self) -> Vec<Rivalry> {
        let all = self.series().and_then(|series| series.rivalries.as_ref());
        let kept = all.into_iter().flatten().copied();
        let mut kept = Vec::from_iter(kept.filter(|it| self.is_rival(it.running)));
        sort::ascending(&mut kept, |it| it.time);
        kept
    }

    /// Nothing is ready while the CPU idles: such a sample was only near in time.
    fn is_rival(&self, task: TaskId) -> bool {
        self.profile.task(task).role != TaskRole::Idle
    }
}
