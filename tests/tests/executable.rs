//! The finished Amiga files, read as the loader and the seven CPUs will meet them.

use hieronymus_tests::{Guest, Image, Instruction, guest_file, project_dir};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{BigEndian as BE, Object, ObjectSection, ObjectSymbol, SymbolSection, elf};

const FILES: [&str; 4] = [
    "hieronymus",
    "game",
    "Libs/raster.library",
    "Libs/hieronymus.library",
];

/// The user-level integer instructions that the G3, G4, 440, 460, PA6T, e5500 and e500v2 all have,
/// each also with a dot. Those with a field that makes them something else are in [`is_allowed`].
const ALLOWED: &str = "\
    add addc adde addi addic addis addme addze neg subf subfc subfe subfic subfme subfze \
    divw divwu mulhw mulhwu mulli mullw cmp cmpi cmpl cmpli \
    and andc andi andis cntlzw eqv extsb extsh nand nor or orc ori oris xor xori xoris \
    rlwimi rlwinm rlwnm slw sraw srawi srw \
    b bl bc bcl bcctr bcctrl bclr bclrl tw twi \
    crand crandc creqv crnand crnor cror crorc crxor mcrf mfcr mtcrf \
    lbz lbzu lbzux lbzx lha lhau lhaux lhax lhbrx lhz lhzu lhzux lhzx lwbrx lwz lwzu lwzux lwzx \
    stb stbu stbux stbx sth sthbrx sthu sthux sthx stw stwbrx stwu stwux stwx stwcx isync";

const TIME_BASE: [u32; 2] = [268, 269];

fn special_register(word: u32) -> u32 {
    (word >> 16 & 31) | (word >> 11 & 31) << 5
}

/// The extended opcode, if the instruction reads the time base.
fn time_base_read(instruction: &Instruction) -> Option<u32> {
    let word = instruction.word;
    let form = word >> 1 & 0x3FF;
    let reads = word >> 26 == 31 && matches!(form, MFSPR | MFTB);
    (reads && TIME_BASE.contains(&special_register(word))).then_some(form)
}

const MFSPR: u32 = 339;
const MFTB: u32 = 371;

fn is_allowed(instruction: &Instruction) -> bool {
    let word = instruction.word;
    let mut operands = instruction.operands.split([',', '(', ')']);
    // r2 belongs to the system and r13 to small data.
    if operands.any(|operand| matches!(operand, "r2" | "r13")) {
        return false;
    }
    match instruction.mnemonic.trim_end_matches(['.', '+', '-']) {
        _ if time_base_read(instruction).is_some() => true,
        // XER, LR and CTR.
        "mfspr" | "mtspr" => matches!(special_register(word), 1 | 8 | 9),
        // These two take every register from the one named upwards.
        "lmw" | "stmw" => word >> 21 & 31 > 13,
        // With a field set, this is `lwsync`.
        "sync" => word >> 21 & 31 == 0,
        // Without the exclusive-access hint.
        "lwarx" => word & 1 == 0,
        mnemonic => ALLOWED.split(' ').any(|allowed| allowed == mnemonic),
    }
}

fn forbidden(image: &Image) -> Vec<Instruction> {
    let mut instructions = image.instructions();
    let text = image.elf().section_by_name(".text").unwrap().size();
    assert_eq!(instructions.len() as u64 * 4, text, "every word is read");
    instructions.retain(|instruction| !is_allowed(instruction));
    instructions
}

fn is_interrupt_code(name: &str) -> bool {
    name.starts_with("hieronymus_interrupt_")
}

fn is_panic(name: &str) -> bool {
    name.starts_with("core::panicking::") || name.ends_with("rust_begin_unwind")
}

/// The text from `marker` to the end of its C string.
fn cookie(image: &Image, marker: &str) -> String {
    let text = String::from_utf8_lossy(
        image
            .elf()
            .section_by_name(".rodata")
            .unwrap()
            .data()
            .unwrap(),
    );
    let start = text.find(marker).unwrap_or_else(|| panic!("no {marker}"));
    let (cookie, _) = text[start + marker.len()..].split_once('\0').unwrap();
    cookie.trim_end().to_owned()
}

