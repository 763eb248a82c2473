//! `cargo xtask check-real`, on folders of our own guests.

use hieronymus_tests::{Drawer, Guest, Run};
use std::process::Command;

/// Most of its time is in newlib: in a leaf without a frame, in a stub, and in DOS below one.
const BUSY: &str = r#"
    static jmp_buf place;
    static char text[200];
    NOINLINE void leave(void) { c_longjmp(place, 1); }
    NOINLINE int measure(void) { return c_strlen(text) + 1; }
    NOINLINE void write_out(FILE *file) { c_fprintf(file, "%d\n", measure()); }
    int main(int argc, char **argv) {
        if (argc > 1) c_wcsftime();
        FILE *nothing = c_fopen("NIL:", "w");
        c_fclose(c_fopen("written", "w"));
        for (int round = 0; round < 8000; round++) {
            c_memset(text, 'x', sizeof text - 1);
            for (int i = 0; i < 10; i++) measure();
            if (round % 16 == 0 && !c_setjmp(place)) leave();
            write_out(nothing);
        }
        return 0;
    }"#;

fn check(drawer: &Drawer) -> Run {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_hieronymus-bench"));
    drawer.run(bench.args(["check-real", "."]))
}

/// The numbers in the row of a table that begins so.
fn row(run: &Run, title: &str) -> Vec<f64> {
    let row = run
        .stdout
        .lines()
        .find(|line| line.starts_with(&format!("| {title}")));
    let cells = row
        .unwrap_or_else(|| panic!("no row {title} in {run}"))
        .split('|');
    Vec::from_iter(cells.filter_map(|cell| cell.replace([',', '%', ' '], "").parse().ok()))
}

#[test]
fn a_newlib_program_loads_and_has_its_names_lines_and_stacks() {
    let drawer = Drawer::new();
    let busy = Guest::newlib("busy", BUSY)
        .flags("-g")
        .split_debug()
        .build();
    drawer
        .install(&busy)
        .write("More Tools/a copy", busy.bytes());
    drawer.write(
        "check-real.txt",
        "\u{feff}; a comment\r\n\r\nbusy\r\nCOUNT=busy/(measure|leave) busy\r\n",
    );
    let run = check(&drawer).success();
    assert_eq!(row(&run, "Files that load"), [2.0, 2.0]);
    assert_eq!(row(&run, "Loaded files"), [2.0, 2.0]);
    for title in ["Instructions in the function", "Instructions on the line"] {
        let counts = row(&run, title);
        assert!(counts[0] > 100.0 && counts[0] == counts[1], "{run}");
    }
    let [_, monitor, timer, back_chain] = row(&run, "`busy`")[..] else {
        panic!("{run}");
    };
    assert!(monitor.min(timer) >= 99.9 && back_chain < 50.0, "{run}");
    assert_eq!(
        row(&run, "`COUNT=busy/(measure"),
        [2.0, 2.0, 88_500.0, 88_500.0]
    );
    assert!(!drawer.path("written").exists());
}

#[test]
fn a_file_that_cannot_run_is_named_all_the_same() {
    let source = r#"
        extern int lacking(void), counter;
        int work(int n) { return n * lacking() + counter; }"#;
    let plugin = Guest::c("plugin.so", source)
        .flags("-gstabs")
        .shared_object();
    // As in a port that links a `-fPIC` library, the code has data words that the loader rewrites.
    let crash = "int shared; int main(void) { shared++; __builtin_trap(); }";
    let drawer = Drawer::new();
    drawer.write("Plugins/plugin.so", plugin.build().bytes());
    drawer.install(&Guest::c("crash", crash).flags("-fPIC").build());
    let run = check(&drawer).success().prints("Nothing was profiled");
    assert_eq!(row(&run, "Loaded files"), [2.0, 2.0]);
    assert!(row(&run, "Instructions on the line")[1] > 10.0, "{run}");
}

#[test]
fn each_failure_is_named_and_fails_the_check() {
    let drawer = Drawer::new();
    check(&drawer)
        .returns(1)
        .notes("holds no linked PowerPC ELF file");

    let busy = Guest::newlib("busy", BUSY).flags("-g").build();
    let mut corrupt = busy.bytes();
    corrupt[68..72].fill(0xff);
    // The profiler refuses a twin from another build.
    let other = Guest::c("other", "int main(void) { return 0; }").flags("-g");
    let stripped = Guest::newlib("busy", BUSY).flags("-g").strip().build();
    drawer
        .install(&busy)
        .write("corrupt", corrupt)
        .write("stripped", stripped.bytes())
        .write("stripped.debug", other.build().bytes())
        .write("check-real.txt", "busy lacking");
    check(&drawer)
        .returns(1)
        .prints("FAILED corrupt does not load: its program header 0")
        .prints("FAILED stripped is not named: the profiler reports OtherBuild")
        .prints("FAILED busy lacking: it did not run")
        .prints("wcsftime");
}
