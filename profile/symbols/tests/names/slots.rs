//! Stripped libraries, by their interface slots.

use hieronymus_recording::{
    FunctionKind, Module, ModuleKind, NameProblem, NameSource, Names, RuntimeAddress, Slot, Slots,
};
use hieronymus_symbols::{File, Request, System, every_instruction, interfaces, name};

use crate::workshop::*;

pub const DESCRIPTION: &str = r#"<?xml version="1.0" encoding="iso-8859-1"?>
<library name="nova" openname='Nova.library'>
  <interface name="other"><method name="Wrong"/></interface>
  <interface version="1.0" name = "main">
    <method name="Obtain" result="uint32"/>
    <!-- <method name="Withdrawn"/> -->
    <method name="Reserved1" status="private"/>
    <method result="a > b" name="Submit"><arg name="queue" type="APTR"/></method>
  </interface>
</library>"#;

pub fn name_slots(
    system: &dyn System,
    module: &Module,
    (library, slots): (&str, &[(u32, u32)]),
    offsets: &[u32],
    places: &[String],
) -> Names {
    let slots = [Slots {
        module: module.id,
        library: library.into(),
        interface: "main".into(),
        slots: Vec::from_iter(
            slots
                .iter()
                .map(|&(position, offset)| Slot { position, offset }),
        ),
    }];
    let request = Request {
        slots: &slots,
        places,
        ..request(module, offsets)
    };
    let names = name(system, &request);
    assert_sound(&names);
    names
}

/// A machine without files, whose Kickstart holds `code` at `address` in pages of its own.
struct Kickstart<'a> {
    address: u32,
    code: &'a [u8],
}

impl System for Kickstart<'_> {
    fn open(&self, _: &str) -> Option<Box<dyn File + '_>> {
        None
    }

    fn is_drawer(&self, _: &str) -> bool {
        false
    }

    fn read_code(&self, RuntimeAddress(address): RuntimeAddress, into: &mut [u8]) -> bool {
        assert!(address as usize % 4096 + into.len() <= 4096);
        for (at, byte) in (address..).zip(into) {
            *byte = *self
                .code
                .get(at.wrapping_sub(self.address) as usize)
                .unwrap_or(&0);
        }
        address / 4096 == self.address / 4096
    }
}

#[test]
fn a_public_function_ends_where_its_code_does() {
    let shop = Workshop::with_game("");
    let (mut module, at) = (shop.module("game"), shop.addresses("game"));
    let offsets = every_instruction(&module, 1);
    module.kind = ModuleKind::Kickstart;
    module.segments[0].size = None;
    let system = Kickstart {
        address: module.segments[0].address,
        code: &shop.read("game")[shop.section("game", ".text")],
    };
    // Expunge is unimplemented, so its name could be a placeholder.
    let slots = [
        (80, at["draw"]),
        (76, at["draw"]),
        (68, at["spin"]),
        (84, at["play"]),
    ];
    let names = name_slots(&system, &module, ("timer.device", &slots), &offsets, &[]);
    assert_eq!(
        listing(&names, &shop.symbols("game")),
        "? AddTime ? ? ? CmpTime ? slot 2 ? ?"
    );
    assert_eq!(
        names.function(at["draw"]).unwrap().kind,
        FunctionKind::Public
    );
    assert_eq!(names.source, NameSource::Interfaces);
}

fn without_code() -> Module {
    let mut module = Workshop::with_game("").module("game");
    module.path = "LIBS:some.library".into();
    (module.segments[0].offset, module.segments[0].size) = (0, Some(1 << 20));
    module
}

#[test]
fn without_code_a_slot_names_only_what_is_close_to_it() {
    let nothing: &[(&str, &[u8])] = &[];
    let slots = ("NewLib.library", &[(116, 0x100), (120, 0x140)][..]);
    let offsets = [0x80, 0x13c, 0x140, 0x8000];
    let names = name_slots(&nothing, &without_code(), slots, &offsets, &[]);
    let found = offsets.map(|offset| names.function(offset).map(|f| &*f.name));
    assert_eq!(
        found,
        [None, Some("argz_create"), Some("argz_create_sep"), None]
    );
}

