//! `WAITS`: the time that tasks did not run.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;

use crate::analysis::calls::{Call, Rival};
use crate::analysis::notes::print_disturbance;
use crate::model::state::State;
use crate::text::grid::Align;
use crate::text::layout::{Layout, STATES};

/// Less would be printed as 0.00 seconds.
const LEAST_MICROS: u64 = 5000;

pub fn print(page: &mut Layout) -> fmt::Result {
    let resolved = page.resolved;
    if resolved.options.state.is_some_and(|it| !it.needs_waits()) {
        return Ok(());
    }
    let mut tasks = resolved.tasks();
    tasks.retain(|times| times.ready != 0 || times.waiting != 0);
    if tasks.is_empty() {
        return match resolved.profile.has_waits() {
            true => page.paragraph(Msg::NoWaits, &[]),
            false => Ok(()),
        };
    }

    page.paragraph(Msg::StatesAre, &[])?;
    page.titles(&[&STATES[..], &[(Msg::ColumnTask, Align::Rest)]].concat())?;
    let shown = page.top(&tasks);
    for times in shown {
        let [mut running, ready, waiting] = page.states(times.weights());
        if resolved.profile.event().is_some() {
            running = "?".into();
        }
        page.row(&[&running, &ready, &waiting, &page.task(times.task)])?;
    }
    page.more(shown.len(), tasks.len())?;
    waits(page)?;
    // Who had the CPU is known for a task as a whole, and not for some of its stacks.
    match resolved.keeps_state(State::Ready) && resolved.options.focus.is_none() {
        true => rivals(page),
        false => Ok(()),
    }
}

fn is_visible(page: &Layout, weight: u64) -> bool {
    page.options.top == 0 || page.resolved.profile.micros(weight) >= LEAST_MICROS
}

fn waits(page: &mut Layout) -> fmt::Result {
    let mut waits = page.resolved.waits();
    let count = waits.len();
    waits.retain(|wait| is_visible(page, wait.weight));
    if waits.is_empty() {
        return Ok(());
    }
    let shown = page.top(&waits);
    let tasks = |wait: &Call| match wait.tasks[..] {
        [task] => page.short_task(task),
        _ => page.text(Msg::RowTasks, &[&wait.tasks.len()]),
    };
    let names: Vec<String> = shown.iter().map(tasks).collect();
    let tasks = page.names(Msg::ColumnTask, &mut names.iter().map(String::as_str));
    page.table(&[STATES[2], tasks, (Msg::ColumnWaitsIn, Align::Rest)])?;
    let mut ids = shown.iter().flat_map(|wait| wait.path.iter().copied());
    let labels = page.resolved.labels(&mut ids);
    for (wait, name) in shown.iter().zip(&names) {
        let callers = wait.callers.len();
        let end = (callers != 0).then(|| page.text(Msg::RowCallersPart, &[&callers]));
        let chain = labels.chain(&wait.path, wait.own, end, page.room());
        page.row(&[&page.seconds(wait.weight), name, &chain])?;
    }
    page.more(shown.len(), count)
}

fn rivals(page: &mut Layout) -> fmt::Result {
    let mut rivals = page.resolved.rivals();
    rivals.retain(|rival| page.resolved.profile.micros(rival.weight) >= LEAST_MICROS);
    if rivals.is_empty() {
        return Ok(());
    }
    let shown = page.top(&rivals);
    let names: Vec<String> = shown.iter().map(|it| page.short_task(it.ready)).collect();
    let tasks = page.names(Msg::ColumnTask, &mut names.iter().map(String::as_str));
    page.table(&[STATES[1], tasks, (Msg::ColumnHadCpu, Align::Rest)])?;
    for (rival, name) in shown.iter().zip(&names) {
        page.row(&[&page.seconds(rival.weight), name, &page.task(rival.running)])?;
    }
    page.more(shown.len(), rivals.len())?;
    let is_equal = |it: &&Rival| page.resolved.busy_equals(it.ready).contains(&it.running);
    match shown.iter().find(is_equal) {
        Some(rival) => print_disturbance(page, rival.ready),
        None => Ok(()),
    }
}