#[test]
fn the_header_and_segments_are_those_of_an_amigaos4_executable() {
    for name in FILES {
        let image = Image::open(guest_file(name));
        let file = image.elf();
        let header = file.elf_header();
        assert_eq!(header.e_ident().os_abi, elf::ELFOSABI_SYSV, "{name}");
        assert_eq!(header.e_type(BE), elf::ET_EXEC, "{name}");
        assert_eq!(header.e_machine(BE), elf::EM_PPC, "{name}");

        let segments = file.elf_program_headers();
        assert!(
            segments
                .iter()
                .all(|segment| segment.p_type(BE) == elf::PT_LOAD),
            "{name}"
        );
        assert_eq!(segments[0].p_vaddr(BE), 0x0100_0000, "{name}");
        assert_eq!(segments[0].p_flags(BE), elf::PF_R | elf::PF_X, "{name}");
        assert!(
            segments[1..]
                .iter()
                .all(|data| data.p_flags(BE) == elf::PF_R | elf::PF_W),
            "{name}"
        );

        for section in file.sections().filter(|section| section.address() != 0) {
            let (flags, segment) = match section.name().unwrap() {
                ".text" => (elf::SHF_ALLOC | elf::SHF_EXECINSTR, 0),
                ".rodata" => (elf::SHF_ALLOC, 0),
                ".data" | ".bss" => (elf::SHF_ALLOC | elf::SHF_WRITE, 1),
                other => panic!("{name} has a section {other}"),
            };
            assert_eq!(section.elf_section_header().sh_flags(BE), flags, "{name}");
            let offset = section.address() - u64::from(segments[segment].p_vaddr(BE));
            assert!(
                offset + section.size() <= segments[segment].p_memsz(BE).into(),
                "{name}"
            );
        }

        let mark = file.symbol_by_name("__amigaos4__").unwrap();
        assert_eq!(
            (mark.section(), mark.address()),
            (SymbolSection::Absolute, 1),
            "{name}"
        );
        let start = file.symbol_by_name("_start").unwrap();
        assert!(
            start.is_global() && start.address() == file.entry(),
            "{name}"
        );
    }
}

#[test]
fn programs_state_their_version_and_stack() {
    for (name, version) in [("hieronymus", env!("CARGO_PKG_VERSION")), ("game", "1.0")] {
        let image = Image::open(guest_file(name));
        let text = cookie(&image, "$VER: ");
        let words: Vec<&str> = text.split(' ').collect();
        assert!(words[0].eq_ignore_ascii_case(name), "{text}");
        // The Version command reads two numbers, and a date as (day.month.year).
        let numbers = |text: &str| {
            text.split('.')
                .map(|part| part.parse().unwrap())
                .collect::<Vec<u32>>()
        };
        assert_eq!(numbers(words[1]), numbers(version)[..2], "{text}");
        let date = numbers(
            words[2]
                .strip_prefix('(')
                .unwrap()
                .strip_suffix(')')
                .unwrap(),
        );
        assert!(matches!(date[..], [1..=31, 1..=12, 2000..=2099]), "{text}");
        assert!(
            cookie(&image, "$STACK:").parse::<u32>().unwrap() >= 8192,
            "{name}"
        );
    }
}

#[test]
fn relocations_are_of_the_types_that_the_sdks_executables_use() {
    let known = [
        elf::R_PPC_ADDR32,
        elf::R_PPC_ADDR16_HA,
        elf::R_PPC_ADDR16_LO,
        elf::R_PPC_REL24,
        elf::R_PPC_REL32,
        elf::R_PPC_PLTREL24,
        elf::R_PPC_LOCAL24PC,
    ];
    for name in FILES {
        let relocations = Image::open(guest_file(name)).relocations();
        assert!(!relocations.is_empty(), "{name}");
        for relocation in relocations {
            let is_known = known.iter().any(|kind| kind.0 == relocation.kind);
            assert!(
                is_known && relocation.section.is_some(),
                "{name}: {relocation:x?}"
            );
        }
    }
}

#[test]
fn stripping_changes_nothing_that_is_loaded() {
    for name in ["hieronymus", "Libs/raster.library"] {
        let [shipped, linked] =
            [name, &format!("{name}.debug")].map(|name| Image::open(guest_file(name)));
        assert_eq!(shipped.relocations(), linked.relocations(), "{name}");
        for section in linked
            .elf()
            .sections()
            .filter(|section| section.address() != 0)
        {
            let file = shipped.elf();
            let copy = file.section_by_name(section.name().unwrap()).unwrap();
            assert!(
                copy.address() == section.address() && copy.data() == section.data(),
                "{name}"
            );
        }
    }
    let names = Image::open(guest_file("hieronymus")).functions();
    assert!(names.values().any(|name| is_interrupt_code(name)));
    assert!(
        names
            .values()
            .all(|name| name == "_start" || name.starts_with("hieronymus_"))
    );
    let library = Image::open(guest_file("Libs/raster.library"));
    assert_eq!(
        Vec::from_iter(library.functions().into_values()),
        ["_start"]
    );
}

