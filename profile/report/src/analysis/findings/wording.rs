//! Each finding as one sentence: its evidence, and what to type or change next.

use alloc::format;
use alloc::string::String;
use core::fmt;

use hieronymus_catalogs::{Catalog, Msg};

use crate::analysis::calls::Call;
use crate::analysis::files::FileUse;
use crate::analysis::findings::Finding;
use crate::analysis::shares::Shares;
use crate::analysis::tables::files::file_label;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::text::grid::UNLIMITED;
use crate::text::layout::Layout;
use crate::text::number;

/// Prints each finding after `lead`.
pub fn print(page: &mut Layout, shares: &Shares, lead: &str) -> fmt::Result {
    for finding in page.resolved.findings(shares) {
        page.wrap(lead, &finding_text(page.resolved, &finding, page.catalog))?;
    }
    Ok(())
}

/// It is not yet safe for a terminal.
pub fn finding_text(resolved: &Resolved, finding: &Finding, catalog: &dyn Catalog) -> String {
    let functions = &resolved.functions;
    let share = number::percent(finding.weight(), resolved.total());
    let seconds = |weight| number::seconds(resolved.profile.micros(weight));
    let task = |id| resolved.task_label(id, false, catalog);
    let name = |id: FunctionId| resolved.labels(&mut [id].into_iter()).in_task(id);
    // From the call up to the program's function, and so many callers of that.
    let chain = |call: &Call, callers: usize| {
        let own = call.own.unwrap_or(call.path.len().saturating_sub(2));
        let path = &call.path[own.saturating_sub(callers)..];
        let labels = resolved.labels(&mut path.iter().copied());
        labels.chain(path, None, None, UNLIMITED)
    };
    let module = |id: FunctionId| functions.module_name(functions[id].module);
    let hot_code = |message, id: FunctionId| {
        catalog.format(message, &[&share, &module(id), &functions[id].short_name()])
    };
    let of_file = |file: &FileUse| {
        (
            file_label(resolved, file.id, catalog),
            name(file.users[0].0),
        )
    };
    match finding {
        Finding::FileFlood(file, _) => {
            let ((file, user), sums) = (of_file(file), file.sums);
            let (usual, time) = (sums.usual_read, number::seconds(sums.micros));
            let arguments: [&dyn fmt::Display; _] =
                [&file, &sums.reads, &usual, &sums.seeks, &time, &user];
            catalog.format(Msg::FindingFileFlood, &arguments)
        }
        Finding::Reopened(file, _) => {
            let ((file, user), sums) = (of_file(file), file.sums);
            let time = number::seconds(sums.micros);
            catalog.format(Msg::FindingReopened, &[&file, &sums.opens, &time, &user])
        }
        Finding::FailedOpens {
            file,
            calls,
            names,
            weight,
        } => {
            let (file, user) = of_file(file);
            catalog.format(
                Msg::FindingFailedOpens,
                &[calls, names, &seconds(*weight), &file, &user],
            )
        }
        Finding::Unoptimised(code) => hot_code(Msg::FindingUnoptimised, code.hottest),
        Finding::ClassicFloat(code) => hot_code(Msg::FindingClassicFloat, code.hottest),
        &Finding::CLibrary {
            function,
            weight,
            caller,
            caller_weight,
        } => {
            let (called, part) = (
                functions[function].short_name(),
                number::percent(caller_weight, weight),
            );
            let mut argument = format!("{}/{called}", module(function));
            if argument.contains(' ') {
                argument = format!("\"{argument}\"");
            }
            catalog.format(
                Msg::FindingCLibrary,
                &[&called, &share, &part, &name(caller), &argument],
            )
        }
        Finding::BusyWait(call) => {
            let who = match call.tasks[..] {
                [only] => task(only),
                _ => catalog.format(Msg::RowTasks, &[&call.tasks.len()]),
            };
            catalog.format(Msg::FindingBusyWait, &[&who, &chain(call, 1), &share])
        }
        Finding::MostlyWaits(times, wait) => {
            let share = number::percent(times.waiting, times.weights().sum());
            let (part, all) = (seconds(wait.weight), seconds(times.waiting));
            catalog.format(
                Msg::FindingMostlyWaits,
                &[&task(times.task), &share, &part, &all, &chain(wait, 0)],
            )
        }
        Finding::KeptFromCpu(times, rival) => {
            let share = number::percent(times.ready, times.weights().sum());
            let (part, all) = (seconds(rival.weight), seconds(times.ready));
            let other = resolved.task_label(rival.running, true, catalog);
            catalog.format(
                Msg::FindingKeptFromCpu,
                &[&task(times.task), &share, &part, &all, &other],
            )
        }
        &Finding::Forbid {
            task: id, function, ..
        } => catalog.format(Msg::FindingForbid, &[&task(id), &share, &name(function)]),
    }
}
