//! Follows handles and locks to their files, and says what each call on them counts as.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use hieronymus_recording::{FileId, FileOperation, limits};
use rustc_hash::FxBuildHasher;

use super::file_sums::{Amount, Caller, FileSums};
use super::position::Position;
use super::signatures::Effect;
use super::stubs::{Names, Path, SeekOrigin, Stubs, Summed, Wrapped};
use crate::word::Word;

/// Before it opens a file, clib4 locks it up to so many times.
const MOST_LOOKS: usize = 3;

/// A file handle, a lock, or the context of a directory's scan.
struct Handle {
    file: FileId,
    /// The time base when it was handed out.
    since: u64,
    position: Position,
}

/// A name that was locked or examined in vain. That is a failed open, unless the task goes on to open
/// the name: then it is part of that call, whatever comes of it.
struct Look {
    names: Names,
    caller: Caller,
    ticks: Range<u64>,
}

#[derive(Default)]
pub struct Files {
    pub sums: FileSums,
    /// Handles are followed in a pause too, since a file may be opened there and read afterwards.
    pub is_paused: bool,
    /// The time base when sampling began.
    pub began: u64,
    handles: HashMap<u32, Handle, FxBuildHasher>,
    /// The ring has had no room to tell of some handle, so an unknown one need not be an earlier one.
    has_lost_handles: bool,
    looks: Vec<Look>,
}

impl Files {
    #[inline]
    pub fn add(&mut self, effect: Effect, call: &Wrapped, caller: Caller, stubs: &impl Stubs) {
        let ticks = (call.ticks.end).saturating_sub(call.ticks.start.max(self.began));
        let amount = Amount {
            calls: 1,
            bytes: call.bytes.into(),
            ticks,
        };
        if let Some(names) = call.names {
            return self.add_named(effect, stubs.names(names), call, caller, amount);
        } else if !self.looks.is_empty() {
            self.fail_looks(&|look| look.caller.task == caller.task);
        }
        // While a `Close` returns, another task may be given the same handle.
        let handle = self.handles.get_mut(&call.subject);
        let Some(handle) = handle.filter(|it| it.since <= call.ticks.start) else {
            return self.add_unknown(
                effect,
                call.subject,
                call.result[0].get() == 0,
                caller,
                amount,
            );
        };
        let file = handle.file;
        let operation = match effect {
            Effect::Read(_) => {
                if let again @ 1.. = handle.position.read(amount.bytes) {
                    self.add_read_again(file, caller, again, amount);
                }
                FileOperation::Read
            }
            Effect::Write(_) => {
                handle.position.write(amount.bytes);
                FileOperation::Write
            }
            _ => {
                move_position(&mut handle.position, effect, call, stubs);
                self.follow_handles(effect, file, call);
                operation(effect, call.result[0].get() == 0)
            }
        };
        self.count(file, caller, operation, amount);
    }

    #[inline]
    fn count(&mut self, file: FileId, caller: Caller, operation: FileOperation, amount: Amount) {
        if !self.is_paused {
            self.sums.add(file, caller, operation, amount);
        }
    }

    /// For the rarer calls, so that the sum's code is not repeated.
    #[inline(never)]
    fn count_rare(&mut self, file: FileId, caller: Caller, kind: FileOperation, amount: Amount) {
        self.count(file, caller, kind, amount);
    }

    /// So many of the bytes of a `read` had been read before. They get their share of its time.
    #[inline(never)]
    fn add_read_again(&mut self, file: FileId, caller: Caller, bytes: u64, read: Amount) {
        let ticks = match bytes == read.bytes {
            true => read.ticks,
            false => read.ticks.saturating_mul(bytes) / read.bytes,
        };
        let amount = Amount {
            bytes,
            ticks,
            ..read
        };
        self.count_rare(file, caller, FileOperation::ReadAgain, amount);
    }

    #[inline(never)]
    fn follow_handles(&mut self, effect: Effect, file: FileId, call: &Wrapped) {
        let has_result = call.result[0].get() != 0;
        if matches!(effect, Effect::Close | Effect::Release)
            || effect == Effect::OpenLocked && has_result
        {
            self.handles.remove(&call.subject);
        }
        let position = match effect {
            Effect::Open | Effect::OpenLocked => Position::at_start(),
            Effect::Lock | Effect::OpenDirectory | Effect::HandOn => Position::default(),
            _ => return,
        };
        if has_result && self.handles.len() < 2 * limits::FILES as usize {
            let handle = Handle {
                file,
                since: call.ticks.end,
                position,
            };
            self.handles.insert(call.result[0].get(), handle);
        } else {
            self.has_lost_handles |= has_result;
        }
    }

    /// Adds calls on a handle whose file is not known. Locks come from more calls than are followed, and
    /// are mostly on directories, so those are left out.
    #[inline(never)]
    fn add_unknown(
        &mut self,
        effect: Effect,
        handle: u32,
        has_failed: bool,
        caller: Caller,
        amount: Amount,
    ) {
        let file = match self.has_lost_handles || effect == Effect::OpenLocked {
            true => FileId::OTHERS,
            false => FileId::EARLIER,
        };
        let is_on_lock = effect.changes_handles() || effect == Effect::Examine;
        if handle != 0 && (!is_on_lock || matches!(effect, Effect::Close | Effect::OpenLocked)) {
            self.count_rare(file, caller, operation(effect, has_failed), amount);
        }
    }

