//! Lets Ctrl-C end a long computation.

use core::cell::Cell;

/// Asking about Ctrl-C costs a call of the OS, so light steps ask only once in this many.
const STEPS_PER_POLL: u32 = 64;

/// Every loop over all stacks or functions asks this, and ends early once the user has cancelled. What
/// such a loop has computed is then incomplete, and must not be shown.
pub struct Cancel<'a> {
    poll: &'a dyn Fn() -> bool,
    steps: Cell<u32>,
    happened: Cell<bool>,
}

impl<'a> Cancel<'a> {
    pub fn new(poll: &'a dyn Fn() -> bool) -> Self {
        Self {
            poll,
            steps: Cell::new(0),
            happened: Cell::new(false),
        }
    }

    pub fn never() -> Self {
        Self::new(&|| false)
    }

    /// Whether any loop has ended early.
    pub fn happened(&self) -> bool {
        self.happened.get()
    }

    /// Whether to go on, before a step that may take long.
    pub fn allows_long_step(&self) -> bool {
        self.happened.set(self.happened() || (self.poll)());
        self.steps
            .set(if self.happened() { 0 } else { STEPS_PER_POLL });
        !self.happened()
    }

    /// Whether to go on, before a step of a few thousand instructions at most.
    #[inline(always)]
    pub fn allows_step(&self) -> bool {
        match self.steps.get().checked_sub(1) {
            Some(left) => {
                self.steps.set(left);
                true
            }
            None => self.allows_long_step(),
        }
    }

    /// The items, for as long as a step is allowed.
    pub fn steps<T>(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        items.take_while(|_| self.allows_step())
    }
}
