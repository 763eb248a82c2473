//! Areas of a window, which are laid out by cutting strips off them.

/// An area of a window, in pixels. Its width and height are never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    pub fn contains(self, (x, y): (i32, i32)) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    /// This area without a margin all round.
    pub fn inset(mut self, margin: i32) -> Self {
        self.cut_left(margin);
        self.cut_right(margin);
        self.cut_top(margin);
        self.cut_bottom(margin);
        self
    }

    /// Takes a strip off, or as much as there is, and returns it.
    pub fn cut_left(&mut self, width: i32) -> Self {
        let (x, width) = (self.x, width.min(self.width).max(0));
        (self.x, self.width) = (x + width, self.width - width);
        Self { x, width, ..*self }
    }

    pub fn cut_top(&mut self, height: i32) -> Self {
        let (y, height) = (self.y, height.min(self.height).max(0));
        (self.y, self.height) = (y + height, self.height - height);
        Self { y, height, ..*self }
    }

    pub fn cut_right(&mut self, width: i32) -> Self {
        let left = self.cut_left(self.width - width);
        core::mem::replace(self, left)
    }

    pub fn cut_bottom(&mut self, height: i32) -> Self {
        let top = self.cut_top(self.height - height);
        core::mem::replace(self, top)
    }
}
