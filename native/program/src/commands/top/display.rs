//! What the shell's table and the window have in common.

use amiga::signal::Signals;

use super::feed::Feed;
use super::screen::Screen;
use crate::failure::Outcome;

pub trait Display {
    fn show(&mut self, screen: &Screen) -> Outcome;

    /// The signals that come when there is input.
    fn signals(&self) -> Signals {
        Signals::empty()
    }

    /// Acts on the input. Returns `false` if the user has quit.
    fn handle_input(&mut self, _: &mut Screen, _: &Feed) -> bool {
        true
    }
}
