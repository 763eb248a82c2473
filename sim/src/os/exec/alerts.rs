//! How a program that cannot start is explained: `Alert`, and the libraries that it failed to open.
//!
//! Programs try libraries that they can do without, so a failed `OpenLibrary` is only remembered.
//! The simulator mentions it once the program raises an alert for it, or ends with an error.

use crate::abi::constant;
use crate::os::raw_format;
use crate::{Args, Library, Result, Rule, Sim, cost};
use rustc_hash::FxHashMap;

/// The bits of an alert's number that hold its general cause, an `AG_` constant.
const GENERAL_CAUSE: u32 = 0x00ff_0000;

/// For each task, the last library that it could not open, and why.
#[derive(Default)]
struct Failures(FxHashMap<u32, String>);

pub fn add_calls(exec: &mut Library) {
    exec.call("Alert", cost::HEAVY, alert);
    exec.call("DebugPrintF", cost::PACKET, async |sim, args| {
        let text = raw_format::expand(sim, args[0], args.stack)?;
        sim.note(&format!("debug output: {}", text.trim_end()));
        Ok(0)
    })
    .in_interrupts();
}

pub(super) fn set_failure(sim: &Sim, failure: Option<String>) {
    let task = sim.task().address;
    sim.with(|all: &mut Failures| match failure {
        Some(failure) => all.0.insert(task, failure),
        None => all.0.remove(&task),
    });
}

/// The running task's last failure to open a library, which is then forgotten.
pub fn take_failure(sim: &Sim) -> Option<String> {
    sim.with(|all: &mut Failures| all.0.remove(&sim.task().address))
}

/// Adds the running task's last failure to open a library, if any, to the message about a later
/// failure.
pub(super) fn with_cause(sim: &Sim, news: &str) -> String {
    match take_failure(sim) {
        Some(failure) => format!("{news}, after it could not open {failure}"),
        None => news.into(),
    }
}

async fn alert(sim: &Sim, args: Args) -> Result<u32> {
    let mut news = format!(
        "\"{}\" raised the alert {:#010x}",
        sim.task().name(),
        args[0]
    );
    if args[0] & GENERAL_CAUSE == constant!(AG_OpenLib) {
        news = with_cause(sim, &news);
    }
    if args[0] & constant!(AT_DeadEnd) != 0 {
        return Rule::Trap.broken(news);
    }
    sim.note(&news);
    Ok(0)
}
