//! The framing: a recording is nothing but chunks, each of which can be checked and read alone.

use crate::limits;

/// The version of the format that this crate writes, and the newest that it reads.
pub const VERSION: u16 = 1;

/// Begins every chunk, and so every recording.
pub const SYNC: [u8; 4] = *b"HIER";
/// Sync, kind, length, a check of those, and the payload's checksum.
pub const HEAD: usize = 15;

/// The first chunk. Its payload begins with the version.
pub const START: u8 = 0;
pub const EVENTS: u8 = 1;
/// Repeats the run, modules and tasks, for a reader that has lost a chunk.
pub const RECAP: u8 = 2;

/// What stands before a payload.
pub struct Head {
    pub kind: u8,
    pub length: usize,
    pub checksum: u32,
}

impl Head {
    pub fn write(kind: u8, payload: &[u8]) -> [u8; HEAD] {
        let mut head = [0; HEAD];
        head[..4].copy_from_slice(&SYNC);
        head[4] = kind;
        head[5..9].copy_from_slice(&(payload.len() as u32).to_be_bytes());
        let check = Self::check(&head);
        head[9..11].copy_from_slice(&check);
        head[11..].copy_from_slice(&crc32fast::hash(payload).to_be_bytes());
        head
    }

    /// `None` unless the bytes are a whole head, with a length within the limit.
    pub fn read(head: &[u8; HEAD]) -> Option<Self> {
        let word = |at: usize| u32::from_be_bytes([0, 1, 2, 3].map(|byte| head[at + byte]));
        let length = word(5) as usize;
        let sound = head[..4] == SYNC && head[9..11] == Self::check(head);
        (sound && length <= limits::CHUNK_BYTES).then(|| Self {
            kind: head[4],
            length,
            checksum: word(11),
        })
    }

    /// The length has a check of its own, or a damaged one would stall a live reader.
    fn check(head: &[u8; HEAD]) -> [u8; 2] {
        (crc32fast::hash(&head[..9]) as u16).to_be_bytes()
    }
}

/// The kind and the payload of each of an [`Encoder`](crate::Encoder)'s chunks, and all of its bytes.
pub fn split(mut chunks: &[u8]) -> impl Iterator<Item = (u8, &[u8], &[u8])> {
    core::iter::from_fn(move || {
        let Head { kind, length, .. } = Head::read(chunks.first_chunk()?)?;
        let whole = chunks.split_off(..HEAD + length)?;
        Some((kind, &whole[HEAD..], whole))
    })
}
