//! Exec and the timer. The guests check what they see, and fail by their return code.

use crate::scenario;
use hieronymus_tests::{Guest, Sim};

/// A scenario, with a neighbour that only waits.
pub fn quiet(name: &str) -> Sim {
    scenario("exec", name).start("exec await_break")
}

macro_rules! passing {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            quiet(stringify!($name)).run().success();
        }
    )*};
}

passing!(memory generated_code priorities messages semaphores other_task stack_swap new_stack timer_units vertical_blank);

#[test]
fn a_library_from_disk_opens_expunges_and_loads_again() {
    let source = r#"
        #include "library.h"
        int32 Twice(struct Interface *self, int32 value) { return 2 * value; }
        LIBRARY("twice.library", 1, Twice)
    "#;
    let library = Guest::c("twice.library", source).library().build();
    quiet("guest_library").install(&library).run().success();
}

#[test]
fn a_neighbour_may_have_very_many_small_blocks() {
    scenario("exec", "await_count")
        .start("exec many_blocks")
        .run()
        .success();
}

#[test]
fn quirks_give_the_other_answer() {
    for (name, usual, quirk, unusual) in [
        ("nest_counts", "rest -1", "nest-count-zero", "rest 0"),
        ("nest_counts", "broken 0", "allocation-waits", "broken 1"),
        ("clocks", "order 1", "clock-set-back", "order -1"),
        ("clocks", "wraps 0", "time-base-wrap", "wraps 1"),
        ("interrupt_view", "fresh 1", "stale-spreg", "fresh 0"),
        (
            "interrupt_view",
            "my stack 0",
            "interrupt-on-task-stack",
            "my stack 1",
        ),
    ] {
        quiet(name).run().success().prints(usual);
        quiet(name).quirk(quirk).run().success().prints(unusual);
    }
}
