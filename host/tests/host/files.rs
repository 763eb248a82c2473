//! Recordings open however they come, and no output loses a file.

use std::io::Write;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;

use hieronymus_tests::{Drawer, project_dir};

use crate::host;
use crate::script::Script;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzipped_recording_and_a_serial_capture_open_and_are_protected() {
    let script = Script::usual();
    let (drawer, plain) = (script.drawer(), script.bytes());
    let capture = [b"Kickstart\r\nHIER is debug output\r\n", &plain[..]].concat();
    let expected = host(&drawer, "export run.rec --format folded");
    for bytes in [gzip(&plain), gzip(&capture), capture] {
        drawer.write("other", &bytes);
        let run = host(&drawer, "export other --format folded").success();
        assert_eq!(
            (&run.stdout, &run.stderr),
            (&expected.stdout, &expected.stderr)
        );
        let run = host(&drawer, "view run.rec -o other").returns(10);
        run.notes("other is a recording");
        assert_eq!(drawer.read("other"), bytes);
    }
    drawer.write("text.gz", gzip(b"some text"));
    let run = host(&drawer, "report text.gz").returns(10);
    run.notes("not a Hieronymus recording");
    let whole = gzip(&plain);
    drawer.write("cut.gz", &whole[..whole.len() - 100]);
    host(&drawer, "report cut.gz").success().notes("cut off");
}

#[test]
fn programs_debug_files_and_inputs_are_refused_and_results_are_replaced() {
    let drawer = Script::usual().drawer();
    let files: [(&str, &[u8]); 5] = [
        ("hunk", b"\0\0\x03\xf3"),
        ("tool.exe", b"MZ\x90\0"),
        ("script", b"#!/bin/sh"),
        ("game.map", b"Memory map"),
        ("symbols", b"Memory map"),
    ];
    for (file, bytes) in files {
        drawer.write(file, bytes);
        for line in [
            "view run.rec",
            "export run.rec --format csv",
            "listen --port 0",
        ] {
            let run = host(&drawer, &format!("{line} --symbols symbols -o ./{file}"));
            run.returns(10).notes("left as it is");
            assert_eq!(drawer.read(file), bytes);
        }
    }
    for _ in 0..2 {
        host(&drawer, "export run.rec --format pprof -o out").success();
    }
}

/// Every command line that writes a result to the file `out`.
fn writers() -> Vec<String> {
    let formats = "folded flamegraph pprof gperftools gmon firefox csv".split(' ');
    let mut lines =
        Vec::from_iter(formats.map(|it| format!("export run.rec --format {it} -o out")));
    lines.push("view run.rec -o out".into());
    lines.push("diff run.rec run.rec --flamegraph out".into());
    lines
}

fn count_files(drawer: &Drawer) -> usize {
    drawer.root().read_dir().unwrap().count()
}

#[test]
fn every_result_keeps_a_strangers_file_and_replaces_our_own_in_silence() {
    let mut deep = Script::new();
    deep.spend(&vec!["a_long_name_".repeat(10); 900].join(";"), 10);
    for script in [
        Script::with_waits(),
        Script::hostile(),
        Script::of_cycles(),
        deep,
    ] {
        for line in writers() {
            let drawer = script.drawer();
            drawer.write("out", "mine").write("out.old", "older");
            let run = host(&drawer, &line).success();
            run.notes("The earlier out is now out.old2.");
            assert_eq!(drawer.read("out.old"), b"older");
            assert_eq!(drawer.read("out.old2"), b"mine");
            let count = count_files(&drawer);
            let again = host(&drawer, &line).success();
            assert!(!again.stderr.contains("earlier"), "{again}");
            assert_eq!(count_files(&drawer), count, "{again}");
        }
    }
}

#[test]
fn the_default_name_of_a_page_is_no_exception() {
    let drawer = Script::usual().drawer();
    drawer.write("run.html", "<!doctype html><title>Hieronymus</title>");
    host(&drawer, "view run.rec").success();
    assert!(drawer.read("run.html.old").ends_with(b"</title>"));
}

