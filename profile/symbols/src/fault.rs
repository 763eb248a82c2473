//! Why a file gave no names, or not all of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Damaged,
    OtherBuild,
    OutOfMemory,
    /// The file's debug sections are compressed, and this build of the crate cannot expand them.
    #[cfg(not(feature = "inlined"))]
    Compressed,
    /// Several of the file's code sections fit what was seen of one segment.
    Ambiguous,
    /// Nothing is known of the module that the file could be checked against.
    NothingToCompare,
}
