//! What the figures of `MEMORY` leave out.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{MemoryStop, limits};

use crate::analysis::query::Query;
use crate::analysis::table::Note;
use crate::model::profile::memory::EarlyEnd;
use crate::model::profile::memory::amounts::Figure;
use crate::text::number::seconds;

pub fn notes(query: &Query) -> Vec<Note> {
    let (resolved, mut notes) = (query.resolved, Vec::new());
    if let Some((time, cause)) = resolved.memory_end() {
        let cause = match cause {
            EarlyEnd::Stopped(MemoryStop::RingFull) => Msg::MemoryRingFull,
            EarlyEnd::Stopped(MemoryStop::TableFull) => Msg::MemoryTableFull,
            EarlyEnd::Stopped(MemoryStop::OutOfMemory) => Msg::MemoryRanShort,
            EarlyEnd::Stopped(MemoryStop::Displaced) => Msg::MemoryDisplaced,
            EarlyEnd::Damaged => Msg::MemoryDamaged,
            EarlyEnd::CutOff => Msg::MemoryCutOff,
        };
        let cause = query.text(cause, &[&limits::LIVE_BLOCKS]);
        notes.push(query.note(Msg::NoteMemoryEnded, &[&seconds(time), &cause]));
    }
    if let Some(measure) = query.options.measure.filter(|it| it.is_bytes()) {
        let counted = match measure {
            Figure::Left => Figure::Blocks,
            _ => Figure::Allocations,
        };
        let count = resolved.system_objects(counted);
        notes.extend((count != 0).then(|| query.note(Msg::NoteObjectsUnmeasured, &[&count])));
    }
    notes
}
