//! The machine, and its answers to the questions that the OS's documentation leaves open.

use alloc::format;
use alloc::string::String;
use core::fmt;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::dos::tracking::{self, PathBytes};
use amiga::elf::ElfLibrary;
use amiga::kickstart::{self, Kickstart};
use amiga::paging::Paging;
use amiga::system::system;
use amiga::timer::Timer;
use amiga::turn::{self, Preemption};
use amiga::{interfaces, machine, probes, text};
use hieronymus_report::number::millis;
use hieronymus_report::text::safe;

use super::transcript::Transcript;
use super::workload;
use crate::failure::cause;

const DOS_MODULE: &str = "SYS:Kickstart/dos.library.kmod";

/// Asks all that needs no source of samples.
pub fn ask(out: &mut Transcript, timer: &Timer) -> Result<Clock, fmt::Error> {
    let elf = ElfLibrary::open();
    versions(out)?;
    paging(out)?;
    own_code(out, elf.as_ref())?;
    system_code(out, elf.as_ref())?;
    let clock = clock(out, timer)?;
    timer_interrupt(out, clock)?;
    turns(out)?;
    Ok(clock)
}

fn versions(out: &mut Transcript) -> fmt::Result {
    let shell = out.shell;
    out.say(&text!(shell, SelftestTitle, env!("CARGO_PKG_VERSION")))?;
    let (model, cpu) = (safe(&machine::model()), safe(&machine::cpu()));
    out.say(&text!(shell, SelftestMachine, model, cpu))?;
    for name in [
        c"exec.library",
        c"dos.library",
        c"elf.library",
        c"timer.device",
    ] {
        let version = match interfaces::version(name) {
            Some((version, revision)) => format!("{version}.{revision}"),
            None => text!(shell, SelftestAbsent),
        };
        let name = text::decode(name.to_bytes());
        out.say(&text!(shell, SelftestLibrary, name, version))?;
    }
    Ok(())
}

fn paging(out: &mut Transcript) -> fmt::Result {
    out.step(&text!(out.shell, SelftestSwap))?;
    let paging = Paging::get();
    if paging.is_off() {
        return out.found(&text!(out.shell, SelftestSwapNone));
    }
    out.found(&text!(out.shell, SelftestSwapFound))?;
    out.answer(&text!(out.shell, SelftestMmu), paging.has_mmu())
}

type Elf<'a> = Result<&'a ElfLibrary, &'a amiga::Error>;

fn own_code(out: &mut Transcript, elf: Elf) -> fmt::Result {
    let (shell, address) = (out.shell, workload::run as *const () as u32);
    out.step(&text!(shell, SelftestTracking))?;
    let ours = tracking::find(address, |code| {
        (
            PathBytes::from_slice(code.name()).unwrap_or_default(),
            code.size,
        )
    });
    out.found(&match ours.map(|(name, size)| (shown(&name), size)) {
        Some((name, Some(_))) => text!(shell, SelftestTracked, name),
        Some((name, None)) => text!(shell, SelftestTrackedNoSize, name),
        None => text!(shell, SelftestUntracked),
    })?;
    if let Some(range) = probes::own_tracked_range() {
        let end = range
            .end_skew
            .map_or("?".into(), |skew| format!("{skew:+}"));
        let start = format!("{:+}", range.start_skew);
        out.found(&text!(
            shell,
            SelftestRange,
            range.segment_number,
            start,
            end
        ))?;
    }
    match elf {
        Ok(elf) => {
            let is_lent = elf.loaded_file_name(address).is_some();
            out.answer(&text!(shell, SelftestElfHandle), is_lent)
        }
        Err(&error) => out.found(&cause(shell, error)),
    }
}

