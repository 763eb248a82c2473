//! `LAST` and `TRIGGER`: the flight recorder, which samples for any time and keeps only the end.
//!
//! The collector divides its stream into [`Epochs`], each of which defines its stacks anew. The main process
//! keeps the last few in a [`Window`], and beside them what the stream says only once: tasks, modules and names.
//! When sampling has ended it joins them into an ordinary recording, whose time begins at the window's start.

mod descriptions;
mod epochs;
mod frame_watch;
mod join;
mod origin;
mod stacks;
mod window;

pub use epochs::{Epochs, NewEpoch};
pub use frame_watch::FrameWatch;
pub use origin::Origin;
pub use window::Window;
