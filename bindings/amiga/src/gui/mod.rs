//! A window on the default public screen, and requesters.

mod input;
mod rect;
mod requester;
mod window;

use amiga_sys::IntuitionIFace;

use crate::Result;
use crate::library::Library;

pub use input::{Input, Key};
pub use rect::Rect;
pub use requester::{ask, ask_for_file};
pub use window::{Pen, Window};

/// The first version of the libraries that has interfaces and the mouse wheel.
const VERSION: u32 = 51;

fn intuition() -> Result<Library<IntuitionIFace>> {
    // SAFETY: that is its main interface.
    unsafe { Library::open(c"intuition.library", VERSION) }
}
