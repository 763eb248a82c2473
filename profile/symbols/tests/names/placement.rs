//! Finding a module's code in its file: skewed ranges, several sections, and both kinds of PLT.

use std::fs;

use hieronymus_recording::{Fingerprint, Module, ModuleKind, NameProblem, Names, Segment};
use hieronymus_symbols::{Disk, System, every_instruction, name};

use crate::workshop::*;

/// A section as a system tells of it that knows no sizes. The segment begins `skew` bytes after
/// the section, and `seen` bytes have been read from 32 on. Frame offsets are link addresses.
fn sizeless(shop: &Workshop, file: &str, section: &str, skew: i32, seen: u32) -> Segment {
    let (bytes, range) = (shop.read(file), shop.section(file, section));
    let segments = shop.module(file).segments.into_iter();
    let mut whole = segments.filter(|segment| segment.fingerprint.matches(&bytes[range.clone()]));
    let mut segment = whole.next().unwrap();
    let word = |at: u32| {
        let at = range.start + at.wrapping_add_signed(skew) as usize;
        Some(u32::from_be_bytes(*bytes[at..].first_chunk()?))
    };
    segment.offset = segment.offset.wrapping_add_signed(skew);
    segment.size = None;
    segment.fingerprint = Fingerprint::of(32, seen, word).unwrap();
    segment
}

fn name_at(names: &Names, offset: u32) -> &str {
    names.function(offset).map_or("", |function| &function.name)
}

#[test]
fn a_range_that_begins_a_few_words_off_is_placed_by_its_code() {
    let shop = Workshop::with_game("-g");
    shop.run("objcopy --only-keep-debug game debug");
    shop.run("strip game -o stripped");
    let (at, symbols) = (shop.addresses("game"), shop.symbols("game"));
    let offsets = [
        at["init"].min(symbols[0].1) + 32,
        at["draw"],
        at["play"] + 4,
    ];
    for skew in [-32, -4, 0, 4, 32] {
        let mut module = shop.module("game");
        module.segments = vec![sizeless(&shop, "game", ".text", skew, 64)];
        module.path = "Work:game".into();
        for (program, other, path) in [
            ("game", "game", "T:unused"),
            ("stripped", "debug", "Work:game.debug"),
            ("stripped", "game.map", "Work:game.map"),
        ] {
            let (program, other) = (shop.read(program), shop.read(other));
            let files: &[(&str, &[u8])] = &[("Work:game", &program), (path, &other)];
            let names = name(&files, &request(&module, &offsets));
            let first = if path.ends_with("map") { "" } else { "init" };
            let found = offsets.map(|offset| name_at(&names, offset));
            assert_eq!(found, [first, "draw", "play"], "{skew} {path}");
            assert_eq!(names.link_address(at["draw"]).unwrap().0, at["draw"]);
            assert_eq!(names.problems, []);
        }
    }
}

#[test]
fn another_build_is_still_refused_without_a_size() {
    let shop = Workshop::with_game("");
    let (mut module, draw) = (shop.module("game"), shop.addresses("game")["draw"]);
    module.segments = vec![sizeless(&shop, "game", ".text", 4, 128)];
    shop.build("-ffixed-r9");
    let names = name(&Disk, &request(&module, &[draw]));
    assert_eq!(names.problems[0], NameProblem::OtherBuild(module.path));
    assert_eq!(names.functions, []);
}

#[test]
fn sections_that_cannot_be_told_apart_are_the_stated_cause() {
    let shop = Workshop::with_game("");
    shop.run("objcopy --dump-section .text=text game");
    shop.run("objcopy --add-section .twin=text --set-section-flags .twin=alloc,load,code,readonly --change-section-address .twin=0x2000000 game");
    let (mut module, draw) = (shop.module("game"), shop.addresses("game")["draw"]);
    module.segments = vec![sizeless(&shop, "game", ".text", 0, 32)];
    let names = name(&Disk, &request(&module, &[draw]));
    assert_eq!(names.problems, [NameProblem::Ambiguous(module.path)]);
    assert_eq!(names.functions, []);
}

