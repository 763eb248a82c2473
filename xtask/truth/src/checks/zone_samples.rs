//! The zone in each sample: the zones' running times, their tree, and a `FOCUS` on one.

use super::{agreement, shares};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::{Report, Row, Selection};
use crate::trial::{Trial, choose, views_on_amiga, views_on_pc};
use crate::truth::Span;
use crate::truth::timing::ZoneCall;
use crate::truth::window::Window;
use crate::verdict::Verdict;
use anyhow::Result;
use std::collections::BTreeMap;

/// The truth of a `FOCUS` takes long to work out for more calls than this.
const MOST_CALLS: usize = 300;
const UNKNOWN: &str = "?zone";

fn window(call: &ZoneCall) -> Window {
    let stop = |time: f64| time.min(call.stops);
    Window {
        opens: call.begin,
        closes: Span::new(stop(call.end.start), stop(call.end.end)),
    }
}

/// How long the calls' task ran in them, within some stretches.
fn ran(trial: &Trial, calls: &[&ZoneCall], stretches: &[Window]) -> Bounds {
    let in_call = |call: &&ZoneCall| {
        let window = window(call);
        let slices = trial.truth.slices_in(window.outer()).iter();
        let times = slices.filter(|it| it.task == call.task).flat_map(|slice| {
            let cut =
                |to: Span| Span::new(slice.span.start.max(to.start), slice.span.end.min(to.end));
            let (least, most) = (cut(window.inner()), cut(window.outer()));
            (stretches.iter())
                .map(move |it| Bounds::new(it.overlap(least).least, it.overlap(most).most))
        });
        times.sum::<Bounds>()
    };
    calls.iter().map(in_call).sum()
}

fn calls_of<'a>(
    trial: &'a Trial,
    task: &str,
    is_it: impl Fn(&[String]) -> bool,
) -> Vec<&'a ZoneCall> {
    let all = trial.timing.zones.iter();
    Vec::from_iter(all.filter(|it| trial.truth.tasks[it.task].name == task && is_it(&it.path)))
}

/// Whether a task has begun or ended a zone where the source could not see it.
fn has_unseen_zones(trial: &Trial, task: &str) -> bool {
    let has_monitor = trial.whole.run().text("source") == "monitor";
    let ends = calls_of(trial, task, |_| true)
        .into_iter()
        .flat_map(|it| [it.begin, it.end]);
    // The library's own `Forbid()` is never in the first slice of a call.
    let mut slices = ends.filter_map(|it| trial.truth.slices_in(it).first());
    slices.any(|it| it.disable_ends_in.is_some() || it.forbid_ends_in.is_some() && !has_monitor)
}

pub fn running(expected: &Expected, verdict: &mut Verdict) {
    let (trial, report) = (expected.trial, expected.report);
    if report.counts_events() || !report.has_table("zones") {
        return;
    }
    let stretches = expected.window_of("zones").without(&trial.pauses);
    // Samples spread the time of interrupts over all, as they do in the whole run.
    let scale = Bounds::new(expected.scale.least.min(1.0), expected.scale.most.max(1.0));
    let scale = if report.selection.is_whole_run() {
        expected.scale
    } else {
        scale
    };
    let mut rows = BTreeMap::<_, Vec<Row>>::new();
    for row in report.rows("zones") {
        rows.entry((row.text("task"), row.list("zone")))
            .or_default()
            .push(row);
    }
    for ((task, path), rows) in rows.iter().filter(|it| it.1.len() == 1) {
        let what = format!("zone {} of {task}", path.join("/"));
        let total = ran(trial, &calls_of(trial, task, |it| it == path), &stretches);
        let is_child = |it: &[String]| it.split_last().is_some_and(|it| it.1 == path);
        let children = ran(trial, &calls_of(trial, task, is_child), &stretches);
        for (member, truth) in [("running", total), ("running_self", total - children)] {
            let check = format!("zones.{member}");
            let Some(stated) = rows[0].estimate(member) else {
                let may_be_unknown = !trial.pauses.is_empty() || has_unseen_zones(trial, task);
                verdict.require(&check, may_be_unknown, || format!("{what} has no {member}"));
                continue;
            };
            verdict.sampled(&check, &what, stated, truth * scale);
            if stated.value >= 5.0 * expected.step() {
                verdict.pool(&check, stated, truth * scale);
            }
        }
    }
}

