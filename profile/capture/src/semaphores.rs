//! Finds the semaphores that tasks wait for, with no probe.
//!
//! A task that waits in `ObtainSemaphore` has the semaphore's address in a register or near the top of its stack. Any
//! word may look like one, so it counts only if the queue at that address is a whole list with a request of the task's.

use alloc::vec::Vec;

/// A longer queue is taken for garbage.
const MOST_WAITERS: usize = 256;

/// The OS's offsets.
pub struct SemaphoreLayout {
    pub node_type: u32,
    pub semaphore_type: u8,
    pub queue: u32,
    pub owner: u32,
    pub waiter: u32,
}

impl SemaphoreLayout {
    /// The owner of the semaphore that `task` waits for, among those that `words` may point at; 0 if that is shared.
    /// `read` gives an aligned word, if it can be read.
    pub fn owner_awaited_by(
        &self,
        task: u32,
        words: impl IntoIterator<Item = u32>,
        read: &dyn Fn(u32) -> Option<u32>,
    ) -> Option<u32> {
        // The OS's structs are aligned to two bytes.
        let read = &|address: u32| match address % 4 {
            2 => Some(read(address - 2)? << 16 | read(address.checked_add(2)?)? >> 16),
            _ => read(address),
        };
        // A request on the stack points at the head or the tail of its queue.
        let mut candidates = words
            .into_iter()
            .flat_map(|it| [0, self.queue, self.queue + 4].map(|by| it.wrapping_sub(by)));
        let semaphore = candidates.find(|&it| self.has_request(it, task, read) == Some(true))?;
        read(semaphore + self.owner)
    }

    fn has_request(
        &self,
        semaphore: u32,
        task: u32,
        read: &dyn Fn(u32) -> Option<u32>,
    ) -> Option<bool> {
        let type_at = semaphore.checked_add(self.node_type)?;
        if read(type_at)?.to_be_bytes()[0] != self.semaphore_type {
            return None;
        }
        let head = semaphore.checked_add(self.queue)?;
        let (mut node, mut has_it) = (read(head)?, false);
        for _ in 0..MOST_WAITERS {
            if node == head + 4 {
                return Some(has_it);
            }
            // The 68k exec marks a shared request by the lowest bit.
            has_it |= read(node.checked_add(self.waiter)?)? & !1 == task;
            node = read(node)?;
        }
        None
    }
}

/// The tasks that wait for each other in a circle. `holders` gives for each task the index of the one that it waits for.
pub fn deadlocks(holders: &[Option<usize>]) -> Vec<Vec<usize>> {
    let cycle = |first: usize| {
        let later = core::iter::successors(holders[first], |&at| holders[at]).take(holders.len());
        let cycle = Vec::from_iter(
            [first]
                .into_iter()
                .chain(later.take_while(|&at| at > first)),
        );
        (holders[*cycle.last()?] == Some(first)).then_some(cycle)
    };
    (0..holders.len()).filter_map(cycle).collect()
}
