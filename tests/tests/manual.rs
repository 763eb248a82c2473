//! The examples of the README and the job pages are what the programs print.
//!
//! `UPDATE_MANUAL=1 cargo xtask test examples` rewrites them.

use hieronymus_tests::{Drawer, Guest, Sim, check_examples};

/// The demo has been running for three seconds, with these arguments. It is left out beside
/// `report`, which it would only slow down.
fn beside_the_demo(page: &str, arguments: &str) {
    let quiet = Guest::c("quiet", "int main(void) { return 0; }").build();
    let prepare = |sim: Sim, line: &str| match line.contains("hieronymus report") {
        true => sim.install(&quiet).start("quiet"),
        false => (sim.start(&format!("game {arguments}"))).option("--profiler-at", 3),
    };
    check_examples(page, &Drawer::new(), prepare);
}

#[test]
fn examples_of_the_readme() {
    check_examples("README.md", &Drawer::new(), |sim, _| sim);
}

#[test]
fn examples_of_a_low_frame_rate() {
    beside_the_demo("docs/job-low-frame-rate.md", "");
}

#[test]
fn examples_of_hitches() {
    beside_the_demo("docs/job-hitches.md", "hitch");
}

#[test]
fn examples_of_a_hang() {
    beside_the_demo("docs/job-hang.md", "hang");
}

#[test]
fn examples_of_a_leak() {
    check_examples("docs/job-leak.md", &Drawer::new(), |sim, _| sim);
}

#[test]
fn examples_of_slow_loading() {
    let slow_disk = |sim: Sim, _: &str| sim.quirk("slow-disk");
    check_examples("docs/job-slow-loading.md", &Drawer::new(), slow_disk);
}

#[test]
fn examples_of_did_it_help() {
    check_examples("docs/job-did-it-help.md", &Drawer::new(), |sim, _| sim);
}

#[test]
fn examples_of_stack_use() {
    check_examples("docs/stack-use.md", &Drawer::new(), |sim, _| sim);
}

#[test]
fn examples_of_counting() {
    let slow_disk = |sim: Sim, _: &str| sim.quirk("slow-disk");
    check_examples("docs/counting.md", &Drawer::new(), slow_disk);
}
