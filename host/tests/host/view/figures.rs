//! The page's figures are the report's, on a real run of the demo.

use std::collections::BTreeSet;

use hieronymus_tests::Sim;

use super::{open_with, rows};
use crate::browser::Browser;
use crate::host;

#[test]
fn functions_calls_and_files_are_as_in_the_report() {
    let sim = Sim::new()
        .quirk("slow-disk")
        .args("profile waits to=run.rec count=raster files");
    let drawer = sim.arg("run=game frames=120").run().success().drawer;
    let browser = &mut Browser::start();
    open_with(browser, &drawer, "", "");
    let report = |options: &str| {
        let command = format!("report run.rec --top 0 --wide {options}");
        host(&drawer, command.trim_end()).success().stdout
    };
    for (options, fragment) in [
        ("", ""),
        ("--from 0.7004 --until 1.9", "range=0.7004-1.9"),
        (
            "--task game --hide raster.library",
            "task=game&hide=raster.library",
        ),
        ("--hide DrawSprite --from 1", "hide=DrawSprite&range=1-99"),
        (
            "--focus draw_walls --hide cast_ray",
            "focus=draw_walls&hide=cast_ray",
        ),
        ("--focus FillGradient", "focus=FillGradient"),
        (
            "--state waiting --from 0.05 --until 1.2345",
            "state=waiting&range=0.05-1.2345",
        ),
        ("--state all", "state=elapsed"),
    ] {
        let text = report(options);
        let table = text
            .split("\n\n")
            .find(|it| it.lines().next().unwrap().ends_with(" Function"));
        let printed = table.unwrap().lines().skip(1).map(|line| {
            let words = Vec::from_iter(line.split_whitespace());
            format!(
                "{} {} {} {}",
                words[0],
                words[2],
                words[3],
                words[4..].join(" ")
            )
        });
        browser.open(&drawer.path("run.html"), &format!("#{fragment}"));
        let cells = browser.texts("#tab td");
        let shown = cells
            .chunks(6)
            .map(|it| format!("{} {} {} {}", it[0], it[2], it[4], it[5]));
        assert!(!cells.is_empty());
        assert_eq!(
            BTreeSet::from_iter(shown),
            BTreeSet::from_iter(printed),
            "{options}"
        );
    }

    let text = report("");
    let words = |end: &str| {
        let line = text.lines().find(|it| it.ends_with(end)).expect(end);
        Vec::from_iter(line.split_whitespace())
    };
    browser.click("#tabs button", "Counted calls");
    let calls = words("raster.library`DrawSprite");
    let row = calls.join(" ").replace('`', "/");
    assert!(rows(browser, "#tab").contains(&row), "{row}");
    browser.click("#tabs button", "Files");
    let file = words("game.dat");
    let row = format!("{} {} 0 {}", file[0], file[1], file[2..].join(" "));
    assert!(rows(browser, "#tab").contains(&row), "{row}");
}
