//! The kinds of notices. Those on blocks and on locks are defined beside their readers.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NoticeKind(pub u32);

impl NoticeKind {
    /// A function that may end a game frame has been called. Of its values it has only `end`.
    pub const FRAME_END: Self = Self(0);
    /// A function that has a [`Signature`](crate::Signature) has returned.
    pub const CALL: Self = Self(1);
    pub const NAMED_CALL: Self = Self(2);
    /// Such calls on one handle, which the ring has had no room for one by one.
    pub const SUM_BY_SUBJECT: Self = Self(3);
    /// The same on any handles. Its subject is 1 if the function opens or closes and has returned 0.
    pub const SUM_BY_FUNCTION: Self = Self(4);
}
