//! Sampled code may differ from its file's in the bits that the loader rewrites, and in no others.

use std::fs;

use hieronymus_recording::{CodeBlock, NameProblem, Segment};
use hieronymus_symbols::{Request, name};

use crate::workshop::*;

/// Each line of `hot`, with the bits that loading may change in it.
const LINES: [(&str, u32); 8] = [
    (".long datum - .", !0),
    (".long datum", !0),
    ("lis 9, datum@ha", 0xffff),
    ("lwz 3, datum@l(9)", 0xffff),
    // The test turns this relocation into the base-relative type 213.
    ("addis 4, 2, datum@h", 0xffff),
    ("bl elsewhere", 0x03ff_fffc),
    ("li 3, 5", 0),
    ("b 1b", 0),
];
const R_PPC_ADDR16_HI: u8 = 5;
const R_PPC_REL24: u8 = 10;

fn program() -> Workshop {
    let shop = Workshop::new();
    let body = LINES.map(|line| line.0).join("\n");
    let source = format!(
        ".globl _start, elsewhere\n_start: nop\n.type hot, @function\nhot:\n1: {body}\n\
         .size hot, . - hot\n.section .far, \"ax\"\nelsewhere: blr\n.data\ndatum: .long 0\n"
    );
    fs::write(shop.path("hot.s"), source).unwrap();
    shop.run(&format!("gcc {LINK} -Wl,--emit-relocs hot.s -o game"));
    shop
}

/// Gives the relocations of one type in `.rela.text` another.
fn retype(shop: &Workshop, file: &mut [u8], from: u8, to: u8) {
    let table = shop.run("readelf --wide --sections game");
    let row = table.split_once(".rela.text").unwrap().1;
    let field = |index| usize::from_str_radix(row.split_whitespace().nth(index).unwrap(), 16);
    let entries = file[field(2).unwrap()..][..field(3).unwrap()].chunks_mut(12);
    let changed = entries.filter(|it| it[7] == from).map(|it| it[7] = to);
    assert_eq!(changed.count(), 1);
}

#[test]
fn exactly_the_relocated_bits_are_left_out_with_or_without_the_sections_size() {
    let shop = program();
    let (mut module, hot) = (shop.module("game"), shop.addresses("game")["hot"]);
    module.segments.truncate(1);
    let mut file = shop.read("game");
    retype(&shop, &mut file, R_PPC_ADDR16_HI, 213);
    // `strip` may drop the relocation of a branch.
    retype(&shop, &mut file, R_PPC_REL24, 0);
    let text = &file[shop.section("game", ".text")][4..];
    let words = Vec::from_iter(text.as_chunks().0.iter().copied().map(u32::from_be_bytes));
    let sized = module.segments[0];
    for size in [sized.size, None] {
        module.segments[0] = Segment { size, ..sized };
        module.segments[0].fingerprint.hash = 0;
        for (index, (line, relocated)) in LINES.into_iter().enumerate() {
            for bit in (0..32).map(|bit| 1 << bit) {
                let mut block = CodeBlock {
                    module: module.id,
                    offset: hot,
                    words: words.iter().copied().collect(),
                };
                block.words[index] ^= bit;
                let offsets = [hot + 24];
                let request = Request {
                    code: &[block],
                    ..request(&module, &offsets)
                };
                let names = name(&&[(&*module.path, &file[..])][..], &request);
                match relocated & bit {
                    0 => assert_eq!(
                        names.problems,
                        [NameProblem::OtherBuild(module.path.clone())],
                        "{line}, {bit:#x}"
                    ),
                    _ => assert_eq!(names.functions[0].name, "hot", "{line}, {bit:#x}"),
                }
            }
        }
    }
}

#[test]
fn a_frame_in_a_large_data_section_does_not_cost_the_file_its_names() {
    let shop = Workshop::new();
    fs::write(shop.path("big.c"), "char big[100000] = {1};").unwrap();
    shop.build("big.c");
    let (mut module, draw) = (shop.module("game"), shop.addresses("game")["draw"]);
    module.segments.push(Segment {
        offset: 1 << 27,
        size: Some(shop.section("game", ".data").len() as u32),
        ..module.segments[0]
    });
    let names = name(
        &hieronymus_symbols::Disk,
        &request(&module, &[draw, 1 << 27]),
    );
    assert_eq!(names.functions[0].name, "draw");
}
