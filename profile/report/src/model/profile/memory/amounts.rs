//! The figures of one or several sites, and which of them `MEASURE` can choose.

use core::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    /// The blocks that were allocated in the span, and their bytes.
    Allocations,
    Allocated,
    /// The bytes that were held when all sites together held most.
    Peak,
    /// Of what was allocated in the span: the bytes and the blocks that the program has not freed in it.
    Left,
    Blocks,
    /// The part of those that the C library gave back, and the part that the system has lost.
    GivenBack,
    Lost,
    LostBlocks,
    /// The blocks that were freed in the interval of their allocation, or in the next.
    ShortLived,
    /// The blocks of any age that the program has freed in the span.
    Frees,
}

impl Figure {
    /// Each value of `MEASURE`, as it is typed.
    pub const MEASURES: [(&str, Option<Self>); 5] = [
        ("time", None),
        ("left", Some(Self::Left)),
        ("peak", Some(Self::Peak)),
        ("allocated", Some(Self::Allocated)),
        ("allocations", Some(Self::Allocations)),
    ];

    /// The name of its column, and its value of `MEASURE`.
    pub fn id(self) -> &'static str {
        match self {
            Self::Allocations => "allocations",
            Self::Allocated => "allocated",
            Self::Peak => "peak",
            Self::Left => "left",
            Self::Blocks => "blocks",
            Self::GivenBack => "given_back",
            Self::Lost => "lost",
            Self::LostBlocks => "lost_blocks",
            Self::ShortLived => "short_lived",
            Self::Frees => "frees",
        }
    }

    pub fn is_bytes(self) -> bool {
        use Figure::{Allocated, GivenBack, Left, Lost, Peak};
        matches!(self, Allocated | Peak | Left | GivenBack | Lost)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts([u64; Figure::Frees as usize + 1]);

impl Amounts {
    pub(super) fn add(&mut self, figures: &[Figure], amount: u64) {
        for &figure in figures {
            self[figure] = self[figure].saturating_add(amount);
        }
    }

    pub(super) fn take(&mut self, figure: Figure, amount: u64) {
        self[figure] = self[figure].saturating_sub(amount);
    }

    pub fn include(&mut self, other: &Self) {
        for (sum, &amount) in self.0.iter_mut().zip(&other.0) {
            *sum = sum.saturating_add(amount);
        }
    }
}

impl Index<Figure> for Amounts {
    type Output = u64;

    fn index(&self, figure: Figure) -> &u64 {
        &self.0[figure as usize]
    }
}

impl IndexMut<Figure> for Amounts {
    fn index_mut(&mut self, figure: Figure) -> &mut u64 {
        &mut self.0[figure as usize]
    }
}
