//! The Amiga, as the collector's portable logic sees it.

use alloc::rc::Rc;

use amiga::census::Census;
use amiga::clock::Clock;
use amiga::memory::Locked;
use amiga::signal::Signals;
use amiga::system::{Forbid, system};
use amiga::task;
use hieronymus_capture::{
    Glimpse, Inspect, Machine, Program, Record, SeenTask, Seglist, TaskAddress, TaskList, TimeBase,
};
use hieronymus_recording::RuntimeAddress;

use crate::glimpses::seen;
use crate::inspector::Inspector;
use crate::loaded_code::Amiga;
use crate::shared::SharedState;

pub type Intake = hieronymus_capture::Intake<Os>;

pub struct Os;

impl Machine for Os {
    type Code = Amiga;
    type Clock = CpuClock;
    type Tasks = ExecTasks;
    type Inspector = Inspector;
}

pub struct CpuClock(pub Clock);

impl TimeBase for CpuClock {
    fn now(&self) -> u64 {
        self.0.now()
    }

    #[inline]
    fn micros(&self, ticks: u64) -> u64 {
        self.0.micros(ticks)
    }
}

pub struct ExecTasks {
    pub census: Census,
    /// `None` if the tasks are looked at only once.
    news: Option<News>,
}

/// What tells that a command may have run unknown.
struct News {
    shared: Rc<Locked<SharedState>>,
    /// The count of task switches when this was last asked.
    switches: u32,
}

impl ExecTasks {
    pub fn once(census: Census) -> Self {
        Self { census, news: None }
    }

    /// DOS sends `signal` when a process or a command starts or ends.
    pub fn following(signal: Signals, shared: Rc<Locked<SharedState>>) -> Self {
        shared.glimpses.news.set(signal);
        Self {
            census: Census::default(),
            news: Some(News {
                switches: shared.watched_switches(system()),
                shared,
            }),
        }
    }

    /// The code of the commands that the last census has found.
    pub fn commands(&self) -> impl Iterator<Item = Seglist> {
        let all = self.census.last().iter().map(|it| Seglist(it.seglist));
        all.filter(|it| it.0 != 0)
    }

    /// Whether the last census has found a command with this code.
    pub fn has_command(&self, Seglist(seglist): Seglist) -> bool {
        (self.census.last().iter()).any(|it| it.seglist == seglist)
    }

    /// Where the collector has to wait at times, it notes at once what any news is of.
    pub fn glimpse(&self) {
        let shared = self.news.as_ref().map(|it| &it.shared);
        if let Some(it) = shared.filter(|it| it.glimpses.has_waited.get()) {
            (it.glimpses).look(&Forbid::new(), it.paging, it.clock.now());
        }
    }

    /// Comes after the collector's `Wait()`. If it `has_slept`, any news has ended that at once.
    pub fn note_wake(&mut self, got: Signals, has_slept: bool) {
        if let Some(news) = &mut self.news {
            let glimpses = &news.shared.glimpses;
            (glimpses.is_news_taken).set(got.intersects(glimpses.news.get()));
            if has_slept {
                news.switches = news.shared.watched_switches(system());
            }
        }
    }
}

impl TaskList for ExecTasks {
    fn census(&mut self, visit: &mut dyn FnMut(SeenTask, &[u8])) {
        (self.census.take()).for_each(|(info, name)| visit(seen(info), name));
    }

    fn census_of_shells(&mut self, visit: &mut dyn FnMut(SeenTask, &[u8])) -> bool {
        let shells = self.census.take_changed_shells();
        shells
            .map(|shells| shells.for_each(|(info, name)| visit(seen(info), name)))
            .is_some()
    }

    fn program(&mut self, address: TaskAddress, wants_start: bool) -> Option<Program> {
        task::program(address.0, wants_start).map(|program| Program {
            has_own_file: program.has_own_file,
            is_68k: program.is_68k,
            start: (program.start != 0).then_some(RuntimeAddress(program.start)),
        })
    }

    fn is_stopped(&mut self, process_id: u32) -> bool {
        task::is_stopped(process_id)
    }

    #[inline]
    fn is_behind(&mut self) -> bool {
        self.news.as_mut().is_some_and(|news| {
            let switches = news.shared.watched_switches(system());
            core::mem::replace(&mut news.switches, switches) != switches
                && news.shared.glimpses.has_news()
                || !news.shared.glimpses.is_empty()
        })
    }

    fn next_glimpse(&mut self) -> Option<Glimpse> {
        self.news.as_ref()?.shared.glimpses.take()
    }
}

impl Inspect for Inspector {
    fn capture(&mut self, address: TaskAddress) -> Option<Record<'_>> {
        Inspector::capture(self, address.0)
    }
}
