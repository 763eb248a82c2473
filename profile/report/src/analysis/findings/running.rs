//! The findings on running time.

use alloc::format;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::{Cell, FEWEST_SAMPLES, Finding, reaches};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{Row, Table};
use crate::analysis::tables::waits::{called, tasks_label};
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::runtime::Origin;
use crate::text::number::percent;

/// No finding rests on less than this percentage of the whole run.
const LEAST_OF_RUN: u64 = 5;
/// The percentages of the kept time from which each rule applies.
const UNOPTIMISED: u64 = 20;
const CLASSIC_FLOAT: u64 = 10;
const C_LIBRARY: u64 = 20;
const POLLING: u64 = 25;
const FORBID: u64 = 10;
/// A task that polls counts as never sleeping up to this percentage of idle or waiting time.
const NEVER: u64 = 2;

/// Calls that read a clock, or look for input without waiting.
const POLLS: &str = "GetSysTime GetUpTime ReadEClock CurrentTime DateStamp VBeamPos GetMsg \
    SetSignal CheckSignal CheckIO clock time gettimeofday clock_gettime";
const SLEEPS: &str = "Wait WaitPort WaitIO DoIO Delay MicroDelay WaitTOF WaitSelect sleep usleep \
    nanosleep select";

pub fn find(query: &Query) -> Vec<Finding> {
    let mut findings = Vec::new();
    let messages = [Msg::FindingUnoptimised, Msg::AdviceUnoptimised];
    findings.extend(hot_code(query, "unoptimised", UNOPTIMISED, messages));
    let run = query.resolved.profile.run();
    if run.is_some_and(|run| run.has_spe()) {
        let messages = [Msg::FindingClassicFloat, Msg::AdviceClassicFloat];
        findings.extend(hot_code(query, "classic_float", CLASSIC_FLOAT, messages));
    }
    // The tables below each take another pass over the stacks, so a cheap test comes first.
    if has_hot_call(query) {
        let (busy_wait, polled) = busy_wait(query).unzip();
        findings.extend(c_library(query, polled));
        findings.extend(busy_wait);
    }
    if is_large(query, query.resolved.forbid(), FORBID) {
        findings.extend(long_forbid(query));
    }
    findings
}

/// Whether a running weight is `percent` of what is kept, and matters to the run as a whole.
fn is_large(query: &Query, weight: u64, percent: u64) -> bool {
    weight >= FEWEST_SAMPLES
        && reaches(weight, percent, query.resolved.total())
        && reaches(weight, LEAST_OF_RUN, query.resolved.unfiltered_total())
}

/// Whether a function is the system's or the runtime's, and has one of these names.
fn is_among(query: &Query, id: FunctionId, names: &str) -> bool {
    let functions = &query.resolved.functions;
    let name = functions[id].symbol.split('@').next();
    names.split(' ').any(|it| Some(it) == name) && !functions[id].is_guess && !functions.is_own(id)
}

/// The module with the most self time in code of one kind. The table's id is the finding's kind.
fn hot_code(query: &Query, id: &'static str, percent: u64, messages: [Msg; 2]) -> Option<Finding> {
    let (table, functions) = (query.table(id).pop()?, &query.resolved.functions);
    let (module, details) = table.groups().next()?;
    let (weight, hottest) = (
        Cell::new(&table, module, "self"),
        details.first()?.function?,
    );
    is_large(query, weight.number(), percent).then(|| {
        let (share, function) = (query.share(weight.number()), &functions[hottest]);
        let module = functions.module_name(function.module);
        let fact = query.text(messages[0], &[&share, &module, &function.short_name()]);
        let mut finding = weight.finding(id, fact, query.advice(messages[1]));
        finding.evidence.function = Some(hottest);
        finding
    })
}

