//! The findings on running time.

use alloc::format;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{ModuleId, TaskId};

use super::finding::{Cause, Finding, Share};
use super::rule::{Cell, FEWEST_SAMPLES, reaches};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{Row, Table};
use crate::analysis::tables::waits::{called, tasks_label};
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::runtime::Origin;
use crate::text::number::percent;

/// No finding rests on less than this percentage of the whole run.
const LEAST_OF_RUN: u64 = 5;
/// A task that polls counts as never sleeping up to this percentage of idle or waiting time.
const NEVER: u64 = 2;

/// Calls that read a clock, or look for input without waiting.
const POLLS: &str = "GetSysTime GetUpTime ReadEClock CurrentTime DateStamp VBeamPos GetMsg \
    SetSignal CheckSignal CheckIO clock time gettimeofday clock_gettime";
const SLEEPS: &str = "Wait WaitPort WaitIO DoIO Delay MicroDelay WaitTOF WaitSelect sleep usleep \
    nanosleep select";

pub fn find(query: &Query) -> Vec<Finding> {
    let messages = [Msg::FindingUnoptimised, Msg::AdviceUnoptimised];
    let mut findings = hot_code(query, Cause::Unoptimised, messages);
    if emulates_floats(query) {
        let messages = [Msg::FindingClassicFloat, Msg::AdviceClassicFloat];
        findings.extend(hot_code(query, Cause::ClassicFloat, messages));
    }
    // The tables below each take another pass over the stacks, so a cheap test comes first. A
    // public function's time may be split between itself and its inside.
    let is_hot = |cause, total| large(query, cause, total * 2).is_some();
    if !hot_calls(query, &is_hot).is_empty() {
        let busy_waits = busy_waits(query);
        findings.extend(c_library(query, &busy_waits));
        findings.extend(busy_waits);
    }
    let any_task = Cause::Forbid(TaskId::default());
    if large(query, any_task, query.resolved.forbid()).is_some() {
        findings.extend(long_forbids(query));
    }
    findings
}

pub fn emulates_floats(query: &Query) -> bool {
    (query.resolved.profile.run()).is_some_and(|run| run.has_spe())
}

/// The share of a running weight, if that reaches its rule's threshold and matters to the run.
fn large(query: &Query, cause: Cause, part: u64) -> Option<Share> {
    let whole = query.resolved.total();
    let is_large = part >= FEWEST_SAMPLES
        && reaches(part, cause.percent(), whole)
        && reaches(part, LEAST_OF_RUN, query.resolved.unfiltered_total());
    is_large.then_some(Share { cause, part, whole })
}

/// The causes that a program's call of this function counts for.
pub(super) fn causes_of_call(query: &Query, id: FunctionId) -> impl Iterator<Item = Cause> + use<> {
    let functions = &query.resolved.functions;
    let is_c_library = functions.origin(id) == Origin::CLibrary && !functions[id].is_guess;
    let polling = query.is_among(id, POLLS).then_some(Cause::Polling(id));
    (is_c_library.then_some(Cause::CLibrary(id)).into_iter()).chain(polling)
}

/// The functions of the C library, and those that poll, whose total `is_hot`. That is asked first
/// of any such cause, since it is the cheaper test.
pub(super) fn hot_calls(query: &Query, is_hot: &dyn Fn(Cause, u64) -> bool) -> Vec<FunctionId> {
    let shares = query.shares().functions.iter();
    let hot = shares.filter(|share| is_hot(Cause::CLibrary(share.id), share.total));
    let ids = hot.map(|share| query.resolved.functions.outside(share.id));
    ids.filter(|&id| causes_of_call(query, id).next().is_some())
        .collect()
}

/// The modules with much self time in code of one kind. The table's id is the finding's kind.
fn hot_code(query: &Query, cause: fn(ModuleId) -> Cause, messages: [Msg; 2]) -> Vec<Finding> {
    let functions = &query.resolved.functions;
    let Some(table) = query.table(cause(ModuleId::NONE).rule().0).pop() else {
        return Vec::new();
    };
    let finding = |(module, details): (&Row, &[Row])| {
        let (weight, hottest) = (
            Cell::new(&table, module, "self"),
            details.first()?.function?,
        );
        let function = &functions[hottest];
        let share = large(query, cause(function.module), weight.number())?;
        let (part, module) = (
            query.share(share.part),
            functions.module_name(function.module),
        );
        let fact = query.text(messages[0], &[&part, &module, &function.short_name()]);
        let mut finding = weight.sampled(query, share, fact, query.advice(messages[1]));
        finding.evidence.function = Some(hottest);
        Some(finding)
    };
    table.groups().map_while(finding).collect()
}

