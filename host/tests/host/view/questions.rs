//! The page beyond the hottest function: callers, code, trees, hitches and comparisons.

use hieronymus_recording::{Event, MarkKind, SampleFlags, Task, TaskId, Zone};

use super::{BOXES, open, open_with, rows, table, two_phases};
use crate::browser::Browser;
use crate::diff::run_of;
use crate::host;
use crate::script::{GAME, Script};

#[test]
fn a_panel_has_the_callers_and_callees_of_the_selected_range() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    script
        .spend("main;frame;draw", 600)
        .spend("main;frame", 100);
    script.spend("main;think;frame;frame;Delay", 300);
    let drawer = script.drawer();
    open_with(browser, &drawer, "", "#function=frame");
    let callers = ["70.0% 0.700 s main", "30.0% 0.300 s think"];
    assert_eq!(rows(browser, "[aria-label=\"Called by\"]"), callers);
    let callees = [
        "60.0% 0.600 s draw",
        "30.0% 0.300 s Delay",
        "10.0% 0.100 s (self)",
    ];
    assert_eq!(rows(browser, "[aria-label=Calls]"), callees);

    browser.click("#panel td", "think");
    assert_eq!(browser.texts("#panel h2"), ["think"]);
    browser.open(&drawer.path("run.html"), "#function=game/frame&range=0.7-1");
    assert_eq!(
        rows(browser, "[aria-label=Calls]"),
        ["100.0% 0.300 s Delay"]
    );
    browser.open(
        &drawer.path("run.html"),
        "#function=nothing&range=soon&state=x&zoom=9.y&sort=z",
    );
    assert_eq!(
        browser.texts("#panel p"),
        ["No function of this name was sampled."]
    );
    assert_eq!(table(browser)[0], "draw 60.0% 0.600 s");
}

#[test]
fn a_panel_has_source_and_instructions_or_says_what_to_pass() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    for offset in (0..script.size_of("draw")).step_by(4) {
        script.spend(&format!("main;frame;draw+{offset}"), 10);
    }
    let (drawer, instructions) = (script.drawer(), script.size_of("draw") as usize / 4);
    drawer.write("src/game.c", include_str!("../game.c"));
    let mut says = |options: &str, words: &str| {
        open_with(
            browser,
            &drawer,
            &format!("--no-cache {options}"),
            "#function=draw",
        );
        let text = browser.texts("#panel").concat();
        assert!(text.contains(words), "{options}: {text}");
        text
    };
    says("", "give the file of game with --symbols");
    says("--symbols build", "Give its directory with --source");
    says("--symbols build --no-source", "made with --no-source");
    drawer.write("build/game.c", include_str!("../game.c"));
    let page = host(&drawer, "view run.rec --symbols build --no-source -o -").stdout;
    assert!(!page.contains("the plot") && page.contains("mulli"));
    says(
        "--symbols build --source src",
        "/* the plot */  inlined plot",
    );

    // Each line has the share that `annotate` gives it.
    let annotated = host(
        &drawer,
        "annotate run.rec draw --symbols build --source src",
    )
    .success();
    let plot = annotated.stdout.lines().find(|it| it.contains("the plot"));
    let share = plot.unwrap().split_whitespace().next().unwrap();
    let plot = rows(browser, "#code")
        .into_iter()
        .find(|it| it.contains("the plot"));
    assert!(
        plot.as_ref()
            .unwrap()
            .starts_with(&format!("{share} {share} 7 ")),
        "{plot:?}"
    );
    browser.click("#panel button", "Instructions");
    assert_eq!(browser.texts("#code .sampled").len(), instructions);
    assert!(browser.texts("#code").concat().contains("blr"));
}

#[test]
fn the_call_tree_folds_recursion_and_is_inverted() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    script.spend("main;frame;frame;frame;draw", 500);
    script
        .spend("main;frame;think;frame;draw", 200)
        .spend("main;draw", 300);
    open(browser, &script);
    browser.click("#tabs button", "Call tree");
    let folded = [
        "100.0% 1.000 s game",
        "100.0% 1.000 s game main",
        "70.0% 0.700 s game frame recursive",
        "70.0% 0.700 s 70.0% game draw",
        "30.0% 0.300 s 30.0% game draw",
    ];
    assert_eq!(rows(browser, "#tab"), folded);
    browser.click("#tab button", "Fold recursion");
    assert_eq!(rows(browser, "#tab").len(), 10);
    browser.click("#tab button", "Inverted");
    browser.click("#tab .twisty", "");
    let inverted = [
        "100.0% 1.000 s 100.0% game draw",
        "70.0% 0.700 s game frame",
        "30.0% 0.300 s game main",
    ];
    assert_eq!(rows(browser, "#tab"), inverted);
}

