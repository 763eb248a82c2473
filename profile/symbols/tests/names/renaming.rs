//! Naming a module again never makes a name worse.

use hieronymus_recording::{FunctionKind, Module, NameProblem, Names, Slot, Slots};
use hieronymus_symbols::{Request, every_instruction, name};

use crate::workshop::*;

/// Names a module whose `draw` is `timer.device`'s `AddTime`, from these files.
fn rename(
    shop: &Workshop,
    module: &Module,
    files: &[(&str, &str)],
    known: Option<&Names>,
) -> Names {
    let slots = [Slots {
        module: module.id,
        library: "timer.device".into(),
        interface: "main".into(),
        slots: vec![Slot {
            position: 76,
            offset: shop.addresses("game")["draw"],
        }],
    }];
    let bytes = Vec::from_iter(files.iter().map(|file| shop.read(file.1)));
    let files = Vec::from_iter(
        files
            .iter()
            .zip(&bytes)
            .map(|(file, bytes)| (file.0, &bytes[..])),
    );
    let offsets = every_instruction(module, 1);
    let request = Request {
        slots: &slots,
        unsettled: &[],
        known,
        lines: true,
        ..request(module, &offsets)
    };
    let names = name(&&files[..], &request);
    assert_sound(&names);
    names
}

fn stripped_game() -> (Workshop, Module) {
    let shop = Workshop::with_game("-g");
    shop.run("strip game -o stripped");
    let mut module = shop.module("game");
    module.path = "Work:game".into();
    (shop, module)
}

#[test]
fn without_the_code_a_name_is_a_guess_and_never_replaces_what_was_seen() {
    let (shop, module) = stripped_game();
    let rest = shop.addresses("game")["rest"];
    let guessed = rename(&shop, &module, &[], None);
    let guess = guessed.function(rest).unwrap();
    assert_eq!((&*guess.name, guess.kind), ("AddTime", FunctionKind::Guess));

    let seen = rename(&shop, &module, &[("Work:game", "stripped")], Some(&guessed));
    assert_eq!(seen.function(rest).unwrap().kind, FunctionKind::Unnamed);
    assert_eq!(rename(&shop, &module, &[], Some(&seen)), seen);

    // The code does not show every function's bounds.
    let mut in_part = seen;
    (in_part.functions).retain(|it| !(it.start..it.start + it.size).contains(&rest));
    assert_eq!(rename(&shop, &module, &[], Some(&in_part)), in_part);
}

#[test]
fn a_map_alone_names_the_functions_that_the_amiga_measured_and_no_others() {
    let (shop, module) = stripped_game();
    let (at, map) = (shop.addresses("game"), [("Work:game.map", "game.map")]);
    let kinds = |names: &Names| ["draw", "rest"].map(|f| names.function(at[f]).unwrap().kind);
    assert_eq!(
        kinds(&rename(&shop, &module, &map, None)),
        [FunctionKind::Guess; 2]
    );
    let seen = rename(&shop, &module, &[("Work:game", "stripped")], None);
    let names = rename(&shop, &module, &map, Some(&seen));
    assert_eq!(kinds(&names), [FunctionKind::Symbol, FunctionKind::Unnamed]);
    assert_eq!(names.function(at["draw"]).unwrap().name, "draw");
}

#[test]
fn symbols_and_lines_outlast_a_stripped_copy() {
    let (shop, module) = stripped_game();
    let whole = rename(&shop, &module, &[("Work:game", "game")], None);
    let again = rename(&shop, &module, &[("Work:game", "stripped")], Some(&whole));
    let symbols = shop.symbols("game");
    assert_eq!(listing(&again, &symbols), GAME);
    assert_eq!(
        (again.lines.len(), again.source),
        (whole.lines.len(), whole.source)
    );
    assert_eq!(again.problems, []);
}

#[test]
fn a_rebuilt_file_is_the_only_cause_given_for_missing_lines() {
    let (shop, module) = stripped_game();
    let mut known = rename(&shop, &module, &[("Work:game", "game")], None);
    known.lines.clear();
    shop.build("-g -ffixed-r9");
    let names = rename(&shop, &module, &[("Work:game", "game")], Some(&known));
    assert_eq!(
        names.problems,
        [NameProblem::OtherBuild("Work:game".into())]
    );
    assert_eq!(listing(&names, &shop.symbols("game")), GAME);
}
