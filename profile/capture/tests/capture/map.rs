use hieronymus_capture::ModuleMap;
use hieronymus_recording::RuntimeAddress;
use hieronymus_unwind::{Code, TopFrame, analyse};

use crate::machine::{BLR, CALL, Machine, NOP, Reader};

struct Bench {
    machine: Machine,
    map: ModuleMap<Machine>,
    reader: Reader,
}

impl Bench {
    fn new() -> Self {
        let machine = Machine::default();
        Self {
            map: ModuleMap::new(machine.clone()),
            machine,
            reader: Reader::default(),
        }
    }

    fn name(&mut self, address: u32) -> String {
        let (place, _) = self
            .map
            .resolve_pc(RuntimeAddress(address), &mut self.reader.out);
        self.reader.frame(place.frame)
    }

    /// Lets time pass, and then does what the collector does when a program has started or ended.
    fn change_programs(&mut self) {
        self.machine.wait(100_000);
        self.map.expect_new_programs();
        self.empty_batch();
        self.map.check_programs();
        self.machine.wait(1);
        self.map.advance(self.machine.time.get());
    }

    fn empty_batch(&mut self) {
        self.map.begin_batch();
        self.map.end_batch(&mut self.reader.out);
    }

    fn top(&mut self, address: u32) -> Option<TopFrame> {
        (self
            .map
            .resolve_pc(RuntimeAddress(address), &mut self.reader.out))
        .1
    }
}

#[test]
fn after_any_loading_and_unloading_an_address_has_the_module_that_is_there() {
    for seed in 0..40 {
        let (mut random, mut bench) = (fastrand::Rng::with_seed(seed), Bench::new());
        for step in 0..60 {
            // Files are larger than a page, and may share their first and last with others.
            let (start, words) = (0x10_0000 + 4 * random.u32(..16_000), random.u32(1024..3000));
            let in_the_way =
                |file: &crate::machine::File| file.start < start + 4 * words && start < file.end();
            (bench.machine.files.borrow_mut())
                .retain(|file| !in_the_way(file) && random.u8(..8) != 0);
            let code = vec![BLR; words as usize];
            bench
                .machine
                .load(&format!("file{step}"), start, code)
                .is_sized = random.bool();
            bench.change_programs();
            for _ in 0..50 {
                let address = 0x10_0000 + 4 * random.u32(..20_000);
                let name = bench.name(address);
                match bench.machine.file_at(address) {
                    Some(file) => {
                        assert_eq!(name, format!("{}+{:#x}", file.name, address - file.start));
                    }
                    // The range of a file of unknown size may begin one instruction late.
                    None if name.ends_with("+0x0") => {
                        let next = bench.machine.file_at(address + 4).unwrap();
                        assert!(!next.is_sized && name == format!("{}+0x0", next.name));
                    }
                    None => assert!(name == "?untracked" || name == "?unloaded", "{name}"),
                }
            }
        }
    }
}

#[test]
fn no_address_is_beyond_the_map() {
    let mut bench = Bench::new();
    for address in [0, 4, u32::MAX - 3, u32::MAX - 7, u32::MAX - 4095, u32::MAX] {
        assert_eq!(bench.name(address), "?untracked");
    }
}

#[test]
fn a_sample_from_before_the_news_belongs_to_the_program_that_has_gone() {
    let mut bench = Bench::new();
    bench.machine.load("first", 0x1000, vec![BLR; 3000]);
    assert_eq!(bench.name(0x1004), "first+0x4");
    bench.machine.wait(100_000);
    bench.machine.unload("first");
    bench.machine.load("second", 0x1000, vec![BLR; 5000]);

    bench.map.expect_new_programs();
    bench.map.begin_batch();
    bench.map.advance(50_000);
    assert_eq!(bench.name(0x3000), "first+0x2000");
    assert_eq!(bench.top(0x3000), None);
    assert_eq!(
        bench.top(0x1008),
        Some(TopFrame::ENTRY),
        "its first page was copied"
    );
    assert_eq!(bench.name(0x5000), "?unloaded");
    bench.change_programs();
    assert_eq!(bench.name(0x3000), "second+0x2000");
}

#[test]
fn a_plug_in_that_takes_anothers_place_is_found_by_the_checks_in_turn() {
    let mut bench = Bench::new();
    for index in 1..=5 {
        bench
            .machine
            .load(&format!("old{index}"), index << 16, vec![BLR; 8]);
        bench.name(index << 16);
    }
    bench.machine.unload("old3");
    bench.machine.load("new", 3 << 16, vec![BLR; 8]);
    bench.machine.wait(100_000);
    bench.empty_batch();
    let before = bench.machine.questions.get();
    (0..5).for_each(|_| bench.map.check_some(|| false));
    assert_eq!(bench.machine.questions.get() - before, 5);
    assert_eq!(bench.name(3 << 16), "new+0x0");
}

