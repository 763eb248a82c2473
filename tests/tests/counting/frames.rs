//! `FRAME`, and calls by frame.

use hieronymus_tests::{Guest, with_library_header};

use crate::guests::{library, machine, prose, rows};

#[test]
fn a_public_function_ends_frames_and_each_has_its_calls() {
    for (name, frame) in [
        ("x5000", "graphics.library/WaitTOF"),
        ("g3", "auto"),
        ("sam460", "AUTO"),
    ] {
        let sim = machine()
            .machine(name)
            .args(&format!("profile count=probe.library frame={frame}"));
        let run = sim.arg("run=caller play probe.library 566").run().success();
        assert!(
            prose(&run).contains("end at each call of graphics.library/WaitTOF"),
            "{run}"
        );
        // The 5,000 calls of loading are in no frame.
        assert_eq!(
            rows(&run, "`slot 4")[0][..3],
            ["61034", "622.6", "5660"],
            "{run}"
        );
        // The first frame begins at any phase of the blank, which moves the mean rate but not this.
        run.prints("): 90, at ").prints("Median 16.7 ms");
    }
}

#[test]
fn auto_prefers_the_swap_call_to_the_wait_inside_it_and_says_when_there_is_none() {
    let source = r#"#include "probe.h"
        int main(void) {
            APTR gl = open_interface("ogles2.library", 1);
            APTR graphics = open_interface("graphics.library", 50);
            for (int frame = 0; frame < 21; frame++)
                METHOD(gl, 4)(gl), WAIT_TOF(graphics), WAIT_TOF(graphics);
            return 0;
        }"#;
    let sim = machine().install(&library("ogles2.library", "-DCLONED"));
    let sim = sim.install(&Guest::c("gl", source).file("counting/probe.h").build());
    let run = sim.args("profile run=gl frame=auto").run().success();
    assert!(
        prose(&run).contains("each call of ogles2.library/aglSwapBuffers"),
        "{run}"
    );
    run.prints("): 20, at 30.");

    let sim = machine()
        .args("profile frame=auto")
        .arg("run=caller now probe.library 99999");
    sim.run().success().prints("No chosen task made the call");
}

#[test]
fn auto_chooses_when_the_run_is_over_and_never_mixes_two_functions() {
    let source = r#"#include "probe.h"
        int main(int argc, char **argv) {
            APTR gl = open_interface("ogles2.library", 1), graphics = open_interface("graphics.library", 50);
            for (int step = 1; step < argc; step++)
                for (int frame = 0; frame < number(argv[step] + 1); frame++)
                    burn(100000), *argv[step] == 's' ? METHOD(gl, 4)(gl) : WAIT_TOF(graphics);
            return 0;
        }"#;
    let gl = Guest::c("gl", source).file("counting/probe.h").build();
    for (steps, function, frames) in [
        ("w30 s200", "aglSwapBuffers", 199),
        ("s1 w40", "WaitTOF", 39),
        ("s1 w40 s1", "WaitTOF", 39),
    ] {
        let sim = machine()
            .install(&library("ogles2.library", ""))
            .install(&gl);
        let run = sim
            .args("profile frame=auto to=a.rec")
            .arg(&format!("run=gl {steps}"))
            .run()
            .success();
        assert_eq!(
            prose(&run).matches("end at each call of").count(),
            1,
            "{run}"
        );
        assert!(
            prose(&run).contains(&format!(".library/{function}.")),
            "{run}"
        );
        let run = run.prints(&format!("): {frames}, at "));
        run.drawer
            .host(["report", "a.rec"])
            .prints(&format!("): {frames}, at "));
    }
}

#[test]
fn auto_finds_sdl_in_the_program_and_in_its_shared_object() {
    let sdl = r#"#include "amiga.h"
        NOINLINE void SDL_UpdateWindowSurfaceRects(void) { burn(50000); }
        NOINLINE void SDL_RenderPresent(void) { SDL_UpdateWindowSurfaceRects(), SDL_UpdateWindowSurfaceRects(), burn(4); }"#;
    let main = "void SDL_RenderPresent(void); int main(int argc, char **argv) { for (int i = 0; i < 100 || argc > 1; i++) SDL_RenderPresent(); return 0; }";
    let shared = Guest::c("libSDL2-2.30.so", sdl).shared_object().build();
    for (port, file) in [
        (Guest::c("port", main).source("sdl.c", sdl), "port"),
        (Guest::c("port", main).link(&shared), "libSDL2-2.30.so"),
    ] {
        let (port, end) = (
            port.build(),
            format!("each call of {file}/SDL_RenderPresent."),
        );
        let run = machine()
            .install(&port)
            .args("profile run=port frame=auto")
            .run()
            .success();
        assert!(prose(&run.prints("): 99, at ")).contains(&end));
        let sim = machine()
            .install(&port)
            .start("port on")
            .option("--profiler-at", 0.05);
        let run = sim
            .args("profile binary=port frame=auto duration=0.1")
            .run()
            .success();
        assert!(prose(&run).contains(&end), "{run}");
    }
}

#[test]
fn a_programs_own_frame_marks_have_their_calls_too() {
    let source = r#"#include "probe.h"
        #include "hieronymus.h"
        int main(void) {
            APTR probe = open_interface("probe.library", 1);
            HieroOpen(IExec);
            for (int frame = 0; frame <= 200; frame++)
                call_next(probe, frame == 9 ? 3000 : 1000), HieroEndFrame();
            HieroClose(IExec);
            return 0;
        }"#;
    let marked = with_library_header(Guest::c("marked", source).file("counting/probe.h"));
    let sim = machine().install(&marked.build());
    let run = sim
        .args("profile run=marked count=probe.library")
        .run()
        .success();
    assert_eq!(
        rows(&run, "`slot 4")[0][..3],
        ["203000", "1010.0", "3000"],
        "{run}"
    );
}

#[test]
fn diff_compares_runs_by_frame_without_a_rebuild() {
    let drawer = machine().arg("help").run().drawer;
    for (file, calls, seconds) in [("a.rec", 500, "0.6"), ("b.rec", 125, "0.5")] {
        let sim = drawer
            .sim()
            .start(&format!("caller play probe.library {calls}"));
        let sim = sim.args("profile binary=caller count=probe.library frame=auto");
        sim.args(&format!("to={file} duration={seconds}"))
            .run()
            .success();
    }
    let diff = drawer
        .host(["diff", "a.rec", "b.rec"])
        .prints("Counted functions: calls per frame");
    let row = diff.stdout.lines().find(|line| line.ends_with("`slot 4"));
    assert_eq!(
        Vec::from_iter(row.unwrap().split_whitespace())[..3],
        ["less", "500", "125"]
    );

    // Calls that only one run has counted are neither new nor gone.
    let sim = drawer.sim().start("caller play probe.library 125");
    let other = "profile binary=caller count=dos.library duration=0.2 to=c.rec";
    sim.args(other).run().success();
    let diff = drawer.host(["diff", "a.rec", "c.rec"]);
    assert!(!diff.prints("all functions").stdout.contains("Counted"));
}
