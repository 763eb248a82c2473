//! `hieronymus top GUI`, and a start from Workbench.

use hieronymus_tests::{Guest, Run, Sim};

fn with_crowd(turns: &[&str]) -> Sim {
    let crowd = Guest::new("crowd").file("workloads/crowd.c").build();
    let sim = Sim::new().install(&crowd).start("crowd").timeout(30.0);
    turns
        .iter()
        .fold(sim, |sim, turn| sim.option("--user", turn))
}

fn window(turns: &[&str]) -> Sim {
    with_crowd(turns).args("top gui")
}

/// What `text FILE` has found in the window.
fn seen(run: &Run, file: &str) -> String {
    String::from_utf8(run.drawer.read(file)).unwrap()
}

/// The names in the table of tasks, from the top down.
fn tasks(run: &Run, file: &str) -> Vec<String> {
    let text = seen(run, file);
    let rows = text.lines().skip(3).take_while(|line| line.contains('%'));
    let name = |row: &str| {
        let name = row
            .split('\t')
            .find(|cell| cell.starts_with(char::is_alphabetic));
        name.unwrap().to_lowercase()
    };
    rows.map(name).collect()
}

#[test]
fn the_table_is_sorted_by_clicks_and_by_keys() {
    let turn = "text cpu;click Task;text name;click Task;text back;key 2;text priority;key esc@3.3";
    let run = window(&[turn]).run().success();
    assert_eq!(tasks(&run, "cpu")[..3], ["crowd", "mixer", "walker"]);
    assert!(seen(&run, "cpu").contains("mixer\tmix_channels (crowd)"));
    assert!(tasks(&run, "name").is_sorted());
    assert_eq!(tasks(&run, "back")[..2], ["walker", "user"]);
    let text = seen(&run, "priority");
    let priorities = text
        .lines()
        .skip(3)
        .filter_map(|row| row.split('\t').nth(1)?.parse().ok());
    let priorities: Vec<i32> = priorities.collect();
    assert!(
        priorities.len() > 10 && priorities.iter().rev().is_sorted(),
        "{text}"
    );
}

#[test]
fn it_scrolls_by_the_wheel_the_bar_and_the_keys() {
    let turn = "key 5;text top;point crowd;wheel 2;text wheel;drag -12,200 -12,-1;text bar;\
                key home;text home;key ctrl down;text end;close@1.3";
    let run = window(&[turn]).run().success();
    let top = tasks(&run, "top");
    assert_eq!(tasks(&run, "wheel")[0], top[6]);
    assert_eq!(tasks(&run, "home")[0], top[0]);
    for file in ["bar", "end"] {
        assert_eq!(tasks(&run, file).last().unwrap(), "walker");
    }
}

#[test]
fn choosing_a_task_shows_its_functions() {
    let turn = "key down;text key;click mixer;text click;key backspace;text none;key q@2.3";
    let run = window(&[turn]).run().success();
    let text = seen(&run, "key");
    let functions = text.split_once("Functions of crowd\n").expect(&text).1;
    let rows = Vec::from_iter(functions.lines().map(|row| Vec::from_iter(row.split('\t'))));
    assert_eq!(
        [rows[0][2], rows[1][2]],
        ["draw_walls (crowd)", "draw_sprites (crowd)"]
    );
    let share: f64 = rows[0][1].trim_end_matches('%').parse().unwrap();
    assert!((share - 500.0 / 7.0).abs() < 5.0, "{share}");
    let text = seen(&run, "click");
    assert!(text.contains("Functions of mixer") && !text.contains("draw_sprites"));
    assert!(!seen(&run, "none").contains("Functions of"));
}