#[test]
fn the_same_program_is_one_module_however_often_it_is_loaded_and_a_new_build_another() {
    let mut bench = Bench::new();
    for (start, first_word) in [(0x1000, NOP), (0x9000, NOP), (0x1000, CALL)] {
        bench.machine.unload("tool");
        bench.machine.load("tool", start, vec![first_word, BLR]);
        bench.change_programs();
        assert_eq!(bench.name(start + 4), "tool+0x4");
    }
    assert_eq!(bench.reader.modules.len(), 2);
}

#[test]
fn a_restart_at_another_address_is_the_same_module_and_one_with_another_constant_is_not() {
    const LIS_R9: u32 = 0x3d20_0000;
    const LI_R3: u32 = 0x3860_0000;
    let mut bench = Bench::new();
    for (start, constant, modules) in [(0x1_0000, 5, 1), (0x9_0000, 5, 1), (0x1_0000, 6, 2)] {
        bench.machine.unload("tool");
        let code = vec![LIS_R9 | start >> 16, LI_R3 | constant, BLR];
        bench.machine.load("tool", start, code);
        bench.change_programs();
        bench.name(start + 4);
        assert_eq!(bench.reader.modules.len(), modules);
        assert_eq!(bench.reader.code.len(), modules);
    }
}

#[test]
fn sampled_code_is_recorded_once_and_start_up_leaves_room_for_the_hot_loop() {
    let (mut bench, start) = (Bench::new(), 0x10_0010);
    let code = Vec::from_iter((0..50_000).map(|index| NOP | index));
    bench.machine.load("game", start, code.clone());
    let recorded = |bench: &Bench, offset| bench.reader.code.iter().any(|it| it.offset == offset);
    for offset in (0..2000).map(|block| 32 * block) {
        bench.name(start + offset + 4);
    }
    assert!((0..64).all(|block| recorded(&bench, 32 * block)));
    (0..200).for_each(|_| _ = bench.name(start + 0x2_0008));
    assert!(recorded(&bench, 0x2_0000));

    let mut random = fastrand::Rng::with_seed(1);
    (0..200_000).for_each(|_| _ = bench.top(start + 4 * random.u32(..50_000)));
    bench.reader.catch_up();
    let offsets =
        std::collections::BTreeSet::from_iter(bench.reader.code.iter().map(|it| it.offset));
    assert_eq!((offsets.len(), bench.reader.code.len()), (512, 512));
    for block in &bench.reader.code {
        assert_eq!(block.words[..], code[block.offset as usize / 4..][..8]);
    }
}

#[test]
fn the_os_is_asked_about_pages_and_not_about_pcs() {
    let mut bench = Bench::new();
    let straight = [vec![NOP; 16 * 1024 - 1], vec![BLR]].concat();
    bench.machine.load("unrolled", 0x10_0000, straight);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let offset = 4 * random.u32(..16 * 1024);
        assert_eq!(bench.top(0x10_0000 + offset), Some(TopFrame::ENTRY));
        assert_eq!(bench.name(0x20_0000 + offset), "?untracked");
    }
    // One for each page of code, and four for each page of generated code.
    assert!(bench.machine.questions.get() <= 16 + 4 * 16);
}

#[test]
fn a_remembered_answer_is_the_one_for_that_very_instruction() {
    const PROLOGUE: [u32; 3] = [0x9421_fff0, 0x7c08_02a6, 0x9001_0014];
    const EPILOGUE: [u32; 4] = [0x8001_0014, 0x3821_0010, 0x7c08_03a6, BLR];
    let (mut random, mut code) = (fastrand::Rng::with_seed(2), Vec::new());
    while code.len() < 5000 {
        let is_leaf = random.bool();
        let frame = |part: &'static [u32]| if is_leaf { &[][..] } else { part };
        let body = (0..random.u32(..40)).map(|_| match is_leaf || random.u8(..6) != 0 {
            true => NOP,
            false => CALL,
        });
        code.extend([frame(&PROLOGUE), &Vec::from_iter(body), frame(&[CALL])].concat());
        code.extend(if is_leaf { &[BLR][..] } else { &EPILOGUE });
    }
    let (mut bench, start) = (Bench::new(), 0x10_0f00);
    bench.machine.load("game", start, code.clone());
    let word = |at: u32| code.get(at.checked_sub(start)? as usize / 4).copied();
    for _ in 0..10_000 {
        let pc = start + 4 * random.u32(..code.len() as u32);
        let expected = analyse(pc, &mut Code::new(&mut { word }));
        assert_eq!(bench.top(pc), Some(expected), "{pc:#x}");
    }
}

#[test]
fn a_library_is_described_once_without_its_patched_slots_and_outlives_programs() {
    let mut bench = Bench::new();
    bench.machine.load("patch", 0x9000, vec![BLR; 8]);
    bench.machine.load("a.library", 0x1000, vec![BLR; 8]);
    bench.name(0x1000);
    bench.map.describe_libraries(&mut bench.reader.out);
    // It was still starting, and has now entered the OS's list.
    bench.machine.files.borrow_mut()[1].slots = vec![0x1004, 0x9000, 0x1010];
    for _ in 0..2 {
        bench.machine.wait(100_000);
        bench.empty_batch();
    }
    bench.reader.catch_up();
    let [slots] = &bench.reader.slots[..] else {
        panic!("{:?}", bench.reader.slots)
    };
    let slots = Vec::from_iter(slots.slots.iter().map(|slot| (slot.position, slot.offset)));
    assert_eq!(slots, [(60, 4), (68, 0x10)]);

    let before = bench.machine.questions.get();
    bench.change_programs();
    assert_eq!(
        bench.machine.questions.get() - before,
        1,
        "only the patch is asked about"
    );
}

