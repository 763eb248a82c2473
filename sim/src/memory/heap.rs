//! The guest's heap.
//!
//! Each block has pages of its own and an unmapped page after it. Data ends where that page
//! begins, so an overrun faults at once. Fresh memory is not zero. The addresses of code and tasks
//! are reused at once, as a profiler must expect; other blocks rest a while first, so that a use
//! after free is caught.

pub use super::allocation::{Allocation, Kind};

use super::allocation::{ALIGNMENT, WORD};
use super::arena::Arena;
use super::{Memory, PAGE, page, pages_of};
use crate::kernel::Owner;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

const DATA: Range<u32> = 0x1000_0000..0x6f00_0000;
const TASKS: Range<u32> = 0x6f00_0000..0x7400_0000;
const CODE: Range<u32> = 0x7400_0000..0x7fff_0000;
const FAR_CODE: Range<u32> = 0x0800_0000..0x1000_0000;
/// How many freed data blocks stay unmapped before their addresses are used again.
const QUARANTINE: usize = 64;
/// The unmapped bytes below a stack: enough that a large frame does not step over them.
const STACK_GUARD: u32 = 64 * 1024;
/// A neighbour's blocks of up to this size share pages once it has allocated so many. A program
/// that lives on `malloc` would otherwise be slow to simulate, and run out of addresses.
const PACKED_SIZE: u32 = 1024;
const PACKED_AFTER: u32 = 2000;

/// An allocated block.
#[derive(Clone, Debug)]
pub struct Block {
    pub address: u32,
    pub size: u32,
    pub what: &'static str,
    pub kind: Kind,
    pub owner: Owner,
    pub os_frees: bool,
    place: Place,
}

/// The size of the slots of a shared page, and that page's entry.
type Class = (u32, u8);

#[derive(Clone, Debug)]
enum Place {
    /// The block has pages of its own: their numbers, with those that align it and guard it.
    Pages(Range<u32>),
    Slot(Class),
}

/// Memory that runs out at one of the profiler's allocations.
#[derive(Clone, Copy, Debug)]
pub struct Shortage {
    /// The number of the allocation that fails first, from 1.
    pub at: u64,
    /// Whether others take all that the profiler frees from then on.
    pub is_greedy: bool,
}

pub struct Heap {
    data: Arena,
    tasks: Arena,
    code: Arena,
    far_code: Arena,
    quarantine: VecDeque<Range<u32>>,
    blocks: BTreeMap<u32, Block>,
    free_slots: FxHashMap<Class, Vec<u32>>,
    /// How many blocks each neighbour has allocated.
    counts: FxHashMap<u32, u32>,
    /// How often each pageable page has been locked.
    locks: FxHashMap<u32, u32>,
    /// The byte that fresh memory holds.
    pub dirt: u8,
    used_bytes: u64,
    /// The most that the profiler may have at once.
    profiler_limit: u64,
    /// The allocation at which that limit drops to what the profiler has, if there is one.
    shortage: Option<Shortage>,
    /// How many allocations the running profiler has asked for.
    pub profiler_allocations: u64,
    profiler_bytes: u64,
    pub profiler_peak_bytes: u64,
}

impl Heap {
    /// The memory that the machine has.
    pub const SIZE: u32 = DATA.end - DATA.start;

    pub fn new(dirt: u8, profiler_limit: Option<u64>, shortage: Option<Shortage>) -> Self {
        Self {
            data: Arena::new(DATA),
            tasks: Arena::new(TASKS),
            code: Arena::new(CODE),
            far_code: Arena::new(FAR_CODE),
            quarantine: VecDeque::new(),
            blocks: BTreeMap::new(),
            free_slots: FxHashMap::default(),
            counts: FxHashMap::default(),
            locks: FxHashMap::default(),
            dirt,
            used_bytes: 0,
            profiler_limit: profiler_limit.unwrap_or(u64::MAX),
            shortage,
            profiler_allocations: 0,
            profiler_bytes: 0,
            profiler_peak_bytes: 0,
        }
    }

    fn arena(&mut self, kind: Kind, is_far: bool) -> &mut Arena {
        match kind {
            Kind::Data | Kind::Stack => &mut self.data,
            Kind::Task => &mut self.tasks,
            Kind::Code if is_far => &mut self.far_code,
            Kind::Code => &mut self.code,
        }
    }

    fn take_pages(&mut self, memory: &Memory, request: Allocation) -> Option<(u32, Place)> {
        let alignment = request.alignment.checked_next_power_of_two()?;
        let mut padded = request.size.max(1).checked_next_multiple_of(alignment)?;
        if alignment == WORD {
            padded |= WORD;
        }
        let below = if request.kind == Kind::Stack {
            STACK_GUARD
        } else {
            0
        };
        let room = padded.checked_add(alignment.saturating_sub(PAGE) + below)?;
        let arena = self.arena(request.kind, request.is_far);
        let span = arena.take(room.div_ceil(PAGE) + 1)?;
        let address = match request.kind {
            Kind::Code | Kind::Stack => (span.start * PAGE + below).next_multiple_of(alignment),
            Kind::Data | Kind::Task => ((span.end - 1) * PAGE - padded) & !(alignment - 1),
        };
        for number in span.clone() {
            let mapped = pages_of(address, padded).contains(&number);
            memory.set_page(number, if mapped { request.entry } else { 0 });
        }
        Some((address, Place::Pages(span)))
    }

