//! What must be in sight, and stay in its place, at any width.

use hieronymus_tests::Guest;

use super::{BOXES, on_lane, open, open_with, rows, two_phases};
use crate::browser::Browser;
use crate::script::Script;

/// Whether each match lies within the window's width, shows all of its text and is not covered, for
/// the matches that `filter` keeps. There must be one.
fn are_in_sight(browser: &mut Browser, selector: &str, filter: &str) -> bool {
    let check = format!(
        "[[...document.querySelectorAll('{selector}')].filter({filter})].every((all) => all.length && all.every((one) => {{
            const {{left, right, top, bottom}} = one.getBoundingClientRect();
            const isOnTop = [left + 2, right - 2].every((x) => one.contains(document.elementFromPoint(x, (top + bottom) / 2)));
            return isOnTop && one.scrollWidth <= one.clientWidth + 1;
        }}))"
    );
    browser.ask(&check) == true
}

const FIRST: &str = "(_, at) => at === 0";

#[test]
fn a_panel_that_opens_is_in_sight_and_so_is_the_row_that_opened_it() {
    let browser = &mut Browser::start();
    let drawer = Script::usual().drawer();
    drawer.write("before.rec", two_phases().bytes());
    for (options, width, row) in [
        ("", 900, "#tab td"),
        ("", 420, "#tab td"),
        ("--against before.rec", 1400, "#verdicts td"),
        ("--against before.rec", 900, "#verdicts td"),
    ] {
        open_with(browser, &drawer, options, "");
        browser.set_window(width, "light");
        browser.click(
            row,
            if options.is_empty() {
                "draw"
            } else {
                "game`draw"
            },
        );
        for part in ["#panel h2", "#neighbours td.name"] {
            assert!(
                are_in_sight(browser, part, FIRST),
                "{part} at {width} {options}"
            );
        }
        assert!(
            are_in_sight(browser, "tr:focus .name", FIRST),
            "{width} {options}"
        );
    }
}

#[test]
fn the_timeline_stays_under_the_pointer_at_any_width() {
    let browser = &mut Browser::start();
    open(browser, &two_phases());
    for width in (400..1300).step_by(50) {
        browser.set_window(width, "light");
        let [from, to] = [0.1, 0.3].map(|part| on_lane(browser, "game", part));
        let before = browser.place("#plot", "");
        browser.pull(from, to);
        assert_eq!(browser.place("#plot", ""), before, "dragging at {width}");
        browser.release(to);
        assert_eq!(browser.place("#plot", ""), before, "selected at {width}");
        browser.press("Escape");
    }

    // Selecting idle time empties the views below, and a shorter page would scroll.
    let mut script = Script::new();
    for function in 0..40 {
        script.spend(&format!("main;work_{function}"), 10);
    }
    open(browser, script.idle(400));
    let [from, to] = [0.7, 0.9]
        .map(|part| on_lane(browser, "game", part))
        .map(|[x, y]| [x, y - 50.0]);
    browser.ask("scrollTo(0, 50)");
    let before = browser.place("#plot", "");
    browser.drag(from, to);
    assert!(browser.texts(BOXES).is_empty());
    assert_eq!(browser.place("#plot", ""), before);
}

#[test]
fn names_keep_what_tells_them_apart_and_stay_in_sight() {
    let browser = &mut Browser::start();
    let mut script = Script::new();
    let stem = "renderer::software::draw_textured_span_with_perspective_correction_";
    let names = ["low", "high", "masked"].map(|end| format!("{stem}{end}"));
    for name in &names {
        script.spend(&format!("main;{name}"), 100);
    }
    script.spend(
        &format!("main;{}leaf", "a;b;c;d;e;f;g;h;i;j;k;l;m;".repeat(5)),
        100,
    );
    open(browser, &script);
    for width in [380, 640, 1200] {
        browser.set_window(width, "light");
        let boxes = browser.texts("#flame [aria-label^=renderer]");
        for end in ["_low", "_high", "_mask"] {
            assert!(boxes.iter().any(|text| text.contains(end)), "{boxes:?}");
        }
        browser.click("#tabs button", "Functions");
        browser.ask("document.querySelector('#tab').scrollIntoView()");
        assert!(
            are_in_sight(browser, "#tab td.name", "(_, at) => at < 4"),
            "{width}"
        );
        assert!(
            names
                .iter()
                .all(|name| browser.texts("#tab td.name").contains(name))
        );
    }
    browser.set_window(380, "light");
    browser.ask("location.hash = 'tab=tree&recursion=unfolded'");
    browser.click("#tab td.name", "leaf");
    assert!(are_in_sight(browser, "#tab .chosen .branch", FIRST));
    assert!(browser.place("#tab .chosen .branch", "")[2] > 150.0);
}

const BRANCHES: &str = r#"#include "amiga.h"
volatile int pixel;
NOINLINE void draw(int count) {
    if (count > pixel) {
        pixel = count * 77;
        /* No line from here
           to the else
           has code. */

    } else {
        /* Nor has
           any of
           these. */
        pixel -= count;
    }
}
int main(void) { for (;;) draw(pixel); }
"#;

#[test]
fn the_source_has_every_line_of_the_function_and_lists_the_busiest() {
    let browser = &mut Browser::start();
    let build = Guest::c("game", BRANCHES).flags("-g").build();
    let mut script = Script::of(&build);
    for offset in (0..script.size_of("draw")).step_by(4) {
        script.spend(&format!("main;draw+{offset}"), 10);
    }
    let drawer = script.drawer();
    drawer.write("build/game", std::fs::read(build.unstripped()).unwrap());
    drawer.write("src/game.c", BRANCHES);
    open_with(
        browser,
        &drawer,
        "--symbols build --source src",
        "#function=draw",
    );
    let function = Vec::from_iter(BRANCHES.lines().skip(2).take(14)).join("\n");
    let shown = browser.texts("#code td.name").join("\n");
    assert!(shown.contains(&function), "{shown}");

    let share = |row: &String| row.split_once('%')?.0.parse::<f64>().ok();
    let mut sampled = Vec::from_iter(rows(browser, "#code").iter().filter_map(share));
    sampled.sort_by(|a, b| b.total_cmp(a));
    sampled.truncate(5);
    assert_eq!(
        Vec::from_iter(rows(browser, "#busiest").iter().filter_map(share)),
        sampled
    );
    browser.click("#busiest td", "game.c:14");
    assert_eq!(
        browser.texts("#code tr:focus .name"),
        ["        pixel -= count;"]
    );
}
