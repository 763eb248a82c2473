//! Which counter counts which event. Older CPUs tie most events to certain counters.

use amiga::event::HardwareEvent;
use amiga::monitor::Resource;

/// The most events that are counted at once. No CPU of an Amiga has more counters. The library's C
/// header states it too.
pub const MOST_EVENTS: usize = 8;

/// A count for each event of a set, in its order.
pub type Counts = [u64; MOST_EVENTS];

/// The names in a list such as `cycles, instructions`.
pub fn event_names(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| matches!(byte, b',' | b' '))
        .filter(|name| !name.is_empty())
}

/// Why an event cannot join a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddError {
    /// This CPU cannot count it at all.
    Unsupported,
    /// The set needs every counter that could.
    NoRoom,
}

/// An event, and the counter that counts it.
#[derive(Clone, Copy, Default)]
pub struct Assignment {
    /// The event's `PMCI_` number.
    pub item: u32,
    /// Counters are numbered from 1.
    pub counter: u32,
}

/// Events that this machine can count at once. Zeroed memory is the empty set.
#[derive(Clone, Copy, Default)]
pub struct EventSet {
    /// The unused entries come last, and have counter 0.
    assignments: [Assignment; MOST_EVENTS],
}

impl EventSet {
    /// The events and their counters, in the order in which they were added.
    pub fn assignments(&self) -> impl Iterator<Item = Assignment> {
        self.assignments
            .iter()
            .copied()
            .take_while(|it| it.counter != 0)
    }

    pub fn events(&self) -> impl Iterator<Item = &'static HardwareEvent> {
        self.assignments()
            .filter_map(|it| HardwareEvent::of(it.item))
    }

    pub fn position(&self, item: u32) -> Option<usize> {
        self.assignments().position(|it| it.item == item)
    }

    /// Adds a `PMCI_` item, moving the others to other counters if that makes room.
    pub fn add(&mut self, monitor: Resource, item: u32) -> Result<(), AddError> {
        if monitor.counters_for(item) == 0 {
            return Err(AddError::Unsupported);
        }
        let (mut assignments, last) = (self.assignments, self.assignments().count());
        assignments.get_mut(last).ok_or(AddError::NoRoom)?.item = item;
        let all = (1 << monitor.counters().min(MOST_EVENTS as u32)) - 1;
        let wanted = assignments.get_mut(..=last).unwrap_or_default();
        if !assign(monitor, wanted, all) {
            return Err(AddError::NoRoom);
        }
        self.assignments = assignments;
        Ok(())
    }
}

/// Gives each event one of the `free` counters, by trying every way.
fn assign(monitor: Resource, assignments: &mut [Assignment], free: u32) -> bool {
    let Some((first, rest)) = assignments.split_first_mut() else {
        return true;
    };
    let able = monitor.counters_for(first.item) & free;
    (0..MOST_EVENTS as u32).any(|bit| {
        first.counter = bit + 1;
        able & 1 << bit != 0 && assign(monitor, rest, free & !(1 << bit))
    })
}
