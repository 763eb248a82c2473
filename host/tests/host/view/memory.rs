//! The lane of bytes held, and a page with `--measure`.

use super::{BOXES, colour, on_lane, open_with, rows, table};
use crate::browser::Browser;
use crate::memory::leaking;

const HELD: &str = "91,127,209";

#[test]
fn a_lane_has_the_bytes_held_and_a_tab_their_owners() {
    let (browser, drawer) = (&mut Browser::start(), leaking(1000).drawer());
    open_with(browser, &drawer, "", "#tab=memory_owners");
    assert_eq!(
        rows(browser, "#tab")[0],
        "16 40,000 36,000 40,000 16 13,333 think (Delay)"
    );
    let [early, late] = [0.02, 0.49].map(|part| on_lane(browser, "Bytes held", part));
    assert_ne!(colour(browser, early), HELD);
    assert_eq!(colour(browser, late), HELD);
    browser.drag(late, late);
    assert_eq!(
        browser.texts("#tip div")[..2],
        [
            "8,000 bytes held at 2.000 s",
            "17,000 at the peak before that"
        ]
    );
    // What the first level has left is still held in the second.
    open_with(browser, &drawer, "--from level2 --focus think", "");
    let start = on_lane(browser, "Bytes held", 0.01);
    browser.drag(start, start);
    assert_eq!(browser.texts("#tip div")[0], "12,000 bytes held at 2.250 s");
}

#[test]
fn a_selection_has_what_was_allocated_in_it() {
    let (browser, drawer) = (&mut Browser::start(), leaking(100).drawer());
    open_with(browser, &drawer, "--measure left", "");
    assert_eq!(browser.texts("#states button"), ["Left 4,000 bytes"]);
    assert_eq!(
        browser.texts(BOXES),
        ["all", "game", "main", "frame", "think"]
    );
    let second_level = on_lane(browser, "Marks", 0.7);
    browser.drag(second_level, second_level);
    assert_eq!(table(browser)[0], "think 100.0% 3,200");
    open_with(browser, &drawer, "--measure peak", "");
    assert_eq!(
        table(browser)[..2],
        ["draw 73.5% 10,000", "think 26.5% 3,600"]
    );
    open_with(browser, &leaking(0).drawer(), "--measure left", "");
    assert_eq!(browser.texts("#flame"), ["No function has any bytes."]);
}
