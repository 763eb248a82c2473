//! No two rows of a table read the same.

use hieronymus_recording::*;
use hieronymus_report::Options;

use crate::script::{Script, assert_rows};

#[test]
fn functions_keep_as_much_as_tells_them_apart() {
    let mut script = Script::new();
    let game = script.program("game");
    let long = "Component<".to_owned() + &"std::vector<int>, ".repeat(6);
    let [first, second] = [1, 2].map(|number| format!("{long}{number}, {long}0>>::step()"));
    for (function, millis) in [
        ("Mob<9>::think(int)", 500),
        ("Mob<3>::think(int)", 200),
        ("move(Ship&)", 100),
        ("move(Rock&)", 80),
        ("Map<int>::draw(Camera&)", 60),
        (&first, 40),
        (&second, 20),
    ] {
        script.run(game, &format!("main > {function}"), millis * 1000);
    }
    let recording = script.finish();
    let views: [fn(&mut Options); 4] = [
        |_| {},
        |options| options.tree = true,
        |options| options.lines = true,
        |options| options.callers = Some("main".into()),
    ];
    for view in views {
        let report = recording.report(view);
        let table = report.split("\n\n").find(|it| it.contains("Mob")).unwrap();
        for name in ["Mob<9>::think", "Mob<3>::think", "move(Ship&)", "Map::draw"] {
            assert!(table.lines().any(|row| row.ends_with(name)), "{table}");
        }
        let long: Vec<_> = table
            .lines()
            .filter_map(|row| row.split_once("Compo"))
            .collect();
        assert!(long.len() == 2 && long[0].1 != long[1].1, "{table}");
    }
}

#[test]
fn tasks_of_one_name_have_their_process_ids_in_every_table() {
    let mut script = Script::with(|run| run.waits = true);
    let twins = [script.program("game"), script.program("game")];
    let workers = [(); 2].map(|()| script.role("worker", TaskRole::Ordinary));
    for (number, (task, worker)) in (1..).zip(twins.into_iter().zip(workers)) {
        script.run(task, "main", 300_000 / number);
        script.heavy(
            twins[2 - number as usize],
            "main",
            100_000,
            SampleFlags::READY,
        );
        script.run(worker, "work", 100_000 / number);
        let stack = format!("step_{number} > kernel`Wait");
        script.heavy(task, &stack, 100_000 / number, SampleFlags::WAITING);
        let (task, text) = (Some(task), "go".into());
        script.mark(MarkKind::Label { task, text });
    }
    let recording = script.finish();
    assert_rows(
        &recording.report(|_| {}),
        &[
            "50.0% 0.30 game (process 10)",
            "25.0% 0.15 game (process 11)",
            "16.7% 0.10 worker #1",
            "8.3% 0.05 worker #2",
            "0.10 game (process 10) kernel`Wait < step_1",
            "0.05 game (process 11) kernel`Wait < step_2",
            "0.10 game (process 10) game (process 11)",
            "0.40 game (process 10): go",
            "0.60 game (process 11): go",
        ],
    );
    assert_rows(
        &recording.report(|options| options.tree = true),
        &[
            "0.30 0.10 0.10 game (process 10)",
            "0.15 0.10 0.05 game (process 11)",
        ],
    );
}

#[test]
fn chains_are_not_cut_where_they_differ() {
    let mut script = Script::with(|run| run.waits = true);
    let game = script.program("game");
    script.run(game, "main", 1_000_000);
    let scope = "engine::resources::streaming::BackgroundLoader";
    for what in ["textures", "sounds"] {
        let own = format!("{scope}::load_{what}_from_the_archive_of_the_current_level");
        let stack = format!("main > {own} > fread > dos.library`Read");
        script.heavy(game, &stack, 500_000, SampleFlags::WAITING);
    }
    let report = script.finish().report(|_| {});
    for what in ["textures", "sounds"] {
        let is_its_row =
            |row: &str| row.contains("0.50") && row.contains("Read < ") && row.contains(what);
        assert!(report.lines().any(is_its_row), "{report}");
    }
}

#[test]
fn a_function_has_one_row_in_whichever_order_its_loadings_have_their_segments() {
    const SECOND: u32 = 1 << 27;
    let mut script = Script::new();
    let game = script.program("game");
    script.run(game, "a/part.so`work", 300_000);
    script.run(game, "b/part.so`work", 200_000);
    let mut recording = script.finish();
    let offset = |module: ModuleId| SECOND * (module.0 - 1);
    for event in &mut recording.0 {
        match event {
            Event::Module(module) => module.segments.push(Segment {
                offset: offset(module.id),
                address: 0x1000,
                size: None,
                fingerprint: Fingerprint::default(),
            }),
            Event::Stack(stack) => stack.frame.offset += offset(stack.frame.module),
            Event::Names(names) => {
                names.functions[0].start += offset(names.module);
                names.sections.push(Section {
                    offset: offset(names.module),
                    size: 0x1000,
                    link_address: LinkAddress(0x200),
                });
            }
            _ => {}
        }
    }
    let report = recording.json(|_| {});
    let rows = report["tables"]["functions"].as_array().unwrap();
    let rows = Vec::from_iter(rows.iter().map(|it| (&it["function"], &it["self"])));
    assert_eq!(rows, [(&"work".into(), &0.5.into())]);
}