    fn take_slot(&mut self, memory: &Memory, request: Allocation) -> Option<(u32, Place)> {
        let size = request.size.max(request.alignment).next_power_of_two();
        let slots = self.free_slots.entry((size, request.entry)).or_default();
        if slots.is_empty() {
            let number = self.data.take(1)?.start;
            memory.set_page(number, request.entry);
            slots.extend(
                (0..PAGE / size)
                    .rev()
                    .map(|index| number * PAGE + index * size),
            );
        }
        Some((slots.pop()?, Place::Slot((size, request.entry))))
    }

    fn packs(&mut self, request: Allocation, owner: Owner) -> bool {
        let small = request.size.max(request.alignment) <= PACKED_SIZE;
        match owner {
            Owner::Neighbour(number) if small && request.packable && request.kind == Kind::Data => {
                let count = self.counts.entry(number).or_default();
                *count = count.saturating_add(1);
                *count > PACKED_AFTER
            }
            _ => false,
        }
    }

    pub fn allocate(&mut self, memory: &Memory, request: Allocation, owner: Owner) -> Option<u32> {
        let Allocation { size, kind, .. } = request;
        let (address, place) = match self.packs(request, owner) {
            _ if size > self.available(owner) => None,
            true => self.take_slot(memory, request),
            false => self.take_pages(memory, request),
        }?;
        memory.fill(address, size, request.fill.unwrap_or(self.dirt));
        let block = Block {
            address,
            size,
            what: request.what,
            kind,
            owner,
            os_frees: request.os_frees,
            place,
        };
        self.account(&block, 1);
        self.blocks.insert(address, block);
        Some(address)
    }

    /// Counts an allocation that the profiler is about to make, and begins the shortage at its turn.
    pub fn count_profiler_allocation(&mut self) {
        self.profiler_allocations += 1;
        if let Some(Shortage { at, is_greedy }) = self.shortage
            && at == self.profiler_allocations
        {
            self.profiler_limit = if is_greedy { 0 } else { self.profiler_bytes };
        }
    }

    /// How many more bytes an owner may have.
    pub fn available(&self, owner: Owner) -> u32 {
        let free = u64::from(Self::SIZE).saturating_sub(self.used_bytes);
        match owner {
            Owner::Profiler => {
                free.min(self.profiler_limit.saturating_sub(self.profiler_bytes)) as u32
            }
            _ => free as u32,
        }
    }

    fn account(&mut self, block: &Block, sign: i64) {
        let bytes = sign * i64::from(block.size.next_multiple_of(ALIGNMENT));
        self.used_bytes = self.used_bytes.wrapping_add_signed(bytes);
        if block.owner == Owner::Profiler {
            self.profiler_bytes = self.profiler_bytes.wrapping_add_signed(bytes);
            self.profiler_peak_bytes = self.profiler_peak_bytes.max(self.profiler_bytes);
        }
    }

    pub fn free(&mut self, memory: &Memory, address: u32) {
        let Some(block) = self.blocks.remove(&address) else {
            return;
        };
        self.account(&block, -1);
        let span = match block.place {
            Place::Pages(span) => span,
            Place::Slot(class) => return self.free_slots.entry(class).or_default().push(address),
        };
        for number in pages_of(address, block.size.max(1)) {
            memory.set_page(number, page::FREED);
            self.locks.remove(&number);
        }
        if block.kind == Kind::Code {
            let mut stale = memory.stale_code.borrow_mut();
            stale.push(address..address + block.size);
        }
        if matches!(block.kind, Kind::Code | Kind::Task) {
            return self
                .arena(block.kind, FAR_CODE.contains(&address))
                .give(span);
        }
        self.quarantine.push_back(span);
        if self.quarantine.len() > QUARANTINE
            && let Some(rested) = self.quarantine.pop_front()
        {
            self.data.give(rested);
        }
    }

    /// Hands a block to another owner.
    pub fn transfer(&mut self, address: u32, owner: Owner) {
        if let Some(mut block) = self.blocks.remove(&address) {
            self.account(&block, -1);
            block.owner = owner;
            self.account(&block, 1);
            self.blocks.insert(address, block);
        }
    }

    /// The block that contains an address.
    pub fn block_at(&self, address: u32) -> Option<&Block> {
        let (_, block) = self.blocks.range(..=address).next_back()?;
        (address - block.address < block.size.max(1)).then_some(block)
    }

    /// The stack whose guard contains an address.
    pub fn stack_above(&self, address: u32) -> Option<&Block> {
        let (_, block) = self.blocks.range(address.checked_add(1)?..).next()?;
        (block.kind == Kind::Stack && block.address - address <= STACK_GUARD).then_some(block)
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values()
    }

    /// Keeps a range in memory until it has been unlocked as often.
    pub fn lock(&mut self, memory: &Memory, address: u32, size: u32) {
        for number in pages_of(address, size) {
            let entry = memory.page(number);
            if entry & page::PAGEABLE != 0 || self.locks.contains_key(&number) {
                *self.locks.entry(number).or_default() += 1;
                memory.set_page(number, entry & !page::PAGEABLE);
            }
        }
    }

    /// Whether a page would be pageable but for a lock.
    pub fn is_locked(&self, number: u32) -> bool {
        self.locks.contains_key(&number)
    }

    pub fn unlock(&mut self, memory: &Memory, address: u32, size: u32) {
        for number in pages_of(address, size) {
            match self.locks.get_mut(&number) {
                Some(1) => {
                    self.locks.remove(&number);
                    memory.set_page(number, memory.page(number) | page::PAGEABLE);
                }
                Some(count) => *count -= 1,
                None => {}
            }
        }
    }
}
