//! The keyboard, and axe-core's rules.

use hieronymus_recording::MarkKind;

use super::{BOXES, focused, open, open_with, rows, two_phases};
use crate::browser::Browser;
use crate::script::{GAME, Script};

fn tab_to(browser: &mut Browser, text: &str) {
    let has_it = (0..30).any(|_| {
        browser.press("Tab");
        focused(browser).contains(text)
    });
    assert!(has_it, "Tab does not reach {text}");
}

#[test]
fn the_keyboard_reaches_everything_and_the_focus_survives() {
    let browser = &mut Browser::start();
    open(browser, &two_phases());
    tab_to(browser, "plot");
    browser.press("ArrowRight ArrowRight Shift+ArrowRight");
    assert_eq!(browser.texts("#range"), ["0.500 s to 1.500 s (1.00 s)"]);
    browser.press("n");
    assert_eq!(browser.texts("#range"), ["5.000 s to 6.000 s (1.00 s)"]);
    browser.press("Escape");

    tab_to(browser, "all but idle");
    browser.press("ArrowDown ArrowDown ArrowDown ArrowRight Enter");
    assert_eq!(browser.texts(BOXES)[2..], ["main", "think"]);
    assert_eq!(focused(browser), "think");
    tab_to(browser, "Call tree");
    browser.press("Enter");
    assert_eq!(focused(browser), "Call tree");
    tab_to(browser, "think");
    browser.press("ArrowLeft ArrowLeft");
    assert_eq!(rows(browser, "#tab").len(), 2);
    browser.press("ArrowRight ArrowDown Enter");
    assert_eq!(browser.texts("#panel h2"), ["frame"]);
    assert!(focused(browser).contains("frame"));
    browser.press("?");
    assert_eq!(
        browser.ask("document.querySelector('#keys dl').checkVisibility()"),
        true
    );
}

#[test]
fn axe_finds_nothing_in_light_or_dark_at_either_width() {
    let mut script = Script::with_waits();
    for millis in [10, 10, 10, 10, 50, 10] {
        script
            .mark(MarkKind::FrameEnd(GAME))
            .spend("main;memcpy", 30 * millis);
    }
    let drawer = script.drawer();
    drawer.write("before.rec", Script::usual().bytes());
    drawer.write("build/game.c", include_str!("../game.c"));
    let axe = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/src/view/page/node_modules/axe-core/axe.min.js"
    );
    let axe = std::fs::read_to_string(axe).expect("`cargo xtask test` has installed axe-core");
    let browser = &mut Browser::start();
    open_with(browser, &drawer, "--symbols build --against before.rec", "");
    browser.inject(&axe);
    for fragment in [
        "function=draw&search=dra&hide=Delay&zoom=0.0&task=game",
        "function=frame&tab=tree&code=instructions&state=elapsed",
        "module=game&tab=modules&range=never",
        "tab=waits&range=1-13",
        "tab=hitches&state=ready&range=1-13.5",
    ] {
        browser.ask(&format!("location.hash = '{fragment}'"));
        browser.press("?");
        for (width, scheme) in [
            (640, "light"),
            (640, "dark"),
            (1400, "light"),
            (1400, "dark"),
        ] {
            browser.set_window(width, scheme);
            let found = "axe.run().then(({passes, violations}) => passes.length > 20 && \
                violations.flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))";
            assert_eq!(
                browser.ask(found),
                serde_json::json!([]),
                "{fragment}, {width}, {scheme}"
            );
            assert_eq!(
                browser.ask("document.documentElement.scrollWidth <= innerWidth"),
                true
            );
        }
    }
}
