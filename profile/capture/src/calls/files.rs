//! Follows handles to the names of their files, and sums the calls on each.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicU32;

use hashbrown::HashMap;
use hieronymus_recording::{FileId, FileName, FileOperation, Micros, limits};
use rustc_hash::FxBuildHasher;

use super::stubs::{FileArguments, Wrapper};
use crate::machine::decode;
use crate::word::Word;

/// What one call has done.
pub struct FileCall {
    pub file: FileId,
    pub operation: FileOperation,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
struct OpenFile {
    file: FileId,
    since: Micros,
}

#[derive(Default)]
pub struct Files {
    /// The files' ids, by their names in small letters.
    ids: HashMap<Vec<u8>, FileId, FxBuildHasher>,
    /// The files that are open, by their handles.
    open: HashMap<u32, OpenFile, FxBuildHasher>,
    /// The files that the recording has not been told of.
    pub new: Vec<FileName>,
}

impl Files {
    /// Says what a call that took this `time` has done; `None` if it is not worth a row.
    pub fn follow(
        &mut self,
        wrapper: Wrapper,
        arguments: FileArguments,
        time: Range<Micros>,
    ) -> Option<FileCall> {
        let FileArguments { handle, result, .. } = arguments;
        let size = u64::try_from(result.cast_signed()).unwrap_or(0);
        let blocks = size * u64::from(arguments.block_size);
        let (operation, bytes) = match wrapper {
            Wrapper::Open | Wrapper::Lock if result == 0 => (FileOperation::FailedOpen, 0),
            Wrapper::Lock | Wrapper::GetInterface => return None,
            Wrapper::Open => (FileOperation::Open, 0),
            Wrapper::Close if handle == 0 => return None,
            Wrapper::Close => (FileOperation::Close, 0),
            Wrapper::Read => (FileOperation::Read, size),
            Wrapper::Write => (FileOperation::Write, size),
            Wrapper::ReadBlocks => (FileOperation::Read, blocks),
            Wrapper::WriteBlocks => (FileOperation::Write, blocks),
            Wrapper::Seek => (FileOperation::Seek, 0),
        };
        let file = match operation {
            FileOperation::Open | FileOperation::FailedOpen => self.id(arguments.name),
            // While a `Close` returns, another task may be given the same handle.
            _ => match self.open.get(&handle) {
                Some(open) if open.since <= time.start => open.file,
                _ => FileId::EARLIER,
            },
        };
        if operation == FileOperation::Open && self.open.len() < limits::FILES as usize {
            self.open.insert(
                result,
                OpenFile {
                    file,
                    since: time.end,
                },
            );
        } else if operation == FileOperation::Close && file != FileId::EARLIER {
            self.open.remove(&handle);
        }
        Some(FileCall {
            file,
            operation,
            bytes,
        })
    }

    fn id(&mut self, name: &[AtomicU32]) -> FileId {
        let bytes = name.iter().flat_map(|word| word.get().to_be_bytes());
        let name: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let (key, id) = (
            name.to_ascii_lowercase(),
            FileId(FileId::OTHERS.0 + 1 + self.ids.len() as u32),
        );
        if let Some(&known) = self.ids.get(&key) {
            return known;
        } else if id.0 == limits::FILES {
            return FileId::OTHERS;
        }
        self.ids.insert(key, id);
        let name = decode(&name);
        self.new.push(FileName { id, name });
        id
    }
}
