//! Debug files and linker maps.

use hieronymus_catalogs::Msg;
use hieronymus_recording::{NameProblem, NameSource};
use hieronymus_symbols::review;

use crate::workshop::*;

const GLOBALS: &str =
    "? draw ? _start ? play a_function_with_a_name_that_wraps spin short after_gap";

/// Strips the game, and gives it with its debug file.
fn split(shop: &Workshop, link: &str) -> [Vec<u8>; 2] {
    shop.run("objcopy --only-keep-debug game game.debug");
    shop.run(&format!("objcopy --strip-all {link} game stripped"));
    [shop.read("stripped"), shop.read("game.debug")]
}

#[test]
fn a_debug_file_is_used_with_or_without_its_code_or_its_program() {
    let shop = Workshop::with_game("-g");
    let [game, debug] = split(&shop, "--add-gnu-debuglink=game.debug");
    for debug in [&debug, &shop.read("game")] {
        for (files, places) in [
            (
                &[("Work:game", &game[..]), ("Work:game.debug", debug)][..],
                &[][..],
            ),
            (&[("Work:game", &game), ("T:x/game.debug", debug)], &["T:x"]),
            (&[("T:old", debug)], &["T:old"]),
        ] {
            let names = name_from(files, &shop.module("game"), places);
            assert_eq!(listing(&names, &shop.symbols("game")), GAME);
            assert_eq!(
                (names.source, names.problems),
                (NameSource::DebugFile, vec![])
            );
        }
    }
}

#[test]
fn a_companion_of_another_build_is_refused() {
    let packed = "-ffunction-sections -falign-functions=4 -fno-align-loops -fno-align-jumps";
    let reordered = &*format!("{packed} -Wl,--sort-section=name");
    for (flags, other, link) in [
        ("", "-O0", ""),
        // The code has the same size, in another order.
        (packed, reordered, ""),
        // Only the checksum or the build id tells these apart.
        ("", "-DSTEP=2", "--add-gnu-debuglink=game.debug"),
        ("-Wl,--build-id", "-Wl,--build-id -DSTEP=2", ""),
    ] {
        let shop = Workshop::with_game(flags);
        let (module, [game, _]) = (shop.module("game"), split(&shop, link));
        shop.build(other);
        let size = shop.module("game").segments[0].size;
        assert_eq!(size == module.segments[0].size, other != "-O0");
        let mut stale = vec![("Work:game.debug", split(&shop, link)[1].clone())];
        if !other.contains("STEP") {
            stale.push(("Work:game.map", shop.read("game.map")));
        }
        for (path, bytes) in stale {
            let names = name_from(&[("Work:game", &game), (path, &bytes)], &module, &[]);
            assert_eq!(
                names.problems[0],
                NameProblem::OtherBuild(path.into()),
                "{other}"
            );
            assert!(names.functions.iter().all(|f| f.name.is_empty()));
        }
    }
}

/// Names the stripped game from `map`, also as editors and mailers leave it.
fn assert_map_gives(shop: &Workshop, map: &str, expected: &str) {
    let [game, _] = split(shop, "");
    let utf16 = "\u{feff}".encode_utf16().chain(map.encode_utf16());
    let shout = |word: &str| match word.starts_with("0x") || word == ".text" {
        true => word.to_uppercase(),
        false => word.into(),
    };
    let wrap = |line: &str| match line.trim().rsplit_once(' ') {
        Some((start, last)) => format!("{start}\n{last}\n"),
        None => format!("{line}\n"),
    };
    let variants: [Vec<u8>; 7] = [
        map.into(),
        map.replace('\n', "\r\n").into(),
        map.replace('\n', "\r").into(),
        map.replace("  ", "\t").into(),
        map.split(' ')
            .map(shout)
            .collect::<Vec<_>>()
            .join(" ")
            .into(),
        map.lines().map(wrap).collect::<String>().into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, map) in variants.iter().enumerate() {
        let files = [("Work:game", &game[..]), ("Work:GAME.MAP", map)];
        let names = name_from(&files, &shop.module("game"), &[]);
        assert_eq!(
            listing(&names, &shop.symbols("game")),
            expected,
            "variant {index}"
        );
        assert_eq!(
            (names.source, names.problems),
            (NameSource::LinkerMap, vec![])
        );
    }
}

#[test]
fn a_gnu_map_lends_no_name_to_the_statics_that_it_leaves_out() {
    let shop = Workshop::with_game("");
    assert_map_gives(
        &shop,
        &String::from_utf8(shop.read("game.map")).unwrap(),
        GLOBALS,
    );
}

#[test]
fn a_gnu_map_names_statics_by_their_sections() {
    let shop = Workshop::with_game("-ffunction-sections");
    assert_map_gives(
        &shop,
        &String::from_utf8(shop.read("game.map")).unwrap(),
        GAME,
    );
}

#[test]
fn a_vlink_map_is_read_in_both_its_forms() {
    let shop = Workshop::with_game("");
    let segment = shop.module("game").segments[0];
    let (start, size) = (segment.offset, segment.size.unwrap());
    for is_old in [false, true] {
        let mut map = format!("Files:\n  game.o:  .text {start:x}({size:x}) hex\n\n");
        map += &format!("  {start:08x} .text  (size {size:x})\n\nSymbols of .text:\n");
        for (name, at, size) in shop.symbols("game") {
            let kind = if size > 0 { " function" } else { "" };
            map += &match is_old {
                true => format!("  {name}: global reloc{kind}, value {at:#x}, size {size}\n"),
                false => format!("  {at:#010x} {name}: global reloc{kind}, size {size}\n"),
            };
        }
        assert_map_gives(&shop, &map, GAME);
    }
}

#[test]
fn a_file_that_is_no_map_is_said_to_be_damaged() {
    let shop = Workshop::with_game("");
    let files = [
        ("Work:game", &split(&shop, "")[0][..]),
        ("T:notes", b"buy milk"),
    ];
    let names = name_from(&files, &shop.module("game"), &["T:notes"]);
    assert_eq!(names.problems[0], NameProblem::Damaged("T:notes".into()));
}

#[test]
fn a_file_that_the_user_names_and_that_cannot_be_opened_is_reported() {
    let unused = review(&&[][..], &["T:gaem.map".into()], &mut []);
    assert_eq!(
        (&*unused[0].path, unused[0].reason),
        ("T:gaem.map", Msg::UnusedMissing)
    );
}
