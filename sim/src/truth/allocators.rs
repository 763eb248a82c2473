//! What the functions that allocate and free do, by their names and by the OS's and C's documentation.

use crate::memory::Memory;

/// Where a block comes from. Exec's block may hold a C library's at the same address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Level {
    Exec,
    C,
}

/// What a call does.
#[derive(Default)]
pub struct Deed {
    /// The block that it frees, and the pool whose blocks it frees, or 0.
    pub frees: u32,
    pub empties: u32,
    /// The block that it frees unless it fails, or 0.
    pub moves: u32,
    pub gives: Option<Gift>,
    pub pool: u32,
}

/// The block that a call gives.
#[derive(Clone, Copy)]
pub enum Gift {
    /// It is the result, and has so many bytes.
    Bytes(u32),
    /// The same for a system object, whose size is the system's affair.
    Object,
    /// The result is a string.
    Text,
    /// It is stored at this address, and has so many bytes.
    Stored(u32, u32),
}

impl Gift {
    /// The block's address and size, once the call has returned. The address is 0 if it has failed.
    pub fn block(self, result: u32, memory: &Memory) -> (u32, u32) {
        match self {
            Self::Bytes(size) => (result, size),
            Self::Object => (result, 0),
            Self::Text if result == 0 => (0, 0),
            Self::Text => {
                let length = (result..).take_while(|&at| memory.load(at, 1) != 0).count();
                (result, length as u32 + 1)
            }
            Self::Stored(at, size) if result == 0 => (memory.load(at, 4), size),
            Self::Stored(_, size) => (0, size),
        }
    }
}

/// `None` if a function of this name has nothing to do with blocks. The arguments leave out exec's interface.
pub fn deed(level: Level, name: &str, [a, b, c]: [u32; 3]) -> Option<Deed> {
    let gives = |gift, pool| Deed {
        gives: Some(gift),
        pool,
        ..Deed::default()
    };
    let frees = |frees, empties| Deed {
        frees,
        empties,
        ..Deed::default()
    };
    let moves = |moves, size| Deed {
        moves,
        ..gives(Gift::Bytes(size), 0)
    };
    Some(match (level, name) {
        (Level::Exec, "AllocMem" | "AllocVec" | "AllocVecTagList" | "AllocVecTags") => {
            gives(Gift::Bytes(a), 0)
        }
        (Level::Exec, "AllocPooled" | "AllocVecPooled") => gives(Gift::Bytes(b), a),
        (Level::Exec, "ItemPoolAlloc") => gives(Gift::Object, a),
        (
            Level::Exec,
            "AllocSysObject" | "AllocSysObjectTags" | "CreatePool" | "CreateMsgPort" | "CreatePort"
            | "CreateIORequest",
        ) => gives(Gift::Object, 0),
        (
            Level::Exec,
            "FreeMem" | "FreeVec" | "DeleteMsgPort" | "DeletePort" | "DeleteIORequest",
        ) => frees(a, 0),
        (Level::Exec, "FreePooled" | "FreeVecPooled" | "ItemPoolFree") => frees(b, 0),
        (Level::Exec, "FreeSysObject") => frees(b, b),
        (Level::Exec, "DeletePool") => frees(a, a),
        (Level::Exec, "ItemPoolFlush") => frees(0, a),
        (Level::C, "malloc" | "valloc") => gives(Gift::Bytes(a), 0),
        (Level::C, "memalign" | "aligned_alloc") => gives(Gift::Bytes(b), 0),
        (Level::C, "calloc") => gives(Gift::Bytes(a.wrapping_mul(b)), 0),
        (Level::C, "posix_memalign") => gives(Gift::Stored(a, c), 0),
        (Level::C, "strdup" | "strndup") => gives(Gift::Text, 0),
        (Level::C, "realloc") => moves(a, b),
        (Level::C, "reallocarray") => moves(a, b.wrapping_mul(c)),
        (Level::C, "free") => frees(a, 0),
        _ => return None,
    })
}