/// Whether a function of the C library, or one that polls, may have enough time for a finding.
fn has_hot_call(query: &Query) -> bool {
    query.shares().functions.iter().any(|share| {
        // A public function's time may be split between itself and its inside.
        is_large(query, share.total * 2, C_LIBRARY)
            && (query.resolved.functions.origin(share.id) == Origin::CLibrary
                || is_among(query, share.id, POLLS))
    })
}

/// A task spends its time in a call that polls, and was not seen to sleep. Also gives that call.
fn busy_wait(query: &Query) -> Option<(Finding, FunctionId)> {
    let table = query.table("running_calls").pop()?;
    let is_in = |row: &Row, names| called(row).is_some_and(|id| is_among(query, id, names));
    let (polling, tasks) = table.groups().find(|(row, _)| is_in(row, POLLS))?;
    let task = tasks.first()?.key.part(2);
    let sum = |table: &Table, column, is_wanted: &dyn Fn(&Row) -> bool| -> u64 {
        let rows = table.rows.iter().filter(|row| is_wanted(row));
        rows.map(|row| Cell::new(table, row, column).number()).sum()
    };
    let is_asleep = |row: &Row| row.key.part(2) == task && is_in(row, SLEEPS);
    let waited = |states| sum(states, "waiting", &|row| row.key.part(0) == task);
    let slept = sum(&table, "running", &is_asleep)
        + query.table("states").iter().map(waited).sum::<u64>()
        + query.resolved.idle();
    let weight = Cell::new(&table, polling, "running");
    if !is_large(query, weight.number(), POLLING)
        || reaches(slept, NEVER, query.resolved.unfiltered_total())
    {
        return None;
    }
    let namer = Namer::for_rows(query, &mut core::iter::empty());
    // From the call up to the program's function, and its caller.
    let length = polling.key.part(0).functions().len() + 1;
    let callers = table.value(polling, "callers").name().functions();
    let chain = query.chain(&callers[..length.min(callers.len())]);
    let (who, share) = (
        tasks_label(&namer, &table, polling),
        query.share(weight.number()),
    );
    let fact = query.text(Msg::FindingBusyWait, &[&who, &chain, &share]);
    let finding = weight.finding("busy_wait", fact, query.advice(Msg::AdviceBusyWait));
    Some((finding, called(polling)?))
}

/// `polled` is left out, since it has a finding of its own.
fn c_library(query: &Query, polled: Option<FunctionId>) -> Option<Finding> {
    let (table, functions) = (query.table("c_library").pop()?, &query.resolved.functions);
    let (row, callers) = table.groups().find(|(row, _)| row.function != polled)?;
    let (weight, caller) = (Cell::new(&table, row, "total"), callers.first()?);
    let function = &functions[row.function?];
    is_large(query, weight.number(), C_LIBRARY).then(|| {
        let (name, share) = (function.short_name(), query.share(weight.number()));
        let part = percent(Cell::new(&table, caller, "total").number(), weight.number());
        let caller = query.last_function(caller);
        let fact = query.text(Msg::FindingCLibrary, &[&name, &share, &part, &caller]);
        let mut argument = format!("{}/{name}", functions.module_name(function.module));
        if argument.contains(' ') {
            argument = format!("\"{argument}\"");
        }
        let advice = query.text(Msg::AdviceCLibrary, &[&argument]);
        Finding {
            advises_option: true,
            ..weight.finding("c_library", fact, advice)
        }
    })
}

fn long_forbid(query: &Query) -> Option<Finding> {
    let table = query.table("forbid").pop()?;
    let (row, functions) = table.groups().next()?;
    let (weight, function) = (Cell::new(&table, row, "total"), functions.first()?);
    is_large(query, weight.number(), FORBID).then(|| {
        let (task, share) = (
            query.short_task(row.key.part(0)),
            query.share(weight.number()),
        );
        let name = query.last_function(function);
        let fact = query.text(Msg::FindingForbid, &[&task, &share, &name]);
        let mut finding = weight.finding("forbid", fact, query.advice(Msg::AdviceForbid));
        finding.evidence.function = function.function;
        finding
    })
}