#[test]
fn it_follows_the_size_the_font_and_the_pens() {
    let turn = "text usual;png usual.png;resize 900,700;text large;resize 1,1;key down;text small;\
                close@1.3";
    let runs = [
        ("medium", "light"),
        ("large", "dark"),
        ("proportional", "light"),
    ];
    let widths = runs.map(|(font, pens)| {
        let sim = window(&[turn])
            .option("--font", font)
            .option("--pens", pens);
        let run = sim.run().success();
        let [usual, large, small] = ["usual", "large", "small"].map(|file| tasks(&run, file).len());
        assert!(
            small >= 2 && small < usual && usual != large,
            "{small} {usual} {large}"
        );
        let png = run.drawer.read("usual.png");
        assert_eq!(png[1..4], *b"PNG");
        u32::from_be_bytes(png[16..20].try_into().unwrap())
    });
    assert!(widths[0] < widths[2] && widths[2] < widths[1]);
}

#[test]
fn a_saved_recording_has_the_past_with_its_names() {
    let sim = window(&["click Save...@3.3", "text saved;close@4"]);
    let sim = sim
        .file("old.rec", "old")
        .option("--save-as", "Work:old.rec");
    let run = sim
        .run()
        .success()
        .notes("Work:old.rec exists. Replace it?");
    assert!(seen(&run, "saved").contains("Saved the last 3 s as Work:old.rec."));
    std::fs::remove_file(run.drawer.path("crowd")).unwrap();
    let report = run
        .drawer
        .sim()
        .args("report old.rec format=folded")
        .run()
        .success();
    assert!(!report.stderr.contains("old.rec"), "{}", report.stderr);
    let folded = report.folded();
    assert!((2900..3300).contains(&folded.total()), "{}", folded.total());
    assert!(folded.task("mixer").self_share("crowd`mix_channels") > 0.9);
}

#[test]
fn a_save_that_is_cancelled_or_fails_leaves_it_running() {
    let turns = ["key s@1.3", "text after;close@2.3"];
    let cancelled = window(&turns).run().success();
    assert_eq!(cancelled.stderr, "");
    let failed = window(&turns).option("--save-as", "Work:no/such.rec").run();
    let failed = failed
        .success()
        .notes("\"Work:no/such.rec\" cannot be written");
    assert!(!seen(&failed, "after").contains("Saved"));
}

/// An icon without images.
fn icon(tool_types: &[&str]) -> Vec<u8> {
    let mut bytes = vec![0; 78];
    bytes[..4].copy_from_slice(&[0xe3, 0x10, 0, 1]);
    (bytes[48], bytes[57]) = (3, 1);
    bytes.extend((4 * tool_types.len() as u32 + 4).to_be_bytes());
    for text in tool_types {
        bytes.extend((text.len() as u32 + 1).to_be_bytes());
        bytes.extend(text.bytes().chain([0]));
    }
    bytes
}

fn from_workbench(tool_types: &[&str], turns: &[&str]) -> Sim {
    with_crowd(turns)
        .flag("--workbench")
        .file("hieronymus.info", icon(tool_types))
}

#[test]
fn workbench_opens_the_window_with_the_icons_tool_types() {
    let turn = ["text seen;close@1.5"];
    let tool_types = [
        "DONOTWAIT",
        "samples = 500",
        "(INTERVAL=5)",
        "GUI",
        "DEBUG=no",
        "PROFILE",
    ];
    let run = from_workbench(&tool_types, &turn).run().success();
    assert!(seen(&run, "seen").contains("Samples 500/s"));
    run.notes("draw_sprites");
    let without_icon = with_crowd(&turn).flag("--workbench").run().success();
    assert!(seen(&without_icon, "seen").contains("Samples 1000/s"));
}

#[test]
fn an_error_at_a_workbench_start_comes_up_in_a_requester() {
    let run = from_workbench(&["SAMPLES=\"100%s*"], &[]).run().returns(10);
    run.notes("a requester says:\nSAMPLES cannot be \"\"100%s*\"");
    let enough = from_workbench(&[], &["close@0.5"])
        .stats()
        .run()
        .stat("peak_bytes");
    let starved = from_workbench(&[], &[])
        .option("--memory", enough - 1_000_000)
        .run();
    starved
        .returns(20)
        .notes("a requester says:\nThere is not enough free memory");
}
