//! CSV: one row for each function.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use hieronymus_report::text::safe;
use hieronymus_report::{Inlining, Resolved, Share, State};

use crate::measure::Measure;

const HEADER: &str =
    "module,function,file,self_percent,total_percent,self,total,unit,waiting_seconds,ready_seconds";

pub fn write(resolved: &Resolved) -> Result<String> {
    // The waiting and the ready weight below each function. Recursion counts once.
    let mut waits = BTreeMap::new();
    resolved.walk(Inlining::Shown, &mut |row, path, _| {
        if row.state != State::Running {
            let mut distinct = path.to_vec();
            distinct.sort_unstable();
            distinct.dedup();
            for id in distinct {
                let sums: &mut [u64; 2] = waits.entry(id).or_default();
                sums[usize::from(row.state == State::Ready)] += row.weight;
            }
        }
    });
    let ran = resolved.shares(Inlining::Shown).functions.into_iter();
    let mut rows: Vec<_> = ran
        .map(|share| (share, waits.remove(&share.id).unwrap_or_default()))
        .collect();
    let never_ran = |id| Share {
        id,
        own: 0,
        total: 0,
    };
    rows.extend(waits.into_iter().map(|(id, sums)| (never_ran(id), sums)));

    // Only a run with `COUNT` has this column. It is empty for a function that was not counted.
    let asked = resolved.profile.counts().asked.as_deref();
    let has_calls = asked.is_some_and(|asked| !asked.count.is_empty());
    let mut calls = BTreeMap::<_, u64>::new();
    for function in resolved.counted_functions() {
        *calls.entry(function.target).or_default() += function.calls;
    }
    let sampled = BTreeSet::from_iter(rows.iter().map(|row| row.0.id));
    let unsampled = calls.keys().filter(|id| !sampled.contains(id));
    rows.extend(unsampled.map(|&id| (never_ran(id), [0; 2])));

    let counted = Measure::counted(resolved);
    let time = Measure::new(resolved.profile, State::Waiting);
    // A state that `--state` leaves out is not known to be 0.
    let seconds = |state, weight| match resolved.keeps_state(state) {
        true => time.amount(weight).to_string(),
        false => String::new(),
    };
    let percent = |weight| 100.0 * weight as f64 / resolved.total().max(1) as f64;
    let mut text = format!("{HEADER}{}\r\n", if has_calls { ",calls" } else { "" });
    for (share, [waiting, ready]) in rows {
        let function = &resolved.functions[share.id];
        write!(
            text,
            "{},{},{},{:.3},{:.3},{},{},{},{},{}",
            cell(resolved.functions.module_name(function.module)),
            cell(&function.wide_name()),
            cell(function.file.unwrap_or_default()),
            percent(share.own),
            percent(share.total),
            counted.amount(share.own),
            counted.amount(share.total),
            cell(counted.unit()),
            seconds(State::Waiting, waiting),
            seconds(State::Ready, ready),
        )?;
        if has_calls {
            text.push(',');
            text.extend(calls.get(&share.id).map(u64::to_string));
        }
        text += "\r\n";
    }
    Ok(text)
}

/// Text that a spreadsheet takes for text: it would run what begins like a formula.
fn cell(text: &str) -> String {
    let mut text = safe(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    match text.contains([',', ';', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}
