//! What every command does with a wrong or broken file, odd names and a closed pipe.

use std::process::Stdio;

use crate::script::Script;
use crate::{command, host};

/// Every command that reads a recording, with `@` in its place.
pub const COMMANDS: [&str; 12] = [
    "report @",
    "report @ --histogram",
    "export @ --format folded",
    "export @ --format flamegraph",
    "export @ --format pprof",
    "export @ --format gperftools",
    "export @ --format gmon",
    "export @ --format firefox",
    "export @ --format csv",
    "view @ -o -",
    "diff @ @",
    "annotate @ draw",
];

#[test]
fn a_file_that_cannot_be_read_is_told_for_what_it_is() {
    let drawer = Script::usual().drawer();
    // The first chunk is a head of 15 bytes, which ends with the checksum of the version.
    let mut newer = drawer.read("run.rec");
    let mut checksum = flate2::Crc::new();
    checksum.update(&[0, 9]);
    newer[11..17].copy_from_slice(&[&checksum.sum().to_be_bytes()[..], &[0, 9]].concat());
    drawer.write("newer", newer).write("empty", "");
    let files = [
        ("empty", "empty is empty"),
        ("newer", "version 9"),
        ("build/game", "not a Hieronymus recording"),
        ("build", "is a directory"),
        ("missing", "Could not open missing"),
    ];
    for line in COMMANDS {
        for (file, message) in files {
            assert_eq!(
                host(&drawer, &line.replace('@', file))
                    .returns(10)
                    .notes(message)
                    .stdout,
                ""
            );
        }
        host(
            &drawer,
            &format!("{} --binary nothing", line.replace('@', "run.rec")),
        )
        .returns(5)
        .notes("game");
    }
    host(&drawer, "report run.rec --from soon")
        .returns(10)
        .notes("Give seconds");
    host(&drawer, "report run.rec --from 2 --until 1")
        .returns(10)
        .notes("FROM is not before UNTIL");
}

#[test]
fn a_cut_or_damaged_recording_gives_its_whole_chunks_and_a_warning() {
    let mut script = Script::usual();
    script.spend("main;draw", 10_000);
    let (drawer, whole) = (script.drawer(), script.bytes());
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    let mut headless = whole.clone();
    headless[100] ^= 1;
    drawer
        .write("cut", &whole[..whole.len() * 2 / 3])
        .write("damaged", damaged)
        .write("headless", headless);
    for line in COMMANDS {
        for (file, warning) in [
            ("cut", "cut off"),
            ("damaged", "damaged at"),
            ("headless", "damaged at"),
        ] {
            let run = host(
                &drawer,
                &format!("{} --symbols build", line.replace('@', file)),
            );
            assert_ne!(run.success().notes(warning).stdout, "");
        }
    }
}

#[test]
fn no_name_reaches_a_terminal_as_an_escape() {
    let drawer = Script::hostile().drawer();
    for line in COMMANDS.iter().chain(&["annotate @ =a#?"]) {
        let run = host(
            &drawer,
            &format!("{} --symbols run.rec", line.replace('@', "run.rec")),
        )
        .success();
        let is_text = !["pprof", "gperftools", "gmon"]
            .iter()
            .any(|format| line.ends_with(format));
        assert!(
            !(is_text && run.stdout.contains('\x1b') || run.stderr.contains('\x1b')),
            "{run}"
        );
    }
    let folded = host(&drawer, "export run.rec --format folded").folded();
    assert_eq!(
        folded.share(|stack| stack.len() == 2 && stack[1].ends_with("Größe (3)")),
        0.75
    );
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let drawer = Script::usual().drawer();
    for line in COMMANDS.iter().chain(&["completions bash", "--help"]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut closed = command(&line.replace('@', "run.rec"));
        let closed = closed
            .current_dir(drawer.root())
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        let notes = String::from_utf8_lossy(&closed.stderr);
        assert!(
            closed.status.success() && !notes.contains("pipe"),
            "{line}: {notes}"
        );
    }
}

#[test]
fn an_output_never_replaces_a_recording_or_a_program() {
    let drawer = Script::usual().drawer();
    for file in ["run.rec", "build/game"] {
        let before = drawer.read(file);
        host(&drawer, &format!("export run.rec --format csv -o {file}"))
            .returns(10)
            .notes("left as it is");
        host(&drawer, &format!("view run.rec -o {file}")).returns(10);
        assert_eq!(drawer.read(file), before);
    }
    host(&drawer, "view run.rec -o no/such.html")
        .returns(10)
        .notes("Could not write no/such.html");
}
