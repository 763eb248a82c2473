//! `TRIGGER`: times game frames as a report would, until one takes too long.

use alloc::vec::Vec;

use hieronymus_recording::{CountedId, FrameCallCounts, Mark, MarkKind, Micros, TaskId, Trigger};

use super::descriptions::Descriptions;
use crate::chosen::Chooser;

/// A task that has ended a frame.
struct Drawer {
    task: TaskId,
    is_chosen: bool,
    calls: FrameCallCounts,
    /// When the frame under way began, by the function that ends it.
    began: Vec<(Option<CountedId>, Micros)>,
}

pub struct FrameWatch {
    pub limit: Micros,
    /// The tasks that it chooses bring with them those that they start.
    chooser: Chooser,
    drawers: Vec<Drawer>,
    /// Whether any frame has been timed.
    pub has_frames: bool,
    /// The first frame that took longer than the limit, and when it ended.
    pub found: Option<(Micros, Trigger)>,
}

impl FrameWatch {
    pub fn new(limit: Micros, chooser: Chooser) -> Self {
        Self {
            limit,
            chooser,
            drawers: Vec::new(),
            has_frames: false,
            found: None,
        }
    }

    /// Follows a mark that is in no pause, or begins one.
    pub(super) fn add(&mut self, mark: &Mark, known: &Descriptions) {
        let (task, call) = match mark.kind {
            MarkKind::FrameEnd(task) => (task, None),
            MarkKind::FrameCall(call) => (call.task, Some(call)),
            MarkKind::Pause => return self.drawers.iter_mut().for_each(|it| it.began.clear()),
            _ => return,
        };
        let drawer = self.drawer(task, known);
        call.into_iter().for_each(|call| drawer.calls.add(call));
        let by = call.map(|call| call.function);
        let Some((_, began)) = drawer.began.iter_mut().find(|it| it.0 == by) else {
            return drawer.began.push((by, mark.time));
        };
        let length = mark.time.saturating_sub(*began);
        *began += length;
        if drawer.is_chosen && drawer.calls.chosen(task) == by {
            let limit = self.limit;
            let frame = Trigger {
                task,
                length,
                limit,
            };
            self.has_frames = true;
            self.found = (self.found).or((length > limit).then_some((mark.time, frame)));
        }
    }

    fn drawer(&mut self, task: TaskId, known: &Descriptions) -> &mut Drawer {
        let at = self.drawers.iter().position(|it| it.task == task);
        let at = at.unwrap_or_else(|| {
            let is_chosen = (known.ancestry(task)).any(|at| (self.chooser)(&known.tasks[at].task));
            self.drawers.push(Drawer {
                task,
                is_chosen,
                calls: FrameCallCounts::default(),
                began: Vec::new(),
            });
            self.drawers.len() - 1
        });
        &mut self.drawers[at]
    }

    pub(super) fn forget_tasks(&mut self, known: &Descriptions) {
        self.drawers.retain(|it| known.position(it.task).is_some());
    }
}
