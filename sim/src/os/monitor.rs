//! `performancemonitor.resource`, over the hardware in `kernel::counters`.

use crate::abi::{constant, field, struct_size};
use crate::cpu::tally::Event;
use crate::kernel::counters::{Counted, Counter, Counters};
use crate::kernel::library::Call;
use crate::{Args, Library, Machine, Owner, Quirk, Result, Rule, Sim, cost};

pub const NAME: &str = "performancemonitor.resource";
const HELD: &str = "performance monitor";
const VECTOR: &str = "monitor vector";
const MAX_THRESHOLD: u32 = 63;
/// How often the program of the quirk `monitor-busy` is interrupted, in a second.
const BUSY_HZ: u64 = 100;

#[derive(Default)]
struct Threshold(u32);

fn counter_count(machine: Machine) -> usize {
    match machine {
        Machine::G3 | Machine::X5000 | Machine::A1222 => 4,
        Machine::G4 | Machine::Qemu => 6,
        Machine::Sam440 | Machine::Sam460 | Machine::X1000 => 0,
    }
}

/// What an item counts, and the mask of the counters that can count it.
///
/// The classic CPUs tie most events to one counter, and not the same one; the newer ones count
/// anything anywhere. Which counter it is here is the model's choice, so a program must ask.
fn item(machine: Machine, code: u32) -> (Counted, u32) {
    use Counted::{Event as Of, Instructions, Nothing, Transitions};
    // The item, what it counts, and its counters on the G3, on the G4 and on the e500 family.
    let items = [
        (constant!(PMCI_Hold), Nothing, [0xf, 0x3f, 0xf]),
        (constant!(PMCI_CPUCycles), Instructions, [0xf, 0x3f, 0xf]),
        (constant!(PMCI_Instr), Instructions, [0xf, 0xf, 0xf]),
        (constant!(PMCI_InstrDisp), Instructions, [0xf, 0xf, 0xf]),
        (constant!(PMCI_Transition), Transitions, [0xf, 0xf, 0xf]),
        (constant!(PMCI_FPUInstr), Of(Event::Float), [4, 4, 0]),
        (constant!(PMCI_EIEIO), Of(Event::Eieio), [1, 1, 0]),
        (constant!(PMCI_SYNC), Of(Event::Sync), [8, 8, 0]),
        (
            constant!(PMCI_UnresolvedBra),
            Of(Event::ConditionalBranch),
            [2, 1, 0xf],
        ),
        (constant!(PMCI_ValidEA), Of(Event::DataAccess), [1, 0, 0xf]),
        (
            constant!(PMCI_L1DCacheHits),
            Of(Event::L1DataHit),
            [0, 1, 0xf],
        ),
        (
            constant!(PMCI_L1DCacheMiss),
            Of(Event::L1DataMiss),
            [4, 2, 0xf],
        ),
        (
            constant!(PMCI_L1LoadThresh),
            Of(Event::L1DataMiss),
            [1, 1, 0],
        ),
        (
            constant!(PMCI_L1ICacheHits),
            Of(Event::L1CodeHit),
            [0, 1, 0xf],
        ),
        (
            constant!(PMCI_L1ICacheMiss),
            Of(Event::L1CodeMiss),
            [2, 1, 0xf],
        ),
        (
            constant!(PMCI_L2DCacheHits),
            Of(Event::L2DataHit),
            [0, 0x10, 0xf],
        ),
        (
            constant!(PMCI_L2DCacheMiss),
            Of(Event::L2DataMiss),
            [4, 0x30, 0xf],
        ),
        (
            constant!(PMCI_L2ICacheHits),
            Of(Event::L2CodeHit),
            [0, 0x10, 0xf],
        ),
        (
            constant!(PMCI_L2ICacheMiss),
            Of(Event::L2CodeMiss),
            [2, 0x30, 0xf],
        ),
        (constant!(PMCI_L2Hits), Of(Event::L2Hit), [1, 0x20, 0xf]),
    ];
    let column = match machine {
        Machine::G3 => 0,
        Machine::G4 | Machine::Qemu => 1,
        _ => 2,
    };
    let found = items.into_iter().find(|item| item.0 == code);
    found.map_or((Nothing, 0), |(_, counted, masks)| (counted, masks[column]))
}

