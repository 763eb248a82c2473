//! The commands that run while the collector has to wait in the middle of its work, as in an
//! allocation. A short one would be gone by the next census, and an end would be dated too late.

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
    /// Whether the collector has ever had to wait.
    pub has_waited: Cell<bool>,
    /// It owns nothing, and locked memory runs no destructor.
    found: ManuallyDrop<RefCell<heapless::Deque<Glimpse, 32>>>,
}

impl Glimpses {
    pub fn has_news(&self) -> bool {
        self.is_news_taken.get() || !self.news.get().peek().is_empty()
    }

    /// Comes after each such wait, or before one is likely, at this reading of the time base. It neither waits nor allocates.
    #[cold]
    #[inline(never)]
    pub fn look(&self, alone: &Forbid, paging: Paging, now: u64) {
        let Some(mut found) = self.found.try_borrow_mut().ok().filter(|_| self.has_news()) else {
            return;
        };
        let mut ids = heapless::Vec::new();
        let mut add = |info, name: &[u8]| {
            let new = seen(&info);
            _ = ids.push(new.process_id);
            let is_same = found.iter().rev().find_map(|it| match it {
                Glimpse::Command(old, its_name) if old.address == new.address => {
                    Some(old.process_id == new.process_id && *its_name == name)
                }
                _ => None,
            });
            if is_same != Some(true) {
                let name = heapless::Vec::from_slice(name).unwrap_or_default();
                _ = found.push_back(Glimpse::Command(new, name));
            }
        };
        // SAFETY: it only copies.
        unsafe { census::commands(alone, paging, &mut add) };
        let has_all = |last: &[u32]| last.iter().all(|id| ids.contains(id));
        if !matches!(found.back(), Some(Glimpse::Processes(_, last)) if has_all(last)) {
            _ = found.push_back(Glimpse::Processes(now, ids));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.found.borrow().is_empty()
    }

    pub fn take(&self) -> Option<Glimpse> {
        self.found.borrow_mut().pop_front()
    }
}
