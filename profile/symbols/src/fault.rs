//! Why a file gave no names, or not all of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Damaged,
    OtherBuild,
    OutOfMemory,
    /// Its debug sections are compressed, and this build of the crate cannot expand them.
    #[cfg(not(feature = "inlined"))]
    Compressed,
    /// Several of its code sections fit what was seen of one segment.
    Ambiguous,
    /// It has no code, and nothing is known of the module that it could be checked against.
    NothingToCompare,
}
