//! `MEASURE` gives each function the figures of the table `memory`, which is held to the truth.

use crate::bounds::Bounds;
use crate::report::Row;
use crate::trial::{Trial, choose, views_on_pc};
use crate::verdict::Verdict;
use anyhow::{Context, Result};

const MEASURES: [&str; 4] = ["left", "peak", "allocated", "allocations"];

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (stage, view) = (&trial.stage, trial.view.as_ref().unwrap_or(&trial.whole));
    if !view.has_table("memory") || view.selection.state.is_some() {
        return Ok(());
    }
    let fraction = (stage.scenario.view.cut * 1000.0).fract();
    let measure = choose(&MEASURES, fraction).context("there are measures")?;
    let option = format!("--measure={measure}");
    let report =
        views_on_pc(stage, &view.selection, &[&option])?.context("MEASURE has no report")?;
    let arguments = report.selection.arguments("").join(" ");
    verdict.context = format!("report measure={measure} {arguments}");

    let sum = |is_wanted: &dyn Fn(&Row) -> bool| {
        let rows = view.rows("memory").filter(is_wanted);
        Bounds::exactly(rows.filter_map(|row| row.known(measure)).sum())
    };
    let total = report.run().number("total");
    verdict.exact("measure.total", "the total", total, sum(&|_| true));
    // The names of callers have no modules, and several files are copies of one program.
    let is_alone = |name| {
        report
            .rows("functions")
            .filter(|it| it.text("function") == name)
            .count()
            == 1
    };
    for row in report.rows("functions") {
        let name = row.text("function");
        // A stack ends at its owner, so a runtime's function is on only some of those that it has.
        if stage.module(row.text("module")).is_some() && is_alone(name) && !name.ends_with("@plt") {
            let truth = sum(&|it| it.list("callers").contains(&name));
            verdict.exact("measure.functions", name, row.number("total"), truth);
        }
    }
    Ok(())
}