#[test]
fn a_jump_into_code_that_has_gone_unread_is_no_tail_call() {
    const START: u32 = 0x10_0000;
    const JUMP_A_PAGE_ON: u32 = 0x4800_1000;
    for (has_gone, expected) in [(false, Some(TopFrame::FRAMED)), (true, None)] {
        let (mut bench, mut words) = (Bench::new(), vec![CALL; 2048]);
        words[500] = JUMP_A_PAGE_ON;
        bench.machine.load("tool", START, words);
        assert_eq!(bench.top(START + 400), Some(TopFrame::FRAMED));
        if has_gone {
            bench.machine.unload("tool");
        }
        assert_eq!(bench.top(START + 4 * 500), expected);
    }
}

#[test]
fn a_shared_object_that_is_opened_again_at_once_gets_no_second_segment() {
    let mut bench = Bench::new();
    for start in [0x10_0000, 0x20_0000] {
        bench.machine.unload("plugin.so");
        bench
            .machine
            .load("plugin.so", start, vec![CALL; 64])
            .is_sized = false;
        bench.machine.wait(1000);
        bench.empty_batch();
        assert_eq!(bench.name(start + 16), "plugin.so+0x10");
    }
}

#[test]
fn a_command_that_runs_again_is_found_at_its_start_unless_it_has_been_rebuilt() {
    const START: u32 = 0x10_0000;
    let mut bench = Bench::new();
    for (word, is_found) in [(CALL, false), (CALL, true), (BLR, false), (BLR, true)] {
        bench.machine.load("C:Copy", START, vec![word; 64]);
        bench.change_programs();
        assert_eq!(
            bench.map.find_again("copy", &mut bench.reader.out),
            is_found
        );
        let top = if word == CALL {
            TopFrame::FRAMED
        } else {
            TopFrame::ENTRY
        };
        assert_eq!(bench.top(START + 16), Some(top));
        bench.machine.wait(5000);
        bench.empty_batch();
        assert_eq!(bench.name(START + 16), "C:Copy+0x10");
        bench.machine.unload("C:Copy");
        bench.change_programs();
    }
    assert_eq!(bench.reader.modules.len(), 2);
}

#[test]
fn a_command_that_has_just_ended_keeps_its_samples_without_a_question() {
    const START: u32 = 0x10_0000;
    for is_older_than_the_run in [false, true] {
        let mut bench = Bench::new();
        bench.machine.has_load_hook = !is_older_than_the_run;
        bench.machine.load("C:Copy", START, vec![CALL; 64]);
        bench.machine.has_load_hook = true;
        bench.map = ModuleMap::new(bench.machine.clone());
        bench.change_programs();
        assert_eq!(bench.name(START + 16), "C:Copy+0x10");
        bench.machine.wait(5000);
        bench.machine.unload("C:Copy");
        let questions = bench.machine.questions.get();
        bench.map.expect_new_programs();
        bench.map.begin_batch();
        bench.map.vouch_for_commands(|it| it.0 == START);
        assert_eq!(bench.name(START + 20), "C:Copy+0x14");
        bench.map.check_programs();
        bench.map.forget_ended_commands(|_| false);
        assert_eq!(bench.machine.questions.get(), questions);
        assert_eq!(bench.name(START + 20), "?unloaded");
    }
}

#[test]
fn a_file_that_is_seen_before_its_announcement_stays_one_module() {
    const START: u32 = 0x10_0000;
    let mut bench = Bench::new();
    bench.machine.load("game", START, vec![CALL; 64]).is_sized = false;
    bench.empty_batch();
    assert_eq!(bench.name(START + 16), "game+0x10");
    bench.machine.wait(100);
    bench.machine.announce(START);
    bench.machine.wait(100);
    bench.empty_batch();
    assert_eq!(bench.name(START + 16), "game+0x10");
    assert_eq!(bench.reader.modules.len(), 1);
}

#[test]
fn a_section_that_differs_in_each_loading_keeps_its_offset_and_is_in_no_module_twice() {
    let mut bench = Bench::new();
    for run in 0..40 {
        bench.machine.unload("tool.so");
        bench.change_programs();
        // The test's shared objects have one seglist, so these two are one loading.
        bench.machine.load("tool.so", 0x1000, vec![BLR; 4]);
        bench.machine.load("tool.so", 0x8000, vec![run << 16, BLR]);
        bench.change_programs();
        assert_eq!(bench.name(0x1000), "tool.so+0x0");
        assert_eq!(bench.name(0x8004), "tool.so+0x8000004");
    }
    assert!((bench.reader.modules.values()).all(|it| it.segments.len() <= 2));
}