#[test]
fn a_row_of_waits_opens_the_waiting_samples_and_a_table_says_what_it_follows() {
    let browser = &mut Browser::start();
    let mut script = Script::with_waits();
    let text = "late".into();
    script.mark(MarkKind::Label { task: None, text });
    open_with(
        browser,
        &script.drawer(),
        "",
        "#tab=waits&range=12-13&hide=think",
    );
    let scope = "From 12.000 s to 13.000 s. Hidden functions keep their rows here.";
    assert_eq!(browser.texts("#tab p"), [scope]);
    browser.click("#tab td", "dos.library`Delay");
    let facts = "Waiting: total 100.0% (1.000 s), self 100.0% (1.000 s).";
    assert_eq!(browser.texts("#panel p")[0], facts);
    browser.click("#tabs button", "Marks");
    assert_eq!(rows(browser, "#tab"), ["14.000 s late"]);
    assert_eq!(
        browser.texts("#tab p"),
        ["From 0.000 s to 14.000 s, whatever is selected."]
    );
}

#[test]
fn the_commands_of_a_script_have_a_tab_and_its_processes_are_grouped() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    for process_id in 2..62 {
        let (id, name) = (
            TaskId(process_id),
            if process_id % 3 == 0 { "link" } else { "cc" },
        );
        let task = Task {
            id,
            process_id,
            name: name.into(),
            program: format!("C:{name}"),
            ..Task::default()
        };
        script
            .add(Event::Task(task.into()))
            .mark(MarkKind::TaskStart(id));
        for _ in 0..10 {
            script.time += 1000;
            script.sample(id, "main;draw", 1, SampleFlags::empty());
        }
        script.idle(5).mark(MarkKind::TaskEnd(id));
    }
    let drawer = open(browser, &script);
    let groups = ["cc (40 processes)", "link (20 processes)"];
    assert_eq!(browser.texts("#names button span")[..2], groups);
    browser.click("#tabs button", "Commands");
    let commands = ["40 0.400 s 0.600 s cc", "20 0.200 s 0.300 s link"];
    assert_eq!(rows(browser, "#tab")[..2], commands);
    browser.click("#tabs button", "Call tree");
    assert_eq!(rows(browser, "#tab")[0], "44.4% 0.400 s cc (40 processes)");
    browser.open(&drawer.path("run.html"), "#task=5&tab=tree");
    assert_eq!(rows(browser, "#tab")[0], "100.0% 0.010 s cc (process 5)");
}

#[test]
fn a_hitch_is_one_click_from_its_stacks_and_zones_are_listed() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    for frame in 0..300 {
        script.mark(MarkKind::FrameEnd(GAME)).spend("main;draw", 20);
        script.spend("main;think", if frame == 99 { 200 } else { 0 });
    }
    script.add(Event::Zone(Box::new(Zone {
        task: GAME,
        path: vec!["frame".into(), "floor".into()],
        calls: 4,
        self_nanos: 6_000_000,
        total_nanos: 8_000_000,
        min_nanos: 1_000_000,
        max_nanos: 3_000_000,
        counts: Vec::new(),
    })));
    open(browser, &script);
    browser.click("#tabs button", "Hitches");
    let hitches = [
        "200.0 0.0 game: think < main",
        "2.000 s 200 ms 200.0 game: think < main",
        "1.980 s 220.0 ms Frame 100: think",
    ];
    assert_eq!(rows(browser, "#tab"), hitches);
    browser.click("[data-table=spikes] td", "game: think");
    assert_eq!(browser.texts(BOXES)[2..], ["main", "think"]);
    browser.click("#tabs button", "Zones");
    let zone = "4 6.00 ms 8.00 ms 1.00 ms 2.00 ms 3.00 ms frame / floor";
    assert_eq!(rows(browser, "#tab"), [zone]);
}

