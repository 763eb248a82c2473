//! Captures tasks that are not running, from an ordinary task.

use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;

use amiga::debug::{Debugger, RegisterReader};
use amiga::paging::Paging;
use amiga::system::Forbid;
use amiga::task::{self, State};
use hieronymus_capture::{Record, Tick};
use hieronymus_recording::SampleFlags;

use crate::walk::write_task;

pub struct Inspector {
    buffer: Vec<AtomicU32>,
    reader: RegisterReader,
    paging: Paging,
}

impl Inspector {
    pub fn new(debugger: &Debugger, depth: u32) -> Self {
        let words = 0..Record::words_for(depth);
        Self {
            buffer: words.map(|_| AtomicU32::new(0)).collect(),
            reader: debugger.register_reader(),
            paging: Paging::get(),
        }
    }

    /// The task at `address`, unless it has ended. It is not woken.
    pub fn capture(&mut self, address: u32) -> Option<Record<'_>> {
        let alone = Forbid::new();
        // SAFETY: neither reading its registers nor its stack waits.
        let task = unsafe { task::find_stopped_too(&alone, address) }?;
        let found = Some((task, self.reader.read(task)?));
        let room = Record::room(&self.buffer)?;
        let mut tick = Tick::default();
        (tick.flags).set(SampleFlags::READY, task.state() == State::Ready);
        let is_resident = |page| self.paging.is_resident(page);
        Some(write_task(room, tick, found, self.paging, is_resident))
    }
}