/// A task spends its time in a call that polls, and was not seen to sleep.
fn busy_waits(query: &Query) -> Vec<Finding> {
    let Some(table) = query.table("running_calls").pop() else {
        return Vec::new();
    };
    let is_in = |row: &Row, names| called(row).is_some_and(|id| query.is_among(id, names));
    let sum = |table: &Table, column, is_wanted: &dyn Fn(&Row) -> bool| -> u64 {
        let rows = table.rows.iter().filter(|row| is_wanted(row));
        rows.map(|row| Cell::new(table, row, column).number()).sum()
    };
    let finding = |(polling, tasks): (&Row, &[Row])| {
        let weight = Cell::new(&table, polling, "running");
        let share = large(query, Cause::Polling(called(polling)?), weight.number())?;
        let task = tasks.first().filter(|_| is_in(polling, POLLS))?.key.part(2);
        let is_asleep = |row: &Row| row.key.part(2) == task && is_in(row, SLEEPS);
        let waited = |states| sum(states, "waiting", &|row| row.key.part(0) == task);
        let slept = sum(&table, "running", &is_asleep)
            + query.table("states").iter().map(waited).sum::<u64>()
            + query.resolved.idle();
        if reaches(slept, NEVER, query.resolved.unfiltered_total()) {
            return None;
        }
        let namer = Namer::for_rows(query, &mut core::iter::empty());
        // From the call up to the program's function, and its caller.
        let length = polling.key.part(0).functions().len() + 1;
        let callers = table.value(polling, "callers").name().functions();
        let chain = query.chain(&callers[..length.min(callers.len())]);
        let (who, part) = (
            tasks_label(&namer, &table, polling),
            query.share(share.part),
        );
        let fact = query.text(Msg::FindingBusyWait, &[&who, &chain, &part]);
        Some(weight.sampled(query, share, fact, query.advice(Msg::AdviceBusyWait)))
    };
    table.groups().filter_map(finding).collect()
}

/// A function that is polled in one of `busy_waits` is left out.
fn c_library(query: &Query, busy_waits: &[Finding]) -> Vec<Finding> {
    let functions = &query.resolved.functions;
    let Some(table) = query.table("c_library").pop() else {
        return Vec::new();
    };
    let is_polled = |id| (busy_waits.iter()).any(|it| it.cause() == Some(Cause::Polling(id)));
    let finding = |(row, callers): (&Row, &[Row])| {
        let (weight, caller) = (Cell::new(&table, row, "total"), callers.first()?);
        let id = row.function.filter(|&id| !is_polled(id))?;
        let share = large(query, Cause::CLibrary(id), weight.number())?;
        let (name, all) = (functions[id].short_name(), query.share(share.part));
        let part = percent(Cell::new(&table, caller, "total").number(), share.part);
        let caller = query.last_function(caller);
        let fact = query.text(Msg::FindingCLibrary, &[&name, &all, &part, &caller]);
        let mut argument = format!("{}/{name}", functions.module_name(functions[id].module));
        if argument.contains(' ') {
            argument = format!("\"{argument}\"");
        }
        let advice = query.text(Msg::AdviceCLibrary, &[&argument]);
        Some(Finding {
            advises_option: true,
            ..weight.sampled(query, share, fact, advice)
        })
    };
    table.groups().filter_map(finding).collect()
}

fn long_forbids(query: &Query) -> Vec<Finding> {
    let Some(table) = query.table("forbid").pop() else {
        return Vec::new();
    };
    let finding = |(row, functions): (&Row, &[Row])| {
        let (weight, function) = (Cell::new(&table, row, "total"), functions.first()?);
        let task = row.key.part(0);
        let share = large(query, Cause::Forbid(task.task()?), weight.number())?;
        let (task, part) = (query.short_task(task), query.share(share.part));
        let name = query.last_function(function);
        let fact = query.text(Msg::FindingForbid, &[&task, &part, &name]);
        let mut finding = weight.sampled(query, share, fact, query.advice(Msg::AdviceForbid));
        finding.evidence.function = function.function;
        Some(finding)
    };
    table.groups().map_while(finding).collect()
}