#[test]
fn every_public_row_of_the_abi_table_names_its_slot() {
    let table = include_str!("../../../../bindings/abi/vtables.tsv");
    let (module, nothing): (_, &[(&str, &[u8])]) = (without_code(), &[]);
    let rows = table
        .lines()
        .skip(1)
        .map(|row| Vec::from_iter(row.split('\t')));
    for row in rows
        .filter(|row| row[0].contains('.') && row[1] == "main")
        .step_by(7)
    {
        let slots = (row[0], &[(row[3].parse().unwrap(), 0)][..]);
        let names = name_slots(&nothing, &module, slots, &[0], &[]);
        let called = row[2].replace("OBSOLETE_", "").replace("OBSOLETE", "");
        let is_public = !row[5].contains(['p', 'u']);
        assert_eq!(names.functions[0].name == called, is_public, "{row:?}");
    }
    assert!(interfaces().any(|pair| pair == ("exec.library", "MMU")));
}

#[test]
fn another_library_is_named_from_its_description_or_by_number() {
    let module = without_code();
    let slots = ("Nova.library", &[(60, 0), (64, 16), (68, 32), (72, 48)][..]);
    let listed = |path: &str, place: &str| {
        let files: &[(&str, &[u8])] = &[(path, DESCRIPTION.as_bytes())];
        let names = name_slots(&files, &module, slots, &[0, 16, 32, 48], &[place.into()]);
        let is_known = !(names.problems).contains(&NameProblem::NoInterface("Nova.library".into()));
        let names = Vec::from_iter(names.functions.into_iter().map(|f| f.name));
        (names.join(","), is_known)
    };
    let described = ("Obtain,slot 1,Submit,slot 3".into(), true);
    assert_eq!(listed("SDK:Include/interfaces/nova.xml", ""), described);
    assert_eq!(
        listed("T:sdk/include/interfaces/nova.xml", "T:sdk"),
        described
    );
    assert_eq!(listed("T:any.xml", "T:any.xml"), described);
    assert_eq!(
        listed("T:any.xml", ""),
        ("slot 0,slot 1,slot 2,slot 3".into(), false)
    );
}

/// The names of the slots at `wanted` in a table of `length` functions of 16 bytes each.
fn table_names(
    (library, interface): (&str, &str),
    length: u32,
    reserved: &[u32],
    wanted: &[u32],
) -> String {
    let module = without_code();
    let slot = |index| Slot {
        position: 60 + 4 * index,
        offset: 16
            * if reserved.contains(&index) {
                length
            } else {
                index
            },
    };
    let slots = [Slots {
        module: module.id,
        library: library.into(),
        interface: interface.into(),
        slots: (0..length).map(slot).collect(),
    }];
    let offsets = Vec::from_iter(wanted.iter().map(|index| 16 * index));
    let request = Request {
        slots: &slots,
        ..request(&module, &offsets)
    };
    let names = name(&&[][..], &request);
    Vec::from_iter(names.functions.into_iter().map(|f| f.name)).join(",")
}

#[test]
fn clib4_is_named_only_from_a_table_of_its_own_version() {
    let clib4 = ("clib4.library", "main");
    let names = |length, wanted: &[u32]| table_names(clib4, length, &[2, 3, 6, 9, 13], wanted);
    assert_eq!(
        names(1108, &[12, 14, 1095, 1102]),
        "unixPathsEnabled,argz_create,getpriority,mprotect"
    );
    assert_eq!(names(1067, &[12, 14, 775]), "slot 12,argz_create,slot 775");
    // Two versions have 1,097 slots, and differ in the last two.
    assert_eq!(names(1097, &[1094, 1095]), "dladdr,slot 1095");
    assert_eq!(
        names(1120, &[1107, 1108, 1119]),
        "mlock2,malloc_usable_size,dup3"
    );
    assert_eq!(names(1109, &[14]), "slot 14");
    assert_eq!(
        table_names(clib4, 1108, &[2, 3, 7, 10, 14], &[15]),
        "slot 15"
    );
}

#[test]
fn minigl_has_names_for_its_library_and_its_contexts() {
    let names =
        |interface, length, at| table_names(("minigl.library", interface), length, &[], &[at]);
    assert_eq!(names("main", 8, 4), "CreateContext");
    assert_eq!(names("context", 263, 22), "GLBegin");
    assert_eq!(names("other", 30, 22), "other slot 22");
}

#[test]
fn an_obsolete_method_has_the_name_that_programs_call() {
    assert_eq!(table_names(("dos.library", "main"), 11, &[], &[10]), "Seek");
}
