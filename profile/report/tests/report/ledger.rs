//! Writes the events of `MEMORY` from single allocations and frees.

use std::collections::BTreeMap;
use std::mem;

use hieronymus_recording::*;

pub const ALL_FREE: u64 = 100_000_000;

#[derive(Clone, Copy)]
pub struct Block {
    site: SiteId,
    born: u32,
    bytes: u64,
}

#[derive(Default)]
pub struct Ledger {
    /// The interval under way.
    pub next: Memory,
    sites: Vec<Site>,
    held: u64,
    /// Since the interval's start: each site's change, and the highest sum of them.
    changes: BTreeMap<SiteId, i64>,
    highest: i64,
}

impl Ledger {
    pub fn allocate(
        &mut self,
        task: TaskId,
        stack: StackId,
        allocator: Allocator,
        bytes: u64,
    ) -> Block {
        let known = (self.sites.iter()).find(|it| (it.task, it.stack) == (task, stack));
        let site = known.map(|it| it.id).unwrap_or_else(|| {
            let id = SiteId(self.sites.len() as u32);
            let site = Site {
                id,
                task,
                stack,
                allocator,
            };
            self.sites.push(site);
            self.next.sites.push(site);
            id
        });
        let blocks = 1;
        self.next.allocated.push(Allocated {
            site,
            blocks,
            bytes,
        });
        self.change(site, bytes as i64);
        let born = self.next.number;
        Block { site, born, bytes }
    }

    pub fn free(&mut self, Block { site, born, bytes }: Block, is_given_back: bool) {
        self.next.freed.push(Freed {
            site,
            age: self.next.number - born,
            blocks: 1,
            bytes,
            is_given_back,
        });
        self.change(site, -(bytes as i64));
    }

    fn change(&mut self, site: SiteId, bytes: i64) {
        self.held = self.held.strict_add_signed(bytes);
        *self.changes.entry(site).or_default() += bytes;
        let sum = self.changes.values().sum();
        if sum > self.highest {
            let changes = self.changes.iter();
            self.highest = sum;
            self.next.peak =
                Vec::from_iter(changes.map(|(&site, &bytes)| HeldChange { site, bytes }));
        }
    }

    pub fn end_interval(&mut self, until: Micros) -> Event {
        let next = Memory {
            number: self.next.number + 1,
            from: until,
            ..Memory::default()
        };
        (self.changes, self.highest) = Default::default();
        Event::Memory(Box::new(Memory {
            until,
            system_free: ALL_FREE - self.held,
            ..mem::replace(&mut self.next, next)
        }))
    }
}