pub fn install(sim: &Sim) -> Result<()> {
    let count = counter_count(sim.options.machine);
    if count == 0 || sim.has_quirk(Quirk::NoMonitor) {
        return Ok(());
    }
    sim.with_counters(|state| {
        state.counters = vec![Counter::default(); count];
        state.freeze = constant!(PMMC_Always);
    });
    let mut monitor = Library::new(NAME, "kernel");
    add_sharing_calls(&mut monitor, sim.has_quirk(Quirk::SupervisorMonitor));
    add_counting_calls(&mut monitor);
    let base = monitor.install(sim)?;
    if sim.has_quirk(Quirk::MonitorBusy) {
        occupy(sim, base)?;
    }
    Ok(())
}

fn add_sharing_calls(monitor: &mut Library, is_strict: bool) {
    // The autodoc asks for no mode here, but the one caller known to work is in supervisor mode.
    let restrict = |call: &mut Call| {
        call.never_waits();
        if is_strict {
            call.supervisor_only();
        }
    };
    monitor
        .call("Obtain", cost::TRIVIAL, async |sim, args| {
            sim.hold(HELD, 0, "");
            sim.count_reference(args.interface(), 1)
        })
        .never_waits();
    monitor
        .call("Release", cost::TRIVIAL, async |sim, args| {
            sim.release_own(HELD, 0)?;
            // A program built with -pg releases once too often.
            let held = sim.get(args.interface(), field!(InterfaceData.RefCount))? > 0;
            sim.count_reference(args.interface(), -i32::from(held))
        })
        .never_waits();
    restrict(monitor.call("SetInterruptVector", cost::LIGHT, set_vector));
    for (name, marked) in [("Mark", true), ("Unmark", false)] {
        let mark = async move |sim: &Sim, args: Args| {
            sim.task_argument(args[0])
                .map(|task| task.mark(marked))
                .map(|()| 0)
        };
        restrict(monitor.call(name, cost::LIGHT, mark));
    }
    monitor
        .call("Query", cost::TRIVIAL, async |sim, args| {
            let asks_count = args[0] == constant!(PMQI_NumCounters);
            Ok(if asks_count {
                counter_count(sim.options.machine) as u32
            } else {
                0
            })
        })
        .in_interrupts();
    monitor
        .call("CounterMatch", cost::TRIVIAL, async |sim, args| {
            Ok(item(sim.options.machine, args[0]).1)
        })
        .in_interrupts();
}

fn add_counting_calls(monitor: &mut Library) {
    monitor
        .call("CounterGet", cost::TRIVIAL, async |sim, args| {
            Ok(sim
                .with_counters(|state| numbered(state, args[0]).map_or(0, |counter| counter.value)))
        })
        .in_interrupts();
    monitor
        .call("CounterControl", cost::LIGHT, set_counter)
        .in_interrupts()
        .supervisor_only();
    type Control = fn(&Sim, u32) -> Result<u32>;
    for (by_list, by_stack, control) in [
        (
            "EventControl",
            "EventControlTags",
            control_events as Control,
        ),
        ("MonitorControl", "MonitorControlTags", control_monitor),
    ] {
        monitor
            .call(by_list, cost::LIGHT, async move |sim, args| {
                control(sim, args[0])
            })
            .in_interrupts()
            .supervisor_only();
        monitor
            .call(by_stack, cost::LIGHT, async move |sim, args| {
                control(sim, args.stack)
            })
            .in_interrupts()
            .supervisor_only();
    }
    monitor
        .call("GetSampledAddress", cost::TRIVIAL, async |sim, _| {
            Ok(sim.with_counters(|state| state.sampled_address))
        })
        .in_interrupts();
    monitor
        .call("SetSampledAddress", cost::TRIVIAL, async |sim, args| {
            Ok(sim.with_counters(|state| std::mem::replace(&mut state.sampled_address, args[0])))
        })
        .in_interrupts()
        .supervisor_only();
}

/// Counters are numbered from 1.
fn numbered(state: &mut Counters, number: u32) -> Option<&mut Counter> {
    state.counters.get_mut((number as usize).checked_sub(1)?)
}

async fn set_counter(sim: &Sim, args: Args) -> Result<u32> {
    let (counted, mask) = item(sim.options.machine, args[2]);
    // Programs that work on the real OS set this one again in its handler without freezing.
    let is_proven = sim.in_interrupt() && (args[0], args[2]) == (1, constant!(PMCI_Transition));
    let must_freeze = sim.owner() == Owner::Profiler && !is_proven;
    sim.with_counters(|state| {
        if must_freeze && state.freeze & constant!(PMMC_Always) == 0 {
            return Rule::BadArgument.broken("the counters are not frozen");
        }
        let counter = numbered(state, args[0]).filter(|_| mask >> (args[0] - 1) & 1 != 0);
        let set = counter.map(|counter| {
            (counter.value, counter.counted, counter.overflowed) =
                (args[1] & 0x7fff_ffff, counted, false);
        });
        Ok(set.is_some().into())
    })
}