#[test]
fn every_code_section_is_named_with_and_without_sizes() {
    let shop = Workshop::new();
    shop.run(&format!("gcc {COMPILE} -c sound.c"));
    shop.run("objcopy --rename-section .text=.fastcode sound.o");
    shop.run(&format!(
        "gcc {COMPILE} {LINK} game.c sound.o spin.s -o game"
    ));
    let (sized, at) = (shop.module("game"), shop.addresses("game"));
    let mut old_kernel = sized.clone();
    old_kernel.segments =
        Vec::from([".text", ".fastcode"].map(|s| sizeless(&shop, "game", s, 0, 32)));
    for module in [sized, old_kernel] {
        let offsets = [at["draw"], at["play"]];
        let names = name(&Disk, &request(&module, &offsets));
        assert_eq!(offsets.map(|at| name_at(&names, at)), ["draw", "play"]);
        assert_eq!(names.problems, []);
    }
}

#[test]
fn a_kickstart_module_is_found_in_its_drawer_whether_or_not_dos_tracks_it() {
    let shop = Workshop::with_game("");
    let (file, draw) = (shop.read("game"), shop.addresses("game")["draw"]);
    let files: &[(&str, &[u8])] = &[("SYS:Kickstart/dos.library.kmod", &file)];
    for (path, kind) in [
        ("dos.library.kmod", ModuleKind::Kickstart),
        ("dos.library", ModuleKind::Kickstart),
        ("Kickstart/dos.library.kmod", ModuleKind::Kickstart),
        ("KICKSTART/dos.library.kmod", ModuleKind::File),
    ] {
        let module = Module {
            path: path.into(),
            kind,
            ..shop.module("game")
        };
        let names = name(&files as &dyn System, &request(&module, &[draw]));
        assert_eq!(name_at(&names, draw), "draw", "{path}");
    }
}

/// Links `thin`, whose `user` calls `one` and `two` of a shared object.
fn thin(flags: &str) -> Workshop {
    let shop = Workshop::new();
    fs::write(shop.path("lib.c"), "void one(void) {} void two(void) {}").unwrap();
    let source = "void one(void), two(void); void user(void) { one(); two(); one(); }";
    fs::write(shop.path("thin.c"), source).unwrap();
    shop.run("gcc -O2 -fPIC -shared -nostdlib lib.c -o libt.so");
    shop.run(&format!(
        "gcc -O2 -nostdlib -Wl,-e,user {flags} thin.c -L. -lt -o thin"
    ));
    shop
}

/// The targets of `user`'s first two calls.
fn stubs(shop: &Workshop) -> [u32; 2] {
    let listing = shop.run("objdump --disassemble=user thin");
    let target = |line: &str| {
        let operand = line.split_once("\tbl ")?.1.split_whitespace().next()?;
        u32::from_str_radix(operand, 16).ok()
    };
    *Vec::from_iter(listing.lines().filter_map(target))
        .first_chunk()
        .unwrap()
}

#[test]
fn the_stubs_of_a_secure_plt_are_named_with_or_without_symbols() {
    for flags in ["-fno-pie -no-pie", "-fpic -shared", "-fPIC -shared"] {
        let shop = thin(&format!("-msecure-plt {flags}"));
        let (stubs, module) = (stubs(&shop), shop.module("thin"));
        for _ in 0..2 {
            let names = name_all(&Disk, &module, &[], false);
            let found = stubs.map(|stub| name_at(&names, stub + 12));
            assert_eq!(found, ["one@plt", "two@plt"], "{flags}");
            shop.run("strip thin");
        }
    }
}

#[test]
fn a_plt_that_the_loader_writes_is_named_though_larger_than_the_code() {
    let shop = thin("-fno-pie -no-pie -mbss-plt -Wl,--bss-plt");
    let stubs = stubs(&shop);
    let start = stubs[0].min(stubs[1]) - 72;
    let size = shop.section("thin", ".plt").len() as u32;
    for is_sized in [true, false] {
        let mut module = shop.module("thin");
        let mut offsets = every_instruction(&module, 1);
        offsets.extend((start..start + 88).step_by(4));
        assert!(module.segments[0].size < Some(size));
        module.segments.push(Segment {
            offset: start,
            size: is_sized.then_some(size),
            fingerprint: Fingerprint::of(0, 88, Some).unwrap(),
            ..module.segments[0]
        });
        let names = name(&Disk, &request(&module, &offsets));
        let found = [offsets[0], start, stubs[0] + 4, stubs[1]].map(|at| name_at(&names, at));
        assert_eq!(found, ["user", ".plt", "one@plt", "two@plt"]);
        assert_eq!(names.problems, []);
    }
}