#[test]
fn a_comparison_has_the_rows_of_diff_and_colours_them() {
    let browser = &mut Browser::start();
    let drawer = Script::new()
        .spend("main;draw", 3000)
        .spend("main;think", 1000)
        .drawer();
    let before = Script::new()
        .spend("main;draw", 2000)
        .spend("main;think", 2000)
        .bytes();
    drawer.write("before.rec", before);
    open_with(browser, &drawer, "--against before.rec", "");
    let diff = host(&drawer, "diff before.rec run.rec").returns(1).stdout;
    let is_row = |it: &&str| {
        ["SLOWER", "faster", "noise"]
            .iter()
            .any(|word| it.starts_with(word))
    };
    let printed = diff.lines().filter(is_row);
    let printed = printed.map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    assert_eq!(rows(browser, "#verdicts"), Vec::from_iter(printed));
    assert_eq!(browser.texts("#verdict"), ["Slower: 1. Faster: 1."]);
    let colours = "[...document.querySelectorAll('#changes [role=button]')].slice(2).map((box) => \
                   `${box.textContent} ${box.style.getPropertyValue('--colour').split(' ')[0]}`).join()";
    assert_eq!(
        browser.ask(colours),
        "game`main hsl(222,game`draw +50.0% hsl(2,game`think -50.0% hsl(214"
    );
    browser.click("#verdicts td", "game`draw");
    assert_eq!(browser.texts("#panel h2"), ["draw"]);
    host(&drawer, "view run.rec --against before.rec -o before.rec").returns(10);
}

#[test]
fn the_differential_graph_shows_what_has_gone_and_zooms_searches_and_opens_panels() {
    let browser = &mut Browser::start();
    let drawer = run_of("draw 1000, present 300").drawer();
    drawer.write(
        "before.rec",
        run_of("draw 1000, present;convert 3000").bytes(),
    );
    open_with(browser, &drawer, "--against before.rec", "");
    let boxes = "#changes [role=button]";
    let all = [
        "game`main -67.5%",
        "game`present -90.0%",
        "game`convert gone",
        "game`draw",
    ];
    assert_eq!(browser.texts(boxes)[2..], all);
    assert_eq!(browser.texts("#changes .gone"), ["game`convert gone"]);

    browser.click(boxes, "game`present");
    assert_eq!(browser.texts(boxes)[2..], all[..3]);
    assert_eq!(browser.texts("#panel h2"), ["present"]);
    assert_eq!(browser.texts("#changes .chosen"), ["game`present -90.0%"]);
    browser.click(boxes, "game`convert");
    let said = [
        "The later run has no samples of it.",
        "Function's self, in seconds: 3.000 before, 0.000 after (gone, faster).",
    ];
    assert_eq!(browser.texts("#panel .message"), said);
    browser.ask("history.go(-2)");
    browser.wait_for("!location.hash.includes('box')");
    assert_eq!(browser.texts(boxes)[2..], all);

    browser.ask(
        "Object.assign(document.querySelector('#search-changes'), { value: 'CONV' })\
         .dispatchEvent(new Event('input'))",
    );
    browser.wait_for("document.querySelector('#changes .match')");
    assert_eq!(browser.texts("#changes .match"), ["game`convert gone"]);
    assert_eq!(
        browser.ask("document.querySelector('#search').value"),
        "CONV"
    );
}

#[test]
fn the_address_survives_a_reload_and_goes_back() {
    let browser = &mut Browser::start();
    let drawer = open(browser, &two_phases());
    browser.click("#names button", "game");
    browser.click("#tab td", "draw");
    browser.click("#panel button", "Hide");
    assert_eq!(table(browser)[0], "frame 55.6% 5.000 s");
    let address = browser.ask("location.hash");
    browser.ask("history.back()");
    browser.wait_for("!location.hash.includes('hide')");
    assert_eq!(table(browser)[0], "draw 55.6% 5.000 s");
    assert_eq!(browser.texts("#panel h2"), ["draw"]);

    browser.open(&drawer.path("run.html"), address.as_str().unwrap());
    assert_eq!(
        browser.texts("#chips button"),
        ["Task: game", "Hidden: draw"]
    );
    assert_eq!(table(browser)[0], "frame 55.6% 5.000 s");
}
