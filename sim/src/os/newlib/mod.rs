//! A stand-in for `newlib.library`, whose source is closed.
//!
//! It has the functions that published ports call. What a profiler sees of it follows the real
//! one: programs reach it through `__NewlibCall` with no interface pointer, three of its frames lie
//! outside `main`, and it calls DOS through DOS's interface. What its functions cost does not. Any
//! function that it lacks ends the run with that function's name.

mod buffers;
mod calendar;
mod clock;
mod descriptors;
mod directories;
mod files;
mod headers;
mod machine_code;
mod math;
mod numbers;
mod printf;
mod program;
mod scanf;
mod startup;
mod stdio;
mod stdlib;
mod strings;
mod variadic;

use crate::{Library, Result, Sim};

const MODULE: &str = "newlib.library.kmod";

pub fn install(sim: &Sim) -> Result<()> {
    let mut newlib = Library::new("newlib.library", MODULE)
        .version((53, 84), (53, 30))
        .without_interface_pointer();
    startup::add_calls(sim, MODULE, &mut newlib);
    for add_calls in [
        calendar::add_calls,
        clock::add_calls,
        descriptors::add_calls,
        directories::add_calls,
        files::add_calls,
        math::add_calls,
        numbers::add_calls,
        printf::add_calls,
        scanf::add_calls,
        stdio::add_calls,
        stdlib::add_calls,
        strings::add_calls,
    ] {
        add_calls(&mut newlib);
    }
    for (name, code) in machine_code::functions() {
        newlib.machine_code(name, code);
    }
    newlib.install(sim).map(drop)
}
