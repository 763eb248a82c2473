//! The top-frame rule, on code with known answers and on noise. `xtask/callers` tries compiled code.

use std::fs;
use std::process::Command;

use hieronymus_unwind::{Code, TopFrame, analyse, analyse_range, function_end};

/// The words of `shapes.s`, from address 0.
fn assemble() -> Vec<u32> {
    let drawer = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shapes.s");
    for (tool, arguments) in [
        ("as", &[source, "-o", "shapes.o"][..]),
        ("objcopy", &["-Obinary", "shapes.o", "shapes"]),
    ] {
        let mut command = Command::new(format!("powerpc-linux-gnu-{tool}"));
        let status = command.args(arguments).current_dir(&drawer).status();
        assert!(status.expect("install gcc-powerpc-linux-gnu").success());
    }
    let bytes = fs::read(drawer.path().join("shapes")).unwrap();
    Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes))
}

/// Each instruction's function and its answer.
fn annotations() -> Vec<(&'static str, &'static str)> {
    let mut function = "";
    let annotation = |line: &'static str| {
        function = line.strip_suffix(':').unwrap_or(function);
        let (_, answer) = line.split_once(" # ")?;
        Some((function, answer))
    };
    include_str!("shapes.s")
        .lines()
        .filter_map(annotation)
        .collect()
}

#[test]
fn every_instruction_of_every_shape_has_its_callers() {
    let (code, annotations) = (assemble(), annotations());
    assert_eq!(code.len(), annotations.len());
    for (pc, (function, expected)) in (0..).step_by(4).zip(annotations) {
        // However much of the code is given at once, the answer is the same.
        let near = &code[..pc as usize / 4];
        let any = &mut |at| code.get(at as usize / 4).copied();
        let top = analyse(pc, &mut Code::around(0, near, any));
        assert_eq!(format!("{top:?}"), expected, "{pc:#x} in {function}");
    }
}

#[test]
fn functions_are_told_apart_without_symbols() {
    let (code, mut start) = (assemble(), 0);
    for function in annotations().chunk_by(|a, b| a.0 == b.0) {
        let end = function_end(start, code.len() as u32 * 4, |at| {
            code.get(at as usize / 4).copied()
        });
        start += function.len() as u32 * 4;
        // The helper that follows is only ever jumped to, with its caller's frame.
        assert!(
            end == start || function[0].0 == "_savegpr_30",
            "{}",
            function[0].0
        );
    }
}

#[test]
fn any_code_at_any_address_takes_a_bounded_number_of_reads() {
    assert_eq!(analyse(0, &mut Code::new(&mut |_| None)), TopFrame::FRAMED);
    let words = assemble();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // A few kinds of instruction, repeated without end, make the longest searches.
        let mut any =
            || [random.u32(..), words[random.usize(..words.len())]][random.usize(..8).min(1)];
        let kinds = [any(), any(), any(), any()];
        let (count, mut reads) = (random.usize(1..=4), 0);
        let pc = [0, u32::MAX - 3, random.u32(..)][random.usize(..3)];
        let mut any = |at: u32| {
            reads += 1;
            Some(kinds[(at.wrapping_mul(0x9e37_79b9) >> 20) as usize % count])
        };
        let top = analyse(pc, &mut Code::new(&mut any));
        assert!(
            top.skip() <= 2 && reads <= 16_384,
            "{reads} reads of {kinds:x?}"
        );
    }
}

#[test]
fn long_straight_code_is_one_run_even_if_it_stores_r0() {
    const MFLR_R0: u32 = 0x7c08_02a6;
    const STWU: u32 = 0x9421_fff0;
    const STW_R0: u32 = 0x9001_0014;
    const BL: u32 = 0x4800_1001;
    let mut any = |at: u32| match at / 4 {
        0 => Some(STWU),
        1 => Some(MFLR_R0),
        2..10_000 => Some(STW_R0),
        10_000 => Some(BL),
        _ => None,
    };
    let code = &mut Code::new(&mut any);
    assert_eq!(
        analyse_range(20_000, code),
        (TopFrame::FRAMED, 264..=40_000)
    );
    // Near the `mflr`, a store may be the one that saves the return address.
    let (top, range) = analyse_range(8, code);
    assert_eq!((format!("{top:?}"), range), ("lr 2".into(), 8..=8));
}
