//! `annotate`, against `objdump`.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, SystemTime};

use hieronymus_tests::Guest;

use crate::script::{Script, build};
use crate::{command, host, row};

#[test]
fn samples_stand_beside_their_instructions_and_lines() {
    for debug in ["-g", "-gstabs"] {
        let built = build(&format!("{debug} -DSIZE=1"));
        let mut script = Script::of(&built);
        let drawer = script.drawer();
        drawer.write("build/game", std::fs::read(built.unstripped()).unwrap());
        drawer.write("sources/engine/game.c", include_str!("game.c"));
        let mut objdump = Command::new("powerpc-linux-gnu-objdump");
        let listing = drawer
            .run(objdump.args(["--disassemble=frame", "build/game"]))
            .success()
            .stdout;
        let call = row(&listing, "<draw>")[0].trim_end_matches(':');
        let into = u32::from_str_radix(call, 16).unwrap() - script.link_address("frame+0");
        script
            .spend(&format!("main;frame+{into};draw"), 750)
            .spend("main;frame+0", 250)
            .idle(1000);
        drawer.write("run.rec", script.bytes());

        let run = host(
            &drawer,
            "annotate run.rec frame --symbols build --source sources",
        )
        .success();
        let text = &run
            .prints("game`frame: 12.5% self, 50.0% total (1.00 s)")
            .stdout;
        assert_eq!(
            row(text, "<draw>")[..3],
            ["75.0%", &format!("{call:0>8}"), "bl"]
        );
        assert_eq!(row(text, "stwu")[..2], ["25.0%", "25.0%"]);
        assert_eq!(row(text, "draw(count);")[..2], ["75.0%", "game.c:21"]);
        for line in listing.lines().filter(|line| line.contains(":\t")) {
            let theirs: Vec<_> = line.split_whitespace().collect();
            let ours = row(text, &format!("{:0>8}", theirs[0].trim_end_matches(':')));
            assert!(ours.contains(&theirs[5]), "{ours:?} for {line}");
        }
        host(&drawer, "annotate run.rec frame --symbols build")
            .success()
            .notes("--source");
    }
}

#[test]
fn without_the_right_file_only_the_addresses_are_shown() {
    let mut script = Script::usual();
    let drawer = script.drawer();
    drawer.write(
        "new/game",
        std::fs::read(build("-g -O1 -DSIZE=2").unstripped()).unwrap(),
    );
    let run = host(&drawer, "annotate draw run.rec --symbols new").success();
    let run = run
        .notes("new/game is from another build")
        .notes("For instructions");
    let address = format!("{:08x}", script.link_address("draw+16"));
    assert_eq!(row(&run.stdout, &address), ["100.0%", "100.0%", &address]);
    host(&drawer, "annotate run.rec dra")
        .returns(10)
        .notes("Similar names: draw");
}

/// The same time at each of `draw`'s instructions, of which some are `plot`'s.
fn throughout_draw() -> Script {
    let mut script = Script::new();
    let size = script.size_of("draw");
    for offset in (0..size).step_by(4) {
        script.spend(&format!("main;draw+{offset}"), 10);
    }
    script
}

#[test]
fn an_inlined_function_has_the_share_that_the_report_gives_it() {
    let drawer = throughout_draw().drawer();
    drawer.write("game.c", include_str!("game.c"));
    let report = host(&drawer, "report run.rec --inlined --symbols build").success();
    let share = row(&report.stdout, "plot")[0];
    for (name, flag) in [
        ("plot", ""),
        ("game/plot", "--inlined"),
        ("plot (inlined)", ""),
    ] {
        let mut annotate = command(&format!("annotate run.rec --symbols build {flag}"));
        let run = drawer.run(annotate.arg(name)).success();
        let run = (run.prints(&format!("game`plot (inlined): {share} self")))
            .prints("Address, in draw")
            .prints("/* the plot */")
            .prints("stw");
        assert!(!run.stdout.contains("blr"), "{run}");
    }
}

#[test]
fn samples_that_land_only_at_the_starts_of_blocks_are_told() {
    for is_aligned in [false, true] {
        let mut script = throughout_draw();
        script.run.block_aligned = is_aligned;
        let run = host(&script.drawer(), "annotate run.rec draw --symbols build").success();
        assert_eq!(run.stdout.contains("as under QEMU"), is_aligned, "{run}");
    }
}

#[test]
fn a_source_that_is_newer_than_the_build_is_told() {
    let drawer = throughout_draw().drawer();
    drawer.write("game.c", include_str!("game.c"));
    let annotate = || host(&drawer, "annotate run.rec draw --symbols build").success();
    assert_eq!(annotate().stderr, "");
    let source = File::options().write(true).open(drawer.path("game.c"));
    let later = SystemTime::now() + Duration::from_secs(60);
    source.unwrap().set_modified(later).unwrap();
    annotate().notes("game.c is newer than the build");
}

