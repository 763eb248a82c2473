//! Which events are counted, and which can be.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use amiga::event::HardwareEvent;
use amiga::monitor::{Freeze, Resource, Unavailable};
use amiga::{Error, text};
use amiga_sys as sys;
use hieronymus_catalogs::Msg;
use hieronymus_counters::{AddError, Counters, EventSet, OpenError, event_names};
use hieronymus_report::text::safe;

use crate::arguments::{Arguments, Keyword};
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::shell::Shell;

pub const EVENT: Keyword = Keyword::new("EVENT/K", "EVENT=cycles,l1d-misses", Msg::StatHelpEvent);

type Event = &'static HardwareEvent;

/// Without `EVENT`, as many of these are counted as fit.
const DEFAULT_EVENTS: [u32; 7] = [
    sys::PMCI_CPUCycles,
    sys::PMCI_Instr,
    sys::PMCI_L1DCacheMiss,
    sys::PMCI_L1DCacheHits,
    sys::PMCI_ValidEA,
    sys::PMCI_L2DCacheMiss,
    sys::PMCI_L2DCacheHits,
];

/// What each event means, in the order of [`HardwareEvent::ALL`].
const MEANINGS: [Msg; HardwareEvent::ALL.len()] = [
    Msg::StatIsCycles,
    Msg::StatIsInstructions,
    Msg::StatIsBranches,
    Msg::StatIsDataAccesses,
    Msg::StatIsL1dHits,
    Msg::StatIsL1dMisses,
    Msg::StatIsL1iHits,
    Msg::StatIsL1iMisses,
    Msg::StatIsL2Hits,
    Msg::StatIsL2dHits,
    Msg::StatIsL2dMisses,
    Msg::StatIsL2iHits,
    Msg::StatIsL2iMisses,
    Msg::StatIsFpuInstructions,
    Msg::StatIsDispatched,
    Msg::StatIsSync,
    Msg::StatIsEieio,
];

/// The events that `EVENT` names, each once.
pub fn asked(shell: &Shell, arguments: &Arguments) -> Outcome<Option<Vec<Event>>> {
    let has_names = |list: &str| event_names(list.as_bytes()).next().map(|_| ());
    arguments.parse(&EVENT, has_names, || text!(shell, ExpectName))?;
    let Some(list) = arguments.text(&EVENT) else {
        return Ok(None);
    };
    let (list, mut events) = (Vec::from_iter(text::encode(list)), Vec::new());
    for name in event_names(&list) {
        let event = HardwareEvent::named(name).ok_or_else(|| {
            Failure::BadInput(text!(shell, StatUnknownEvent, safe(&text::decode(name))))
        })?;
        if !events.contains(&event) {
            events.push(event);
        }
    }
    Ok(Some(events))
}

/// Takes the monitor. The inner error says why only time can be measured.
pub fn open(
    shell: &Shell,
    asked: Option<&[Event]>,
    scope: Freeze,
) -> Outcome<Result<(Counters, EventSet), String>> {
    let opened = match Resource::open() {
        Ok(monitor) => {
            let set = choose(shell, monitor, asked)?;
            Counters::open(monitor, set, scope).map(|counters| (counters, set))
        }
        Err(why) => Err(why.into()),
    };
    Ok(Err(match opened {
        Ok(opened) => return Ok(Ok(opened)),
        Err(OpenError::Unavailable(Unavailable::Memory)) => return Err(Error::Memory.into()),
        Err(OpenError::Unavailable(Unavailable::Absent)) => text!(shell, MonitorAbsent),
        Err(OpenError::Unavailable(Unavailable::Busy)) => text!(shell, MonitorBusy),
        Err(OpenError::Silent) => text!(shell, StatSilent),
    }))
}

fn choose(shell: &Shell, monitor: Resource, asked: Option<&[Event]>) -> Outcome<EventSet> {
    let (mut set, mut left_out) = (EventSet::default(), Vec::new());
    let Some(asked) = asked else {
        for item in DEFAULT_EVENTS {
            // Either of these two gives the miss rate.
            if item != sys::PMCI_ValidEA || set.position(sys::PMCI_L1DCacheHits).is_none() {
                let _ = set.add(monitor, item);
            }
        }
        return Ok(set);
    };
    for event in asked {
        match set.add(monitor, event.item) {
            Ok(()) => {}
            Err(AddError::NoRoom) => left_out.push(event.name),
            Err(AddError::Unsupported) => {
                return Err(Failure::Missing(text!(shell, EventNotHere, event.name)));
            }
        }
    }
    if left_out.is_empty() {
        return Ok(set);
    }
    let fitting: Vec<&str> = set.events().map(|event| event.name).collect();
    let [fitting, left_out] = [fitting, left_out].map(|names| names.join(","));
    Err(Failure::BadInput(text!(
        shell, StatNoRoom, fitting, left_out
    )))
}

/// `stat LIST`. It does not claim the monitor, so it works while another program has the monitor.
pub fn list(shell: &Shell) -> Outcome {
    let Ok(monitor) = Resource::open() else {
        let reason = text!(shell, MonitorAbsent);
        return output::print_text(shell, &(text!(shell, StatNoEvents, reason) + "\n"));
    };
    let row =
        |name: &str, counters: &str, meaning: &str| format!("{name:18}{counters:13}{meaning}\n");
    let mut text = text!(shell, StatListTitle, monitor.counters()) + "\n\n";
    text += &row(
        &text!(shell, StatColumnEvent),
        &text!(shell, StatColumnCounters),
        &text!(shell, StatColumnMeaning),
    );
    for (event, &meaning) in HardwareEvent::ALL.iter().zip(&MEANINGS) {
        let able = monitor.counters_for(event.item);
        let mut counters = String::new();
        for bit in (0..u32::BITS).filter(|bit| able >> bit & 1 != 0) {
            counters += &format!("{} ", bit + 1);
        }
        if able != 0 {
            text += &row(event.name, &counters, &shell.catalog().format(meaning, &[]));
        }
    }
    output::print_text(shell, &text)
}
