//! The Amiga, as the collector's portable logic sees it.

use amiga::census::Census;
use amiga::clock::Clock;
use amiga::task;
use hieronymus_capture::{
    Inspect, Machine, Program, Record, SeenTask, TaskAddress, TaskList, TimeBase,
};
use hieronymus_recording::RuntimeAddress;

use crate::inspector::Inspector;
use crate::loaded_code::Amiga;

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

pub struct ExecTasks(pub Census);

impl TaskList for ExecTasks {
    fn census(&mut self, visit: &mut dyn FnMut(SeenTask, &[u8])) {
        for (info, name) in self.0.take() {
            let seen = SeenTask {
                address: TaskAddress(info.address),
                process_id: info.process_id,
                parent_id: info.parent_id,
                priority: info.priority,
                is_shell: info.is_shell,
                is_command: info.is_command,
                is_name_paged_out: info.is_name_paged_out,
            };
            visit(seen, name);
        }
    }

    fn program(&mut self, address: TaskAddress) -> Option<Program> {
        task::program(address.0).map(|program| Program {
            has_own_file: program.has_own_file,
            is_68k: program.is_68k,
            start: (program.start != 0).then_some(RuntimeAddress(program.start)),
        })
    }
}

impl Inspect for Inspector {
    fn capture(&mut self, address: TaskAddress) -> Option<Record<'_>> {
        Inspector::capture(self, address.0)
    }
}
