//! The simulator's view of a run, and how its names are set beside the profiler's.

use hieronymus_tests::{Drawer, Sim, guest_file};
use std::fs;

/// Holds the files that have a line for each sampling interrupt.
#[derive(Default)]
pub struct Truths(Drawer);

impl Truths {
    pub fn ask(&self, sim: Sim) -> Sim {
        sim.option("--truth-samples", self.0.path("samples").display())
            .option("--truth-back-chain", self.0.path("chain").display())
    }

    pub fn samples(&self) -> String {
        self.text("samples")
    }

    pub fn back_chain(&self) -> String {
        self.text("chain")
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.0.read(name)).into_owned()
    }
}

/// Gives the profiler the unstripped copy of the demo's library, which the truth has too.
pub fn with_demo_symbols(sim: Sim) -> Sim {
    let library = fs::read(guest_file("Libs/raster.library.debug")).expect("it has been built");
    sim.file("Symbols/raster.library.debug", library)
        .arg("symbols=Symbols")
}

/// Whether two folded stacks have the same task, and the same function in each frame.
pub fn is_same_stack(ours: &str, truth: &str) -> bool {
    let (mut ours, mut truth) = (ours.split(';'), truth.split(';'));
    ours.all(|ours| truth.next().is_some_and(|truth| is_same_frame(ours, truth)))
        && truth.next().is_none()
}

/// The stack with one frame, `module`, for each run of frames in one of `modules`. In a stripped
/// file, the truth knows no more than that.
pub fn without_functions_of(modules: &[&str], stack: &str) -> String {
    let module = |frame| str::split_once(frame, '`').map(|(module, _)| module);
    let mut frames = Vec::new();
    for frame in stack.split(';') {
        match module(frame).filter(|module| modules.contains(module)) {
            Some(module) if frames.len() > 1 && frames.last() == Some(&module) => {}
            module => frames.push(module.unwrap_or(frame)),
        }
    }
    frames.join(";")
}

/// The truth spells three things out further: a template's return type, the SDK's `OBSOLETE` before
/// an old call's name, and the source of every static function that has a namesake, even one that
/// was never sampled. Our folded stacks bracket a last number, as in `slot (5)`, lest it be a count.
fn is_same_frame(ours: &str, truth: &str) -> bool {
    let (Some(ours), Some(truth)) = (ours.split_once('`'), truth.split_once('`')) else {
        return ours == truth;
    };
    let is_source =
        |rest: &str| rest.starts_with(" (") && (rest.ends_with(".c)") || rest.ends_with(".cpp)"));
    let is_return_type = |rest: &str| rest.ends_with(' ') && ours.1.contains(">(");
    ours == truth
        || ours.0 == truth.0
            && (ours.1.replace(['(', ')'], "") == truth.1 && truth.1.starts_with("slot ")
                || truth.1.strip_prefix("OBSOLETE") == Some(ours.1)
                || truth.1.strip_prefix(ours.1).is_some_and(is_source)
                || truth.1.strip_suffix(ours.1).is_some_and(is_return_type))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stripped_module_keeps_its_place_in_the_stack() {
        let stack = "lib;lib`a;g`main;lib`?+0x4;lib`b (inside);g`hook;g`hook;lib`c";
        let shortened = without_functions_of(&["lib"], stack);
        assert_eq!(shortened, "lib;lib;g`main;lib;g`hook;g`hook;lib");
    }

    #[test]
    fn only_spelling_is_forgiven() {
        let truth = "t;g`init (a.c);g`int max<int>(int)";
        assert!(is_same_stack("t;g`init;g`max<int>(int)", truth));
        assert!(is_same_stack(
            "t;g`slot (5);g`Seek",
            "t;g`slot 5;g`OBSOLETESeek"
        ));
        for wrong in [
            "t;g`init",
            "t;g`init;g`max<int>(int);g`more",
            "u;g`init;g`max<int>(int)",
            "t;h`init;g`max<int>(int)",
            "t;g`init (b.c);g`max<int>(int)",
            "t;g`init;g`ax<int>(int)",
        ] {
            assert!(!is_same_stack(wrong, truth), "{wrong}");
        }
    }
}
