//! What a performance monitor can count, by the names that users type.

use amiga_sys as sys;

/// An event that some CPUs can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareEvent {
    pub name: &'static str,
    /// The event's `PMCI_` number.
    pub item: u32,
}

impl HardwareEvent {
    pub const ALL: [Self; 17] = [
        Self::new("cycles", sys::PMCI_CPUCycles),
        Self::new("instructions", sys::PMCI_Instr),
        Self::new("branches", sys::PMCI_UnresolvedBra),
        Self::new("data-accesses", sys::PMCI_ValidEA),
        Self::new("l1d-hits", sys::PMCI_L1DCacheHits),
        Self::new("l1d-misses", sys::PMCI_L1DCacheMiss),
        Self::new("l1i-hits", sys::PMCI_L1ICacheHits),
        Self::new("l1i-misses", sys::PMCI_L1ICacheMiss),
        Self::new("l2-hits", sys::PMCI_L2Hits),
        Self::new("l2d-hits", sys::PMCI_L2DCacheHits),
        Self::new("l2d-misses", sys::PMCI_L2DCacheMiss),
        Self::new("l2i-hits", sys::PMCI_L2ICacheHits),
        Self::new("l2i-misses", sys::PMCI_L2ICacheMiss),
        Self::new("fpu-instructions", sys::PMCI_FPUInstr),
        Self::new("dispatched", sys::PMCI_InstrDisp),
        Self::new("sync", sys::PMCI_SYNC),
        Self::new("eieio", sys::PMCI_EIEIO),
    ];

    const fn new(name: &'static str, item: u32) -> Self {
        Self { name, item }
    }

    /// The event of this name, in any letter case.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        let all: &[Self] = &Self::ALL;
        all.iter()
            .find(|event| event.name.as_bytes().eq_ignore_ascii_case(name))
    }

    /// The event with this `PMCI_` number.
    pub fn of(item: u32) -> Option<&'static Self> {
        let all: &[Self] = &Self::ALL;
        all.iter().find(|event| event.item == item)
    }
}
