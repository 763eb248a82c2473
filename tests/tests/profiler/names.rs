//! Names, as the Amiga program finds them for code that comes and goes.

use hieronymus_tests::{Folded, Guest, Sim};

use crate::guests::{EXACT, assert_near, c, job, spinner};

fn folded(sim: Sim) -> Folded {
    sim.args("profile duration=0.3 format=folded")
        .run()
        .success()
        .folded()
}

fn running(guest: Guest) -> Sim {
    let built = guest.build();
    Sim::new().install(&built).start(built.name())
}

#[test]
fn cpp_names_are_demangled_and_short_unless_wide() {
    let source = "#include \"amiga.h\"
        namespace gfx { template <class T> struct Mesh { NOINLINE void draw(T, const char *) { burn(100000); } }; }
        int main(int, char **) { for (gfx::Mesh<int> mesh;;) mesh.draw(1, \"\"); }";
    let run = |more| {
        running(Guest::cpp("mesh", source))
            .args("profile duration=0.2")
            .args(more)
            .run()
            .success()
    };
    run("wide").prints("gfx::Mesh<int>::draw(int, char const*)");
    assert!(
        !run("top=5")
            .prints("gfx::Mesh::draw")
            .stdout
            .contains("<int>")
    );
    run("callers=draw").prints("Called by").prints("main");
}

#[test]
fn the_demo_has_rust_names_and_its_stripped_library_public_ones() {
    let folded = Sim::new()
        .args("profile duration=2 format=folded")
        .run()
        .success()
        .folded();
    let has = |start: &str, end: &str| {
        folded.share(|stack| {
            stack
                .iter()
                .any(|frame| frame.starts_with(start) && frame.ends_with(end))
        }) > 0.0
    };
    assert!(has("game`game::render::render_frame", ""), "{folded:?}");
    assert!(
        has("raster.library`", " (inside)") && has("kernel`CopyMem", ""),
        "{folded:?}"
    );
    assert!(!has("?`", "") && !has("raster.library`?", ""), "{folded:?}");
}

/// The model has neither library, so these have only the real ones' names and slots. The call goes
/// through a stub that has no frame.
#[test]
fn a_stripped_system_library_is_named_by_the_built_in_table() {
    let table = include_str!("../../../bindings/abi/vtables.tsv");
    for (library, method) in [
        ("Warp3D.library", "W3D_DrawTriangle"),
        ("ogles2.library", "glDrawArrays"),
    ] {
        let start = format!("{library}\tmain\t{method}\t");
        let row = table.lines().find_map(|row| row.strip_prefix(&start));
        let offset: usize = row.unwrap().split('\t').next().unwrap().parse().unwrap();
        let (before, slot) = ("NULL, ".repeat((offset - 76) / 4), (offset - 76) / 4);
        let source = format!(
            "#include \"library.h\"
            NOINLINE static void inner(void) {{ burn(100000); }}
            static int32 public(void) {{ inner(); return 1; }}
            LIBRARY(\"{library}\", 1, {before} public)"
        );
        let caller = format!(
            "NOINLINE int32 stub(APTR face) {{ return METHOD(face, {slot})(face); }}
            int main(void) {{ for (APTR face = open_interface(\"{library}\", 1);;) stub(face); }}"
        );
        let built = Guest::c(library, &source).library().strip().build();
        let sim = running(c("caller", &caller)).install(&built);
        // The library is open by then.
        let folded = folded(sim.option("--profiler-at", 0.05));
        let end = ["caller`main".into(), format!("{library}`{method} (inside)")];
        assert!(
            folded.share(|stack| stack.ends_with(&end)) > 0.99,
            "{folded:?}"
        );
    }
}

#[test]
fn a_stripped_program_has_one_row_a_function_and_says_what_would_name_it() {
    let run = running(spinner("busy").strip())
        .args("profile duration=0.3 format=folded")
        .run()
        .success()
        .notes("SYMBOLS");
    let folded = run.folded().task("busy");
    let hottest = folded
        .self_shares()
        .into_iter()
        .find(|&(_, share)| share > 0.99);
    assert!(
        hottest.is_some_and(|(name, _)| name.starts_with("busy`?+0x")),
        "{folded:?}"
    );
}

#[test]
fn a_debug_file_or_a_map_names_a_stripped_program() {
    assert!(folded(running(spinner("busy").split_debug())).self_share("busy`busy_work") > 0.99);
    let map = std::fs::read(spinner("busy").strip().build().map()).unwrap();
    let sim = running(spinner("busy").strip()).file("maps/BUSY.MAP", map);
    let run = sim
        .args("profile duration=0.3 format=folded symbols=maps")
        .run()
        .success();
    assert!(run.folded().self_share("busy`busy_work") > 0.99);
}

#[test]
fn a_debug_file_from_another_build_is_refused_by_name() {
    let other = std::fs::read(spinner("busy").opt("0").build().unstripped()).unwrap();
    let run = running(spinner("busy").strip())
        .file("busy.debug", other)
        .args("profile duration=0.3")
        .run()
        .success();
    assert!(
        !run.prints("busy.debug")
            .prints("another build")
            .stdout
            .contains("busy_work")
    );
}

#[test]
fn lines_come_from_stabs_and_from_dwarf() {
    let source = "volatile int n;\nint main(void) {\n  for (;;) {\n    for (n = 0; n < 100000; n++) {}\n  }\n}";
    for flags in ["-gstabs", "-gdwarf-2", "-gdwarf-5"] {
        let run = running(c("lines", source).opt("0").flags(flags))
            .args("profile duration=0.2 lines")
            .run()
            .success();
        assert_near(
            flags,
            crate::guests::numbers(&run, "lines.c:5")[0],
            100.0,
            1.0,
        );
    }
}

#[test]
fn names_survive_what_the_loader_leaves_unsaid() {
    for quirk in [
        "null-elf-handle",
        "bare-names",
        "old-kernel",
        "segment-ordinals",
        "null-debug-strings",
        "skewed-ranges",
        "tracked-kickstart",
    ] {
        let folded = folded(running(spinner("busy")).quirk(quirk));
        assert!(
            folded.share(|stack| stack == ["busy", "busy`_start", "busy`main", "busy`busy_work"])
                > 0.99,
            "{quirk}: {folded:?}"
        );
    }
}

#[test]
fn a_kickstart_module_without_a_name_goes_by_its_library() {
    let sleeper = c("sleeper", "int main(void) { for (;;) IDOS->Delay(5); }");
    let sim = running(sleeper).quirk("null-debug-strings");
    let sim = sim.args("profile duration=0.3 waits binary=sleeper format=folded");
    let folded = sim.run().success().folded();
    assert!(folded.total_share("dos.library`Delay") > 0.9, "{folded}");
}

#[test]
fn the_cases_of_a_stripped_switch_are_no_functions() {
    let source = "volatile int v;
        #define CASE(n) case n: for (int i = 0; i < 50; i++) v += n; return;
        NOINLINE void choose(unsigned k) {
            switch (k) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) default: __builtin_unreachable(); }
        }
        int main(void) { for (unsigned k = 0;; k++) choose(k % 7); }";
    let folded = folded(running(c("cases", source).opt("2").strip())).task("cases");
    let unnamed = (folded.self_shares().into_keys()).filter(|it| it.contains("?+"));
    assert!(folded.total() > 100 && unnamed.count() <= 2, "{folded}");
}

fn dynamic() -> Sim {
    let object = c(
        "libwork.so",
        "NOINLINE void shared_work(void) { burn(100000); }",
    )
    .shared_object()
    .build();
    running(
        c(
            "dynamic",
            "void shared_work(void); int main(void) { for (;;) shared_work(); }",
        )
        .link(&object),
    )
}

#[test]
fn shared_objects_are_named() {
    let folded = folded(dynamic());
    assert!(
        folded.share(
            |stack| stack.ends_with(&["dynamic`main".into(), "libwork.so`shared_work".into()])
        ) > 0.99,
        "{folded:?}"
    );
}

#[test]
fn skewed_ranges_and_old_kernels_name_a_shared_object_and_its_stubs() {
    let object = c("libtiny.so", "int tiny(int x) { return x + 1; }");
    let source = "int tiny(int); volatile int s; int main(void) { for (;;) s = tiny(s); }";
    let thin = c("thin", source).link(&object.shared_object().build());
    for quirks in [
        &[][..],
        &["skewed-ranges"],
        &["old-kernel"],
        &["skewed-ranges", "old-kernel"],
    ] {
        let sim = (quirks.iter()).fold(running(thin.clone()), |sim, quirk| sim.quirk(quirk));
        let run = sim
            .args("profile duration=0.3 format=folded")
            .run()
            .success();
        assert!(!run.stderr.contains("another build"), "{run}");
        let folded = run.folded().task("thin");
        let shares =
            ["thin`main", "thin`tiny@plt", "libtiny.so`tiny"].map(|it| folded.self_share(it));
        assert!(shares.iter().all(|&share| share > 0.05), "{run}");
        assert!(shares.iter().sum::<f64>() > 0.98, "{run}");
    }
}

#[test]
fn kickstart_is_named_alike_whether_or_not_dos_tracks_it() {
    let source = "int main(void) { for (;;) IExec->FreeVec(IExec->AllocVecTagList(99, NULL)); }";
    for tracking in [
        &[][..],
        &["tracked-kickstart"],
        &["tracked-kickstart", "skewed-ranges"],
    ] {
        // With this quirk the files in SYS:Kickstart have symbols.
        for (files, name) in [
            (None, "kernel`AllocVecTagList (inside)"),
            (Some(&"kickstart-symbols"), "kernel`AllocVecTagList_body"),
        ] {
            let quirks = tracking.iter().chain(files);
            let sim = quirks.fold(running(c("greedy", source)), |sim, quirk| sim.quirk(quirk));
            let run = sim
                .args("profile duration=0.2 format=folded")
                .run()
                .success();
            assert!(run.folded().self_share(name) > 0.2, "{run}");
            assert!(!run.stderr.contains("another build"), "{run}");
            assert!(!run.stderr.contains("Could not"), "{run}");
        }
    }
}

#[test]
fn an_untracked_shared_object_keeps_its_callers_and_is_explained() {
    let run = dynamic()
        .quirk("untracked-so")
        .args("profile duration=0.3 format=folded")
        .run()
        .success()
        .notes("shared object");
    assert!(
        run.folded()
            .share(|stack| stack.ends_with(&["dynamic`main".into(), "?`?untracked".into()]))
            > 0.99,
        "{}",
        run.stdout
    );
}

/// Runs two programs of the same size in turn, for 20 ms each, in one shell.
#[test]
fn short_programs_at_one_address_keep_their_own_names() {
    let source = r#"int main(void) { for (int i = 0; i < 10; i++) IDOS->SystemTagList("one 20\ntwo 20", NULL); return 0; }"#;
    for (_, machine) in EXACT {
        let sim = Sim::new()
            .machine(machine)
            .install(&job("one"))
            .install(&job("two"))
            .install(&c("script", source).build());
        let folded = sim
            .args("profile run=script samples=5000 format=folded")
            .run()
            .success()
            .folded();
        for name in ["one", "two"] {
            let task = folded.task(name);
            assert_near(name, task.total() as f64, 1100.0, 120.0);
            assert!(
                task.self_share(&format!("{name}`{name}_work")) > 0.97,
                "{task:?}"
            );
        }
        assert_eq!(
            folded.total_share("?`?unloaded") + folded.total_share("?`?untracked"),
            0.0,
            "{folded:?}"
        );
    }
}

#[test]
fn binary_may_start_late_and_end_early() {
    let sim = Sim::new()
        .install(&job("job"))
        .start("job 100@0.3")
        .args("profile duration=0.7 binary=JOB format=folded");
    assert_near(
        "the samples",
        sim.run().success().folded().task("job").total() as f64,
        102.0,
        5.0,
    );
}

#[test]
fn threads_count_under_binary_and_tasks_of_one_name_get_a_row_each() {
    let source = r#"
        NOINLINE int32 worker(void) { for (;;) burn(100000); }
        NOINLINE void bare(void) { for (;;) burn(100000); }
        int main(void) {
            for (int i = 0; i < 2; i++) IDOS->CreateNewProc(TAGS(NP_Start, (uint32)worker, NP_Name, (uint32)"thread", NP_Child, TRUE));
            IExec->CreateTask("plain", 0, bare, 16384, NULL);
            return IExec->Wait(0);
        }"#;
    let sim = running(c("threads", source))
        .install(&spinner("busy").build())
        .start("busy");
    let run = sim
        .args("profile duration=1 binary=threads")
        .run()
        .success()
        .prints("plain");
    // The table of stack use lists them too, without shares.
    let is_row = |line: &&str| line.contains('%') && line.contains(" thread (process ");
    let rows = run.stdout.lines().filter(is_row);
    assert_eq!(rows.count(), 2, "{}", run.stdout);
    assert!(!run.stdout.contains("busy"));
}

#[test]
fn binary_keeps_the_stacks_through_a_library() {
    let run = Sim::new()
        .args("profile duration=2 binary=raster.library format=folded")
        .run()
        .success();
    assert_eq!(
        run.folded().share(|stack| stack
            .iter()
            .any(|frame| frame.starts_with("raster.library`"))),
        1.0
    );
}
