//! Who is at a task's address. A shell is another task for each command, and addresses are reused.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use amiga::task::{Alive, Census, LONGEST_NAME};
use amiga::text;
use hieronymus_recording::{Event, Task, TaskId, TaskRole};

use super::map::AddressMap;

/// `idle.task`, and the tasks in which other tools idle to measure the load.
const IDLE: [&str; 4] = ["idle.task", "Uuno", "CPUClock.CPUTask", "CPUInfo.CPUTask"];
/// So many new tasks are copied under one `Forbid()`.
const AT_ONCE: usize = 64;

/// What the collector keeps of a task.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub id: TaskId,
    pub is_profiler: bool,
    pub is_68k: bool,
    signature: u32,
    process_id: u32,
    parent: Option<TaskId>,
    /// The youngest process there was when this began. It cannot have started that one.
    youngest_before: u32,
    round: u32,
}

/// A task that has not been met, as it was copied.
struct Newcomer {
    address: u32,
    signature: u32,
    name: heapless::Vec<u8, LONGEST_NAME>,
    /// The name is that of a program's file.
    runs_program: bool,
    is_shell: bool,
    is_68k: bool,
    process_id: u32,
    parent_id: u32,
    priority: i8,
}

pub struct Tasks {
    known: AddressMap<Known>,
    census: Census,
    newcomers: Vec<Newcomer>,
    round: u32,
    count: u32,
    /// Stands for all tasks that ended before they could be looked at.
    ended: Option<Known>,
    /// The addresses of our own, the main process first.
    own: [u32; 3],
    /// Those that were met since this was last emptied, if anybody asks.
    pub arrivals: Option<Vec<(u32, Task)>>,
}

/// Whether a task of this name runs only when nothing else does.
pub fn is_idle(name: &str) -> bool {
    IDLE.contains(&name)
}

/// Changes when another task, or another command, is at the same address.
fn signature(task: Alive) -> u32 {
    let name = match task.process_id() {
        0 => task.name(),
        _ => task.command().unwrap_or_default(),
    };
    name.iter().fold(task.process_id(), |hash, &byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}

impl Tasks {
    pub fn new(census: Census, own: [u32; 3]) -> Self {
        Self {
            known: AddressMap::default(),
            census,
            newcomers: Vec::with_capacity(AT_ONCE),
            round: 0,
            count: 0,
            ended: None,
            own,
            arrivals: None,
        }
    }

    /// The task that was at `address` when a sample was taken since the last refresh.
    #[inline]
    pub fn at(&mut self, address: u32, events: &mut Vec<Event>) -> Known {
        match self.known.get(&address) {
            Some(&known) => known,
            None => self.new_at(address, events),
        }
    }

    #[cold]
    #[inline(never)]
    fn new_at(&mut self, address: u32, events: &mut Vec<Event>) -> Known {
        self.meet(false, events);
        if let Some(&known) = self.known.get(&address) {
            return known;
        }
        let ended = self.ended.unwrap_or_else(|| {
            let id = self.next_id();
            events.push(Event::Task(Box::new(Task {
                id,
                name: "?ended".into(),
                ..Task::default()
            })));
            Known {
                id,
                ..Known::default()
            }
        });
        self.ended = Some(ended);
        self.known.insert(address, ended);
        ended
    }

    /// Whether the task with this id was at `address` at the last refresh.
    pub fn is_at(&self, id: TaskId, address: u32) -> bool {
        self.known.get(&address).is_some_and(|known| known.id == id)
    }

    /// Looks at every task. The samples taken so far must have been resolved.
    pub fn refresh(&mut self, events: &mut Vec<Event>) {
        self.round += 1;
        self.meet(true, events);
        self.known.retain(|_, known| known.round == self.round);
    }

    /// Meets the tasks at new addresses and, with `replace`, the new ones at old addresses.
    fn meet(&mut self, replace: bool, events: &mut Vec<Event>) {
        loop {
            let mut newcomers = core::mem::take(&mut self.newcomers);
            let youngest = self.census.take(|tasks| {
                let mut youngest = 0;
                for task in tasks {
                    youngest = youngest.max(task.process_id());
                    match self.known.get_mut(&task.address()) {
                        Some(_) if !replace => {}
                        Some(known) if known.signature == signature(task) => {
                            known.round = self.round
                        }
                        _ if newcomers.len() < AT_ONCE => newcomers.push(Newcomer::of(task)),
                        _ => {}
                    }
                }
                youngest
            });
            let are_more = newcomers.len() == AT_ONCE;
            // A parent is older than its children.
            while let Some(oldest) = (0..newcomers.len()).min_by_key(|&at| newcomers[at].process_id)
            {
                self.add(&newcomers.swap_remove(oldest), youngest, events);
            }
            self.newcomers = newcomers;
            if !are_more {
                return;
            }
        }
    }

    fn add(&mut self, new: &Newcomer, youngest: u32, events: &mut Vec<Event>) {
        let path = text::decode(&new.name);
        let name = if new.runs_program {
            text::file_name(&path)
        } else {
            &path
        };
        let name = String::from(if name.is_empty() { "?unnamed" } else { name });

        let starter = self
            .known
            .iter()
            .find(|(_, known)| new.parent_id != 0 && known.process_id == new.parent_id);
        let is_ours = self.own.contains(&new.address)
            || (!new.is_shell && starter.is_some_and(|(&at, _)| at == self.own[0]));
        // A shell that was there before its parent's present command is no child of that command.
        let parent = starter.map(|(_, known)| known).filter(|known| {
            !(new.is_shell || new.runs_program) || new.process_id > known.youngest_before
        });
        let same_process = self
            .known
            .get(&new.address)
            .filter(|known| new.process_id != 0 && known.process_id == new.process_id);
        let parent = same_process.map_or(parent.map(|known| known.id), |known| known.parent);

        let role = match () {
            () if is_ours => TaskRole::Profiler,
            () if is_idle(&name) => TaskRole::Idle,
            () => TaskRole::Ordinary,
        };
        let program = if new.runs_program {
            path
        } else {
            String::new()
        };
        let task = Task {
            id: self.next_id(),
            name,
            program,
            process_id: new.process_id,
            parent,
            priority: new.priority,
            role,
        };
        let known = Known {
            id: task.id,
            is_profiler: is_ours,
            is_68k: new.is_68k,
            signature: new.signature,
            process_id: new.process_id,
            parent,
            youngest_before: youngest,
            round: self.round,
        };
        self.known.insert(new.address, known);
        if let Some(arrivals) = &mut self.arrivals {
            arrivals.push((new.address, task.clone()));
        }
        events.push(Event::Task(Box::new(task)));
    }

    fn next_id(&mut self) -> TaskId {
        self.count += 1;
        TaskId(self.count - 1)
    }
}

impl Newcomer {
    fn of(task: Alive) -> Self {
        let command = task.command();
        Self {
            address: task.address(),
            signature: signature(task),
            name: heapless::Vec::from_slice(command.unwrap_or_else(|| task.name()))
                .unwrap_or_default(),
            runs_program: command.is_some() || (!task.is_shell() && task.is_program()),
            is_shell: task.is_shell(),
            is_68k: task.is_68k(),
            process_id: task.process_id(),
            parent_id: task.parent_id(),
            priority: task.priority(),
        }
    }
}
