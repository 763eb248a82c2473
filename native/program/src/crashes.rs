//! Notices the processes that crash while they are profiled, and says where.

use alloc::string::String;
use alloc::vec::Vec;

use amiga::task::crashed_processes;
use hieronymus_recording::{Crash, Micros};
use hieronymus_report::text::safe;
use hieronymus_report::{Inlining, Options, Profile, Resolved};
use hieronymus_sampler::TaskState;

use crate::shell::Shell;
use crate::{naming, snapshot};

/// How many frames of a crashed stack are read, and how many of their functions are named.
const DEPTH: u32 = 64;
const NAMED: usize = 4;
/// A program that is restarted for ever must not fill the memory.
const MOST_KEPT: usize = 16;

/// A crashed process's stack. It is read at once, because the user may remove the process.
pub struct Crashed {
    pub state: TaskState,
    profile: Profile,
}

impl Crashed {
    pub fn read(process_id: u32) -> Option<Self> {
        let is_it = |state: &TaskState| state.task.process_id == process_id;
        let (mut states, profile) =
            snapshot::take_without_names(DEPTH, &Options::default(), &is_it).ok()?;
        Some(Self {
            state: states.pop()?,
            profile,
        })
    }

    /// Finds the names, which reads files.
    pub fn locate(mut self, shell: &Shell) -> Crash {
        let options = Options::default();
        naming::name_modules(shell, &mut self.profile, &options, &mut |_| ());
        let resolved = Resolved::new(&self.profile, &options);
        let path = resolved.path(self.state.stack, Inlining::Hidden);
        let innermost = path.iter().rev().take(NAMED);
        let names = Vec::from_iter(innermost.map(|&id| resolved.functions.qualified_name(id)));
        Crash {
            process_id: self.state.task.process_id,
            task: self.state.task.name,
            place: names.join(" < "),
            overflowed: self.state.overflowed,
        }
    }
}

/// As in ``game has crashed in game`draw < game`main.``
pub fn describe(shell: &Shell, crash: &Crash) -> String {
    let (task, place) = (safe(&crash.task), safe(&crash.place));
    match crash.overflowed {
        Some(_) => text!(shell, CommandOverflowed, task, place),
        None => text!(shell, CommandCrashed, task, place),
    }
}

/// No signal announces a crash, so this is asked now and then.
pub struct CrashWatch {
    /// `BINARY` and `TASK`.
    filters: Options,
    /// The processes that were crashed at the last look.
    known: Vec<u32>,
    /// The crashes that the filters keep, with the times at which they were noticed.
    pub found: Vec<(Micros, Crashed)>,
}

impl CrashWatch {
    /// What has crashed before now is passed over.
    pub fn new(options: &Options) -> Self {
        Self {
            filters: Options {
                binary: options.binary.clone(),
                task: options.task.clone(),
                ..Options::default()
            },
            known: crashed_processes(),
            found: Vec::new(),
        }
    }

    /// Makes room for later crashes, in place of those that `LAST` no longer has.
    pub fn forget_before(&mut self, time: Micros) {
        if self.found.len() == MOST_KEPT {
            self.found.retain(|it| it.0 >= time);
        }
    }

    /// Returns the crashes that are new. A process that was restarted may crash again.
    pub fn look(&mut self, time: Micros) -> &[(Micros, Crashed)] {
        let (now, before) = (crashed_processes(), self.found.len());
        let new = now.iter().filter(|id| !self.known.contains(id));
        for crashed in new
            .take(MOST_KEPT - before)
            .filter_map(|&id| Crashed::read(id))
        {
            let TaskState { task, stack, .. } = &crashed.state;
            if Resolved::new(&crashed.profile, &self.filters).keeps(task.id, *stack) {
                self.found.push((time, crashed));
            }
        }
        self.known = now;
        &self.found[before..]
    }
}
