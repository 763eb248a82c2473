//! Filters, searches, spikes and addresses lead somewhere, and the keyboard keeps its place.

use hieronymus_recording::{Event, SampleFlags, Task};

use super::{BOXES, focused, on_lane, open, open_with, rows, table};
use crate::browser::Browser;
use crate::script::{OTHER, Script};

#[test]
fn a_module_is_hidden_or_focused_from_a_panel() {
    let browser = &mut Browser::start();
    open(browser, &Script::usual());
    browser.click("#tab td", "Delay");
    browser.click("#panel button", "Focus module");
    assert_eq!(table(browser)[0], "Delay 100.0% 1.000 s");
    browser.click("#chips button", "Focus: dos.library");
    browser.click("#tabs button", "Modules");
    let modules = [
        "70.0% 7.000 s 80.0% 8.000 s game",
        "10.0% 1.000 s 10.0% 1.000 s dos.library",
    ];
    assert_eq!(rows(browser, "#tab"), modules);
    browser.click("#tab td", "dos.library");
    assert_eq!(rows(browser, "#panel"), ["10.0% 1.000 s Delay"]);
    browser.click("#panel button", "Hide");
    assert_eq!(rows(browser, "#tab"), ["80.0% 8.000 s 80.0% 8.000 s game"]);
}

fn many_functions() -> Script {
    let mut script = Script::new();
    for function in 0..90 {
        script.spend(&format!("main;work_{function}"), 100 - function);
    }
    script.spend("main;rare;deeper;needle", 1);
    script
}

#[test]
fn a_search_opens_the_call_tree_to_its_matches_and_marks_them() {
    let browser = &mut Browser::start();
    open_with(browser, &many_functions().drawer(), "", "#tab=tree");
    assert!(!browser.texts("#tab td.name").contains(&"needle".into()));
    browser.click("#search", "");
    browser.write("needle");
    assert_eq!(
        browser.texts("#tab td.name"),
        ["game", "main", "rare", "deeper", "needle"]
    );
    assert_eq!(browser.texts("#tab mark"), ["needle"]);
}

#[test]
fn a_search_or_a_sort_begins_at_the_top_and_a_panel_keeps_the_place() {
    let browser = &mut Browser::start();
    open(browser, &many_functions());
    let scrolled = "document.querySelector('#tab').scrollTop";
    browser.ask(&format!("{scrolled} = 700"));
    browser.ask("document.querySelectorAll('th button')[5].click()");
    assert_eq!(browser.ask(scrolled), 0);
    browser.ask(&format!("{scrolled} = 700"));
    browser.press("/");
    browser.write("work");
    assert_eq!(browser.ask(scrolled), 0);
    browser.click("#tab td", "work_60");
    assert_ne!(browser.ask(scrolled), 0);
}

#[test]
fn closing_a_panel_gives_the_focus_back_to_what_opened_it() {
    let browser = &mut Browser::start();
    open(browser, &Script::usual());
    browser.click("#tab td", "think");
    browser.click("#panel td", "frame");
    browser.click("#panel button", "Close");
    assert!(
        focused(browser).ends_with("gamethink"),
        "{}",
        focused(browser)
    );
    browser.click(BOXES, "draw");
    browser.click("#panel button", "Instructions");
    browser.press("Escape");
    assert_eq!(focused(browser), "draw");
    browser.click("#tab td", "think");
    browser.click("#panel button", "Hide");
    assert_eq!(
        browser.ask("document.activeElement.matches('#tab tr')"),
        true
    );
}

#[test]
fn a_spike_shows_its_stacks_whatever_state_and_task_were_chosen() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    script.run.waits = true;
    let player = Task {
        id: OTHER,
        name: "player".into(),
        ..Task::default()
    };
    script.add(Event::Task(player.into()));
    script
        .spend("main;draw", 2000)
        .spend("main;think", 200)
        .spend("main;draw", 1800);
    script.sample(OTHER, "Delay", 1000, SampleFlags::WAITING);
    let drawer = script.drawer();
    let ways: [&dyn Fn(&mut Browser); 3] = [
        &|browser| {
            let spike = on_lane(browser, "Spikes", 0.525);
            browser.drag(spike, spike);
        },
        &|browser| browser.click("#tab td", "game: think"),
        &|browser| {
            browser.ask("document.querySelector('#plot').focus()");
            browser.press("n");
        },
    ];
    for go_to_spike in ways {
        open_with(
            browser,
            &drawer,
            "",
            "#state=waiting&task=player&tab=hitches",
        );
        go_to_spike(browser);
        assert_eq!(browser.texts(BOXES)[1..], ["game", "main", "think"]);
    }
}

#[test]
fn an_address_that_names_nothing_says_so() {
    let browser = &mut Browser::start();
    let drawer = open(browser, &Script::usual());
    assert!(browser.texts("#problems p").is_empty());
    for (part, words) in [
        ("task=gam", "No task called “gam”"),
        (
            "hide=exec.libary",
            "No function or module called “exec.libary”",
        ),
        ("range=20-30", "Give seconds within 0-10."),
        ("state=waiting", "It has running."),
        ("tab=zones", "no table “zones”"),
        ("sort=size", "“size”"),
        ("fuction=draw", "“fuction” is not known"),
    ] {
        browser.ask(&format!("location.hash = '{part}'"));
        let said = browser.texts("#problems:not([hidden]) p").concat();
        assert!(said.contains(words), "{part}: {said}");
    }
    browser.open(&drawer.path("run.html"), "#focus=nothing");
    assert_eq!(browser.texts("#problems p").len(), 1);
    browser.click("#problems button", "Close");
    assert_eq!(
        browser.ask("document.querySelector('#problems').hidden"),
        true
    );
}