#[test]
fn only_a_program_without_lines_is_told_to_compile_with_them() {
    for (flags, is_stripped, advice) in [
        ("-DSIZE=1", false, "compile game with -g"),
        ("-g -DSIZE=1", true, "give an unstripped build"),
    ] {
        let guest = Guest::c("game", include_str!("game.c")).flags(flags);
        let built = if is_stripped { guest.strip() } else { guest }.build();
        let mut script = Script::of(&built);
        script.named = !is_stripped;
        let drawer = script.spend("main;draw", 10).drawer();
        drawer.write("game", built.bytes());
        let report = host(&drawer, "report run.rec").success().stdout;
        let name = report
            .split_whitespace()
            .find(|it| it.starts_with("?+"))
            .unwrap_or("draw");
        let run = host(&drawer, &format!("annotate run.rec {name}")).success();
        let run = run.notes(advice);
        assert_eq!(run.stderr.lines().count(), 1, "{run}");
    }
}

/// For each word of a function in a recording from `cpu`: our text, and that of `objdump` for SPE.
fn listings(words: &[u32], cpu: &str) -> Vec<[String; 2]> {
    let code = String::from_iter(words.iter().map(|word| format!(".long {word}\\n")));
    let source = format!(
        "__attribute__((noinline)) void draw(void) {{ __asm__ volatile(\"{code}\"); }}\n\
         int main(void) {{ for (;;) draw(); }}"
    );
    let built = Guest::c("game", &source).build();
    let mut script = Script::of(&built);
    script.run.cpu = cpu.into();
    let drawer = script.spend("main;draw", 10).drawer();
    drawer.write("build/game", std::fs::read(built.unstripped()).unwrap());
    let ours = host(&drawer, "annotate run.rec draw --symbols build").success();
    let ours = ours
        .stdout
        .lines()
        .skip_while(|it| !it.ends_with("Address"));
    let mut objdump = Command::new("powerpc-linux-gnu-objdump");
    let theirs = drawer.run(objdump.args(["-Me500x2", "--disassemble=draw", "build/game"]));
    let theirs = theirs.stdout.lines().filter_map(|it| it.split('\t').nth(2));
    let plain =
        |text: &str| Vec::from_iter(text.split([' ', ',']).filter(|it| !it.is_empty())).join(" ");
    let pairs = ours.skip(1).zip(theirs).take(words.len());
    let pairs = Vec::from_iter(pairs.map(|(ours, theirs)| [plain(&ours[27..]), plain(theirs)]));
    assert_eq!(pairs.len(), words.len());
    pairs
}

#[test]
fn every_spe_opcode_of_an_a1222_reads_as_in_objdump() {
    let fields = [(12, 0, 5), (3, 4, 5), (31, 20, 31), (9, 7, 7)];
    let word = |opcode: u32| fields.map(|(d, a, b)| 4 << 26 | d << 21 | a << 16 | b << 11 | opcode);
    let words = Vec::from_iter((0..2048).flat_map(word));
    let pairs = listings(&words, "P1022 (e500v2)");
    for (forms, opcode) in pairs.chunks(fields.len()).zip(0..) {
        for [ours, theirs] in forms {
            let expected = match Vec::from_iter(theirs.split(' '))[..] {
                // For a few conversions objdump insists that the unused field is 0, as in the first.
                [".long", _] if !forms[0][1].starts_with(".long") => continue,
                // We give these two as the CPU's manual does.
                ["evsubw", d, b, a] => format!("evsubfw {d} {a} {b}"),
                ["evsubiw", d, b, number] => format!("evsubifw {d} {number} {b}"),
                [name, d, place] if place.ends_with(')') => {
                    let (distance, base) = place.split_once('(').unwrap();
                    format!("{name} {d} {:#x}({base}", distance.parse::<u32>().unwrap())
                }
                _ => theirs.clone(),
            };
            assert_eq!(*ours, expected, "opcode {opcode:#x}");
        }
    }
}

#[test]
fn altivec_is_shown_only_where_the_bits_mean_that() {
    let (efdadd, lvx) = (0x1064_2ae0, 0x7c64_28ce);
    for (cpu, expected) in [
        ("PowerPC 7457", ["vmhaddshs", "lvx"]),
        ("P1022 (e500v2)", ["efdadd", ".long"]),
        ("PowerPC 460EX", [".long", ".long"]),
    ] {
        for ([ours, _], expected) in listings(&[efdadd, lvx], cpu).iter().zip(expected) {
            assert!(ours.starts_with(expected), "{ours} on {cpu}");
        }
    }
}