    #[inline(never)]
    fn add_named(
        &mut self,
        effect: Effect,
        mut names: Names,
        call: &Wrapped,
        caller: Caller,
        mut amount: Amount,
    ) {
        let is_ours = |look: &Look| look.caller.task == caller.task;
        self.fail_looks(&|look| is_ours(look) && look.names.given != names.given);
        let has_failed = call.result[0].get() == 0;
        let mut looks = self.looks.iter().filter(|look| is_ours(look));
        if effect == Effect::Open {
            amount.ticks += looks.map(|it| it.ticks.end - it.ticks.start).sum::<u64>();
            self.looks.retain(|look| !is_ours(look));
        } else if !has_failed {
            self.fail_looks(&is_ours);
        } else {
            if let Some(oldest) = looks.nth_back(MOST_LOOKS - 1).map(|look| look.ticks.end) {
                self.fail_looks(&|look| is_ours(look) && look.ticks.end <= oldest);
            }
            let ticks = call.ticks.end - amount.ticks..call.ticks.end;
            let look = Look {
                names,
                caller,
                ticks,
            };
            self.looks.extend((!self.is_paused).then_some(look));
            return;
        }
        // A scan may have changed the current directory before the wrapper could ask for it.
        if effect == Effect::OpenDirectory && matches!(names.path, Path::Directory(_)) {
            names.path = Path::Unknown;
        }
        let file = self.sums.id(&whole_path(names));
        self.follow_handles(effect, file, call);
        self.count_rare(file, caller, operation(effect, has_failed), amount);
    }

    /// Counts the chosen looks as failed opens.
    #[inline(never)]
    fn fail_looks(&mut self, is_chosen: &dyn Fn(&Look) -> bool) {
        while let Some(at) = self.looks.iter().position(is_chosen) {
            let look = self.looks.remove(at);
            let amount = Amount {
                calls: 1,
                bytes: 0,
                ticks: look.ticks.end - look.ticks.start,
            };
            let file = self.sums.id(&whole_path(look.names));
            self.count_rare(file, look.caller, FileOperation::FailedOpen, amount);
        }
    }

    /// Gives up waiting for the opens that might follow the looks which ended at these times.
    pub fn settle(&mut self, is_old: &dyn Fn(u64) -> bool) {
        self.fail_looks(&|look| is_old(look.ticks.end));
    }

    /// Adds calls that the ring has had no room for one by one.
    #[inline(never)]
    pub fn add_sum(&mut self, effect: Effect, sum: &Summed, caller: Caller) {
        let amount = Amount {
            calls: sum.calls,
            bytes: sum.bytes,
            ticks: sum.ticks.end.saturating_sub(sum.ticks.start),
        };
        let Some(subject) = sum.subject else {
            if effect.changes_handles() {
                self.has_lost_handles = true;
                self.handles.clear();
            }
            let positions = self.handles.values_mut().map(|it| &mut it.position);
            positions.for_each(|position| *position = Position::default());
            let operation = operation(effect, sum.has_failed);
            return self.count_rare(FileId::OTHERS, caller, operation, amount);
        };
        match self.handles.get_mut(&subject) {
            Some(handle) => {
                handle.position = Position::default();
                let file = handle.file;
                self.count_rare(file, caller, operation(effect, false), amount);
            }
            None => self.add_unknown(effect, subject, false, caller, amount),
        }
    }
}

fn operation(effect: Effect, has_failed: bool) -> FileOperation {
    match effect {
        Effect::Open | Effect::OpenLocked if has_failed => FileOperation::FailedOpen,
        Effect::Open | Effect::OpenLocked => FileOperation::Open,
        Effect::Read(_) => FileOperation::Read,
        Effect::Write(_) => FileOperation::Write,
        Effect::Seek | Effect::WideSeek | Effect::Tell => FileOperation::Seek,
        _ => FileOperation::Other,
    }
}

#[inline(never)]
fn move_position(position: &mut Position, effect: Effect, call: &Wrapped, stubs: &impl Stubs) {
    let wide = |upper: u32, lower: u32| (u64::from(upper) << 32 | u64::from(lower)).cast_signed();
    let [_, _, r5, r6, r7, _] = call.arguments.each_ref().map(Word::get);
    let [result, lower] = call.result.each_ref().map(Word::get);
    let (origin, offset) = match effect {
        Effect::Seek if result != u32::MAX => (stubs.seek_origin(r6), r5.cast_signed().into()),
        Effect::WideSeek if result != 0 => (stubs.seek_origin(r7), wide(r5, r6)),
        Effect::Tell => (Some(SeekOrigin::Beginning), wide(result, lower)),
        Effect::Seek | Effect::WideSeek | Effect::Reposition => (None, 0),
        _ => return,
    };
    let origin = origin.and_then(|origin| match origin {
        SeekOrigin::Beginning => Some(0),
        SeekOrigin::Current => position.get(),
    });
    position.set(origin.and_then(|origin| origin.checked_add_signed(offset)));
}

fn whole_path(Names { given, path }: Names) -> Vec<u8> {
    match path {
        Path::Whole(path) => path,
        // A star is the console.
        Path::Directory(mut path) if given != b"*" => {
            if !path.ends_with(b":") && !given.is_empty() {
                path.push(b'/');
            }
            path.extend_from_slice(&given);
            path
        }
        Path::Directory(_) | Path::Unknown => given,
    }
}
