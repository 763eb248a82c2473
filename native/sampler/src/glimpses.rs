//! The commands that run while the collector has to wait in the middle of its work, as in an
//! allocation. A short one would be gone by the next census.

use core::cell::{Cell, RefCell};
use core::mem::ManuallyDrop;

use amiga::census::{self, TaskInfo};
use amiga::paging::Paging;
use amiga::signal::Signals;
use amiga::system::Forbid;
use hieronymus_capture::{Glimpse, SeenTask, Seglist, TaskAddress};

pub fn seen(info: &TaskInfo) -> SeenTask {
    SeenTask {
        address: TaskAddress(info.address),
        process_id: info.process_id,
        parent_id: info.parent_id,
        priority: info.priority,
        is_shell: info.is_shell,
        is_command: info.is_command,
        seglist: Seglist(info.seglist),
        is_name_paged_out: info.is_name_paged_out,
    }
}

/// Only the collector uses it.
#[derive(Default)]
pub struct Glimpses {
    /// The signal by which DOS tells of a command, and whether the last `Wait()` has taken it.
    pub news: Cell<Signals>,
    pub is_news_taken: Cell<bool>,
    /// It owns nothing, and locked memory runs no destructor.
    found: ManuallyDrop<RefCell<heapless::Deque<Glimpse, 16>>>,
}

impl Glimpses {
    pub fn has_news(&self) -> bool {
        self.is_news_taken.get() || !self.news.get().peek().is_empty()
    }

    /// Comes after each such wait. It neither waits nor allocates.
    #[cold]
    #[inline(never)]
    pub fn look(&self, alone: &Forbid, paging: Paging) {
        let Some(mut found) = self.found.try_borrow_mut().ok().filter(|_| self.has_news()) else {
            return;
        };
        let mut add = |info, name: &[u8]| {
            let new = seen(&info);
            let last = found.iter().rfind(|it| it.0.address == new.address);
            if !last.is_some_and(|it| it.0.process_id == new.process_id && it.1 == name) {
                _ = found.push_back((new, heapless::Vec::from_slice(name).unwrap_or_default()));
            }
        };
        // SAFETY: it only copies.
        unsafe { census::commands(alone, paging, &mut add) };
    }

    pub fn is_empty(&self) -> bool {
        self.found.borrow().is_empty()
    }

    pub fn take(&self) -> Option<Glimpse> {
        self.found.borrow_mut().pop_front()
    }
}
