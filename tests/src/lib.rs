//! The test kit: builds small AmigaOS 4 programs from C or C++, runs them on the simulator, and
//! reads what comes out.
//!
//! ```no_run
//! use hieronymus_tests::{Guest, Sim};
//!
//! let source = r#"
//!     #include "amiga.h"
//!     NOINLINE void work(void) { burn(1000000); }
//!     int main(void) { for (;;) work(); }
//! "#;
//! let busy = Guest::c("busy", source).opt("2").build();
//! let run = Sim::new()
//!     .machine("g3")
//!     .install(&busy)
//!     .start("busy")
//!     .truth()
//!     .args("profile duration=1 format=folded")
//!     .run()
//!     .success();
//! assert!(run.folded().self_share("busy`work") > 0.99);
//! assert!(run.folded().largest_difference(&run.truth()).1 < 0.01);
//! ```
//!
//! `tests/guests/kit/amiga.h` describes what a guest can call. A step that cannot be taken panics
//! with everything known about it, as suits a test.

mod allocations;
mod binaries;
mod churn;
mod drawer;
mod folded;
mod guest;
mod image;
mod manual;
mod newlib;
mod run;
mod zones;

pub use allocations::Allocations;
pub use binaries::{binary, guest_file, project_dir, target_dir};
pub use churn::with_churn;
pub use drawer::Drawer;
pub use folded::Folded;
pub use guest::{Built, Guest};
pub use hieronymus_guest_build::Keep;
pub use image::{Image, Instruction, Relocation};
pub use manual::check_examples;
pub use run::{MACHINES, Run, Sim};
pub use zones::{with_library_header, zone_cost};