#[test]
fn what_a_release_wrote_is_our_own() {
    let (drawer, releases) = (
        Script::usual().drawer(),
        project_dir().join("tests/releases"),
    );
    let count = count_files(&drawer) + 1;
    for file in [
        "7f1d799/all.folded",
        "7f1d799/functions.csv",
        "7f1d799/gmon.out",
        "7f1d799/gperftools.prof",
        "a23df5d/outputs/diff.svg.excerpt",
        "a23df5d/outputs/firefox.json.excerpt",
        "a23df5d/outputs/flamegraph.svg.excerpt",
        "a23df5d/outputs/page.html.excerpt",
        "a23df5d/outputs/pprof.pb.gz",
    ] {
        drawer.write("out", std::fs::read(releases.join(file)).unwrap());
        let run = host(&drawer, "export run.rec --format csv -o out").success();
        assert_eq!(count_files(&drawer), count, "{file}: {run}");
    }
}

#[test]
fn the_same_formats_from_other_tools_are_kept() {
    let drawer = Script::usual().drawer();
    let ours = |format| {
        host(&drawer, &format!("export run.rec --format {format} -o out")).success();
        drawer.read("out")
    };
    let text = |format| String::from_utf8(ours(format)).unwrap();
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|it| it.to_be_bytes()));
    let mut of_pg = ours("gmon");
    of_pg[53..55].fill(0);
    let strangers = [
        b"game;main;draw 12\n".to_vec(),
        b"libc.so`main;libc.so`read 12\n".to_vec(),
        (text("folded") + "My notes on this run\n").into(),
        text("csv").replacen("\r\n", ",my remark\r\n", 1).into(),
        text("flamegraph").replace("Running: ", "perf: ").into(),
        text("firefox").replace("AmigaOS 4", "Linux").into(),
        gzip(b"\x0a\x04\x08\x01\x10\x02\x32\x00\x32\x03cpu\x32\x05count"),
        words(&[0, 3, 0, 1000, 0, 5, 1, 0x1000, 0, 1, 0]),
        of_pg,
    ];
    for (index, bytes) in strangers.iter().enumerate() {
        drawer.write(&format!("file{index}"), bytes);
        host(
            &drawer,
            &format!("export run.rec --format csv -o file{index}"),
        )
        .success();
        assert_eq!(&drawer.read(&format!("file{index}.old")), bytes);
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_comes_while_a_command_works_is_kept() {
    let script = Script::usual();
    let drawer = script.drawer();
    let mut export = crate::command("export - --format csv -o out --no-cache");
    export.current_dir(drawer.root());
    let mut export = export.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut input = export.stdin.take().unwrap();
    // More than a pipe holds, so the command has checked its output by the time this returns.
    input.write_all(&[b' '; 500_000]).unwrap();
    drawer.write("out", "mine");
    input.write_all(&script.bytes()).unwrap();
    drop(input);
    assert!(export.wait().unwrap().success());
    assert_eq!(drawer.read("out.old"), b"mine");
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_earlier_file_and_a_link_stays_a_link() {
    let drawer = Script::usual().drawer();
    drawer.write("page.html", "earlier");
    let count = || drawer.root().read_dir().unwrap().count();
    let before = count();
    let limited = "trap '' XFSZ; ulimit -f 8; exec \"$0\" view run.rec -o page.html";
    let program = env!("CARGO_BIN_EXE_hieronymus-host");
    let run = drawer.run(Command::new("sh").args(["-c", limited, program]));
    run.returns(10).notes("Could not write page.html");
    assert_eq!(drawer.read("page.html"), b"earlier");
    assert_eq!(count(), before);

    std::os::unix::fs::symlink("page.html", drawer.path("link")).unwrap();
    host(&drawer, "view run.rec -o link").success();
    assert!(drawer.path("link").is_symlink() && drawer.read("page.html").len() > 10_000);
    assert_eq!(drawer.read("page.html.old"), b"earlier");
    std::fs::remove_file(drawer.path("page.html")).unwrap();
    host(&drawer, "view run.rec -o link").success();
    assert!(drawer.path("link").is_symlink() && drawer.path("page.html").is_file());
}