pub fn views(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (stage, all) = (&trial.stage, Selection::default());
    if !trial.whole.has_table("zones") {
        return Ok(());
    }
    if let Some(report) = views_on_pc(stage, &all, &["--zones"])? {
        tree(trial, &report, verdict);
        if stage.scenario.view.on_amiga {
            let on_amiga = views_on_amiga(stage, &all, &["zones"])?;
            agreement::same("agreement.zones", on_amiga.as_ref(), Some(&report), verdict);
        }
    }
    focus(trial, verdict)
}

/// The tree has the zones that there were, and without them it is the plain tree.
fn tree(trial: &Trial, report: &Report, verdict: &mut Verdict) {
    let own_times = |report: &'_ Report| {
        let (mut path, mut times) = (Vec::new(), BTreeMap::<_, f64>::new());
        for row in report.rows("tree") {
            path.truncate(row.number("depth") as usize);
            path.push((
                row.text("module").to_owned(),
                row.text("function").to_owned(),
            ));
            let key = (row.text("task").to_owned(), path[1..].to_vec());
            *times.entry(key).or_default() += row.known("self").unwrap_or(0.0);
        }
        times
    };
    let mut plain = own_times(&trial.whole);
    for ((task, mut path), time) in own_times(report) {
        let zones = path.iter().take_while(|it| it.0 == "zone").count();
        let zones = Vec::from_iter(path.drain(..zones).map(|it| it.1));
        if path.is_empty() && !zones.is_empty() && zones != [UNKNOWN] {
            let is_true = !calls_of(trial, &task, |it| it == zones).is_empty();
            verdict.require("invented.zone", is_true, || {
                format!("{task} was never in {zones:?}")
            });
        }
        *plain.entry((task, path)).or_default() -= time;
    }
    for (key, rest) in plain {
        let text = || format!("with ZONES {key:?} has {rest} less");
        verdict.require("zones.tree", rest.abs() < 1e-4, text);
    }
}

/// The functions under a `FOCUS` on a zone are those that ran in its calls.
fn focus(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let rows = Vec::from_iter(trial.whole.rows("zones"));
    let Some(row) = choose(&rows, trial.stage.scenario.view.cut) else {
        return Ok(());
    };
    let (task, name) = (row.text("task"), row.list("zone").pop().unwrap_or_default());
    let is_outermost =
        |path: &[String]| path.iter().position(|it| it == name) == Some(path.len() - 1);
    let calls = calls_of(trial, task, is_outermost);
    if calls.len() > MOST_CALLS
        || calls.iter().any(|it| it.task != calls[0].task)
        || has_unseen_zones(trial, task)
    {
        return Ok(());
    }
    let mut selection = Selection {
        task: Some(task.into()),
        focus: Some(format!("zone/{name}")),
        ..Selection::default()
    };
    let Some(mut report) = views_on_pc(&trial.stage, &selection, &["--tree"])? else {
        return Ok(());
    };
    verdict.context = format!("report {}", selection.arguments("").join(" "));
    selection.focus = None;
    report.selection = selection;
    let run = trial.clock.window(0.0, report.run().number("until"));
    let windows = Vec::from_iter(calls.iter().filter_map(|it| window(it).within(run)));
    verdict.require("zones.focus", !windows.is_empty(), || {
        format!("zone {name} has samples, and no call")
    });
    if !windows.is_empty() {
        shares::of_code(&Expected::within(trial, &report, &windows), verdict);
    }
    Ok(())
}
