//! Reads the block's sites and notices for the portable counter of calls.

use core::slice;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hieronymus_capture::{Call, FileArguments, Notice, Stubs, TaskAddress, Word};
use hieronymus_recording::RuntimeAddress;

use super::block::{self, RETURNS};
use super::patcher::Patcher;

impl Patcher {
    /// The call that has passed through a route; `None` if that is not in use in this run.
    fn call<'a>(
        &self,
        route: &AtomicU32,
        task: &AtomicU32,
        returns: &'a [AtomicU32],
    ) -> Option<Call<'a>> {
        let (function, target) = self.patch_of(route.get())?;
        Some(Call {
            function,
            entry: RuntimeAddress(target),
            task: TaskAddress(task.get()),
            returns,
            is_whole: false,
        })
    }

    fn notice<'a>(&self, notice: &'a block::Notice) -> Option<Notice<'a>> {
        let ticks =
            |[upper, lower]: &[AtomicU32; 2]| u64::from(upper.get()) << 32 | u64::from(lower.get());
        let (route, task, end) = (&notice.route, &notice.task, ticks(&notice.end));
        let length = usize::from(notice.return_bytes.load(Relaxed)) / 4;
        if length == 0 {
            let call = self.call(route, task, slice::from_ref(&notice.argument))?;
            return Some(Notice::FrameEnd { call, time: end });
        }
        Some(Notice::File {
            call: Call {
                is_whole: length < RETURNS,
                ..self.call(route, task, notice.returns.get(..length)?)?
            },
            start: ticks(&notice.start),
            end,
            arguments: FileArguments {
                handle: notice.argument.get(),
                name: &notice.name,
                block_size: notice.block_size.get(),
                result: notice.result.get(),
            },
        })
    }
}

impl Stubs for Patcher {
    fn site(&self, row: usize) -> Option<Call<'_>> {
        let site = self.block.sites.get(row)?;
        self.call(
            &site.route,
            &site.task,
            slice::from_ref(&site.return_address),
        )
    }

    fn take_notices(&self, written: u32, mut visit: impl FnMut(Notice)) {
        let (ring, taken) = (self.notices(), &self.block.shared.taken);
        while taken.get() != written {
            if let Some(notice) = self.notice(&ring[taken.get() as usize & (ring.len() - 1)]) {
                visit(notice);
            }
            taken.release(taken.get().wrapping_add(1));
        }
    }

    fn is_stub(&self, address: u32) -> bool {
        self.block.has_code_at(address)
    }

    fn is_profiler(&self, address: u32) -> bool {
        amiga::memory::code().contains(&address)
    }
}
