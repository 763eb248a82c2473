//! Which files a page and `annotate` quote, and what a page tells of the PC.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use hieronymus_tests::{Drawer, Guest};

use crate::script::{Script, build};
use crate::{command, host, row};

const SECRET: &str = "one\nSECRET two\nSECRET three\n";

/// A drawer with a build whose `draw` claims to be line 2 of `file`.
fn claiming(file: &str) -> Drawer {
    let source = format!(
        "volatile int pixel;\n#line 2 \"{file}\"\n\
         __attribute__((noinline)) void draw(void) {{ pixel++; }}\n\
         #line 9 \"main.c\"\nint main(void) {{ for (;;) draw(); }}\n"
    );
    built_from(&source)
}

fn built_from(source: &str) -> Drawer {
    let built = Guest::c("game", source).flags("-g").build();
    let drawer = Script::of(&built).spend("main;draw", 100).drawer();
    drawer.write("build/game", fs::read(built.unstripped()).unwrap());
    drawer
}

/// Whether the secret is shown, which both commands must agree on, and the notes of `view`.
fn shows(drawer: &Drawer, options: &str) -> (bool, String) {
    let run = |line: &str| host(drawer, &format!("{line} --no-cache {options}")).success();
    let (view, annotate) = (run("view run.rec -o -"), run("annotate run.rec draw"));
    let is_shown = view.stdout.contains("SECRET");
    assert_eq!(annotate.stdout.contains("SECRET"), is_shown, "{annotate}");
    (is_shown, view.stderr)
}

#[test]
fn a_file_without_a_sources_ending_is_never_read() {
    for (claimed, link) in [("notes.txt", false), ("id_rsa", false), ("link.c", true)] {
        let drawer = claiming(claimed);
        drawer.write("notes.txt", SECRET).write("id_rsa", SECRET);
        if link {
            symlink("notes.txt", drawer.path(claimed)).unwrap();
        }
        let (is_shown, notes) = shows(&drawer, "--symbols build --source .");
        assert!(!is_shown && notes.contains("no source text"), "{notes}");
    }
}

#[test]
fn a_source_elsewhere_is_read_only_with_its_directory() {
    let outside = Drawer::new();
    outside.write("secret.c", SECRET);
    let (root, name) = (
        outside.root().display(),
        outside.root().file_name().unwrap(),
    );
    for claimed in [
        format!("{root}/secret.c"),
        format!("../{}/secret.c", name.display()),
        "linked/secret.c".into(),
        "link.c".into(),
    ] {
        let drawer = claiming(&claimed);
        symlink(outside.root(), drawer.path("linked")).unwrap();
        symlink(outside.path("secret.c"), drawer.path("link.c")).unwrap();
        let (is_shown, notes) = shows(&drawer, "--symbols build --source .");
        assert!(
            !is_shown && notes.contains("secret.c was not read"),
            "{claimed}: {notes}"
        );
        let (is_shown, notes) = shows(&drawer, &format!("--symbols build --source {root}"));
        assert!(
            is_shown && notes.contains("lines of 1 source file"),
            "{claimed}: {notes}"
        );
    }
}

#[test]
fn the_repository_that_holds_the_build_may_be_read_unless_it_is_the_home_directory() {
    let (drawer, project) = (claiming("src/secret.c"), Drawer::new());
    project.write("out/game", drawer.read("build/game"));
    project.write("src/secret.c", SECRET);
    let options = format!("--symbols {}", project.path("out").display());
    assert!(!shows(&drawer, &options).0);
    project.write(".git/HEAD", "");
    assert!(shows(&drawer, &options).0);
    let mut at_home = command(&format!("view run.rec -o - {options}"));
    let run = drawer.run(at_home.env("HOME", project.root())).success();
    assert!(!run.stdout.contains("SECRET"));
}

#[test]
fn no_page_or_graph_holds_an_absolute_path() {
    let mut script = Script::usual();
    script.named = false;
    let (drawer, whole) = (script.drawer(), script.bytes());
    drawer.write("old/run.rec", &whole[..whole.len() - 20]);
    drawer.write(
        "new/game",
        fs::read(build("-g -O1 -DSIZE=2").unstripped()).unwrap(),
    );
    drawer.write("broken/game", &drawer.read("build/game")[..300]);
    for source in ["src/game.c", "twice/a/game.c", "twice/b/game.c"] {
        drawer.write(source, include_str!("game.c"));
        let file = File::options().write(true).open(drawer.path(source));
        let later = SystemTime::now() + Duration::from_secs(60);
        file.unwrap().set_modified(later).unwrap();
    }
    let (root, elsewhere) = (drawer.root().display(), Drawer::new());
    let compiled_in = crate::script::BUILD.unstripped();
    let compiled_in = compiled_in.parent().and_then(|it| it.parent()).unwrap();
    let view = "view @/run.rec -o - --against @/old/run.rec";
    for (line, words) in [
        (
            format!("{view} --no-cache --symbols @/new"),
            "another build",
        ),
        (
            format!("{view} --no-cache --symbols @/broken/game"),
            "old/run.rec",
        ),
        (format!("{view} --symbols @/build"), "with --source"),
        (
            format!("{view} --symbols @/build --source @/src"),
            "is newer than",
        ),
        (
            format!("{view} --symbols @/build --source @/twice"),
            "a/game.c or b/game.c",
        ),
        (format!("{view} --inlined --symbols @/build"), "plot"),
        (
            "diff @/old/run.rec @/run.rec --flamegraph -".into(),
            "old/run.rec",
        ),
    ] {
        let run = host(&elsewhere, &line.replace('@', &root.to_string()));
        assert!(run.stdout.contains(words), "{line}: {}", run.stderr);
        for path in [drawer.root(), elsewhere.cache(), compiled_in] {
            let at = run.stdout.find(&path.to_str().unwrap()[1..]);
            assert_eq!(at.map(|at| &run.stdout[at - 80..at + 80]), None, "{line}");
        }
    }
}

#[test]
fn lines_are_counted_as_the_compiler_counts_them() {
    let lines = [
        "volatile int pixel;",
        "\x0c",
        "__attribute__((noinline)) void draw(void) { pixel++; } /* here */",
        "int main(void) { for (;;) draw(); }",
    ];
    for (start, end, number) in [
        ("", "\r", 3),
        ("", "\r\n", 3),
        ("", "\r\r\n", 5),
        ("", "\n\r", 5),
        ("\u{feff}", "\n", 3),
    ] {
        let source = format!("{start}{}{end}", lines.join(end));
        let drawer = built_from(&source);
        drawer.write("game.c", source);
        let run = host(&drawer, "annotate run.rec draw --symbols build").success();
        let expected = ["100.0%", "100.0%", &format!("game.c:{number}")];
        assert_eq!(row(&run.stdout, "here")[..3], expected, "{end:?}");
    }
}