#[test]
fn no_file_holds_a_path_of_the_machine_that_built_it() {
    let paths = [
        project_dir().to_str().unwrap(),
        "/registry/src/",
        "/rustlib/",
    ];
    for name in ["hieronymus.debug", "game", "Libs/raster.library.debug"] {
        let image = Image::open(guest_file(name));
        let text = String::from_utf8_lossy(&image.bytes);
        for path in paths {
            // Absolute paths only, so that a checkout in `/src` does not match `profile/src`.
            let found = text
                .split('\0')
                .find(|text| text.starts_with('/') && text.contains(path));
            assert_eq!(found, None, "{name}");
        }
    }
}

#[test]
fn every_instruction_runs_on_every_machine() {
    for name in FILES {
        let forbidden = forbidden(&Image::open(guest_file(name)));
        assert!(forbidden.is_empty(), "{name}: {forbidden:x?}");
    }
}

#[test]
fn the_allow_list_refuses_what_some_machine_lacks() {
    let planted = [
        "lwsync",
        "isel 3,4,5,0",
        "fadd 1,1,2",
        "stfd 1,8(1)",
        "vxor 0,0,0",
        "ld 3,0(4)",
        "lwarx 3,0,4,1",
        "mfocrf 3,1",
        "popcntb 3,3",
        "dcbz 0,3",
        "lswi 3,4,4",
        "mfmsr 3",
        "mfspr 3,287",
        "mtspr 268,3",
        "li 2,0",
        "lwz 3,0(13)",
        "lmw 13,0(1)",
        "stmw 12,0(1)",
    ];
    let source = format!(
        ".machine any\n.globl _start\n_start:\n{}\n",
        planted.join("\n")
    );
    let guest = Guest::new("planted")
        .source("planted.s", source)
        .bare()
        .build();
    let image = Image::open(guest.path());
    let start = image.elf().entry();
    let places = start..start + 4 * planted.len() as u64;
    let refused = forbidden(&image)
        .into_iter()
        .map(|instruction| instruction.address);
    let refused: Vec<u64> = refused.filter(|address| places.contains(address)).collect();
    assert_eq!(refused, Vec::from_iter(places.step_by(4)));
}

/// The simulator lets each machine use only its own, so runs on it show that the choice is right.
#[test]
fn the_profiler_has_both_ways_to_read_the_time_base() {
    let instructions = Image::open(guest_file("hieronymus")).instructions();
    let reads: Vec<u32> = instructions.iter().filter_map(time_base_read).collect();
    assert!(reads.contains(&MFTB) && reads.contains(&MFSPR), "{reads:?}");
}

#[test]
fn interrupt_code_cannot_reach_a_panic() {
    let profiler = Image::open(guest_file("hieronymus.debug"));
    assert_eq!(profiler.path(is_interrupt_code, is_panic), None);
    // The same search, of the same file, does find the panics that task code can reach.
    assert!(profiler.path(|name| name == "_start", is_panic).is_some());
}

#[test]
fn a_panic_behind_a_table_and_a_tail_call_is_found() {
    let source = r#"
        #include "amiga.h"
        NOINLINE void rust_begin_unwind(void) { for (;;); }
        NOINLINE static void checked(int at) { if (at > 9) rust_begin_unwind(); }
        NOINLINE static void forward(int at) { checked(at + 1); }
        NOINLINE static void harmless(int at) {}
        static void (*const table[])(int) = {harmless, forward};
        void hieronymus_interrupt_planted(int at) { table[at & 1](at); }
        void careful(int at) { harmless(at); IExec->Signal(NULL, at); }
        int main(void) { return 0; }
    "#;
    let image = Image::open(Guest::c("planted", source).build().path());
    let path = image.path(is_interrupt_code, is_panic).unwrap();
    assert!(path[1].starts_with("data at"), "{path:?}");
    assert_eq!(path[2..], ["forward", "checked", "rust_begin_unwind"]);
    assert_eq!(image.path(|name| name == "careful", is_panic), None);
}