async fn set_vector(sim: &Sim, args: Args) -> Result<u32> {
    let (event, interrupt) = (args[0], args[1]);
    sim.release(VECTOR, event);
    if interrupt != 0 {
        sim.check_readable(interrupt, struct_size!(Interrupt))?;
        sim.check_native(interrupt)?;
        // A vector belongs to the owner of its handler, also when another program puts it back.
        let caller = sim.act_as(sim.handler_owner(interrupt));
        sim.hold(VECTOR, event, format!("{event:#x}"));
        sim.act_as(caller);
    }
    let old = sim.with_counters(|state| {
        let vector = match event {
            _ if event == constant!(PMIV_RTCEvent) => &mut state.timer.vector,
            _ if event == constant!(PMIV_Monitor) => &mut state.any_vector,
            number => &mut numbered(state, number)?.vector,
        };
        Some(std::mem::replace(vector, interrupt))
    });
    old.ok_or_else(|| Rule::BadArgument.fault(format!("there is no event {event:#x}")))
}

fn control_events(sim: &Sim, tags: u32) -> Result<u32> {
    let mut items = sim.read_tags(tags)?.0;
    items.retain(|&(tag, _)| tag == constant!(PMECT_Enable) || tag == constant!(PMECT_Disable));
    let done = items.into_iter().filter_map(|(tag, event)| {
        sim.with_counters(|state| {
            *match event {
                _ if event == constant!(PMEC_MasterInterrupt) => &mut state.master,
                _ if event == constant!(PMEC_Timer) => &mut state.timer.enabled,
                number => &mut numbered(state, number)?.enabled,
            } = tag == constant!(PMECT_Enable);
            Some(())
        })
    });
    Ok(done.count() as u32)
}

fn control_monitor(sim: &Sim, tags: u32) -> Result<u32> {
    let bits = [
        (constant!(PMMC_BIT0), 0),
        (constant!(PMMC_BIT8), 8),
        (constant!(PMMC_BIT12), 12),
        (constant!(PMMC_BIT16), 16),
    ];
    let mut items = sim.read_tags(tags)?.0;
    items.sort_by_key(|&(tag, _)| tag == constant!(PMMCT_GetThreshold));
    let mut done = 0;
    for (tag, data) in items {
        let bit = bits
            .iter()
            .find(|bit| bit.0 == data && tag == constant!(PMMCT_RTCBitSelect));
        if let Some(&(_, bit)) = bit {
            sim.with_counters(|state| state.time_base_bit = bit);
        } else if tag == constant!(PMMCT_FreezeCounters) {
            sim.with_counters(|state| state.freeze = data);
        } else if tag == constant!(PMMCT_Trigger) {
            sim.with_counters(|state| state.awaiting_trigger = data != 0);
        } else if tag == constant!(PMMCT_Threshold) {
            sim.with(|threshold: &mut Threshold| threshold.0 = data.min(MAX_THRESHOLD));
        } else if tag == constant!(PMMCT_GetThreshold) {
            sim.write_u32(data, sim.with(|threshold: &mut Threshold| threshold.0))?;
        } else {
            continue;
        }
        done += 1;
    }
    Ok(done)
}

/// Plays a program that has obtained the monitor, and samples with counter 1.
fn occupy(sim: &Sim, base: u32) -> Result<()> {
    let start = (1 << 31) - (sim.options.machine.time_base_hz() / 2 / BUSY_HZ) as u32;
    let handler = Call::new("handler", cost::LIGHT, async move |sim, _| {
        sim.with_counters(|state| state.counters[0].value = start);
        Ok(0)
    });
    let interrupt = sim.allocate_system(struct_size!(Interrupt), "interrupt");
    sim.set(
        interrupt,
        field!(Interrupt.is_Code),
        sim.add_unnamed_function("kernel", handler),
    )?;
    sim.count_reference(sim.find_interface(base, "main")?.unwrap_or(0), 1)?;
    sim.with_counters(|state| {
        (state.freeze, state.master) = (0, true);
        state.counters[0] = Counter {
            value: start,
            counted: Counted::Transitions,
            enabled: true,
            vector: interrupt,
            overflowed: false,
        };
    });
    Ok(())
}
