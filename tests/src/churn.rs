//! `guests/hostile/churn.c`, whose stacks, tasks, modules, files and zones never repeat.

use std::sync::LazyLock;

use crate::{Built, Guest, Sim, with_library_header};

static PROGRAMS: LazyLock<[Built; 2]> = LazyLock::new(|| {
    [("churn", "-DGAME"), ("chore", "-DCHORE")].map(|(name, flag)| {
        let guest = Guest::new(name).file("hostile/hostile.h");
        with_library_header(guest.file("hostile/churn.c").flags(flag)).build()
    })
});

/// A machine on which `churn` is installed.
pub fn with_churn(sim: Sim) -> Sim {
    PROGRAMS.iter().fold(sim, Sim::install)
}