fn system_code(out: &mut Transcript, elf: Elf) -> fmt::Result {
    let shell = out.shell;
    out.step(&text!(shell, SelftestSystemCode))?;
    let it = probes::tracked_segments();
    out.found(&match it.all {
        0 => text!(shell, SelftestNoList),
        all => text!(
            shell,
            SelftestSegments,
            all,
            it.of_kickstart,
            it.of_shared_objects
        ),
    })?;
    let directory = interfaces::Directory::read();
    for library in ["exec.library", "dos.library"] {
        let tables = directory.tables(library.as_bytes());
        let main = tables.iter().find(|table| table.name == "main");
        let slots = main.map_or(&[][..], |table| &table.slots);
        // The first slots are often patched, or shared between libraries.
        let place = slots.get(slots.len() / 2).map(|slot| locate(out, slot.1));
        let place = place.unwrap_or("?".into());
        out.found(&text!(
            shell,
            SelftestInterface,
            library,
            slots.len(),
            place
        ))?;
    }
    let mut symbols = 0;
    let file = elf.ok().and_then(|elf| elf.open_file(DOS_MODULE));
    file.iter().for_each(|file| {
        file.scan_symbols(&mut |_, name| {
            symbols += u32::from(!name.is_empty());
            true
        });
    });
    out.found(&match file {
        Some(_) => text!(shell, SelftestSymbols, DOS_MODULE, symbols),
        None => text!(shell, SelftestNoFile, DOS_MODULE),
    })
}

/// The module at an address, and who has told of it.
fn locate(out: &Transcript, address: u32) -> String {
    let copy = |code: &tracking::Tracked| PathBytes::from_slice(code.name()).unwrap_or_default();
    if let Some(name) = tracking::find_tracked(address, |code| code.map(copy)) {
        return text!(out.shell, SelftestByDos, shown(&name.unwrap_or_default()));
    }
    let debugger = Debugger::open().ok();
    match debugger.and_then(|debugger| kickstart::find(&debugger, address)) {
        Some(Kickstart::Module(module)) => text!(out.shell, SelftestByKernel, shown(&module.name)),
        _ => "?".into(),
    }
}

fn shown(name: &[u8]) -> String {
    safe(&text::decode(name))
}

fn clock(out: &mut Transcript, timer: &Timer) -> Result<Clock, fmt::Error> {
    let shell = out.shell;
    out.step(&text!(shell, SelftestClock))?;
    let clock = Clock::new(timer);
    let (start, (first, rate)) = (clock.now(), timer.e_clock());
    while timer.e_clock().0 - first < u64::from(rate / 10) {}
    let passed = millis(clock.micros(clock.now() - start));
    out.found(&text!(
        shell,
        SelftestClockIs,
        clock.ticks_per_second(),
        passed
    ))?;
    out.answer(
        &text!(shell, SelftestSpeedStated),
        probes::states_time_base_speed(),
    )?;
    Ok(clock)
}

fn timer_interrupt(out: &mut Transcript, clock: Clock) -> fmt::Result {
    let shell = out.shell;
    out.step(&text!(shell, SelftestInterrupt))?;
    let seen = match probes::timer_interrupt(clock) {
        Ok(Some(seen)) => seen,
        Ok(None) => return out.found(&text!(shell, SourceSilent)),
        Err(error) => return out.found(&cause(shell, error)),
    };
    out.found(&text!(shell, SelftestLate, seen.late[0], seen.late[1]))?;
    out.found(&text!(
        shell,
        SelftestNesting,
        system().forbid_count(),
        seen.forbid_count
    ))?;
    out.answer(&text!(shell, SelftestTaskStack), seen.is_on_task_stack)
}

fn turns(out: &mut Transcript) -> fmt::Result {
    let shell = out.shell;
    out.step(&text!(shell, SelftestTurns))?;
    let found = match turn::probe() {
        Ok(found) => found,
        Err(error) => return out.found(&cause(shell, error)),
    };
    let goes_behind = found != Preemption::StaysFirst;
    out.answer(&text!(shell, SelftestGoesBehind), goes_behind)?;
    if goes_behind {
        let is_given_back = found == Preemption::CanBeUndone;
        out.answer(&text!(shell, SelftestTurnGivenBack), is_given_back)?;
    }
    Ok(())
}
