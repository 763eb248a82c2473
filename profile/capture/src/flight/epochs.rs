//! Has the collector forget, now and then, what no sample in the window can need.

use alloc::vec::Vec;

use hieronymus_recording::{Micros, ModuleId};

use crate::intake::Intake;
use crate::machine::Machine;

/// An epoch's stacks are used for at most this long into the next, by waits and calls that were under way.
pub(super) const OVERLAP: Micros = 1_500_000;
/// Each epoch looks all callers up again, and the main process keeps up to one more than the window needs.
const SHORTEST: Micros = 2_000_000;
const LONGEST: Micros = 30_000_000;
/// For the ends of the window, which lie inside epochs, and for the second after `TRIGGER`'s frame.
const SPARE_EPOCHS: u32 = 3;

/// Says that the next batch begins an epoch.
#[derive(Default)]
pub struct NewEpoch {
    /// From here on these ids may stand for other modules.
    pub(super) forgotten: Vec<ModuleId>,
}

pub struct Epochs {
    length: Micros,
    /// What has been gone for more than so many epochs has left the window.
    pub in_window: u32,
    began: Micros,
}

impl Epochs {
    /// For a window of this length.
    pub fn new(window: Micros) -> Self {
        let length = (window / 2).clamp(SHORTEST, LONGEST);
        Self {
            length,
            in_window: window.div_ceil(length) as u32 + SPARE_EPOCHS,
            began: 0,
        }
    }

    /// Begins an epoch if one is due. The stream's bytes must have just been taken.
    pub fn advance(&mut self, intake: &mut Intake<impl Machine>) -> Option<NewEpoch> {
        let now = intake.now();
        (now >= self.began + self.length).then(|| {
            self.began = now;
            intake.resolver.renew();
            let forgotten = intake.resolver.map.forget_modules(self.in_window);
            NewEpoch { forgotten }
        })
    }
}
