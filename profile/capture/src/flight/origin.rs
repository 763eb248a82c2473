//! From the times of a run to those of the recording of its end.

use hieronymus_recording::{Mark, MarkKind, Micros};

/// The time of the run at which the recording begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub Micros);

impl Origin {
    /// When something has ended by the recording's time, unless that was before it.
    pub fn end(self, time: Micros) -> Option<Micros> {
        (time > self.0 || self.0 == 0).then(|| time - self.0)
    }

    /// The same for a beginning.
    pub fn start(self, time: Micros) -> Option<Micros> {
        time.checked_sub(self.0)
    }

    /// A mark as the recording has it, if it does.
    pub fn mark(self, Mark { time, mut kind }: Mark) -> Option<Mark> {
        let time = self.start(time)?;
        match &mut kind {
            MarkKind::Collected(length) => *length = time.min(*length),
            MarkKind::CommandEnd(end) => end.has_start &= self.0 == 0,
            MarkKind::StackUse(found) if let Some(since) = found.since => {
                found.since = Some(self.start(since)?);
            }
            MarkKind::LockWait(wait) => {
                let mut before = self.0.saturating_sub(wait.start);
                wait.start = wait.start.saturating_sub(self.0);
                for hold in &mut wait.holds {
                    let cut = before.min(hold.length);
                    (before, hold.length) = (before - cut, hold.length - cut);
                }
            }
            _ => {}
        }
        Some(Mark { time, kind })
    }
}
